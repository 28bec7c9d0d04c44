// Kernel sources, and the constants that make one program of each.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "quoin/core/shape.hpp"

namespace quoin::detail::opencl {

/// One file of kernels/. A file with a kernel has just one, of the same name.
struct SourceFile {
  const char* name;
  const SourceFile* includes[3];
  std::string_view text;
};

/// Only integers reach a program's text, so nothing that a user wrote can.
struct Define {
  const char* name = nullptr;
  int value = 0;

  Define() = default;
  template <class Integer>
  Define(const char* macro, Integer number) : name(macro), value(static_cast<int>(number)) {}
};

/// Names a program cheaply enough to be made at every call. Each file is always given the same
/// macros in the same order, so their values tell programs apart.
class KernelSpec {
 public:
  KernelSpec(const SourceFile& source, int group_size, std::initializer_list<Define> defines)
      : file(&source), group(group_size) {
    add(defines);
  }

  void add(std::initializer_list<Define> defines) {
    for (const Define& define : defines) defines_[count_++] = define;
  }

  std::string text() const {
    std::string text = message("#define GROUP ", group, "\n");
    for (int i = 0; i < count_; ++i) {
      text += message("#define ", defines_[i].name, " ", defines_[i].value, "\n");
    }
    if (listed_sums > 0) text += sum_lists();
    std::vector<const SourceFile*> included;
    append(text, *file, included);
    return text;
  }

  friend bool operator==(const KernelSpec& a, const KernelSpec& b) {
    return a.file == b.file && a.group == b.group && a.registers == b.registers &&
           std::equal(a.defines_, a.defines_ + a.count_, b.defines_, b.defines_ + b.count_,
                      [](const Define& x, const Define& y) { return x.value == y.value; });
  }

  struct Hash {
    std::size_t operator()(const KernelSpec& spec) const {
      auto hash = static_cast<std::size_t>(reinterpret_cast<std::uintptr_t>(spec.file));
      for (int i = 0; i < spec.count_; ++i) hash = hash * 31 + to_size(spec.defines_[i].value);
      return hash;
    }
  };

  const SourceFile* file;
  int group;
  int registers = 0;    ///< A cap for each work-item, where the driver takes one; 0 for none.
  int listed_sums = 0;  ///< The length of the operand lists that gemm_wgmma.cl asks for.

 private:
  static void append(std::string& text, const SourceFile& source,
                     std::vector<const SourceFile*>& included) {
    if (std::find(included.begin(), included.end(), &source) != included.end()) return;
    included.push_back(&source);
    for (const SourceFile* other : source.includes) {
      if (other != nullptr) append(text, *other, included);
    }
    text += source.text;
  }

  std::string sum_lists() const {
    std::string names = "#define SUM_NAMES \"%0";
    std::string operands = "#define SUM_OPERANDS \"+f\"(sums[0])";
    for (int i = 1; i < listed_sums; ++i) {
      names += message(", %", i);
      operands += message(", \"+f\"(sums[", i, "])");
    }
    std::string lists = names + "\"\n" + operands + "\n";
    for (int i = 0; i < 6; ++i)
      lists += message("#define INPUT_", i, " \"%", listed_sums + i, "\"\n");
    return lists;
  }

  Define defines_[24];
  int count_ = 0;
};

/// The mark behind which kernels/hopper.cl hides instructions from the first build.
inline constexpr std::string_view late_mark = "// LATE ";

/// Uncovers the marked instructions in a program's PTX, and aims it at the target that has them.
inline std::string uncover_hopper_instructions(std::string ptx) {
  for (std::size_t at = 0; (at = ptx.find(late_mark, at)) != std::string::npos;) {
    ptx.erase(at, late_mark.size());
  }
  constexpr std::string_view target = ".target sm_90";
  const std::size_t at = ptx.find(target);
  if (at != std::string::npos && ptx[at + target.size()] != 'a')
    ptx.insert(at + target.size(), 1, 'a');
  // Without this bound the assembler cannot tell how many registers setmaxnreg starts from.
  if (const std::size_t size = ptx.find(".reqntid 384"); size != std::string::npos) {
    ptx.replace(size, 1, ".minnctapersm 1\n.");
  }
  return ptx;
}

}  // namespace quoin::detail::opencl
