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
constexpr float narrow_to_odd(double value) {
  constexpr double largest = std::numeric_limits<float>::max();
  if (value > largest) return static_cast<float>(largest);  // which both types round to infinity
  if (value < -largest) return static_cast<float>(-largest);
  const auto nearest = static_cast<float>(value);
  const double back = std::is_constant_evaluated() ? nearest : pinned_number(nearest);
  if (!(back < value || back > value)) return nearest;
  const bool grew = value > 0 ? back > value : back < value;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - (grew ? 1U : 0U)) | 1U);
}

template <class Number>
constexpr float float_before_rounding(Number value) {
  if constexpr (std::is_floating_point_v<Number> && !std::is_same_v<Number, float>) {
    return narrow_to_odd(static_cast<double>(value));
  } else {
    return static_cast<float>(value);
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
