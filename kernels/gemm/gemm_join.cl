// Adds the partial products of a split k, always in the same order, and applies the epilogue.
// They lie in `a`, one after another, and p.k counts them. A work-item takes OUT_VECTOR results.
#include "gemm/gemm_common.cl"

KERNEL void gemm_join(GEMM_PARAMETERS) {
  ProductArguments p = given;
  if (STANDS_DOWN) return;
  long rest = get_global_id(0);
  const long first = rest * OUT_VECTOR;
  if (first >= p.split_stride) return;
  Task task = {0, 0, 0, 0, 0, 0, 0, 1, OUT_VECTOR};
  task.column = take_digit(&rest, p.n / OUT_VECTOR) * OUT_VECTOR;
  task.row = take_digit(&rest, p.m);
  task.inner_batch = take_digit(&rest, p.inner_batch);
  task.outer_batch = rest;

  real sums[4] = {0, 0, 0, 0}, errors[4] = {0, 0, 0, 0};
  for (long split = 0; split < p.k; ++split) {
    const Pack partial = load_pack(IN, OUT_VECTOR, a, split * p.split_stride + first);
    UNROLL
    for (int i = 0; i < OUT_VECTOR; ++i)
      add_compensated(&sums[i], &errors[i], value_at(IN, partial, i));
  }
  UNROLL
  for (int i = 0; i < OUT_VECTOR; ++i) sums[i] += isfinite(sums[i]) ? errors[i] : 0;
  const Target target = target_of(&p, &task, out, c, alpha, beta);
  store_run(OUT_VECTOR, &target, sums, 0, 0);
}
