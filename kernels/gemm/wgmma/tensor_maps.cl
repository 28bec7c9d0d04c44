// Writes the copy engine's descriptions of both operands, so that no CUDA library is needed.
// Each of two work-groups, of one warp, writes one.
#include "gemm/wgmma/hopper.cl"

// Four axes, innermost first. A box is one line of 128 bytes by `box_lines`.
SHARED typedef struct {
  long offset_bytes;
  long extents[4];
  long strides[3];  // in the unit that the driver takes
  long box_lines;
} TensorMap;

#define REPLACE(field, width, operands, constraint, value)                       \
  asm volatile(SM90A "tensormap.replace.tile." field ".shared::cta.b1024." width \
                     " [%0], " operands ";" ::"r"(staged),                       \
               constraint(value)                                                 \
               : "memory")
#define SET_32(field, operands, value) REPLACE(field, "b32", operands, "r", (uint)(value))
#define SET_64(field, operands, value) REPLACE(field, "b64", operands, "l", (ulong)(value))
#define SET_CONSTANT(field, value) REPLACE(field, "b32", "%1", "n", value)
#define SET_AXIS(axis, box)                                       \
  SET_32("global_dim", #axis ", %1", description->extents[axis]); \
  SET_32("box_dim", #axis ", %1", box);                           \
  SET_32("element_stride", #axis ", %1", 1)

// The numbers are those of the PTX manual's table for tensormap.replace.
#define ANY_16_BITS 1
#define ROUNDED_TO_TF32 11
#define SWIZZLE_128_BYTES 3

INLINE void describe(const uint staged, global const uchar* base, const TensorMap* description) {
  SET_64("global_address", "%1", base + description->offset_bytes);
  SET_CONSTANT("rank", 3);  // one less than it is
  SET_AXIS(0, 128 / BYTES(IN));
  SET_AXIS(1, description->box_lines);
  SET_AXIS(2, 1);
  SET_AXIS(3, 1);
  SET_64("global_stride", "0, %1", description->strides[0]);
  SET_64("global_stride", "1, %1", description->strides[1]);
  SET_64("global_stride", "2, %1", description->strides[2]);
  SET_CONSTANT("elemtype", IN == FLOAT32 ? ROUNDED_TO_TF32 : ANY_16_BITS);
  SET_CONSTANT("interleave_layout", 0);
  SET_CONSTANT("swizzle_mode", SWIZZLE_128_BYTES);
  SET_CONSTANT("fill_mode", 0);
}

KERNEL void tensor_maps(global uchar* maps, const long maps_at, global const uchar* a,
                        global const uchar* b, const TensorMap of_a, const TensorMap of_b) {
  local uint words[MAP_BYTES / 4] __attribute__((aligned(128)));
  const uint staged = (uint)(size_t)words;
  const bool is_b = get_group_id(0) == 1;
  words[get_local_id(0)] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0 && !is_b) describe(staged, a, &of_a);
  if (get_local_id(0) == 0 && is_b) describe(staged, b, &of_b);
  barrier(CLK_LOCAL_MEM_FENCE);
  // No copy that still reads the map which this one replaces may be in flight.
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
  asm volatile(
      SM90A
      "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned "
      "[%0], [%1], 128;" ::"l"((ulong)(maps + maps_at + is_b * MAP_BYTES)),
      "r"(staged)
      : "memory");
}
