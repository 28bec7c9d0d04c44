// linear: activation(x @ weight' + bias), for a weight of [out, in] as models store it.
#pragma once

#include "quoin/ops/gemm.hpp"

namespace quoin {
namespace detail {

QUOIN_PREBUILT Shape linear_shape(const char* operation, Shape x, const Shape& weight) {
  if (weight.rank() != 2 || x.rank() == 0 || x[-1] != weight[1])
    refuse(operation, "x is ", x, " and weight is ", weight,
           ", but they must be [..., in] and [out, in]");
  x[-1] = weight[0];
  return x;
}

template <class Out, class Backend, class X, class W, class B = X>
void run_linear(const char* operation, const Tensor<Out, Backend>& out, const X& x, const W& weight,
                const LinearOptions& options, const B* bias = nullptr) {
  if constexpr (gemm_operands<Out, Backend, X, W, B>()) {
    check_result_shape(operation, view_of(out), linear_shape(operation, x.shape(), weight.shape()));
    const View addend = bias != nullptr ? view_of(*bias) : view_of(x);
    if (bias != nullptr && !broadcasts_to(addend.layout, out.shape()))
      refuse(operation, "bias, ", bias->shape(), ", does not broadcast to the result, ",
             out.shape());
    run_gemm(operation, out, x, weight.transpose(0, 1), bias != nullptr ? &addend : nullptr,
             {.activation = options.activation, .precision = options.precision});
  }
}

template <class X>
TensorLike<X> new_linear(const X& x, const Shape& weight) {
  return allocate<ValueOf<X>>("linear", linear_shape("linear", x.shape(), weight), x.backend());
}

}  // namespace detail

template <detail::IsTensor Out, detail::IsTensor X, detail::IsTensor W>
void linear_into(const Out& out, const X& x, const W& weight, const LinearOptions& options = {}) {
  detail::run_linear("linear_into", out, x, weight, options);
}

template <detail::IsTensor Out, detail::IsTensor X, detail::IsTensor W, detail::IsTensor B>
void linear_into(const Out& out, const X& x, const W& weight, const B& bias,
                 const LinearOptions& options = {}) {
  detail::run_linear("linear_into", out, x, weight, options, &bias);
}

template <detail::IsTensor X, detail::IsTensor W>
detail::TensorLike<X> linear(const X& x, const W& weight, const LinearOptions& options = {}) {
  auto out = detail::new_linear(x, weight.shape());
  detail::run_linear("linear", out, x, weight, options);
  return out;
}

template <detail::IsTensor X, detail::IsTensor W, detail::IsTensor B>
detail::TensorLike<X> linear(const X& x, const W& weight, const B& bias,
                             const LinearOptions& options = {}) {
  auto out = detail::new_linear(x, weight.shape());
  detail::run_linear("linear", out, x, weight, options, &bias);
  return out;
}

}  // namespace quoin
