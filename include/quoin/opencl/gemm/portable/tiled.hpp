// The portable GEMM, through local memory.
#pragma once

#include "quoin/opencl/gemm/kernel.hpp"
#include "quoin/opencl/kernels/gemm/portable/gemm_tiled.hpp"

namespace quoin::detail::opencl {

namespace tiled {

QUOIN_COLD inline std::vector<GemmTuning> tunings(const DeviceFacts& facts) {
  using enum Arithmetic;
  const Family family = facts.family();
  const double best = costs_of(family).portable_rate;
  const bool is_intel = facts.vendor == Vendor::intel;  // where 8 by 8 results spill registers
  std::vector<GemmTuning> rows;
  // clang-format off
  if (family == Family::nvidia) rows = {
      {.tile = {256, 128}, .tile_k = 8, .part = {16, 8}, .rate = 187, .unaligned_share = 0.72},
      {.tile = {128, 64}, .tile_k = 8, .part = {8, 8}, .registers = 128, .rate = 182, .resident = 4},
      {.tile = {64, 128}, .tile_k = 8, .part = {8, 8}, .registers = 128, .rate = 180, .resident = 4},
      {.tile = {128, 64}, .tile_k = 16, .part = {8, 8}, .rate = 163, .resident = 3, .unaligned_share = 1},
      {.tile = {64, 128}, .tile_k = 16, .part = {4, 8}, .rate = 162, .resident = 2},
      {.tile = {32, 128}, .tile_k = 16, .part = {4, 8}, .rate = 145, .resident = 4},
      {.tile = {16, 128}, .tile_k = 32, .part = {4, 4}, .rate = 110, .resident = 4},
      {.arithmetic = doubles, .tile = {128, 64}, .tile_k = 8, .part = {8, 4}, .rate = 80, .resident = 2},
  };
  if (family == Family::desktop_gpu) rows = {
      {.tile = {128, 128}, .tile_k = 8, .part = {8, 8}, .rate = is_intel ? 40.0 : 100.0, .resident = 2},
      {.tile = {64, 64}, .tile_k = 16, .part = {4, 4}, .rate = 70, .resident = 4},
      {.tile = {16, 128}, .tile_k = 16, .part = {4, 4}, .rate = 55, .resident = 4},
      {.arithmetic = doubles, .tile = {64, 64}, .tile_k = 8, .part = {4, 4}, .rate = 20, .resident = 4},
  };
  if (family == Family::desktop_gpu && is_intel) rows.push_back({.tile = {128, 64}, .tile_k = 8, .part = {8, 4}, .rate = 100, .resident = 2});
  // Few registers for each work-item, and local memory that is no faster than the cache.
  if (family == Family::mobile_gpu) rows = {{.tile = {32, 64}, .tile_k = 8, .part = {4, 8}, .rate = 25, .resident = 4}};
  if (family == Family::cpu) rows = {{.tile = {64, 64}, .tile_k = 16, .part = {8, 8}, .rate = 4}};
  // These ask little: 64 work-items, and for each type one under 10 KB of local memory.
  rows.insert(rows.end(), {
      {.tile = {32, 32}, .tile_k = 16, .part = {4, 4}, .rate = 0.6 * best, .resident = 8},
      {.arithmetic = doubles, .tile = {32, 32}, .tile_k = 16, .part = {4, 4}, .rate = 0.3 * best, .resident = 8},
      {.arithmetic = doubles, .tile = {32, 32}, .tile_k = 8, .part = {4, 4}, .rate = 0.2 * best, .resident = 8},
  });
  // clang-format on
  return rows;
}

inline bool can_run(const GemmTuning& row, const GemmCase& /*problem*/, const DeviceFacts& facts) {
  return row.work_items(1) <= facts.max_group &&
         row.real_bytes() * 2 * row.tile_k * (row.tile.m + row.tile.n + 8) <= facts.local_bytes;
}

inline void add_launches(Plan& plan, const Product& p, const GemmChoice& choice,
                         const DeviceFacts& /*facts*/) {
  const GemmTuning& row = choice.row;
  const auto reaches_far = [&](const Operand& operand, Index lines) {
    constexpr Index limit = Index{1} << 23;  // in units of 16 elements: 1 GB within a slab
    return operand.is_blocked() ||
           lines * (magnitude(operand.at.row_stride) >> 4) +
                   row.tile_k * (magnitude(operand.at.column_stride) >> 4) >=
               limit;
  };
  KernelSpec spec = gemm_spec(kernels::gemm_tiled, row.work_items(1), row, p, 4);
  spec.add({{"TILE_K", row.tile_k},
            {"ITEM_M", row.part.m},
            {"ITEM_N", row.part.n},
            {"A_ALONG_K", p.a.along_rows()},
            {"B_ALONG_K", p.b.along_rows()},
            {"A_VECTOR", p.a.is_whole_vectors(4) ? 4 : 1},
            {"B_VECTOR", p.b.is_whole_vectors(4) ? 4 : 1},
            {"A_BLOCK_DEPTH", p.a.blocks.depth},
            {"B_BLOCK_DEPTH", p.b.blocks.depth},
            {"LONG_STRIDES", reaches_far(p.a, row.tile.m) || reaches_far(p.b, row.tile.n)}});
  add_gemm_launch(plan, spec, choice.tasks(p), p, choice);
}

inline constexpr GemmKernel kernel{"tiled", "portable", tunings, can_run, add_launches};

}  // namespace tiled

}  // namespace quoin::detail::opencl
