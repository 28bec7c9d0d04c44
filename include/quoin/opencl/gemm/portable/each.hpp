// The portable GEMM for many short rows with a short k.
#pragma once

#include "quoin/opencl/gemm/kernel.hpp"
#include "quoin/opencl/kernels/gemm/portable/gemm_each.hpp"

namespace quoin::detail::opencl::each {

QUOIN_COLD inline std::vector<GemmTuning> tunings(const DeviceFacts& facts) {
  const double best = costs_of(facts.family()).portable_rate;
  return {
      {.tile = {4, 1}, .rate = 0.37 * best, .resident = 1024},
      {.arithmetic = Arithmetic::doubles, .tile = {4, 1}, .rate = 0.18 * best, .resident = 1024}};
}

///  Where b lies along k, neighbours read different lines of the cache.
inline bool can_run(const GemmTuning& /*row*/, const GemmCase& problem,
                    const DeviceFacts& /*facts*/) {
  return problem.batch * problem.m >= 2048 && problem.n <= 64 &&
         problem.k <= (problem.b_along_k ? 16 : 64) && !problem.has_blocks && !problem.is_listed &&
         !problem.unfolds && problem.format == nullptr;
}

inline void add_launches(Plan& plan, const Product& p, const GemmChoice& choice,
                         const DeviceFacts& facts) {
  const KernelSpec spec = gemm_spec(kernels::gemm_each, facts.usual_group(), choice.row, p, 1);
  add_gemm_launch(plan, spec, ceil_div(choice.tasks(p), spec.group), p, choice);
}

inline constexpr GemmKernel kernel{"each", "portable", tunings, can_run, add_launches};

}  // namespace quoin::detail::opencl::each
