// scatter on the CPU. Threads share the lines, and take those that lie side by side together.
#pragma once

#include "quoin/cpu/ops/buffer_mover.hpp"
#include "quoin/cpu/ops/indices.hpp"

namespace quoin::detail::cpu {

/// Calls `action(out, value, choice, line)` for each pick of some neighbouring lines, and for those
/// of one line in order.
template <class T, class Action>
QUOIN_INLINE void for_each_pick(const ScatterProblem& p, Loop<3>::Offsets at, Loop<3>::Axis lines,
                                const Action& action) {
  Loop<3>::Axis along = p.along;
  along.strides[ScatterProblem::of_out] = 0;
  const bool goes_across = std::min(lines.extent, along.extent) < 8
                               ? lines.extent > along.extent
                               : magnitude(lines.strides[ScatterProblem::of_indices]) <
                                     magnitude(along.strides[ScatterProblem::of_indices]);
  const Loop<3>::Axis outer = goes_across ? along : lines;
  const auto [count, steps] = goes_across ? lines : along;
  const Index choices = p.choices, choice_stride = p.along.strides[ScatterProblem::of_out];
  for (Index i = 0; i < outer.extent; ++i) {
    T* const out = p.out.address<T>() + at[0] + i * outer.strides[0];
    const T* const values = p.values.address<T>() + at[1] + i * outer.strides[1];
    const Index* const indices = p.indices.address<Index>() + at[2] + i * outer.strides[2];
    for (Index j = 0; j < count; ++j) {
      const auto index = load_bits<Index>(indices + j * steps[2]);
      const Index choice = index < 0 ? index + choices : index;
      action(out[j * steps[0] + choice * choice_stride], values[j * steps[1]], choice,
             goes_across ? j : i);
    }
  }
}

/// What is yet to be added to a few elements of some lines, so that many terms round only once.
/// Floats are summed in double, and doubles with compensation.
template <class T>
class HashedTotals {
 public:
  HashedTotals(const ScatterProblem& p, Index lines)
      : lines_(lines),
        slots_(static_cast<Index>(std::bit_ceil(to_size(2 * lines * p.along.extent)))),
        memory_(allocate_storage(slots_ * (parts + 1) * Index{sizeof(double)})),
        totals_(static_cast<double*>(memory_.get())),
        keys_(reinterpret_cast<Index*>(totals_ + parts * slots_)) {
    std::fill_n(totals_, parts * slots_, nothing);
  }

  void add_lines(const ScatterProblem& p, Loop<3>::Offsets at, Loop<3>::Axis lines) const {
    std::fill_n(keys_, slots_, -1);
    for_each_pick<T>(p, at, lines, [own = place()](T& /*out*/, T value, Index choice, Index line) {
      add(own.total_of(choice, line), convert<double>(value));
    });
    // Where an index comes again, nothing is left to add.
    for_each_pick<T>(p, at, lines, [own = place()](T& out, T /*value*/, Index choice, Index line) {
      double* const total = own.total_of(choice, line);
      add(total, convert<double>(out));
      out = convert<T>(
          convert<Wide<T>>(parts == 2 && is_finite(*total) ? *total + total[parts - 1] : *total));
      std::fill_n(total, parts, nothing);
    });
  }

 private:
  static constexpr Index parts = OneOf<T, double> ? 2 : 1;
  static constexpr double nothing = -0.0;  // which, unlike 0, changes no sign

  /// A copy that the compiler may keep in registers.
  struct Place {
    double* totals;
    Index* keys;
    Index lines;
    Index mask;

    QUOIN_INLINE double* total_of(Index choice, Index line) const {
      const Index key = choice * lines + line;
      const std::uint64_t mixed = static_cast<std::uint64_t>(key) * 0x9E3779B97F4A7C15U;
      auto slot = static_cast<Index>(mixed >> std::countl_zero(static_cast<std::uint64_t>(mask)));
      while (keys[slot] != key && keys[slot] >= 0) slot = (slot + 1) & mask;
      keys[slot] = key;
      return totals + slot * parts;
    }
  };

  Place place() const { return {totals_, keys_, lines_, slots_ - 1}; }

  static void add(double* total, double term) {
    if constexpr (parts == 2) return add_compensated(total[0], total[1], term);
    *total += term;
  }

