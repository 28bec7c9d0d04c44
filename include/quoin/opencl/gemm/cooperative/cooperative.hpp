// GEMM on any matrix instruction that fills in kernels/gemm/cooperative/fragments.cl.
#pragma once

#include "quoin/opencl/gemm/kernel.hpp"
#include "quoin/opencl/kernels/gemm/cooperative/gemm_cooperative.hpp"

namespace quoin::detail::opencl::cooperative {

inline int group_of(const GemmTuning& row, int lanes) {
  return row.tile.m / row.part.m * (row.tile.n / row.part.n) * lanes;
}

template <InstructionOf instruction_of>
bool can_run(const GemmTuning& row, const GemmCase& problem, const DeviceFacts& facts) {
  return !problem.has_blocks && problem.k > 0 &&
         group_of(row, instruction_of(facts).lanes) <= facts.max_group &&
         Index{2} * 2 * row.tile_k * (row.tile.m + row.tile.n) <= facts.local_bytes;
}

template <InstructionOf instruction_of>
void add_launches(Plan& plan, const Product& p, const GemmChoice& choice,
                  const DeviceFacts& facts) {
  const MatrixInstruction instruction = instruction_of(facts);
  const GemmTuning& row = choice.row;
  const auto has_whole_chunks = [&](const Operand& operand) {
    return (operand.along_rows() ? operand.columns : operand.rows) % 8 == 0;
  };
  KernelSpec spec =
      gemm_spec(kernels::gemm_cooperative, group_of(row, instruction.lanes), row, p, 1);
  spec.first = instruction.file;
  spec.add({{"LANES", instruction.lanes},
            {"GENERATION", instruction.generation},
            {"PART_M", row.part.m},
            {"PART_N", row.part.n},
            {"A_ALONG_K", p.a.along_rows()},
            {"B_ALONG_K", p.b.along_rows()},
            {"HAS_WHOLE_CHUNKS", has_whole_chunks(p.a) && has_whole_chunks(p.b)}});
  add_gemm_launch(plan, spec, choice.tasks(p), p, choice);
}

}  // namespace quoin::detail::opencl::cooperative
