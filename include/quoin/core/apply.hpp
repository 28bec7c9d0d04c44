// apply: how a public function hands its tensors, or its Arrays, to an operation.
#pragma once

#include <array>

#include "quoin/core/operand.hpp"
#include "quoin/core/tensor.hpp"

namespace quoin {
template <class Backend = Cpu>
class QuantizedMatrix;
}

namespace quoin::detail {

template <class T, class Backend>
View operand_of(const PackedMatrix<T, Backend>& x);
template <class Backend>
View operand_of(const QuantizedMatrix<Backend>& x);

template <class T, class Backend>
std::type_identity<T> element_of(const Tensor<T, Backend>*);

template <class X>
concept IsTensor = requires(const X* x) {
  detail::element_of(x);
};

/// With its const, if it has one.
template <IsTensor X>
using ElementOf = typename decltype(detail::element_of(static_cast<const X*>(nullptr)))::type;

template <class X>
using ValueOf = typename X::value_type;
template <class X>
using BackendOf = typename X::backend_type;

/// Array is known only by this, so that its name is not declared until array.hpp is included.
template <class X>
concept IsArray = std::is_base_of_v<Elements, X> && requires {
  typename X::Calls;
};

/// What most operations take.
template <class X>
concept Strided = IsTensor<X> || IsArray<X>;

template <class... X>
concept HasArray = (IsArray<X> || ...);

template <class X, class... Rest>
auto array_calls() {
  if constexpr (IsArray<X>) {
    return std::type_identity<typename X::Calls>{};
  } else {
    return array_calls<Rest...>();
  }
}

/// The counterparts of this file's functions, for a call that has an Array among its operands.
template <class... X>
using ArrayCallsOf = typename decltype(array_calls<X...>())::type;

/// Asks for a new result, where there could be an `out`.
struct NoOut {};

/// How a typed operand appears to an operation's Needs: as its element type, Packed or Quantized.
template <class X>
struct Appearance {
  using type = Listed<ValueOf<X>>;
};

/// A quantised matrix takes the type of the main input.
template <class X>
constexpr ElementType type_beside(ElementType main) {
  if constexpr (requires { typename X::value_type; }) {
    return element_type_of<ValueOf<X>>();
  } else {
    return main;
  }
}

template <class X>
concept ReadOnly = IsTensor<X> && std::is_const_v<ElementOf<X>>;

template <class First, class... Rest>
constexpr const First& first_of(const First& first, const Rest&... /*rest*/) {
  return first;
}

/// The first `Outputs` of X are written.
template <class Op, std::size_t Outputs, class... X>
constexpr TypeFault typed_fault() {
  constexpr bool is_read_only[] = {ReadOnly<X>...};
  constexpr bool is_quantized[] = {!requires {typename X::value_type;
}
...
};  // namespace quoin::detail
constexpr ElementType main = std::array{type_beside<X>(ElementType::float32)...}[Outputs];
constexpr std::array types{type_beside<X>(main)...};
using Backend = std::remove_cvref_t<decltype(first_of(std::declval<BackendOf<X>>()...))>;
if (!(std::is_same_v<Backend, BackendOf<X>> && ...)) return TypeFault::two_backends;
for (std::size_t i = 0; i < types.size(); ++i) {
  if (i < Outputs && is_read_only[i]) return TypeFault::read_only;
  if (is_quantized[i] && !is_real(main)) return TypeFault::not_real;
}
return fault_of(Op::signature, std::span(types).first(Outputs), std::span(types).subspan(Outputs));
}

/// The first `Outputs` of the operands are written, and the first of them gives the backend.
template <class Op, std::size_t Outputs = 1, class... X>
QUOIN_NOINLINE void apply_into(const char* called, const typename Op::Options& options,
                               const X&... x) {
  if constexpr (HasArray<X...>) {
    ArrayCallsOf<X...>::template apply_into<Op, Outputs>(called, options, x...);
  } else if constexpr (compiles_with<typed_fault<Op, Outputs, X...>()>()) {
    using Needs = typename Op::template Needs<typename Appearance<X>::type...>;
    const View operands[] = {operand_of(x)...};
    perform<Op>({{called, operands, Outputs}, engine_of(first_of(x...).backend(), Needs{})},
                options);
  }
}

/// The C++ type of a new result. It is the main input's own, where that has the right row.
template <Gives What, class T>
using ResultOf = std::conditional_t<What == Gives::main || What == Gives::wide ||
                                        (What == Gives::sum && !std::is_integral_v<T>),
                                    T, TypeOf<result_type(What, element_type_of<T>())>>;

/// A result, yet to be written, for the inputs of an operation.
template <class Op, std::size_t Which = 0, class X, class... More>
QUOIN_NOINLINE auto result_for(const char* called, const typename Op::Options& options, const X& x,
                               const More&... more) {
  if constexpr (HasArray<X, More...>) {
    return ArrayCallsOf<X, More...>::template result_for<Op, Which>(called, options, x, more...);
  } else {
    const View inputs[] = {operand_of(x), operand_of(more)...};
    return new_result<ResultOf<Op::signature.gives[Which], ValueOf<X>>>(
        x.backend(), engine_of(x.backend(), Types<>{}), Op::result(called, options, inputs));
  }
}

template <class Op, class... X>
QUOIN_INLINE auto apply(const char* called, const typename Op::Options& options, const X&... x) {
  auto out = result_for<Op>(called, options, x...);
  apply_into<Op>(called, options, out, x...);
  return out;
}

/// A base for operations whose result has the shape of their first input.
struct LikeInput {
  template <class Options>
  static Layout result(const char* called, const Options& /*options*/, std::span<const View> in) {
    return dense_layout(called, in[0].shape());
  }
};

}  // namespace quoin::detail

/// Defines `name(x, options)` and `name_into(out, x, options)`.
#define QUOIN_UNARY_OPERATION(name, Op, Given)                              \
  template <detail::Strided X>                                              \
  auto name(const X& x, const Given& options = {}) {                        \
    return detail::apply<detail::Op>(#name, options, x);                    \
  }                                                                         \
  template <detail::Strided Out, detail::Strided X>                         \
  void name##_into(const Out& out, const X& x, const Given& options = {}) { \
    detail::apply_into<detail::Op>(#name "_into", options, out, x);         \
  }

/// Likewise, with two inputs.
#define QUOIN_BINARY_OPERATION(name, Op, Given, a, b)                                   \
  template <detail::Strided A, detail::Strided B>                                       \
  auto name(const A& a, const B& b, const Given& options = {}) {                        \
    return detail::apply<detail::Op>(#name, options, a, b);                             \
  }                                                                                     \
  template <detail::Strided Out, detail::Strided A, detail::Strided B>                  \
  void name##_into(const Out& out, const A& a, const B& b, const Given& options = {}) { \
    detail::apply_into<detail::Op>(#name "_into", options, out, a, b);                  \
  }

#define QUOIN_TERNARY_OPERATION(name, Op, Given, a, b, c)                                 \
  template <detail::Strided A, detail::Strided B, detail::Strided C>                      \
  auto name(const A& a, const B& b, const C& c, const Given& options = {}) {              \
    return detail::apply<detail::Op>(#name, options, a, b, c);                            \
  }                                                                                       \
  template <detail::Strided Out, detail::Strided A, detail::Strided B, detail::Strided C> \
  void name##_into(const Out& out, const A& a, const B& b, const C& c,                    \
                   const Given& options = {}) {                                           \
    detail::apply_into<detail::Op>(#name "_into", options, out, a, b, c);                 \
  }
