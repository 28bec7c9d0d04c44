// Repeats 16 bytes over a range of a buffer. Each work-item writes ITERATIONS aligned vectors.
#include "runtime/elements.cl"

SHARED typedef struct {
  long begin;  // in bytes
  long end;
  long low;  // the pattern, as it lies from a multiple of 16
  long high;
} FillArguments;

KERNEL void fill(global uchar* out, const FillArguments p) {
  // Both numbers take part, so that the self-check of launches in parts covers both.
  const long first = p.begin / 16 + get_global_id(0) + get_group_id(0) * (ITERATIONS - 1) * GROUP;
  UNROLL
  for (int i = 0; i < ITERATIONS; ++i) {
    const long start = (first + i * GROUP) * 16;
    if (start >= p.begin && start + 16 <= p.end) {
      *(global long2*)(out + start) = (long2)(p.low, p.high);
      continue;
    }
    ROLLED
    for (long at = max(start, p.begin); at < min(start + 16, p.end); ++at)
      out[at] = (uchar)((at % 16 < 8 ? p.low : p.high) >> at % 8 * 8);
  }
}