  Index lines_;
  Index slots_;
  std::shared_ptr<void> memory_;
  double* totals_;
  Index* keys_;
};

struct ScatterMovers {
  Mover values;
  Mover widen;
  Mover narrow;
};

/// Where the picks are not far fewer than the choices, it is quicker to widen whole lines to
/// double.
template <class R>
QUOIN_NOINLINE void add_in_double(const ScatterProblem& p, const Loop<3>& lines, Share share,
                                  Index width, bool lie_across, const ScatterMovers& movers) {
  constexpr Index area = 2048, ahead = 32;
  const bool is_far = width * p.choices > Index{1} << 16;
  constexpr bool compensates = OneOf<R, double>;
  const Path path = movers.values.context->path;
  const auto [length, strides] = p.along;
  const Index choices = p.choices;
  BufferMover before, after, values, indices;
  before.set(movers.widen, p.out, lines, ScatterProblem::of_out, false);
  after.set(movers.narrow, p.out, lines, ScatterProblem::of_out, true);
  values.set(movers.values, p.values, lines, ScatterProblem::of_values, false);
  indices.set(mover_of<Index, Index>(*movers.values.context), p.indices, lines,
              ScatterProblem::of_indices, false);
  const Index room = round_up(width * choices, 16);
  const std::shared_ptr<void> memory =
      allocate_storage((compensates ? 2 : 1) * room * Index{sizeof(double)});
  auto* const totals = static_cast<double*>(memory.get());
  auto* const places = scratch<Index>(2 * area);
  auto* const terms = reinterpret_cast<R*>(places + area);
  for (Index first = share.begin; first < share.end; first += width) {
    const Index count = std::min(width, share.end - first);
    const Index per_choice = lie_across ? count : 1, per_line = lie_across ? 1 : choices;
    const BufferMover::Steps line{0, choices, strides[ScatterProblem::of_out], per_choice,
                                  per_line};
    const bool goes_across = count >= 8 ? lie_across || length < 8 : length < count;
    // Unlike 0, it changes no sign.
    if (compensates)
      QUOIN_CPU_KERNEL(path, fill_vectors<double>)(totals + room, -0.0, count * choices);
    before.move(totals, first, count, line);
    for (Index at = 0; at < length; at += area / count) {
      const Index taken = std::min(area / count, length - at);
      BufferMover::Steps picks{at, taken, strides[ScatterProblem::of_values],
                               goes_across ? count : 1, goes_across ? 1 : taken};
      values.move(terms, first, count, picks);
      picks.stride = strides[ScatterProblem::of_indices];
      indices.move(places, first, count, picks);
      const Index inner = goes_across ? count : taken, step = goes_across ? per_line : 0;
      for (Index i = 0; i < (goes_across ? taken : count); ++i) {
        double* const own = totals + (goes_across ? 0 : i * per_line);
        for (Index j = 0; j < inner; ++j) {
          if (is_far && j + ahead < inner)
            prefetch<false>(own, places[i * inner + j + ahead] * per_choice);
          const Index index = places[i * inner + j];
          double* const total = own + j * step + (index < 0 ? index + choices : index) * per_choice;
          if constexpr (compensates)
            add_compensated(*total, total[room], terms[i * inner + j]);
          else
            *total += terms[i * inner + j];
        }
      }
    }
    if (compensates) QUOIN_CPU_KERNEL(path, round_totals<double>)
    (totals, {totals, totals + room}, count * choices, 1);
    after.move(totals, first, count, line);
  }
}

template <class T>
ScatterMovers scatter_movers(const Context& context) {
  ScatterMovers movers{mover_of<Wide<T>, T>(context), mover_of<double, T>(context),
                       mover_of<Wide<T>, double>(context)};
  if constexpr (Narrow<T>) {
    movers.narrow.target = elements_of<T>;
    movers.narrow.convert = cast_through_floats<T, double>;
  }
  return movers;
}

template <class T>
void run(Context& context, const ScatterProblem& p, Types<T> /*types*/) {
  Loop<3> picks = p.lines;
  picks.add(p.along.extent, p.along.strides);
  check_indices(context, "scatter_into", p.indices, picks, ScatterProblem::of_indices, p.choices);
  const Loop<3> lines = p.lines.in_memory_order_of(ScatterProblem::of_out);
  const Loop<3>::Axis across = lines.innermost();
  const bool shares_cache_lines = magnitude(across.strides[ScatterProblem::of_out]) <
                                  magnitude(p.along.strides[ScatterProblem::of_out]);
  const int threads = context.threads_for_bytes(picks.size() * 32);
  context.pool.run(threads, threads, [&](Index task) {
    const Share share(lines.size(), threads, task);
    if (share.size() == 0) return;
    const Index wanted = std::max<Index>(
        2048 / p.choices, shares_cache_lines ? std::min<Index>(across.extent, 32) : 1);
    if constexpr (Real<T>) {
      if (p.adds && p.choices <= 8 * p.along.extent)
        return add_in_double<Wide<T>>(p, lines, share, std::min(wanted, share.size()),
                                      shares_cache_lines, scatter_movers<T>(context));
    }
    const Index width = std::min({across.extent, share.size(), wanted});
    const auto for_each_tile = [&](FunctionRef<void(Loop<3>::Offsets, Loop<3>::Axis)> work) {
      for (Index line = share.begin, count = 0; line < share.end; line += count) {
        count = std::min({width, share.end - line, across.extent - line % across.extent});
        work(lines.offsets(line), {count, across.strides});
      }
    };
    if constexpr (Real<T>) {
      if (p.adds) {
        const HashedTotals<T> totals(p, width);
        return for_each_tile(
            [&](Loop<3>::Offsets at, Loop<3>::Axis tile) { totals.add_lines(p, at, tile); });
      }
    }
    for_each_tile([&](Loop<3>::Offsets at, Loop<3>::Axis tile) {
      for_each_pick<T>(p, at, tile, [&](T& out, T value, Index /*choice*/, Index /*line*/) {
        if constexpr (std::is_integral_v<T>) {
          if (p.adds)
            value = static_cast<T>(static_cast<std::uint64_t>(+out) +
                                   static_cast<std::uint64_t>(+value));
        }
        out = value;
      });
    });
  });
}

}  // namespace quoin::detail::cpu
