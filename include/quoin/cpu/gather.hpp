// gather on the CPU.
#pragma once

#include "quoin/cpu/copy.hpp"

namespace quoin::detail {

/// Every index is checked before anything is written.
template <class T>
void run(const Cpu& backend, const GatherProblem& p, Types<T> /*types*/) {
  cpu::Context& context = cpu::context_of(backend);
  const auto index_at = [&](Index offset) {
    return cpu::load_bits<Index>(p.indices.address<Index>() + offset);
  };
  for (Index pick = 0; pick < p.picks.size(); ++pick) {
    const Index index = index_at(p.picks.offsets(pick)[1]);
    if (index < -p.choices || index >= p.choices) refuse_index(index, p.choices);
  }
  const int threads = context.threads_for_bytes(p.picks.size() * p.slice.size() * Index{sizeof(T)});
  const cpu::Copier<T, T> copier{context.path, false};
  const Loop<2>::Offsets strides = p.slice.innermost().strides;
  context.pool.run(threads, threads, [&](Index task) {
    const cpu::Share share(p.picks.size(), threads, task);
    for (Index pick = share.begin; pick < share.end; ++pick) {
      const Loop<2>::Offsets picked = p.picks.offsets(pick);
      const Index index = index_at(picked[1]);
      T* const to = p.out.address<T>() + picked[0];
      const T* const from =
          p.table.address<T>() + (index < 0 ? index + p.choices : index) * p.choice_stride;
      p.slice.for_each_run(0, p.slice.size(), [&](Loop<2>::Offsets at, Index count) {
        copier.copy_run({to + at[0], strides[0]}, {from + at[1], strides[1]}, count);
      });
    }
  });
}

}  // namespace quoin::detail
