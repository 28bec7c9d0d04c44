// Random cases of the operations that slide a window, sort, scatter, or standardise.
#pragma once

#include <numeric>

#include "../support/window_case.hpp"
#include "draw.hpp"

namespace test {

template <class T, class Backend>
Values whole_numbers(Draw<Backend>& draw, const Shape& shape, double reach) {
  Values values = draw.template values<T>(shape, -reach, reach + 1);
  for (double& value : values.at) value = std::floor(value);
  return values;
}

/// Draws a window, and adds axes that it fits to x.
template <class Backend>
Slide draw_slide(Draw<Backend>& draw, Shape& x) {
  const int64_t rank = 1 + draw.below(3);
  Slide slide;
  for (int64_t i = 0; i < 2 * rank; ++i)
    slide.padding.push_back(draw.one_in(2) ? 0 : draw.below(3));
  for (int64_t i = 0; i < rank; ++i) {
    slide.taps.push_back(1 + draw.below(rank == 1 ? 5 : 3));
    slide.stride.push_back(draw.one_in(2) ? 1 : 1 + draw.below(3));
    slide.dilation.push_back(draw.one_in(4) ? 2 : 1);
    const int64_t least =
        (slide.taps[i] - 1) * slide.dilation[i] + 1 - slide.padding[i] - slide.padding[rank + i];
    x.push_back(std::max<int64_t>(least, 1) + draw.below(rank == 1 ? 40 : rank == 2 ? 8 : 3));
  }
  draw.note("x ", x, ", taps ", slide.taps, ", stride ", slide.stride, ", padding ", slide.padding,
            ", dilation ", slide.dilation);
  return slide;
}

/// As Draw::operand and Draw::mismatch_of, but perhaps with the channels last in memory.
template <class T, class Backend>
struct Images {
  Draw<Backend>& draw;
  bool are_last = draw.one_in(2);

  std::vector<double> moved(const Shape& shape, const std::vector<double>& values) const {
    return quoin::borrow(values.data(), shape)
        .permute(channel_moving(shape.rank(), true))
        .to_vector();
  }
  static Shape moved(const Shape& shape) {
    Shape result;
    for (const int64_t axis : channel_moving(shape.rank(), true)) result.push_back(shape[axis]);
    return result;
  }

  Shape stored(const Shape& shape) const { return are_last ? moved(shape) : shape; }

  quoin::Tensor<T, Backend> repeated(const quoin::Tensor<T, Backend>& x) const {
    if (!are_last) return draw.repeated(x);
    const int rank = x.shape().rank();
    return draw.repeated(x.permute(channel_moving(rank, true)))
        .permute(channel_moving(rank, false));
  }

  quoin::Tensor<T, Backend> operand(const Values& x) const {
    if (!are_last) return draw.template operand<T>(x);
    return draw.template operand<T>({moved(x.shape), moved(x.shape, x.at)})
        .permute(channel_moving(x.shape.rank(), false));
  }

