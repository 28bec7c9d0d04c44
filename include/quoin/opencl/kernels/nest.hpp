// Generated from kernels/nest.cl by cmake/EmbedKernels.cmake. Do not edit.
#pragma once

#include "quoin/opencl/kernels/elements.hpp"
#include "quoin/opencl/source.hpp"

namespace quoin::detail::opencl::kernels {
inline constexpr SourceFile nest{"nest", {&elements}, R"quoin(// A nest of loops over a target and a source, innermost axis first.


#define MAX_DEPTH 9

typedef struct {
  long size;
  long extent[MAX_DEPTH];
  long to_stride[MAX_DEPTH];
  long from_stride[MAX_DEPTH];
} Nest;

typedef struct {
  long to;
  long from;
} Offsets;

// `depth` is a constant, no less than the count of axes in use; the others have extent 1.
// `strides` may be another nest of the same extents, which lets two share the divisions.
INLINE Offsets offsets_by(const int depth, const Nest* nest, const Nest* strides, long visit) {
  Offsets at = {0, 0};
  UNROLL
  for (int axis = 0; axis < MAX_DEPTH; ++axis) {
    if (axis < depth) {
      const long position = axis + 1 == depth ? visit : take_digit(&visit, nest->extent[axis]);
      at.to += position * strides->to_stride[axis];
      at.from += position * strides->from_stride[axis];
    }
  }
  return at;
}

INLINE Offsets offsets_of(const int depth, const Nest* nest, const long visit) {
  return offsets_by(depth, nest, nest, visit);
}
)quoin"};
}
