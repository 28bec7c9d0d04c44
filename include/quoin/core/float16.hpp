// The two 16-bit storage types. Arithmetic on them happens in float.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "quoin/core/floats.hpp"

namespace quoin {
namespace detail {

/// Narrows with "round to odd", after which a second rounding to 16 bits equals a single one.
template <class Number>
constexpr float float_before_rounding(Number value) {
  if constexpr (std::is_integral_v<Number>) {
    const bool is_negative = value < Number{0};
    const auto bits = static_cast<std::uint64_t>(+value);
    const std::uint64_t size = is_negative ? 0 - bits : bits;
    const std::uint64_t dropped = size == 0 ? 0 : ~std::uint64_t{0} >> std::countl_zero(size) >> 24;
    const auto odd = static_cast<float>((size | ((size & dropped) + dropped)) & ~dropped);
    return is_negative ? -odd : odd;
  } else if constexpr (std::is_same_v<Number, float>) {
    return value;
  } else {
    constexpr float largest = std::numeric_limits<float>::max();
    if (value > largest) return largest;  // which both types round to infinity
    if (value < -largest) return -largest;
    const auto nearest = static_cast<float>(value);
    const Number back = std::is_constant_evaluated() ? nearest : pinned_number(nearest);
    if (!(back < value || back > value)) return nearest;
    const bool grew = value > 0 ? back > value : back < value;
    return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - (grew ? 1U : 0U)) | 1U);
  }
}

/// Drops the low `count` bits, rounding to nearest and ties to even.
constexpr std::uint32_t round_off_bits(std::uint32_t bits, std::uint32_t count) {
  return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1U)) >> count;
}

constexpr std::uint16_t float_to_half_bits(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7FFFFFFFU;
  std::uint32_t result = 0;
  if (magnitude > 0x7F800000U) {
    result = 0x7E00U;
  } else if (magnitude >= 0x47800000U) {  // 2^16
    result = 0x7C00U;
  } else if (magnitude >= 0x38800000U) {  // 2^-14, the smallest normal half
    result = round_off_bits(magnitude - 0x38000000U, 13);
  } else if (magnitude >= 0x33000000U) {  // 2^-25, half of the smallest subnormal
    result = round_off_bits((magnitude & 0x7FFFFFU) | 0x800000U, 126 - (magnitude >> 23));
  }
  return static_cast<std::uint16_t>(((bits >> 16) & 0x8000U) | result);
}

constexpr float half_bits_to_float(std::uint32_t bits) {
  const std::uint32_t magnitude = bits & 0x7FFFU;
  std::uint32_t result = (magnitude << 13) + 0x38000000U;
  if (magnitude >= 0x7C00U) {
    result |= 0x7F800000U;
  } else if (magnitude < 0x400U) {
    result = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  }
  return std::bit_cast<float>(((bits & 0x8000U) << 16) | result);
}

constexpr std::uint16_t float_to_bfloat16_bits(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const bool is_nan = (bits & 0x7FFFFFFFU) > 0x7F800000U;
  return static_cast<std::uint16_t>(is_nan ? (bits >> 16) | 0x40U : round_off_bits(bits, 16));
}

/// std::numeric_limits for 16 bits in the manner of IEEE 754, of which `Digits` - 1 are the
/// fraction.
template <class T, int Digits>
class Float16Limits : public std::numeric_limits<float> {
  static constexpr unsigned unit = 1U << (Digits - 1);
  static constexpr unsigned bias = 0x3FFFU / unit;
  static constexpr unsigned top = 0x8000U - unit;
  static constexpr T of(unsigned bits) {
    return std::bit_cast<T>(static_cast<std::uint16_t>(bits));
  }

 public:
  static constexpr bool is_iec559 = Digits == 11;
  static constexpr int digits = Digits;
  static constexpr int digits10 = (Digits - 1) * 301 / 1000;
  static constexpr int max_digits10 = Digits * 301 / 1000 + 2;
  static constexpr int max_exponent = bias + 1;
  static constexpr int min_exponent = 3 - max_exponent;
  static constexpr int max_exponent10 = max_exponent * 301 / 1000;
  static constexpr int min_exponent10 = (min_exponent - 1) * 301 / 1000;

  static constexpr T min() noexcept { return of(unit); }
  static constexpr T max() noexcept { return of(top - 1); }
  static constexpr T lowest() noexcept { return of(0x8000U + top - 1); }
  static constexpr T epsilon() noexcept { return of((bias + 1 - Digits) * unit); }
  static constexpr T round_error() noexcept { return of((bias - 1) * unit); }
  static constexpr T infinity() noexcept { return of(top); }
  static constexpr T quiet_NaN() noexcept { return of(top + unit / 2); }
  static constexpr T signaling_NaN() noexcept { return of(top + unit / 4); }
  static constexpr T denorm_min() noexcept { return of(1); }
};

}  // namespace detail

/// IEEE 754 binary16. Converts from any number, rounding to nearest, and to float exactly.
struct half {
  std::uint16_t bits;

  half() = default;
  template <class Number>
  requires std::is_arithmetic_v<Number>
  constexpr half(Number value)
      : bits(detail::float_to_half_bits(detail::float_before_rounding(value))) {}
  constexpr operator float() const { return detail::half_bits_to_float(bits); }
};

/// The upper 16 bits of a float. Converts as `half` does.
struct bfloat16 {
  std::uint16_t bits;

  bfloat16() = default;
  template <class Number>
  requires std::is_arithmetic_v<Number>
  constexpr bfloat16(Number value)
      : bits(detail::float_to_bfloat16_bits(detail::float_before_rounding(value))) {}
  constexpr operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

}  // namespace quoin

template <>
class std::numeric_limits<quoin::half> : public quoin::detail::Float16Limits<quoin::half, 11> {};
template <>
class std::numeric_limits<quoin::bfloat16>
    : public quoin::detail::Float16Limits<quoin::bfloat16, 8> {};
