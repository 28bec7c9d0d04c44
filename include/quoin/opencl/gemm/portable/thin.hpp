// The portable GEMM for a few rows.
#pragma once

#include "quoin/opencl/gemm/kernel.hpp"
#include "quoin/opencl/kernels/gemm/portable/gemm_thin.hpp"

namespace quoin::detail::opencl {

namespace thin {

QUOIN_COLD inline std::vector<GemmTuning> tunings(const DeviceFacts& facts) {
  using enum Arithmetic;
  const double best = costs_of(facts.family()).portable_rate;
  // clang-format off
  std::vector<GemmTuning> rows{
      {.tile = {4, 32}, .group = 64, .rate = 0.35 * best, .resident = 8},
      {.arithmetic = doubles, .tile = {4, 32}, .group = 64, .rate = 0.18 * best, .resident = 8},
  };
  if (facts.family() == Family::nvidia) rows.insert(rows.begin(), {
      {.tile = {1, 4}, .group = 128, .rate = 40, .resident = 4},
      {.tile = {1, 32}, .group = 256, .rate = 20, .resident = 3},
      {.tile = {1, 128}, .group = 128, .rate = 20, .resident = 6},
      {.tile = {4, 128}, .group = 128, .rate = 50, .resident = 4},
      {.tile = {4, 32}, .group = 256, .rate = 60, .resident = 3},
      {.tile = {4, 32}, .group = 128, .rate = 50, .resident = 3},
  });
  // clang-format on
  return rows;
}

/// Across k, a narrow tile would read only part of each line of the cache. Along k, a wide one
/// reads short runs, and is only for a short k.
inline bool can_run(const GemmTuning& row, const GemmCase& problem, const DeviceFacts& facts) {
  return row.group <= facts.max_group && row.real_bytes() * 10 * row.group <= facts.local_bytes &&
         !problem.has_blocks && !problem.unfolds && problem.format == nullptr &&
         (problem.m <= 4 * row.tile.m || problem.n <= row.tile.n) &&
         (problem.b_along_k ? row.tile.n <= 32 || problem.k <= 512 : row.tile.n >= 32);
}

inline void add_launches(Plan& plan, const Product& p, const GemmChoice& choice,
                         const DeviceFacts& /*facts*/) {
  const Index vector = widest_vector(p.b.type);
  const bool b_along_k = p.b.along_rows();
  const bool is_whole = p.b.is_whole_vectors(vector) &&
                        (!b_along_k || (p.a.along_rows() && p.a.is_whole_vectors(vector)));
  KernelSpec spec = gemm_spec(kernels::gemm_thin, choice.row.group, choice.row, p, 1);
  spec.add({{"B_ALONG_K", b_along_k}, {"VECTOR", is_whole ? vector : 1}});
  add_gemm_launch(plan, spec, choice.tasks(p), p, choice);
}

inline constexpr GemmKernel kernel{"thin", "portable", tunings, can_run, add_launches};

}  // namespace thin

}  // namespace quoin::detail::opencl
