// conv: the correlation that neural networks call a convolution.
//
// It is a product of the unfolded image and the filters, both with their channels last. Operands
// that lie otherwise are copied to that order; the unfolded image is never stored.
#pragma once

#include "quoin/ops/gemm_problem.hpp"
#include "quoin/ops/window.hpp"

namespace quoin {
namespace detail {

QUOIN_PREBUILT Window conv_window(const char* operation, const Shape& x, const Shape& weight,
                                  const ConvOptions& options) {
  if (weight.rank() != x.rank() || x.rank() < 3)
    refuse(operation, "x is ", x, " and weight is ", weight,
           ", but they must be [batch, in] and [out, in / groups], with the same count of one to "
           "three more axes");
  const Window window = window_over(operation, x,
                                    {std::span(weight.begin() + 2, weight.end()), options.stride,
                                     options.padding, options.dilation});
  if (options.groups < 1 || x[1] % options.groups != 0 || weight[0] % options.groups != 0)
    refuse(operation, x[1], " channels in and ", weight[0], " out do not divide into ",
           options.groups, " groups");
  if (weight[1] != x[1] / options.groups)
    refuse(operation, "weight, ", weight, ", takes ", weight[1], " channels, but x, ", x, ", has ",
           x[1] / options.groups, " in each group");
  if (window[0].taps * window[1].taps * window[2].taps >= (Index{1} << 30) / (weight[1] + 8))
    refuse(operation, "each filter of weight, ", weight, ", has about 2^30 elements or more");
  if (x[1] > Index{1} << 24) refuse(operation, "x, ", x, ", has over 2^24 channels");
  return window;
}

QUOIN_PREBUILT void check_conv(const char* operation, const View& out, const View& x,
                               const View& weight, const View* bias, const Window& window,
                               const GemmOptions& options) {
  check_gemm_options(operation, x.type, options, false);
  check_result_shape(operation, out, windowed_shape(x.shape(), weight.shape()[0], window));
  channels_last(out.layout).is_contiguous() ? out.announce_write() : check_output(operation, out);
  check_input(operation, out, "x", x);
  check_input(operation, out, "weight", weight);
  if (bias == nullptr) return;
  check_input(operation, out, "bias", *bias);
  if (bias->shape() != Shape{weight.shape()[0]} && bias->shape() != out.shape())
    refuse(operation, "bias is ", bias->shape(), ", but weight, ", weight.shape(), ", has ",
           weight.shape()[0], " filters, and the result is ", out.shape());
}

/// Whether each channel of the result comes from just that channel of x.
inline bool is_depthwise(const Shape& result, const Shape& x, Index groups) {
  return groups > 1 && x[1] == groups && result[1] == groups;
}

/// Whether each pixel of the result comes from just that pixel of x.
inline bool is_pointwise(const Window& window) {
  return std::all_of(window.begin(), window.end(), [](const WindowAxis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.before + axis.after == 0;
  });
}

/// The axes [first, end) as one.
QUOIN_PREBUILT Loop<1> joined_axes(const Layout& layout, int first, int end) {
  Loop<1> joined{Loop<1>::Uncleared{}};
  for (int axis = first; axis < end; ++axis) joined.add(layout.extent(axis), {layout.stride(axis)});
  return joined;
}

/// All have their channels last. The pixels of the image, the result and a residual, and each
/// filter's elements, are evenly spaced; if the image is `unfolded`, it is dense. If it goes
/// `by_image`, each is a product of its own, and only its own pixels need be.
QUOIN_PREBUILT GemmProblem conv_product(const View& out, const View& image, const View& filters,
                                        const View* bias, Index groups, bool unfolded,
                                        bool by_image, const GemmOptions& options) {
  const int first = by_image ? 1 : 0;
  const int last = out.layout.rank() - 1;
  const auto as_matrix = [&](const View& view) {
    return Matrix{view.origin(), joined_axes(view.layout, first, last).innermost().strides[0],
                  view.layout.stride_from_end(0)};
  };
  const Loop<1>::Axis filter = joined_axes(filters.layout, 1, last + 1).innermost();
  GemmProblem p;
  p.m = joined_axes(out.layout, first, last).size();
  p.n = out.shape()[last] / groups;
  take_options(p, filters.layout.size() / out.shape()[last], options, bias != nullptr);
  p.out = as_matrix(out);
  p.a = as_matrix(image);
  p.b = {filters.origin(), filter.strides[0], filters.layout.stride_from_end(last)};
  const bool has_residual = bias != nullptr && bias->layout.rank() > 1;
  if (bias != nullptr)
    p.c = has_residual ? as_matrix(*bias) : Matrix{bias->origin(), 0, bias->layout.stride(0)};
  if (by_image)
    p.batch.add(out.shape()[0], {out.layout.stride(0), image.layout.stride(0), 0,
                                 has_residual ? bias->layout.stride(0) : 0});
  p.batch.add(groups, {p.n * p.out.column_stride, filters.shape()[last] * p.a.column_stride,
                       p.n * p.b.column_stride, p.n * p.c.column_stride});
  if (unfolded) p.a = {image.origin()};
  return p;
}

inline Operand with_channels_last(const Operand& x) { return x.with(channels_last(x.strided())); }

/// A dense copy, in which zeros bring each group's channels up to `channels`.
QUOIN_PREBUILT Operand with_channels(const Step& step, const Operand& x, Index groups,
                                     Index channels) {
  Shape shape = x.shape();
  const Index own = shape[-1] / groups;
  shape[-1] = groups;
  shape.push_back(channels);
  const Operand wider(step, x.type(), shape);
  wider.fill(ElementBytes(0));
  shape[-1] = own;
  wider.slice(-1, 0, own).copy_from(x.reshape(shape));
  shape = x.shape();
  shape[-1] = groups * channels;
  return wider.reshape(shape);
}

QUOIN_PREBUILT void run_depthwise(const Step& step, const Window& window, Activation activation) {
  const View &out = step.out(), &x = step.input(0);
  const View* const bias = step.optional_input(2);
  const Operand by_tap =
      with_channels_last(Operand(step, step.input(1)).transpose(0, 1)).contiguous();
  const Operand addend = bias != nullptr ? Operand(step, *bias).contiguous() : by_tap;
  WindowProblem problem = window_problem(WindowOperation::depthwise, window, out, x);
  problem.weight = by_tap.origin();
  if (bias != nullptr) problem.bias = addend.origin();
  problem.activation = activation;
  const View operands[] = {out, x, by_tap, addend};
  step.engine.submit(problem, {step.operation, operands}, x.type);
}

/// Inputs: x, the weight, and maybe a bias or a residual.
struct Conv {
  static constexpr NameId id = id_of("conv");
  using Options = ConvOptions;
  static constexpr Signature signature{Domain::real};
  template <class T, class...>
  using Needs = Types<Runs<ConvProblem, T>, Runs<GemmProblem, T>, Runs<WindowProblem, T>, Moves<T>>;

