// The pools and depthwise convolution on the CPU.
#pragma once

#include "quoin/cpu/simd/sets.hpp"

namespace quoin::detail::cpu {

/// Works out grids of results: of places along the width by channels, or else of rows of an image.
template <class T>
class WindowGrids {
 public:
  WindowGrids(Path path, const WindowProblem& p)
      : path_(path), p_(p), across_(p.channels_are_nearer() ? 1 : 4), down_(across_ == 1 ? 4 : 3) {
    sides_[across_] = std::min(extent_of(across_), Index{longest});
    // A tap that starts within a row may pass its end by most of a vector.
    pitch_ = round_up(sides_[across_] + (across_ == 4 ? 15 : 0), 16);
    sides_[down_] = area / pitch_;
  }

  Index count() const {
    Index grids = 1;
    for (std::size_t axis = 0; axis < 5; ++axis) grids *= places(axis);
    return grids;
  }

  void work_out(Index number) const {
    Place at{};
    Place size{1, 1, 1, 1, 1};
    for (const std::size_t axis : across_ == 1 ? Order{1, 4, 3, 2, 0} : Order{4, 3, 2, 1, 0}) {
      const Index extent = places(axis);
      at[axis] = number % extent * sides_[axis];
      size[axis] = std::min(extent_of(axis) - at[axis], sides_[axis]);
      number /= extent;
    }
    alignas(cache_line) R totals[area];
    fold_taps(totals, at, size);
    if (p_.operation == WindowOperation::average_pool) divide(totals, at, size);

    Index offset = 0;
    for (std::size_t axis = 0; axis < 5; ++axis) offset += at[axis] * p_.out_strides[axis];
    const Grid<T> out{p_.out.address<T>() + offset, p_.out_strides[down_], p_.out_strides[across_]};
    const Grid<const T> bias{p_.bias.memory != nullptr ? p_.bias.address<T>() + at[1] : nullptr, 0,
                             across_ == 1};
    Epilogue<T> epilogue{.beta = 1, .activation = p_.activation};
    if constexpr (Narrow<T>) {
      epilogue.out = out;
      epilogue.c = bias;
    } else {
      epilogue.wide_out = out;
      epilogue.wide_c = bias;
    }
    QUOIN_CPU_KERNEL(path_, finish_rows<T>)
    ({totals, pitch_, 1}, size[down_], size[across_], epilogue);
  }

 private:
  using R = Wide<T>;
  using Place = WindowProblem::Strides;
  using Order = std::array<std::size_t, 5>;
  static constexpr Index longest = 256;
  static constexpr Index area = 2048;

  Index extent_of(std::size_t axis) const {
    return axis == 0 ? p_.batch : axis == 1 ? p_.channels : p_.window[axis - 2].output;
  }
  Index places(std::size_t axis) const { return ceil_div(extent_of(axis), sides_[axis]); }

  /// How many of the places start, start + step, and so on, lie before `limit`; `most` at most.
  static Index count_before(Index limit, Index start, Index step, Index most) {
    return start >= limit                      ? 0
           : start + (most - 1) * step < limit ? most
                                               : ceil_div(limit - start, step);
  }

  Index counted_taps(std::size_t which, Index at) const {
    const WindowAxis& axis = p_.window[which];
    const auto before = [&](Index limit) {
      return count_before(limit, axis.place(at, 0), axis.dilation, axis.taps);
    };
    return p_.counts_padding ? before(axis.input + axis.after) : before(axis.input) - before(0);
  }

  void divide(R* totals, const Place& at, const Place& size) const {
    R of_columns[longest + 16];
    for (Index j = 0; j < round_up(size[across_], 16); ++j)
      of_columns[j] = across_ == 4 && j < size[4] ? static_cast<R>(counted_taps(2, at[4] + j)) : 1;
    const Index outer = counted_taps(0, at[2]) * (across_ == 1 ? counted_taps(1, at[3]) : 1);
    for (Index i = 0; i < size[down_]; ++i) {
      QUOIN_CPU_KERNEL(path_, divide_by_products<R>)
      (totals + i * pitch_, of_columns,
       static_cast<R>(outer * counted_taps(down_ - 2, at[down_] + i)), size[across_]);
    }
  }

  /// Adds the tap to those results for which it lies inside the input.
  void fold_tap(R* totals, const Place& at, Place size, const Place& tap, const T* weight) const {
    Place low{};
    Place steps = p_.x_strides;
    Index offset = at[0] * steps[0] + at[1] * steps[1];
    for (std::size_t axis = 2; axis < 5; ++axis) {
      const WindowAxis& window = p_.window[axis - 2];
      const Index first = window.place(at[axis], tap[axis]);
      low[axis] = count_before(0, first, window.stride, size[axis]);
      size[axis] = count_before(window.input, first, window.stride, size[axis]) - low[axis];
      if (size[axis] <= 0) return;
      offset += (first + low[axis] * window.stride) * steps[axis];
      steps[axis] *= size[axis] > 1 ? window.stride : 1;
    }
    QUOIN_CPU_KERNEL(path_, add_tap<T>)
    (p_.operation, {totals + low[down_] * pitch_ + low[across_], pitch_, 1},
     {p_.x.address<T>() + offset, steps[down_], steps[across_]}, {weight, across_ == 1},
     size[down_], size[across_]);
  }

  /// So that a long sum does not drift, it is moved to double every so many taps.
  void fold_taps(R* totals, const Place& at, const Place& size) const {
    const auto& [depth, height, width] = p_.window;
    const bool adds = p_.operation != WindowOperation::max_pool;
    const Index length = size[down_] * pitch_;
    const Index long_length = adds && depth.taps * height.taps * width.taps > 64 ? length : 0;
    double carried[area];
    std::fill_n(carried, long_length, 0.0);
    QUOIN_CPU_KERNEL(path_, fill_vectors<R>)(totals, adds ? 0 : -infinite<R>(), length);
    Index taken = 0;
    for (Index plane = 0; plane < depth.taps; ++plane) {
      for (Index row = 0; row < height.taps; ++row) {
        for (Index column = 0; column < width.taps; ++column) {
          fold_tap(totals, at, size, {0, 0, plane, row, column},
                   p_.weight.memory != nullptr
                       ? p_.weight.address<T>() + taken * p_.channels + at[1]
                       : nullptr);
          if (++taken % 64 != 0) continue;
          for (Index i = 0; i < long_length; ++i) carried[i] += std::exchange(totals[i], R{0});
        }
      }
    }
    for (Index i = 0; i < long_length; ++i) totals[i] = static_cast<R>(carried[i] + totals[i]);
  }

  Path path_;
  const WindowProblem& p_;
  std::size_t across_;
  std::size_t down_;
  Place sides_{1, 1, 1, 1, 1};  ///< Of a grid.
  Index pitch_;
};

template <class T>
void run(Context& context, const WindowProblem& p, Types<T> /*types*/) {
  const WindowGrids<T> grids(context.path, p);
  Index bytes = p.batch * p.channels * Index{sizeof(T)};
  for (const WindowAxis& axis : p.window) bytes *= std::max(axis.input, axis.output);
  const int threads = context.threads_for_bytes(4 * bytes);
  context.pool.run(threads, threads, [&](Index task) {
    const Share share(grids.count(), threads, task);
    for (Index number = share.begin; number < share.end; ++number) grids.work_out(number);
  });
}

}  // namespace quoin::detail::cpu
