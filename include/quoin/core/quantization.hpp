// The table of quantised formats, and the one layout that all of them have in memory.
//
// A value is `scale * level + offset`. Its level follows from a code of a few bits. Its scale and
// its offset are those of its group: one of the block's two 16-bit factors, times a small integer.
#pragma once

#include <array>

#include "quoin/core/shape.hpp"

namespace quoin {

/// GGUF's formats.
enum class Quantization {
  q8_0,
  q4_0,
  q4_1,
  q5_0,
  q5_1,
  q2_k,
  q3_k,
  q4_k,
  q5_k,
  q6_k,
  iq4_nl,
  iq4_xs,
  mxfp4,
};

namespace detail {

/// Numbers of `width` bits in a file's block, from the byte `at`. A run of bytes has as many
/// numbers in its lowest bits, the next ones above those, and so on.
struct BitField {
  int at = 0;
  int width = 0;
  int run = 1;
};

/// Small integers, each made of its low bits and its high bits, less `zero`. Whole bytes are
/// signed.
struct Integers {
  BitField low = {};
  BitField high = {};
  int zero = 0;

  constexpr int bits() const { return low.width + high.width; }
  constexpr int least() const { return bits() == 8 ? -128 : -zero; }
  constexpr int most() const { return least() + (1 << bits()) - 1; }
  constexpr int value_of(std::uint8_t stored) const {
    return static_cast<std::int8_t>(stored) - zero;
  }
};

using LevelTable = std::array<std::int8_t, 16>;
inline constexpr LevelTable uneven_levels{-127, -104, -83, -65, -49, -35, -22, -10,
                                          1,    13,   25,  38,  53,  69,  89,  113};
inline constexpr LevelTable doubled_fp4{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

struct QuantizedFormat {
  const char* name;
  int gguf_type;
  int values;  ///< In a block.
  int bytes;
  int group;  ///< The values that share a scale.
  Integers codes;
  /// The places of the factors. With no second there is no offset; with no first, each of `scales`
  /// is 128 more than the exponent of a power of two.
  int scale_at;
  int offset_at = -1;
  /// An integer for each group's scale, and then one for each offset, which is subtracted.
  Integers scales = {};
  LevelTable table = {};  ///< Of each code's level, unless they are evenly spaced.

  constexpr bool has_table() const { return table[1] != 0; }
  constexpr int groups() const { return values / group; }
  constexpr bool has_offsets() const { return offset_at >= 0; }
  constexpr int factors() const { return scale_at < 0 ? 0 : has_offsets() ? 2 : 1; }
  /// What a group's integers take in memory, where two of four bits share a byte.
  constexpr int scale_bytes() const {
    return scales.bits() == 0 ? 0 : has_offsets() && scales.bits() > 4 ? 2 : 1;
  }
};

// clang-format off
/// In the order of Quantization. Scales whose one field has 6 bits are packed in a way of their own.
QUOIN_PER_LIBRARY inline constexpr QuantizedFormat quantized_formats[] = {
  // name   GGUF values bytes group  codes                             factors  scales
  {"q8_0",    8,  32,  34, 32, {{2, 8, 32}},                           0},
  {"q4_0",    2,  32,  18, 32, {{2, 4, 16}, {}, 8},                    0},
  {"q4_1",    3,  32,  20, 32, {{4, 4, 16}},                           0,   2},
  {"q5_0",    6,  32,  22, 32, {{6, 4, 16}, {2, 1, 1}, 16},            0},
  {"q5_1",    7,  32,  24, 32, {{8, 4, 16}, {4, 1, 1}},                0,   2},
  {"q2_k",   10, 256,  84, 16, {{16, 2, 32}},                          80,  82, {{0, 4, 16}}},
  {"q3_k",   11, 256, 110, 16, {{32, 2, 32}, {0, 1, 32}, 4},           108, -1, {{96, 4, 8}, {104, 2, 4}, 32}},
  {"q4_k",   12, 256, 144, 32, {{16, 4, 32}},                          0,   2,  {{4, 6}}},
  {"q5_k",   13, 256, 176, 32, {{48, 4, 32}, {16, 1, 32}},             0,   2,  {{4, 6}}},
  {"q6_k",   14, 256, 210, 16, {{0, 4, 64}, {128, 2, 32}, 32},         208, -1, {{192, 8, 16}}},
  {"iq4_nl", 20,  32,  18, 32, {{2, 4, 16}},                           0,   -1, {}, uneven_levels},
  {"iq4_xs", 23, 256, 136, 32, {{8, 4, 16}},                           0,   -1, {{4, 4, 1}, {2, 2, 1}, 32}, uneven_levels},
  {"mxfp4",  39,  32,  17, 32, {{1, 4, 16}},                           -1,  -1, {{0, 8, 1}}, doubled_fp4},
};
// clang-format on

inline const QuantizedFormat& format_of(const char* operation, Quantization format) {
  const auto number = static_cast<Index>(format);
  if (number < 0 || number >= std::ssize(quantized_formats))
    refuse(operation, "there is no format ", number);
  return quantized_formats[number];
}

/// In memory, sixteen rows lie side by side in a panel, so that a vector has a lane for each row
/// and no sum crosses lanes. A panel has, in order:
/// - each block's factors, as 16 halves for the scales and 16 for the offsets;
/// - each group's integers, likewise, as bytes;
/// - for each 32 steps along the rows, a line for each bit of a code. A line has a word for each
/// row.
///   Byte j of the words holds steps j, j + 4, j + 8 and so on, from its lowest bits up and from
///   line to line: first their low bits, and then their high bits.
struct PanelLayout {
  static constexpr Index rows = 16;
  static constexpr Index line_bytes = 4 * rows;

  PanelLayout() = default;
  PanelLayout(const QuantizedFormat& of, Index depth)
      : format(&of),
        scales_at(depth / of.values * of.factors() * 2 * rows),
        codes_at(round_up(scales_at + depth / of.group * of.scale_bytes() * rows, line_bytes)),
        bytes(codes_at + depth / 32 * of.codes.bits() * line_bytes) {}

  const QuantizedFormat* format = nullptr;  ///< Null for a matrix that is not quantised.
  Index scales_at = 0;
  Index codes_at = 0;
  Index bytes = 0;

  bool operator==(const PanelLayout&) const = default;
};

}  // namespace detail
}  // namespace quoin
