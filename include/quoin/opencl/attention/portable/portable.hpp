// Attention on any device.
#pragma once

#include "quoin/opencl/attention/launch.hpp"
#include "quoin/opencl/kernels/attention/portable/attention_join.hpp"
#include "quoin/opencl/kernels/attention/portable/attention_thin.hpp"
#include "quoin/opencl/kernels/attention/portable/attention_tiled.hpp"

namespace quoin::detail::opencl {
inline Index knob2(const char* name, Index usual) {
  const char* v = std::getenv(name);
  return v ? std::atoi(v) : usual;
}

inline void add_thin_attention(Plan& plan, const AttentionProblem& p, const DeviceFacts& facts,
                               const CachedAttentionProblem* cached = nullptr) {
  constexpr Index in_flight = 8;
  const Index vector = has_whole_vectors(p, {p.q.at, p.k.at, p.v.at}) ? widest_vector(p.type) : 1;
  int group = static_cast<int>(knob2("K_AG", facts.usual_group()));
  while (group * (2 * in_flight + 2) * real_bytes(p) > facts.local_bytes) group /= 2;
  const Index lanes = std::min<Index>({power_of_two_from(p.value_depth / vector), 32, group});
  const KernelSpec spec = attention_spec(kernels::attention_thin, group, p)
                              .add({{"VECTOR", vector},
                                    {"LANES", lanes},
                                    {"APPENDS", cached != nullptr},
                                    {"TURNS", cached != nullptr && cached->cos.memory != nullptr},
                                    {"INTERLEAVED", cached != nullptr && cached->interleaved}});
  const Index rows = p.batch * p.heads * p.queries;
  const Index groups = rows * ceil_div(p.value_depth, lanes * vector);
  const Index block = group / lanes * in_flight;
  const Index keys = p.visible_keys(p.queries - 1) - p.first_key(0);
  // Splits fill the device, and keep the sum of each slot short.
  const Index longest = group / lanes * (bytes_of(p.type) < 4 ? longest_narrow_attention : 512);
  const Index most_splits =
      std::max(2 * facts.compute_units / groups, power_of_two_from(ceil_div(keys, longest)));
  KeySplits splits;
  if (most_splits > 1)
    splits.partials = plan.temporary(rows * most_splits * (p.value_depth + 2) * real_bytes(p));
  if (most_splits > 1 && keys > knob2("K_AS", 2) * block) {
    splits.keys = round_up(ceil_div(keys, most_splits), block);
    splits.count = ceil_div(keys, splits.keys);
  }
  Launch& launch = add_attention_launch(plan, spec, groups * splits.count, p, splits);
  if (cached != nullptr)
    launch.with(cached->new_k.memory, cached->new_v.memory, cached->cos.memory, cached->sin.memory,
                AppendArguments{strides_of(cached->new_k), strides_of(cached->new_v),
                                cached->cos.offset, cached->sin.offset});
  if (most_splits < 2) return;
  // Short of that length, neither the buffer's size nor the programs depend on the count of keys,
  // so a growing cache causes no allocation or build.
  const KernelSpec join = attention_spec(kernels::attention_join, facts.usual_group(), p);
  add_attention_launch(
      plan, join, splits.count == 1 ? 0 : ceil_div(rows * p.value_depth, join.group), p, splits);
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
