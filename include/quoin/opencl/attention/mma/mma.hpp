// Attention on NVIDIA's matrix units, by mma.sync.
#pragma once

#include "quoin/opencl/attention/align.hpp"
#include "quoin/opencl/attention/tiles.hpp"
#include "quoin/opencl/kernels/attention/mma/attention_mma.hpp"
#include "quoin/opencl/kernels/attention/mma/attention_one_query.hpp"

namespace quoin::detail::opencl {

namespace mma {

/// With what the code that it shares with GEMM needs.
inline KernelSpec fragments_spec(const SourceFile& file, int group, int width,
                                 const AttentionProblem& p) {
  return attention_spec(file, group, p)
      .add({{"OUT", p.type},
            {"ADDEND", -1},
            {"ACTIVATION", 0},
            {"LISTED", 0},
            {"UNFOLDS", 0},
            {"TILE_M", 128},
            {"TILE_N", width},
            {"OUT_VECTOR", 8},
            {"PLANES", 1},
            {"FRAGMENTS", width / 8}});
}

/// For a kernel that includes attention_rows.cl.
inline KernelSpec rows_spec(const SourceFile& file, int group, int depth, int width,
                            const AttentionProblem& p) {
  const HeadStrides& out = p.out.at;
  return fragments_spec(file, group, width, p)
      .add({{"DEPTH", depth},
            {"SCORES_FIRST", p.mask_kind == MaskKind::additive || p.softcap != 0 ||
                                 !(p.scale > 0x1p-100 && p.scale < 0x1p20)},
            {"STORES_VECTORS",
             out.column == 1 && Alignment()
                                    .with(out.offset, out.batch, out.head, out.row, p.value_depth)
                                    .allows(8)}});
}

inline bool suits_one_query(const AttentionProblem& p) {
  return p.queries == 1 && p.mask_kind == MaskKind::none && p.depth == p.value_depth &&
         fits_width(p);
}

inline void add_one_query(Plan& plan, const AttentionProblem& p,
                          const CachedAttentionProblem* cached, const DeviceFacts& facts) {
  const Index rows = std::min<Index>(power_of_two_from(p.group), 8);
  const int warps = rows * width_of(p) == 8 * 128 ? 8 : width_of(p) == 64 ? 20 : 12;
  add_split_attention(plan,
                      fragments_spec(kernels::attention_one_query, 32 * warps, width_of(p), p)
                          .add({{"WIDTH", width_of(p)}, {"ROWS", rows}, {"VECTOR", 8}}),
                      p, cached,
                      {.groups = p.batch * p.heads / p.group * ceil_div(p.group, rows),
                       .wanted_groups = facts.compute_units,
                       .block = 16,
                       .most_unsplit = 768 * 128 / width_of(p),
                       .longest = longest_narrow_attention},
                      facts);
}

/// The registers hold no deeper query.
inline constexpr Index deepest_head = 256;

/// Its blocks take 32 KB of local memory.
inline void add_attention(Plan& plan, const AttentionProblem& given, const DeviceFacts& facts) {
  const AttentionProblem p = with_aligned_inputs(plan, given, facts);
  const int depth = p.depth <= 128 ? width_of(p) : 256;
  const int width = std::min(depth, 128);
  add_tiled_attention(plan, rows_spec(kernels::attention_mma, 256, depth, width, p), p,
                      {128, 4096 / depth, width, facts.compute_units}, facts)
      .work /= matrix_units_gain;
}

}  // namespace mma

}  // namespace quoin::detail::opencl
