// AMD's MFMA, from CDNA 2 on, in waves of 64. A block is two instructions.
#include "gemm/cooperative/fragments.cl"

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define BLOCK_M 16
#define BLOCK_N 16
#define BLOCK_K 32
#define OWN_ROWS 4
#define OWN_COLUMNS 1

typedef uint4 FragmentA;
typedef uint4 FragmentB;

INLINE FragmentA read_a(local const uint4* slab, const int first, const int chunk) {
  return slab[slab_place(first + LANE % 16, LANE / 16)];
}
#define read_b read_a

#if IN == FLOAT16
#define MFMA(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16f16(as_half4(a), as_half4(b), c, 0, 0, 0)
#else
#define MFMA(a, b, c) \
  __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(as_short4(a), as_short4(b), c, 0, 0, 0)
#endif

INLINE void multiply_fragments(float* sums, const int pitch, const FragmentA a, const FragmentB b,
                               local float* exchange) {
  const float4 c = MFMA(a.lo, b.lo, vload4(0, sums));
  vstore4(MFMA(a.hi, b.hi, c), 0, sums);
}

INLINE int sum_row(const int i) { return LANE / 16 * 4 + i; }
