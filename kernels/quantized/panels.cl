// Decodes quantised weights, which lie as PanelLayout in core/quantization.hpp says.
//
// Defined by the host, where there are such weights: BITS, CODE_ZERO, SCALE_GROUP, BLOCK_VALUES,
// FACTORS, SCALE_BYTES and SCALE_ZERO, from the format's row; and HAS_TABLE, and the four words
// TABLE_0 to TABLE_3.
#include "runtime/formats.cl"

SHARED typedef struct {
  long bytes;
  long scales_at;
  long codes_at;
  long first_step;  // of k, where a long one is taken in passes
} PanelArguments;

#if defined(BITS)
#define DECODES 1
#define LOW_BITS (BITS == 8 ? 8 : BITS >= 4 ? 4 : 2)
#define HIGH_BITS (BITS - LOW_BITS)
#define HAS_OFFSETS (FACTORS == 2)
#define HAS_SIGNS (BITS == 8 || HAS_TABLE)

// Eight steps of four neighbouring rows, as they lie in memory.
typedef struct {
  uint4 low[2];
  uint4 high;
  uint2 factors[2];
  uint integers[2];
} Chunk;

INLINE global const uchar* panel_of(global const uchar* matrix, const PanelArguments at,
                                    const long row) {
  return matrix + (row >> 4) * at.bytes;
}

// `row` is a multiple of 4, of which only the place in the panel counts, and `step` is one of 8.
INLINE Chunk load_chunk(global const uchar* panel, const PanelArguments at, int row,
                        const ulong step) {
  row &= 12;
  const uint quad = (uint)step / 8 % 4 * 2;
  global const uint4* const lines =
      (global const uint4*)(panel + at.codes_at + 4 * row) + step / 32 * (BITS * 4);
  global const uint2* const factors =
      (global const uint2*)(panel + 2 * row) + step / BLOCK_VALUES * (FACTORS * 4);
  global const uint* const integers =
      (global const uint*)(panel + at.scales_at + row) + step / SCALE_GROUP * (SCALE_BYTES * 4);
  Chunk chunk;
  chunk.high = HIGH_BITS > 0 ? lines[(LOW_BITS + quad * HIGH_BITS / 8) * 4] : (uint4)0;
  UNROLL
  for (int i = 0; i < 2; ++i) {
    chunk.low[i] = i == 0 || BITS == 8 ? lines[(quad * LOW_BITS / 8 + i) * 4] : (uint4)0;
    chunk.factors[i] = i < FACTORS ? factors[4 * i] : (uint2)0;
    chunk.integers[i] = i < SCALE_BYTES ? integers[4 * i] : 0;
  }
  return chunk;
}

// A chain of comparisons would become a switch on two bits, which Oclgrind 21.10 gets wrong.
INLINE uint word_of(const uint4 words, const int row) {
  const uint even = row & 2 ? words.z : words.x, odd = row & 2 ? words.w : words.y;
  return row & 1 ? odd : even;
}

INLINE uint looked_up(const uint codes) {
  const uint digits = picked_bytes(codes | codes >> 4, 0, 0x4420);
  return picked_bytes(picked_bytes(TABLE_0, TABLE_1, digits & 0x7777),
                      picked_bytes(TABLE_2, TABLE_3, digits & 0x7777),
                      0x3210 | (digits & 0x8888) >> 1);
}

// The first or the second four steps of one row, as signed bytes that are CODE_ZERO too large.
INLINE uint codes_of(const Chunk* chunk, const int row, const uint step, const int second) {
  if (BITS == 8) return word_of(chunk->low[second], row);
  const uint quad = step / 8 % 4 * 2;
  const uint low = word_of(chunk->low[0], row) >> (quad * LOW_BITS % 8 + second * LOW_BITS) &
                   0x01010101u * ((1 << LOW_BITS) - 1);
  const uint high = word_of(chunk->high, row) >> (quad * HIGH_BITS % 8 + second * HIGH_BITS) &
                    0x01010101u * ((1 << HIGH_BITS) - 1);
  return HAS_TABLE ? looked_up(low) : low | high << LOW_BITS;
}

