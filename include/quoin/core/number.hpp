// How a number that the caller gives becomes an element.
#pragma once

#include <bit>
#include <cmath>
#include <utility>

#include "quoin/core/element.hpp"
#include "quoin/core/errors.hpp"

namespace quoin::detail {

template <class X>
concept RealNumber = std::is_arithmetic_v<X> || Narrow<X>;

/// The power of two that follows an integer type's largest value, which a double may not hold.
template <class T>
constexpr double end_of_range() {
  return 2 * static_cast<double>(std::uint64_t{1} << (std::numeric_limits<T>::digits - 1));
}

/// Whether a number, less any fraction, is a value of an integer type.
template <class T, RealNumber From>
bool is_in_range(From number) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_integral_v<From>) {
    return std::cmp_greater_equal(+number, +Limits::min()) &&
           std::cmp_less_equal(+number, +Limits::max());
  } else {
    const auto real = convert<double>(number);
    return is_finite(real) && real < end_of_range<T>() &&
           (real >= 0 || std::ceil(real) >= static_cast<double>(Limits::min()));
  }
}

/// As `convert`, but refuses a number that would wrap or be clamped.
template <class T, class From>
T element_from(const char* operation, From number) {
  if constexpr (BareInteger<T> && RealNumber<From>) {
    if (!is_in_range<T>(number))
      refuse(operation, name_of(element_type_of<T>()), " cannot hold the number ", +number);
  }
  return convert<T>(number);
}

inline bool same_bits(double a, double b) {
  return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
}

/// A real number, or an integer with all its bits, that waits to learn its element type.
class ExactNumber {
 public:
  constexpr ExactNumber() = default;

  template <RealNumber From>
  constexpr ExactNumber(From number) : real_(static_cast<double>(number)) {
    if constexpr (std::is_integral_v<From> && sizeof(From) <= sizeof(bits_)) {
      bits_ = static_cast<std::uint64_t>(+number);
      is_integer_ = true;
    }
  }

  constexpr operator double() const { return real_; }

  /// A template, so that a plain number is still compared as a double.
  template <OneOf<ExactNumber> Other>
  bool operator==(const Other& other) const {
    return same_bits(real_, other.real_) && bits_ == other.bits_ &&
           is_integer_ == other.is_integer_;
  }

  template <class T>
  T as(const char* operation) const {
    if (!is_integer_) return element_from<T>(operation, real_);
    return real_ < 0 ? element_from<T>(operation, static_cast<std::int64_t>(bits_))
                     : element_from<T>(operation, bits_);
  }

 private:
  double real_ = 0;
  std::uint64_t bits_ = 0;
  bool is_integer_ = false;
};

}  // namespace quoin::detail
