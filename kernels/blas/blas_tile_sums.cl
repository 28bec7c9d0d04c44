// The first half of a MatrixVectorProblem: what each tile adds to the result, from its rows, its
// columns or both. `a` lies by rows. A triangle's diagonal is left to blas_join.cl.
//
// `sums` has a line for each tile that adds to an element. In a triangle, the tile on the diagonal
// adds twice, so those after it are one line further on.
#include "blas/blas_tiles.cl"

SHARED typedef struct {
  long length;  // of the result
  long sums_rows;
  long sums_columns;
  long conjugates_rows;
  long conjugates_columns;
} TileSumsArguments;

INLINE void store_totals(global Number* line, local Number (*shares)[SIDE + 1], const long first,
                         const long length) {
  for (int i = get_local_id(0); i < TILE && first + i < length; i += GROUP) {
    Number total = ZERO;
    UNROLL
    for (int share = 0; share < SIDE; ++share) total += shares[i][share];
    line[first + i] = total;
  }
}

// `is_inner` is a constant.
INLINE void add_tile(const bool is_inner, local Number (*shares)[SIDE + 1], Number* down,
                     const Tile tile, global const uchar* a, global const uchar* x,
                     const BlasPlace* of_a, const BlasPlace* of_x,
                     const TileSumsArguments* launch) {
  Number factors[PART];
  UNROLL
  for (int c = 0; c < PART; ++c) {
    factors[c] = element_or_zero(x, of_x, tile.left + LANE + c * SIDE);
    down[c] = ZERO;
  }
  UNROLL
  for (int r = 0; r < PART; ++r) {
    const int row = LANE_ROW + r * SIDE;
    const Span span = stored_span(of_a, tile, row, 1);
    const long start = of_a->offset + (tile.top + row) * of_a->row_stride + tile.left + LANE;
    Number values[PART];
    UNROLL
    for (int c = 0; c < PART; ++c) {
      values[c] =
          is_inner || holds(span, LANE + c * SIDE) ? load_number(a, start + c * SIDE) : ZERO;
    }
    const Number factor = element_or_zero(x, of_x, tile.top + row);
    Number across = ZERO;
    UNROLL
    for (int c = 0; c < PART; ++c) {
      // What is not stored adds nothing, even beside an infinite element of x.
      const bool counts = is_inner || holds(span, LANE + c * SIDE);
      across += times(conjugate_if(launch->conjugates_rows, values[c]), counts ? factors[c] : ZERO);
      down[c] += times(conjugate_if(launch->conjugates_columns, values[c]), counts ? factor : ZERO);
    }
    shares[row][LANE] = across;
  }
}

KERNEL void blas_tile_sums(global Number* restrict sums, global const uchar* restrict a,
                           global const uchar* restrict x, const BlasPlace of_a,
                           const BlasPlace of_x, const TileSumsArguments launch) {
  local Number shares[TILE][SIDE + 1];
  const Tile tile = tile_numbered(get_group_id(0), of_a.region, of_a.columns);
  Number down[PART];
  if (is_inner_tile(&of_a, tile)) {
    add_tile(true, shares, down, tile, a, x, &of_a, &of_x, &launch);
  } else {
    add_tile(false, shares, down, tile, a, x, &of_a, &of_x, &launch);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  store_totals(sums + (tile.left / TILE + (of_a.region == UPPER)) * launch.length, shares, tile.top,
               launch.sums_rows ? launch.length : 0);
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL
  for (int c = 0; c < PART; ++c) shares[LANE + c * SIDE][LANE_ROW] = down[c];
  barrier(CLK_LOCAL_MEM_FENCE);
  store_totals(sums + (tile.top / TILE + (of_a.region == LOWER)) * launch.length, shares, tile.left,
               launch.sums_columns ? launch.length : 0);
}
