// Software models of matrix instructions, which stand in for them on any device. Each is written
// from its vendor's document, and knows nothing of the kernel's own layouts. The host defines one
// of MODELS_xmx, MODELS_wmma, MODELS_mfma and MODELS_turing, and SWAPS_LANES for a deliberate
// fault.
#undef CAPABILITY
#undef IS_NVIDIA
#define CAPABILITY 0
#define IS_NVIDIA 0

#ifdef GENERATION
// A lane shows the others up to 8 registers of each operand.
#define EXCHANGE_FLOATS (16 * GROUP)
#define MODEL static inline __attribute__((always_inline))
#define MODEL_LANE ((int)get_local_id(0) % LANES)

// A_AT and B_AT give an element's lane, register, and half of the register. D_AT gives the row and
// the column of a lane's result.
#if defined(MODELS_xmx)
// The specification of cl_intel_subgroup_matrix_multiply_accumulate, and that of cl_intel_subgroups
// for block reads.
#define RESULTS 8
#define DEPTH 16
#define A_AT(i, k) (LANES == 8 ? (int3)((k) / 2, i, (k) % 2) : (int3)(k, i, 0))
#define B_AT(k, j) (int3)(j, (k) / 2, (k) % 2)
#define D_AT(r) (int2)(r, MODEL_LANE)
#define intel_reqd_sub_group_size(size)
#define get_sub_group_local_id() MODEL_LANE
#define get_sub_group_id() (get_local_id(0) / LANES)
#define OWN(p, i) (p)[MODEL_LANE + (i)*LANES]
#define BLOCK(p) \
  (OWN(p, 0), OWN(p, 1), OWN(p, 2), OWN(p, 3), OWN(p, 4), OWN(p, 5), OWN(p, 6), OWN(p, 7))
#define intel_sub_group_block_read8(p) (uint8) BLOCK(p)
#define intel_sub_group_block_read_us8(p) (ushort8) BLOCK(p)
#define XMX(type, a, b, c) modelled(type, exchange, convert_uint8(a), as_uint8(b), c)
#define intel_sub_group_f16_f16_matrix_mad_k16(a, b, c) XMX(FLOAT16, a, b, c)
#define intel_sub_group_bf16_bf16_matrix_mad_k16(a, b, c) XMX(BFLOAT16, a, b, c)

#elif defined(MODELS_wmma) && GENERATION == 3
// AMD's matrix instruction calculator, for this and the next two. Each half of a wave reads its own
// copy of the operands.
#define RESULTS 8
#define DEPTH 16
#define A_AT(i, k) (int3)(MODEL_LANE / 16 * 16 + (i), (k) / 2, (k) % 2)
#define B_AT(k, j) A_AT(j, k)
#define D_AT(r) (int2)(2 * (r) + MODEL_LANE / 16, MODEL_LANE % 16)
#undef as_half16
#define as_half16 as_ushort16
#define WMMA(type, a, b, c) modelled(type, exchange, as_uint8(a), as_uint8(b), c)
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, c) WMMA(FLOAT16, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(a, b, c) WMMA(BFLOAT16, a, b, c)

#elif defined(MODELS_wmma)
#define RESULTS 8
#define DEPTH 16
#define A_AT(i, k) (int3)((k) / 4 % 2 * 16 + (i), (k) / 8 * 2 + (k) / 2 % 2, (k) % 2)
#define B_AT(k, j) A_AT(j, k)
#define D_AT(r) (int2)(MODEL_LANE / 16 * 8 + (r), MODEL_LANE % 16)
#undef as_half8
#define as_half8 as_ushort8
#define WIDENED(x) (uint8)(as_uint4(x), 0, 0, 0, 0)
#define WMMA(type, a, b, c) modelled(type, exchange, WIDENED(a), WIDENED(b), c)
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, c) WMMA(FLOAT16, a, b, c)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(a, b, c) WMMA(BFLOAT16, a, b, c)

#elif defined(MODELS_mfma)
#define RESULTS 4
#define DEPTH 16
#define A_AT(i, k) (int3)((k) / 4 * 16 + (i), (k) / 2 % 2, (k) % 2)
#define B_AT(k, j) A_AT(j, k)
#define D_AT(r) (int2)(MODEL_LANE / 16 * 4 + (r), MODEL_LANE % 16)
#undef as_half4
#define as_half4 as_ushort4
#define WIDENED(x) (uint8)(as_uint2(x), 0, 0, 0, 0, 0, 0)
#define CDNA(type, a, b, c) \
  modelled(type, exchange, WIDENED(a), WIDENED(b), (float8)(c, 0, 0, 0, 0)).lo
#define __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, x, y, z) CDNA(FLOAT16, a, b, c)
#define __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a, b, c, x, y, z) CDNA(BFLOAT16, a, b, c)

#elif defined(MODELS_turing)
// The PTX manual, on the fragments of mma.m16n8k8.
#define RESULTS 4
#define DEPTH 8
#define A_AT(i, k) (int3)((i) % 8 * 4 + (k) / 2, (i) / 8, (k) % 2)
#define B_AT(k, j) (int3)((j)*4 + (k) / 2, 0, (k) % 2)
#define D_AT(r) (int2)(MODEL_LANE / 4 + (r) / 2 * 8, MODEL_LANE % 4 * 2 + (r) % 2)
#define MMA_M16N8K8(c0, c1, c2, c3, a0, a1, b0)                                           \
  const float8 d = modelled(IN, exchange, (uint8)(a0, a1, 0, 0, 0, 0, 0, 0), (uint8)(b0), \
                            (float8)(c0, c1, c2, c3, 0, 0, 0, 0));                        \
  c0 = d.s0, c1 = d.s1, c2 = d.s2, c3 = d.s3
#endif

MODEL float shown(const int type, local const uint* registers, const int3 at) {
  local const ushort* const bits = (local const ushort*)(registers + at.x * 16 + at.y) + at.z;
  return type == FLOAT16 ? vload_half(0, (local const half*)bits) : as_float((uint)*bits << 16);
}

MODEL float8 modelled(const int type, local float* exchange, const uint8 a, const uint8 b,
                      const float8 c) {
  local uint* const registers = (local uint*)exchange + get_local_id(0) / LANES * LANES * 16;
  int lane = MODEL_LANE;
#ifdef SWAPS_LANES
  if (lane / 2 == 1) lane ^= 1;
#endif
  barrier(CLK_LOCAL_MEM_FENCE);
  vstore16((uint16)(a, b), lane, registers);
  barrier(CLK_LOCAL_MEM_FENCE);
  float sums[8];
  vstore8(c, 0, sums);
  for (int r = 0; r < RESULTS; ++r) {
    const int2 at = D_AT(r);
    for (int k = 0; k < DEPTH; ++k)
      sums[r] += shown(type, registers, A_AT(at.x, k)) * shown(type, registers + 8, B_AT(k, at.y));
  }
  return vload8(0, sums);
}
#endif
