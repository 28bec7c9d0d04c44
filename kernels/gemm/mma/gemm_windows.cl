// Unfolds images into slabs of `a` by cp.async. Each of LOADERS work-items has one chunk of 16
// bytes in each of several evenly spaced rows.
#include "gemm/mma/gemm_fragments.cl"

#if UNFOLDS
#define ROW_PITCH (LOADERS / 8)

typedef struct {
  global const uchar* images;
  Place windows[TILE_M / ROW_PITCH];
} Unfolder;

// Rows past the edge repeat the last.
INLINE void start_unfolding(Unfolder* unfolder, const ProductArguments* p, global const uchar* a,
                            const Task* task, const int self) {
  unfolder->images = a + index_in(p->a, task, 0, 0) * BYTES(IN);
  UNROLL
  for (int i = 0; i < TILE_M / ROW_PITCH; ++i)
    unfolder->windows[i] =
        window_of(&p->unfolding, (uint)task->row + min(self / 8 + i * ROW_PITCH, task->rows - 1));
}

// `to` is this work-item's chunk of its first row. Padding, and steps from `depth` on, are zeros.
INLINE void unfold_slab(const Unfolder* unfolder, const UnfoldArguments* u, const uint to,
                        const uint k, const int depth, const int self) {
  const int step = self % 8 * (LINE / 8);
  global const uchar* images = unfolder->images;
  Place tap = tap_of(u, k + step, &images);
  if (step >= depth) tap.row = INT_MAX;
  UNROLL
  for (int i = 0; i < TILE_M / ROW_PITCH; ++i) {
    asm volatile(
        "cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to + i * ROW_PITCH * LINE_BYTES),
        "l"((ulong)pixel_at(u, images, unfolder->windows[i], tap)),
        "r"(is_in_image(u, unfolder->windows[i], tap) ? 16 : 0)
        : "memory");
  }
}
#endif
