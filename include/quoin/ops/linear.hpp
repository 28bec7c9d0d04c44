// linear: activation(x @ weight' + bias), for a weight of [out, in] as models store it.
//
// A norm before it and gates after it share its launch where a device can do that. Otherwise they
// are done as the operations that they stand for.
#pragma once

#include "quoin/ops/elementwise.hpp"
#include "quoin/ops/gemm.hpp"
#include "quoin/ops/linear_problem.hpp"
#include "quoin/ops/rows.hpp"

namespace quoin {

template <class Backend = Cpu>
class QuantizedMatrix;

/// What with_rms_norm gives.
template <class T, class Backend>
struct RmsNormed {
  using value_type = T;
  using backend_type = Backend;

  Tensor<const T, Backend> x;
  Tensor<const T, Backend> weight;
  double epsilon;
};

/// Stands for rms_norm(x, weight) over the last axis, as the x of linear or routed_linear.
template <detail::IsTensor X, detail::IsTensor W>
auto with_rms_norm(const X& x, const W& weight, double epsilon = 1e-5) {
  using namespace detail;
  if constexpr (real_operands<ValueOf<X>, BackendOf<X>, W>()) {
    check_epsilon("with_rms_norm", epsilon);
    if (x.rank() == 0 || weight.shape() != Shape{x.shape()[-1]})
      refuse("with_rms_norm", "x is ", x.shape(), " and weight is ", weight.shape(),
             ", but they must be [..., in] and [in]");
    return RmsNormed<ValueOf<X>, BackendOf<X>>{x, weight, epsilon};
  }
}

namespace detail {

template <class X>
concept IsNormed = std::is_same_v<X, RmsNormed<ValueOf<X>, BackendOf<X>>>;
template <class X>
concept LinearInput = IsTensor<X> || IsNormed<X>;
template <class W>
concept IsQuantized = std::is_base_of_v<QuantizedMatrix<BackendOf<W>>, W>;
template <class W>
concept AnyWeight = GemmOperand<W> || IsQuantized<W>;

template <LinearInput X>
const auto& input_of(const X& x) {
  if constexpr (IsNormed<X>) {
    return x.x;
  } else {
    return x;
  }
}

template <AnyWeight W>
LinearWeight weight_of(const W& weight) {
  if constexpr (IsQuantized<W>) {
    return Access::weight(weight);
  } else if constexpr (PackedOperand<W>) {
    if (weight.shape().rank() != 2 || Access::packing(weight).side != Side::right)
      refuse("linear", "a packed weight must be pack_rhs(weight.transpose(0, 1)), of one matrix");
    return {storage_of(weight), transposed(view_of(weight).layout, 0, 1)};
  } else {
    return {view_of(weight), view_of(weight).layout};
  }
}

/// Calls `run(problem, call)`, if the operands lie as a LinearProblem needs.
QUOIN_PREBUILT bool with_linear_problem(const LinearOperands& given, const View& out, const View& x,
                                        FunctionRef<bool(const LinearProblem&, const Call&)> run) {
  const std::optional<LinearProblem> problem = linear_problem(given, out, x);
  const auto or_x = [&](const View* view) { return view != nullptr ? *view : x; };
  const View operands[] = {
      out, x, given.weight.storage, or_x(given.addend), or_x(given.choices), or_x(given.norm)};
  return problem && run(*problem, Call{given.operation, operands});
}

template <class Backend>
bool try_linear(const LinearOperands& given, const Backend& backend, const View& out,
                const View& x) {
  return x.device != nullptr &&
         with_linear_problem(given, out, x, [&](const LinearProblem& problem, const Call& call) {
           return try_submit(backend, problem, call);
         });
}

/// A copy whose rows each start on 16 bytes.
template <class T, class Backend>
Tensor<T, Backend> with_aligned_rows(const char* operation, const Tensor<const T, Backend>& x) {
  Shape shape = x.shape();
  shape[-1] = round_up(std::max<Index>(shape[-1], 1), 8);
  auto copy = allocate<T>(operation, shape, x.backend()).slice(-1, 0, x.shape()[-1]);
  copy.copy_from(x);
  return copy;
}

/// The product alone, which has no norm and no gates.
template <class Out, class T, class Backend>
using Multiply = FunctionRef<void(const LinearOperands&, const Tensor<Out, Backend>&,
                                  const Tensor<const T, Backend>&)>;

template <class Out, class T, class Backend>
QUOIN_NOINLINE void run_gated(LinearOperands given, const Tensor<Out, Backend>& out,
                              const Tensor<const T, Backend>& x,
                              Multiply<Out, T, Backend> multiply) {
  const Activation activation = std::exchange(given.options.activation, Activation::none);
  given.options.gated = false;
  const auto both =
      allocate<Out>(given.operation, ungated_shape(given, out.shape()), out.backend());
  multiply(given, both, x);
  const Index half_way = out.shape()[-1];
  fuse_into(
      out,
      [&](auto gate, auto rest) {
        return rest * (activation == Activation::none   ? gate
                       : activation == Activation::relu ? quoin::relu(gate)
                       : activation == Activation::gelu ? quoin::gelu(gate)
                       : activation == Activation::silu ? quoin::silu(gate)
                                                        : quoin::gelu_tanh(gate));
      },
      both.slice(-1, 0, half_way), both.slice(-1, half_way, 2 * half_way));
}

template <class Out, class Backend, class X>
QUOIN_NOINLINE void run_around(const LinearOperands& given, const Tensor<Out, Backend>& out,
                               const X& input,
                               std::type_identity_t<Multiply<Out, ValueOf<X>, Backend>> multiply) {
  using T = ValueOf<X>;
  const View x = view_of(input_of(input));
  LinearOperands whole = given;
  std::optional<View> norm;
  if constexpr (IsNormed<X>) {
    whole.norm = &norm.emplace(view_of(input.weight));
    whole.epsilon = input.epsilon;
  }
  check_linear(whole, view_of(out), x);
  if (out.size() == 0) return;
  if constexpr (Real<T>) {
    if (try_linear(whole, out.backend(), view_of(out), x)) return;
  }
  if constexpr (IsNormed<X>) {
    run_around(given, out, rms_norm(input.x, input.weight, {.epsilon = input.epsilon}), multiply);
  } else if (!given.options.gated) {
    multiply(given, out, input);
  } else if constexpr (Real<T>) {
    run_gated(given, out, Tensor<const T, Backend>(input), multiply);
  } else {
    refuse(given.operation, "a complex product has no gates");
  }
}

/// Operands that lie otherwise than the problem needs go through dense copies.
template <class Out, class T, class Backend>
QUOIN_NOINLINE void multiply_quantized(LinearOperands given, const Tensor<Out, Backend>& out,
                                       const Tensor<const T, Backend>& x) {
  const auto run = [&](const LinearProblem& problem, const Call& call) {
    submit(out.backend(), problem, Types<T, Quantized>{}, call);
    return true;
  };
  if (with_linear_problem(given, view_of(out), view_of(x), run)) return;
  const auto sums = allocate<float>(given.operation, out.shape(), out.backend());
  const View dense = view_of(sums);
  if (given.addend != nullptr) {
    const Layout whole = broadcast(given.operation, given.addend->layout, out.shape());
    (given.addend->type == dense.type
         ? copy_elements<float, float, Backend>
         : copy_elements<float, T, Backend>)(given.operation, out.backend(), dense,
                                             given.addend->with(whole));
    given.addend = &dense;
  }
  with_linear_problem(given, dense, view_of(with_aligned_rows(given.operation, x)), run);
  copy_elements<Out, float>(given.operation, out.backend(), view_of(out), dense);
}

template <class Out, class T, class Backend, class W>
void multiply_by(const W& weight, const LinearOperands& given, const Tensor<Out, Backend>& out,
                 const Tensor<const T, Backend>& x) {
  const GemmOptions options{.activation = given.options.activation,
                            .precision = given.options.precision};
  if constexpr (IsQuantized<W>) {
    multiply_quantized(given, out, x);
  } else if constexpr (PackedOperand<W>) {
    run_gemm(given.operation, out, x, weight, given.addend, options);
  } else {
    run_gemm(given.operation, out, x, weight.transpose(0, 1), given.addend, options);
  }
}

template <class Out, class Backend, class X, class W, class B = X>
constexpr bool linear_operands() {
  if constexpr (IsQuantized<W>) {
    return real_elements<ValueOf<X>>() && one_backend<Backend, BackendOf<W>>() &&
           gemm_operands<Out, Backend, X, X, B>();
  } else {
    return gemm_operands<Out, Backend, X, W, B>();
  }
}

template <class Out, class Backend, class X, class W, class B = Tensor<ValueOf<X>, Backend>>
void run_linear(const char* operation, const Tensor<Out, Backend>& out, const X& x, const W& weight,
                const LinearOptions& options, const B* bias = nullptr) {
  using T = ValueOf<X>;
  if constexpr (IsQuantized<W> && OneOf<T, double>) {
    run_linear(operation, out, x, dequantize<T>(weight), options, bias);
  } else if constexpr (linear_operands<Out, Backend, X, W, B>()) {
    const View addend = bias != nullptr ? view_of(*bias) : view_of(out);
    run_around({operation, weight_of(weight), options, bias != nullptr ? &addend : nullptr}, out, x,
               [&](const LinearOperands& given, const Tensor<Out, Backend>& to,
                   const Tensor<const T, Backend>& from) { multiply_by(weight, given, to, from); });
  }
}

template <class X>
TensorLike<X> new_linear(const LinearOperands& given, const X& x) {
  return allocate<ValueOf<X>>(given.operation, linear_shape(given, input_of(x).shape()),
                              input_of(x).backend());
}

}  // namespace detail

template <detail::IsTensor Out, detail::LinearInput X, detail::AnyWeight W>
void linear_into(const Out& out, const X& x, const W& weight, const LinearOptions& options = {}) {
  detail::run_linear("linear_into", out, x, weight, options);
}

/// The bias may be `out`, which adds the product to it.
template <detail::IsTensor Out, detail::LinearInput X, detail::AnyWeight W, detail::IsTensor B>
void linear_into(const Out& out, const X& x, const W& weight, const B& bias,
                 const LinearOptions& options = {}) {
  detail::run_linear("linear_into", out, x, weight, options, &bias);
}

/// The weight is a Tensor, a QuantizedMatrix, or pack_rhs of its transpose.
template <detail::LinearInput X, detail::AnyWeight W>
detail::TensorLike<X> linear(const X& x, const W& weight, const LinearOptions& options = {}) {
  auto out = detail::new_linear({"linear", detail::weight_of(weight), options}, x);
  detail::run_linear("linear", out, x, weight, options);
  return out;
}

template <detail::LinearInput X, detail::AnyWeight W, detail::IsTensor B>
detail::TensorLike<X> linear(const X& x, const W& weight, const B& bias,
                             const LinearOptions& options = {}) {
  auto out = detail::new_linear({"linear", detail::weight_of(weight), options}, x);
  detail::run_linear("linear", out, x, weight, options, &bias);
  return out;
}

}  // namespace quoin
