// GEMM on NVIDIA's mma.sync, from Ampere on.
#pragma once

#include "quoin/opencl/gemm/kernel.hpp"
#include "quoin/opencl/kernels/gemm/mma/gemm_mma.hpp"

namespace quoin::detail::opencl {

namespace mma {

inline Index local_kilobytes_of(const GemmTuning& row) {
  return row.stages * (row.tile.m + row.tile.n) / 8;
}

/// Only Hopper is known to allow more local memory than the 48 KB that the driver reports.
QUOIN_COLD inline std::vector<GemmTuning> tunings(const DeviceFacts& facts) {
  using enum Arithmetic;
  if (facts.capability() < 80) return {};
  // clang-format off
  std::vector<GemmTuning> rows{
      {.arithmetic = sixteen_bits, .tile = {128, 256}, .stages = 4, .part = {64, 64}, .rate = 1500},
      {.arithmetic = sixteen_bits, .tile = {128, 128}, .stages = 3, .part = {64, 64}, .rate = 1490, .resident = 2},
      {.arithmetic = sixteen_bits, .tile = {64, 64}, .stages = 3, .part = {32, 32}, .rate = 1250, .resident = 4},
      {.arithmetic = tf32, .tile = {128, 128}, .stages = 3, .part = {64, 64}, .rate = 650, .resident = 2},
      {.arithmetic = tf32, .tile = {64, 64}, .stages = 3, .part = {32, 32}, .rate = 500, .resident = 4},
      {.arithmetic = split, .tile = {128, 128}, .stages = 3, .part = {64, 32}, .rate = 230},
      {.arithmetic = split, .tile = {64, 64}, .stages = 3, .part = {32, 32}, .rate = 190, .resident = 3},
      {.arithmetic = doubles, .tile = {128, 128}, .stages = 4, .part = {64, 32}, .rate = 218},
      {.arithmetic = doubles, .tile = {64, 128}, .stages = 3, .part = {32, 64}, .rate = 216, .resident = 2},
      {.arithmetic = doubles, .tile = {64, 64}, .stages = 3, .part = {32, 32}, .rate = 203, .resident = 3},
  };
  if (facts.capability() == 90) return rows;
  rows.insert(rows.end(), {
      {.arithmetic = sixteen_bits, .tile = {128, 64}, .stages = 2, .part = {64, 32}, .rate = 1300, .resident = 2},
      {.arithmetic = sixteen_bits, .tile = {64, 64}, .stages = 2, .part = {32, 32}, .rate = 1100, .resident = 3},
      {.arithmetic = tf32, .tile = {128, 64}, .stages = 2, .part = {64, 32}, .rate = 550, .resident = 2},
  });
  // clang-format on
  for (GemmTuning& row : rows) row.needs_tuning = local_kilobytes_of(row) > 48;
  return rows;
}

/// What this path and wgmma both need. They may go past the local memory that NVIDIA's driver
/// reports.
inline bool fits(const GemmTuning& row, int group, const GemmCase& problem,
                 const DeviceFacts& facts) {
  const int capability = facts.capability();
  const Index local_kilobytes = capability == 80                        ? 163
                                : capability == 90 || capability == 100 ? 227
                                                                        : 99;
  // Six products beat one in float only on the data-centre chips. With a short k, float's own error
  // is too small to match.
  if (row.arithmetic == Arithmetic::split &&
      (local_kilobytes == 99 || problem.k < 128 || problem.unfolds))
    return false;
  if (problem.format != nullptr && row.arithmetic != Arithmetic::sixteen_bits) return false;
  return group <= facts.max_group && !problem.has_blocks && problem.k > 0 &&
         std::max({problem.m, problem.n, problem.k, problem.batch}) < Index{1} << 29 &&
         local_kilobytes_of(row) <= local_kilobytes;
}

/// With the macros of kernels/gemm/mma/gemm_fragments.cl, for warps that each have so many columns.
inline KernelSpec fragments_spec(const SourceFile& file, int group, int columns,
                                 const GemmTuning& row, const Product& p) {
  return gemm_spec(file, group, row, p, bytes_of(p.out.type) == 2 ? 8 : 2)
      .add({{"STAGES", row.stages},
            {"PLANES", row.planes()},
            {"A_ALONG_K", p.a.along_rows()},
            {"B_ALONG_K", p.b.along_rows()},
            {"FRAGMENTS", columns / 8}});
}

inline bool can_run(const GemmTuning& row, const GemmCase& problem, const DeviceFacts& facts) {
  return fits(row, row.work_items(32), problem, facts);
}

inline void add_launches(Plan& plan, const Product& p, const GemmChoice& choice,
                         const DeviceFacts& /*facts*/) {
  const GemmTuning& row = choice.row;
  KernelSpec spec = fragments_spec(kernels::gemm_mma, row.work_items(32), row.part.n, row, p);
  spec.add({{"WARP_M", row.part.m}, {"WARP_N", row.part.n}, {"LOADERS", row.work_items(32)}});
  add_gemm_launch(plan, spec, choice.tasks(p), p, choice);
}

inline constexpr GemmKernel kernel{"mma", "mma", tunings, can_run, add_launches};

}  // namespace mma

}  // namespace quoin::detail::opencl
