// Intel's XMX, by cl_intel_subgroup_matrix_multiply_accumulate. LANES is 8 or 16.
#include "gemm/cooperative/fragments.cl"

#define BLOCK_M 8
#define BLOCK_N LANES
#define BLOCK_K 16
#define OWN_ROWS 8
#define OWN_COLUMNS 1

#undef LANE
#undef OWN_SUB_GROUP
#undef IN_SUB_GROUPS
#define LANE ((int)get_sub_group_local_id())
#define OWN_SUB_GROUP ((int)get_sub_group_id())
#define IN_SUB_GROUPS __attribute__((intel_reqd_sub_group_size(LANES)))

// The lanes share each row of `a`, so a block of it lies in one piece, for one block read.
#undef A_PLACE
#define A_PLACE(line, chunk) ((line) / 8 * 32 + (chunk) / 2 * 16 + (line) % 8 * 2 + (chunk) % 2)

#if LANES == 8
typedef int8 FragmentA;
#define READ_BLOCK(from) as_int8(intel_sub_group_block_read8((local const uint*)(from)))
#else
typedef short8 FragmentA;
#define READ_BLOCK(from) as_short8(intel_sub_group_block_read_us8((local const ushort*)(from)))
#endif
typedef int8 FragmentB;

INLINE FragmentA read_a(local const uint4* slab, const int top, const int chunk) {
  return READ_BLOCK(slab + A_PLACE(top, chunk));
}

INLINE FragmentB read_b(local const uint4* slab, const int left, const int chunk) {
  return as_int8(
      (uint8)(slab[slab_place(left + LANE, chunk)], slab[slab_place(left + LANE, chunk + 1)]));
}

INLINE void multiply_fragments(float* sums, const int pitch, const FragmentA a, const FragmentB b,
                               local float* exchange) {
#if IN == FLOAT16
  vstore8(intel_sub_group_f16_f16_matrix_mad_k16(a, b, vload8(0, sums)), 0, sums);
#else
  vstore8(intel_sub_group_bf16_bf16_matrix_mad_k16(a, b, vload8(0, sums)), 0, sums);
#endif
}

INLINE int sum_row(const int i) { return i; }
