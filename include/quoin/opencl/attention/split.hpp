// Launches a kernel for few queries, whose keys are split to fill the device.
#pragma once

#include "quoin/opencl/attention/launch.hpp"
#include "quoin/opencl/kernels/attention/attention_append.hpp"
#include "quoin/opencl/kernels/attention/portable/attention_join.hpp"

namespace quoin::detail::opencl {

struct Splitting {
  Index groups;  ///< For each split.
  Index wanted_groups;
  Index block;         ///< The keys that a work-group takes at once.
  Index most_unsplit;  ///< Fewer keys do not repay a second launch.
  Index longest;       ///< More keys in a split would let its sums drift.
};

QUOIN_NOINLINE inline void add_split_attention(Plan& plan, KernelSpec spec,
                                               const AttentionProblem& p,
                                               const CachedAttentionProblem* cached,
                                               const Splitting& how, const DeviceFacts& facts) {
  const Index rows = p.batch * p.heads * p.queries;
  const Index keys = p.visible_keys(p.queries - 1) - p.first_key(0);
  const Index most_splits =
      std::max(how.wanted_groups / how.groups, power_of_two_from(ceil_div(keys, how.longest)));
  KeySplits splits;
  if (most_splits > 1)
    splits.partials = plan.temporary(rows * most_splits * (p.value_depth + 2) * real_bytes(p));
  if (most_splits > 1 && keys > how.most_unsplit) {
    splits.keys = round_up(ceil_div(keys, most_splits), how.block);
    splits.count = ceil_div(keys, splits.keys);
  }
  spec.add({{"APPENDS", cached != nullptr},
            {"TURNS", cached != nullptr && cached->cos.memory != nullptr},
            {"INTERLEAVED", cached != nullptr && cached->interleaved}});
  Launch& launch = add_attention_launch(plan, spec, how.groups * splits.count, p, splits);
  if (cached != nullptr)
    launch.with(cached->new_k.memory, cached->new_v.memory, cached->cos.memory, cached->sin.memory,
                AppendArguments{strides_of(cached->new_k), strides_of(cached->new_v),
                                cached->cos.offset, cached->sin.offset});
  if (most_splits < 2) return;
  // Short of the longest, neither the buffer's size nor the programs depend on the count of keys,
  // so a growing cache causes no allocation or build.
  const KernelSpec join = attention_spec(kernels::attention_join, facts.usual_group(), p);
  add_attention_launch(
      plan, join, splits.count == 1 ? 0 : ceil_div(rows * p.value_depth, join.group), p, splits);
}

}  // namespace quoin::detail::opencl
