// conv: the correlation that neural networks call a convolution.
//
// It is a product of the unfolded image and the filters, both with their channels last. Operands
// that lie otherwise are copied to that order; the unfolded image is never stored.
#pragma once

#include "quoin/core/factories.hpp"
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
  if (bias->shape() != Shape{weight.shape()[0]})
    refuse(operation, "bias is ", bias->shape(), ", but weight, ", weight.shape(), ", has ",
           weight.shape()[0], " filters");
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

/// All have their channels last. The image's pixels, the result's, and each filter's elements are
/// evenly spaced; if the image is `unfolded`, it is dense. If it goes `by_image`, each is a product
/// of its own, and only its own pixels need be.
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
  if (bias != nullptr) p.c = {bias->origin(), 0, bias->layout.stride_from_end(0)};
  if (by_image) p.batch.add(out.shape()[0], {out.layout.stride(0), image.layout.stride(0), 0, 0});
  p.batch.add(groups, {p.n * p.out.column_stride, filters.shape()[last] * p.a.column_stride,
                       p.n * p.b.column_stride, p.n * p.c.column_stride});
  if (unfolded) p.a = {image.origin()};
  return p;
}

template <class T, class Backend>
Tensor<T, Backend> with_channels_last(const Tensor<T, Backend>& x) {
  return Access::with_layout(x, channels_last(view_of(x).layout));
}

/// A dense copy, in which zeros bring each group's channels up to `channels`.
template <class T, class Backend>
QUOIN_NOINLINE Tensor<const T, Backend> with_channels(const Tensor<const T, Backend>& x,
                                                      Index groups, Index channels) {
  Shape shape = x.shape();
  const Index own = shape[-1] / groups;
  shape[-1] = groups;
  shape.push_back(channels);
  const auto wider = zeros<T>(shape, x.backend());
  shape[-1] = own;
  wider.slice(-1, 0, own).copy_from(x.reshape(shape));
  shape = x.shape();
  shape[-1] = groups * channels;
  return wider.reshape(shape);
}

template <class T, class Backend>
QUOIN_NOINLINE void run_depthwise(const char* operation, const Tensor<T, Backend>& out,
                                  const Tensor<const T, Backend>& x,
                                  const Tensor<const T, Backend>& weight,
                                  const Tensor<const T, Backend>* bias, const Window& window,
                                  Activation activation) {
  const auto by_tap = with_channels_last(weight.transpose(0, 1)).contiguous();
  const auto addend = bias != nullptr ? bias->contiguous() : by_tap;
  WindowProblem problem =
      window_problem(WindowOperation::depthwise, window, view_of(out), view_of(x));
  problem.weight = view_of(by_tap).origin();
  if (bias != nullptr) problem.bias = view_of(addend).origin();
  problem.activation = activation;
  submit_call(operation, out.backend(), problem, Types<T>{}, view_of(out), view_of(x),
              view_of(by_tap), view_of(addend));
}

