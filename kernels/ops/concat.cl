// Copies up to four matrices, of elements SIZE bytes long, into their places in one tensor. Each
// work-group serves one part; otherwise this works as copy.cl does.
#include "ops/nest.cl"

SHARED typedef struct {
  long first_group;
  long size;
  long columns;
  long divider;  // of the columns, as a Nest has it
  Offsets origin;
  Offsets column_step;
  Offsets row_step;
} ConcatPart;

SHARED typedef struct { ConcatPart at[4]; } ConcatParts;

INLINE void copy_part(global uchar* to, global const uchar* from, const ConcatPart part) {
  const long first = (get_group_id(0) - part.first_group) * (GROUP * ITERATIONS) + get_local_id(0);
  Pack packs[ITERATIONS];
  long targets[ITERATIONS];
  UNROLL
  for (int i = 0; i < ITERATIONS; ++i) {
    long row = min(first + i * GROUP, part.size - 1);
    uint rest = row;
    const long column =
        part.divider != 0 ? take_small_digit(&rest, part.divider) : take_digit(&row, part.columns);
    if (part.divider != 0) row = rest;
    const long source =
        part.origin.from + row * part.row_step.from + column * part.column_step.from;
    packs[i] = load_bytes(VECTOR * SIZE, from + source * SIZE);
    targets[i] = part.origin.to + row * part.row_step.to + column * part.column_step.to;
  }
  UNROLL
  for (int i = 0; i < ITERATIONS; ++i) {
    if (first + i * GROUP < part.size) store_bytes(VECTOR * SIZE, to + targets[i] * SIZE, packs[i]);
  }
}

KERNEL void concat(global uchar* to, global const uchar* from_0, global const uchar* from_1,
                   global const uchar* from_2, global const uchar* from_3,
                   const ConcatParts parts) {
  const long group = get_group_id(0);
  if (group < parts.at[1].first_group) {
    copy_part(to, from_0, parts.at[0]);
  } else if (group < parts.at[2].first_group) {
    copy_part(to, from_1, parts.at[1]);
  } else if (group < parts.at[3].first_group) {
    copy_part(to, from_2, parts.at[2]);
  } else {
    copy_part(to, from_3, parts.at[3]);
  }
}
