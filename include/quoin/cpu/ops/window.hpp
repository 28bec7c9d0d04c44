// The pools and depthwise convolution on the CPU.
#pragma once

#include "quoin/cpu/ops/moves.hpp"

namespace quoin::detail::cpu {

/// Works out grids of results: of some pixels by channels, or else of rows of an image.
template <class T>
class WindowGrids {
 public:
  WindowGrids(const Context& context, const WindowProblem& p) : context_(context), p_(p) {
    const WindowAxis& width = p.window[2];
    // Vectors go along the width only if that fills them, with neighbours.
    const bool fills = width.stride == 1 && width.output >= std::min<Index>(2 * p.channels, 48);
    const bool has_neighbours = p.channels >= 16 && p.channels_are_nearer();
    choose_sides(width.output == 1 || has_neighbours || (!fills && p.channels >= 4) ? 1 : 4);
    stages_ = p.x_strides[across_] != 1 && patch_size() <= 32 * area;
    if (!stages_ && p.x_strides[across_] != 1) choose_sides(p.channels_are_nearer() ? 1 : 4);
  }

  Index count() const {
    Index grids = 1;
    for (std::size_t axis = 0; axis < 5; ++axis) grids *= places(axis);
    return grids;
  }

  void work_out(Index number) const {
    Place at{};
    Place size{1, 1, 1, 1, 1};
    for (const std::size_t axis :
         across_ == 1 && p_.out_strides[1] == 1 ? Order{1, 4, 3, 2, 0} : Order{4, 3, 1, 2, 0}) {
      const Index extent = places(axis);
      at[axis] = number % extent * sides_[axis];
      size[axis] = std::min(extent_of(axis) - at[axis], sides_[axis]);
      number /= extent;
    }
    alignas(cache_line) R totals[area + 16];
    const Input x = input_for(at, size);
    const Span depth = span_from(0, at[2], 1);
    for (Span rows{at[3]}; rows.end < at[3] + size[3];) {
      rows = span_from(1, rows.end, at[3] + size[3] - rows.end);
      for (Span columns{at[4]}; columns.end < at[4] + size[4];) {
        columns = span_from(2, columns.end, at[4] + size[4] - columns.end);
        fold_patch(totals, x, at, size, {depth, rows, columns});
      }
    }

    const Place steps = steps_of(size);
    Index offset = 0;
    for (std::size_t axis = 0; axis < 5; ++axis) offset += at[axis] * p_.out_strides[axis];
    for (Index plane = 0; plane < (across_ == 1 ? 1 : size[1]); ++plane) {
      if (p_.bias.memory == nullptr && p_.activation == Activation::none) break;
      const Grid<R> sums{totals + plane * steps[1], pitch_, 1};
      Epilogue<T> epilogue{.wide_out = sums, .beta = 1, .activation = p_.activation};
      const Grid<const T> bias{
          p_.bias.memory != nullptr ? p_.bias.address<T>() + at[1] + plane : nullptr, 0,
          across_ == 1};
      if constexpr (Narrow<T>) {
        epilogue.c = bias;
      } else {
        epilogue.wide_c = bias;
      }
      QUOIN_CPU_KERNEL(context_.path, finish_rows<T>)
      (sums, size[3] * (across_ == 1 ? size[4] : 1), size[across_], epilogue);
    }
    Loop<2> box;
    for (const std::size_t axis : {1U, 3U, 4U})
      box.add(size[axis], {p_.out_strides[axis], steps[axis]});
    box = box.in_memory_order_of(0);
    mover_of<T, R>(context_).move(address_of(p_.out, offset), reinterpret_cast<char*>(totals), box);
  }

 private:
  using R = Wide<T>;
  using Place = WindowProblem::Strides;
  using Order = std::array<std::size_t, 5>;
  static constexpr Index longest = 256;
  static constexpr Index area = 4096;

  /// The element of x at a place is at `offset` and then `strides` from `data`.
  struct Input {
    const T* data;
    Index offset;
    Place strides;
  };

  void choose_sides(std::size_t across) {
    across_ = across;
    sides_ = {1, 1, 1, 1, 1};
    const bool is_crossed = p_.x_strides[across] != 1 || p_.out_strides[across] != 1;
    sides_[across] = std::min(extent_of(across), across == 1 && is_crossed ? 32 : Index{longest});
    // A tap that starts within a row may pass its end by most of a vector.
    pitch_ = round_up(sides_[across] + (across == 4 ? 15 : 0), 16);
    Index room = area / pitch_;
    // Channels that are neighbours in x are copied out together.
    const std::size_t next = across == 1 ? 4 : 1;
    if (across == 1 || p_.channels_are_nearer())
      room /= sides_[next] = std::min(extent_of(next), room);
    sides_[3] = std::min(extent_of(3), room);
  }

