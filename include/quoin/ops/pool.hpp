// max_pool and average_pool, of [batch, channels] and one to three more axes.
#pragma once

#include "quoin/ops/window.hpp"

namespace quoin {
namespace detail {

template <class Options>
Window pool_window(const char* operation, const Shape& x, const Options& options) {
  if (options.window.empty()) refuse(operation, "give it a window");
  return window_over(operation, x,
                     {options.window, options.stride.empty() ? options.window : options.stride,
                      options.padding, options.dilation, options.ceil_mode});
}

template <class Given>
struct Pool {
  static constexpr bool averages = std::is_same_v<Given, AveragePoolOptions>;
  static constexpr NameId id = id_of(averages ? "average_pool" : "max_pool");
  using Options = Given;
  static constexpr Signature signature{Domain::real};
  template <class Out, class T>
  using Needs = Runs<WindowProblem, T>;

  static Layout result(const char* called, const Options& options, std::span<const View> in) {
    const Shape& x = in[0].shape();
    const Window window = pool_window(called, x, options);
    return result_layout(called, windowed_shape(x, x[1], window), in[0].layout);
  }

  static void run(const Step& step, const Options& options) {
    const View &out = step.out(), &x = step.input(0);
    const Window window = pool_window(step.operation, x.shape(), options);
    check_result_shape(step.operation, out, windowed_shape(x.shape(), x.shape()[1], window));
    check_output(step.operation, out);
    check_input(step.operation, out, "x", x);
    WindowProblem problem = window_problem(
        averages ? WindowOperation::average_pool : WindowOperation::max_pool, window, out, x);
    if constexpr (averages) problem.counts_padding = options.count_padding;
    if (!step.is_idle()) step.engine.submit(problem, step, x.type);
  }
};

}  // namespace detail

template <detail::Strided Out, detail::Strided X>
void max_pool_into(const Out& out, const X& x, const MaxPoolOptions& options) {
  detail::apply_into<detail::Pool<MaxPoolOptions>>("max_pool_into", options, out, x);
}

/// The padding is never the largest. A NaN passes on.
template <detail::Strided X>
auto max_pool(const X& x, const MaxPoolOptions& options) {
  return detail::apply<detail::Pool<MaxPoolOptions>>("max_pool", options, x);
}

template <detail::Strided Out, detail::Strided X>
void average_pool_into(const Out& out, const X& x, const AveragePoolOptions& options) {
  detail::apply_into<detail::Pool<AveragePoolOptions>>("average_pool_into", options, out, x);
}

template <detail::Strided X>
auto average_pool(const X& x, const AveragePoolOptions& options) {
  return detail::apply<detail::Pool<AveragePoolOptions>>("average_pool", options, x);
}

}  // namespace quoin
