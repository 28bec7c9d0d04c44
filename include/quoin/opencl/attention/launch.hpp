// Queues each of the attention kernels.
#pragma once

#include "quoin/core/network_problems.hpp"
#include "quoin/opencl/gemm/launch.hpp"
#include "quoin/opencl/kernels/attention_join.hpp"
#include "quoin/opencl/kernels/attention_mma.hpp"
#include "quoin/opencl/kernels/attention_thin.hpp"
#include "quoin/opencl/kernels/attention_tiled.hpp"

namespace quoin::detail::opencl {

/// Matches Attention in kernels/attention_common.cl.
struct AttentionArguments {
  Index batch;
  Index heads;
  Index group;
  Index queries;
  Index keys;
  Index depth;
  Index value_depth;
  Index query_offset;
  Index splits;
  Index split_keys;
  HeadStrides out;
  HeadStrides q;
  HeadStrides k;
  HeadStrides v;
  HeadStrides mask;
};

struct KeySplits {
  Index count = 1;
  Index keys = max_elements;
  void* partials = nullptr;
};

inline void launch_attention(Context& context, const Kernel& kernel, Index groups,
                             const AttentionProblem& p, const KeySplits& splits = {}) {
  const AttentionArguments arguments{p.batch,      p.heads,     p.group,       p.queries,
                                     p.keys,       p.depth,     p.value_depth, p.query_offset,
                                     splits.count, splits.keys, p.out.at,      p.q.at,
                                     p.k.at,       p.v.at,      p.mask.at};
  context.launch(kernel, groups, p.out.memory, p.q.memory, p.k.memory, p.v.memory, p.mask.memory,
                 splits.partials, arguments, RealArgument{p.scale, needs_fp64(p.type)},
                 RealArgument{p.softcap, needs_fp64(p.type)});
}

inline KernelSpec attention_spec(const SourceFile& file, int group, const AttentionProblem& p) {
  return {file,
          group,
          {{"USES_DOUBLE", needs_fp64(p.type)},
           {"IN", p.type},
           {"MASK", p.mask_kind},
           {"CAPS", p.softcap != 0}}};
}

inline bool has_whole_vectors(const AttentionProblem& p,
                              std::initializer_list<HeadStrides> operands) {
  Alignment alignment;
  alignment.with(p.depth, p.value_depth);
  for (const HeadStrides& at : operands) {
    if (at.column != 1) return false;
    alignment.with(at.offset, at.batch, at.head, at.row);
  }
  return alignment.allows(vector_bytes / bytes_of(p.type));
}

inline Index real_bytes(const AttentionProblem& p) { return needs_fp64(p.type) ? 8 : 4; }

inline void attend_thin(Context& context, const AttentionProblem& p) {
  constexpr Index in_flight = 8;
  const DeviceFacts& facts = context.facts();
  const Index vector =
      has_whole_vectors(p, {p.q.at, p.k.at, p.v.at}) ? vector_bytes / bytes_of(p.type) : 1;
  int group = facts.usual_group();
  while (group * (2 * in_flight + 2) * real_bytes(p) > facts.local_bytes) group /= 2;
  const Kernel* kernel = nullptr;
  Index lanes = 0;
  for (; kernel == nullptr || (!kernel->fits && group > 0); group /= 2) {
    lanes = std::min<Index>({power_of_two_from(p.value_depth / vector), 32, group});
    KernelSpec spec = attention_spec(kernels::attention_thin, group, p);
    spec.add({{"VECTOR", vector}, {"LANES", lanes}});
    kernel = &context.programs().get(spec);
  }
  const Index rows = p.batch * p.heads * p.queries;
  const Index groups = rows * ceil_div(p.value_depth, lanes * vector);
  const Index block = kernel->group / lanes * in_flight;
  const Index most_splits = 2 * facts.compute_units / groups;
  if (most_splits < 2) return launch_attention(context, *kernel, groups, p);

  // Neither the buffer's size nor the programs depend on the count of keys, so a growing cache
  // never causes an allocation or a build.
  const Buffer partials =
      context.allocate(rows * most_splits * (p.value_depth + 2) * real_bytes(p));
  const Kernel& join =
      context.programs().fitted(attention_spec(kernels::attention_join, facts.usual_group(), p));
  const Index keys = p.visible_keys(p.queries - 1);
  if (keys <= 2 * block) return launch_attention(context, *kernel, groups, p);
  const Index each = round_up(ceil_div(keys, most_splits), block);
  const KeySplits splits{ceil_div(keys, each), each, partials.get()};
  launch_attention(context, *kernel, groups * splits.count, p, splits);
  if (splits.count > 1)
    launch_attention(context, join, ceil_div(rows * p.value_depth, join.group), p, splits);
}

inline void attend_tiled(Context& context, const AttentionProblem& p) {
  constexpr int least_group = 16;
  const Index width = p.value_depth <= 64 ? 64 : 128;
  const auto local_bytes = [&](int group) {
    return (80 * (group / 4 + 4) + 16 * (width + 4)) * real_bytes(p);
  };
  for (int group = context.facts().usual_group(); group >= least_group; group /= 2) {
    if (local_bytes(group) > context.facts().local_bytes) continue;
    KernelSpec spec = attention_spec(kernels::attention_tiled, group, p);
    spec.add({{"WIDTH", width}});
    if (const Kernel& kernel = context.programs().get(spec); kernel.fits) {
      return launch_attention(
          context, kernel,
          p.batch * p.heads * ceil_div(p.queries, group / 4) * ceil_div(p.value_depth, width), p);
    }
  }
  attend_thin(context, p);
}

inline constexpr Index queries_on_matrix_units = 128;

inline int matrix_unit_width(const AttentionProblem& p) {
  return std::max(p.depth, p.value_depth) <= 64 ? 64 : 128;
}

inline bool suits_matrix_units(const AttentionProblem& p) {
  return bytes_of(p.type) == 2 && p.depth > 0 && std::max(p.depth, p.value_depth) <= 128 &&
         p.keys < Index{1} << 30 && has_whole_vectors(p, {p.out.at, p.q.at, p.k.at, p.v.at});
}

inline KernelSpec matrix_unit_spec(const AttentionProblem& p, GemmPath path) {
  const int width = matrix_unit_width(p);
  const bool is_wgmma = path == GemmPath::wgmma;
  KernelSpec spec = attention_spec(kernels::attention_mma, 2 * queries_on_matrix_units, p);
  spec.add(
      {{"WIDTH", width},
       {"KEYS", is_wgmma ? width : 64},
       {"USES_WGMMA", is_wgmma},
       {"SCORES_FIRST", p.mask_kind != MaskKind::none || p.softcap != 0 || p.scale < 0x1p-100}});
  // What the code that it shares with GEMM needs, to store the result.
  spec.add({{"OUT", p.type},
            {"ADDEND", -1},
            {"ACTIVATION", 0},
            {"LISTED", 0},
            {"TILE_M", queries_on_matrix_units},
            {"TILE_N", width},
            {"OUT_VECTOR", 8},
            {"PLANES", 1},
            {"FRAGMENTS", width / 8}});
  if (is_wgmma) spec.listed_sums = width / 2;
  return spec;
}

inline void attend_on_matrix_units(Context& context, const AttentionProblem& p, GemmPath path) {
  launch_attention(context, usable_kernel(context, matrix_unit_spec(p, path)),
                   p.batch * p.heads * ceil_div(p.queries, queries_on_matrix_units), p);
}

}  // namespace quoin::detail::opencl
