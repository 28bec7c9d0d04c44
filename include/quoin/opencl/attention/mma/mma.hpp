// Attention on NVIDIA's matrix units, by mma.sync or by wgmma.
#pragma once

#include "quoin/opencl/attention/launch.hpp"
#include "quoin/opencl/gemm/wgmma/sm90a.hpp"
#include "quoin/opencl/kernels/attention/mma/attention_mma.hpp"
#include "quoin/opencl/runtime/test_values.hpp"

namespace quoin::detail::opencl {

namespace mma {

inline int width_of(const AttentionProblem& p) {
  return std::max(p.depth, p.value_depth) <= 64 ? 64 : 128;
}

inline bool can_attend(const AttentionProblem& p) {
  return (p.type == ElementType::float16 || p.type == ElementType::bfloat16) && p.queries > 4 &&
         p.depth > 0 && std::max(p.depth, p.value_depth) <= 128 && p.keys < Index{1} << 30 &&
         has_whole_vectors(p, {p.out.at, p.q.at, p.k.at, p.v.at});
}

inline Launch& add_attention(Plan& plan, const AttentionProblem& p, bool uses_wgmma) {
  constexpr Index queries = 128;
  const int width = width_of(p);
  KernelSpec spec = attention_spec(kernels::attention_mma, 2 * queries, p);
  spec.add(
      {{"WIDTH", width},
       {"KEYS", uses_wgmma ? width : 64},
       {"USES_WGMMA", uses_wgmma},
       {"IS_LONG", p.keys > longest_narrow_attention},
       {"SCORES_FIRST", p.mask_kind != MaskKind::none || p.softcap != 0 || p.scale < 0x1p-100}});
  // What the code that it shares with GEMM needs, to store the result.
  spec.add({{"OUT", p.type},
            {"ADDEND", -1},
            {"ACTIVATION", 0},
            {"LISTED", 0},
            {"UNFOLDS", 0},
            {"TILE_M", queries},
            {"TILE_N", width},
            {"OUT_VECTOR", 8},
            {"PLANES", 1},
            {"FRAGMENTS", width / 8}});
  if (uses_wgmma) spec.steps = &wgmma::sm90a;
  return add_attention_launch(plan, spec, p.batch * p.heads * ceil_div(p.queries, queries), p);
}

/// Each key is a pattern of signs that spells its number, and each query is one of the keys. That
/// key then takes all the weight, and the result must be its value.
QUOIN_COLD inline SelfCheck attention_self_check(ElementType type, Index depth, bool uses_wgmma) {
  constexpr Index length = 300;
  const auto chosen = [&](Index i) { return i / depth * 7 % length * depth + i % depth; };
  const auto key_at = [&](Index i) {
    return Index{(i / depth >> i % depth % 9 & 1) != 0 ? 1 : -1};
  };
  const auto value_at = [&](Index i) { return 1 + (i / depth * 5 + i % depth * 3) % 127; };
  SelfCheck check;
  const HeadStrides at{0, 0, 0, depth, 1};
  const auto operand = [&](FunctionRef<Index(Index)> element_at) {
    return HeadOperand{encoded_constant(check.plan, type, length * depth, element_at), at};
  };
  add_attention(check.plan,
                {type,
                 1,
                 1,
                 1,
                 length,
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
                uses_wgmma);
  check.expected = encoded(type, length * depth, [&](Index i) { return value_at(chosen(i)); });
  return check;
}

}  // namespace mma

}  // namespace quoin::detail::opencl
