// One quantised block, taken apart; and its two stored forms, that of a file and that of a panel.
#pragma once

#include <cstring>

#include "quoin/core/float16.hpp"
#include "quoin/core/quantization.hpp"

namespace quoin::detail {

struct Block {
  std::uint8_t codes[256];
  std::uint8_t scales[32];
  half factors[2];
};

/// Moves `width` bits of each byte of a Word between two places, from the source's `from_shift` to
/// the target's `to_shift`. The target's are clear.
template <class Word>
QUOIN_INLINE void move_bits(std::uint8_t* to, int to_shift, const std::uint8_t* from,
                            int from_shift, int width) {
  Word target;
  Word source;
  std::memcpy(&target, to, sizeof target);
  std::memcpy(&source, from, sizeof source);
  const auto mask = static_cast<Word>(0x0101010101010101U * ((1U << width) - 1));
  target = static_cast<Word>(target | (source >> from_shift & mask) << to_shift);
  std::memcpy(to, &target, sizeof target);
}

/// Each mapping between a Block and a stored form is written once, for both directions: it reads if
/// the stored bytes are const. What it writes to starts as zeros.
template <class Word, class Byte>
QUOIN_INLINE void map_bits(Byte* stored, int stored_shift, std::uint8_t* own, int own_shift,
                           int width) {
  if constexpr (std::is_const_v<Byte>) {
    move_bits<Word>(own, own_shift, stored, stored_shift, width);
  } else {
    move_bits<Word>(stored, stored_shift, own, own_shift, width);
  }
}

template <class Byte>
void map_factor(Byte* stored, half& factor) {
  map_bits<std::uint16_t>(stored, 0, reinterpret_cast<std::uint8_t*>(&factor), 0, 8);
}

template <class Byte>
void map_field(Byte* block, BitField field, std::uint8_t* numbers, int count, int own_shift) {
  const std::uint8_t* const end = numbers + count;
  for (Byte* run = block + field.at; field.width > 0 && numbers < end; run += field.run) {
    for (int shift = 0; shift < 8; shift += field.width, numbers += field.run) {
      int i = 0;
      for (; i + 8 <= field.run; i += 8)
        map_bits<std::uint64_t>(run + i, shift, numbers + i, own_shift, field.width);
      for (; i < field.run; ++i)
        map_bits<std::uint8_t>(run + i, shift, numbers + i, own_shift, field.width);
    }
  }
}

template <class Byte>
void map_file_block(const QuantizedFormat& format, Byte* bytes, Block& block) {
  const auto map_integers = [&](const Integers& how, std::uint8_t* numbers, int count) {
    map_field(bytes, how.low, numbers, count, 0);
    map_field(bytes, how.high, numbers, count, how.low.width);
  };
  map_integers(format.codes, block.codes, format.values);
  if (format.scale_at >= 0) map_factor(bytes + format.scale_at, block.factors[0]);
  if (format.has_offsets()) map_factor(bytes + format.offset_at, block.factors[1]);
  if (format.scales.low.width != 6)
    return map_integers(format.scales, block.scales,
                        format.groups() * (format.has_offsets() ? 2 : 1));
  // For the scales and for the offsets, four bytes have the first four, and the high bits of the
  // others. A third four bytes have the low bits of both.
  Byte* const packed = bytes + format.scales.low.at;
  for (Index which = 0; which < 2; ++which) {
    std::uint8_t* const own = block.scales + 8 * which;
    map_bits<std::uint32_t>(packed + 4 * which, 0, own, 0, 6);
    map_bits<std::uint32_t>(packed + 4 * which, 6, own + 4, 4, 2);
    map_bits<std::uint32_t>(packed + 8, which == 0 ? 0 : 4, own + 4, 0, 4);
  }
}

/// The block numbered `number`, of a row of the matrix at `panels`.
template <class Byte>
void map_panel_block(const PanelLayout& layout, Byte* panels, Index row, Index number,
                     Block& block) {
  constexpr Index rows = PanelLayout::rows;
  const QuantizedFormat format = *layout.format;
  Byte* const panel = panels + row / rows * layout.bytes;
  row %= rows;
  for (int i = 0; i < format.factors(); ++i)
    map_factor(panel + ((number * format.factors() + i) * rows + row) * 2, block.factors[i]);
  const int groups = format.groups();
  const int scale_bytes = format.scale_bytes();
  for (int group = 0; group < groups && scale_bytes > 0; ++group) {
    Byte* const own =
        panel + layout.scales_at + (number * groups + group) * scale_bytes * rows + row;
    const int width = format.scales.bits();
    map_bits<std::uint8_t>(own, 0, block.scales + group, 0, width);
    if (format.has_offsets())
      map_bits<std::uint8_t>(own + (scale_bytes - 1) * rows, scale_bytes == 1 ? 4 : 0,
                             block.scales + groups + group, 0, width);
  }
  Byte* line = panel + layout.codes_at + 4 * row +
               number * (format.values / 32) * format.codes.bits() * PanelLayout::line_bytes;
  const auto map_plane = [&](std::uint8_t* codes, int width, int own_shift) {
    for (int i = 0; i < width; ++i, line += PanelLayout::line_bytes) {
      for (int shift = 0; shift < 8; shift += width, codes += 4)
        map_bits<std::uint32_t>(line, shift, codes, own_shift, width);
    }
  };
  for (int first = 0; first < format.values; first += 32) {
    map_plane(block.codes + first, format.codes.low.width, 0);
    map_plane(block.codes + first, format.codes.high.width, format.codes.low.width);
  }
}

/// Each product here is exact, but for one that is rounded last; so every order gives these bits.
inline void decode_block(const QuantizedFormat& format, const Block& block, float* values) {
  for (int group = 0; group < format.groups(); ++group) {
    const std::uint8_t stored = block.scales[group];
    const bool has_integers = format.scales.bits() > 0;
    const float scale =
        format.factors() == 0
            ? std::bit_cast<float>(stored < 2 ? 0x200000U << stored : (stored - 1U) << 23)
        : has_integers
            ? float{block.factors[0]} * static_cast<float>(format.scales.value_of(stored))
            : float{block.factors[0]};
    const float offset =
        has_integers && format.has_offsets()
            ? -(float{block.factors[1]} * static_cast<float>(block.scales[format.groups() + group]))
            : float{block.factors[1]};
    for (int i = group * format.group; i < (group + 1) * format.group; ++i) {
      const int level = format.has_table() ? int{format.table[block.codes[i]]}
                                           : format.codes.value_of(block.codes[i]);
      values[i] = scale * static_cast<float>(level);
      if (format.has_offsets()) values[i] += offset;
    }
  }
}

}  // namespace quoin::detail
