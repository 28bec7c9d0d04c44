// layer_norm and group_norm: (x - mean) / sqrt(variance + epsilon) * weight + bias.
#pragma once

#include "quoin/ops/reduce.hpp"
#include "quoin/ops/rows.hpp"

namespace quoin {
namespace detail {

/// What the last pass multiplies x by, so that its deviations and the factor that divides them both
/// stay in range. That is free on a device; the CPU looks at the means of squares to see if it
/// must.
template <class R, class Backend>
R headroom_for(const Tensor<R, Backend>& squares) {
  const View view = view_of(squares);
  if (view.device != nullptr) return R{0.125};
  const R* const first = view.origin().template address<R>();
  return std::any_of(first, first + squares.size(), [](R each) { return each < 0; }) ? R{0.125} : 1;
}

/// 1 / sqrt(variance + epsilon) / headroom, for the variance of values that `growth` restores.
template <class R>
Symbol<R, R> standard_factor(const Symbol<R, R>& variance, const Symbol<R, R>& growth,
                             double epsilon, R headroom) {
  // A shrunk epsilon must still keep a row of equal values at zero.
  const double shrunk =
      std::max<double>(epsilon * shrink<R>() * shrink<R>(), std::numeric_limits<R>::min());
  const auto is_shrunk = growth > 1;
  const auto root = rsqrt(maximum(variance, 0) + where(is_shrunk, shrunk, epsilon));
  return where(isinf(variance), not_a_number,
               root * where(is_shrunk, shrink<R>() / headroom, 1 / headroom));
}

/// In formulas, which take any shape and any view, but read x twice.
template <class T, class Backend>
QUOIN_NOINLINE void standardize(const char* operation, const Tensor<T, Backend>& out,
                                const Tensor<const T, Backend>& x, int first, const View* weight,
                                const View* bias, double epsilon) {
  Shape axes;
  int longest = first;
  for (int axis = first; axis < x.rank(); ++axis) {
    axes.push_back(axis);
    if (x.shape()[axis] > x.shape()[longest]) longest = axis;
  }
  // The mean of an eighth is near enough for the variance to lose three bits at most.
  const auto moments =
      moments_of(operation, x, x.slice(longest, 0, ceil_div(x.shape()[longest], 8)), axes);
  const Wide<T> headroom = headroom_for(moments.squares);
  update_together<3>(
      operation,
      [&](auto rough, auto offset, auto squares) {
        const auto growth = growth_of(squares);
        const auto factor =
            standard_factor(abs(squares) - offset * offset, growth, epsilon, headroom);
        return std::array{rough * headroom, offset * (growth * headroom), factor};
      },
      moments.rough, moments.offset, moments.squares);

  Trace trace(operation, operation, element_type_of<T>());
  Term term = trace_input(trace, view_of(x));
  if (headroom != 1) term = trace_op(trace, Op::multiply, term, trace_number(trace, headroom));
  const auto apply = [&](Op op, const View& by) {
    term = trace_op(trace, op, term, trace_input(trace, by));
  };
  apply(Op::subtract, view_of(moments.rough));
  apply(Op::subtract, view_of(moments.offset));
  apply(Op::multiply, view_of(moments.squares));
  if (weight != nullptr) apply(Op::multiply, *weight);
  if (bias != nullptr) apply(Op::add, *bias);
  complete<T, T>(trace, term, x.backend(), out);
}

/// For [batch, groups, channels, ...] with the channels last in memory. Every pass over x then has
/// one number for each channel, and so goes along all of a pixel's.
template <class T, class Backend>
QUOIN_NOINLINE void standardize_by_channels(const char* operation, const Tensor<T, Backend>& out,
                                            const Tensor<const T, Backend>& x,
                                            std::span<const View> factors, double epsilon) {
  Shape pixels;
  int longest = 3;
  for (int axis = 3; axis < x.rank(); ++axis) {
    pixels.push_back(axis);
    if (x.shape()[axis] > x.shape()[longest]) longest = axis;
  }
  const auto [rough, offset, squares] =
      moments_of(operation, x, x.slice(longest, 0, ceil_div(x.shape()[longest], 8)), pixels);
  const ReduceOptions group{{2}, true};
  const auto first = rough.slice(2, 0, 1);
  // Half the distance from the first channel's rough mean to the group's, which cannot overflow.
  const auto centre = fuse_reduce(
      Reduction::mean, group,
      [](auto r, auto o, auto s, auto f) { return r * 0.5 - f * 0.5 + o * (growth_of(s) * 0.5); },
      rough, offset, squares, first);
  // Only a shrunk variance may be negative, so it may not be zero.
  constexpr auto least =
      std::numeric_limits<Wide<T>>::min() / std::numeric_limits<Wide<T>>::epsilon();
  const auto variance = allocate<Wide<T>>(operation, centre.shape(), x.backend());
  average_squares<T>(
      operation, group.axes, std::array{variance},
      [&](auto unit, auto r, auto o, auto s, auto f, auto c) {
        const auto scale = growth_of(s) * unit;
        const auto distance = r * unit - f * unit - c * unit * 2;
        const auto term = abs(s) * scale * scale + distance * (distance + 2 * (o * scale));
        return std::array{maximum(term, where(unit < 1, least, 0))};
      },
      rough, offset, squares, first, centre);
  const Wide<T> headroom = headroom_for(variance);

  // The channel's factor and addend take the places of its squares and its offset.
  Trace per_channel(operation, operation, element_type_of<T>(), 2);
  const auto symbol = [&](const View& view) {
    return Symbol<Wide<T>, Wide<T>>{&per_channel, trace_input(per_channel, view)};
  };
  const auto r = symbol(view_of(rough)), f = symbol(view_of(first)), c = symbol(view_of(centre)),
             v = symbol(view_of(variance));
  const std::array<Term, 2> given{
      factors.empty() ? trace_number(per_channel, 1) : symbol(factors[0]).term,
      factors.empty() ? trace_number(per_channel, 0) : symbol(factors[1]).term};
  const auto factor = standard_factor(abs(v), growth_of(v), epsilon, headroom) *
                      decltype(r){&per_channel, given[0]};
  const auto distance = r * headroom - f * headroom - c * (2 * headroom);
  const Term results[] = {factor.term,
                          (distance * factor + decltype(r){&per_channel, given[1]}).term};
  std::construct_at(per_channel.views, view_of(squares));
  std::construct_at(per_channel.views + 1, view_of(offset));
  run_trace<Wide<T>>(per_channel, x.backend(), results, {});
  run_mixed<T, T>(
      operation, {}, out,
      [&](auto value, auto by, auto times, auto plus) {
        return (headroom == 1 ? value - by : value * headroom - by * headroom) * times + plus;
      },
      x, rough, squares, offset);
}

/// `factors` are the weight and then the bias, as far as they are given.
QUOIN_PREBUILT void check_standardizing(const char* operation, const View& out, const View& x,
                                        std::span<const View> factors, const Shape& shape,
                                        double epsilon) {
  check_epsilon(operation, epsilon);
  check_like_input(operation, out, x);
  for (const View& factor : factors) {
    const char* const name = &factor == factors.data() ? "weight" : "bias";
    check_input(operation, out, name, factor);
    if (!broadcasts_to(factor.layout, shape))
      refuse(operation, name, ", ", factor.shape(), ", does not broadcast to ", shape);
  }
}

/// On the CPU, scattered rows are best copied to a dense result, and standardised there.
inline bool starts_with_a_copy(const View& out) {
  return out.device == nullptr && out.layout.is_contiguous();
}

inline const View* given(std::span<const View> views, std::size_t i) {
  return i < views.size() ? &views[i] : nullptr;
}

template <class T, class Backend>
QUOIN_NOINLINE void run_layer_norm(const char* operation, const Tensor<T, Backend>& out,
                                   const Tensor<const T, Backend>& x, std::span<const View> factors,
                                   const LayerNormOptions& options) {
  const int first = resolve_axis(operation, options.axis, x.rank());
  check_standardizing(operation, view_of(out), view_of(x), factors,
                      std::span(x.shape().begin() + first, x.shape().end()), options.epsilon);
  if (out.size() == 0) return;
  std::optional<RowProblem> problem =
      row_problem(RowOperation::layer_norm, view_of(out), view_of(x), first, x.rank(),
                  given(factors, 0), given(factors, 1));
  if (!problem && !view_of(x).layout.is_contiguous() && starts_with_a_copy(view_of(out))) {
    out.copy_from(x);
    return run_layer_norm<T, Backend>(operation, out, out, factors, options);
  }
  if (!problem)
    return standardize(operation, out, x, first, given(factors, 0), given(factors, 1),
                       options.epsilon);
  problem->epsilon = options.epsilon;
  submit_call(operation, out.backend(), *problem, Types<T>{}, view_of(out), view_of(x),
              factors.empty() ? view_of(x) : factors.front(),
              factors.empty() ? view_of(x) : factors.back());
}

template <class T, class Backend>
QUOIN_NOINLINE void run_group_norm(const char* operation, const Tensor<T, Backend>& out,
                                   const Tensor<const T, Backend>& x, Index groups,
                                   std::span<const View> factors, const GroupNormOptions& options) {
  if (x.rank() < 2 || x.rank() == max_rank)
    refuse(operation, "x is ", x.shape(),
           ", but must be [batch, channels] and up to five more axes");
  if (groups < 1 || x.shape()[1] % groups != 0)
    refuse(operation, "the channels of ", x.shape(), " do not divide into ", groups, " groups");
  check_standardizing(operation, view_of(out), view_of(x), factors, {x.shape()[1]},
                      options.epsilon);
  if (out.size() == 0) return;
  Shape shape{x.shape()[0], groups, x.shape()[1] / groups};
  for (int axis = 2; axis < x.rank(); ++axis) shape.push_back(x.shape()[axis]);
  const Index pixels = x.size() / x.shape()[0] / x.shape()[1];
  const bool is_dense = view_of(x).layout.is_contiguous() && view_of(out).layout.is_contiguous();
  if (!is_dense && pixels >= 16 && starts_with_a_copy(view_of(out))) {
    out.copy_from(x);
    return run_group_norm<T, Backend>(operation, out, out, groups, factors, options);
  }
  if (is_dense && (factors.empty() || (view_of(x).device == nullptr && pixels >= 16))) {
    const Shape rows{x.shape()[0] * groups, shape[2] * pixels};
    RowProblem problem = *row_problem(RowOperation::layer_norm, view_of(out.reshape(rows)),
                                      view_of(x.reshape(rows)), 1, 2);
    problem.epsilon = options.epsilon;
    if (!factors.empty()) {
      problem.weight = factors[0].origin();
      problem.bias = factors[1].origin();
      for (std::size_t i = 0; i < 2; ++i)
        problem.along.strides[RowProblem::of_weight + i] = factors[i].layout.stride_from_end(0);
      problem.channel_size = pixels;
      problem.channels = x.shape()[1];
    }
    return submit_call(operation, out.backend(), problem, Types<T>{}, view_of(out), view_of(x),
                       factors.empty() ? view_of(x) : factors.front(),
                       factors.empty() ? view_of(x) : factors.back());
  }
  Layout layouts[2];
  std::vector<View> by_channel;
  for (const View& factor : factors) {
    const Index stride = factor.layout.stride_from_end(0);
    Layout& layout = layouts[by_channel.size()] = {
        {groups, shape[2]}, {shape[2] * stride, stride}, factor.layout.offset};
    while (layout.rank() + 1 < shape.rank()) layout = unsqueezed(layout, -1);
    by_channel.push_back(factor.with(layout));
  }
  if (x.strides()[1] == 1 && pixels >= 16)
    return standardize_by_channels(operation, out.reshape(shape), x.reshape(shape), by_channel,
                                   options.epsilon);
  standardize(operation, out.reshape(shape), x.reshape(shape), 2, given(by_channel, 0),
              given(by_channel, 1), options.epsilon);
}

/// Runs `run(out, x, factors)` on `out`, or on a new tensor that it returns.
template <class Out, class Run, class T, class Backend, class... Factors>
auto with_factors(const char* operation, const Out& out, const Run& run,
                  const Tensor<T, Backend>& x, const Factors&... factors) {
  if constexpr (std::is_same_v<Out, NoOut>) {
    auto result = allocate<Plain<T>>(operation, x.shape(), x.backend());
    with_factors(operation, result, run, x, factors...);
    return result;
  } else if constexpr (real_operands<ElementOf<Out>, typename Out::backend_type, Tensor<T, Backend>,
                                     Factors...>()) {
    const std::array<View, sizeof...(Factors)> views{view_of(factors)...};
    run(out, Tensor<const T, Backend>(x), views);
  }
}

template <class Out, class X, class... Factors>
auto layer_norm_to(const char* operation, const Out& out, const LayerNormOptions& options,
                   const X& x, const Factors&... factors) {
  return with_factors(
      operation, out,
      [&](const auto& result, const auto& input, std::span<const View> views) {
        run_layer_norm(operation, result, input, views, options);
      },
      x, factors...);
}

template <class Out, class X, class... Factors>
auto group_norm_to(const char* operation, const Out& out, Index groups,
                   const GroupNormOptions& options, const X& x, const Factors&... factors) {
  return with_factors(
      operation, out,
      [&](const auto& result, const auto& input, std::span<const View> views) {
        run_group_norm(operation, result, input, groups, views, options);
      },
      x, factors...);
}

}  // namespace detail

// In each `_into` form, `out` may be `x`.

template <detail::IsTensor X>
auto layer_norm(const X& x, const LayerNormOptions& options = {}) {
  return detail::layer_norm_to("layer_norm", detail::NoOut{}, options, x);
}

template <detail::IsTensor X, detail::IsTensor W>
auto layer_norm(const X& x, const W& weight, const LayerNormOptions& options = {}) {
  return detail::layer_norm_to("layer_norm", detail::NoOut{}, options, x, weight);
}

/// The weight and the bias broadcast to the axes of the mean.
template <detail::IsTensor X, detail::IsTensor W, detail::IsTensor B>
auto layer_norm(const X& x, const W& weight, const B& bias, const LayerNormOptions& options = {}) {
  return detail::layer_norm_to("layer_norm", detail::NoOut{}, options, x, weight, bias);
}

template <detail::IsTensor Out, detail::IsTensor X>
void layer_norm_into(const Out& out, const X& x, const LayerNormOptions& options = {}) {
  detail::layer_norm_to("layer_norm_into", out, options, x);
}

template <detail::IsTensor Out, detail::IsTensor X, detail::IsTensor W>
void layer_norm_into(const Out& out, const X& x, const W& weight,
                     const LayerNormOptions& options = {}) {
  detail::layer_norm_to("layer_norm_into", out, options, x, weight);
}

template <detail::IsTensor Out, detail::IsTensor X, detail::IsTensor W, detail::IsTensor B>
void layer_norm_into(const Out& out, const X& x, const W& weight, const B& bias,
                     const LayerNormOptions& options = {}) {
  detail::layer_norm_to("layer_norm_into", out, options, x, weight, bias);
}

template <detail::IsTensor X>
auto group_norm(const X& x, std::int64_t groups, const GroupNormOptions& options = {}) {
  return detail::group_norm_to("group_norm", detail::NoOut{}, groups, options, x);
}

/// x is [batch, channels, ...]. The weight and the bias have a value for each channel.
template <detail::IsTensor X, detail::IsTensor W, detail::IsTensor B>
auto group_norm(const X& x, std::int64_t groups, const W& weight, const B& bias,
                const GroupNormOptions& options = {}) {
  return detail::group_norm_to("group_norm", detail::NoOut{}, groups, options, x, weight, bias);
}

template <detail::IsTensor Out, detail::IsTensor X>
void group_norm_into(const Out& out, const X& x, std::int64_t groups,
                     const GroupNormOptions& options = {}) {
  detail::group_norm_to("group_norm_into", out, groups, options, x);
}

template <detail::IsTensor Out, detail::IsTensor X, detail::IsTensor W, detail::IsTensor B>
void group_norm_into(const Out& out, const X& x, std::int64_t groups, const W& weight,
                     const B& bias, const GroupNormOptions& options = {}) {
  detail::group_norm_to("group_norm_into", out, groups, options, x, weight, bias);
}

}  // namespace quoin
