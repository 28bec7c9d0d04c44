// Vectors for AVX-512 (F, BW, DQ and VL), and the kernels compiled over them.
#pragma once

#include "quoin/cpu/simd/kernels/arguments.hpp"
#include "quoin/cpu/simd/x86_targets.hpp"

#if defined(QUOIN_X86)
QUOIN_BEGIN_AVX512
namespace quoin::detail::cpu::avx512 {

inline constexpr int registers = 32;
inline constexpr int tile_rows = 6;
inline constexpr int tile_vectors = 4;
inline constexpr bool multiplies_by_lane = false;

struct Floats {
  static constexpr int width = 16;
  __m512 lanes;
};

struct Doubles {
  static constexpr int width = 8;
  __m512d lanes;
};

QUOIN_INLINE Floats splat(float value) { return {_mm512_set1_ps(value)}; }
QUOIN_INLINE Doubles splat(double value) { return {_mm512_set1_pd(value)}; }

QUOIN_INLINE __m256i load_32_bytes(const void* from) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}
QUOIN_INLINE void store_32_bytes(void* to, __m256i bytes, bool streams) {
  auto* const target = static_cast<__m256i*>(to);
  streams ? _mm256_stream_si256(target, bytes) : _mm256_storeu_si256(target, bytes);
}

QUOIN_INLINE Floats load(const float* from) { return {_mm512_loadu_ps(from)}; }
QUOIN_INLINE Doubles load(const double* from) { return {_mm512_loadu_pd(from)}; }
QUOIN_INLINE Floats load(const half* from) { return {_mm512_cvtph_ps(load_32_bytes(from))}; }
QUOIN_INLINE Floats load(const UpperHalf* from) {
  return {_mm512_castsi512_ps(_mm512_slli_epi32(_mm512_cvtepu16_epi32(load_32_bytes(from)), 16))};
}

QUOIN_INLINE void store(float* to, Floats x, bool streams = false) {
  streams ? _mm512_stream_ps(to, x.lanes) : _mm512_storeu_ps(to, x.lanes);
}
QUOIN_INLINE void store(double* to, Doubles x, bool streams = false) {
  streams ? _mm512_stream_pd(to, x.lanes) : _mm512_storeu_pd(to, x.lanes);
}
QUOIN_INLINE void store(half* to, Floats x, bool streams = false) {
  store_32_bytes(to, _mm512_cvtps_ph(x.lanes, _MM_FROUND_TO_NEAREST_INT), streams);
}
QUOIN_INLINE void store(UpperHalf* to, Floats x, bool streams = false) {
  const __m512i words = _mm512_srli_epi32(_mm512_castps_si512(x.lanes), 16);
  store_32_bytes(to, _mm512_cvtepi32_epi16(words), streams);
}
QUOIN_INLINE void finish_streaming() { _mm_sfence(); }

QUOIN_INLINE Floats load_first(const float* from, Index count) {
  return {_mm512_maskz_loadu_ps(static_cast<__mmask16>((1U << count) - 1), from)};
}
QUOIN_INLINE Doubles load_first(const double* from, Index count) {
  return {_mm512_maskz_loadu_pd(static_cast<__mmask8>((1U << count) - 1), from)};
}
QUOIN_INLINE void store_first(float* to, Floats x, Index count) {
  _mm512_mask_storeu_ps(to, static_cast<__mmask16>((1U << count) - 1), x.lanes);
}
QUOIN_INLINE void store_first(double* to, Doubles x, Index count) {
  _mm512_mask_storeu_pd(to, static_cast<__mmask8>((1U << count) - 1), x.lanes);
}

QUOIN_INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
  return {_mm512_fmadd_ps(a.lanes, b.lanes, c.lanes)};
}
QUOIN_INLINE Doubles multiply_add(Doubles a, Doubles b, Doubles c) {
  return {_mm512_fmadd_pd(a.lanes, b.lanes, c.lanes)};
}

QUOIN_INLINE float sum_lanes(Floats x) { return _mm512_reduce_add_ps(x.lanes); }
QUOIN_INLINE double sum_lanes(Doubles x) { return _mm512_reduce_add_pd(x.lanes); }
QUOIN_INLINE float largest_lane(Floats x) { return _mm512_reduce_max_ps(x.lanes); }

QUOIN_INLINE Doubles widen_low(Floats x) {
  return {_mm512_cvtps_pd(_mm512_castps512_ps256(x.lanes))};
}
QUOIN_INLINE Doubles widen_high(Floats x) {
  return {_mm512_cvtps_pd(_mm512_extractf32x8_ps(x.lanes, 1))};
}
QUOIN_INLINE Floats narrow(Doubles low, Doubles high) {
  return {_mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(low.lanes)),
                             _mm512_cvtpd_ps(high.lanes), 1)};
}

QUOIN_INLINE Floats swap_neighbours(Floats x) { return {_mm512_permute_ps(x.lanes, 0xB1)}; }
QUOIN_INLINE Doubles swap_neighbours(Doubles x) { return {_mm512_permute_pd(x.lanes, 0x55)}; }

