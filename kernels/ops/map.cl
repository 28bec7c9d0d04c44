// A formula, element by element. A work-item has ITERATIONS vectors in flight.
//
// For a transposed operand, a work-group takes a tile that is DOWN work-items high. Neighbouring
// work-items have neighbouring rows, so that the operand is read in runs; or neighbouring columns,
// if the result has no vectors to be written in.
#include "ops/formula.cl"

#define KEEP(operand, type, access, value) encode(type, &packs[i][operand], v, value);

KERNEL void map(FORMULA_PARAMETERS, const long size) {
  const int self = get_local_id(0);
  long block = get_group_id(0);
#if DOWN > 0
  const long columns = IS_SMALL ? (uint)walk.extent[0] : walk.extent[0];
  const int across = VECTOR == 1 ? self % (GROUP / DOWN) : self / DOWN;
  const int row = VECTOR == 1 ? self / (GROUP / DOWN) * ITERATIONS : self % DOWN;
  const long step = VECTOR == 1 ? columns : DOWN * columns;
  const long column =
      (take_digit(&block, CEIL_DIV(columns, GROUP / DOWN * VECTOR)) * (GROUP / DOWN) + across) *
      VECTOR;
  const long own =
      column >= columns ? size : (block * (DOWN * ITERATIONS) + row) * columns + column;
#else
  const long own = (block * (GROUP * ITERATIONS) + self) * VECTOR, step = GROUP * VECTOR;
#endif
  if (own >= size) return;
  Pack packs[ITERATIONS][OPERANDS];
  UNROLL
  for (int i = 0; i < ITERATIONS; ++i) {
    const long iteration = own + i * step < size ? own + i * step : own;
    INPUTS(LOAD_INPUT)
  }
  UNROLL
  for (int i = 0; i < ITERATIONS; ++i) {
    const long iteration = own + i * step;
    OUTPUTS(CLEAR_PACK)
    UNROLL
    for (int v = 0; v < VECTOR; ++v) {
      EVALUATE
      OUTPUTS(KEEP)
    }
    if (iteration < size) {
      OUTPUTS(STORE_OUTPUT)
    }
  }
}
