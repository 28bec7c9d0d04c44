// A MergeProblem.
#include "blas/blas_tiles.cl"

KERNEL void blas_merge(global uchar* restrict c, global const Number* restrict sums,
                       const BlasPlace of_c, const BlasPlace of_sums, const long tiles_in_square,
                       const int adds_mirror, const real beta_real, const real beta_imag) {
  long square = get_group_id(0);
  const Tile tile = tile_numbered(take_digit(&square, tiles_in_square), of_c.region, 0);
  const long first = square * of_sums.columns;
  const long side = min(of_sums.columns, of_c.rows - first);
  UNROLL
  for (int each = 0; each < PART * PART; ++each) {
    const long i = tile.top + LANE_ROW + each / PART * SIDE;
    const long j = tile.left + LANE + each % PART * SIDE;
    if (i >= side || j >= side || !is_stored(&of_c, i, j)) continue;
    Number value = sums[place_of(&of_sums, first + i, j)];
    if (adds_mirror)
      value += conjugate_if(of_c.structure == HERMITIAN, sums[place_of(&of_sums, first + j, i)]);
    const long place = place_of(&of_c, first + i, first + j);
    if (beta_real != 0 || beta_imag != 0)
      value += scaled(number_of(beta_real, beta_imag), load_number(c, place));
    store_number(c, place, i == j ? fit_for_diagonal(&of_c, value) : value);
  }
}
