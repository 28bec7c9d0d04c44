// NVIDIA's mma.sync, on operands of type IN.
#include "runtime/formats.cl"

#if IN == FLOAT16
#define PTX_IN "f16"
#elif IN == BFLOAT16
#define PTX_IN "bf16"
#else
#define PTX_IN "tf32"
#endif

// All of a warp must call it.
INLINE uint word_of_lane(const int lane, const uint own) {
  uint other;
  asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"(other) : "r"(own), "r"(lane));
  return other;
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

#if BYTES(IN) == 2
INLINE uint two_weights(const float first, const float second) {
  uint word;
  asm("cvt.rn." PTX_IN "x2.f32 %0, %1, %2;" : "=r"(word) : "f"(second), "f"(first));
  return word;
}
#endif
