// Attention on Hopper's warp-group matrix instructions and copy engine.
#pragma once

#include "quoin/opencl/attention/mma/mma.hpp"
#include "quoin/opencl/gemm/wgmma/wgmma.hpp"
#include "quoin/opencl/kernels/attention/wgmma/attention_wgmma.hpp"

namespace quoin::detail::opencl::wgmma {

/// The local memory holds no deeper head.
inline constexpr Index deepest_head = 768;

struct Rings {
  int depth;
  int width;
  int rows = 128;
  int keys = 128;
  int stages = 2;
  int query_stages = 1;

  bool fits() const {
    const auto line = [](int columns) { return 2 * round_up(columns, 64); };
    return query_stages * rows * line(depth) + stages * keys * (line(depth) + line(width)) <=
           224 << 10;
  }
};

/// The largest tile that fits, and then as many stages as do.
inline Rings rings_for(const AttentionProblem& p) {
  Rings rings{
      static_cast<int>(round_up(p.depth, 32)),
      static_cast<int>(round_up(ceil_div(p.value_depth, ceil_div(p.value_depth, 256)), 32))};
  // Narrow heads are bound by their exponentials, which a third warpgroup hides better.
  const Index rows = p.queries * p.group;
  if (std::max(rings.depth, rings.width) <= 64 &&
      8 * round_up(rows, 192) <= 9 * round_up(rows, 128))
    rings.rows = 192;
  // Wider heads leave fewer registers for the scores, and reading a mask takes some.
  const int fewer =
      p.mask_kind != MaskKind::none || p.softcap != 0 || p.keys > longest_narrow_attention ? 16 : 0;
  rings.keys = rings.width > 192 ? 80 - fewer : rings.width > 160 ? 112 - fewer : 128;
  while (!rings.fits() && rings.keys > 48) rings.keys -= 16;
  if (!rings.fits()) rings.rows = 64;
  if (!rings.fits()) rings.keys = 32;
  const auto grow = [&](int Rings::*count, int most) {
    while (rings.*count <= most && rings.fits()) ++(rings.*count);
    --(rings.*count);
  };

  grow(&Rings::query_stages, 2);
  grow(&Rings::stages, 4);
  return rings;
}

inline void add_attention(Plan& plan, const AttentionProblem& given, const DeviceFacts& facts) {
  const AttentionProblem p = with_aligned_inputs(plan, given, facts);
  const Rings rings = rings_for(p);
  const auto map_of = [&](const HeadStrides& at, Index columns) {
    return TensorMap{.offset_bytes = at.offset * 2,
                     .extents = {columns, p.keys, at.head == 0 ? 1 : p.heads / p.group,
                                 at.batch == 0 ? 1 : p.batch},
                     .strides = {map_stride(at.row * 2, facts), map_stride(at.head * 2, facts),
                                 map_stride(at.batch * 2, facts)},
                     .box_lines = rings.keys};
  };
  add_maps(plan, p.type, p.k.memory, p.v.memory, map_of(p.k.at, p.depth),
           map_of(p.v.at, p.value_depth));
  KernelSpec spec =
      mma::rows_spec(kernels::attention_wgmma, 2 * rings.rows + 128, rings.depth, rings.width, p);
  spec.add({{"STAGES", rings.stages}, {"QUERY_STAGES", rings.query_stages}});
  spec.steps = &sm90a;
  add_tiled_attention(plan, spec, p,
                      {rings.rows, rings.keys, rings.width, facts.compute_units, true}, facts)
      .with(Argument::memo, Argument::memo_offset);
}

}  // namespace quoin::detail::opencl::wgmma
