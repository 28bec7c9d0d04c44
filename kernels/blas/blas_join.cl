// The second half of a MatrixVectorProblem: adds up what blas_tile_sums.cl left. A work-group does
// SIDE elements of the result.
#include "blas/blas_tiles.cl"

SHARED typedef struct {
  long lines;
  long has_before;  // whether the tiles up to the diagonal add to an element,
  long has_after;   // and those from it on
} JoinArguments;

KERNEL void blas_join(global uchar* y, global const Number* sums, global const uchar* a,
                      global const uchar* x, const BlasPlace of_y, const BlasPlace of_a,
                      const BlasPlace of_x, const JoinArguments launch, const real alpha_real,
                      const real alpha_imag, const real beta_real, const real beta_imag) {
  local Number shares[SIDE][SIDE];
  const long i = (long)get_group_id(0) * SIDE + LANE;
  const long first = launch.has_before ? 0 : i / TILE + 1;
  const long end = i >= of_y.rows ? 0 : launch.has_after ? launch.lines : i / TILE + 1;
  Number total = ZERO;
  for (long line = first + LANE_ROW; line < end; line += SIDE) total += sums[line * of_y.rows + i];
  shares[LANE_ROW][LANE] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (LANE_ROW == 0 && i < of_y.rows) {
    UNROLL
    for (int row = 1; row < SIDE; ++row) total += shares[row][LANE];
    if (of_a.region != WHOLE) total += scaled(diagonal_at(a, &of_a, i), stored_at(x, &of_x, i, 0));
    total = scaled(number_of(alpha_real, alpha_imag), total);
    if (beta_real != 0 || beta_imag != 0)
      total += scaled(number_of(beta_real, beta_imag), stored_at(y, &of_y, i, 0));
    store_number(y, place_of(&of_y, i, 0), total);
  }
}
