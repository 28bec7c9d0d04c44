// Words and their dot products, for AVX2 and for AVX-512 with VNNI.
#pragma once

#include "quoin/cpu/quantized/arguments.hpp"

#if defined(QUOIN_X86)
QUOIN_BEGIN_AVX2
namespace quoin::detail::cpu::avx2 {

struct Words {
  __m256i lanes;
};

QUOIN_INLINE Words splat_word(std::uint32_t word) {
  return {_mm256_set1_epi32(static_cast<int>(word))};
}
QUOIN_INLINE Words load_words(const void* from) {
  return {_mm256_loadu_si256(static_cast<const __m256i*>(from))};
}
QUOIN_INLINE Words widened_bytes(const std::int8_t* from) {
  return {_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(load_bits<std::int64_t>(from)))};
}
QUOIN_INLINE Words masked(Words x, int shift, std::uint32_t mask) {
  return {_mm256_srli_epi32(x.lanes, shift) & splat_word(mask).lanes};
}
QUOIN_INLINE Words joined(Words low, Words high, int shift) {
  return {low.lanes | _mm256_slli_epi32(high.lanes, shift)};
}
QUOIN_INLINE Words signed_byte(Words x, int byte) {
  return {_mm256_srai_epi32(_mm256_slli_epi32(x.lanes, 24 - 8 * byte), 24)};
}
QUOIN_INLINE Floats as_floats(Words x) { return {_mm256_cvtepi32_ps(x.lanes)}; }
QUOIN_INLINE Words load_table(const std::int8_t* from) {
  return {_mm256_broadcastsi128_si256(load_16_bytes(from))};
}
QUOIN_INLINE Words looked_up(Words table, Words codes) {
  return {_mm256_shuffle_epi8(table.lanes, codes.lanes)};
}

QUOIN_INLINE Words larger(Words a, Words b) { return {_mm256_max_epi32(a.lanes, b.lanes)}; }
QUOIN_INLINE std::int32_t largest_lane(Words x) {
  __m128i rest =
      _mm_max_epi32(_mm256_castsi256_si128(x.lanes), _mm256_extracti128_si256(x.lanes, 1));
  rest = _mm_max_epi32(rest, _mm_shuffle_epi32(rest, 0x4E));
  return _mm_cvtsi128_si32(_mm_max_epi32(rest, _mm_shuffle_epi32(rest, 0xB1)));
}
QUOIN_INLINE void store_bytes(std::int8_t* to, Floats whole) {
  const __m256i words = _mm256_cvtps_epi32(whole.lanes);
  const __m128i halves =
      _mm_packs_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
  store_bits(to, _mm_cvtsi128_si64(_mm_packs_epi16(halves, halves)));
}

inline constexpr int dot_rows = 4;
inline constexpr int added_to_bytes = 0;

/// Products of narrow codes are summed in pairs of 16 bits, for as long as those cannot overflow.
constexpr int quads_in_a_sum(int bits) { return bits == 5 ? 4 : bits == 6 ? 2 : 8; }

/// Adds each lane's four codes times four levels. The instruction takes the codes as unsigned, so
/// whole bytes give their signs to the levels.
template <int Bits>
QUOIN_INLINE void add_dots(Words& sums, Words codes, const std::int8_t* four) {
  const __m256i levels = splat_word(load_bits<std::uint32_t>(four)).lanes;
  if constexpr (Bits < 8) {
    sums.lanes = _mm256_add_epi16(sums.lanes, _mm256_maddubs_epi16(codes.lanes, levels));
  } else {
    const __m256i pairs =
        _mm256_maddubs_epi16(_mm256_abs_epi8(codes.lanes), _mm256_sign_epi8(levels, codes.lanes));
    sums.lanes = _mm256_add_epi32(sums.lanes, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
  }
  QUOIN_PIN(sums.lanes);  // or the sums are regrouped, and run out of registers
}

template <int Bits>
QUOIN_INLINE Words sum_of_dots(Words sums) {
  return Bits < 8 ? Words{_mm256_madd_epi16(sums.lanes, _mm256_set1_epi16(1))} : sums;
}

#define QUOIN_HAS_DOTS
#include "quoin/cpu/quantized/kernels.inl"

}  // namespace quoin::detail::cpu::avx2
QUOIN_END_TARGET