  /// The strides of a grid's totals.
  Place steps_of(const Place& size) const {
    return across_ == 1 ? Place{0, 1, 0, size[4] * pitch_, pitch_}
                        : Place{0, size[3] * pitch_, 0, pitch_, 1};
  }

  /// How much of x a grid reads, at most.
  Index patch_size() const {
    Index elements = sides_[1];
    for (std::size_t axis = 2; axis < 5; ++axis) {
      const WindowAxis& window = p_.window[axis - 2];
      elements *= std::min(
          window.input, window.place(sides_[axis] - 1, window.taps - 1) - window.place(0, 0) + 1);
    }
    return elements;
  }

  /// If x does not lie along the vectors, the part that a grid reads is copied so that it does.
  Input input_for(const Place& at, const Place& size) const {
    if (!stages_) return {p_.x.address<T>(), 0, p_.x_strides};
    Place first = at, extents = size;
    for (std::size_t axis = 2; axis < 5; ++axis) {
      const WindowAxis& window = p_.window[axis - 2];
      first[axis] = std::clamp<Index>(window.place(at[axis], 0), 0, window.input);
      extents[axis] =
          std::clamp<Index>(window.place(at[axis] + size[axis] - 1, window.taps - 1) + 1, 0,
                            window.input) -
          first[axis];
    }
    T* const patch = scratch<T>(patch_size());
    Input input{patch, 0, {}};
    const Order order = across_ == 1 ? Order{0, 2, 3, 4, 1} : Order{0, 1, 2, 3, 4};
    Index elements = 1, from = 0;
    for (std::size_t i = 5; i-- > 0; elements *= extents[order[i]])
      input.strides[order[i]] = elements;
    Loop<2> box;
    for (const std::size_t axis : order) {
      box.add(extents[axis], {input.strides[axis], p_.x_strides[axis]});
      input.offset -= first[axis] * input.strides[axis];
      from += first[axis] * p_.x_strides[axis];
    }
    if (elements > 0)
      mover_of<T, T>(context_).move(reinterpret_cast<char*>(patch), address_of(p_.x, from), box);
    return input;
  }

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

  /// Neighbouring results along one axis, which have the same taps inside the input.
  struct Span {
    Index end;
    Index begin = 0;
    Index first_tap = 0;
    Index taps = 0;
    Index counted_taps = 0;
  };

  Span span_from(std::size_t which, Index begin, Index most) const {
    const WindowAxis& axis = p_.window[which];
    const Index start = axis.place(begin, 0);
    const auto before = [&](Index limit) {
      return count_before(limit, start, axis.dilation, axis.taps);
    };
    const Index first = before(0), taps = before(axis.input) - first;
    const Index count =
        taps < axis.taps ? 1
                         : count_before(axis.input, axis.place(begin, taps - 1), axis.stride, most);
    return {begin + count, begin, first, taps,
            p_.counts_padding ? before(axis.input + axis.after) : taps};
  }

  /// The average of the window at `place`, one shrunk tap at a time, for where its sum overflowed.
  QUOIN_NOINLINE R careful_average(const Input& x, Index place, const std::array<Span, 3>& spans,
                                   R divisor) const {
    Loop<1> taps;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const WindowAxis& window = p_.window[axis];
      place += window.place(spans[axis].begin, spans[axis].first_tap) * x.strides[axis + 2];
      taps.add(spans[axis].taps, {window.dilation * x.strides[axis + 2]});
    }
    double sum = 0, error = 0;
    for (Index tap = 0; tap < taps.size() && !is_nan(sum); ++tap) {
      const auto value = convert<double>(x.data[place + taps.offsets(tap)[0]]);
      add_compensated(sum, error, pinned_number(value * shrink<R>()));
    }
    return static_cast<R>(pinned_number((is_finite(sum) ? sum + error : sum) / divisor) /
                          shrink<R>());
  }

