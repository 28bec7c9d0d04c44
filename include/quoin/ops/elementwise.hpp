// Operators and functions, element by element. Operands are tensors, which broadcast as NumPy's do,
// numbers, or the symbols of fuse.
#pragma once

#include "quoin/ops/fuse.hpp"

namespace quoin {
namespace detail {

template <class Mask, class... X>
struct Choices {
  /// Of two numbers, a symbol's formula takes its own type, and a tensor's theirs.
  static auto of_numbers() {
    if constexpr ((Number<X> && ...))
      return First<typename Brought<Mask>::Base, std::common_type_t<X...>>{};
  }
  using Value = First<typename Brought<X>::Value..., decltype(of_numbers())>;
  static constexpr bool agree() {
    return compiles_with<unless(OneOf<typename Brought<Mask>::Value, bool>,
                                TypeFault::not_choice)>() &&
           one_element_type<Value, First<typename Brought<X>::Value, Value>...>();
  }
};

/// A truth may multiply anything.
template <class... X>
struct Factors {
  using Value = BaseOf<bool, X...>;
  static constexpr bool agree() { return one_element_type<Value, BaseOf<Value, X>...>(); }
};

template <class... X>
struct Peers {
  using Value = First<typename Brought<X>::Value...>;
  static constexpr bool agree() {
    return one_element_type<Value, First<typename Brought<X>::Value, Value>...>();
  }
};

template <class X, class... Rest>
Trace& trace_among(const X& x, const Rest&... rest) {
  if constexpr (Number<X>) {
    return trace_among(rest...);
  } else {
    return *x.trace;
  }
}

template <Rule Own, class Out, class... X>
QUOIN_NOINLINE auto operate_on_tensors(const Function& function, const Out& out, const X&... x) {
  using Group =
      std::conditional_t<Own == Rule::choice, Choices<X...>,
                         std::conditional_t<Own == Rule::product, Factors<X...>, Peers<X...>>>;
  using Value = typename Group::Value;
  constexpr ElementType type = element_type_of<Value>();
  using Result =
      std::conditional_t<result_type(Own, type) == type, Value, TypeOf<result_type(Own, type)>>;
  using SymbolBase = First<typename Brought<X>::Base...>;
  using Base = First<SymbolBase, typename FirstOf<bool, Value, float>::type>;
  const auto step = [&](Trace& trace) {
    const FormulaArgument arguments[] = {argument_of<Value>(trace, x)...};
    return trace_function(trace, function, type, arguments);
  };
  if constexpr (Group::agree() &&
                compiles_with<fault_of(domain_of(Own, (Number<X> || ...)), type)>()) {
    if constexpr (!std::is_void_v<SymbolBase>) {
      static_assert((std::is_void_v<typename Brought<X>::Backend> && ...),
                    "quoin: pass each tensor to fuse as an operand, and do not capture it");
      return Symbol<Result, Base>{&trace_among(x...), step(trace_among(x...))};
    } else if constexpr (on_one_backend<X...>()) {
      Trace trace(function.called, function.name, element_type_of<Base>());
      return complete<Result, Base>(trace, step(trace), backend_among(x...), out);
    }
  }
}

template <Rule Own, class Out, class... X>
QUOIN_INLINE auto operate(const char* called, const char* name, Op op, const Out& out,
                          const X&... x) {
  using SymbolBase = First<typename Brought<X>::Base...>;
  if constexpr (IsArray<SymbolBase>) {
    return SymbolBase::Calls::step(trace_among(x...), {called, name, op, Own}, x...);
  } else if constexpr (HasArray<Out, X...>) {
    return ArrayCallsOf<Out, X...>::operate({called, name, op, Own}, out, x...);
  } else {
    return operate_on_tensors<Own>({called, name, op, Own}, out, x...);
  }
}

}  // namespace detail

// Each of these defines `name(operands)` and `name_into(out, operands)`. `out` may be an operand.

#define QUOIN_FUNCTION(name, operand_count, rule)                                               \
  template <class... X>                                                                         \
  requires(sizeof...(X) == operand_count && detail::Operands<X...>) auto name(const X&... x) {  \
    return detail::operate<detail::Rule::rule>(#name, #name, detail::Op::name, detail::NoOut{}, \
                                               x...);                                           \
  }                                                                                             \
  template <detail::Strided Out, class... X>                                                    \
  requires(sizeof...(X) == operand_count && detail::Operands<X...>) void name##_into(           \
      const Out& out, const X&... x) {                                                          \
    detail::operate<detail::Rule::rule>(#name "_into", #name, detail::Op::name, out, x...);     \
  }

QUOIN_FUNCTION(add, 2, arithmetic)
QUOIN_FUNCTION(subtract, 2, arithmetic)
QUOIN_FUNCTION(multiply, 2, product)
QUOIN_FUNCTION(divide, 2, arithmetic)
QUOIN_FUNCTION(abs, 1, size)
QUOIN_FUNCTION(maximum, 2, ordered)
QUOIN_FUNCTION(minimum, 2, ordered)
QUOIN_FUNCTION(clip, 3, ordered)
QUOIN_FUNCTION(where, 3, choice)
QUOIN_FUNCTION(isnan, 1, real_test)
QUOIN_FUNCTION(isinf, 1, real_test)
QUOIN_FUNCTION(sign, 1, real)
QUOIN_FUNCTION(sqrt, 1, real)
QUOIN_FUNCTION(rsqrt, 1, real)
QUOIN_FUNCTION(exp, 1, real)
QUOIN_FUNCTION(expm1, 1, real)
QUOIN_FUNCTION(log, 1, real)
QUOIN_FUNCTION(log1p, 1, real)
QUOIN_FUNCTION(sin, 1, real)
QUOIN_FUNCTION(cos, 1, real)
QUOIN_FUNCTION(tanh, 1, real)
QUOIN_FUNCTION(erf, 1, real)
QUOIN_FUNCTION(sigmoid, 1, real)
QUOIN_FUNCTION(floor, 1, real)
QUOIN_FUNCTION(ceil, 1, real)
QUOIN_FUNCTION(round, 1, real)
QUOIN_FUNCTION(pow, 2, real)
QUOIN_FUNCTION(relu, 1, real)
QUOIN_FUNCTION(gelu, 1, real)
QUOIN_FUNCTION(gelu_tanh, 1, real)
QUOIN_FUNCTION(silu, 1, real)
/// silu(a) * b
QUOIN_FUNCTION(swiglu, 2, real)

#define QUOIN_OPERATOR(sign, op, rule)                                                \
  template <class A, class B>                                                         \
  requires detail::Operands<A, B>                                                     \
  auto operator sign(const A& a, const B& b) {                                        \
    return detail::operate<detail::Rule::rule>("operator" #sign, #op, detail::Op::op, \
                                               detail::NoOut{}, a, b);                \
  }

/// A tensor is a handle, so an assignment writes its elements even through a temporary view.
#define QUOIN_ASSIGNING_OPERATOR(sign, op, rule)                                             \
  QUOIN_OPERATOR(sign, op, rule)                                                             \
  template <detail::Strided A, class B>                                                      \
  requires detail::Operands<A, B>                                                            \
  const A& operator sign##=(const A& a, const B& b) {                                        \
    detail::operate<detail::Rule::rule>("operator" #sign "=", #op, detail::Op::op, a, a, b); \
    return a;                                                                                \
  }                                                                                          \
  template <class T, class Base, class B>                                                    \
  Symbol<T, Base>& operator sign##=(Symbol<T, Base>& a, const B& b) {                        \
    return a = a sign b;                                                                     \
  }

