// Builds a program with the instructions that only Hopper's sm_90a target has, which the driver
// refuses in source. kernels/gemm/wgmma/hopper.cl is the other side.
#pragma once

#include "quoin/opencl/runtime/source.hpp"

namespace quoin::detail::opencl {

namespace wgmma {

/// The lists that name a work-item's sums in the PTX, and the numbers of the operands after them.
QUOIN_COLD inline std::string operand_list(const char* prefix, int sums) {
  std::string names = message("#define ", prefix, "SUM_NAMES \"%0");
  std::string operands = message("\"\n#define ", prefix, "SUM_OPERANDS \"+f\"(sums[0])");
  for (int i = 1; i < sums; ++i) {
    names += message(", %", i);
    operands += message(", \"+f\"(sums[", i, "])");
  }
  for (int i = 0; i < 6; ++i)
    operands += message("\n#define ", prefix, "INPUT_", i, " \"%", sums + i, "\"");
  return message(names, operands, "\n");
}

/// Attention's scores have lists of their own.
QUOIN_COLD inline std::string operand_lists(const KernelSpec& spec) {
  std::string lists;
  for (const Define& define : spec.defines()) {
    const std::string_view name = define.macro.name;
    if (name == "FRAGMENTS") lists += operand_list("", 4 * define.value);
    if (name == "KEYS") lists += operand_list("SCORE_", define.value / 2);
  }
  return lists;
}

/// Uncovers the marked instructions in a program's PTX, and aims it at the target that has them.
QUOIN_COLD inline std::string uncover_instructions(std::string ptx) {
  constexpr std::string_view mark = "// sm_90a only: ";
  for (std::size_t at = 0; (at = ptx.find(mark, at)) != std::string::npos;)
    ptx.erase(at, mark.size());
  constexpr std::string_view target = ".target sm_90";
  const std::size_t at = ptx.find(target);
  if (at != std::string::npos && ptx[at + target.size()] != 'a')
    ptx.insert(at + target.size(), 1, 'a');
  // Without this bound the assembler cannot tell how many registers setmaxnreg starts from.
  if (const std::size_t size = std::min(ptx.find(".reqntid 384"), ptx.find(".reqntid 512"));
      size != std::string::npos)
    ptx.replace(size, 1, ".minnctapersm 1\n.");
  return ptx;
}

inline constexpr BuildSteps sm90a{operand_lists, uncover_instructions};

}  // namespace wgmma

}  // namespace quoin::detail::opencl
