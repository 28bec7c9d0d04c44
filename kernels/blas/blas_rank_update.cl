// A RankUpdateProblem. Here a work-item has one column of the tile, so that neighbours read and
// write whole lines of the cache, and it reads all its elements before it writes any.
//
// Defined by the host: ADDS_MIRROR. TILE is at most GROUP.
#include "blas/blas_tiles.cl"

#define ROW_STEP (GROUP / TILE)

// `is_inner` is a constant.
INLINE void update_tile(const bool is_inner, const Tile tile, global uchar* a,
                        global const uchar* x, global const uchar* y, const BlasPlace* of_a,
                        const BlasPlace* of_x, const BlasPlace* of_y, local const Number* factors) {
  const int column = get_local_id(0) % TILE, first_row = get_local_id(0) / TILE;
  const long start = of_a->offset + (tile.top + first_row) * of_a->row_stride + tile.left + column;
  const long step = ROW_STEP * of_a->row_stride;
  Number values[PART * PART];
  UNROLL
  for (int r = 0; r < PART * PART; ++r) {
    const bool is_held =
        is_inner || holds(stored_span(of_a, tile, first_row + r * ROW_STEP, 0), column);
    values[r] = is_held ? load_number(a, start + r * step) : ZERO;
  }
  const Number own_y = element_or_zero(y, of_y, tile.left + column);
  const Number own_x = ADDS_MIRROR ? element_or_zero(x, of_x, tile.left + column) : ZERO;
  UNROLL
  for (int r = 0; r < PART * PART; ++r) {
    const int row = first_row + r * ROW_STEP;
    Number value = values[r] + times(factors[row], own_y);
    if (ADDS_MIRROR)
      value += conjugate_if(of_a->structure == HERMITIAN, times(factors[TILE + row], own_x));
    if (!is_inner && tile.top + row == tile.left + column) value = fit_for_diagonal(of_a, value);
    if (is_inner || holds(stored_span(of_a, tile, row, 0), column))
      store_number(a, start + r * step, value);
  }
}

KERNEL void blas_rank_update(global uchar* a, global const uchar* x, global const uchar* y,
                             const BlasPlace of_a, const BlasPlace of_x, const BlasPlace of_y,
                             const real alpha_real, const real alpha_imag) {
  local Number factors[2 * TILE];  // alpha times x, and then times y, for each row
  const Tile tile = tile_numbered(get_group_id(0), of_a.region, of_a.columns);
  const Number alpha = number_of(alpha_real, alpha_imag);
  const int id = get_local_id(0);
  if (id < TILE) {
    const Number of_row = element_or_zero(x, &of_x, tile.top + id);
    const Number mirrored = ADDS_MIRROR ? element_or_zero(y, &of_y, tile.top + id) : ZERO;
    factors[id] = scaled(alpha, of_row);
    factors[TILE + id] = scaled(alpha, mirrored);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (is_inner_tile(&of_a, tile)) {
    update_tile(true, tile, a, x, y, &of_a, &of_x, &of_y, factors);
  } else {
    update_tile(false, tile, a, x, y, &of_a, &of_x, &of_y, factors);
  }
}
