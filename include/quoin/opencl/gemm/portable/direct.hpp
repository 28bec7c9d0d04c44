// The portable GEMM that uses no local memory, for Arm's GPUs, which have none of their own.
#pragma once

#include "quoin/opencl/gemm/kernel.hpp"
#include "quoin/opencl/kernels/gemm/portable/gemm_direct.hpp"

namespace quoin::detail::opencl::direct {

inline constexpr int group = 64;

QUOIN_COLD inline std::vector<GemmTuning> tunings(const DeviceFacts& facts) {
  if (!facts.is_gpu || facts.vendor != Vendor::arm) return {};
  return {{.tile = {32, 32}, .tile_k = 4, .part = {4, 4}, .rate = 50, .resident = 4}};
}

inline bool can_run(const GemmTuning& /*row*/, const GemmCase& problem, const DeviceFacts& facts) {
  return group <= facts.max_group && !problem.has_blocks && !problem.unfolds &&
         problem.format == nullptr;
}

inline void add_launches(Plan& plan, const Product& p, const GemmChoice& choice,
                         const DeviceFacts& /*facts*/) {
  KernelSpec spec = gemm_spec(kernels::gemm_direct, group, choice.row, p, 4);
  spec.add({{"A_ALONG_K", p.a.along_rows()},
            {"B_ALONG_K", p.b.along_rows()},
            {"A_VECTOR", p.a.is_whole_vectors(4) ? 4 : 1},
            {"B_VECTOR", p.b.is_whole_vectors(4) ? 4 : 1}});
  add_gemm_launch(plan, spec, choice.tasks(p), p, choice);
}

inline constexpr GemmKernel kernel{"direct", "portable", tunings, can_run, add_launches};

}  // namespace quoin::detail::opencl::direct
