// gather and scatter on the CPU. Every index is checked before anything is written.
#pragma once

#include "quoin/cpu/ops/copy.hpp"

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

QUOIN_DEFINITION void run(Context& context, const GatherProblem& given, AnyTypes /*types*/) {
  GatherProblem p = given;
  // Tiny runs of picks cost more to start than to do, so they go the other way.
  if (const int last = p.picks.rank() - 1;
      last > 0 && p.picks[last].extent <= 4 && p.slice.size() == 1)
    std::swap(p.picks[last], p.picks[last - 1]);
  const Loop<3>::Offsets steps = p.picks.innermost().strides;
  const auto index_at = [&](Index offset) {
    return load_bits<Index>(p.indices.address<Index>() + offset);
  };
  p.picks.for_each_run(0, p.picks.size(), [&](Loop<3>::Offsets picked, Index picks) {
    for (Index i = 0; i < picks; ++i) {
      const Index index = index_at(picked[1] + i * steps[1]);
      if (index < -p.choices || index >= p.choices) refuse(p.name, bad_index(index, p.choices));
    }
  });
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

/// Adds the values that `order` lists, and rounds once.
template <class T>
void add_listed(T& total, Run<const T> values, const Index* order, Index count) {
  if constexpr (Real<T>) {
    double sum = convert<double>(total);
    double error = 0;
    for (Index i = 0; i < count; ++i)
      add_compensated(sum, error, convert<double>(values[order[i]]));
    total = convert<T>(is_finite(sum) ? sum + error : sum);
  } else if constexpr (std::is_integral_v<T>) {
    for (Index i = 0; i < count; ++i)
      total = static_cast<T>(static_cast<std::uint64_t>(+total) +
                             static_cast<std::uint64_t>(+values[order[i]]));
  }
}

/// The same sums with no sorting. `totals` has room for a sum and its error for each choice.
template <class T>
void add_in_turn(Run<T> out, Run<const T> values, const Index* indices, Index count,
                 double* totals) {
  if constexpr (Real<T>) {
    for (Index i = 0; i < count; ++i) {
      totals[2 * indices[i]] = convert<double>(out[indices[i]]);
      totals[2 * indices[i] + 1] = 0;
    }
    for (Index i = 0; i < count; ++i)
      add_compensated(totals[2 * indices[i]], totals[2 * indices[i] + 1],
                      convert<double>(values[i]));
    for (Index i = 0; i < count; ++i) {
      const double sum = totals[2 * indices[i]];
      out[indices[i]] = convert<T>(is_finite(sum) ? sum + totals[2 * indices[i] + 1] : sum);
    }
  } else {
    for (Index i = 0; i < count; ++i) add_listed(out[indices[i]], values, &i, 1);
  }
}

template <class T>
void run(Context& context, const ScatterProblem& p, Types<T> /*types*/) {
  const Index* const all = p.indices.address<Index>();
  for (Index i = 0, count = p.lines.size() * p.count; i < count; ++i) {
    if (all[i] < 0 || all[i] >= p.choices)
      refuse("scatter_into", bad_index(all[i] < 0 ? all[i] - p.choices : all[i], p.choices));
  }
  const int threads = context.threads_for_bytes(p.lines.size() * p.count * 32);
  context.pool.run(threads, threads, [&](Index task) {
    const Share share(p.lines.size(), threads, task);
    const bool adds_in_turn = p.adds && p.order.memory == nullptr;
    const AlignedBytes totals =
        adds_in_turn && share.size() > 0 ? allocate_aligned(16 * p.choices, false) : nullptr;
    for (Index line = share.begin; line < share.end; ++line) {
      const auto [out_at, values_at] = p.lines.offsets(line);
      const Run<T> out{p.out.address<T>() + out_at, p.choice_stride};
      const Run<const T> values{p.values.address<T>() + values_at, p.value_stride};
      const Index* const indices = all + line * p.count;
      for (Index i = 0; !p.adds && i < p.count; ++i) out[indices[i]] = values[i];
      if (adds_in_turn)
        add_in_turn(out, values, indices, p.count, static_cast<double*>(totals.get()));
      for (Index i = 0, end = 0; p.adds && !adds_in_turn && i < p.count; i = end) {
        while (end < p.count && indices[end] == indices[i]) ++end;
        add_listed(out[indices[i]], values, p.order.address<Index>() + line * p.count + i, end - i);
      }
    }
  });
}

}  // namespace quoin::detail::cpu
