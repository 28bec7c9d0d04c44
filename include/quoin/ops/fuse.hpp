// fuse, and the symbols on which it and every element-wise operation trace a formula.
#pragma once

#include <utility>

#include "quoin/ops/function.hpp"

namespace quoin {

/// Stands for an element of type T, in a formula on tensors of type Base.
template <class T, class Base>
struct Symbol {
  detail::Trace* trace;
  detail::Term term;
};

namespace detail {

template <class X>
concept Number = std::is_arithmetic_v<X> || Narrow<X> || Complex<X>;

/// What an operand brings to a formula. `void` stands for nothing.
template <class ValueType = void, class BackendType = void, class BaseType = void>
struct Brings {
  using Value = ValueType;
  using Backend = BackendType;
  using Base = BaseType;
};

template <class T, class Backend>
Brings<Plain<T>, Backend> brought_by(const Tensor<T, Backend>*);
template <class T, class Base>
Brings<T, void, Base> brought_by(const Symbol<T, Base>*);
Brings<> brought_by(...);

template <class X>
using Brought = decltype(detail::brought_by(static_cast<const X*>(nullptr)));

template <class X>
concept Varies = IsArray<X> || !std::is_same_v<Brought<X>, Brings<>>;

/// The first of the types that is neither void nor Skipped, or else void.
template <class Skipped, class... T>
struct FirstOf : std::type_identity<void> {};
template <class Skipped, class T, class... Rest>
struct FirstOf<Skipped, T, Rest...>
    : std::conditional_t<OneOf<T, void, Skipped>, FirstOf<Skipped, Rest...>,
                         std::type_identity<T>> {};
template <class... T>
using First = typename FirstOf<void, T...>::type;

/// Tensors, Arrays, symbols and numbers, but not only numbers.
template <class... X>
concept Operands = (Varies<X> || ...) && ((Varies<X> || Number<X>)&&...);

/// The type of the tensors that are not masks, or else Otherwise.
template <class Otherwise, class... X>
using BaseOf = First<typename FirstOf<bool, typename Brought<X>::Value...>::type, Otherwise>;

/// A number, or a term of the trace, which a tensor now becomes.
template <class Value, class X>
FormulaArgument argument_of(Trace& trace, const X& x) {
  if constexpr (Number<X>) {
    static_assert(Complex<Value> || !Complex<X>, "quoin: a complex number needs a complex tensor");
    return x;
  } else if constexpr (IsTensor<X>) {
    return trace_input(trace, operand_of(x));
  } else {
    return x.term;
  }
}

template <class X, class... Rest>
const auto& backend_among(const X& x, const Rest&... rest) {
  if constexpr (Number<X>) {
    return backend_among(rest...);
  } else {
    return x.backend();
  }
}

/// Runs a trace into `out`, or into a new tensor that it returns.
template <class Result, class Base, class Backend>
QUOIN_NOINLINE Tensor<Result, Backend> complete(Trace& trace, Term result, const Backend& backend,
                                                NoOut /*out*/) {
  const Engine engine = engine_of(backend, Formulas<Base>{});
  auto out = new_result<Result>(backend, engine,
                                Evaluate::result(trace.operation, trace.recipe, trace.inputs()));
  trace.set_output(0, operand_of(out), result);
  perform<Evaluate>({trace.call(), engine}, trace.recipe);
  return out;
}

template <class Result, class Base, class Backend, class Out, class BackendOut>
QUOIN_NOINLINE void complete(Trace& trace, Term result, const Backend& backend,
                             const Tensor<Out, BackendOut>& out) {
  if constexpr (one_backend<Backend, BackendOut>() && writable<Out>() &&
                one_element_type<Out, Result>()) {
    trace.set_output(0, operand_of(out), result);
    perform<Evaluate>({trace.call(), engine_of(backend, Formulas<Base>{})}, trace.recipe);
  }
}

template <class... X>
constexpr bool on_one_backend() {
  using Backend = First<typename Brought<X>::Backend...>;
  return one_backend<Backend, First<typename Brought<X>::Backend, Backend>...>();
}

template <class Base, class X>
using SymbolFor = Symbol<First<typename Brought<X>::Value, Base>, Base>;

/// Calls the function on a symbol for each operand.
template <class Base, class Callable, class... X>
auto call_on_symbols(Trace& trace, const Callable& function, const X&... x) {
  const Term terms[] = {term_of(trace, argument_of<Base>(trace, x), element_type_of<Base>())...};
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return function(SymbolFor<Base, X>{&trace, terms[I]}...);
  }
  (std::index_sequence_for<X...>{});
}

/// One type serves every reduction, so it must hold both a sum and a largest value. Truths take the
/// type that the formula works in, which has room for their count and for their mean.
constexpr ElementType reduction_of(ElementType value, ElementType base) {
  if (value == ElementType::boolean) return working_of(base);
  return value == ElementType::uint64 ? value : sum_of(value);
}

inline void check_folding(const char* operation, const Folding& how, ElementType base) {
  if (how.averages && is_integral(base))
    refuse(operation, "a mean needs real elements; convert with as<T>()");
  if (how.fold > Fold::sum && is_complex(base))
    refuse(operation, "complex elements take only a sum or a mean");
}

template <bool Reduces, class Out, class Callable, class... X>
auto run_fused(const char* operation, const char* name, const Folding& how, const Out& out,
               const Callable& function, const X&... x) {
  using Base = BaseOf<std::conditional_t<Reduces, std::int64_t, float>, X...>;
  if constexpr (HasArray<Out, X...>) {
    return ArrayCallsOf<Out, X...>::fuse(operation, name, how, out, function, x...);
  } else if constexpr (on_one_backend<X...>() && one_element_type<Base, BaseOf<Base, X>...>()) {
    check_folding(operation, how, element_type_of<Base>());
    Trace trace(operation, name, element_type_of<Base>());
    trace.recipe.how = how;
    const auto result = call_on_symbols<Base>(trace, function, x...);
    using Value = typename Brought<decltype(result)>::Value;
    using Reduced = TypeOf<reduction_of(element_type_of<Value>(), element_type_of<Base>())>;
    return complete<std::conditional_t<Reduces, Reduced, Value>, Base>(trace, result.term,
                                                                       backend_among(x...), out);
  }
}

/// `function` gives an array of new values for the first Count operands, all made in one pass.
template <std::size_t Count, class Callable, class T, class Backend, class... More>
void update_together(const char* operation, const Callable& function,
                     const Tensor<T, Backend>& first, const More&... more) {
  Trace trace(operation, operation, element_type_of<T>(), Count);
  const std::array<Symbol<T, T>, Count> symbols =
      call_on_symbols<T>(trace, function, first, more...);
  for (std::size_t i = 0; i < Count; ++i)
    trace.set_output(static_cast<int>(i), trace.views[Count + i], symbols[i].term);
  perform<Evaluate>({trace.call(), engine_of(first.backend(), Formulas<T>{})}, trace.recipe);
}

}  // namespace detail

/// `out` may be an operand.
template <detail::Strided Out, class Function, class... X>
requires detail::Operands<X...>
void fuse_into(const Out& out, const Function& function, const X&... x) {
  detail::run_fused<false>("fuse_into", "fuse", {}, out, function, x...);
}

/// Calls `function` once, on a symbol for each tensor or number, and works out the formula that it
/// returns in one pass.
template <class Function, class... X>
requires detail::Operands<X...>
auto fuse(const Function& function, const X&... x) {
  return detail::run_fused<false>("fuse", "fuse", {}, detail::NoOut{}, function, x...);
}

}  // namespace quoin
