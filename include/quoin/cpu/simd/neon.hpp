// Vectors for 64-bit Arm, and the kernels compiled over them.
#pragma once

#include "quoin/cpu/simd/kernels/arguments.hpp"

#if defined(QUOIN_NEON)
#include <arm_neon.h>

namespace quoin::detail::cpu::neon {

inline constexpr int registers = 32;
inline constexpr int tile_rows = 5;
inline constexpr int tile_vectors = 4;
inline constexpr bool multiplies_by_lane = true;

struct Floats {
  static constexpr int width = 4;
  float32x4_t lanes;
};

struct Doubles {
  static constexpr int width = 2;
  float64x2_t lanes;
};

QUOIN_INLINE Floats splat(float value) { return {vdupq_n_f32(value)}; }
QUOIN_INLINE Doubles splat(double value) { return {vdupq_n_f64(value)}; }

QUOIN_INLINE Floats load(const float* from) { return {load_bits<float32x4_t>(from)}; }
QUOIN_INLINE Doubles load(const double* from) { return {load_bits<float64x2_t>(from)}; }
QUOIN_INLINE Floats load(const half* from) { return {vcvt_f32_f16(load_bits<float16x4_t>(from))}; }
QUOIN_INLINE Floats load(const UpperHalf* from) {
  return {vreinterpretq_f32_u32(vshll_n_u16(load_bits<uint16x4_t>(from), 16))};
}

// Arm cores notice a stream of whole-line writes by themselves.
QUOIN_INLINE void store(float* to, Floats x, bool /*streams*/ = false) { store_bits(to, x.lanes); }
QUOIN_INLINE void store(double* to, Doubles x, bool /*streams*/ = false) {
  store_bits(to, x.lanes);
}
QUOIN_INLINE void store(half* to, Floats x, bool /*streams*/ = false) {
  store_bits(to, vcvt_f16_f32(x.lanes));
}
QUOIN_INLINE void store(UpperHalf* to, Floats x, bool /*streams*/ = false) {
  store_bits(to, vshrn_n_u32(vreinterpretq_u32_f32(x.lanes), 16));
}
QUOIN_INLINE void finish_streaming() {}

QUOIN_INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
  return {vfmaq_f32(c.lanes, a.lanes, b.lanes)};
}
QUOIN_INLINE Doubles multiply_add(Doubles a, Doubles b, Doubles c) {
  return {vfmaq_f64(c.lanes, a.lanes, b.lanes)};
}

QUOIN_INLINE float sum_lanes(Floats x) { return vaddvq_f32(x.lanes); }
QUOIN_INLINE double sum_lanes(Doubles x) { return vaddvq_f64(x.lanes); }

QUOIN_INLINE Doubles widen_low(Floats x) { return {vcvt_f64_f32(vget_low_f32(x.lanes))}; }
QUOIN_INLINE Doubles widen_high(Floats x) { return {vcvt_high_f64_f32(x.lanes)}; }
QUOIN_INLINE Floats narrow(Doubles low, Doubles high) {
  return {vcvt_high_f32_f64(vcvt_f32_f64(low.lanes), high.lanes)};
}

QUOIN_INLINE Floats swap_neighbours(Floats x) { return {vrev64q_f32(x.lanes)}; }
QUOIN_INLINE Doubles swap_neighbours(Doubles x) { return {vextq_f64(x.lanes, x.lanes, 1)}; }

QUOIN_INLINE Floats if_less(Floats a, Floats b, Floats then, Floats otherwise) {
  return {vbslq_f32(vcltq_f32(a.lanes, b.lanes), then.lanes, otherwise.lanes)};
}
QUOIN_INLINE Doubles if_less(Doubles a, Doubles b, Doubles then, Doubles otherwise) {
  return {vbslq_f64(vcltq_f64(a.lanes, b.lanes), then.lanes, otherwise.lanes)};
}
QUOIN_INLINE Floats if_equal(Floats a, Floats b, Floats then, Floats otherwise) {
  return {vbslq_f32(vceqq_f32(a.lanes, b.lanes), then.lanes, otherwise.lanes)};
}
QUOIN_INLINE Doubles if_equal(Doubles a, Doubles b, Doubles then, Doubles otherwise) {
  return {vbslq_f64(vceqq_f64(a.lanes, b.lanes), then.lanes, otherwise.lanes)};
}
QUOIN_INLINE Floats square_root(Floats x) { return {vsqrtq_f32(x.lanes)}; }
QUOIN_INLINE Doubles square_root(Doubles x) { return {vsqrtq_f64(x.lanes)}; }
QUOIN_INLINE Floats with_sign(Floats size, Floats sign) {
  return {vbslq_f32(vdupq_n_u32(INT32_MAX), size.lanes, sign.lanes)};
}
QUOIN_INLINE Doubles with_sign(Doubles size, Doubles sign) {
  return {vbslq_f64(vdupq_n_u64(INT64_MAX), size.lanes, sign.lanes)};
}
QUOIN_INLINE Floats exponent_of(Floats x) {
  return {
      vcvtq_f32_s32(vsubq_s32(vshrq_n_s32(vreinterpretq_s32_f32(x.lanes), 23), vdupq_n_s32(127)))};
}
QUOIN_INLINE Floats nearest_integer(Floats x) { return {vrndnq_f32(x.lanes)}; }
QUOIN_INLINE Floats power_of_two(Floats exponent) {
  const int32x4_t biased = vaddq_s32(vcvtq_s32_f32(exponent.lanes), vdupq_n_s32(127));
  return {vreinterpretq_f32_s32(vshlq_n_s32(biased, 23))};
}

QUOIN_INLINE Floats round_to_upper_half(Floats x) {
  const uint32x4_t bits = vreinterpretq_u32_f32(x.lanes);
  const uint32x4_t odd = vandq_u32(vshrq_n_u32(bits, 16), vdupq_n_u32(1));
  const uint32x4_t rounded = vaddq_u32(vaddq_u32(bits, vdupq_n_u32(0x7FFF)), odd);
  return {vreinterpretq_f32_u32(vornq_u32(rounded, vceqq_f32(x.lanes, x.lanes)))};
}

/// Interleaves the lanes of the vectors' low halves, or of their high halves.
QUOIN_INLINE Floats zip(Floats a, Floats b, int high) {
  return {high != 0 ? vzip2q_f32(a.lanes, b.lanes) : vzip1q_f32(a.lanes, b.lanes)};
}
QUOIN_INLINE Doubles zip(Doubles a, Doubles b, int high) {
  return {high != 0 ? vzip2q_f64(a.lanes, b.lanes) : vzip1q_f64(a.lanes, b.lanes)};
}

#include "quoin/cpu/simd/kernels/all.inl"

}  // namespace quoin::detail::cpu::neon
#endif
