// What a scatter's picks leave for one element, whichever work-item is first.
//
// A tally starts as zeros. Its first word takes the picks' highest rank, which if the scatter ADDS
// is a value's exponent. Then come the LIMBS of a sum in fixed point, whose order cannot matter.
#include "ops/values.cl"

#if IN_LOCAL
typedef local uint* Tally;
#else
typedef global uint* Tally;
#endif

#if USES_DOUBLE
#define DIGITS 53
#define BIAS 1023
#define BITS_OF(value) as_ulong(value)
#else
#define DIGITS 24
#define BIAS 127
#define BITS_OF(value) (ulong) as_uint(value)
#endif
#define NOT_FINITE (2 * BIAS + 1)
// The largest term ends just below the last limb, which has room for the carries.
#define FRACTION (32 * (LIMBS - 1))

INLINE void add_bits(const Tally limbs, const ulong bits, const int shift, const bool subtracts) {
  uint carry = 0;
  UNROLL
  for (int i = 0; i < LIMBS; ++i) {
    const int up = shift - 32 * i;
    const uint digit = (up >= 32 || up <= -64 ? 0 : (uint)(up >= 0 ? bits << up : bits >> -up));
    const uint step = digit + carry;
    carry = step < digit;
    if (step == 0) continue;
    const uint before = atomic_add(limbs + i, subtracts ? -step : step);
    carry = subtracts ? before < step : before + step < step;
  }
}

#if !ADDS
#elif IS_INTEGER(TYPE)
INLINE uint rank_of(const Value term) { return 1; }
INLINE void add_term(const Tally tally, const Value term) { add_bits(tally + 1, term, 0, false); }
INLINE Value total_of(const Tally tally, const Value start) {
  return plus(start, upsample(tally[2], tally[1]));
}
#else
INLINE uint rank_of(const real term) {
  return max((uint)(BITS_OF(fabs(term)) >> (DIGITS - 1)), 1u);
}

INLINE void add_term(const Tally tally, const real term) {
  const uint top = tally[0], rank = rank_of(term);
  if (top != NOT_FINITE) {
    add_bits(tally + 1, BITS_OF(fabs(term)) - ((ulong)(rank - 1) << (DIGITS - 1)),
             FRACTION - DIGITS - (int)(top - rank), signbit(term));
  } else if (rank == NOT_FINITE) {
    atomic_or(tally + 1, isnan(term) ? 3 : term > 0 ? 1 : 2);
  }
}

INLINE real total_of(const Tally tally, const real start) {
  if (tally[0] == NOT_FINITE)
    return start + (tally[1] == 3 ? NAN : tally[1] == 1 ? INFINITY : -INFINITY);
  const bool is_negative = tally[LIMBS] >> 31;
  real sum = 0, error = 0, unit = is_negative ? -1 : 1;
  uint carry = is_negative;
  UNROLL
  for (int i = 0; i < LIMBS; ++i) {
    const uint limb = (is_negative ? ~tally[1 + i] : tally[1 + i]) + carry;
    carry &= limb == 0;
    add_compensated(&sum, &error, (limb & 0xFFFF) * unit);
    add_compensated(&sum, &error, (limb & 0xFFFF0000) * unit);
    unit *= REAL(0x1p32);
  }
  const int scale = (int)tally[0] - BIAS + 1 - FRACTION;
  sum = ldexp(sum, scale);
  error = ldexp(error, scale);
  add_compensated(&sum, &error, start);
  return corrected(sum, error);
}
#endif

#if ADDS
INLINE Value term_at(global const uchar* values, const long at) {
  return decoded(TYPE, load_pack(TYPE, 1, values, at), 0);
}

INLINE void add_total(global uchar* out, const long at, const Tally tally) {
  Pack pack = zero_pack();
  encode(TYPE, &pack, 0, total_of(tally, term_at(out, at)));
  store_pack(TYPE, 1, out, at, pack);
}
#endif
