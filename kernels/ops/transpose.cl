// Copies or casts planes whose source columns and target rows are contiguous, through a tile of
// AREA elements in local memory, so that both sides touch memory in runs.
#include "ops/cast.cl"
#include "ops/nest.cl"

#define WORDS CEIL_DIV(TO_BYTES, 4)
#define ROUNDS (AREA / GROUP)

SHARED typedef struct {
  long rows;
  long columns;
  long to_row_stride;
  long from_column_stride;
  long height_bits;  // a tile is 2^this high, and at least 8 both ways
} Plane;

KERNEL void transpose(global uchar* to, global const uchar* from, const Offsets origin,
                      const Nest planes, const Plane plane) {
  local uint tile[WORDS][AREA + AREA / 8];
  const int height_bits = plane.height_bits, width_bits = 31 - clz(AREA) - height_bits;
  const int height = 1 << height_bits, width = 1 << width_bits;
  // So that the 32 elements that neighbours load fall in different banks.
  const int pitch = width + (height < 32 && width >= 32 ? 32 >> height_bits : 1);
  long place = get_group_id(0);
  const long top = take_digit(&place, (plane.rows + height - 1) >> height_bits) * height;
  const long left = take_digit(&place, (plane.columns + width - 1) >> width_bits) * width;
  const int rows = min(plane.rows - top, (long)height);
  const int columns = min(plane.columns - left, (long)width);
  const Offsets at = offsets_of(DEPTH, &planes, place);
  from += (origin.from + at.from + left * plane.from_column_stride + top) * FROM_BYTES;
  to += (origin.to + at.to + top * plane.to_row_stride + left) * TO_BYTES;

  UNROLL
  for (int round = 0; round < ROUNDS; ++round) {
    const int number = round * GROUP + get_local_id(0);
    const int row = number & (height - 1), column = number >> height_bits;
    const long index = min(column, columns - 1) * plane.from_column_stride + min(row, rows - 1);
    const Pack pack = cast_pack(1, load_bytes(FROM_BYTES, from + index * FROM_BYTES));
    UNROLL
    for (int word = 0; word < WORDS; ++word) tile[word][row * pitch + column] = pack.words[word];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL
  for (int round = 0; round < ROUNDS; ++round) {
    const int number = round * GROUP + get_local_id(0);
    const int row = number >> width_bits, column = number & (width - 1);
    Pack pack = zero_pack();
    UNROLL
    for (int word = 0; word < WORDS; ++word) pack.words[word] = tile[word][row * pitch + column];
    if (row < rows && column < columns) {
      store_bytes(TO_BYTES, to + (row * plane.to_row_stride + column) * TO_BYTES, pack);
    }
  }
}
