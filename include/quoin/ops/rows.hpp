// rms_norm, softmax, log_softmax, argmax and argmin: the operations that reduce each row.
#pragma once

#include "quoin/ops/norm.hpp"
#include "quoin/problems/rows.hpp"

namespace quoin {
namespace detail {

/// A row covers the axes [first, end). `out` has the rank of x. Gives nothing if those axes do not
/// join into one.
QUOIN_PREBUILT std::optional<RowProblem> row_problem(RowOperation operation, const View& out,
                                                     const View& x, int first, int end,
                                                     const View* weight = nullptr,
                                                     const View* bias = nullptr) {
  Loop<2> rows;
  Loop<4> along;
  for (int axis = 0; axis < x.layout.rank(); ++axis) {
    const auto stride_of = [&](const View* view) {
      return view != nullptr ? view->layout.stride_from_end(x.layout.rank() - 1 - axis) : 0;
    };
    if (axis < first || axis >= end) {
      rows.add(x.layout.extent(axis), {stride_of(&out), stride_of(&x)});
    } else {
      along.add(x.layout.extent(axis),
                {stride_of(&out), stride_of(&x), stride_of(weight), stride_of(bias)});
    }
  }
  if (along.rank() > 1) return std::nullopt;
  return RowProblem{operation,
                    out.origin(),
                    x.origin(),
                    weight != nullptr ? weight->origin() : Origin{},
                    bias != nullptr ? bias->origin() : Origin{},
                    rows.in_memory_order_of(RowProblem::of_x),
                    along.innermost()};
}

template <class T, class Backend>
QUOIN_NOINLINE void run_rms_norm(const char* operation, const Tensor<T, Backend>& out,
                                 const Tensor<const T, Backend>& x,
                                 const Tensor<const T, Backend>* weight,
                                 const RmsNormOptions& options) {
  const int first = resolve_axis(operation, options.axis, x.rank());
  const Shape row_shape = std::span(x.shape().begin() + first, x.shape().end());
  check_epsilon(operation, options.epsilon);
  check_like_input(operation, view_of(out), view_of(x));
  const Layout no_weight;
  const View weights = weight != nullptr ? view_of(*weight) : View{nullptr, no_weight, {}, nullptr};
  if (weight != nullptr) check_input(operation, view_of(out), "weight", weights);
  if (!broadcasts_to(weights.layout, row_shape))
    refuse(operation, "weight, ", weights.shape(), ", does not broadcast to ", row_shape);
  if (out.size() == 0) return;
  std::optional<RowProblem> problem =
      row_problem(RowOperation::rms_norm, view_of(out), view_of(x), first, x.rank(), &weights);
  if (!problem) {
    const Tensor<T, Backend> dense = x.clone();
    const Tensor<const T, Backend> dense_weight =
        weight != nullptr ? weight->broadcast_to(row_shape).clone() : dense;
    run_rms_norm<T, Backend>(operation, dense, dense, weight != nullptr ? &dense_weight : nullptr,
                             options);
    return out.copy_from(dense);
  }
  problem->epsilon = options.epsilon;
  submit_call(operation, out.backend(), *problem, Types<T>{}, view_of(out), view_of(x),
              weight != nullptr ? weights : view_of(x));
}

template <class Out, class Backend, class T, class BackendX>
QUOIN_NOINLINE void run_softmax(const char* operation, RowOperation which,
                                const Tensor<Out, Backend>& out, const Tensor<T, BackendX>& x,
                                const SoftmaxOptions& options) {
  if constexpr (real_operands<Out, Backend, Tensor<T, BackendX>>()) {
    const int axis = resolve_axis(operation, options.axis, x.rank());
    check_like_input(operation, view_of(out), view_of(x));
    submit_call(operation, out.backend(),
                *row_problem(which, view_of(out), view_of(x), axis, axis + 1), Types<Out>{},
                view_of(out), view_of(x));
  }
}

template <class Out, class Backend, class T, class BackendX>
QUOIN_NOINLINE void find_extreme(const char* operation, RowOperation which,
                                 const Tensor<Out, Backend>& out, const Tensor<T, BackendX>& x,
                                 const ArgmaxOptions& options) {
  if constexpr (one_backend<Backend, BackendX>() && real_elements<T>() && writable<Out>() &&
                index_elements<Out>()) {
    const int axis = resolve_axis(operation, options.axis, x.rank());
    if (x.shape()[axis] == 0)
      refuse(operation, "axis ", options.axis, " of ", x.shape(), " is empty");
    check_result_shape(operation, view_of(out),
                       norm_shape(operation, x.shape(), {{axis}, options.keep_dims}));
    check_output(operation, view_of(out));
    check_input(operation, view_of(out), "x", view_of(x));
    if (out.size() == 0) return;
    const auto kept = out.reshape(norm_shape(operation, x.shape(), {{axis}, true}));
    submit_call(operation, out.backend(),
                *row_problem(which, view_of(kept), view_of(x), axis, axis + 1), Types<Plain<T>>{},
                view_of(out), view_of(x));
  }
}

template <class T, class Backend>
Tensor<Index, Backend> new_extremes(const char* operation, RowOperation which,
                                    const Tensor<T, Backend>& x, const ArgmaxOptions& options) {
  auto out = allocate<Index>(operation,
                             norm_shape(operation, x.shape(), {{options.axis}, options.keep_dims}),
                             x.backend());
  find_extreme(operation, which, out, x, options);
  return out;
}

}  // namespace detail

/// `out` may be `x`.
template <class Out, class Backend, class T, class BackendX>
void rms_norm_into(const Tensor<Out, Backend>& out, const Tensor<T, BackendX>& x,
                   const RmsNormOptions& options = {}) {
  if constexpr (detail::real_operands<Out, Backend, Tensor<T, BackendX>>())
    detail::run_rms_norm<Out, Backend>("rms_norm_into", out, x, nullptr, options);
}

template <class Out, class Backend, class T, class BackendX, class W, class BackendW>
void rms_norm_into(const Tensor<Out, Backend>& out, const Tensor<T, BackendX>& x,
                   const Tensor<W, BackendW>& weight, const RmsNormOptions& options = {}) {
  if constexpr (detail::real_operands<Out, Backend, Tensor<T, BackendX>, Tensor<W, BackendW>>()) {
    const Tensor<const Out, Backend> read_only = weight;
    detail::run_rms_norm<Out, Backend>("rms_norm_into", out, x, &read_only, options);
  }
}

/// x / sqrt(mean(x^2) + epsilon), free of overflow and underflow.
template <class T, class Backend>
Tensor<detail::Plain<T>, Backend> rms_norm(const Tensor<T, Backend>& x,
                                           const RmsNormOptions& options = {}) {
  auto out = detail::allocate<detail::Plain<T>>("rms_norm", x.shape(), x.backend());
  if constexpr (detail::real_elements<T>())
    detail::run_rms_norm<detail::Plain<T>, Backend>("rms_norm", out, x, nullptr, options);
  return out;
}

/// The same, times a `weight` that broadcasts to the axes of the mean.
template <class T, class Backend, class W, class BackendW>
Tensor<detail::Plain<T>, Backend> rms_norm(const Tensor<T, Backend>& x,
                                           const Tensor<W, BackendW>& weight,
                                           const RmsNormOptions& options = {}) {
  using Value = detail::Plain<T>;
  auto out = detail::allocate<Value>("rms_norm", x.shape(), x.backend());
  if constexpr (detail::real_operands<Value, Backend, Tensor<W, BackendW>>()) {
    const Tensor<const Value, Backend> read_only = weight;
    detail::run_rms_norm<Value, Backend>("rms_norm", out, x, &read_only, options);
  }
  return out;
}

/// `out` may be `x`.
template <class Out, class Backend, class T, class BackendX>
void softmax_into(const Tensor<Out, Backend>& out, const Tensor<T, BackendX>& x,
                  const SoftmaxOptions& options = {}) {
  detail::run_softmax("softmax_into", detail::RowOperation::softmax, out, x, options);
}

template <class T, class Backend>
Tensor<detail::Plain<T>, Backend> softmax(const Tensor<T, Backend>& x,
                                          const SoftmaxOptions& options = {}) {
  auto out = detail::allocate<detail::Plain<T>>("softmax", x.shape(), x.backend());
  detail::run_softmax("softmax", detail::RowOperation::softmax, out, x, options);
  return out;
}

/// `out` may be `x`.
template <class Out, class Backend, class T, class BackendX>
void log_softmax_into(const Tensor<Out, Backend>& out, const Tensor<T, BackendX>& x,
                      const SoftmaxOptions& options = {}) {
  detail::run_softmax("log_softmax_into", detail::RowOperation::log_softmax, out, x, options);
}

template <class T, class Backend>
Tensor<detail::Plain<T>, Backend> log_softmax(const Tensor<T, Backend>& x,
                                              const SoftmaxOptions& options = {}) {
  auto out = detail::allocate<detail::Plain<T>>("log_softmax", x.shape(), x.backend());
  detail::run_softmax("log_softmax", detail::RowOperation::log_softmax, out, x, options);
  return out;
}

template <class Out, class Backend, class T, class BackendX>
void argmax_into(const Tensor<Out, Backend>& out, const Tensor<T, BackendX>& x,
                 const ArgmaxOptions& options = {}) {
  detail::find_extreme("argmax_into", detail::RowOperation::argmax, out, x, options);
}

/// The index of the first largest element along the axis. A NaN counts as the largest.
template <class T, class Backend>
Tensor<std::int64_t, Backend> argmax(const Tensor<T, Backend>& x,
                                     const ArgmaxOptions& options = {}) {
  return detail::new_extremes("argmax", detail::RowOperation::argmax, x, options);
}

template <class Out, class Backend, class T, class BackendX>
void argmin_into(const Tensor<Out, Backend>& out, const Tensor<T, BackendX>& x,
                 const ArgmaxOptions& options = {}) {
  detail::find_extreme("argmin_into", detail::RowOperation::argmin, out, x, options);
}

/// The index of the first smallest element along the axis. A NaN counts as the smallest.
template <class T, class Backend>
Tensor<std::int64_t, Backend> argmin(const Tensor<T, Backend>& x,
                                     const ArgmaxOptions& options = {}) {
  return detail::new_extremes("argmin", detail::RowOperation::argmin, x, options);
}

}  // namespace quoin
