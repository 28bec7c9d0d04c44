// Checks that many operations share. Those of C++ types serve the calls that are no operation.
#pragma once

#include "quoin/core/apply.hpp"

namespace quoin::detail {

template <class Backend, class... Others>
constexpr bool one_backend() {
  return compiles_with<unless((std::is_same_v<Backend, Others> && ...), TypeFault::two_backends)>();
}

template <class T, class... Others>
constexpr bool one_element_type() {
  return compiles_with<unless((OneOf<Others, Plain<T>> && ...), TypeFault::not_same)>();
}

template <class T>
constexpr bool real_elements() {
  return compiles_with<fault_of(Domain::real, element_type_of<T>())>();
}

template <class T>
constexpr bool real_or_complex_elements() {
  return compiles_with<fault_of(Domain::real_or_complex, element_type_of<T>())>();
}

template <class Out>
constexpr bool writable() {
  return compiles_with<unless(!std::is_const_v<Out>, TypeFault::read_only)>();
}

/// For operands that may stay in float beside 16-bit ones.
template <class T, class Other>
constexpr bool same_or_wide() {
  return compiles_with<unless(OneOf<Other, Plain<T>, Wide<T>>, TypeFault::not_same_or_wide)>();
}

/// A Tensor, or for T = Array that.
template <class T, class Backend>
using Handle = std::conditional_t<IsArray<T>, T, Tensor<T, Backend>>;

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
