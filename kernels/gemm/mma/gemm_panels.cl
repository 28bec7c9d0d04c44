// Decodes a quantised b into slabs. Each of LOADERS work-items has the same eight steps of four
// columns in each of several panels, and holds the next slab's in registers.
#include "gemm/mma/gemm_windows.cl"

#if DECODES
#define COLUMN_PITCH (LOADERS / 2)
#define CHUNKS CEIL_DIV(TILE_N, COLUMN_PITCH)
#define SLABS_AHEAD 4

typedef struct {
  global const uchar* panels[CHUNKS];
  Chunk chunks[CHUNKS];
  Chunk next[CHUNKS];
  global const uchar* wanted;  // a line that this work-item asks for, some slabs ahead
  int pace;
  uint step;
  uint end;
} Decoder;

// Neighbours read neighbouring memory, and some take their columns in another order, so that they
// write to different banks. The cache has little time to spare beside the matrix units.
INLINE int first_column(const int self) { return self / 32 * 16 + self % 4 * 4; }
INLINE int own_chunk(const int self) { return self / 4 % 8; }
INLINE bool swaps_pairs(const int self) { return (self & 2) != 0; }

// NVIDIA's compiler would take a plain choice between two vectors through memory.
INLINE uint either(const bool takes_second, const uint first, const uint second) {
  return picked_bytes(first, second, takes_second ? 0x7654 : 0x3210);
}

INLINE uint4 in_own_order(const uint4 words, const bool swaps) {
  return (uint4)(either(swaps, words.x, words.z), either(swaps, words.y, words.w),
                 either(swaps, words.z, words.x), either(swaps, words.w, words.y));
}

INLINE void take_in_own_order(Chunk* to, const Chunk* from, const bool swaps) {
  to->high = in_own_order(from->high, swaps);
  UNROLL
  for (int i = 0; i < 2; ++i) {
    const uint2 factors = from->factors[i];
    to->low[i] = in_own_order(from->low[i], swaps);
    to->factors[i] =
        (uint2)(either(swaps, factors.x, factors.y), either(swaps, factors.y, factors.x));
    to->integers[i] = picked_bytes(from->integers[i], 0, swaps ? 0x1032 : 0x3210);
  }
}

INLINE bool has_chunk(const int self, const int i) {
  return (i + 1) * COLUMN_PITCH <= TILE_N || i * COLUMN_PITCH + first_column(self) < TILE_N;
}

// Steps past the end repeat the last, and meet zeros in `a`.
INLINE void fetch_chunks(Decoder* decoder, const PanelArguments at, const int self) {
  UNROLL
  for (int i = 0; i < CHUNKS; ++i)
    decoder->next[i] = load_chunk(decoder->panels[i], at, first_column(self),
                                  min(decoder->step, decoder->end - 32 + own_chunk(self) % 4 * 8));
  if (decoder->step + SLABS_AHEAD * LINE < decoder->end) fetch_soon(decoder->wanted);
  decoder->wanted += decoder->pace;
  decoder->step += LINE;
}

// Columns past the edge repeat the last panel.
INLINE global const uchar* own_panel(const ProductArguments* p, global const uchar* b,
                                     const Task* task, const int self, const int i) {
  return panel_of(b + index_in(p->b, task, 0, 0), p->panels,
                  task->column + min(i * COLUMN_PITCH + first_column(self), task->columns - 1));
}

INLINE void start_decoding(Decoder* decoder, const ProductArguments* p, global const uchar* b,
                           const Task* task, const int self) {
  const uint first = p->panels.first_step + task->k_begin;
  decoder->step = first + own_chunk(self) * 8;
  decoder->end = first + task->depth;
  UNROLL
  for (int i = 0; i < CHUNKS; ++i) decoder->panels[i] = own_panel(p, b, task, self, i);
  // Half a warp for each of its panels: the lines of the codes, the factors, and the integers.
  const int line = self % 16;
  decoder->pace = line < BITS ? 2 * LINE * BITS
                  : line == 8 ? 32 * LINE * FACTORS / BLOCK_VALUES
                              : 16 * LINE * SCALE_BYTES / SCALE_GROUP;
  decoder->wanted = own_panel(p, b, task, self, self / 16 % CHUNKS) +
                    (line < BITS ? p->panels.codes_at + 128 * line
                     : line == 8 ? 0
                                 : p->panels.scales_at) +
                    (long)(first / LINE + SLABS_AHEAD) * decoder->pace;
  if (task->depth > 0) fetch_chunks(decoder, p->panels, self);
}

// This comes before a wait, so that the compiler cannot put off the loads until they are needed.
INLINE void take_next_slab(Decoder* decoder, const PanelArguments at, const int self) {
  UNROLL
  for (int i = 0; i < CHUNKS; ++i)
    take_in_own_order(&decoder->chunks[i], &decoder->next[i], swaps_pairs(self));
  fetch_chunks(decoder, at, self);
}

INLINE void decode_slab(const Decoder* decoder, const uint slab, const int self) {
  UNROLL
  for (int i = 0; i < CHUNKS; ++i) {
    if (!has_chunk(self, i)) continue;
    UNROLL
    for (int j = 0; j < 4; ++j) {
      const int column = first_column(self) + (swaps_pairs(self) ? j ^ 2 : j);
      float w[8];
      decode_chunk(w, &decoder->chunks[i], j, own_chunk(self) * 8, true);
      asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(
                       slab + (i * COLUMN_PITCH + column) * LINE_BYTES +
                       (own_chunk(self) ^ column % 8) * 16),
                   "r"(two_weights(w[0], w[1])), "r"(two_weights(w[2], w[3])),
                   "r"(two_weights(w[4], w[5])), "r"(two_weights(w[6], w[7])));
    }
  }
}
#endif
