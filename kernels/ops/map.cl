// A formula, element by element. A work-item has VISITS vectors in flight.
//
// With TILES, a work-group takes SIDE vectors of each of many rows. Neighbouring work-items then
// have neighbouring rows, so that a transposed operand too is read in runs.
#include "ops/formula.cl"

#define KEEP(operand, type, access, value) encode(type, &packs[i][operand], v, value);

KERNEL void map(FORMULA_PARAMETERS, const long size) {
  const int self = get_local_id(0);
  long block = get_group_id(0);
#if TILES
  const long columns = IS_SMALL ? (uint)walk.extent[0] : walk.extent[0],
             step = GROUP / SIDE * columns;
  const long column =
      (take_digit(&block, CEIL_DIV(columns, SIDE * VECTOR)) * SIDE + self / (GROUP / SIDE)) *
      VECTOR;
  const long own =
      column >= columns ? size : block * VISITS * step + self % (GROUP / SIDE) * columns + column;
#else
  const long own = (block * (GROUP * VISITS) + self) * VECTOR, step = GROUP * VECTOR;
#endif
  if (own >= size) return;
  Pack packs[VISITS][OPERANDS];
  UNROLL
  for (int i = 0; i < VISITS; ++i) {
    const long visit = own + i * step < size ? own + i * step : own;
    INPUTS(LOAD_INPUT)
  }
  UNROLL
  for (int i = 0; i < VISITS; ++i) {
    const long visit = own + i * step;
    OUTPUTS(CLEAR_PACK)
    UNROLL
    for (int v = 0; v < VECTOR; ++v) {
      EVALUATE
      OUTPUTS(KEEP)
    }
    if (visit < size) {
      OUTPUTS(STORE_OUTPUT)
    }
  }
}
