// Words and their dot products, for 64-bit Arm.
#pragma once

#include "quoin/cpu/quantized/arguments.hpp"

#if defined(QUOIN_NEON)
namespace quoin::detail::cpu::neon {

struct Words {
  int32x4_t lanes;
};

QUOIN_INLINE Words splat_word(std::uint32_t word) {
  return {vdupq_n_s32(static_cast<std::int32_t>(word))};
}
QUOIN_INLINE Words load_words(const void* from) { return {load_bits<int32x4_t>(from)}; }
QUOIN_INLINE Words widened_bytes(const std::int8_t* from) {
  return {vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(load_bits<std::uint32_t>(from)))))};
}
/// No mask keeps a bit that the shift brought in.
QUOIN_INLINE Words masked(Words x, int shift, std::uint32_t mask) {
  return {x.lanes >> shift & splat_word(mask).lanes};
}
QUOIN_INLINE Words joined(Words low, Words high, int shift) {
  return {low.lanes | high.lanes << shift};
}
QUOIN_INLINE Words signed_byte(Words x, int byte) { return {x.lanes << (24 - 8 * byte) >> 24}; }
QUOIN_INLINE Floats as_floats(Words x) { return {vcvtq_f32_s32(x.lanes)}; }
QUOIN_INLINE Words load_table(const std::int8_t* from) { return load_words(from); }
QUOIN_INLINE Words looked_up(Words table, Words codes) {
  return {vreinterpretq_s32_s8(
      vqtbl1q_s8(vreinterpretq_s8_s32(table.lanes), vreinterpretq_u8_s32(codes.lanes)))};
}

QUOIN_INLINE Words larger(Words a, Words b) { return {vmaxq_s32(a.lanes, b.lanes)}; }
QUOIN_INLINE std::int32_t largest_lane(Words x) { return vmaxvq_s32(x.lanes); }
QUOIN_INLINE void store_bytes(std::int8_t* to, Floats whole) {
  const int16x4_t halves = vmovn_s32(vcvtq_s32_f32(whole.lanes));
  store_bits(to, vget_lane_s32(vreinterpret_s32_s8(vmovn_s16(vcombine_s16(halves, halves))), 0));
}

inline constexpr int dot_rows = 3;
inline constexpr int added_to_bytes = 0;

constexpr int quads_in_a_sum(int /*bits*/) { return 8; }

/// `sdot`, written as its encoding, so that the extension needs no target of its own. The symbols
/// give the assembler each register's number.
template <int Bits>
QUOIN_INLINE void add_dots(Words& sums, Words codes, const std::int8_t* four) {
  asm(".irp "
      "n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
      ".set .Lquoin_s\\n, \\n\n"
      ".endr\n"
      ".inst 0x4F80E000 + .Lquoin_%s0 + .Lquoin_%s1 * 32 + .Lquoin_%s2 * 65536"
      : "+w"(sums.lanes)
      : "w"(codes.lanes), "w"(load_bits<float>(four)));
}

template <int Bits>
QUOIN_INLINE Words sum_of_dots(Words sums) {
  return sums;
}

#define QUOIN_HAS_DOTS
#include "quoin/cpu/quantized/kernels.inl"

}  // namespace quoin::detail::cpu::neon
#endif
