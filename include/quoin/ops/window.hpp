// Checks the window of a convolution or a pool, and lays out its result.
#pragma once

#include "quoin/ops/requirements.hpp"
#include "quoin/problems/window.hpp"

namespace quoin::detail {

/// As the options have them. An empty stride or dilation is 1.
struct WindowLists {
  Shape taps;
  Shape stride;
  Shape padding;
  Shape dilation;
  bool rounds_up = false;
};

QUOIN_PREBUILT Window window_over(const char* operation, const Shape& x, const WindowLists& lists) {
  constexpr Index limit = Index{1} << 29;
  const int rank = x.rank() - 2;
  if (rank < 1 || rank > 3)
    refuse(operation, "x is ", x, ", but must be [batch, channels] and one to three more axes");
  const auto entry = [&](const char* name, const Shape& list, int at, Index least) {
    if (list.rank() > 1 && list.rank() != rank && (least > 0 || list.rank() != 2 * rank))
      refuse(operation, name, " is ", list, ", but ", x, " takes one value, or ", rank,
             least > 0 ? "" : ", or twice as many");
    const Index value = list.empty() ? least : list[at % list.rank()];
    if (value < least || value > limit)
      refuse(operation, name, " is ", list, ", but each must be ", least, " to 2^29");
    return value;
  };
  Window window;
  double pixels[2] = {static_cast<double>(x[0]), static_cast<double>(x[0])};
  for (int i = 0; i < rank; ++i) {
    WindowAxis& axis = window[to_size(3 - rank + i)];
    axis = {x[2 + i],
            0,
            entry("the window", lists.taps, i, 1),
            entry("stride", lists.stride, i, 1),
            entry("dilation", lists.dilation, i, 1),
            entry("padding", lists.padding, i, 0),
            entry("padding", lists.padding, rank + i, 0)};
    const Index padded = axis.before + axis.input + axis.after;
    const Index reach = (axis.taps - 1) * axis.dilation + 1;
    if (padded > 2 * limit)
      refuse(operation, "axis ", 2 + i, " of ", x, " is over 2^30 with its padding");
    const Index room = padded - reach + (lists.rounds_up ? axis.stride - 1 : 0);
    if (room < 0)
      refuse(operation, "the window spans ", reach, ", but axis ", 2 + i, " of ", x, " has only ",
             padded, " with its padding");
    axis.output = room / axis.stride + 1;
    // No window starts in the padding at the end.
    if (lists.rounds_up && axis.place(axis.output - 1, 0) >= axis.input) --axis.output;
    pixels[0] *= static_cast<double>(axis.input);
    pixels[1] *= static_cast<double>(axis.output);
  }
  if (window[0].taps * window[1].taps > 2 * limit / window[2].taps)
    refuse(operation, "the window, ", lists.taps, ", has over 2^30 places");
  if (std::max(pixels[0], pixels[1]) >= 0x1p31)
    refuse(operation, x, " or its result has 2^31 pixels or more; take the batch in parts");
  return window;
}

QUOIN_PREBUILT Shape windowed_shape(Shape x, Index channels, const Window& window) {
  x[1] = channels;
  for (int i = 2; i < x.rank(); ++i) x[i] = window[to_size(i + 3 - x.rank())].output;
  return x;
}

/// Moves the axis of the channels to the end.
QUOIN_PREBUILT Layout channels_last(const Layout& layout) {
  Layout moved{{}, {}, layout.offset};
  for (int i = 0; i < layout.rank(); ++i) {
    const int axis = i == 0 ? 0 : i + 1 == layout.rank() ? 1 : i + 1;
    moved.add_axis(layout.extent(axis), layout.stride(axis));
  }
  return moved;
}

/// Dense, and with its channels last in memory if those of x are.
QUOIN_PREBUILT Layout result_layout(const char* operation, const Shape& shape, const Layout& x) {
  bool are_last = !x.is_contiguous() || (x.extent(1) == 1 && x.stride(1) == 1);
  for (int axis = 2; axis < x.rank(); ++axis)
    are_last =
        are_last && (x.extent(axis) == 1 || magnitude(x.stride(1)) <= magnitude(x.stride(axis)));
  Layout layout = dense_layout(operation, shape);
  if (!are_last) return layout;
  layout = dense_layout(operation, channels_last(layout).shape);
  for (int axis = layout.rank() - 1; axis >= 2; --axis) layout = transposed(layout, axis - 1, axis);
  return layout;
}

QUOIN_PREBUILT WindowProblem window_problem(WindowOperation operation, const Window& window,
                                            const View& out, const View& x) {
  const auto strides_of = [](const Layout& layout) {
    WindowProblem::Strides strides{};
    for (int axis = 0; axis < layout.rank(); ++axis)
      strides[to_size(axis < 2 ? axis : axis + 5 - layout.rank())] =
          layout.stride_from_end(layout.rank() - 1 - axis);
    return strides;
  };
  return {operation,    window,
          x.shape()[0], x.shape()[1],
          out.origin(), strides_of(out.layout),
          x.origin(),   strides_of(x.layout)};
}

}  // namespace quoin::detail
