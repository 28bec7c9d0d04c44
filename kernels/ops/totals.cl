// The Total of some values, as FOLD says, in a form that is not lost by overflow or underflow.
//
// Defined by the host: FOLD.
#include "ops/formula.cl"

#define SUM 1
#define PRODUCT 2
#define LARGEST 3
#define IDENTITY (FOLD == SUM ? 0 : FOLD == PRODUCT ? 1 : FOLD == LARGEST ? LOWEST : HIGHEST)
#define IS_REAL_SUM (FOLD == SUM && !IS_INTEGER(TYPE))
#define IS_REAL_PRODUCT (FOLD == PRODUCT && !IS_INTEGER(TYPE))

INLINE Value folded(const Value a, const Value b) {
  if (FOLD == PRODUCT) return IS_INTEGER(TYPE) ? (Value)((ulong)a * (ulong)b) : a * b;
  return FOLD == SUM ? plus(a, b) : FOLD == LARGEST ? op_maximum(a, b, 0) : op_minimum(a, b, 0);
}

#if IS_REAL_SUM
// The sum in x, and in y the sum of the shrunk values, which counts only where x is not finite.
#if USES_DOUBLE
typedef double2 Total;
#else
typedef float2 Total;
#endif

INLINE Total total_of(const real sum) { return (Total)(sum, sum * SHRINK); }
INLINE Total both(const Total a, const Total b) { return a + b; }
INLINE real value_of(const Total total) { return isfinite(total.x) ? total.x : total.y * GROW; }

#elif IS_REAL_PRODUCT
// Stands for fraction * 2^exponent, with the exponent in x and the fraction's bits in y. It is a
// vector since unrolled loops copy it, and Mesa 25.0 would drop the stores to a struct.
typedef long2 Total;

// Moves a power of two from x to `exponent`. A normal x is left between 1/2 and 8, and the product
// of any four is normal. With its last two bits fixed, the exponent's field stays off both ends.
#if USES_DOUBLE
#define TOP_EXPONENT 1000
INLINE long bits_of_fraction(const real fraction) { return as_long(fraction); }
INLINE real power_of_two(const int n) { return as_double((ulong)(n + 1023) << 52); }
INLINE int coarse_exponent(const real x) { return (((int)(as_ulong(x) >> 52) & 0x7FC) | 2) - 1024; }
#else
#define TOP_EXPONENT 100
INLINE long bits_of_fraction(const real fraction) { return as_uint(fraction); }
INLINE real power_of_two(const int n) { return as_float((uint)(n + 127) << 23); }
INLINE int coarse_exponent(const real x) { return (((int)(as_uint(x) >> 23) & 0xFC) | 2) - 128; }
#endif

INLINE real fraction_of(const real x, int* exponent) {
  const int own = coarse_exponent(x);
  *exponent += own;
  return x * power_of_two(-own);
}

INLINE Total scaled_total(const real product, const long exponent) {
  int own = 0;
  const real fraction = fraction_of(product, &own);
  return (Total)(exponent + own, bits_of_fraction(fraction));
}

INLINE Total total_of(const real product) { return scaled_total(product, 0); }

INLINE Total both(const Total a, const Total b) {
  return scaled_total(VALUE_OF_BITS(a.y) * VALUE_OF_BITS(b.y), a.x + b.x);
}

// In two steps, of which only the second rounds.
INLINE real value_of(const Total total) {
  const int exponent = clamp(total.x, -2L * TOP_EXPONENT, 2L * TOP_EXPONENT);
  return VALUE_OF_BITS(total.y) * power_of_two(exponent / 2) *
         power_of_two(exponent - exponent / 2);
}

#else
typedef Value Total;

INLINE Total total_of(const Value value) { return value; }
INLINE Total both(const Total a, const Total b) { return folded(a, b); }
INLINE Value value_of(const Total total) { return total; }
#endif
