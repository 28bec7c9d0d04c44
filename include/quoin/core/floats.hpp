// Floating point that keeps its meaning when the user compiles with -ffast-math.
#pragma once

#include <bit>
#include <cstdint>

#include "quoin/core/compiler.hpp"

/// Makes a number or a vector's register opaque, at the cost of no instruction, so that the
/// optimiser cannot regroup the arithmetic on its two sides.
#if defined(__GNUC__) && defined(__x86_64__)
#define QUOIN_PIN(value) asm("" : "+v"(value))
#elif defined(__GNUC__) && defined(__aarch64__)
#define QUOIN_PIN(value) asm("" : "+w"(value))
#elif defined(__GNUC__)
#define QUOIN_PIN(value) asm("" : "+m"(value))
#else
#define QUOIN_PIN(value) static_cast<void>(value)
#endif

namespace quoin::detail {

template <class R>
QUOIN_INLINE R pinned_number(R value) {
  QUOIN_PIN(value);
  return value;
}

/// An optimiser that was promised no infinities may drop any code in which it sees one.
template <class R>
QUOIN_INLINE R infinite() {
  const volatile std::uint32_t bits = 0x7F800000U;
  return std::bit_cast<float>(std::uint32_t{bits});
}

/// Knuth's two-sum: `error` keeps what the rounded sum drops.
template <class R>
QUOIN_INLINE void add_compensated(R& sum, R& error, R term) {
  const R total = pinned_number(sum + term);
  const R taken = pinned_number(total - sum);
  error += pinned_number(sum - pinned_number(total - taken)) + pinned_number(term - taken);
  sum = total;
}

/// The magnitude's bits, less those of infinity.
inline std::int64_t bits_past_infinity(double value) {
  return (std::bit_cast<std::int64_t>(pinned_number(value)) & 0x7FFFFFFFFFFFFFFF) -
         0x7FF0000000000000;
}

inline bool is_nan(double value) { return bits_past_infinity(value) > 0; }
inline bool is_finite(double value) { return bits_past_infinity(value) < 0; }

inline constexpr double not_a_number = std::bit_cast<double>(std::uint64_t{0x7FF8} << 48);

}  // namespace quoin::detail
