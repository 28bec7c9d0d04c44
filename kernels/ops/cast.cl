// Converts a pack of elements of type FROM, each FROM_BYTES long, to type TO. Equal types are only
// moved, whatever they are.
#include "runtime/formats.cl"

#define PART_OF(type) ((type) == COMPLEX64 ? FLOAT32 : (type) == COMPLEX128 ? FLOAT64 : (type))
#define IS_SIGNED(type) (KIND(type) == INTEGER_KIND)
#define IS_INTEGER(type) (IS_SIGNED(type) || KIND(type) == NATURAL_KIND)

// Rounds toward zero, clamps to TO's range, and gives 0 for NaN.
INLINE ulong saturate(const real value) {
  const ulong highest = ULONG_MAX >> (64 - 8 * min(TO_BYTES, 8) + IS_SIGNED(TO));
  const long lowest = IS_SIGNED(TO) ? ~highest : 0;
  if (value >= (real)highest) return highest;
  if (value > (real)lowest) return IS_SIGNED(TO) ? (ulong)(long)value : (ulong)value;
  return value < 0 ? lowest : 0;
}

INLINE Pack integer_pack(const ulong bits) {
  Pack pack = zero_pack();
  pack.words[0] = (uint)bits;
  pack.words[1] = (uint)(bits >> 32);
  return pack;
}

// `count` is 1 unless both types are real.
INLINE Pack cast_pack(const int count, const Pack from) {
  Pack to = zero_pack();
#if TO == FROM
  to = from;
#elif IS_INTEGER(FROM)
  const int unused_bits = 64 - 8 * FROM_BYTES;
  const ulong bits = upsample(from.words[1], from.words[0]);
  const long extended = (long)(bits << unused_bits) >> unused_bits;
  if (IS_INTEGER(TO))
    return integer_pack(TO == BOOLEAN ? bits != 0 : IS_SIGNED(FROM) ? extended : bits);
  const bool is_negative = IS_SIGNED(FROM) && extended < 0;
  ulong size = is_negative ? -(ulong)extended : bits;
  if (TO_BYTES < 4) {  // rounds to odd, after which a second rounding equals a single one
    const ulong dropped = ULONG_MAX >> clz(size | 1) >> 24;
    size = (size | ((size & dropped) + dropped)) & ~dropped;
  }
  set_value(PART_OF(TO), &to, 0, is_negative ? -(real)size : (real)size);
#elif IS_INTEGER(TO)
  const real value = value_at(FROM, from, 0);
  to = integer_pack(TO == BOOLEAN ? value != 0 : saturate(value));
#else
  UNROLL
  for (int i = 0; i < 8; ++i) {
    if (i < (KIND(FROM) == COMPLEX_KIND ? 2 : count))
      set_value(PART_OF(TO), &to, i, value_at(PART_OF(FROM), from, i));
  }
#endif
  return to;
}
