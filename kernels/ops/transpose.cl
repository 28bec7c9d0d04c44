// Copies or casts planes whose source columns and target rows are contiguous, through a square of
// SIDE elements in local memory, so that both sides touch memory in runs.
#include "ops/cast.cl"
#include "ops/nest.cl"

#define WORDS CEIL_DIV(TO_BYTES, 4)
#define ROUNDS (SIDE * SIDE / GROUP)

SHARED typedef struct {
  long rows;
  long columns;
  long to_row_stride;
  long from_column_stride;
} Plane;

KERNEL void transpose(global uchar* to, global const uchar* from, const Offsets origin,
                      const Nest planes, const Plane plane) {
  local uint square[WORDS][SIDE][SIDE + 1];
  long place = get_group_id(0);
  const long top = take_digit(&place, CEIL_DIV(plane.rows, SIDE)) * SIDE;
  const long left = take_digit(&place, CEIL_DIV(plane.columns, SIDE)) * SIDE;
  const int rows = min(plane.rows - top, (long)SIDE);
  const int columns = min(plane.columns - left, (long)SIDE);
  const Offsets at = offsets_of(DEPTH, &planes, place);
  from += (origin.from + at.from + left * plane.from_column_stride + top) * FROM_BYTES;
  to += (origin.to + at.to + top * plane.to_row_stride + left) * TO_BYTES;

  UNROLL
  for (int round = 0; round < ROUNDS; ++round) {
    const int number = round * GROUP + get_local_id(0);
    const int row = number % SIDE, column = number / SIDE;
    const long index = min(column, columns - 1) * plane.from_column_stride + min(row, rows - 1);
    const Pack pack = cast_pack(1, load_bytes(FROM_BYTES, from + index * FROM_BYTES));
    UNROLL
    for (int word = 0; word < WORDS; ++word) square[word][row][column] = pack.words[word];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL
  for (int round = 0; round < ROUNDS; ++round) {
    const int number = round * GROUP + get_local_id(0);
    const int row = number / SIDE, column = number % SIDE;
    Pack pack = zero_pack();
    UNROLL
    for (int word = 0; word < WORDS; ++word) pack.words[word] = square[word][row][column];
    if (row < rows && column < columns) {
      store_bytes(TO_BYTES, to + (row * plane.to_row_stride + column) * TO_BYTES, pack);
    }
  }
}
