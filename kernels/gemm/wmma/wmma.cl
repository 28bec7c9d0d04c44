// AMD's WMMA, in waves of 32. GENERATION is RDNA's, 3 or 4.
#include "gemm/cooperative/fragments.cl"

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define BLOCK_M 16
#define BLOCK_N 16
#define BLOCK_K 16
#define OWN_ROWS 8
#define OWN_COLUMNS 1

#if GENERATION == 3
// Both halves of a wave hold the whole of each operand.
typedef uint8 FragmentA;

INLINE FragmentA read_a(local const uint4* slab, const int first, const int chunk) {
  const int line = first + LANE % 16;
  return (uint8)(slab[slab_place(line, chunk)], slab[slab_place(line, chunk + 1)]);
}

INLINE int sum_row(const int i) { return 2 * i + LANE / 16; }
#else
typedef uint4 FragmentA;

INLINE FragmentA read_a(local const uint4* slab, const int first, const int chunk) {
  return slab[slab_place(first + LANE % 16, chunk + LANE / 16)];
}

INLINE int sum_row(const int i) { return LANE / 16 * 8 + i; }
#endif

typedef FragmentA FragmentB;
#define read_b read_a

INLINE void multiply_fragments(float* sums, const int pitch, const FragmentA a, const FragmentB b,
                               local float* exchange) {
  float8 c = vload8(0, sums);
#if GENERATION == 3 && IN == FLOAT16
  c = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(as_half16(a), as_half16(b), c);
#elif GENERATION == 3
  c = __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(as_short16(a), as_short16(b), c);
#elif IN == FLOAT16
  c = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(as_half8(a), as_half8(b), c);
#else
  c = __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(as_short8(a), as_short8(b), c);
#endif
  vstore8(c, 0, sums);
}
