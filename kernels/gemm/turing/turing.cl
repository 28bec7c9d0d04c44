// The mma.sync that NVIDIA has had since Turing. A block is four instructions.
#include "gemm/cooperative/fragments.cl"

#define BLOCK_M 16
#define BLOCK_N 8
#define BLOCK_K 32
#define OWN_ROWS 2
#define OWN_COLUMNS 2

typedef uint8 FragmentA;
typedef uint4 FragmentB;

INLINE FragmentB read_b(local const uint4* slab, const int first, const int chunk) {
  return slab[slab_place(first + LANE / 4, LANE % 4)];
}

INLINE FragmentA read_a(local const uint4* slab, const int top, const int chunk) {
  return (uint8)(read_b(slab, top, chunk), read_b(slab, top + 8, chunk));
}

#if IN == FLOAT16
#define PTX_TYPES "f32.f16.f16.f32"
#else
#define PTX_TYPES "f32.bf16.bf16.f32"
#endif

// A software model defines its own.
#ifndef MMA_M16N8K8
#define MMA_M16N8K8(c0, c1, c2, c3, a0, a1, b0)              \
  asm("mma.sync.aligned.m16n8k8.row.col." PTX_TYPES          \
      " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};" \
      : "+f"(c0), "+f"(c1), "+f"(c2), "+f"(c3)               \
      : "r"(a0), "r"(a1), "r"(b0))
#endif

INLINE void multiply_fragments(float* sums, const int pitch, FragmentA a, FragmentB b,
                               local float* exchange) {
  UNROLL
  for (int i = 0; i < 4; ++i) {
    MMA_M16N8K8(sums[0], sums[pitch], sums[1], sums[pitch + 1], a.s0, a.s4, b.s0);
    a = a.s12305674;
    b = b.s1230;
  }
}

INLINE int sum_row(const int i) { return LANE / 4 + 8 * i; }
