// What the attention kernels share.
#pragma once

#include "quoin/opencl/kernels/attention/attention_common.hpp"
#include "quoin/opencl/ops/nest.hpp"
#include "quoin/problems/attention.hpp"

namespace quoin::detail::opencl {

/// With more keys, the drift of a plain sum would show even in 16 bits.
inline constexpr Index longest_narrow_attention = 16384;

struct KeySplits {
  Index count = 1;
  Index keys = max_elements;
  void* partials = nullptr;
};

inline Index real_bytes(const AttentionProblem& p) { return bytes_of(format_of(p.type).sums_in); }

inline KernelSpec attention_spec(const SourceFile& file, int group, const AttentionProblem& p) {
  return {file,
          group,
          {{"USES_DOUBLE", real_bytes(p) == 8},
           {"IN", p.type},
           {"MASK", p.mask_kind},
           {"CAPS", p.softcap != 0},
           {"HAS_WINDOW", p.has_window()}}};
}

inline Strides strides_of(const HeadOperand& x) {
  return {.offset = x.at.offset,
          .batch = x.at.batch,
          .head = x.at.head,
          .row = x.at.row,
          .column = x.at.column};
}

QUOIN_NOINLINE inline Launch& add_attention_launch(Plan& plan, const KernelSpec& spec, Index groups,
                                                   const AttentionProblem& p,
                                                   const KeySplits& splits = {}) {
  const AttentionArguments arguments{
      p.batch,         p.heads,         p.group,         p.queries,
      p.keys,          p.depth,         p.value_depth,   p.query_offset,
      p.window_offset, splits.count,    splits.keys,     strides_of(p.out),
      strides_of(p.q), strides_of(p.k), strides_of(p.v), strides_of(p.mask)};
  return plan.launch(spec, groups)
      .with(p.out.memory, p.q.memory, p.k.memory, p.v.memory, p.mask.memory, splits.partials,
            arguments, RealArgument{p.scale, real_bytes(p) == 8},
            RealArgument{p.softcap, real_bytes(p) == 8});
}

inline bool has_whole_vectors(const AttentionProblem& p,
                              std::initializer_list<HeadStrides> operands) {
  Alignment alignment;
  alignment.with(p.depth, p.value_depth);
  for (const HeadStrides& at : operands) {
    if (at.column != 1) return false;
    alignment.with(at.offset, at.batch, at.head, at.row);
  }
  return alignment.allows(widest_vector(p.type));
}

/// The heads that the kernels for matrix units are built for.
inline int width_of(const AttentionProblem& p) {
  return std::max(p.depth, p.value_depth) <= 64 ? 64 : 128;
}

inline bool suits_matrix_units(const AttentionProblem& p) {
  const bool is_plain_step =
      p.queries == 1 && p.mask_kind == MaskKind::none && p.depth == p.value_depth;
  return (p.type == ElementType::float16 || p.type == ElementType::bfloat16) &&
         (p.queries > 4 || is_plain_step) && p.depth > 0 &&
         std::max(p.depth, p.value_depth) <= 128 && p.keys < Index{1} << 30 &&
         has_whole_vectors(p, {p.out.at, p.q.at, p.k.at, p.v.at});
}

}  // namespace quoin::detail::opencl
