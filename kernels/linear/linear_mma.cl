// The way in which linear_thin.cl sums on NVIDIA's matrix units, for up to eight 16-bit rows.
//
// A warp takes two runs of 32 steps at once, and lane 4g + q the steps from 8q of each. The rows of
// x make the upper half of `a` for the first run, and the lower for the second. Column 2s + r of b
// is slot s in run r, so lane 4g + s ends with both halves of row g's sum for that slot.
#include "gemm/mma/mma.cl"
#include "linear/linear_common.cl"

INLINE void add_products(float (*sums)[4], float* squares, const Input x,
                         global const uchar* weight, const LinearArguments* p, const long first,
                         const long end, const int slot, const int lane) {
  global const uchar* const panel = panel_of(weight, p->panels, first);
  const uint g = lane % 8, own = slot % 4 * 8, runs = p->k / 32;
  global const uchar* const row = x.first + (min((int)g, x.last) * x.row_stride + own) * 2;
  float products[4][4];
  UNROLL
  for (int i = 0; i < 16; ++i) products[i / 4][i % 4] = 0;
  ROLLED
  for (uint start = lane / 8 * 2 * IN_FLIGHT; start < runs; start += LANES / 4 * IN_FLIGHT) {
    Chunk chunks[IN_FLIGHT];
    UNROLL
    for (int i = 0; i < IN_FLIGHT; ++i)
      chunks[i] =
          load_chunk(panel, p->panels, g / 2 * 4, 32 * min(start + 2 * i + g % 2, runs - 1) + own);
    UNROLL
    for (int i = 0; i < IN_FLIGHT; ++i) {
      Pack of_x[2] = {zero_pack(), zero_pack()};
      UNROLL
      for (int r = 0; r < 2; ++r) {
        if (start + 2 * i + r < runs)
          of_x[r] = load_bytes(16, row + 64 * (ulong)start + 64 * (2 * i + r));
      }
      UNROLL
      for (int j = 0; j < 4; ++j) {
        float w[8];
        decode_chunk(w, &chunks[i], j, own, true);
        UNROLL
        for (int at = 0; at < 4; at += 2) {
          const uint a[4] = {of_x[0].words[at], of_x[1].words[at], of_x[0].words[at + 1],
                             of_x[1].words[at + 1]};
          add_fragment_product(products[j], a, two_weights(w[2 * at], w[2 * at + 1]),
                               two_weights(w[2 * at + 2], w[2 * at + 3]));
        }
      }
    }
  }
  UNROLL
  for (int i = 0; i < 4 * ROWS; ++i)
    sums[i / 4][i % 4] = i / 4 == g ? products[i % 4][0] + products[i % 4][3] : 0;
}
