// Values at the ends of a type's range.
#pragma once

#include "backends.hpp"

/// For a test that builds many programs. The 16-bit types share the arithmetic of float.
#define TEST_ON_FLOAT_DOUBLE_AND_BACKENDS(function, tags)                    \
  template <class T, class Backend>                                          \
  void function(const Backend& backend);                                     \
  CASES_ON_BACKENDS(function<float>, #function ", float", tags "[float]")    \
  CASES_ON_BACKENDS(function<double>, #function ", double", tags "[double]") \
  template <class T, class Backend>                                          \
  void function(const Backend& backend)

namespace test {

/// The exponent of the largest power of two that T holds.
template <class T>
inline constexpr int top_exponent = std::is_same_v<T, quoin::half> ? 15
                                    : sizeof(T) == 8               ? 1023
                                                                   : 127;

/// x * 2^exponent, as T on the backend.
template <class T, class Backend>
quoin::Tensor<T, Backend> raised(const quoin::Tensor<double>& x, int exponent,
                                 const Backend& backend) {
  return (x * std::ldexp(1.0, exponent)).template as<T>().to(backend);
}

}  // namespace test
