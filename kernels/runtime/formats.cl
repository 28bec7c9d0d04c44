// Each real format's decoder and encoder, for the value numbered `i` of a pack. A pack that is
// encoded into starts as zeros. 16-bit values are never computed with, so no device needs
// cl_khr_fp16.
#include "runtime/intrinsics.cl"

// Narrows with "round to odd", after which a second rounding to 16 bits equals a single one.
INLINE float before_rounding(const real value) {
#if USES_DOUBLE
  const float nearest = (float)value;
  if (!islessgreater((real)nearest, value)) return nearest;
  return as_float((as_uint(nearest) - (fabs((real)nearest) > fabs(value) ? 1 : 0)) | 1);
#else
  return value;
#endif
}

#if IS_CPU
// PoCL's own conversions branch so much that a kernel full of them takes ten seconds to build.
INLINE float half_to_float(const ushort bits) {
  const uint size = bits & 0x7FFF;
  const uint normal = (size << 13) + (size >= 0x7C00 ? 0x70000000 : 0x38000000);
  return as_float((bits & 0x8000u) << 16 |
                  select(normal, as_uint((int)size * 0x1p-24f), (uint)(size < 0x400)));
}

INLINE uint float_to_half(const float value) {
  const uint size = as_uint(value) & 0x7FFFFFFF;
  const uint normal = min((size - 0x38000000 + 0xFFF + (size >> 13 & 1)) >> 13, 0x7C00u);
  const uint subnormal = as_uint(as_float(size) + 0.5f) - 0x3F000000;  // the sum does the rounding
  const uint finite = select(normal, subnormal, (uint)(size < 0x38800000));
  return (as_uint(value) >> 16 & 0x8000) | finite | (uint)(size > 0x7F800000) << 9;
}
#else
INLINE float half_to_float(const ushort bits) { return vload_half(0, (private const half*)&bits); }

INLINE uint float_to_half(const float value) {
  ushort bits;
  vstore_half_rte(value, 0, (private half*)&bits);
  return bits;
}
#endif

INLINE real decode_float32(const Pack pack, const int i) { return as_float(pack.words[i]); }

INLINE void encode_float32(Pack* pack, const int i, const real value) {
  pack->words[i] = as_uint((float)value);
}

// Only a kernel that USES_DOUBLE meets these two.
INLINE real decode_float64(const Pack pack, const int i) {
#if USES_DOUBLE
  return as_double(upsample(pack.words[(2 * i + 1) % 8], pack.words[2 * i % 8]));
#else
  return 0;
#endif
}

INLINE void encode_float64(Pack* pack, const int i, const real value) {
#if USES_DOUBLE
  pack->words[2 * i % 8] = (uint)as_ulong(value);
  pack->words[(2 * i + 1) % 8] = (uint)(as_ulong(value) >> 32);
#endif
}

INLINE real decode_float16(const Pack pack, const int i) {
  return half_to_float((ushort)(pack.words[i / 2] >> i % 2 * 16));
}

INLINE void encode_float16(Pack* pack, const int i, const real value) {
  pack->words[i / 2] |= float_to_half(before_rounding(value)) << i % 2 * 16;
}

INLINE real decode_bfloat16(const Pack pack, const int i) {
  return as_float(i % 2 == 0 ? pack.words[i / 2] << 16 : pack.words[i / 2] & 0xFFFF0000u);
}

INLINE void encode_bfloat16(Pack* pack, const int i, const real value) {
  pack->words[i / 2] |= nearest_bfloat16(before_rounding(value), i % 2 == 1);
}

#define DECODE(id, number) \
  if (type == number) return decode_##id(pack, i);
#define ENCODE(id, number) \
  if (type == number) encode_##id(pack, i, value);

INLINE real value_at(const int type, const Pack pack, const int i) {
  REAL_FORMATS(DECODE)
  return 0;
}

INLINE void set_value(const int type, Pack* pack, const int i, const real value) {
  REAL_FORMATS(ENCODE)
}

INLINE real load_value(const int type, global const uchar* base, const long index) {
  return value_at(type, load_pack(type, 1, base, index), 0);
}

INLINE void store_value(const int type, global uchar* base, const long index, const real value) {
  Pack pack = zero_pack();
  set_value(type, &pack, 0, value);
  store_pack(type, 1, base, index, pack);
}