  template <class Write>
  std::string mismatch_of(const Expected& want, const Write& write) const {
    const Shape& shape = want.values.shape;
    if (!are_last) return draw.template mismatch_of<T>(want, write);
    return draw.template mismatch_of<T>(
        {{moved(shape), moved(shape, want.values.at)}, moved(shape, want.bounds)},
        [&](const auto& out) { write(out.permute(channel_moving(shape.rank(), false))); });
  }
};

template <class T, class Backend>
std::string random_conv(Draw<Backend>& draw) {
  const bool is_depthwise = draw.one_in(4);
  const int64_t groups = is_depthwise     ? std::min<int64_t>(draw.extent(), 40)
                         : draw.one_in(3) ? 2
                                          : 1;
  Shape filters{is_depthwise ? groups : groups * std::min<int64_t>(draw.extent(), 40),
                is_depthwise ? 1 : std::min<int64_t>(draw.extent(), 24)};
  Shape shape{1 + draw.below(2), groups * filters[1]};
  const Slide slide = draw_slide(draw, shape);
  for (const int64_t extent : slide.taps) filters.push_back(extent);
  const Values x = whole_numbers<T>(draw, shape, 3);
  const Values weight = whole_numbers<T>(draw, filters, 2);
  const Values bias = draw.one_in(2) ? whole_numbers<T>(draw, {filters[0]}, 9) : Values{};
  const quoin::ConvOptions options{
      slide.stride,
      slide.padding,
      slide.dilation,
      groups,
      draw.one_in(3) ? quoin::Activation::relu : quoin::Activation::none,
      static_cast<quoin::Precision>(draw.below(3))};
  draw.note("weight ", filters, ", groups ", groups);
  const Images<T, Backend> images{draw};
  const Expected want = reference_conv(
      x, weight, bias, slide, options.activation == quoin::Activation::relu, rounding_of<T>());
  draw.repeat_up_to(images.stored(want.values.shape), {shape});
  return images.mismatch_of(want, [&](const auto& out) {
    const auto input = images.repeated(images.operand(x));
    const auto factors = Images<T, Backend>{draw}.operand(weight);
    bias.at.empty() ? conv_into(out, input, factors, options)
                    : conv_into(out, input, factors, draw.template operand<T>(bias), options);
  });
}

template <class T, class Backend>
std::string random_pool(Draw<Backend>& draw) {
  Shape shape{1 + draw.below(2), std::min<int64_t>(draw.extent(), 40)};
  Slide s = draw_slide(draw, shape);
  s.rounds_up = draw.one_in(3);
  const bool averages = draw.one_in(2), counts_padding = draw.one_in(2);
  draw.note("rounds up ", s.rounds_up, ", averages ", averages, ", counts padding ",
            counts_padding);
  const Values x = whole_numbers<T>(draw, shape, 50);
  const Images<T, Backend> images{draw};
  return images.mismatch_of(
      reference_pool(x, s, averages, counts_padding, rounding_of<T>()), [&](const auto& out) {
        averages ? average_pool_into(
                       out, images.operand(x),
                       {s.taps, s.stride, s.padding, s.dilation, s.rounds_up, counts_padding})
                 : max_pool_into(out, images.operand(x),
                                 {s.taps, s.stride, s.padding, s.dilation, s.rounds_up});
      });
}

/// Where the elements along an axis lie in a row-major list.
struct Lines {
  Lines(const Shape& shape, int64_t axis)
      : length(shape[axis]),
        step(count_of(
            std::span(shape.begin() + (axis + shape.rank()) % shape.rank() + 1, shape.end()))),
        count(length == 0 ? 0 : count_of(shape) / length) {}

  std::size_t place(int64_t line, int64_t i) const {
    return static_cast<std::size_t>((line / step * length + i) * step + line % step);
  }

