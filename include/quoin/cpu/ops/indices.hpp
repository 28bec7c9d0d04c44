// Checks every index of a gather or a scatter, before anything is written.
#pragma once

#include "quoin/cpu/ops/moves.hpp"

namespace quoin::detail::cpu {

inline std::optional<Index> first_bad_index(const Index* indices, const Loop<1>& loop, Share share,
                                            Index choices) {
  std::optional<Index> bad;
  loop.for_each_run(share.begin, share.end, [&](Loop<1>::Offsets at, Index count) {
    const Index step = loop.innermost().strides[0];
    const auto shift = static_cast<std::uint64_t>(choices);
    const Index* const first = indices + at[0];
    Index i = 0;
    // A loop of a fixed length, which compilers turn into vectors.
    for (constexpr Index run = 32; step == 1 && i + run <= count; i += run) {
      std::uint64_t signs = 0;
      QUOIN_UNROLL_BY_4
      for (Index j = 0; j < run; ++j) {
        const auto index = load_bits<std::uint64_t>(first + i + j);
        signs |= (index + shift) | (shift - 1 - index);
      }
      if (signs >> 63 != 0) break;
    }
    while (i < count && load_bits<std::uint64_t>(first + i * step) + shift < 2 * shift) ++i;
    if (i < count && !bad) bad = load_bits<Index>(first + i * step);
  });
  return bad;
}

QUOIN_NOINLINE inline void check_indices(Context& context, const char* name, const Origin& indices,
                                         const Loop<3>& picks, std::size_t operand, Index choices) {
  if (picks.size() == 0) return;
  Loop<1> distinct;
  for (int axis = 0; axis < picks.rank(); ++axis) {
    if (const Index stride = picks[axis].strides[operand]; stride != 0)
      distinct.add(picks[axis].extent, {stride});
  }
  const Loop<1> loop = distinct.in_memory_order_of(0);
  const Index* const first = indices.address<Index>();
  std::atomic<bool> has_fault{false};
  const int threads = context.threads_for_bytes(loop.size() * Index{sizeof(Index)});
  context.pool.run(threads, threads, [&](Index task) {
    if (first_bad_index(first, loop, Share(loop.size(), threads, task), choices)) has_fault = true;
  });
  // Looked for again, so that the one named does not depend on the threads.
  if (const auto bad = first_bad_index(first, loop, Share(has_fault ? loop.size() : 0), choices))
    refuse(name, bad_index(*bad, choices));
}

}  // namespace quoin::detail::cpu
