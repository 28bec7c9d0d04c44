// A SolveProblem whose triangle is a lower one. A work-group keeps COLUMNS columns of b in local
// memory, and goes through `a` in panels of STEP columns.
//
// Defined by the host: ROWS, which `a` does not exceed; COLUMNS; and STEP.
#include "blas/blas_matrix.cl"
#include "ops/range.cl"

#define SHARE CEIL_DIV(ROWS* STEP, GROUP)
#define TOGETHER (COLUMNS < 4 ? COLUMNS : 4)

typedef local Number (*Unknowns)[COLUMNS | 1];
typedef local Number (*Panel)[STEP | 1];

// The element of a block that work-item `number` takes, so that neighbours read side by side.
INLINE int2 cell_of(const BlasPlace* matrix, const int number, const int columns) {
  return abs(matrix->column_stride) == 1 ? (int2)(number / columns, number % columns)
                                         : (int2)(number % ROWS, number / ROWS);
}

// A power of two that takes a divisor to where its reciprocal is a normal number.
INLINE real scale_for_divisor(const Number x) {
  const real size = fmax(fabs(real_part(x)), fabs(imag_part(x))), low = 4 * SMALLEST_NORMAL;
  return size < low ? REAL(0x1p60) : size > 1 / low ? REAL(0.0625) : 1;
}

// Smith's way, which squares neither part.
INLINE Number reciprocal_of(const Number x) {
  const real re = real_part(x), im = imag_part(x);
  if (im == 0) return number_of(1 / re, 0);
  const bool is_mostly_real = fabs(re) >= fabs(im);
  const real ratio = is_mostly_real ? im / re : re / im;
  const real scale = 1 / (is_mostly_real ? re + im * ratio : im + re * ratio);
  return is_mostly_real ? number_of(scale, -ratio * scale) : number_of(ratio * scale, -scale);
}

INLINE void fetch_panel(Number* share, global const uchar* a, const BlasPlace* of_a, const int at) {
  UNROLL
  for (int each = 0; each < SHARE; ++each) {
    const int number = get_local_id(0) + each * GROUP;
    const int2 cell = cell_of(of_a, number, STEP);
    const bool is_below = number < ROWS * STEP && cell.x < (int)of_a->rows && at + cell.y < cell.x;
    share[each] = is_below ? stored_at(a, of_a, cell.x, at + cell.y) : ZERO;
  }
}

INLINE void stash_panel(Panel panel, const Number* share, const BlasPlace* of_a) {
  UNROLL
  for (int each = 0; each < SHARE; ++each) {
    const int number = get_local_id(0) + each * GROUP;
    const int2 cell = cell_of(of_a, number, STEP);
    if (number < ROWS * STEP) panel[cell.x][cell.y] = share[each];
  }
}

INLINE void solve_top_of_panel(Unknowns x, Panel panel, local const real* scales,
                               local const Number* reciprocals, const int at) {
  for (int column = get_local_id(0); column < COLUMNS; column += GROUP) {
    Number own[STEP];
    UNROLL
    for (int i = 0; i < STEP; ++i) own[i] = x[at + i][column];
    UNROLL
    for (int j = 0; j < STEP; ++j) {
      own[j] = scaled(reciprocals[at + j], scales[at + j] * own[j]);
      UNROLL
      for (int i = 0; i < STEP; ++i) {
        if (i > j) own[i] -= times(panel[at + i][j], own[j]);
      }
    }
    UNROLL
    for (int i = 0; i < STEP; ++i) x[at + i][column] = own[i];
  }
}

INLINE void update_later_rows(Unknowns x, Panel panel, const int at, const int rows) {
  for (int number = get_local_id(0); number < ROWS * COLUMNS / TOGETHER; number += GROUP) {
    const int row = number % ROWS, first = number / ROWS * TOGETHER;
    if (row < at + STEP || row >= rows) continue;
    Number own[TOGETHER];
    UNROLL
    for (int c = 0; c < TOGETHER; ++c) own[c] = x[row][first + c];
    UNROLL
    for (int j = 0; j < STEP; ++j) {
      UNROLL
      for (int c = 0; c < TOGETHER; ++c) own[c] -= times(panel[row][j], x[at + j][first + c]);
    }
    UNROLL
    for (int c = 0; c < TOGETHER; ++c) x[row][first + c] = own[c];
  }
}

KERNEL void blas_solve(global uchar* b, global const uchar* a, const BlasPlace of_b,
                       const BlasPlace of_a, const real alpha_real, const real alpha_imag) {
  local Number x[ROWS][COLUMNS | 1];
  local Number panel[ROWS][STEP | 1];
  local Number reciprocals[ROWS];  // of the diagonal times the scales
  local real scales[ROWS];
  const int rows = (int)of_a.rows;
  const long left = (long)get_group_id(0) * COLUMNS;

  Number share[SHARE];
  fetch_panel(share, a, &of_a, 0);
  for (int i = get_local_id(0); i < ROWS; i += GROUP) {
    const Number diagonal = i < rows ? diagonal_at(a, &of_a, i) : number_of(1, 0);
    const real scale = scale_for_divisor(diagonal);
    scales[i] = scale;
    reciprocals[i] = reciprocal_of(scale * diagonal);
  }
  UNROLL
  for (int each = 0; each < CEIL_DIV(ROWS * COLUMNS, GROUP); ++each) {
    const int number = get_local_id(0) + each * GROUP;
    if (number >= ROWS * COLUMNS) continue;
    const int2 cell = cell_of(&of_b, number, COLUMNS);
    const bool is_inside = cell.x < rows && left + cell.y < of_b.columns;
    x[cell.x][cell.y] = scaled(number_of(alpha_real, alpha_imag),
                               is_inside ? stored_at(b, &of_b, cell.x, left + cell.y) : ZERO);
  }
  for (int at = 0; at < rows; at += STEP) {
    stash_panel(panel, share, &of_a);
    barrier(CLK_LOCAL_MEM_FENCE);
    fetch_panel(share, a, &of_a, at + STEP);  // early, so that arithmetic hides the wait
    solve_top_of_panel(x, panel, scales, reciprocals, at);
    barrier(CLK_LOCAL_MEM_FENCE);
    update_later_rows(x, panel, at, rows);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  for (int number = get_local_id(0); number < ROWS * COLUMNS; number += GROUP) {
    const int2 cell = cell_of(&of_b, number, COLUMNS);
    if (cell.x < rows && left + cell.y < of_b.columns)
      store_number(b, place_of(&of_b, cell.x, left + cell.y), x[cell.x][cell.y]);
  }
}
