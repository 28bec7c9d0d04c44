// Attention on NVIDIA's matrix units, by mma.sync or by wgmma.
#pragma once

#include "quoin/opencl/attention/split.hpp"
#include "quoin/opencl/gemm/wgmma/sm90a.hpp"
#include "quoin/opencl/kernels/attention/mma/attention_mma.hpp"
#include "quoin/opencl/kernels/attention/mma/attention_one_query.hpp"

namespace quoin::detail::opencl {

namespace mma {

/// With what the code that it shares with GEMM needs.
inline KernelSpec fragments_spec(const SourceFile& file, int group, const AttentionProblem& p) {
  return attention_spec(file, group, p)
      .add({{"WIDTH", width_of(p)},
            {"OUT", p.type},
            {"ADDEND", -1},
            {"ACTIVATION", 0},
            {"LISTED", 0},
            {"UNFOLDS", 0},
            {"TILE_M", 128},
            {"TILE_N", width_of(p)},
            {"OUT_VECTOR", 8},
            {"PLANES", 1},
            {"FRAGMENTS", width_of(p) / 8}});
}

inline void add_one_query(Plan& plan, const AttentionProblem& p,
                          const CachedAttentionProblem* cached, const DeviceFacts& facts) {
  const Index rows = std::min<Index>(power_of_two_from(p.group), 8);
  const int warps = rows * width_of(p) == 8 * 128 ? 8 : width_of(p) == 64 ? 20 : 12;
  add_split_attention(plan,
                      fragments_spec(kernels::attention_one_query, 32 * warps, p)
                          .add({{"ROWS", rows}, {"VECTOR", 8}}),
                      p, cached,
                      {.groups = p.batch * p.heads / p.group * ceil_div(p.group, rows),
                       .wanted_groups = facts.compute_units,
                       .block = 16,
                       .most_unsplit = 768 * 128 / width_of(p),
                       .longest = longest_narrow_attention},
                      facts);
}

inline void add_attention(Plan& plan, const AttentionProblem& p,
                          const CachedAttentionProblem* cached, bool uses_wgmma,
                          const DeviceFacts& facts) {
  if (p.queries == 1) return add_one_query(plan, p, cached, facts);
  KernelSpec spec = fragments_spec(kernels::attention_mma, 256, p);
  spec.add(
      {{"KEYS", uses_wgmma ? width_of(p) : 64},
       {"USES_WGMMA", uses_wgmma},
       {"IS_LONG", p.keys > longest_narrow_attention},
       {"SCORES_FIRST", p.mask_kind != MaskKind::none || p.softcap != 0 || p.scale < 0x1p-100}});
  if (uses_wgmma) spec.steps = &wgmma::sm90a;
  add_attention_launch(plan, spec, p.batch * p.heads * ceil_div(p.queries, spec.value_of("TILE_M")),
                       p);
}

}  // namespace mma

}  // namespace quoin::detail::opencl
