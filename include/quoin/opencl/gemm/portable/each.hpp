// The portable GEMM for many small matrices.
#pragma once

#include "quoin/opencl/gemm/kernel.hpp"
#include "quoin/opencl/kernels/gemm/portable/gemm_each.hpp"

namespace quoin::detail::opencl::each {

QUOIN_COLD inline std::vector<GemmTuning> tunings(const DeviceFacts& facts) {
  const double best = costs_of(facts.family()).portable_rate;
  return {{.tile = {1, 1}, .rate = best / 12, .resident = 1024},
          {.arithmetic = Arithmetic::doubles, .tile = {1, 1}, .rate = best / 20, .resident = 1024}};
}

/// So short a k is never split.
inline bool can_run(const GemmTuning& /*row*/, const GemmCase& problem,
                    const DeviceFacts& /*facts*/) {
  return problem.batch >= 256 && std::max({problem.m, problem.n, problem.k}) <= 64 &&
         !problem.has_blocks && !problem.is_listed && !problem.unfolds && problem.format == nullptr;
}

inline void add_launches(Plan& plan, const Product& p, const GemmChoice& choice,
                         const DeviceFacts& facts) {
  const KernelSpec spec = gemm_spec(kernels::gemm_each, facts.usual_group(), choice.row, p, 1);
  add_gemm_launch(plan, spec, ceil_div(choice.tasks(p), spec.group), p, choice);
}

inline constexpr GemmKernel kernel{"each", "portable", tunings, can_run, add_launches};

}  // namespace quoin::detail::opencl::each
