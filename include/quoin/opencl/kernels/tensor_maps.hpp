// Generated from kernels/tensor_maps.cl by cmake/EmbedKernels.cmake. Do not edit.
#pragma once

#include "quoin/opencl/kernels/hopper.hpp"
#include "quoin/opencl/source.hpp"

namespace quoin::detail::opencl::kernels {
inline constexpr SourceFile tensor_maps{"tensor_maps", {&hopper}, R"quoin(// Writes the copy engine's descriptions of both operands, so that no CUDA library is needed.
// Each of two work-groups, of one warp, writes one.


// Four axes, innermost first. A box is one line of 128 bytes by `box_lines`.
typedef struct {
  long offset_bytes;
  long extents[4];
  long stride_bytes[3];
  long box_lines;
} Description;

#define REPLACE(field, width, operands, constraint, value)                                         \
  asm volatile(LATE "tensormap.replace.tile." field ".shared::cta.b1024." width " [%0], " operands \
                    ";" ::"r"(draft),                                                              \
               constraint(value)                                                                   \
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

INLINE void describe(const uint draft, global const uchar* base, const Description* description) {
  SET_64("global_address", "%1", base + description->offset_bytes);
  SET_CONSTANT("rank", 3);  // one less than it is
  SET_AXIS(0, 128 / BYTES(IN));
  SET_AXIS(1, description->box_lines);
  SET_AXIS(2, 1);
  SET_AXIS(3, 1);
  SET_64("global_stride", "0, %1", description->stride_bytes[0]);
  SET_64("global_stride", "1, %1", description->stride_bytes[1]);
  SET_64("global_stride", "2, %1", description->stride_bytes[2]);
  SET_CONSTANT("elemtype", IN == FLOAT32 ? ROUNDED_TO_TF32 : ANY_16_BITS);
  SET_CONSTANT("interleave_layout", 0);
  SET_CONSTANT("swizzle_mode", SWIZZLE_128_BYTES);
  SET_CONSTANT("fill_mode", 0);
}

KERNEL void tensor_maps(global uchar* maps, const long first_map, global const uchar* a,
                        global const uchar* b, const Description of_a, const Description of_b) {
  local uint words[MAP_BYTES / 4] __attribute__((aligned(128)));
  const uint draft = (uint)(size_t)words;
  const bool is_b = get_group_id(0) == 1;
  words[get_local_id(0)] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0 && !is_b) describe(draft, a, &of_a);
  if (get_local_id(0) == 0 && is_b) describe(draft, b, &of_b);
  barrier(CLK_LOCAL_MEM_FENCE);
  asm volatile(
      LATE
      "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned "
      "[%0], [%1], 128;" ::"l"((ulong)(maps + (first_map + is_b) * MAP_BYTES)),
      "r"(draft)
      : "memory");
}
)quoin"};
}
