// A sum of squares that neither overflows, underflows nor drifts.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "quoin/core/floats.hpp"

namespace quoin::detail::cpu {

/// A sum of squares worked out in R can be trusted between these limits. Outside them it is worked
/// out again, from values that were first multiplied by 2^-shrink or 2^grow.
template <class R>
struct SquareLimits;

template <>
struct SquareLimits<float> {
  static constexpr double low = 0x1p-80;
  static constexpr double high = 0x1p120;
  static constexpr int grow = 100;
  static constexpr int shrink = 70;
};

template <>
struct SquareLimits<double> {
  static constexpr double low = 0x1p-900;
  static constexpr double high = 0x1p900;
  static constexpr int grow = 700;
  static constexpr int shrink = 700;
};

/// Dividing `x * prescale` by `value` divides x by a number that R itself may not hold.
template <class R>
struct Divisor {
  R prescale;
  R value;
};

/// Stands for (sum + error) * 4^exponent.
struct SquareSum {
  double sum = 0;
  double error = 0;
  int exponent = 0;

  void add(double term) { add_compensated(sum, error, term); }

  void add(SquareSum other) {
    if (other.exponent != exponent) align_with(other);
    add(other.sum);
    error += other.error;
  }

  double root() const {
    return exponent == 0 ? scaled_root() : std::ldexp(scaled_root(), exponent);
  }

  /// Stands for max(root(), epsilon).
  template <class R>
  Divisor<R> divisor(double epsilon) const {
    const double norm = root();
    const bool uses_epsilon = norm < epsilon;
    const double plain = uses_epsilon ? epsilon : norm;
    if (plain > 0x1p-100 && plain < 0x1p100) return {1, static_cast<R>(plain)};
    const int shift = plain < 1 ? 100 : -100;
    const double value =
        uses_epsilon ? std::ldexp(epsilon, shift) : std::ldexp(scaled_root(), exponent + shift);
    // An epsilon too small for R must still keep a zero row at zero.
    const double least = value > 0 ? std::numeric_limits<R>::min() : 0;
    return {std::ldexp(R{1}, shift), static_cast<R>(std::max(value, least))};
  }

 private:
  /// The error term of an infinite sum is NaN, and means nothing.
  double scaled_root() const { return std::sqrt(is_finite(sum) ? sum + error : sum); }

  QUOIN_COLD void align_with(SquareSum& other) {
    const bool takes_theirs = sum == 0 || (other.sum != 0 && other.exponent > exponent);
    SquareSum& moved = takes_theirs ? *this : other;
    const int target = takes_theirs ? other.exponent : exponent;
    const int shift = 2 * (moved.exponent - target);
    moved = {std::ldexp(moved.sum, shift), std::ldexp(moved.error, shift), target};
  }
};

}  // namespace quoin::detail::cpu
