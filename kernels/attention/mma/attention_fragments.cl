// What the attention kernels for NVIDIA's matrix units share.
#include "attention/attention_common.cl"
#include "gemm/mma/gemm_fragments.cl"

#define LOG2_E 1.4426950408889634f

INLINE float power_of_two(const float x) {
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
  return power;
}

// Four neighbouring lanes share each query.
INLINE float of_lane_at(const int distance, const float own) {
  float other;
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=f"(other) : "f"(own), "r"(distance));
  return other;
}

INLINE bool in_any_lane(const bool own) {
  uint any;
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %1, 0; vote.sync.any.pred p, p, -1; selp.b32 %0, 1, 0, p; }"
      : "=r"(any)
      : "r"((uint)own));
  return any;
}