QUOIN_BEGIN_AVX512
namespace quoin::detail::cpu::avx512 {

struct Words {
  __m512i lanes;
};

QUOIN_INLINE Words splat_word(std::uint32_t word) {
  return {_mm512_set1_epi32(static_cast<int>(word))};
}
QUOIN_INLINE Words load_words(const void* from) { return {_mm512_loadu_si512(from)}; }
QUOIN_INLINE Words widened_bytes(const std::int8_t* from) {
  return {_mm512_cvtepi8_epi32(avx2::load_16_bytes(from))};
}
QUOIN_INLINE Words masked(Words x, int shift, std::uint32_t mask) {
  return {_mm512_srli_epi32(x.lanes, static_cast<std::uint8_t>(shift)) & splat_word(mask).lanes};
}
QUOIN_INLINE Words joined(Words low, Words high, int shift) {
  return {low.lanes | _mm512_slli_epi32(high.lanes, static_cast<std::uint8_t>(shift))};
}
QUOIN_INLINE Words signed_byte(Words x, int byte) {
  return {
      _mm512_srai_epi32(_mm512_slli_epi32(x.lanes, static_cast<std::uint8_t>(24 - 8 * byte)), 24)};
}
QUOIN_INLINE Floats as_floats(Words x) { return {_mm512_cvtepi32_ps(x.lanes)}; }
QUOIN_INLINE Words load_table(const std::int8_t* from) {
  return {_mm512_broadcast_i32x4(avx2::load_16_bytes(from))};
}
QUOIN_INLINE Words looked_up(Words table, Words codes) {
  return {_mm512_shuffle_epi8(table.lanes, codes.lanes)};
}

QUOIN_INLINE Words larger(Words a, Words b) { return {_mm512_max_epi32(a.lanes, b.lanes)}; }
QUOIN_INLINE std::int32_t largest_lane(Words x) { return _mm512_reduce_max_epi32(x.lanes); }
QUOIN_INLINE void store_bytes(std::int8_t* to, Floats whole) {
  avx2::store_16_bytes(to, _mm512_cvtepi32_epi8(_mm512_cvtps_epi32(whole.lanes)), false);
}

inline constexpr int dot_rows = 8;
/// The instruction takes the codes as unsigned.
inline constexpr int added_to_bytes = 128;

constexpr int quads_in_a_sum(int /*bits*/) { return 8; }

/// In assembly, so that VNNI needs no target of its own.
template <int Bits>
QUOIN_INLINE void add_dots(Words& sums, Words codes, const std::int8_t* four) {
  if (Bits == 8) codes.lanes = _mm512_xor_si512(codes.lanes, splat_word(0x80808080U).lanes);
  asm("vpdpbusd %2%{1to16%}, %1, %0"
      : "+v"(sums.lanes)
      : "v"(codes.lanes), "m"(*reinterpret_cast<const std::int8_t(*)[4]>(four)));
}

template <int Bits>
QUOIN_INLINE Words sum_of_dots(Words sums) {
  return sums;
}

/// Rounds each two vectors to bfloat16, and interleaves them as AMX takes two steps of b.
inline void store_pairs(bfloat16* to, Index stride, const float* from, Index pairs) {
  for (Index i = 0; i < pairs; ++i, to += stride, from += Index{2} * Floats::width) {
    const __m512i first = _mm512_castps_si512(round_to_upper_half(load(from)).lanes);
    const __m512i second =
        _mm512_castps_si512(round_to_upper_half(load(from + Floats::width)).lanes);
    _mm512_storeu_si512(to,
                        _mm512_mask_blend_epi16(0xAAAAAAAA, _mm512_srli_epi32(first, 16), second));
  }
}

#define QUOIN_HAS_DOTS
#include "quoin/cpu/quantized/kernels.inl"

}  // namespace quoin::detail::cpu::avx512
QUOIN_END_TARGET
#endif
