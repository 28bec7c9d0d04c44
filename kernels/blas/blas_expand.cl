// An ExpandProblem. Tiles are small, so that the cache serves the reads that go down columns.
#include "blas/blas_tiles.cl"

KERNEL void blas_expand(global uchar* restrict out, global const uchar* restrict a,
                        const BlasPlace of_out, const BlasPlace of_a, const long top,
                        const long left) {
  const Tile tile = tile_numbered(get_group_id(0), WHOLE, of_out.columns);
  UNROLL
  for (int each = 0; each < PART * PART; ++each) {
    const long row = tile.top + LANE_ROW + each / PART * SIDE;
    const long column = tile.left + LANE + each % PART * SIDE;
    if (row >= of_out.rows || column >= of_out.columns) continue;
    const long i = top + row, j = left + column;
    Number value = ZERO;
    if (i == j) {
      value = diagonal_at(a, &of_a, i);
    } else if (is_stored(&of_a, i, j)) {
      value = stored_at(a, &of_a, i, j);
    } else if (of_a.structure >= SYMMETRIC) {
      value = conjugate_if(of_a.structure == HERMITIAN, stored_at(a, &of_a, j, i));
    }
    store_number(out, place_of(&of_out, row, column), value);
  }
}
