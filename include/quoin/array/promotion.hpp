// The type that two element types promote to: the array API standard's, and else PyTorch's.
#pragma once

#include "quoin/core/errors.hpp"
#include "quoin/core/formats.hpp"

namespace quoin::detail {

/// Truths, integers, real numbers and complex ones, in rising order.
constexpr int category_of(ElementType type) {
  return type == ElementType::boolean ? 0 : is_integral(type) ? 1 : is_real(type) ? 2 : 3;
}

inline ElementType promoted_integers(const char* operation, ElementType a, ElementType b) {
  if (format_of(a).kind == format_of(b).kind) return bytes_of(a) > bytes_of(b) ? a : b;
  if (format_of(a).kind == Kind::natural) std::swap(a, b);
  const int bytes = std::max(bytes_of(a), 2 * bytes_of(b));
  if (bytes > 8)
    refuse(operation, "no type holds both ", name_of(a), " and ", name_of(b),
           "; convert with as()");
  return bytes == 2 ? ElementType::int16 : bytes == 4 ? ElementType::int32 : ElementType::int64;
}

inline ElementType promoted(const char* operation, ElementType a, ElementType b) {
  if (a == b) return a;
  if (category_of(a) < category_of(b)) std::swap(a, b);
  if (category_of(a) == 1 && category_of(b) == 1) return promoted_integers(operation, a, b);
  if (is_integral(b)) return a;
  const bool is_double = part_of(a) == ElementType::float64 || part_of(b) == ElementType::float64;
  if (is_complex(a)) return is_double ? ElementType::complex128 : ElementType::complex64;
  return is_double ? ElementType::float64 : ElementType::float32;
}

/// A number changes an Array's type only if it is of a higher category. `number` is the default
/// type of its own.
inline ElementType promoted_by_number(const char* operation, ElementType array,
                                      ElementType number) {
  return category_of(number) > category_of(array) ? promoted(operation, array, number) : array;
}

}  // namespace quoin::detail
