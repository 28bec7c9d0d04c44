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
  uint step;
  uint end;
} Decoder;

INLINE int first_column(const int self) { return self / 8 * 4; }
INLINE bool has_chunk(const int self, const int i) {
  return (i + 1) * COLUMN_PITCH <= TILE_N || i * COLUMN_PITCH + first_column(self) < TILE_N;
}

// Steps past the end repeat the last, and meet zeros in `a`.
INLINE void fetch_chunk(Decoder* decoder, const PanelArguments at, const int self, const int i,
                        const uint step) {
  decoder->chunks[i] = load_chunk(decoder->panels[i], at, first_column(self),
                                  min(step, decoder->end - 32 + step % 32));
  const uint line = (step / LINE + SLABS_AHEAD) * BITS + self % 32;
  if (self % 32 < BITS && line < decoder->end / LINE * BITS)
    fetch_soon(decoder->panels[i] + at.codes_at + 128 * (ulong)line);
}

// Columns past the edge repeat the last panel.
INLINE void start_decoding(Decoder* decoder, const ProductArguments* p, global const uchar* b,
                           const Task* task, const int self) {
  decoder->step = p->panels.first_step + task->k_begin + self % 8 * 8;
  decoder->end = p->panels.first_step + task->k_begin + task->depth;
  UNROLL
  for (int i = 0; i < CHUNKS; ++i) {
    decoder->panels[i] =
        panel_of(b + index_in(p->b, task, 0, 0), p->panels,
                 task->column + min(i * COLUMN_PITCH + first_column(self), task->columns - 1));
    if (task->depth > 0) fetch_chunk(decoder, p->panels, self, i, decoder->step);
  }
}

INLINE uint two_weights(const float first, const float second) {
  uint word;
  asm("cvt.rn." PTX_IN "x2.f32 %0, %1, %2;" : "=r"(word) : "f"(second), "f"(first));
  return word;
}

INLINE void decode_slab(Decoder* decoder, const PanelArguments at, const uint slab,
                        const int self) {
  UNROLL
  for (int i = 0; i < CHUNKS; ++i) {
    if (!has_chunk(self, i)) continue;
    UNROLL
    for (int j = 0; j < 4; ++j) {
      const int column = first_column(self) + j;
      float w[8];
      decode_chunk(w, &decoder->chunks[i], j, self % 8 * 8, true);
      asm volatile(
          "st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(
              slab + (i * COLUMN_PITCH + column) * LINE_BYTES + (self % 8 ^ column % 8) * 16),
          "r"(two_weights(w[0], w[1])), "r"(two_weights(w[2], w[3])), "r"(two_weights(w[4], w[5])),
          "r"(two_weights(w[6], w[7])));
    }
    fetch_chunk(decoder, at, self, i, decoder->step + LINE);
  }
  decoder->step += LINE;
}
#endif
