// The interface between a vendor's matrix instruction and the kernels that any of them serves.
//
// A sub-group of LANES work-items adds BLOCK_M by BLOCK_K of `a` times BLOCK_K by BLOCK_N of b,
// both of the 16-bit type IN, to sums in float. A lane has OWN_ROWS sums in each of OWN_COLUMNS
// neighbouring columns, and neighbouring lanes have neighbouring columns.
//
// An instruction's file comes first in a program. It defines those sizes, and:
//   FragmentA read_a(slab, top, chunk), FragmentB read_b(slab, left, chunk)
//   multiply_fragments(sums, pitch, a, b, exchange), where a lane's columns are `pitch` sums apart
//   sum_row(i), the row in the block of a lane's sum
// A product may go through k in any order, so a lane reads whole chunks whatever the instruction's
// own order is.
#include "runtime/formats.cl"

// A slab, in local memory, has SLAB_K steps of each row of `a` or column of b, in chunks of 8.
#define SLAB_K 32
#define LINE_CHUNKS 4

// Chunks are permuted, so that those which a sub-group reads together fall in different banks.
INLINE int slab_place(const int line, const int chunk) {
  return line * LINE_CHUNKS + (chunk ^ line / 2 % 4);
}

// An instruction may have its own forms of these.
#define A_PLACE slab_place
#define LANE ((int)get_local_id(0) % LANES)
#define OWN_SUB_GROUP ((int)get_local_id(0) / LANES)
#define IN_SUB_GROUPS

// Only a software model of an instruction uses `exchange`, to pass operands between lanes.
#ifndef EXCHANGE_FLOATS
#define EXCHANGE_FLOATS 1
#endif
