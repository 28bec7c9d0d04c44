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

template <class Out, class Backend, class X, class Options>
QUOIN_NOINLINE void run_pool(const char* operation, const Tensor<Out, Backend>& out, const X& x,
                             const Options& options) {
  if constexpr (real_operands<Out, Backend, X>()) {
    const Window window = pool_window(operation, x.shape(), options);
    check_result_shape(operation, view_of(out), windowed_shape(x.shape(), x.shape()[1], window));
    check_output(operation, view_of(out));
    check_input(operation, view_of(out), "x", view_of(x));
    WindowProblem problem =
        window_problem(WindowOperation::max_pool, window, view_of(out), view_of(x));
    if constexpr (std::is_same_v<Options, AveragePoolOptions>) {
      problem.operation = WindowOperation::average_pool;
      problem.counts_padding = options.count_padding;
    }
    submit_call(operation, out.backend(), problem, Types<Out>{}, view_of(out), view_of(x));
  }
}

template <class X, class Options>
auto new_pool(const char* operation, const X& x, const Options& options) {
  const Window window = pool_window(operation, x.shape(), options);
  auto out = allocate_like(operation, windowed_shape(x.shape(), x.shape()[1], window), x);
  run_pool(operation, out, x, options);
  return out;
}

}  // namespace detail

template <class Out, class Backend, class T, class BackendX>
void max_pool_into(const Tensor<Out, Backend>& out, const Tensor<T, BackendX>& x,
                   const MaxPoolOptions& options) {
  detail::run_pool("max_pool_into", out, x, options);
}

/// The padding is never the largest. A NaN passes on.
template <class T, class Backend>
Tensor<detail::Plain<T>, Backend> max_pool(const Tensor<T, Backend>& x,
                                           const MaxPoolOptions& options) {
  return detail::new_pool("max_pool", x, options);
}

template <class Out, class Backend, class T, class BackendX>
void average_pool_into(const Tensor<Out, Backend>& out, const Tensor<T, BackendX>& x,
                       const AveragePoolOptions& options) {
  detail::run_pool("average_pool_into", out, x, options);
}

template <class T, class Backend>
Tensor<detail::Plain<T>, Backend> average_pool(const Tensor<T, Backend>& x,
                                               const AveragePoolOptions& options) {
  return detail::new_pool("average_pool", x, options);
}

}  // namespace quoin
