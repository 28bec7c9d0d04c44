// Which of the problems that may be declined a device takes.
#pragma once

#include "quoin/problems/attention.hpp"
#include "quoin/problems/linear.hpp"
#include "quoin/problems/rows.hpp"

namespace quoin::detail::opencl {

/// Whether it has so few rows that reading the weight is all its cost, and one launch does it.
inline bool is_thin(const LinearProblem& p) {
  const Index vector = 16 / bytes_of(p.x.origin.type);
  const Index most_rows = p.is_routed() ? std::max<Index>(p.experts, 8) : p.is_quantized() ? 8 : 4;
  const bool has_vectors =
      p.weight.column_stride == 1 &&
      (p.k | p.weight.origin.offset | p.weight.row_stride | p.expert_stride) % vector == 0;
  const bool has_whole_panels = !p.options.gated || p.n % PanelLayout::rows == 0;
  return p.m <= most_rows && p.x.origin.type != ElementType::float64 &&
         p.k <= 4 * longest_plain_sum && (p.is_quantized() ? has_whole_panels : has_vectors) &&
         (!p.has_norm() || p.epsilon > 0x1p-80);
}

/// Whether one kernel reads and writes both.
inline bool are_alike(const LinearProblem& a, const LinearProblem& b) {
  return a.panels.format == b.panels.format && a.weight.row_stride == b.weight.row_stride &&
         a.expert_stride == b.expert_stride && a.experts == b.experts &&
         a.out.origin.type == b.out.origin.type && a.out.column_stride == b.out.column_stride &&
         a.addend.origin.type == b.addend.origin.type &&
         a.addend.column_stride == b.addend.column_stride;
}

/// Whether a device does it with no help from other operations. For one row, that beats a GEMM.
inline bool suits_device(const LinearProblem& p) {
  for (const LinearProblem& sibling : p.siblings()) {
    if (!is_thin(sibling) || !are_alike(p, sibling)) return false;
  }
  if (p.has_norm() || p.options.gated || p.sibling_count > 0) return is_thin(p);
  return p.is_quantized() || p.is_routed() || (p.m == 1 && is_thin(p));
}

/// One launch takes a single query, whose head is a few whole vectors.
inline bool suits_device(const CachedAttentionProblem& cached) {
  const AttentionProblem& p = cached.attention;
  const Index vector = 16 / bytes_of(p.type);
  Index strides = 0;
  for (const HeadStrides& at : {p.q.at, p.k.at, p.v.at, cached.new_k.at, cached.new_v.at})
    strides |= at.offset | at.batch | at.head | at.row | (at.column == 1 ? 0 : 1);
  return p.queries == 1 && p.type != ElementType::float64 && p.depth == p.value_depth &&
         p.depth <= 32 * vector && p.depth % (2 * vector) == 0 && strides % vector == 0;
}

/// A device is bound by its memory, and the kernel for rows reads x once for a variance.
inline bool suits_device(const RowProblem& /*p*/) { return true; }

}  // namespace quoin::detail::opencl
