// The portable GEMM for a batch of matrices that are too small to fill a work-group each. A
// work-item makes one result.
#include "gemm/gemm_common.cl"

KERNEL void gemm_each(GEMM_PARAMETERS) {
  ProductArguments p = given;
  if (STANDS_DOWN || get_global_id(0) >= p.tasks) return;
  Task task = {0, 0, 0, p.k, 0, 0, get_global_id(0), 1, 1};
  task.column = take_digit(&task.outer_batch, p.n);
  task.row = take_digit(&task.outer_batch, p.m);
  task.inner_batch = take_digit(&task.outer_batch, p.inner_batch);
  a += index_in(p.a, &task, task.row, 0) * BYTES(IN);
  b += index_in(p.b, &task, task.column, 0) * BYTES(IN);
  real sum = 0;
  for (int k = 0; k < (int)p.k; ++k)
    sum += load_value(IN, a, k * p.a.column_stride) * load_value(IN, b, k * p.b.column_stride);
  const Target target = target_of(&p, &task, out, c, alpha, beta);
  store_run(1, &target, &sum, 0, 0);
}
