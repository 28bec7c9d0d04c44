// Copies or casts between any two views. Each iteration of the nest moves VECTOR elements, and each
// work-item runs ITERATIONS of them, loading all before it stores any.
#include "ops/cast.cl"
#include "ops/nest.cl"

KERNEL void copy(global uchar* to, global const uchar* from, const Offsets origin,
                 const Nest nest) {
  const long first = (long)get_group_id(0) * (GROUP * ITERATIONS) + get_local_id(0);
  Pack packs[ITERATIONS];
  long targets[ITERATIONS];
  UNROLL
  for (int i = 0; i < ITERATIONS; ++i) {
    const Offsets at = offsets_of(DEPTH, &nest, min(first + i * GROUP, nest.size - 1));
    packs[i] = load_bytes(VECTOR * FROM_BYTES, from + (origin.from + at.from) * FROM_BYTES);
    targets[i] = (origin.to + at.to) * TO_BYTES;
  }
  UNROLL
  for (int i = 0; i < ITERATIONS; ++i) {
    if (first + i * GROUP < nest.size) {
      store_bytes(VECTOR * TO_BYTES, to + targets[i], cast_pack(VECTOR, packs[i]));
    }
  }
}
