// Compile-time checks of an operation's operands.
//
// Each returns whether it holds, so that the caller can skip its body with `if constexpr` and the
// user reads one line and not a cascade.
#pragma once

#include <cmath>
#include <type_traits>

#include "quoin/core/tensor.hpp"

namespace quoin::detail {

template <class T, class Backend>
std::type_identity<T> element_of(const Tensor<T, Backend>*);

template <class X>
concept IsTensor = requires(const X* x) {
  detail::element_of(x);
};

/// With its const, if it has one.
template <IsTensor X>
using ElementOf = typename decltype(detail::element_of(static_cast<const X*>(nullptr)))::type;

template <class Backend, class... Others>
constexpr bool one_backend() {
  constexpr bool holds = (std::is_same_v<Backend, Others> && ...);
  static_assert(holds, "quoin: the operands are on different backends; move one with to()");
  return holds;
}

template <class T, class... Others>
constexpr bool one_element_type() {
  constexpr bool holds = (OneOf<Others, Plain<T>> && ...);
  static_assert(holds, "quoin: the operands have different element types; convert with as<T>()");
  return holds;
}

template <class T>
constexpr bool real_elements() {
  static_assert(Real<T>, "quoin: this operation takes float, double, half or bfloat16");
  return Real<T>;
}

template <class T>
constexpr bool real_or_complex_elements() {
  constexpr bool holds = Real<T> || Complex<T>;
  static_assert(holds, "quoin: this operation takes float, double, half, bfloat16 or complex");
  return holds;
}

template <class Out>
constexpr bool writable() {
  static_assert(!std::is_const_v<Out>, "quoin: out is a Tensor<const T>, which is read-only");
  return !std::is_const_v<Out>;
}

/// For operands that may stay in float beside 16-bit ones.
template <class T, class Other>
constexpr bool same_or_wide() {
  constexpr bool holds = OneOf<Other, Plain<T>, Wide<T>>;
  static_assert(holds,
                "quoin: the operands have different element types (only float may stand in for a "
                "16-bit type); convert with as<T>()");
  return holds;
}

/// For a result and tensors that must all have one real type.
template <class Out, class Backend, class... Operands>
constexpr bool real_operands() {
  if constexpr (real_elements<Out>()) {
    return one_backend<Backend, typename Operands::backend_type...>() && writable<Out>() &&
           one_element_type<Out, typename Operands::value_type...>();
  }
  return false;
}

template <class T>
constexpr bool index_elements() {
  constexpr bool holds = std::is_integral_v<T> && element_type_of<T>() == ElementType::int64;
  static_assert(holds, "quoin: indices are int64; convert with as<std::int64_t>()");
  return holds;
}

inline void check_epsilon(const char* operation, double epsilon) {
  if (!(epsilon >= 0) || !is_finite(epsilon))
    refuse(operation, "epsilon ", epsilon, " must be finite and not negative");
}

inline void check_result_shape(const char* operation, const View& out, const Shape& result) {
  if (out.shape() != result) {
    refuse(operation, "the result is ", result, ", but out is ", out.shape());
  }
}

/// For a result with the shape of x, which may be x.
inline void check_like_input(const char* operation, const View& out, const View& x) {
  check_result_shape(operation, out, x.shape());
  check_output(operation, out);
  check_input(operation, out, "x", x, InPlace::allowed);
}

}  // namespace quoin::detail
