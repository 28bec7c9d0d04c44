// Attention on NVIDIA's matrix units, by mma.sync or by wgmma.
#pragma once

#include "quoin/opencl/attention/split.hpp"
#include "quoin/opencl/gemm/wgmma/sm90a.hpp"
#include "quoin/opencl/kernels/attention/mma/attention_mma.hpp"
#include "quoin/opencl/kernels/attention/mma/attention_one_query.hpp"
#include "quoin/opencl/runtime/test_values.hpp"

namespace quoin::detail::opencl {

namespace mma {

inline int width_of(const AttentionProblem& p) {
  return std::max(p.depth, p.value_depth) <= 64 ? 64 : 128;
}

inline bool can_attend(const AttentionProblem& p) {
  const bool is_plain_step =
      p.queries == 1 && p.mask_kind == MaskKind::none && p.depth == p.value_depth;
  return (p.type == ElementType::float16 || p.type == ElementType::bfloat16) &&
         (p.queries > 4 || is_plain_step) && p.depth > 0 &&
         std::max(p.depth, p.value_depth) <= 128 && p.keys < Index{1} << 30 &&
         has_whole_vectors(p, {p.out.at, p.q.at, p.k.at, p.v.at});
}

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

/// Each key is a pattern of signs that spells its number, and each query is one of the keys. That
/// key then takes all the weight, and the result must be its value.
QUOIN_COLD inline SelfCheck attention_self_check(ElementType type, Index depth, bool has_one_query,
                                                 bool uses_wgmma, const DeviceFacts& facts) {
  constexpr Index length = 300;
  const Index heads = has_one_query ? length : 1;
  const auto chosen = [&](Index i) { return i / depth * 7 % length * depth + i % depth; };
  const auto key_at = [&](Index i) {
    return Index{(i / depth >> i % depth % 9 & 1) != 0 ? 1 : -1};
  };
  const auto value_at = [&](Index i) { return 1 + (i / depth * 5 + i % depth * 3) % 127; };
  SelfCheck check;
  const HeadStrides at{0, 0, depth, depth, 1};
  const auto operand = [&](FunctionRef<Index(Index)> element_at) {
    return HeadOperand{encoded_constant(check.plan, type, length * depth, element_at), at};
  };
  add_attention(check.plan,
                {type,
                 1,
                 heads,
                 heads,
                 length / heads,
                 length,
                 depth,
                 depth,
                 length,
                 4,
                 0,
                 MaskKind::none,
                 {check.plan.temporary(length * depth * bytes_of(type)), at},
                 operand([&](Index i) { return key_at(chosen(i)); }),
                 operand(key_at),
                 operand(value_at),
                 {}},
                nullptr, uses_wgmma, facts);
  check.expected = encoded(type, length * depth, [&](Index i) { return value_at(chosen(i)); });
  return check;
}

}  // namespace mma

}  // namespace quoin::detail::opencl
