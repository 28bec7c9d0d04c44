// Attention on any device.
#pragma once

#include "quoin/opencl/attention/split.hpp"
#include "quoin/opencl/kernels/attention/portable/attention_thin.hpp"
#include "quoin/opencl/kernels/attention/portable/attention_tiled.hpp"

namespace quoin::detail::opencl {

inline void add_thin_attention(Plan& plan, const AttentionProblem& p, const DeviceFacts& facts,
                               const CachedAttentionProblem* cached = nullptr) {
  constexpr Index in_flight = 8;
  const Index vector = has_whole_vectors(p, {p.q.at, p.k.at, p.v.at}) ? widest_vector(p.type) : 1;
  int group = facts.usual_group();
  while (group * (2 * in_flight + 2) * real_bytes(p) > facts.local_bytes) group /= 2;
  const Index lanes = std::min<Index>({power_of_two_from(p.value_depth / vector), 32, group});
  if (cached != nullptr && lanes * vector < p.depth)
    throw DeviceError(
        message(plan.operation, ": on ", facts.name, ", the work-groups are too small"));
  const Index block = group / lanes * in_flight;
  add_split_attention(
      plan,
      attention_spec(kernels::attention_thin, group, p).add({{"VECTOR", vector}, {"LANES", lanes}}),
      p, cached,
      {.groups = p.batch * p.heads * p.queries * ceil_div(p.value_depth, lanes * vector),
       .wanted_groups = 2 * facts.compute_units,
       .block = block,
       .most_unsplit = 3 * block,
       .longest = group / lanes * (bytes_of(p.type) < 4 ? longest_narrow_attention : 512)},
      facts);
}

inline void add_portable_attention(Plan& plan, const AttentionProblem& p,
                                   const DeviceFacts& facts) {
  const Index width = p.value_depth <= 64 ? 64 : 128;
  int group = facts.usual_group();
  while (group > 0 &&
         (80 * (group / 4 + 4) + 16 * (width + 4)) * real_bytes(p) + 8 > facts.local_bytes)
    group /= 2;
  if (p.queries <= 4 || group < 16) return add_thin_attention(plan, p, facts);
  const KernelSpec spec =
      attention_spec(kernels::attention_tiled, group, p)
          .add({{"WIDTH", width},
                {"IS_LONG", p.keys > (bytes_of(p.type) < 4 ? longest_narrow_attention : 2048)}});
  add_attention_launch(
      plan, spec,
      p.batch * p.heads * ceil_div(p.queries, group / 4) * ceil_div(p.value_depth, width), p);
}

}  // namespace quoin::detail::opencl
