// A nest of loops over a target and a source, innermost axis first.
#include "ops/digits.cl"
#include "runtime/formats.cl"

#define MAX_DEPTH 9  // the length of the arrays

SHARED typedef struct {
  long size;
  long extent[9];
  long divider[8];  // of each extent; 0 if the nest is too large for them
  long to_stride[9];
  long from_stride[9];
} Nest;

SHARED typedef struct {
  long to;
  long from;
} Offsets;

// `depth` is a constant, no less than the count of axes in use; the others have extent 1.
// `strides` may be another nest of the same extents, which lets two share the divisions.
INLINE Offsets offsets_by(const int depth, const Nest* nest, const Nest* strides, long iteration) {
  Offsets at = {0, 0};
  if (depth > 1 && nest->divider[0] != 0) {
    uint rest = iteration;
    UNROLL
    for (int axis = 0; axis < MAX_DEPTH; ++axis) {
      if (axis < depth) {
        const uint position =
            axis + 1 == depth ? rest : take_small_digit(&rest, nest->divider[axis % 8]);
        at.to += position * strides->to_stride[axis];
        at.from += position * strides->from_stride[axis];
      }
    }
    return at;
  }
  UNROLL
  for (int axis = 0; axis < MAX_DEPTH; ++axis) {
    if (axis < depth) {
      const long position =
          axis + 1 == depth ? iteration : take_digit(&iteration, nest->extent[axis]);
      at.to += position * strides->to_stride[axis];
      at.from += position * strides->from_stride[axis];
    }
  }
  return at;
}

INLINE Offsets offsets_of(const int depth, const Nest* nest, const long iteration) {
  return offsets_by(depth, nest, nest, iteration);
}