template <class T, class Backend>
QUOIN_NOINLINE void run_conv(const char* operation, const Tensor<T, Backend>& out,
                             const Tensor<const T, Backend>& x,
                             const Tensor<const T, Backend>& weight,
                             const Tensor<const T, Backend>* bias, const ConvOptions& options) {
  const Window window = conv_window(operation, x.shape(), weight.shape(), options);
  const GemmOptions epilogue{.activation = options.activation, .precision = options.precision};
  const View addend = view_of(bias != nullptr ? *bias : weight);
  check_conv(operation, view_of(out), view_of(x), view_of(weight),
             bias != nullptr ? &addend : nullptr, window, epilogue);
  const Index groups = options.groups;
  if (out.size() == 0) return;
  if (groups > 1 && x.shape()[1] == groups && out.shape()[1] == groups)
    return run_depthwise(operation, out, x, weight, bias, window, options.activation);

  auto image = with_channels_last(x);
  auto filters = with_channels_last(weight);
  auto result = with_channels_last(out);
  const int last = x.rank() - 1;
  const auto joins = [](const auto& tensor, int first, int end) {
    return joined_axes(view_of(tensor).layout, first, end).rank() <= 1;
  };
  const bool unfolds = !is_pointwise(window) && weight.size() > 0;
  // A device loads whole vectors of channels.
  const Index unit =
      unfolds && view_of(x).device != nullptr ? std::max<Index>(16 / sizeof(T), 4) : 1;
  const Index channels = round_up(weight.shape()[1], unit);
  if (channels != weight.shape()[1]) {
    image = with_channels(image, groups, channels);
    filters = with_channels(filters, 1, channels);
  }
  // Images with their channels first need no copy, if each has pixels enough to fill tiles.
  const bool by_image = is_pointwise(window) && !joins(image, 0, last) && joins(image, 1, last) &&
                        joins(result, 1, last) &&
                        result.size() / out.shape()[0] >= 512 * out.shape()[1];
  if (unfolds ? !view_of(image).layout.is_contiguous() || image.offset() % unit != 0
              : !by_image && !joins(image, 0, last))
    image = image.clone();
  if (!joins(filters, 1, last + 1)) filters = filters.clone();
  const bool is_direct = by_image || joins(result, 0, last);
  if (!is_direct) result = allocate<T>(operation, result.shape(), x.backend());

  const ConvProblem problem{
      conv_product(view_of(result), view_of(image), view_of(filters),
                   bias != nullptr ? &addend : nullptr, groups, unfolds, by_image, epilogue),
      {window, channels, groups * channels}};
  const View operands[] = {view_of(result), view_of(image), view_of(filters), addend};
  unfolds ? submit(x.backend(), problem, Types<T>{}, Call{operation, operands})
          : submit(x.backend(), problem.product, Types<T>{}, Call{operation, operands});
  if (!is_direct) with_channels_last(out).copy_from(result);
}

template <class Out, class Backend, class X, class W, class... Bias>
void conv_to(const char* operation, const Tensor<Out, Backend>& out, const ConvOptions& options,
             const X& x, const W& weight, const Bias&... bias) {
  if constexpr (real_operands<Out, Backend, X, W, Bias...>()) {
    const Tensor<const Out, Backend> operands[] = {x, weight, bias...};
    run_conv(operation, out, operands[0], operands[1], sizeof...(Bias) > 0 ? operands + 2 : nullptr,
             options);
  }
}

template <class X, class W, class... Bias>
auto new_conv(const ConvOptions& options, const X& x, const W& weight, const Bias&... bias) {
  const Window window = conv_window("conv", x.shape(), weight.shape(), options);
  auto out = allocate_like("conv", windowed_shape(x.shape(), weight.shape()[0], window), x);
  conv_to("conv", out, options, x, weight, bias...);
  return out;
}

}  // namespace detail

template <detail::IsTensor Out, detail::IsTensor X, detail::IsTensor W>
void conv_into(const Out& out, const X& x, const W& weight, const ConvOptions& options = {}) {
  detail::conv_to("conv_into", out, options, x, weight);
}

template <detail::IsTensor Out, detail::IsTensor X, detail::IsTensor W, detail::IsTensor B>
void conv_into(const Out& out, const X& x, const W& weight, const B& bias,
               const ConvOptions& options = {}) {
  detail::conv_to("conv_into", out, options, x, weight, bias);
}

template <detail::IsTensor X, detail::IsTensor W>
auto conv(const X& x, const W& weight, const ConvOptions& options = {}) {
  return detail::new_conv(options, x, weight);
}

/// x is [batch, in, ...], the weight [out, in / groups, ...] and the bias [out]. If the channels of
/// x are last in memory, which is fastest, so are the result's.
template <detail::IsTensor X, detail::IsTensor W, detail::IsTensor B>
auto conv(const X& x, const W& weight, const B& bias, const ConvOptions& options = {}) {
  return detail::new_conv(options, x, weight, bias);
}

}  // namespace quoin
