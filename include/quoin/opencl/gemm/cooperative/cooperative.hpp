// GEMM on any matrix instruction that fills in kernels/gemm/cooperative/fragments.cl.
#pragma once

#include "quoin/opencl/gemm/kernel.hpp"
#include "quoin/opencl/kernels/gemm/cooperative/gemm_cooperative.hpp"

namespace quoin::detail::opencl::cooperative {

template <InstructionOf instruction_of>
bool can_run(const GemmTuning& row, const GemmCase& problem, const DeviceFacts& facts) {
  return !problem.has_blocks && problem.k > 0 &&
         row.work_items(instruction_of(facts).lanes) <= facts.max_group &&
         Index{2} * 2 * row.tile_k * (row.tile.m + row.tile.n) <= facts.local_bytes;
}

template <InstructionOf instruction_of>
void add_launches(Plan& plan, const Product& p, const GemmChoice& choice,
                  const DeviceFacts& facts) {
  const MatrixInstruction instruction = instruction_of(facts);
  const GemmTuning& row = choice.row;
  KernelSpec spec =
      gemm_spec(kernels::gemm_cooperative, row.work_items(instruction.lanes), row, p, 1);
  spec.first = instruction.file;
  spec.add({{"LANES", instruction.lanes},
            {"GENERATION", instruction.generation},
            {"PART_M", row.part.m},
            {"PART_N", row.part.n},
            {"A_ALONG_K", p.a.along_rows()},
            {"B_ALONG_K", p.b.along_rows()},
            {"HAS_WHOLE_CHUNKS", p.a.inner_extent() % 8 == 0 && p.b.inner_extent() % 8 == 0}});
  add_gemm_launch(plan, spec, choice.tasks(p), p, choice);
}

/// A path whose one kernel has its name.
template <InstructionOf instruction_of>
constexpr GemmKernel path(const char* name, decltype(GemmKernel::tunings) tunings,
                          decltype(GemmKernel::can_run) runs = can_run<instruction_of>) {
  return {name, name, tunings, runs, add_launches<instruction_of>, false, instruction_of};
}

}  // namespace quoin::detail::opencl::cooperative
