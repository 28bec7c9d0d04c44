// Attention on any matrix instruction that fills in kernels/gemm/cooperative/fragments.cl.
#pragma once

#include "quoin/opencl/attention/launch.hpp"
#include "quoin/opencl/gemm/kernel.hpp"
#include "quoin/opencl/kernels/attention/cooperative/attention_cooperative.hpp"

namespace quoin::detail::opencl::cooperative {

/// For a problem that matrix units can take at all.
inline bool can_attend(const GemmKernel& path, const AttentionProblem& p,
                       const DeviceFacts& facts) {
  return path.instruction != nullptr && p.queries > 4 && fits_width(p) &&
         facts.local_bytes >= (width_of(p) == 64 ? 26 : 42) << 10 && facts.max_group >= 256 &&
         path.can_run(path.tunings(facts).back(), {1, 1, 1, 1, p.type}, facts);
}

inline void add_attention(Plan& plan, const AttentionProblem& p,
                          const MatrixInstruction& instruction) {
  constexpr int queries = 64;
  // A sub-group of under 64 lanes has registers for only a share of the values' columns.
  const bool is_narrow = instruction.lanes <= 16;
  const int down = is_narrow ? 4 : 64 / instruction.lanes;
  const int own_queries = is_narrow ? 2 * instruction.lanes : 16;
  KernelSpec spec = attention_spec(kernels::attention_cooperative,
                                   queries / own_queries * down * instruction.lanes, p);
  spec.first = instruction.file;
  if (is_narrow) spec.registers = 256;
  spec.add({{"LANES", instruction.lanes},
            {"GENERATION", instruction.generation},
            {"WIDTH", width_of(p)},
            {"QUERIES", queries},
            {"DOWN", down},
            {"PART_N", own_queries},
            {"IS_LONG", p.keys > longest_narrow_attention},
            {"HAS_WHOLE_CHUNKS", 1}});
  add_attention_launch(plan, spec, p.batch * p.heads * ceil_div(p.queries, queries), p).work /=
      matrix_units_gain;
}

}  // namespace quoin::detail::opencl::cooperative
