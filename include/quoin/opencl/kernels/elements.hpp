// Generated from kernels/elements.cl by cmake/EmbedKernels.cmake. Do not edit.
#pragma once

#include "quoin/opencl/source.hpp"

namespace quoin::detail::opencl::kernels {
inline constexpr SourceFile elements{"elements", {}, R"quoin(// Loads, stores and conversions of each element type.
//
// A function's `type` and `count` are always constants, so its branches fold away. 16-bit values
// are only stored, never computed with, so no device needs cl_khr_fp16.
//
// Defined by the host: USES_DOUBLE, and GROUP, the size of a work-group.

#define FLOAT32 0
#define FLOAT64 1
#define FLOAT16 2
#define BFLOAT16 3

#define INLINE static inline __attribute__((always_inline))
// A GPU keeps an array in registers only if the loops over it are unrolled. A CPU's compiler is
// better left to decide, and builds several times faster.
#if defined(IS_CPU)
#define UNROLL
#else
#define UNROLL _Pragma("unroll")
#endif
#define ROLLED _Pragma("unroll 1")
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#define BYTES(type) ((type) == FLOAT64 ? 8 : (type) == FLOAT32 ? 4 : 2)
#define CEIL_DIV(value, divisor) (((value) + (divisor)-1) / (divisor))

#if USES_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
#define REAL(literal) literal
#else
typedef float real;
#define REAL(literal) literal##f
#endif

// Up to 32 bytes of elements, as they lie in memory.
typedef struct {
  uint words[8];
} Pack;

INLINE Pack zero_pack(void) {
  const Pack pack = {{0, 0, 0, 0, 0, 0, 0, 0}};
  return pack;
}

INLINE void set_four_words(Pack* pack, const int first, const uint4 words) {
  pack->words[first] = words.x;
  pack->words[first + 1] = words.y;
  pack->words[first + 2] = words.z;
  pack->words[first + 3] = words.w;
}

// The address must be a multiple of `bytes`, or of 16.
INLINE Pack load_bytes(const int bytes, global const uchar* from) {
  Pack pack = zero_pack();
  if (bytes == 1) pack.words[0] = *from;
  if (bytes == 2) pack.words[0] = *(global const ushort*)from;
  if (bytes == 4) pack.words[0] = *(global const uint*)from;
  if (bytes == 8) {
    const uint2 words = *(global const uint2*)from;
    pack.words[0] = words.x;
    pack.words[1] = words.y;
  }
  if (bytes >= 16) set_four_words(&pack, 0, ((global const uint4*)from)[0]);
  if (bytes == 32) set_four_words(&pack, 4, ((global const uint4*)from)[1]);
  return pack;
}

INLINE void store_bytes(const int bytes, global uchar* to, const Pack pack) {
  const uint* const w = pack.words;
  if (bytes == 1) *to = (uchar)w[0];
  if (bytes == 2) *(global ushort*)to = (ushort)w[0];
  if (bytes == 4) *(global uint*)to = w[0];
  if (bytes == 8) *(global uint2*)to = (uint2)(w[0], w[1]);
  if (bytes >= 16) ((global uint4*)to)[0] = (uint4)(w[0], w[1], w[2], w[3]);
  if (bytes == 32) ((global uint4*)to)[1] = (uint4)(w[4], w[5], w[6], w[7]);
}

INLINE Pack load_pack(const int type, const int count, global const uchar* base, const long index) {
  return load_bytes(count * BYTES(type), base + index * BYTES(type));
}

INLINE void store_pack(const int type, const int count, global uchar* base, const long index,
                       const Pack pack) {
  store_bytes(count * BYTES(type), base + index * BYTES(type), pack);
}

#if defined(IS_CPU)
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

INLINE uint float_to_bfloat16(const float value) {
  const uint bits = as_uint(value);
  return isnan(value) ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

INLINE real value_at(const int type, const Pack pack, const int i) {
#if USES_DOUBLE
  if (type == FLOAT64)
    return as_double(upsample(pack.words[(2 * i + 1) % 8], pack.words[2 * i % 8]));
#endif
  if (type == FLOAT32) return as_float(pack.words[i]);
  const uint word = pack.words[i / 2];
  if (type == BFLOAT16) return as_float(i % 2 == 0 ? word << 16 : word & 0xFFFF0000u);
  return half_to_float((ushort)(i % 2 == 0 ? word : word >> 16));
}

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

// The pack must start as zeros.
INLINE void set_value(const int type, Pack* pack, const int i, const real value) {
#if USES_DOUBLE
  if (type == FLOAT64) {
    pack->words[2 * i % 8] = (uint)as_ulong(value);
    pack->words[(2 * i + 1) % 8] = (uint)(as_ulong(value) >> 32);
  }
#endif
  if (type == FLOAT32) pack->words[i] = as_uint((float)value);
  if (type == FLOAT16) pack->words[i / 2] |= float_to_half(before_rounding(value)) << i % 2 * 16;
  if (type == BFLOAT16)
    pack->words[i / 2] |= float_to_bfloat16(before_rounding(value)) << i % 2 * 16;
}

INLINE real load_value(const int type, global const uchar* base, const long index) {
  return value_at(type, load_pack(type, 1, base, index), 0);
}

INLINE void store_value(const int type, global uchar* base, const long index, const real value) {
  Pack pack = zero_pack();
  set_value(type, &pack, 0, value);
  store_pack(type, 1, base, index, pack);
}

// Returns the remainder, and leaves the quotient. GPUs divide 32 bits several times faster.
INLINE long take_digit(long* number, const long base) {
  const long quotient = (*number | base) >> 32 == 0 ? (uint)*number / (uint)base : *number / base;
  const long digit = *number - quotient * base;
  *number = quotient;
  return digit;
}
)quoin"};
}
