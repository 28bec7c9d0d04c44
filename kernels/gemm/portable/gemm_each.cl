// The portable GEMM for a short k and short rows, where a tile would be mostly empty. Each
// work-item makes TILE_M results of one column by itself, and a work-group may span many members of
// a batch.
#include "gemm/gemm_common.cl"

KERNEL void gemm_each(GEMM_PARAMETERS) {
  ProductArguments p = given;
  if (STANDS_DOWN || get_global_id(0) >= p.tasks) return;
  Task task = {0, 0, 0, 0, 0, 0, get_global_id(0), 1, 1};
  task.column = take_digit(&task.outer_batch, p.n);
  task.row = take_digit(&task.outer_batch, CEIL_DIV(p.m, TILE_M)) * TILE_M;
  task.split = take_digit(&task.outer_batch, p.splits);
  task.inner_batch = take_digit(&task.outer_batch, p.inner_batch);
  task.k_begin = task.split * p.split_depth;
  task.depth = min(p.split_depth, p.k - task.k_begin);
  task.rows = min(p.m - task.row, (long)TILE_M);
  a += index_in(p.a, &task, task.row, task.k_begin) * BYTES(IN);
  b += index_in(p.b, &task, task.column, task.k_begin) * BYTES(IN);
  real sums[TILE_M];
  UNROLL
  for (int i = 0; i < TILE_M; ++i) sums[i] = 0;
  for (int k = 0; k < (int)task.depth; ++k) {
    const real of_b = load_value(IN, b, k * p.b.column_stride);
    UNROLL
    for (int i = 0; i < TILE_M; ++i)
      sums[i] +=
          load_value(IN, a, min(i, task.rows - 1) * p.a.row_stride + k * p.a.column_stride) * of_b;
  }
  const Target target = target_of(&p, &task, out, c, alpha, beta);
  UNROLL
  for (int i = 0; i < TILE_M; ++i) store_run(1, &target, &sums[i], i, 0);
}
