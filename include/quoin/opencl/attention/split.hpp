// Launches a kernel for few queries, whose keys are split to fill the device.
#pragma once

#include "quoin/opencl/attention/launch.hpp"
#include "quoin/opencl/kernels/attention/attention_append.hpp"
#include "quoin/opencl/kernels/attention/portable/attention_join.hpp"

namespace quoin::detail::opencl {

inline void* partials_for(Plan& plan, const AttentionProblem& p, Index splits) {
  return plan.temporary(p.batch * p.heads * p.queries * splits * (p.value_depth + 2) *
                        real_bytes(p));
}

/// With one split, it is only built.
inline void add_join(Plan& plan, AttentionProblem p, const KeySplits& splits,
                     const DeviceFacts& facts) {
  // One program serves, whatever hid or changed the scores.
  p.mask_kind = MaskKind::none;
  p.softcap = 0;
  p.window_offset = -p.queries;
  const KernelSpec join = attention_spec(kernels::attention_join, facts.usual_group(), p);
  add_attention_launch(
      plan, join,
      splits.count == 1 ? 0 : ceil_div(p.batch * p.heads * p.queries * p.value_depth, join.group),
      p, splits)
      .work = 0;
}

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
  const Index keys = p.visible_keys(p.queries - 1) - p.first_key(0);
  const Index most_splits =
      std::max(how.wanted_groups / how.groups, power_of_two_from(ceil_div(keys, how.longest)));
  KeySplits splits;
  if (most_splits > 1) splits.partials = partials_for(plan, p, most_splits);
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

  // Short of the longest, neither the buffer's size nor the programs depend on the count of keys,
  // so a growing cache causes no allocation or build.
  if (most_splits > 1) add_join(plan, p, splits, facts);
}

}  // namespace quoin::detail::opencl
