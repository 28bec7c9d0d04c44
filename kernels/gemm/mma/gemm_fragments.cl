// What the kernels for NVIDIA's matrix units share.
//
// They leave a warp's sums as fragments of 16 rows by 8 columns, in which lane 4g + q holds columns
// 2q and 2q + 1 of row g, and then of row g + 8. They read operands of type IN from lines of 128
// bytes in local memory. With three PLANES, IN is bfloat16 and stands for float, cut into pieces.
#include "gemm/gemm_common.cl"

#define LINE_BYTES 128
#define LINE (LINE_BYTES / BYTES(IN))

#if IN == FLOAT16
#define PTX_IN "f16"
#elif IN == BFLOAT16
#define PTX_IN "bf16"
#else
#define PTX_IN "tf32"
#endif

// The six products of pieces that matter, the smallest first. Plane 0 has the leading bits.
#define TERMS (PLANES == 3 ? 6 : 1)
#define A_PLANE(term) (PLANES == 3 ? 0x001102 >> 4 * (term)&3 : 0)
#define B_PLANE(term) (PLANES == 3 ? 0x010120 >> 4 * (term)&3 : 0)

INLINE uint rounded_to_tf32(const uint bits) {
  uint rounded;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(as_float(bits)));
  return rounded;
}

#if !USES_DOUBLE
#if IN == FLOAT32
#define MMA_SHAPE "m16n8k8"
#else
#define MMA_SHAPE "m16n8k16"
#endif

INLINE void add_fragment_product(float* sums, const uint* a, const uint b_first,
                                 const uint b_second) {
  asm("mma.sync.aligned." MMA_SHAPE ".row.col.f32." PTX_IN "." PTX_IN
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_first), "r"(b_second));
}
#endif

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

// Four lanes transpose one row of four fragments, so that each stores 16 bytes.
INLINE void store_four_fragments(const Target* t, const float* sums, const int row,
                                 const int column, const int lane) {
  Pack pack = zero_pack();
  UNROLL
  for (int i = 0; i < 4; ++i) {
    const int at = column + 8 * i + lane % 4 * 2;
    const bool reads_c = is_inside(t, row, column + 8 * i);
    pack.words[i] = two_results(finished(t, sums[4 * i], row, at, reads_c),
                                finished(t, sums[4 * i + 1], row, at + 1, reads_c));
  }
  trade(&pack.words[0], &pack.words[1], lane, 1);
  trade(&pack.words[2], &pack.words[3], lane, 1);
  trade(&pack.words[0], &pack.words[2], lane, 2);
  trade(&pack.words[1], &pack.words[3], lane, 2);
  const int own = column + lane % 4 * 8;
  if (is_inside(t, row, own)) store_pack(OUT, 8, t->out, out_index(t, row, own), pack);
}
#else
#define STORES_BY_FOURS 0
#endif

// Stores FRAGMENTS fragments that lie side by side, from the given corner.
INLINE void store_fragments(const Target* t, const real* sums, const int top, const int left) {
  int lane;  // read afresh, or every index below is worked out early and kept in a register
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
  lane &= 31;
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
