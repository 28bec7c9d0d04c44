// What the attention kernels share.
#pragma once

#include "quoin/opencl/kernels/attention/attention_common.hpp"
#include "quoin/opencl/ops/nest.hpp"
#include "quoin/problems/attention.hpp"

namespace quoin::detail::opencl {

/// With more keys, the drift of a plain sum would show even in 16 bits.
inline constexpr Index longest_narrow_attention = 16384;

/// Matrix units are at least so many times as fast.
inline constexpr double matrix_units_gain = 8;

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

inline AttentionArguments arguments_of(const AttentionProblem& p, const KeySplits& splits) {
  return {p.batch,         p.heads,         p.group,         p.queries,
          p.keys,          p.depth,         p.value_depth,   p.query_offset,
          p.window_offset, splits.count,    splits.keys,     strides_of(p.out),
          strides_of(p.q), strides_of(p.k), strides_of(p.v), strides_of(p.mask)};
}

QUOIN_NOINLINE inline Launch& add_attention_launch(Plan& plan, const KernelSpec& spec, Index groups,
                                                   const AttentionProblem& p,
                                                   const KeySplits& splits = {}) {
  Launch& launch = plan.launch(spec, groups);
  launch.work = static_cast<double>(p.batch * p.heads * p.queries) *
                static_cast<double>(p.keys * (p.depth + p.value_depth));
  return launch.with(p.out.memory, p.q.memory, p.k.memory, p.v.memory, p.mask.memory,
                     splits.partials, arguments_of(p, splits),
                     RealArgument{p.scale, real_bytes(p) == 8},
                     RealArgument{p.softcap, real_bytes(p) == 8});
}

inline bool has_whole_vectors(const AttentionProblem& p,
                              std::initializer_list<HeadStrides> operands, Index vector) {
  Alignment alignment;
  alignment.with(p.depth, p.value_depth);
  for (const HeadStrides& at : operands) {
    if (at.column != 1) return false;
    alignment.with(at.offset, at.batch, at.head, at.row);
  }
  return alignment.allows(vector);
}

/// The heads that the cooperative kernel, and that for one query, are built for.
inline int width_of(const AttentionProblem& p) {
  return std::max(p.depth, p.value_depth) <= 64 ? 64 : 128;
}

inline bool fits_width(const AttentionProblem& p) {
  return std::max(p.depth, p.value_depth) <= 128 &&
         has_whole_vectors(p, {p.out.at, p.q.at, p.k.at, p.v.at}, 8);
}

}  // namespace quoin::detail::opencl
