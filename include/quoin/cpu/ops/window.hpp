// The pools and depthwise convolution on the CPU.
#pragma once

#include "quoin/cpu/simd/sets.hpp"

namespace quoin::detail::cpu {

/// Works out runs of results, across the channels or along the width.
template <class T>
class WindowRuns {
 public:
  WindowRuns(Path path, const WindowProblem& p)
      : path_(path), p_(p), axis_(p.channels_are_nearer() ? 1 : 4) {}

  Index count() const {
    Index runs = 1;
    for (std::size_t axis = 0; axis < 5; ++axis) runs *= places(axis);
    return runs;
  }

  void work_out(Index number) const {
    Place at{};
    for (const std::size_t axis : axis_ == 1 ? Order{1, 4, 3, 2, 0} : Order{4, 3, 2, 1, 0}) {
      const Index extent = places(axis);
      if (extent == 1) continue;
      at[axis] = number % extent * (axis == axis_ ? longest : 1);
      number /= extent;
    }
    const Index length = std::min(extent_of(axis_) - at[axis_], Index{longest});
    R totals[longest + 32];
    fold_taps(totals, at, length);

    Index offset = 0;
    for (std::size_t axis = 0; axis < 5; ++axis) offset += at[axis] * p_.out_strides[axis];
    const Grid<T> out{p_.out.address<T>() + offset, 0, p_.out_strides[axis_]};
    const Grid<const T> bias{p_.bias.memory != nullptr ? p_.bias.address<T>() + at[1] : nullptr, 0,
                             axis_ == 1};
    Epilogue<T> epilogue{.beta = 1, .activation = p_.activation};
    if constexpr (Narrow<T>) {
      epilogue.out = out;
      epilogue.c = bias;
    } else {
      epilogue.wide_out = out;
      epilogue.wide_c = bias;
    }
    if (p_.operation == WindowOperation::average_pool) {
      const Index outer = counted_taps(0, at[2]) * counted_taps(1, at[3]);
      if (axis_ == 1) epilogue.alpha = 1 / static_cast<R>(outer * counted_taps(2, at[4]));
      for (Index i = 0; axis_ == 4 && i < length; ++i)
        totals[i] /= static_cast<R>(outer * counted_taps(2, at[4] + i));
    }
    QUOIN_CPU_KERNEL(path_, finish_rows<T>)({totals, 0, 1}, 1, length, epilogue);
  }

 private:
  using R = Wide<T>;
  using Place = WindowProblem::Strides;
  using Order = std::array<std::size_t, 5>;
  static constexpr Index longest = 512;

  Index extent_of(std::size_t axis) const {
    return axis == 0 ? p_.batch : axis == 1 ? p_.channels : p_.window[axis - 2].output;
  }
  Index places(std::size_t axis) const {
    return axis == axis_ ? ceil_div(extent_of(axis), longest) : extent_of(axis);
  }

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

  /// So that a long sum does not drift, it is moved to double every so many taps.
  void fold_taps(R* totals, const Place& at, Index length) const {
    const auto& [depth, height, width] = p_.window;
    const Place& strides = p_.x_strides;
    const bool adds = p_.operation != WindowOperation::max_pool;
    const bool is_long = adds && depth.taps * height.taps * width.taps > 64;
    double carried[longest];
    std::fill_n(carried, is_long ? length : 0, 0.0);
    QUOIN_CPU_KERNEL(path_, fill_vectors<R>)(totals, adds ? 0 : -infinite<R>(), length + 16);
    for (Index plane = 0, taken = 0; plane < depth.taps; ++plane) {
      for (Index row = 0; row < height.taps; ++row) {
        const Index d = depth.place(at[2], plane);
        const Index h = height.place(at[3], row);
        for (Index column = 0; column < width.taps && depth.is_inside(d) && height.is_inside(h);
             ++column) {
          const Index w = width.place(at[4], column);
          const Index low = axis_ == 1 ? 0 : count_before(0, w, width.stride, length);
          const Index high = axis_ == 4 ? count_before(width.input, w, width.stride, length)
                             : width.is_inside(w) ? length
                                                  : 0;
          if (low >= high) continue;
          const Index offset = at[0] * strides[0] + at[1] * strides[1] + d * strides[2] +
                               h * strides[3] + (w + low * width.stride) * strides[4];
          const Index tap = (plane * height.taps + row) * width.taps + column;
          const T* const weight = p_.weight.memory != nullptr
                                      ? p_.weight.address<T>() + tap * p_.channels + at[1]
                                      : nullptr;
          QUOIN_CPU_KERNEL(path_, add_tap<T>)
          (p_.operation, totals + low,
           {p_.x.address<T>() + offset, axis_ == 1 ? strides[1] : width.stride * strides[4]},
           {weight, axis_ == 1}, high - low);
          if (!is_long || ++taken % 64 != 0) continue;
          for (Index i = 0; i < length; ++i) carried[i] += std::exchange(totals[i], R{0});
        }
      }
    }
    for (Index i = 0; is_long && i < length; ++i)
      totals[i] = static_cast<R>(carried[i] + totals[i]);
  }

  Path path_;
  const WindowProblem& p_;
  std::size_t axis_;  ///< That of the runs.
};

template <class T>
void run(Context& context, const WindowProblem& p, Types<T> /*types*/) {
  const WindowRuns<T> runs(context.path, p);
  Index bytes = p.batch * p.channels * Index{sizeof(T)};
  for (const WindowAxis& axis : p.window) bytes *= std::max(axis.input, axis.output);
  const int threads = context.threads_for_bytes(4 * bytes);
  context.pool.run(threads, threads, [&](Index task) {
    const Share share(runs.count(), threads, task);
    for (Index number = share.begin; number < share.end; ++number) runs.work_out(number);
  });
}

}  // namespace quoin::detail::cpu
