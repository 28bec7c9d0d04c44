// fuse, and the symbols on which it and every element-wise operation trace a formula.
#pragma once

#include <utility>

#include "quoin/ops/trace.hpp"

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
concept Array = !std::is_same_v<Brought<X>, Brings<>>;

/// The first of the types that is neither void nor Skipped, or else void.
template <class Skipped, class... T>
struct FirstOf : std::type_identity<void> {};
template <class Skipped, class T, class... Rest>
struct FirstOf<Skipped, T, Rest...>
    : std::conditional_t<OneOf<T, void, Skipped>, FirstOf<Skipped, Rest...>,
                         std::type_identity<T>> {};
template <class... T>
using First = typename FirstOf<void, T...>::type;

/// Tensors, symbols and numbers, but not only numbers.
template <class... X>
concept Operands = (Array<X> || ...) && ((Array<X> || Number<X>)&&...);

/// The type of the tensors that are not masks, or else Otherwise.
template <class Otherwise, class... X>
using BaseOf = First<typename FirstOf<bool, typename Brought<X>::Value...>::type, Otherwise>;

/// The type that a formula's arithmetic is in.
template <class Base>
using Working = Wide<std::conditional_t<std::is_integral_v<Base>, std::int64_t, RealPart<Base>>>;

/// Asks for a new result, where there could be an `out`.
struct NoOut {};

template <class Base, class T, class Backend>
Term term_of(Trace& trace, const Tensor<T, Backend>& x) {
  return trace_input(trace, view_of(x));
}

template <class Base, class T>
Term term_of(Trace& /*trace*/, const Symbol<T, Base>& x) {
  return x.term;
}

/// A number is of type Value, which is complex or not as the operation's other operands are.
template <class Value, Number X>
Term number_term(Trace& trace, const X& x) {
  static_assert(Complex<Value> || !Complex<X>, "quoin: a complex number needs a complex tensor");
  if constexpr (Complex<Value>) {
    const auto value = convert<std::complex<double>>(x);
    return {trace_number(trace, value.real()).real, trace_number(trace, value.imag()).real};
  } else if constexpr (std::is_integral_v<X>) {
    const auto whole = static_cast<std::uint64_t>(+x);
    return trace_number(trace, static_cast<double>(x), &whole);
  } else if constexpr (!Complex<X>) {
    return trace_number(trace, convert<double>(x));
  }
  return {};
}

template <class Value, class Base, class X>
Term traced(Trace& trace, const X& x) {
  if constexpr (Number<X>) {
    return number_term<Value>(trace, x);
  } else {
    return term_of<Base>(trace, x);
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

template <class R, class Backend>
QUOIN_NOINLINE void run_trace(Trace& trace, const Backend& backend, const Term* results,
                              const Folding& how) {
  finish_trace(trace, results, how);
  if (trace.views[0].layout.size() == 0) return;
  submit(backend, trace.problem, Types<R>{},
         Call{trace.operation, {trace.views, to_size(trace.view_count)}, to_size(trace.results)});
}

/// Runs a trace into `out`, or into a new tensor that it returns.
template <class Result, class Base, class Backend>
Tensor<Result, Backend> complete(Trace& trace, Term result, const Backend& backend, NoOut /*out*/,
                                 const Folding& how = {}) {
  auto out = allocate<Result>(trace.operation, result_shape(trace, how), backend);
  std::construct_at(trace.views, view_of(out));
  run_trace<Working<Base>>(trace, backend, &result, how);
  return out;
}

template <class Result, class Base, class Backend, class Out, class BackendOut>
void complete(Trace& trace, Term result, const Backend& backend, const Tensor<Out, BackendOut>& out,
              const Folding& how = {}) {
  if constexpr (one_backend<Backend, BackendOut>() && writable<Out>() &&
                one_element_type<Out, Result>()) {
    std::construct_at(trace.views, view_of(out));
    run_trace<Working<Base>>(trace, backend, &result, how);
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
template <class Base, class Function, class... X>
auto trace_function(Trace& trace, const Function& function, const X&... x) {
  const Term terms[] = {traced<Base, Base>(trace, x)...};
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return function(SymbolFor<Base, X>{&trace, terms[I]}...);
  }
  (std::index_sequence_for<X...>{});
}

template <class T>
using SumOf = std::conditional_t<std::is_integral_v<T>, std::int64_t, T>;

/// One type serves every reduction, so it must hold both a sum and a largest value. Truths take the
/// type that the formula works in, which has room for their count and for their mean.
template <class Value, class Base>
using ReductionOf = std::conditional_t<
    OneOf<Value, bool>, Working<Base>,
    std::conditional_t<std::is_unsigned_v<Value> && sizeof(Value) == 8, Value, SumOf<Value>>>;

template <bool Reduces, class Out, class Function, class... X>
auto run_fused(const char* operation, const char* name, const Folding& how, const Out& out,
               const Function& function, const X&... x) {
  using Base = BaseOf<std::conditional_t<Reduces, std::int64_t, float>, X...>;
  if constexpr (on_one_backend<X...>() && one_element_type<Base, BaseOf<Base, X>...>()) {
    Trace trace(operation, name, element_type_of<Base>());
    const auto result = trace_function<Base>(trace, function, x...);
    using Value = typename Brought<decltype(result)>::Value;
    using Result = std::conditional_t<Reduces, ReductionOf<Value, Base>, Value>;
    return complete<Result, Base>(trace, result.term, backend_among(x...), out, how);
  }
}

/// `function` gives an array of new values for the first Count operands, all made in one pass.
template <std::size_t Count, class Function, class T, class Backend, class... More>
void update_together(const char* operation, const Function& function,
                     const Tensor<T, Backend>& first, const More&... more) {
  Trace trace(operation, operation, element_type_of<T>(), Count);
  const std::array<Symbol<T, T>, Count> symbols =
      trace_function<T>(trace, function, first, more...);
  Term results[Count];
  for (std::size_t i = 0; i < Count; ++i) {
    results[i] = symbols[i].term;
    std::construct_at(trace.views + i, trace.views[Count + i]);
  }
  run_trace<Working<T>>(trace, first.backend(), results, {});
}

}  // namespace detail

/// `out` may be an operand.
template <class Out, class Backend, class Function, class... X>
requires detail::Operands<X...>
void fuse_into(const Tensor<Out, Backend>& out, const Function& function, const X&... x) {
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