QUOIN_INLINE Floats if_less(Floats a, Floats b, Floats then, Floats otherwise) {
  return {_mm512_mask_blend_ps(_mm512_cmp_ps_mask(a.lanes, b.lanes, _CMP_LT_OQ), otherwise.lanes,
                               then.lanes)};
}
QUOIN_INLINE Doubles if_less(Doubles a, Doubles b, Doubles then, Doubles otherwise) {
  return {_mm512_mask_blend_pd(_mm512_cmp_pd_mask(a.lanes, b.lanes, _CMP_LT_OQ), otherwise.lanes,
                               then.lanes)};
}
QUOIN_INLINE Floats if_equal(Floats a, Floats b, Floats then, Floats otherwise) {
  return {_mm512_mask_blend_ps(_mm512_cmp_ps_mask(a.lanes, b.lanes, _CMP_EQ_OQ), otherwise.lanes,
                               then.lanes)};
}
QUOIN_INLINE Doubles if_equal(Doubles a, Doubles b, Doubles then, Doubles otherwise) {
  return {_mm512_mask_blend_pd(_mm512_cmp_pd_mask(a.lanes, b.lanes, _CMP_EQ_OQ), otherwise.lanes,
                               then.lanes)};
}
#if !__FINITE_MATH_ONLY__  // which lets the compiler swap the operands
QUOIN_INLINE Floats most_or_second(Floats a, Floats b) { return {_mm512_max_ps(a.lanes, b.lanes)}; }
QUOIN_INLINE Floats least_or_second(Floats a, Floats b) {
  return {_mm512_min_ps(a.lanes, b.lanes)};
}
#endif
QUOIN_INLINE Floats square_root(Floats x) { return {_mm512_sqrt_ps(x.lanes)}; }
QUOIN_INLINE Doubles square_root(Doubles x) { return {_mm512_sqrt_pd(x.lanes)}; }
QUOIN_INLINE Floats with_sign(Floats size, Floats sign) {
  const __m512 rest = _mm512_castsi512_ps(_mm512_set1_epi32(INT32_MAX));
  return {_mm512_or_ps(_mm512_and_ps(rest, size.lanes), _mm512_andnot_ps(rest, sign.lanes))};
}
QUOIN_INLINE Doubles with_sign(Doubles size, Doubles sign) {
  const __m512d rest = _mm512_castsi512_pd(_mm512_set1_epi64(INT64_MAX));
  return {_mm512_or_pd(_mm512_and_pd(rest, size.lanes), _mm512_andnot_pd(rest, sign.lanes))};
}
QUOIN_INLINE Floats exponent_of(Floats x) { return {_mm512_getexp_ps(x.lanes)}; }
QUOIN_INLINE Floats nearest_integer(Floats x) {
  return {_mm512_roundscale_ps(x.lanes, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)};
}
QUOIN_INLINE Floats power_of_two(Floats exponent) {
  return {_mm512_scalef_ps(_mm512_set1_ps(1), exponent.lanes)};
}

QUOIN_INLINE Floats times_power_of_two(Floats x, Floats exponent) {
  return {_mm512_scalef_ps(x.lanes, exponent.lanes)};
}
QUOIN_INLINE Doubles times_power_of_two(Doubles x, Doubles exponent) {
  return {_mm512_scalef_pd(x.lanes, exponent.lanes)};
}

QUOIN_INLINE Floats round_to_upper_half(Floats x) {
  const __m512i bits = _mm512_castps_si512(x.lanes);
  const __m512i odd = _mm512_and_si512(_mm512_srli_epi32(bits, 16), _mm512_set1_epi32(1));
  return {_mm512_castsi512_ps(
      _mm512_mask_add_epi32(_mm512_set1_epi32(-1), _mm512_cmp_ps_mask(x.lanes, x.lanes, _CMP_ORD_Q),
                            _mm512_add_epi32(bits, _mm512_set1_epi32(0x7FFF)), odd))};
}

template <OneOf<half, bfloat16, UpperHalf> T>
QUOIN_INLINE Floats load_first(const T* from, Index count) {
  std::conditional_t<OneOf<T, half>, half, UpperHalf> staged[Floats::width];
  store_32_bytes(staged, _mm256_maskz_loadu_epi16(static_cast<__mmask16>((1U << count) - 1), from),
                 false);
  return load(staged);
}
template <OneOf<half, bfloat16, UpperHalf> T>
QUOIN_INLINE void store_first(T* to, Floats x, Index count) {
  std::conditional_t<OneOf<T, half>, half, UpperHalf> staged[Floats::width];
  store(staged, OneOf<T, bfloat16> ? round_to_upper_half(x) : x);
  _mm256_mask_storeu_epi16(to, static_cast<__mmask16>((1U << count) - 1), load_32_bytes(staged));
}

/// One whole line, which a streaming store writes at once.
QUOIN_INLINE void store_two(bfloat16* to, Floats first, Floats second, bool streams) {
  const __m512i counting = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  const __m512i odd_words = _mm512_add_epi32(
      _mm512_mullo_epi32(counting, _mm512_set1_epi32(0x40004)), _mm512_set1_epi32(0x30001));
  const __m512i words =
      _mm512_permutex2var_epi16(_mm512_castps_si512(round_to_upper_half(first).lanes), odd_words,
                                _mm512_castps_si512(round_to_upper_half(second).lanes));
  streams ? _mm512_stream_si512(reinterpret_cast<__m512i*>(to), words)
          : _mm512_storeu_si512(to, words);
}

/// Interleaves the lanes of the vectors' low halves, or of their high halves.
QUOIN_INLINE Floats zip(Floats a, Floats b, int high) {
  const __m512i order = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  return {_mm512_permutex2var_ps(a.lanes, _mm512_add_epi32(order, _mm512_set1_epi32(8 * high)),
                                 b.lanes)};
}
QUOIN_INLINE Doubles zip(Doubles a, Doubles b, int high) {
  const __m512i order = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
  return {_mm512_permutex2var_pd(
      a.lanes, _mm512_add_epi64(order, _mm512_set1_epi64(Index{4} * high)), b.lanes)};
}

#include "quoin/cpu/simd/kernels/all.inl"

}  // namespace quoin::detail::cpu::avx512
QUOIN_END_TARGET
#endif
