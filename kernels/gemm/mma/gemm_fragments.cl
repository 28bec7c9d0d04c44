// What the kernels for NVIDIA's matrix units share.
//
// They leave a warp's sums as fragments of 16 rows by 8 columns, in which lane 4g + q holds columns
// 2q and 2q + 1 of row g, and then of row g + 8. They read operands of type IN from lines of 128
// bytes in local memory. With three PLANES, IN is bfloat16 and stands for float, cut into pieces.
#include "gemm/gemm_common.cl"
#include "gemm/mma/mma.cl"

#define LINE_BYTES 128
#define LINE (LINE_BYTES / BYTES(IN))

// The six products of pieces that matter, the smallest first. Plane 0 has the leading bits.
#define TERMS (PLANES == 3 ? 6 : 1)
#define A_PLANE(term) (PLANES == 3 ? 0x001102 >> 4 * (term)&3 : 0)
#define B_PLANE(term) (PLANES == 3 ? 0x010120 >> 4 * (term)&3 : 0)

INLINE uint rounded_to_tf32(const uint bits) {
  uint rounded;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(as_float(bits)));
  return rounded;
}

// Read afresh, or every index that follows from it is worked out early and kept in a register.
INLINE int own_lane(void) {
  int lane;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane & 31;
}

INLINE uint read_local_word(const uint address) {
  uint word;
  asm volatile("ld.shared.b32 %0, [%1];" : "=r"(word) : "r"(address) : "memory");
  return word;
}

#if BYTES(OUT) == 2 && OUT_VECTOR == 8
#define STORES_BY_FOURS 1

INLINE uint two_results(const float first, const float second) {
  uint word;
#if OUT == FLOAT16
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(second), "f"(first));
#else
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(second), "f"(first));
#endif
  return word;
}

// The lane with `bit` clear gives `high` and its partner gives `low`.
INLINE void trade(uint* low, uint* high, const int lane, const int bit) {
  const bool is_upper = (lane & bit) != 0;
  uint taken;
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;"
               : "=r"(taken)
               : "r"(is_upper ? *low : *high), "r"(bit));
  *low = is_upper ? taken : *low;
  *high = is_upper ? *high : taken;
}

// Four lanes transpose one row of four fragments, so that each has 16 bytes of neighbours.
INLINE Pack transposed_by_four(Pack pack, const int lane) {
  trade(&pack.words[0], &pack.words[1], lane, 1);
  trade(&pack.words[2], &pack.words[3], lane, 1);
  trade(&pack.words[0], &pack.words[2], lane, 2);
  trade(&pack.words[1], &pack.words[3], lane, 2);
  return pack;
}

// A lane's finished results in one row of four fragments.
INLINE Pack four_fragments(const Target* t, const float* sums, const int row, const int column,
                           const int lane) {
  Pack pack = zero_pack();
  UNROLL
  for (int i = 0; i < 4; ++i) {
    const int at = column + 8 * i + lane % 4 * 2;
    const bool reads_c = is_inside(t, row, column + 8 * i);
    pack.words[i] = two_results(finished(t, sums[4 * i], row, at, reads_c),
                                finished(t, sums[4 * i + 1], row, at + 1, reads_c));
  }
  return pack;
}

INLINE void store_four_fragments(const Target* t, const float* sums, const int row,
                                 const int column, const int lane) {
  const Pack pack = transposed_by_four(four_fragments(t, sums, row, column, lane), lane);
  const int own = column + lane % 4 * 8;
  if (is_inside(t, row, own)) store_pack(OUT, 8, t->out, out_index(t, row, own), pack);
}
#else
#define STORES_BY_FOURS 0
#endif

// Stores FRAGMENTS fragments that lie side by side, from the given corner.
INLINE void store_fragments(const Target* t, const real* sums, const int top, const int left) {
  const int lane = own_lane();
  UNROLL
  for (int i = 0; i < FRAGMENTS; ++i) {
    UNROLL
    for (int lower = 0; lower < 2; ++lower) {
      const real* const own = sums + 4 * i + 2 * lower;
      const int row = top + lane / 4 + 8 * lower;
#if STORES_BY_FOURS
      if (i < FRAGMENTS / 4 * 4) {
        if (i % 4 == 0) store_four_fragments(t, own, row, left + 8 * i, lane);
        continue;
      }
#endif
      store_run(2, t, own, row, left + 8 * i + lane % 4 * 2);
    }
  }
}
