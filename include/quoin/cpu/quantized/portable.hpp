// Words for any processor. This file defines what each function means.
#pragma once

#include "quoin/cpu/quantized/arguments.hpp"

namespace quoin::detail::cpu::portable {

struct Words {
  template <class Make>
  static QUOIN_INLINE Words from(const Make& make) {
    return {{make(0), make(1), make(2), make(3)}};
  }

  std::uint32_t lanes[4];
};

inline Words splat_word(std::uint32_t word) { return {{word, word, word, word}}; }
inline Words load_words(const void* from) { return load_bits<Words>(from); }

/// A signed byte for each lane.
inline Words widened_bytes(const std::int8_t* from) {
  return Words::from([&](int i) { return static_cast<std::uint32_t>(+from[i]); });
}
inline Words masked(Words x, int shift, std::uint32_t mask) {
  return Words::from([&](int i) { return x.lanes[i] >> shift & mask; });
}
inline Words joined(Words low, Words high, int shift) {
  return Words::from([&](int i) { return low.lanes[i] | high.lanes[i] << shift; });
}
inline Words signed_byte(Words x, int byte) {
  return Words::from([&](int i) {
    return static_cast<std::uint32_t>(static_cast<std::int32_t>(x.lanes[i] << (24 - 8 * byte)) >>
                                      24);
  });
}
inline Floats as_floats(Words x) {
  return {Floats::Array::from(
      [&](int i) { return static_cast<float>(static_cast<std::int32_t>(x.lanes[i])); })};
}

/// Sixteen bytes, of which each byte of `codes` then picks one.
inline Words load_table(const std::int8_t* from) { return load_words(from); }
QUOIN_NOINLINE inline Words looked_up(Words table, Words codes) {
  auto bytes = std::bit_cast<std::array<std::uint8_t, 16>>(codes);
  for (std::uint8_t& byte : bytes) byte = std::bit_cast<std::array<std::uint8_t, 16>>(table)[byte];
  return std::bit_cast<Words>(bytes);
}

#include "quoin/cpu/quantized/kernels.inl"

}  // namespace quoin::detail::cpu::portable
