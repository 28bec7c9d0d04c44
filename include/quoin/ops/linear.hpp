// linear: activation(x @ weight' + bias), for a weight of [out, in] as models store it; and
// routed_linear: each token's product with each of the experts that were chosen for it.
#pragma once

#include "quoin/ops/linear_steps.hpp"

namespace quoin {

/// What with_rms_norm gives.
template <class X, class W>
struct RmsNormed {
  X x;
  W weight;
  double epsilon;
};

/// Stands for rms_norm(x, weight) over the last axis, as the x of linear or routed_linear.
template <detail::Strided X, detail::Strided W>
RmsNormed<X, W> with_rms_norm(const X& x, const W& weight, double epsilon = 1e-5) {
  using namespace detail;
  check_epsilon("with_rms_norm", epsilon);
  if (x.rank() == 0 || weight.shape() != Shape{x.shape()[-1]})
    refuse("with_rms_norm", "x is ", x.shape(), " and weight is ", weight.shape(),
           ", but they must be [..., in] and [in]");
  return {x, weight, epsilon};
}

namespace detail {

template <class X>
concept IsNormed = std::is_same_v<X, RmsNormed<decltype(X::x), decltype(X::weight)>>;
template <class X>
concept LinearInput = Strided<X> || IsNormed<X>;
template <class W>
concept IsQuantized = std::is_base_of_v<QuantizedMatrix<BackendOf<W>>, W>;
template <class W>
concept AnyWeight = GemmOperand<W> || IsQuantized<W>;

/// Inputs: x, the weight, then maybe a bias or the choices, and then maybe a norm's weight.
struct Linear {
  static constexpr NameId id = id_of("linear");
  enum class Third { none, bias, choices };

  struct Options {
    LinearOptions given;
    Third third = Third::none;
    std::optional<double> epsilon = {};  ///< Set if there is a norm.

    bool operator==(const Options&) const = default;
  };

  static LinearOperands operands_of(const char* called, const Options& options,
                                    std::span<const View> in, const LinearWeight& weight) {
    return {called,
            weight,
            options.given,
            options.third == Third::bias ? &in[2] : nullptr,
            options.third == Third::choices ? &in[2] : nullptr,
            options.epsilon ? &in.back() : nullptr,
            options.epsilon.value_or(0)};
  }

  static Layout result(const char* called, const Options& options, std::span<const View> in) {
    const LinearWeight weight = linear_weight(in[1]);
    return dense_layout(called,
                        linear_shape(operands_of(called, options, in, weight), in[0].shape()));
  }
  static void run(const Step& step, const Options& options);
};

QUOIN_PREBUILT void Linear::run(const Step& step, const Options& options) {
  const View &out = step.out(), &x = step.input(0);
  const LinearWeight weight = linear_weight(step.input(1));
  LinearOperands given = operands_of(step.operation, options, step.inputs(), weight);
  check_linear(given, out, x);
  if (options.given.gated && is_complex(x.type))
    refuse(step.operation, "a complex product has no gates");
  if (step.is_idle()) return;
  std::optional<DenseElements> choices;
  if (given.choices != nullptr)
    given.choices = &choices.emplace(step.operation, step.engine, *given.choices).view();
  if (x.type != ElementType::float64 || !is_quantized(weight.storage))
    return LinearSteps::run(step, given, out, x);
  const Operand decoded(step, x.type, weight.layout.shape);
  step.run<Decode>({}, decoded, weight.storage);
  const LinearWeight plain{decoded, decoded.strided()};
  LinearSteps::run(step,
                   {given.operation, plain, given.options, given.addend, given.choices, given.norm,
                    given.epsilon},
                   out, x);
}

template <class Out, class T>
using QuantizedProducts =
    std::conditional_t<OneOf<T, double>, Types<Decode::Needs<T>, Products<T>>,
                       Types<Runs<LinearProblem, T, Quantized>, Runs<Copies, float, T>,
                             Runs<Copies, Out, float>, Moves<float>>>;

template <Linear::Third What, bool HasNorm>
struct LinearOf : Linear {
  static constexpr bool is_routed = What == Third::choices;
  static constexpr Signature signature{
      is_routed || HasNorm ? Domain::real : Domain::real_or_complex,
      {Gives::wide},
      {Role::main, Role::weight,
       is_routed             ? Role::index
       : What == Third::bias ? Role::wide
                             : Role::main}};

