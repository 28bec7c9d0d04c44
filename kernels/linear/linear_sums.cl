// The ways in which linear_thin.cl sums. Each has a lane take its share of k, for four rows of the
// weight and ROWS of x; and adds each value's square to `squares` in just one lane.
// Needs: byte_products
#include "linear/linear_common.cl"

#if USES_MMA
// linear_mma.cl has it.

#elif !DECODES
INLINE void add_products(float (*sums)[4], float* squares, const Input x,
                         global const uchar* weight, const LinearArguments* p, const long first,
                         const long end, const int slot, const int lane) {
  ROLLED
  for (int step = lane * VECTOR; step < p->k; step += LANES * VECTOR) {
    Pack packs[4];
    UNROLL
    for (int j = 0; j < 4; ++j)
      packs[j] =
          load_pack(IN, VECTOR, weight, min(first + j, end - 1) * p->weight_row_stride + step);
    UNROLL
    for (int r = 0; r < ROWS; ++r) {
      float values[VECTOR];
      const float added = read_input(values, VECTOR, x, r, step);
      if (slot == 0) squares[r] += added;
      UNROLL
      for (int i = 0; i < 4 * VECTOR; ++i)
        sums[r][i % 4] += values[i / 4] * value_at(IN, packs[i % 4], i / 4);
    }
  }
}

#elif !ROUNDS_INPUT
// Saves a product for each weight. Only halves are sure not to overflow before they are scaled.
#define SCALES_LAST (IN == FLOAT16 && !HAS_OFFSETS && ROWS <= 2)

INLINE void add_products(float (*sums)[4], float* squares, const Input x,
                         global const uchar* weight, const LinearArguments* p, const long first,
                         const long end, const int slot, const int lane) {
  global const uchar* const panel = panel_of(weight, p->panels, first);
  ROLLED
  for (uint run = lane; run < p->k / 32; run += LANES) {
    Chunk chunks[4];
    UNROLL
    for (int c = 0; c < 4; ++c)
      chunks[c] = load_chunk(panel, p->panels, 4 * slot, 32 * (ulong)run + 8 * c);
    UNROLL
    for (int c = 0; c < 4; ++c) {
      float weights[4][8];
      UNROLL
      for (int j = 0; j < 4; ++j) {
        if (SCALES_LAST) {
          UNROLL
          for (int i = 0; i < 8; ++i) weights[j][i] = level_of(&chunks[c], j, 8 * c, i);
        } else {
          decode_chunk(weights[j], &chunks[c], j, 8 * c, BYTES(IN) == 2);
        }
      }
      UNROLL
      for (int r = 0; r < ROWS; ++r) {
        float values[8];
        const float added = read_input(values, 8, x, r, 32 * run + 8 * c);
        if (slot == 0) squares[r] += added;
        UNROLL
        for (int j = 0; j < 4; ++j) {
          float sum = SCALES_LAST ? -0.0f : sums[r][j];
          UNROLL
          for (int i = 0; i < 8; ++i) sum += values[i] * weights[j][i];
          sums[r][j] = SCALES_LAST ? sums[r][j] + sum * scale_of(&chunks[c], j) : sum;
        }
      }
    }
  }
}

#else
// The work-group rounds a slice of x to 8 bits, in pieces of 16, while its weights are on their
// way.
#define PIECES (2 * LANES * IN_FLIGHT)

typedef struct {
  uint4 levels[ROWS][PIECES];
  float2 terms[ROWS][PIECES];  // the scale, and the sum of the values
} Slice;

// A value that is not finite makes the scale so.
INLINE void round_piece(local uint4* levels, local float2* terms, const float* values) {
  uint size = 0, words[4];
  UNROLL
  for (int i = 0; i < 16; ++i) size = max(size, as_uint(values[i]) & 0x7FFFFFFF);
  const float inverse = as_float(size) > 0x1p-120f ? 127 / as_float(size) : 0;
  int sum = 0;
  UNROLL
  for (int w = 0; w < 4; ++w) {
    uint whole[4];  // in the lowest byte of a float so large that it has no fraction
    UNROLL
    for (int i = 0; i < 4; ++i) whole[i] = as_uint(values[4 * w + i] * inverse + 0x1.8p23f);
    words[w] = picked_bytes(picked_bytes(whole[0], whole[1], 0x40),
                            picked_bytes(whole[2], whole[3], 0x40), 0x5410);
    sum = add_byte_products(sum, words[w], 0x01010101);
  }
  const float scale = as_float(size) * (1.0f / 127);
  *levels = (uint4)(words[0], words[1], words[2], words[3]);
  *terms = (float2)(scale, scale * sum);
}

INLINE void add_piece(float (*sums)[4], const Chunk* chunks, const uint step,
                      local const Slice* slice, const int piece) {
  UNROLL
  for (int r = 0; r < ROWS; ++r) {
    const uint4 levels = slice->levels[r][piece];
    const float2 terms = slice->terms[r][piece];
    UNROLL
    for (int j = 0; j < 4; ++j) {
      int dot = 0;
      UNROLL
      for (int w = 0; w < 4; ++w)
        dot = add_byte_products(dot, codes_of(&chunks[w / 2], j, step + w / 2 * 8, w % 2),
                                word_of(levels, w));
      const float scale = scale_of(chunks, j);
      sums[r][j] += scale * (CODE_ZERO == 0 ? dot * terms.x : dot * terms.x - CODE_ZERO * terms.y);
      if (HAS_OFFSETS) sums[r][j] += offset_of(chunks, j) * terms.y;
    }
  }
}

INLINE void add_products(float (*sums)[4], float* squares, const Input x,
                         global const uchar* weight, const LinearArguments* p, const long first,
                         const long end, const int slot, const int lane, local Slice* slice) {
  global const uchar* const panel = panel_of(weight, p->panels, first);
  const uint runs = p->k / 32;
  ROLLED
  for (uint start = 0; start < runs; start += LANES * IN_FLIGHT) {
    Chunk chunks[IN_FLIGHT][4];
    UNROLL
    for (int i = 0; i < IN_FLIGHT; ++i) {
      const uint run = min(start + i * LANES + lane, runs - 1);
      UNROLL
      for (int c = 0; c < 4; ++c)
        chunks[i][c] = load_chunk(panel, p->panels, 4 * slot, 32 * (ulong)run + 8 * c);
    }
    if (start > 0) barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (int done = 0; done < ROWS * PIECES; done += GROUP) {
      const int number = done + get_local_id(0), row = number / PIECES, piece = number % PIECES;
      if (row >= ROWS || 2 * start + piece >= 2 * runs) continue;
      float values[16];
      const float added = read_input(values, 16, x, row, 32 * start + 16 * piece);
      UNROLL
      for (int r = 0; r < ROWS; ++r) squares[r] += r == row ? added : 0;
      round_piece(&slice->levels[row][piece], &slice->terms[row][piece], values);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (int i = 0; i < IN_FLIGHT; ++i) {
      if (start + i * LANES + lane >= runs) continue;
      add_piece(sums, chunks[i], 0, slice, 2 * (i * LANES + lane));
      add_piece(sums, chunks[i] + 2, 16, slice, 2 * (i * LANES + lane) + 1);
    }
  }
}
#endif
