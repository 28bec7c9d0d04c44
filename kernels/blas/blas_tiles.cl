// Gives each work-group one square tile of the stored part of a matrix.
//
// Defined by the host: SIDE, whose square is GROUP; and PART. A work-item has PART rows and PART
// columns of the tile, which are SIDE apart.
#include "blas/blas_matrix.cl"

#define TILE (SIDE * PART)
#define LANE ((int)get_local_id(0) % SIDE)
#define LANE_ROW ((int)get_local_id(0) / SIDE)

typedef struct {
  long top;
  long left;
} Tile;

INLINE Tile tile_numbered(long number, const long region, const long columns) {
  if (region == WHOLE) {
    const long across = take_digit(&number, CEIL_DIV(columns, TILE));
    const Tile tile = {number * TILE, across * TILE};
    return tile;
  }
  // The root is only near enough.
  long line = (long)sqrt(2.0f * (float)number) + 2;
  while (line * (line + 1) / 2 > number) --line;
  const long place = number - line * (line + 1) / 2;
  const Tile tile = {(region == LOWER ? line : place) * TILE,
                     (region == LOWER ? place : line) * TILE};
  return tile;
}

// Whether every element of the tile is stored, and off the diagonal.
INLINE bool is_inner_tile(const BlasPlace* matrix, const Tile tile) {
  return tile.top != tile.left && tile.top + TILE <= matrix->rows &&
         tile.left + TILE <= matrix->columns;
}

// Columns of a tile, counted from its left.
typedef struct {
  int first;
  int end;
} Span;

// Those that are stored in a row of the tile. With a `margin` of 1, the diagonal is left out.
INLINE Span stored_span(const BlasPlace* matrix, const Tile tile, const int row, const int margin) {
  const bool is_on_diagonal = tile.top == tile.left;
  const int height = (int)min(matrix->rows - tile.top, (long)TILE);
  Span span = {0, row < height ? (int)min(matrix->columns - tile.left, (long)TILE) : 0};
  if (is_on_diagonal && matrix->region == LOWER) span.end = min(span.end, row + 1 - margin);
  if (is_on_diagonal && matrix->region == UPPER) span.first = row + margin;
  return span;
}

INLINE bool holds(const Span span, const int column) {
  return (column >= span.first) & (column < span.end);
}

INLINE Number element_or_zero(global const uchar* base, const BlasPlace* vector, const long i) {
  return i < vector->rows ? stored_at(base, vector, i, 0) : ZERO;
}
