// Vectors for AVX2 with FMA and F16C, and the kernels compiled over them.
#pragma once

#include "quoin/cpu/simd/kernels/arguments.hpp"
#include "quoin/cpu/simd/windows_stack.hpp"
#include "quoin/cpu/simd/x86_targets.hpp"

#if defined(QUOIN_X86)
QUOIN_BEGIN_AVX2
namespace quoin::detail::cpu::avx2 {

inline constexpr int registers = 16;
inline constexpr int tile_rows = 6;
inline constexpr int tile_vectors = 2;
inline constexpr bool multiplies_by_lane = false;

struct Floats {
  static constexpr int width = 8;
  __m256 lanes;
};

struct Doubles {
  static constexpr int width = 4;
  __m256d lanes;
};

QUOIN_INLINE Floats splat(float value) { return {_mm256_set1_ps(value)}; }
QUOIN_INLINE Doubles splat(double value) { return {_mm256_set1_pd(value)}; }

QUOIN_INLINE __m128i load_16_bytes(const void* from) {
  return _mm_loadu_si128(static_cast<const __m128i*>(from));
}
QUOIN_INLINE void store_16_bytes(void* to, __m128i bytes, bool streams) {
  auto* const target = static_cast<__m128i*>(to);
  streams ? _mm_stream_si128(target, bytes) : _mm_storeu_si128(target, bytes);
}

QUOIN_INLINE Floats load(const float* from) { return {_mm256_loadu_ps(from)}; }
QUOIN_INLINE Doubles load(const double* from) { return {_mm256_loadu_pd(from)}; }
QUOIN_INLINE Floats load(const half* from) { return {_mm256_cvtph_ps(load_16_bytes(from))}; }
QUOIN_INLINE Floats load(const UpperHalf* from) {
  return {_mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(load_16_bytes(from)), 16))};
}

QUOIN_INLINE void store(float* to, Floats x, bool streams = false) {
  streams ? _mm256_stream_ps(to, x.lanes) : _mm256_storeu_ps(to, x.lanes);
}
QUOIN_INLINE void store(double* to, Doubles x, bool streams = false) {
  streams ? _mm256_stream_pd(to, x.lanes) : _mm256_storeu_pd(to, x.lanes);
}
QUOIN_INLINE void store(half* to, Floats x, bool streams = false) {
  store_16_bytes(to, _mm256_cvtps_ph(x.lanes, _MM_FROUND_TO_NEAREST_INT), streams);
}
QUOIN_INLINE void store(UpperHalf* to, Floats x, bool streams = false) {
  const __m256i words = _mm256_srli_epi32(_mm256_castps_si256(x.lanes), 16);
  store_16_bytes(
      to, _mm_packus_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1)),
      streams);
}
QUOIN_INLINE void finish_streaming() { _mm_sfence(); }

QUOIN_INLINE __m256i first_words(Index count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)),
                            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
QUOIN_INLINE Floats load_first(const float* from, Index count) {
  return {_mm256_maskload_ps(from, first_words(count))};
}
QUOIN_INLINE Doubles load_first(const double* from, Index count) {
  return {_mm256_maskload_pd(from, first_words(2 * count))};
}

/// In pieces, since AMD's masked stores are very slow.
QUOIN_INLINE void store_first(float* to, Floats x, Index count) {
  if (count == Floats::width) return store(to, x);
  __m128 rest = _mm256_castps256_ps128(x.lanes);
  if ((count & 4) != 0) {
    _mm_storeu_ps(to, rest);
    rest = _mm256_extractf128_ps(x.lanes, 1);
  }
  if ((count & 2) != 0) {
    std::memcpy(to + (count & 4), &rest, 2 * sizeof(float));
    rest = _mm_movehl_ps(rest, rest);
  }
  if ((count & 1) != 0) std::memcpy(to + (count & 6), &rest, sizeof(float));
}
QUOIN_INLINE void store_first(double* to, Doubles x, Index count) {
  store_first(reinterpret_cast<float*>(to), {_mm256_castpd_ps(x.lanes)}, 2 * count);
}

QUOIN_INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
  return {_mm256_fmadd_ps(a.lanes, b.lanes, c.lanes)};
}
QUOIN_INLINE Doubles multiply_add(Doubles a, Doubles b, Doubles c) {
  return {_mm256_fmadd_pd(a.lanes, b.lanes, c.lanes)};
}

QUOIN_INLINE float sum_lanes(Floats x) {
  __m128 sums = _mm256_castps256_ps128(x.lanes) + _mm256_extractf128_ps(x.lanes, 1);
  sums += _mm_movehl_ps(sums, sums);
  return sums[0] + sums[1];
}
QUOIN_INLINE double sum_lanes(Doubles x) {
  const __m128d sums = _mm256_castpd256_pd128(x.lanes) + _mm256_extractf128_pd(x.lanes, 1);
  return sums[0] + sums[1];
}

