// scatter on the CPU. Threads share the lines, and take those that lie side by side together.
#pragma once

#include "quoin/cpu/ops/indices.hpp"

namespace quoin::detail::cpu {

/// Calls `visit(out, value, choice, line)` for each pick of some neighbouring lines, and for those
/// of one line in order.
template <class T, class Visit>
QUOIN_INLINE void for_each_pick(const ScatterProblem& p, Loop<3>::Offsets at, Loop<3>::Axis lines,
                                const Visit& visit) {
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
      visit(out[j * steps[0] + choice * choice_stride], values[j * steps[1]], choice,
            goes_across ? j : i);
    }
  }
}

/// What is yet to be added to each element of some lines, so that many terms round only once.
/// Floats are summed in double, and doubles with compensation.
template <class T>
class ScatteredTotals {
 public:
  ScatteredTotals(const ScatterProblem& p, Index lines)
      : lines_(lines),
        is_hashed_(p.choices > 8 * p.along.extent),
        slots_(is_hashed_ ? static_cast<Index>(std::bit_ceil(to_size(2 * lines * p.along.extent)))
                          : lines * p.choices),
        memory_(allocate_aligned(bytes(), bytes() > huge_page)),
        totals_(static_cast<double*>(memory_.get())),
        keys_(reinterpret_cast<Index*>(totals_ + parts * slots_)) {
    std::fill_n(totals_, parts * slots_, nothing);
  }

  void add_lines(const ScatterProblem& p, Loop<3>::Offsets at, Loop<3>::Axis lines) const {
    if (is_hashed_) std::fill_n(keys_, slots_, -1);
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
    Index* keys;  ///< Null if every choice has a slot of its own.
    Index lines;
    Index mask;

    QUOIN_INLINE double* total_of(Index choice, Index line) const {
      const Index key = choice * lines + line;
      if (keys == nullptr) return totals + key * parts;
      const std::uint64_t mixed = static_cast<std::uint64_t>(key) * 0x9E3779B97F4A7C15U;
      auto slot = static_cast<Index>(mixed >> std::countl_zero(static_cast<std::uint64_t>(mask)));
      while (keys[slot] != key && keys[slot] >= 0) slot = (slot + 1) & mask;
      keys[slot] = key;
      return totals + slot * parts;
    }
  };

  Place place() const { return {totals_, is_hashed_ ? keys_ : nullptr, lines_, slots_ - 1}; }
  Index bytes() const { return slots_ * (parts + is_hashed_) * Index{sizeof(double)}; }

  static void add(double* total, double term) {
    if constexpr (parts == 2) return add_compensated(total[0], total[1], term);
    *total += term;
  }

  Index lines_;
  bool is_hashed_;
  Index slots_;
  AlignedBytes memory_;
  double* totals_;
  Index* keys_;
};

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
    const Index width = std::min({across.extent, share.size(),
                                  std::max<Index>(4096 / p.choices, shares_cache_lines ? 32 : 1)});
    const auto for_each_band = [&](FunctionRef<void(Loop<3>::Offsets, Loop<3>::Axis)> work) {
      for (Index line = share.begin, count = 0; line < share.end; line += count) {
        count = std::min({width, share.end - line, across.extent - line % across.extent});
        work(lines.offsets(line), {count, across.strides});
      }
    };
    if constexpr (Real<T>) {
      if (p.adds) {
        const ScatteredTotals<T> totals(p, width);
        return for_each_band(
            [&](Loop<3>::Offsets at, Loop<3>::Axis band) { totals.add_lines(p, at, band); });
      }
    }
    for_each_band([&](Loop<3>::Offsets at, Loop<3>::Axis band) {
      for_each_pick<T>(p, at, band, [&](T& out, T value, Index /*choice*/, Index /*line*/) {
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