  /// A kernel may write past the end of a row, where only later results lie. So that a long sum
  /// does not drift, it is moved to double after each list of taps; doubles are compensated there.
  void fold_patch(R* totals, const Input& x, const Place& at, Place size,
                  const std::array<Span, 3>& spans) const {
    const Place own = steps_of(size);
    Place steps = x.strides;
    Index offset = x.offset + at[0] * steps[0] + at[1] * steps[1], taps = 1;
    R divisor = 1;
    for (std::size_t axis = 2; axis < 5; ++axis) {
      const Span& span = spans[axis - 2];
      totals += (span.begin - at[axis]) * own[axis];
      size[axis] = span.end - span.begin;
      steps[axis] *= size[axis] > 1 ? p_.window[axis - 2].stride : 1;
      taps *= span.taps;
      if (p_.operation == WindowOperation::average_pool)
        divisor *= static_cast<R>(span.counted_taps);
    }
    const std::size_t outer = across_ == 1 ? 3 : 1, down = across_ == 1 ? 4 : 3;
    TapList<T> list;
    list.operation = p_.operation;
    list.count = 0;
    list.weight_stride = across_ == 1;
    list.divisor = taps > list.most ? 1 : divisor;
    bool is_trusted = true;
    const auto fold = [&] {
      for (Index i = 0; i < size[outer]; ++i) {
        list.weights = p_.weight.memory == nullptr
                           ? nullptr
                           : p_.weight.address<T>() + at[1] + (outer == 1 ? i : 0);
        is_trusted &= QUOIN_CPU_KERNEL(context_.path, fold_taps<T>)(
            {totals + i * own[outer], pitch_, 1}, {x.data, steps[down], steps[across_]},
            offset + i * steps[outer], list, size[down], size[across_]);
      }
    };
    const bool adds = p_.operation != WindowOperation::max_pool;
    double carried[area], errors[OneOf<R, double> ? area : 1];
    const Index count = size[outer] * size[down] * size[across_];
    const auto for_each_total = [&](FunctionRef<void(R&, Index)> action) {
      for (Index line = 0; line < size[outer] * size[down]; ++line) {
        R* const row = totals + line / size[down] * own[outer] + line % size[down] * pitch_;
        for (Index j = 0; j < size[across_]; ++j) action(row[j], line * size[across_] + j);
      }
    };
    if (taps > list.most) {
      std::fill_n(carried, count, adds ? 0 : -infinite<double>());
      if constexpr (OneOf<R, double>) std::fill_n(errors, count, 0);
    }
    const auto& [depth, height, width] = p_.window;
    Index taken = 0;
    for (Index i = spans[0].first_tap; i < spans[0].first_tap + spans[0].taps; ++i) {
      for (Index j = spans[1].first_tap; j < spans[1].first_tap + spans[1].taps; ++j) {
        for (Index k = spans[2].first_tap; k < spans[2].first_tap + spans[2].taps; ++k) {
          list.offsets[list.count] = depth.place(spans[0].begin, i) * x.strides[2] +
                                     height.place(spans[1].begin, j) * x.strides[3] +
                                     width.place(spans[2].begin, k) * x.strides[4];
          list.weight_offsets[list.count++] =
              ((i * height.taps + j) * width.taps + k) * p_.channels;
          if (taps <= list.most || (++taken < taps && list.count < list.most)) continue;
          fold();
          list.count = 0;
          for_each_total([&](R& total, Index which) {
            double& sum = carried[which];
            if constexpr (OneOf<R, double>) {
              if (adds) return add_compensated(sum, errors[which], total);
            }
            sum = adds ? sum + total : is_nan(total) || total > sum ? total : sum;
          });
        }
      }
    }
    if (taps <= list.most) {
      fold();
    } else {
      for_each_total([&](R& total, Index which) {
        double sum = carried[which];
        if constexpr (OneOf<R, double>) sum += adds && is_finite(sum) ? errors[which] : 0;
        total = static_cast<R>(sum / divisor);
        is_trusted &= is_finite(sum);
      });
    }
    if (is_trusted || p_.operation != WindowOperation::average_pool) return;
    for_each_total([&](R& total, Index which) {
      if (is_finite(total)) return;
      const Index line = which / size[across_];
      const Index place = offset + line / size[down] * steps[outer] +
                          line % size[down] * steps[down] + which % size[across_] * steps[across_];
      total = careful_average(x, place, spans, divisor);
    });
  }

  const Context& context_;
  const WindowProblem& p_;
  std::size_t across_ = 0;
  Place sides_ = {};  ///< Of a grid.
  Index pitch_ = 0;
  bool stages_ = false;
};

template <class T>
void run(Context& context, const WindowProblem& p, Types<T> /*types*/) {
  const WindowGrids<T> grids(context, p);
  Index bytes = p.batch * p.channels * Index{sizeof(T)};
  for (const WindowAxis& axis : p.window) bytes *= std::max(axis.input, axis.output);
  const int threads = context.threads_for_bytes(4 * bytes);
  context.pool.run(threads, threads, [&](Index task) {
    const Share share(grids.count(), threads, task);
    for (Index number = share.begin; number < share.end; ++number) grids.work_out(number);
  });
}

}  // namespace quoin::detail::cpu