  static Layout result(const char* called, const Options& options, std::span<const View> in) {
    const Window window = conv_window(called, in[0].shape(), in[1].shape(), options);
    return result_layout(called, windowed_shape(in[0].shape(), in[1].shape()[0], window),
                         in[0].layout);
  }
  static void run(const Step& step, const Options& options);
};

QUOIN_PREBUILT void Conv::run(const Step& step, const Options& options) {
  const View &out = step.out(), &x = step.input(0), &weight = step.input(1);
  const View* const bias = step.optional_input(2);
  const Window window = conv_window(step.operation, x.shape(), weight.shape(), options);
  const GemmOptions epilogue{.activation = options.activation, .precision = options.precision};
  check_conv(step.operation, out, x, weight, bias, window, epilogue);
  const Index groups = options.groups;
  if (step.is_idle()) return;
  const bool has_residual = bias != nullptr && bias->layout.rank() > 1;
  if (is_depthwise(out.shape(), x.shape(), groups) && !has_residual)
    return run_depthwise(step, window, options.activation);

  Operand image = with_channels_last({step, x});
  Operand filters = with_channels_last({step, weight});
  Operand result = with_channels_last({step, out});
  const int last = image.rank() - 1;
  const auto joins = [](const Operand& tensor, int first, int end) {
    return joined_axes(tensor.strided(), first, end).rank() <= 1;
  };
  const bool unfolds = !is_pointwise(window) && filters.size() > 0;
  const Index unit = unfolds ? step.engine.calls->channel_unit(x.type) : 1;
  const Index channels = round_up(weight.shape()[1], unit);
  if (channels != weight.shape()[1]) {
    image = with_channels(step, image, groups, channels);
    filters = with_channels(step, filters, 1, channels);
  }
  // Images with their channels first need no copy, if each has pixels enough to fill tiles.
  const bool by_image = is_pointwise(window) && !joins(image, 0, last) && joins(image, 1, last) &&
                        joins(result, 1, last) &&
                        result.size() / out.shape()[0] >= 512 * out.shape()[1];
  if (unfolds ? !image.strided().is_contiguous() || image.strided().offset % unit != 0
              : !by_image && !joins(image, 0, last))
    image = image.clone();
  if (!joins(filters, 1, last + 1)) filters = filters.clone();
  const bool is_direct = by_image || joins(result, 0, last);
  if (!is_direct) result = Operand(step, x.type, result.shape());
  Operand addend{step, bias != nullptr ? *bias : weight};
  if (has_residual) addend = with_channels_last(addend);
  if (has_residual && !joins(addend, by_image ? 1 : 0, last)) addend = addend.clone();

  const View operands[] = {result, image, filters, addend};
  const ConvProblem problem{
      conv_product(result, image, filters, bias != nullptr ? &operands[3] : nullptr, groups,
                   unfolds, by_image, epilogue),
      {window, channels, groups * channels}};
  unfolds ? step.engine.submit(problem, {step.operation, operands}, x.type)
          : step.engine.submit(problem.product, {step.operation, operands}, x.type);
  if (!is_direct) with_channels_last({step, out}).copy_from(result);
}

}  // namespace detail

QUOIN_BINARY_OPERATION(conv, Conv, ConvOptions, x, weight)

/// x is [batch, in, ...], the weight [out, in / groups, ...] and the bias [out], or a residual of
/// the result's shape. If the channels of x are last in memory, which is fastest, so are the
/// result's.
QUOIN_TERNARY_OPERATION(conv, Conv, ConvOptions, x, weight, bias)

}  // namespace quoin