QUOIN_ASSIGNING_OPERATOR(+, add, arithmetic)
QUOIN_ASSIGNING_OPERATOR(-, subtract, arithmetic)
QUOIN_ASSIGNING_OPERATOR(*, multiply, product)
QUOIN_ASSIGNING_OPERATOR(/, divide, arithmetic)
QUOIN_ASSIGNING_OPERATOR(&, minimum, logic)
QUOIN_ASSIGNING_OPERATOR(|, maximum, logic)
QUOIN_ASSIGNING_OPERATOR(^, not_equal, logic)
QUOIN_OPERATOR(<, less, comparison)
QUOIN_OPERATOR(<=, less_equal, comparison)
QUOIN_OPERATOR(>, greater, comparison)
QUOIN_OPERATOR(>=, greater_equal, comparison)
QUOIN_OPERATOR(==, equal, comparison)
QUOIN_OPERATOR(!=, not_equal, comparison)

#undef QUOIN_FUNCTION
#undef QUOIN_OPERATOR
#undef QUOIN_ASSIGNING_OPERATOR

template <detail::Operands X>
auto operator-(const X& x) {
  return detail::operate<detail::Rule::arithmetic>("operator-", "negate", detail::Op::negate,
                                                   detail::NoOut{}, x);
}

template <detail::Operands X>
auto operator!(const X& x) {
  return detail::operate<detail::Rule::logic>("operator!", "not", detail::Op::logical_not,
                                              detail::NoOut{}, x);
}

}  // namespace quoin
