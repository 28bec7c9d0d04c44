// The Value that arithmetic on TYPE is done in, which is real or an integer, and elements as such.
#include "runtime/formats.cl"

#define IS_INTEGER(type) (KIND(type) == INTEGER_KIND || KIND(type) == NATURAL_KIND)

#if IS_INTEGER(TYPE)
#if KIND(TYPE) == INTEGER_KIND
typedef long Value;
#define LOWEST LONG_MIN
#define HIGHEST LONG_MAX
#else
typedef ulong Value;
#define LOWEST 0
#define HIGHEST ULONG_MAX
#endif
#else
typedef real Value;
#define LOWEST -INFINITY
#define HIGHEST INFINITY
#endif

INLINE long extended(const int type, const ulong bits) {
  const int unused = 64 - 8 * BYTES(type);
  return KIND(type) == INTEGER_KIND ? (long)(bits << unused) >> unused : bits << unused >> unused;
}

// Of any type, as bits.
INLINE ulong bits_at(const int type, const Pack pack, const int i) {
  if (BYTES(type) == 8) return upsample(pack.words[(2 * i + 1) % 8], pack.words[2 * i % 8]);
  return pack.words[i * BYTES(type) / 4] >> i * BYTES(type) % 4 * 8 &
         UINT_MAX >> (32 - 8 * BYTES(type));
}

INLINE void set_bits(const int type, Pack* pack, const int i, const ulong bits) {
  pack->words[i * BYTES(type) / 4 % 8] |= ((uint)bits & UINT_MAX >> (32 - 8 * min(BYTES(type), 4)))
                                          << i * BYTES(type) % 4 * 8;
  if (BYTES(type) == 8) pack->words[(2 * i + 1) % 8] = (uint)(bits >> 32);
}

INLINE Value decoded(const int type, const Pack pack, const int i) {
  if (type == BOOLEAN) return (uint)bits_at(type, pack, i) != 0;
  if (IS_INTEGER(type)) return extended(type, bits_at(type, pack, i));
  return value_at(type, pack, i);
}

INLINE void encode(const int type, Pack* pack, const int i, const Value value) {
  if (IS_INTEGER(type)) {
    set_bits(type, pack, i, type == BOOLEAN ? (ulong)(value != 0) : (ulong)value);
  } else {
    set_value(type, pack, i, value);
  }
}

// A real sum keeps what it drops in `error`. Integers wrap.
INLINE void add_value(Value* sum, Value* error, const Value term) {
#if IS_INTEGER(TYPE)
  *sum = (ulong)*sum + term;
#else
  add_compensated(sum, error, term);
#endif
}

INLINE Value plus(const Value a, const Value b) {
#if IS_INTEGER(TYPE)
  return (ulong)a + b;
#else
  return a + b;
#endif
}

INLINE Value corrected(const Value sum, const Value error) {
#if IS_INTEGER(TYPE)
  return sum;
#else
  return isfinite(sum) ? sum + error : sum;
#endif
}
