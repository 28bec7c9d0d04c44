// A RankUpdateProblem. Defined by the host: ADDS_MIRROR.
#include "blas/blas_tiles.cl"

KERNEL void blas_rank_update(global uchar* restrict a, global const uchar* restrict x,
                             global const uchar* restrict y, const BlasPlace of_a,
                             const BlasPlace of_x, const BlasPlace of_y, const real alpha_real,
                             const real alpha_imag) {
  const Tile tile = tile_numbered(get_group_id(0), of_a.region, of_a.columns);
  const Number alpha = number_of(alpha_real, alpha_imag);
  const bool is_hermitian = of_a.structure == HERMITIAN;
  Number ys[PART], mirrored_xs[PART];
  UNROLL
  for (int c = 0; c < PART; ++c) {
    const long j = tile.left + LANE + c * SIDE;
    ys[c] = element_or_zero(y, &of_y, j);
    mirrored_xs[c] = ADDS_MIRROR ? conjugate_if(is_hermitian, element_or_zero(x, &of_x, j)) : ZERO;
  }
  ROLLED
  for (int row = BAND; row < TILE; row += SIDE) {
    const long i = tile.top + row;
    const Span span = stored_span(&of_a, tile, row, 0);
    const long start = of_a.offset + i * of_a.row_stride + tile.left + LANE;
    Number values[PART];
    UNROLL
    for (int c = 0; c < PART; ++c) {
      values[c] = holds(span, LANE + c * SIDE) ? load_number(a, start + c * SIDE) : ZERO;
    }
    const Number factor = scaled(alpha, element_or_zero(x, &of_x, i));
    const Number mirrored_factor =
        ADDS_MIRROR ? conjugate_if(is_hermitian, scaled(alpha, element_or_zero(y, &of_y, i)))
                    : ZERO;
    UNROLL
    for (int c = 0; c < PART; ++c) {
      Number value = values[c] + times(factor, ys[c]);
      if (ADDS_MIRROR) value += times(mirrored_factor, mirrored_xs[c]);
      if (IS_COMPLEX && i == tile.left + LANE + c * SIDE) value = fit_for_diagonal(&of_a, value);
      if (holds(span, LANE + c * SIDE)) store_number(a, start + c * SIDE, value);
    }
  }
}
