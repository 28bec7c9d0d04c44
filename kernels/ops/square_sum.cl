// A sum of squares that neither overflows, underflows nor drifts, with no wider type to lean on.
// Floats too small to be normal are read and written by their bits, as a device may flush them.
#include "runtime/formats.cl"

#if USES_DOUBLE
#define BIAS 1023
#define UPPER_HALF(value) as_double(as_ulong(value) >> 27 << 27)
#define EXPONENT_OF(value) ((int)(as_ulong(value) >> 52) & 0x7FF)
#define POWER_OF_TWO(n) as_double((ulong)max((n) + BIAS, 0) << 52)
#else
#define BIAS 127
#define UPPER_HALF(value) as_float(as_uint(value) >> 12 << 12)
#define EXPONENT_OF(value) ((int)(as_uint(value) >> 23) & 0xFF)
#define POWER_OF_TWO(n) as_float((uint)max((n) + BIAS, 0) << 23)
#endif

// Beside a value with a larger biased exponent than this, subnormals count for nothing.
#define TINY_EXPONENT 64

// Stands for (sum + error) * 4^(exponent - BIAS). No value in it has a larger biased exponent,
// except that `exponent` stops where 2^(BIAS - exponent) is still a normal number.
typedef struct {
  real sum;
  real error;
  int exponent;
} SquareSum;

INLINE SquareSum no_squares(void) {
  const SquareSum none = {0, 0, 1};
  return none;
}

// value * 2^(BIAS - exponent)
INLINE real scaled(const real value, const int exponent) {
  return value * POWER_OF_TWO(BIAS - exponent);
}

INLINE real scaled_by_bits(const real value, const int exponent) {
#if !USES_DOUBLE
  if (EXPONENT_OF(value) == 0) {
    const float size = (float)(as_uint(value) & 0x7FFFFF) * POWER_OF_TWO(-22 - exponent);
    return as_float(as_uint(size) | (as_uint(value) & 0x80000000u));
  }
#endif
  return scaled(value, exponent);
}

INLINE void raise_exponent(SquareSum* total, const int exponent) {
  // Never quite zero, which would turn an infinite sum into NaN.
  const real factor = POWER_OF_TWO(max(2 * (total->exponent - exponent), 1 - BIAS));
  total->sum *= factor;
  total->error *= factor;
  total->exponent = exponent;
}

// Scales `count` values, at most MAX_VALUES. One branch serves them all.
#define MAX_VALUES 8
INLINE void scale_values(const int count, real* values, const int exponent) {
  if (exponent <= TINY_EXPONENT) {
    UNROLL
    for (int i = 0; i < MAX_VALUES; ++i) {
      if (i < count) values[i] = scaled_by_bits(values[i], exponent);
    }
  } else {
    UNROLL
    for (int i = 0; i < MAX_VALUES; ++i) {
      if (i < count) values[i] = scaled(values[i], exponent);
    }
  }
}

// Only `chain` squares are added with plain rounding, which bounds the error however many follow.
INLINE void add_squares(const int count, const int chain, SquareSum* total, real* values) {
  real largest = 0;
  UNROLL
  for (int i = 0; i < MAX_VALUES; ++i) {
    if (i < count) largest = fmax(largest, fabs(values[i]));
  }
  if (EXPONENT_OF(largest) > total->exponent) {
    raise_exponent(total, min(EXPONENT_OF(largest) + 4, 2 * BIAS - 1));  // with room, so it is rare
  }
  scale_values(count, values, total->exponent);
  real term = 0;
  UNROLL
  for (int i = 0; i < MAX_VALUES; ++i) {
    if (i < count) term = (i % chain == 0 ? 0 : term) + values[i] * values[i];
    if (i < count && ((i + 1) % chain == 0 || i + 1 == count))
      add_compensated(&total->sum, &total->error, term);
  }
}

INLINE SquareSum joined(SquareSum a, SquareSum b) {
  const int exponent = max(a.exponent, b.exponent);
  raise_exponent(&a, exponent);
  raise_exponent(&b, exponent);
  add_compensated(&a.sum, &a.error, b.sum);
  a.error += b.error;
  return a;
}

// c - a * b, where those nearly cancel. Some drivers cannot link fma, and others emulate it slowly.
INLINE real residual(const real c, const real a, const real b) {
#if IS_NVIDIA
  return fma(-a, b, c);
#else
  const real a_high = UPPER_HALF(a), a_low = a - a_high, b_high = UPPER_HALF(b), b_low = b - b_high;
  return c - a_high * b_high - a_high * b_low - a_low * b_high - a_low * b_low;
#endif
}

// The norm, times 2^(BIAS - exponent). OpenCL's sqrt may be 3 units off; a Newton step mends that.
INLINE real scaled_root(const SquareSum total) {
  if (total.sum == 0 || !isfinite(total.sum)) return total.sum;
  const real guess = sqrt(total.sum);
  return guess + (residual(total.sum, guess, guess) + total.error) / (2 * guess);
}

INLINE real root(const SquareSum total) {
  const real size = scaled_root(total);
#if !USES_DOUBLE
  if (total.exponent <= TINY_EXPONENT) {
    const float units = size * POWER_OF_TWO(total.exponent + 22);  // of the smallest subnormal
    if (units < 0x1p23f) return as_float((uint)rint(units));
  }
#endif
  return size * POWER_OF_TWO(total.exponent - BIAS);
}

// Stands for value * 2^(exponent - BIAS).
typedef struct {
  real value;
  real reciprocal;
  int exponent;
} Divisor;

// max(norm, epsilon), where epsilon is scaled as a norm is.
INLINE Divisor divisor_of(const SquareSum total, const real epsilon, const int epsilon_exponent) {
  Divisor by = {scaled_root(total), 0, total.exponent};
  // Half the shift goes to each side, so that neither leaves the range.
  const int shift = clamp(epsilon_exponent - total.exponent, 2 - 2 * BIAS, 2 * BIAS - 2);
  if (by.value * POWER_OF_TWO(-shift / 2) < epsilon * POWER_OF_TWO(shift - shift / 2)) {
    by.value = epsilon;
    by.exponent = epsilon_exponent;
  }
  by.reciprocal = 1 / by.value;
  return by;
}

// The correction makes a quotient as good as a true division's, at a fraction of the cost.
INLINE void divide_values(const int count, real* values, const Divisor by, const bool corrects) {
  scale_values(count, values, by.exponent);
  UNROLL
  for (int i = 0; i < MAX_VALUES; ++i) {
    if (i >= count) break;
    const real guess = values[i] * by.reciprocal;
    values[i] = corrects && guess != 0
                    ? guess + residual(values[i], guess, by.value) * by.reciprocal
                    : guess;
  }
}
