// A task's 16-bit results wait in registers, and are stored piece by piece during the next task.
// Stored at once, they would leave the matrix units idle while every work-group wrote together.
#include "gemm/mma/gemm_fragments.cl"

// A loader that makes an operand needs the registers.
#if STORES_BY_FOURS && IN != FLOAT32 && PLANES == 1 && !UNFOLDS && !DECODES
#define HELD_PIECES (FRAGMENTS / 4 * 2)

// A piece is one of a lane's two rows of four fragments. The rest is seen from the lane's first
// store.
typedef struct {
  int stored;
  Pack pieces[HELD_PIECES];
  global uchar* out;
  long row_stride;
  int rows;
  int columns;
} HeldResults;

INLINE void hold_results(HeldResults* held, const Target* t, const float* sums, const int top) {
  const int lane = own_lane(), row = top + lane / 4;
  UNROLL
  for (int i = 0; i < HELD_PIECES; ++i)
    held->pieces[i] =
        four_fragments(t, sums + i / 2 * 16 + i % 2 * 2, row + i % 2 * 8, i / 2 * 32, lane);
  held->out = t->out + out_index(t, row, lane % 4 * 8) * 2;
  held->row_stride = t->out_row_stride;
  held->stored = 0;
  held->rows = t->rows - row;
  held->columns = t->columns - lane % 4 * 8;
  UNROLL
  for (int i = 4 * HELD_PIECES; i < 2 * FRAGMENTS; ++i)
    store_run(2, t, sums + 2 * i, row + i % 2 * 8, i / 2 * 8 + lane % 4 * 2);
}

INLINE void store_piece(const HeldResults* held, const Pack piece, const int number) {
  const Pack pack = transposed_by_four(piece, get_local_id(0) % 32);
  if (number % 2 * 8 < held->rows && number / 2 * 32 < held->columns)
    store_pack(OUT, 8, held->out, number % 2 * 8 * held->row_stride + number / 2 * 32, pack);
}

// Moving the others up costs less than a branch for each would.
INLINE void store_next_pieces(HeldResults* held, const int steps) {
  ROLLED
  for (int left = steps < HELD_PIECES ? 2 : 1; left > 0 && held->stored < HELD_PIECES; --left) {
    store_piece(held, held->pieces[0], held->stored++);
    UNROLL
    for (int i = 1; i < HELD_PIECES; ++i) held->pieces[i - 1] = held->pieces[i];
  }
}

// For where the next task has too few steps to store them in, or there is none.
INLINE void store_unless_room(HeldResults* held, const int next_steps) {
  if (2 * next_steps >= HELD_PIECES) return;
  UNROLL
  for (int i = 0; i < HELD_PIECES; ++i) store_piece(held, held->pieces[i], i);
  held->stored = HELD_PIECES;
}
#else
#define HELD_PIECES 0
typedef struct {
  int stored;
} HeldResults;

INLINE void hold_results(HeldResults* held, const Target* t, const real* sums, const int top) {
  store_fragments(t, sums, top, 0);
}

INLINE void store_next_pieces(HeldResults* held, const int steps) {}
INLINE void store_unless_room(HeldResults* held, const int next_steps) {}
#endif
