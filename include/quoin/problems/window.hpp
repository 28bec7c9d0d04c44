// The problems of conv and the pools, which slide a window over images.
#pragma once

#include "quoin/problems/gemm.hpp"

namespace quoin::detail {

/// One axis of the images. Each place in the window is a tap.
struct WindowAxis {
  Index input = 1;
  Index output = 1;
  Index taps = 1;
  Index stride = 1;
  Index dilation = 1;
  Index before = 0;  ///< The padding.
  Index after = 0;

  Index place(Index at, Index tap) const { return at * stride - before + tap * dilation; }
  bool is_inside(Index where) const { return where >= 0 && where < input; }
};

/// Depth, height and width. Images with fewer axes have the first ones at their defaults. Any place
/// along an axis fits in 31 bits, as do the counts of pixels in the input and in the output.
using Window = std::array<WindowAxis, 3>;

/// Dense images with their channels last, read as a matrix that is never stored. It has a row for
/// each pixel of the result, which is that window's taps, each with `channels` elements.
struct Unfolding {
  Window window;
  Index
      channels;  ///< Of one group. On a device, it is whole vectors of 16 bytes and of 4 elements.
  Index pixel_stride;  ///< The channels of all groups.
};

/// A product whose `a` is unfolded, and has strides of 0. Its batch is the groups. Types: <T>.
struct ConvProblem {
  static constexpr NameId id = id_of("conv");
  GemmProblem product;
  Unfolding unfolding;
};

/// kernels/ops/window.cl uses the same numbers.
enum class WindowOperation { max_pool, average_pool, depthwise };

/// Each channel of the result comes from the same channel of x. Types: <T>.
struct WindowProblem {
  static constexpr NameId id = id_of("window");
  /// Of the batch, the channels, and then the window's axes.
  using Strides = std::array<Index, 5>;

  WindowOperation operation;
  Window window;
  Index batch;
  Index channels;
  Origin out;
  Strides out_strides;
  Origin x;
  Strides x_strides;
  bool counts_padding = false;
  Origin weight = {};  ///< Dense, with a row of channels for each tap.
  Origin bias = {};    ///< Dense; its memory is null if there is none.
  Activation activation = Activation::none;

  /// Whether neighbouring results are best taken across the channels, and not along the width.
  bool channels_are_nearer() const {
    return window[2].output == 1 ||
           (channels > 1 && magnitude(x_strides[1]) < magnitude(x_strides[4]));
  }
};

}  // namespace quoin::detail