QUOIN_INLINE float largest_lane(Floats x) {
  __m128 best = _mm_max_ps(_mm256_castps256_ps128(x.lanes), _mm256_extractf128_ps(x.lanes, 1));
  best = _mm_max_ps(best, _mm_movehl_ps(best, best));
  return _mm_max_ss(best, _mm_movehdup_ps(best))[0];
}

QUOIN_INLINE Doubles widen_low(Floats x) {
  return {_mm256_cvtps_pd(_mm256_castps256_ps128(x.lanes))};
}
QUOIN_INLINE Doubles widen_high(Floats x) {
  return {_mm256_cvtps_pd(_mm256_extractf128_ps(x.lanes, 1))};
}
QUOIN_INLINE Floats narrow(Doubles low, Doubles high) {
  return {_mm256_set_m128(_mm256_cvtpd_ps(high.lanes), _mm256_cvtpd_ps(low.lanes))};
}

QUOIN_INLINE Floats swap_neighbours(Floats x) { return {_mm256_permute_ps(x.lanes, 0xB1)}; }
QUOIN_INLINE Doubles swap_neighbours(Doubles x) { return {_mm256_permute_pd(x.lanes, 0x5)}; }

QUOIN_INLINE Floats if_less(Floats a, Floats b, Floats then, Floats otherwise) {
  return {
      _mm256_blendv_ps(otherwise.lanes, then.lanes, _mm256_cmp_ps(a.lanes, b.lanes, _CMP_LT_OQ))};
}
QUOIN_INLINE Doubles if_less(Doubles a, Doubles b, Doubles then, Doubles otherwise) {
  return {
      _mm256_blendv_pd(otherwise.lanes, then.lanes, _mm256_cmp_pd(a.lanes, b.lanes, _CMP_LT_OQ))};
}
QUOIN_INLINE Floats if_equal(Floats a, Floats b, Floats then, Floats otherwise) {
  return {
      _mm256_blendv_ps(otherwise.lanes, then.lanes, _mm256_cmp_ps(a.lanes, b.lanes, _CMP_EQ_OQ))};
}
QUOIN_INLINE Doubles if_equal(Doubles a, Doubles b, Doubles then, Doubles otherwise) {
  return {
      _mm256_blendv_pd(otherwise.lanes, then.lanes, _mm256_cmp_pd(a.lanes, b.lanes, _CMP_EQ_OQ))};
}
#if !__FINITE_MATH_ONLY__  // which lets the compiler swap the operands
QUOIN_INLINE Floats most_or_second(Floats a, Floats b) { return {_mm256_max_ps(a.lanes, b.lanes)}; }
QUOIN_INLINE Floats least_or_second(Floats a, Floats b) {
  return {_mm256_min_ps(a.lanes, b.lanes)};
}
#endif
QUOIN_INLINE Floats square_root(Floats x) { return {_mm256_sqrt_ps(x.lanes)}; }
QUOIN_INLINE Doubles square_root(Doubles x) { return {_mm256_sqrt_pd(x.lanes)}; }
QUOIN_INLINE Floats with_sign(Floats size, Floats sign) {
  const __m256 rest = _mm256_castsi256_ps(_mm256_set1_epi32(INT32_MAX));
  return {_mm256_or_ps(_mm256_and_ps(rest, size.lanes), _mm256_andnot_ps(rest, sign.lanes))};
}
QUOIN_INLINE Doubles with_sign(Doubles size, Doubles sign) {
  const __m256d rest = _mm256_castsi256_pd(_mm256_set1_epi64x(INT64_MAX));
  return {_mm256_or_pd(_mm256_and_pd(rest, size.lanes), _mm256_andnot_pd(rest, sign.lanes))};
}
QUOIN_INLINE Floats exponent_of(Floats x) {
  const __m256i biased = _mm256_srli_epi32(_mm256_castps_si256(x.lanes), 23);
  return {_mm256_cvtepi32_ps(_mm256_sub_epi32(biased, _mm256_set1_epi32(127)))};
}
QUOIN_INLINE Floats nearest_integer(Floats x) {
  return {_mm256_round_ps(x.lanes, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)};
}
QUOIN_INLINE Floats power_of_two(Floats exponent) {
  const __m256i biased =
      _mm256_add_epi32(_mm256_cvtps_epi32(exponent.lanes), _mm256_set1_epi32(127));
  return {_mm256_castsi256_ps(_mm256_slli_epi32(biased, 23))};
}

QUOIN_INLINE Floats round_to_upper_half(Floats x) {
  const __m256i bits = _mm256_castps_si256(x.lanes);
  const __m256i odd = _mm256_and_si256(_mm256_srli_epi32(bits, 16), _mm256_set1_epi32(1));
  const __m256i rounded = _mm256_add_epi32(_mm256_add_epi32(bits, _mm256_set1_epi32(0x7FFF)), odd);
  return {
      _mm256_or_ps(_mm256_castsi256_ps(rounded), _mm256_cmp_ps(x.lanes, x.lanes, _CMP_UNORD_Q))};
}