  int64_t length, step, count;
};

template <class T, class Backend>
std::string random_cumsum(Draw<Backend>& draw) {
  const Values x = whole_numbers<T>(draw, draw.shape(), 9);
  const int64_t axis = draw.axis_of(x.shape);
  draw.note("axis ", axis);
  const Lines lines(x.shape, axis);
  std::vector<double> sums = x.at;
  for (int64_t line = 0; line < lines.count; ++line) {
    for (int64_t i = 1; i < lines.length; ++i)
      sums[lines.place(line, i)] += sums[lines.place(line, i - 1)];
  }
  Expected want{{x.shape, {}}, {}};
  for (const double sum : sums) append(want, sum, 0, rounding_of<T>());
  return draw.template mismatch_from<T>(
      x, want, [&](const auto& out, const auto& in) { cumsum_into(out, in, {.axis = axis}); });
}

/// The k best, and then back to where they came from.
template <class T, class Backend>
std::string random_sorting(Draw<Backend>& draw) {
  const Values x = whole_numbers<T>(draw, draw.shape(), 20);
  const int64_t axis = draw.axis_of(x.shape);
  const bool largest = draw.one_in(2), adds = draw.one_in(2);
  Shape shape = x.shape;
  const int64_t k = shape[axis] = draw.one_in(2) ? shape[axis] : draw.below(shape[axis] + 1);
  draw.note("axis ", axis, ", k ", k, ", largest ", largest, ", adds ", adds);
  const Lines from(x.shape, axis), to(shape, axis);
  Values values{shape, std::vector<double>(static_cast<std::size_t>(count_of(shape)))},
      indices = values, back = x;
  for (int64_t line = 0; line < to.count; ++line) {
    std::vector<int64_t> order(static_cast<std::size_t>(from.length));
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
      return x.at[from.place(line, largest ? b : a)] < x.at[from.place(line, largest ? a : b)];
    });
    for (int64_t i = 0; i < k; ++i) {
      const int64_t index = order.data()[i];
      indices.at[to.place(line, i)] = static_cast<double>(index);
      values.at[to.place(line, i)] = x.at[from.place(line, index)];
      // Halving the indices makes pairs of them meet.
      double& target = back.at[from.place(line, index / 2)];
      target = (adds ? target : 0) + values.at[to.place(line, i)];
    }
  }
  const auto input = draw.template place<T>(x);
  const auto found = quoin::empty<int64_t>(shape, draw.backend);
  std::string wrong = draw.template mismatch_of<T>(exactly(values), [&](const auto& out) {
    top_k_into(out, found, input.view(), k, {axis, largest});
  });
  wrong += mismatch(values_of(found), exactly(indices));
  wrong += draw.template mismatch_of<T>(exactly(values), [&](const auto& out) {
    take_along_axis_into(out, input.view(), found, {axis});
  });
  scatter_into(input.view(), found / 2 - from.length, draw.template operand<T>(values),
               {axis, adds});
  return wrong + input.mismatch(exactly(back));
}

template <class T, class Backend>
std::string random_layer_norm(Draw<Backend>& draw) {
  const double middle = sizeof(T) > 2 && draw.one_in(2) ? 1e6 : 0;
  const Values x = draw.template values<T>(draw.shape(), middle - 2, middle + 2);
  const int64_t axis = draw.one_in(2) ? x.shape.rank() - 1 : draw.below(x.shape.rank());
  const Shape row = std::span(x.shape.begin() + axis, x.shape.end());
  const int64_t factors = draw.below(3), length = count_of(row);
  const Values weight = factors > 0 ? draw.template values<T>(draw.part_of(row)) : Values{{}, {1}};
  const Values bias = factors > 1 ? draw.template values<T>(draw.part_of(row)) : Values{{}, {0}};
  draw.note("axis ", axis, ", factors ", factors, ", middle ", middle);
  Expected want{{x.shape, {}}, {}};
  for (const double* first = x.at.data(); first < x.at.data() + x.at.size(); first += length) {
    long double mean = 0, variance = 0;
    for (int64_t i = 0; i < length; ++i)
      mean += (first[i] - middle) / static_cast<long double>(length);
    for (int64_t i = 0; i < length; ++i)
      variance += std::pow(first[i] - middle - mean, 2) / static_cast<long double>(length);
    for (int64_t i = 0; i < length; ++i) {
      const auto unit =
          static_cast<double>((first[i] - middle - mean) / std::sqrt(variance + 1e-5));
      const double scale = weight.at.data()[broadcast_place(i, row, weight.shape)],
                   shift = bias.at.data()[broadcast_place(i, row, bias.shape)];
      append(want, unit * scale + shift,
             16 * rounding_of<T>().work_epsilon *
                 ((std::abs(unit) + 1) * std::abs(scale) + std::abs(shift)),
             rounding_of<T>());
    }
  }
  return draw.template mismatch_from<T>(x, want, [&](const auto& out, const auto& in) {
    const auto scale = draw.template operand<T>(weight);
    factors == 0 ? layer_norm_into(out, in, {.axis = axis})
    : factors == 1
        ? layer_norm_into(out, in, scale, {.axis = axis})
        : layer_norm_into(out, in, scale, draw.template operand<T>(bias), {.axis = axis});
  });
}

}  // namespace test
