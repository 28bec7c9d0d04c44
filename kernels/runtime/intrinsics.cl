// Steps that are one instruction on some GPUs, each with its meaning in OpenCL C. CAPABILITY and
// BYTE_PRODUCTS are 0 unless the device has passed intrinsics_check.cl.
#include "runtime/elements.cl"

// Each of the selector's four lowest hexadecimal digits picks one of the eight bytes.
INLINE uint picked_bytes(const uint low, const uint high, const uint selector) {
  uint word = 0;
#if CAPABILITY > 0
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(word) : "r"(low), "r"(high), "r"(selector));
#else
  UNROLL
  for (int i = 0; i < 4; ++i) {
    const uint which = selector >> 4 * i & 7;
    word |= ((which < 4 ? low : high) >> which % 4 * 8 & 0xFF) << 8 * i;
  }
#endif
  return word;
}

#if BYTE_PRODUCTS == ARM_DIALECT
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#endif

// Adds the products of four signed bytes with four others.
INLINE int add_byte_products(int sum, const uint a, const uint b) {
#if CAPABILITY >= 61
  asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
#elif BYTE_PRODUCTS == AMD_DIALECT && (defined(__GFX11__) || defined(__GFX12__))
  sum = __builtin_amdgcn_sudot4(true, a, true, b, sum, false);
#elif BYTE_PRODUCTS == AMD_DIALECT
  sum = __builtin_amdgcn_sdot4(a, b, sum, false);
#elif BYTE_PRODUCTS == ARM_DIALECT
  sum += arm_dot(as_char4(a), as_char4(b));
#elif BYTE_PRODUCTS == KHRONOS_DIALECT
  sum += dot_4x8packed_ss_int(a, b);
#else
  UNROLL
  for (int i = 0; i < 32; i += 8) sum += ((int)(a << i) >> 24) * ((int)(b << i) >> 24);
#endif
  return sum;
}

// Rounds once if it is PTX. OpenCL's own fma fails to link on some drivers.
INLINE float fused_multiply_add(const float a, const float b, float c) {
#if CAPABILITY > 0
  asm("fma.rn.f32 %0, %1, %2, %0;" : "+f"(c) : "f"(a), "f"(b));
  return c;
#else
  return a * b + c;
#endif
}

// In one half of a word, whose other half is zeros.
INLINE uint nearest_bfloat16(const float value, const bool is_upper) {
#if CAPABILITY >= 80
  uint word;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;"
      : "=r"(word)
      : "f"(is_upper ? value : 0), "f"(is_upper ? 0 : value));
  return word;
#else
  const uint bits = as_uint(value);
  return (isnan(value) ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16) << (is_upper ? 16 : 0);
#endif
}

// Asks for a line in the shared cache.
INLINE void fetch_soon(global const uchar* address) {
#if CAPABILITY > 0
  asm volatile("prefetch.global.L2 [%0];" ::"l"((ulong)address));
#endif
}
