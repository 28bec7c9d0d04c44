// gather on the CPU.
#pragma once

#include "quoin/cpu/ops/copy.hpp"

namespace quoin::detail::cpu {

/// Every index is checked before anything is written.
QUOIN_DEFINITION void run(Context& context, const GatherProblem& p, AnyTypes /*types*/) {
  const auto index_at = [&](Index offset) {
    return load_bits<Index>(address_of(p.indices, offset));
  };
  for (Index pick = 0; pick < p.picks.size(); ++pick) {
    const Index index = index_at(p.picks.offsets(pick)[1]);
    if (index < -p.choices || index >= p.choices) refuse("gather", bad_index(index, p.choices));
  }
  const int size = bytes_of(p.out.type);
  const int threads = context.threads_for_bytes(p.picks.size() * p.slice.size() * size);
  const Loop<2>::Offsets strides = p.slice.innermost().strides;
  context.pool.run(threads, threads, [&](Index task) {
    const Share share(p.picks.size(), threads, task);
    for (Index pick = share.begin; pick < share.end; ++pick) {
      const Loop<2>::Offsets picked = p.picks.offsets(pick);
      const Index index = index_at(picked[1]);
      const Index from = (index < 0 ? index + p.choices : index) * p.choice_stride;
      p.slice.for_each_run(0, p.slice.size(), [&](Loop<2>::Offsets at, Index count) {
        move_run(context,
                 {address_of(p.out, picked[0] + at[0]), strides[0],
                  address_of(p.table, from + at[1]), strides[1], count, false},
                 size);
      });
    }
  });
}

}  // namespace quoin::detail::cpu