// Up to eight bits of a word's half, less `zero`. They are set, where they stand, into a float in
// which they count ones, since a conversion takes several times as long.
INLINE float bits_less(const uint word, const int at, const int count, const int zero) {
  const int shift = at % 16;
  // NVIDIA's assembler masks and merges in one step only if one of the two is not a constant.
  const uint power = (150u - shift << 23) * (IS_NVIDIA ? get_work_dim() : 1);
  return as_float((word >> at - shift & (1 << count) - 1 << shift) | power) -
         ((1 << 23 - shift) + zero);
}

INLINE float byte_less(const uint word, const int which, const int zero) {
  if (CAPABILITY == 0) return bits_less(word, 8 * which, 8, zero);
  return as_float(picked_bytes(word, 0x47000000, 0x7404 | which << 4)) - (0x1p15f + zero);
}

INLINE float factor_of(const Chunk* chunk, const int which, const int row) {
  return half_to_float(
      (ushort)((row < 2 ? chunk->factors[which].x : chunk->factors[which].y) >> row % 2 * 16));
}

INLINE float scale_of(const Chunk* chunk, const int row) {
  const uint integers = chunk->integers[0], exponent = integers >> 8 * row & 0xFF;
  if (FACTORS == 0) return as_float(exponent < 2 ? 0x200000 << exponent : (exponent - 1) << 23);
  if (SCALE_BYTES == 0) return factor_of(chunk, 0, row);
  return factor_of(chunk, 0, row) *
         (HAS_OFFSETS ? byte_less(SCALE_BYTES == 1 ? integers & 0x0F0F0F0F : integers, row, 0)
                      : byte_less(integers ^ 0x80808080, row, 128 + SCALE_ZERO));
}

INLINE float offset_of(const Chunk* chunk, const int row) {
  if (!HAS_OFFSETS) return -0.0f;
  if (SCALE_BYTES == 0) return factor_of(chunk, 1, row);
  return -factor_of(chunk, 1, row) *
         byte_less(SCALE_BYTES == 1 ? chunk->integers[0] >> 4 & 0x0F0F0F0F : chunk->integers[1],
                   row, 0);
}

// One of a row's eight weights, before its scale and offset.
INLINE float level_of(const Chunk* chunk, const int row, const uint step, const int i) {
  if (BITS == 4 && !HAS_TABLE)
    return bits_less(word_of(chunk->low[0], row), i % 4 * 8 + i / 4 * 4, 4, CODE_ZERO);
  const uint codes = codes_of(chunk, row, step, i / 4);
  return HAS_SIGNS ? byte_less(codes ^ 0x80808080, i % 4, 128) : byte_less(codes, i % 4, CODE_ZERO);
}

// The eight weights of one row. Those for a 16-bit product may be off by 2^-17 of their scale.
INLINE void decode_chunk(float* weights, const Chunk* chunk, const int row, const uint step,
                         const bool is_for_16_bits) {
  const float scale = scale_of(chunk, row), offset = offset_of(chunk, row);
  UNROLL
  for (int i = 0; i < 8; ++i) {
    const uint codes = codes_of(chunk, row, step, i / 4);
    if (CAPABILITY > 0 && is_for_16_bits && !HAS_SIGNS) {
      weights[i] =
          fused_multiply_add(as_float(picked_bytes(codes, 0x43000000, 0x7044 | i % 4 << 8)), scale,
                             offset - (128 + CODE_ZERO) * scale);
    } else {
      weights[i] = level_of(chunk, row, step, i) * scale;
      if (HAS_OFFSETS) weights[i] += offset;
    }
  }
}
#else
#define DECODES 0
#endif
