// Writes values to their indices, or ADDS them, with a result that does not depend on which
// work-item is first. Each stage is a launch, and a work-item has one pick.
//
// Of the picks that share an element, the first to claim it in a table is its owner, and all of
// them work on the owner's tally. That has their highest rank: the pick's number, or if it ADDS,
// its value's exponent. Then come the LIMBS of a sum in fixed point, whose order cannot matter.
#include "ops/nest.cl"
#include "ops/values.cl"
#include "runtime/fault.cl"

enum { CLEAR, CLAIM, ADD, FINISH };

SHARED typedef struct {
  long stage;
  long first_pick;
  long picks;
  Offsets origin;
  long indices_origin;
  long choices;
  long choice_stride;
  long lowest;  // of the offsets in `out`
  long places;  // in the table; a power of two if it is hashed
  long is_hashed;
} ScatterArguments;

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

typedef struct {
  long index;
  long to;
  long from;
} Pick;

INLINE Pick pick_numbered(const long number, global const long* indices, const Nest* picks,
                          const Nest* in_indices, const ScatterArguments* p) {
  const Offsets at = offsets_of(DEPTH, picks, p->first_pick + number);
  const long index = indices[p->indices_origin +
                             offsets_by(DEPTH, picks, in_indices, p->first_pick + number).from];
  const ulong choice = index < 0 ? index + p->choices : index;
  const Pick pick = {index, p->origin.to + at.to + choice * p->choice_stride,
                     p->origin.from + at.from};
  return pick;
}

INLINE void add_bits(global uint* limbs, const ulong bits, const int shift, const bool subtracts) {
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
INLINE uint rank_of(const Value term) { return 0; }
INLINE void add_term(global uint* tally, const Value term) { add_bits(tally + 1, term, 0, false); }
INLINE Value total_of(global const uint* tally, const Value start) {
  return plus(start, upsample(tally[2], tally[1]));
}
#else
INLINE uint rank_of(const real term) {
  return max((uint)(BITS_OF(fabs(term)) >> (DIGITS - 1)), 1u);
}

INLINE void add_term(global uint* tally, const real term) {
  const uint top = tally[0], rank = rank_of(term);
  if (top != NOT_FINITE) {
    add_bits(tally + 1, BITS_OF(fabs(term)) - ((ulong)(rank - 1) << (DIGITS - 1)),
             FRACTION - DIGITS - (int)(top - rank), signbit(term));
  } else if (rank == NOT_FINITE) {
    atomic_or(tally + 1, isnan(term) ? 3 : term > 0 ? 1 : 2);
  }
}

INLINE real total_of(global const uint* tally, const real start) {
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

// `words` has the table, and then the tallies.
KERNEL void scatter(global uchar* out, global const uchar* values, global const long* indices,
                    global uint* words, global uint* owners, global Fault* faults,
                    const long own_fault, const Nest picks, const Nest in_indices,
                    const ScatterArguments p) {
  const long self = get_global_id(0);
  if (p.stage == CLEAR && 4 * self < p.places + p.picks * (1 + LIMBS))
    ((global uint4*)words)[self] = 0;
  if (p.stage == CLEAR || self >= p.picks) return;
  uint owner = p.stage == CLAIM ? self : owners[self];
  if (p.stage == FINISH && owner != self) return;
  const Pick own = pick_numbered(self, indices, &picks, &in_indices, &p);
  if (own.index < -p.choices || own.index >= p.choices) {
    report(faults + own_fault, own.index, p.choices);
    owners[self] = owner;
    return;
  }

  if (p.stage == CLAIM) {
    // Neighbours in `out` stay neighbours in the table.
    ulong place = own.to - p.lowest;
    if (p.is_hashed) place = (place / 8 * 0x9E3779B97F4A7C15 >> 32) + place % 8;
    for (;; place += 9) {
      const uint holder =
          atomic_cmpxchg(words + (p.is_hashed ? place & (p.places - 1) : place), 0, (uint)self + 1);
      owner = holder == 0 ? self : holder - 1;
      if (holder == 0 || !p.is_hashed) break;
      if (pick_numbered(owner, indices, &picks, &in_indices, &p).to == own.to) break;
    }
    owners[self] = owner;
  }
  global uint* const tally = words + p.places + (long)owner * (1 + LIMBS);
#if ADDS
  const Value value = decoded(
      TYPE,
      p.stage == FINISH ? load_pack(TYPE, 1, out, own.to) : load_pack(TYPE, 1, values, own.from),
      0);
  if (p.stage == CLAIM) atomic_max(tally, rank_of(value));
  if (p.stage == ADD) add_term(tally, value);
  if (p.stage == FINISH) {
    Pack pack = zero_pack();
    encode(TYPE, &pack, 0, total_of(tally, value));
    store_pack(TYPE, 1, out, own.to, pack);
  }
#else
  if (p.stage == CLAIM && owner != self) atomic_max(tally, (uint)self);
  if (p.stage == FINISH) {
    const long last = p.first_pick + max(*tally, owner);
    store_pack(TYPE, 1, out, own.to,
               load_pack(TYPE, 1, values, p.origin.from + offsets_of(DEPTH, &picks, last).from));
  }
#endif
}