QUOIN_INLINE void load_two(const bfloat16* from, Floats& first, Floats& second) {
  const __m256i words =
      _mm256_permute4x64_epi64(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)), 0xD8);
  first.lanes = _mm256_castsi256_ps(_mm256_unpacklo_epi16(_mm256_setzero_si256(), words));
  second.lanes = _mm256_castsi256_ps(_mm256_unpackhi_epi16(_mm256_setzero_si256(), words));
}

/// Rounds all sixteen at once, as words: the lower halves decide which upper halves go up by one.
QUOIN_INLINE void store_two(bfloat16* to, Floats first, Floats second, bool streams) {
  const __m256i uppers_first = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(2, 3, 6, 7, 10, 11, 14, 15, 0, 1, 4, 5, 8, 9, 12, 13));
  const __m256i a = _mm256_shuffle_epi8(_mm256_castps_si256(first.lanes), uppers_first);
  const __m256i b = _mm256_shuffle_epi8(_mm256_castps_si256(second.lanes), uppers_first);
  const __m256i upper = _mm256_unpacklo_epi64(a, b);
  const __m256i past_half =
      _mm256_xor_si256(_mm256_unpackhi_epi64(a, b), _mm256_set1_epi16(-0x8000));
  const __m256i minus_odd = _mm256_srai_epi16(_mm256_slli_epi16(upper, 15), 15);
  const __m256i carries = _mm256_cmpgt_epi16(past_half, minus_odd);
  const __m256i words = _mm256_permute4x64_epi64(_mm256_sub_epi16(upper, carries), 0xD8);
  auto* const target = reinterpret_cast<__m256i*>(to);
  if (_mm256_movemask_ps(_mm256_cmp_ps(first.lanes, second.lanes, _CMP_UNORD_Q)) == 0) {
    return streams ? _mm256_stream_si256(target, words) : _mm256_storeu_si256(target, words);
  }
  store(reinterpret_cast<UpperHalf*>(to), round_to_upper_half(first));
  store(reinterpret_cast<UpperHalf*>(to) + Floats::width, round_to_upper_half(second));
}

QUOIN_INLINE void transpose(Floats (&rows)[8]) {
  __m256 pairs[8];
  __m256 quads[8];
  QUOIN_UNROLL
  for (int i = 0; i < 8; i += 2) {
    pairs[i] = _mm256_unpacklo_ps(rows[i].lanes, rows[i + 1].lanes);
    pairs[i + 1] = _mm256_unpackhi_ps(rows[i].lanes, rows[i + 1].lanes);
  }
  QUOIN_UNROLL
  for (int i = 0; i < 8; i += 2) {
    const int first = i / 4 * 4 + i % 4 / 2;
    quads[i] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0x44);
    quads[i + 1] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0xEE);
  }
  QUOIN_UNROLL
  for (int i = 0; i < 4; ++i) {
    rows[i].lanes = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
    rows[i + 4].lanes = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
  }
}

QUOIN_INLINE void transpose(Doubles (&rows)[4]) {
  __m256d pairs[4];
  QUOIN_UNROLL
  for (int i = 0; i < 4; i += 2) {
    pairs[i] = _mm256_unpacklo_pd(rows[i].lanes, rows[i + 1].lanes);
    pairs[i + 1] = _mm256_unpackhi_pd(rows[i].lanes, rows[i + 1].lanes);
  }
  QUOIN_UNROLL
  for (int i = 0; i < 2; ++i) {
    rows[i].lanes = _mm256_permute2f128_pd(pairs[i], pairs[i + 2], 0x20);
    rows[i + 2].lanes = _mm256_permute2f128_pd(pairs[i], pairs[i + 2], 0x31);
  }
}

QUOIN_INLINE Floats sum_each(Floats (&rows)[8], Index /*used*/ = 8) {
  const __m256 first = _mm256_hadd_ps(_mm256_hadd_ps(rows[0].lanes, rows[1].lanes),
                                      _mm256_hadd_ps(rows[2].lanes, rows[3].lanes));
  const __m256 second = _mm256_hadd_ps(_mm256_hadd_ps(rows[4].lanes, rows[5].lanes),
                                       _mm256_hadd_ps(rows[6].lanes, rows[7].lanes));
  return {_mm256_permute2f128_ps(first, second, 0x20) +
          _mm256_permute2f128_ps(first, second, 0x31)};
}

QUOIN_INLINE Doubles sum_each(Doubles (&rows)[4], Index /*used*/ = 4) {
  const __m256d first = _mm256_hadd_pd(rows[0].lanes, rows[1].lanes);
  const __m256d second = _mm256_hadd_pd(rows[2].lanes, rows[3].lanes);
  return {_mm256_permute2f128_pd(first, second, 0x20) +
          _mm256_permute2f128_pd(first, second, 0x31)};
}

#include "quoin/cpu/simd/kernels/all.inl"

}  // namespace quoin::detail::cpu::avx2
QUOIN_END_TARGET
#endif
