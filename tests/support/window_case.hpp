// Convolution and the pools in fp64, one tap at a time.
#pragma once

#include "padded.hpp"

namespace test {

/// Every list is written out in full, and `padding` has the starts and then the ends.
struct Slide {
  Shape taps;
  Shape stride;
  Shape padding;
  Shape dilation;
  bool rounds_up = false;

  Shape result_of(Shape x) const {
    for (int i = 0; i < taps.rank(); ++i) {
      const int64_t end = x[2 + i] + padding[i],
                    room = end + padding[taps.rank() + i] - (taps[i] - 1) * dilation[i] - 1;
      x[2 + i] = room / stride[i] + 1;
      if (rounds_up && room % stride[i] != 0) ++x[2 + i];
      if (rounds_up && (x[2 + i] - 1) * stride[i] >= end) --x[2 + i];
    }
    return x;
  }

  /// The pixel of an image of x that a tap reads; -1 in the padding, and -2 past it.
  int64_t source(const Shape& x, const Shape& out, int64_t pixel, int64_t tap) const {
    int64_t found = 0, size = 1, outside = 0;
    for (int i = taps.rank() - 1; i >= 0; --i) {
      const int64_t extent = x.begin()[2 + i];
      const int64_t place = pixel % out.begin()[2 + i] * stride.begin()[i] +
                            tap % taps.begin()[i] * dilation.begin()[i] - padding.begin()[i];
      if (place < 0 || place >= extent)
        outside = std::min<int64_t>(outside,
                                    place >= extent + padding.begin()[taps.rank() + i] ? -2 : -1);
      found += place * size;
      size *= extent;
      pixel /= out.begin()[2 + i];
      tap /= taps.begin()[i];
    }
    return outside < 0 ? outside : found;
  }
};

/// The operands must be small whole numbers, so that only the result is rounded.
inline Expected reference_conv(const Values& x, const Values& weight, const Values& bias,
                               const Slide& slide, bool rectifies, Rounding rounding) {
  Expected want{{slide.result_of(x.shape), {}}, {}};
  Shape& shape = want.values.shape;
  const int64_t filters = shape[1] = weight.shape[0], channels = weight.shape[1],
                taps = count_of(slide.taps);
  const int64_t pixels = count_of(std::span(shape.begin() + 2, shape.end())),
                area = count_of(std::span(x.shape.begin() + 2, x.shape.end()));
  std::vector<int64_t> sources;
  for (int64_t i = 0; i < pixels * taps; ++i)
    sources.push_back(slide.source(x.shape, shape, i / taps, i % taps));
  for (int64_t i = 0; i < count_of(shape); ++i) {
    const int64_t filter = i / pixels % filters, group = filter / (filters * channels / x.shape[1]);
    const double* const image =
        x.at.data() + (i / pixels / filters * x.shape[1] + group * channels) * area;
    const double* const factors = weight.at.data() + filter * channels * taps;
    double sum = bias.at.empty() ? 0 : bias.at.data()[filter];
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t source = sources.data()[i % pixels * taps + tap];
      for (int64_t c = 0; source >= 0 && c < channels; ++c)
        sum += image[c * area + source] * factors[c * taps + tap];
    }
    append(want, rectifies ? std::max(sum, 0.0) : sum, 0, rounding);
  }
  return want;
}

/// Likewise, so that only an average's division is.
inline Expected reference_pool(const Values& x, const Slide& slide, bool averages,
                               bool counts_padding, Rounding rounding) {
  Expected want{{slide.result_of(x.shape), {}}, {}};
  const Shape& shape = want.values.shape;
  const int64_t pixels = count_of(std::span(shape.begin() + 2, shape.end())),
                area = count_of(std::span(x.shape.begin() + 2, x.shape.end()));
  for (int64_t i = 0; i < count_of(shape); ++i) {
    double sum = 0, count = 0, largest = -infinity;
    for (int64_t tap = 0, taps = count_of(slide.taps); tap < taps; ++tap) {
      const int64_t source = slide.source(x.shape, shape, i % pixels, tap);
      if (source >= (counts_padding ? -1 : 0)) ++count;
      if (source < 0) continue;
      sum += x.at.data()[i / pixels * area + source];
      largest = std::max(largest, x.at.data()[i / pixels * area + source]);
    }
    // OpenCL allows a division 2.5 units.
    append(want, averages ? sum / count : largest,
           averages && count > 0 ? 2.5 * rounding.work_epsilon * std::abs(sum / count) : 0,
           rounding);
  }
  return want;
}

/// The permutation that moves the channels to the end, or back.
inline Shape channel_moving(int rank, bool to_last) {
  Shape axes{0};
  for (int i = 1; i < rank; ++i)
    axes.push_back(to_last ? i % (rank - 1) + 1 : (i + rank - 3) % (rank - 1) + 1);
  return axes;
}

}  // namespace test