  template <class Out, class T, class W, class...>
  using Needs =
      Types<NeedsIf<Real<T>, Offers<LinearProblem, T>, Formulas<T>>,
            std::conditional_t<OneOf<W, Quantized>, QuantizedProducts<Out, T>, Products<T, W>>,
            NeedsIf<HasNorm, Runs<RowProblem, T>>,
            NeedsIf<is_routed, Runs<GatherProblem>, Moves<Out, Index>>,
            NeedsIf<HasNorm || is_routed || OneOf<W, Quantized>, Moves<T>>>;
};

/// Writes to `out`, or returns a new tensor.
template <Linear::Third What, class Out, class X, class... Rest>
auto apply_linear(const char* called, const LinearOptions& options, const Out& out, const X& x,
                  const Rest&... rest) {
  using Own = LinearOf<What, IsNormed<X>>;
  const auto with = [&](const Linear::Options& all, const auto&... inputs) {
    if constexpr (std::is_same_v<Out, NoOut>) {
      return apply<Own>(called, all, inputs...);
    } else {
      apply_into<Own>(called, all, out, inputs...);
    }
  };
  if constexpr (IsNormed<X>) {
    return with({options, What, x.epsilon}, x.x, rest..., x.weight);
  } else {
    return with({options, What}, x, rest...);
  }
}

}  // namespace detail

template <detail::Strided Out, detail::LinearInput X, detail::AnyWeight W>
void linear_into(const Out& out, const X& x, const W& weight, const LinearOptions& options = {}) {
  detail::apply_linear<detail::Linear::Third::none>("linear_into", options, out, x, weight);
}

/// The bias may be `out`, which adds the product to it.
template <detail::Strided Out, detail::LinearInput X, detail::AnyWeight W, detail::Strided B>
void linear_into(const Out& out, const X& x, const W& weight, const B& bias,
                 const LinearOptions& options = {}) {
  detail::apply_linear<detail::Linear::Third::bias>("linear_into", options, out, x, weight, bias);
}

/// The weight is a Tensor, a QuantizedMatrix, or pack_rhs of its transpose.
template <detail::LinearInput X, detail::AnyWeight W>
auto linear(const X& x, const W& weight, const LinearOptions& options = {}) {
  return detail::apply_linear<detail::Linear::Third::none>("linear", options, detail::NoOut{}, x,
                                                           weight);
}

template <detail::LinearInput X, detail::AnyWeight W, detail::Strided B>
auto linear(const X& x, const W& weight, const B& bias, const LinearOptions& options = {}) {
  return detail::apply_linear<detail::Linear::Third::bias>("linear", options, detail::NoOut{}, x,
                                                           weight, bias);
}

template <detail::Strided Out, detail::LinearInput X, detail::AnyWeight W, detail::Strided Choices>
requires(!detail::PackedOperand<W>) void routed_linear_into(const Out& out, const X& x,
                                                            const W& experts,
                                                            const Choices& choices,
                                                            const LinearOptions& options = {}) {
  detail::apply_linear<detail::Linear::Third::choices>("routed_linear_into", options, out, x,
                                                       experts, choices);
}

/// x is [tokens, in] or [tokens, k, in], the experts [experts, out, in], and the choices
/// [tokens, k]. The result is [tokens, k, out].
template <detail::LinearInput X, detail::AnyWeight W, detail::Strided Choices>
requires(!detail::PackedOperand<W>) auto routed_linear(const X& x, const W& experts,
                                                       const Choices& choices,
                                                       const LinearOptions& options = {}) {
  return detail::apply_linear<detail::Linear::Third::choices>("routed_linear", options,
                                                              detail::NoOut{}, x, experts, choices);
}

}  // namespace quoin
