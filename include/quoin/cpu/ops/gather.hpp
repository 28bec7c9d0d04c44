// gather and take_along_axis on the CPU.
#pragma once

#include "quoin/cpu/ops/copy.hpp"
#include "quoin/cpu/ops/indices.hpp"

namespace quoin::detail::cpu {

/// Single elements, in a loop so short that many of its reads wait for memory together.
template <int Bytes>
void pick_elements(const GatherProblem& p, Loop<3>::Offsets at, Index count) {
  const auto [out_step, index_step, table_step] = p.picks.innermost().strides;
  char* const out = address_of(p.out, at[0]);
  const Index* const indices = p.indices.address<Index>() + at[1];
  const char* const table = address_of(p.table, at[2]);
  const Index choices = p.choices, stride = p.choice_stride;
  for (Index i = 0; i < count; ++i) {
    const auto index = load_bits<Index>(indices + i * index_step);
    std::memcpy(out + i * out_step * Bytes,
                table + (i * table_step + (index < 0 ? index + choices : index) * stride) * Bytes,
                Bytes);
  }
}

/// The axes of a slice that lie outside the picks in both tensors become picks too.
inline GatherProblem in_memory_order(const GatherProblem& given) {
  GatherProblem p = given;
  p.picks.clear();
  p.slice.clear();
  for (int axis = 0; axis < given.slice.rank(); ++axis) {
    const auto [extent, strides] = given.slice[axis];
    const bool is_outer = magnitude(strides[0]) > magnitude(given.picks.innermost().strides[0]) &&
                          magnitude(strides[1]) > magnitude(p.choice_stride) &&
                          given.picks.size() > 1;
    is_outer ? p.picks.add(extent, {strides[0], 0, strides[1]}) : p.slice.add(extent, strides);
  }
  for (int axis = 0; axis < given.picks.rank(); ++axis)
    p.picks.add(given.picks[axis].extent, given.picks[axis].strides);
  // Tiny runs of picks cost more to start than to do, so they go the other way.
  if (const int last = p.picks.rank() - 1;
      last > 0 && p.picks[last].extent <= 4 && p.slice.size() == 1)
    std::swap(p.picks[last], p.picks[last - 1]);
  return p;
}

QUOIN_DEFINITION void run(Context& context, const GatherProblem& given, AnyTypes /*types*/) {
  check_indices(context, given.name, given.indices, given.picks, 1, given.choices);
  const GatherProblem p = in_memory_order(given);
  const Loop<3>::Offsets steps = p.picks.innermost().strides;
  const auto index_at = [&](Index offset) {
    return load_bits<Index>(p.indices.address<Index>() + offset);
  };
  const int size = bytes_of(p.out.type);
  const Index slice_size = p.slice.size();
  const int threads = context.threads_for_bytes(p.picks.size() * (slice_size * size + 32));
  const Loop<2>::Offsets strides = p.slice.innermost().strides;
  context.pool.run(threads, threads, [&](Index task) {
    const Share share(p.picks.size(), threads, task);
    p.picks.for_each_run(share.begin, share.end, [&](Loop<3>::Offsets picked, Index picks) {
      constexpr decltype(&pick_elements<1>) pickers[] = {pick_elements<1>, pick_elements<2>,
                                                         pick_elements<4>, pick_elements<8>,
                                                         pick_elements<16>};
      // The elements of a tiny slice are each picked in a pass of their own.
      for (Index i = 0; slice_size <= 4 && i < slice_size; ++i) {
        const Loop<2>::Offsets at = p.slice.offsets(i);
        pickers[std::countr_zero(to_size(size))](
            p, {picked[0] + at[0], picked[1], picked[2] + at[1]}, picks);
      }
      for (Index i = 0; slice_size > 4 && i < picks; ++i) {
        const Index index = index_at(picked[1] + i * steps[1]);
        char* const to = address_of(p.out, picked[0] + i * steps[0]);
        const char* const from =
            address_of(p.table, picked[2] + i * steps[2] +
                                    (index < 0 ? index + p.choices : index) * p.choice_stride);
        p.slice.for_each_run(0, slice_size, [&](Loop<2>::Offsets at, Index count) {
          move_run(context,
                   {to + at[0] * size, strides[0], from + at[1] * size, strides[1], count, false},
                   size);
        });
      }
    });
  });
}

}  // namespace quoin::detail::cpu
