// The portable GEMM for GPUs whose local memory is only ordinary memory, such as Arm's. A work-item
// reads patches of four lines by four steps of k through the cache, and waits for no other.
//
// For each operand, _ALONG_K and _VECTOR are as in gemm_tiled.cl.
#include "gemm/gemm_common.cl"

// Lines past `last` repeat it, and steps past `depth` are zeros.
INLINE void read_patch(const bool along_k, const int vector, real (*patch)[4],
                       global const uchar* first, const MatrixArguments at, const int last,
                       const int depth) {
  UNROLL
  for (int i = 0; i < 16; i += vector) {
    const int line = along_k ? i / 4 : i % 4, step = along_k ? i % 4 : i / 4;
    Pack pack = zero_pack();
    if (step < depth)
      pack =
          load_pack(IN, vector, first, min(line, last) * at.row_stride + step * at.column_stride);
    UNROLL
    for (int v = 0; v < vector; ++v)
      patch[along_k ? step + v : step][along_k ? line : line + v] = value_at(IN, pack, v);
  }
}

KERNEL void gemm_direct(GEMM_PARAMETERS) {
  ProductArguments p = given;
  if (STANDS_DOWN) return;
  const Task task = own_task(&p, &alpha, &beta, members);
  const int row = get_local_id(0) / (TILE_N / 4) * 4, column = get_local_id(0) % (TILE_N / 4) * 4;
  if (row >= task.rows || column >= task.columns) return;
  a += index_in(p.a, &task, task.row + row, task.k_begin) * BYTES(IN);
  b += index_in(p.b, &task, task.column + column, task.k_begin) * BYTES(IN);

  real sums[4][4] = {{0}};
  for (long left = task.depth; left > 0; left -= 4) {
    real of_a[4][4], of_b[4][4];
    read_patch(A_ALONG_K, A_VECTOR, of_a, a, p.a, task.rows - 1 - row, min(left, 4L));
    read_patch(B_ALONG_K, B_VECTOR, of_b, b, p.b, task.columns - 1 - column, min(left, 4L));
    UNROLL
    for (int i = 0; i < 64; ++i)
      sums[i / 4 % 4][i % 4] += of_a[i / 16][i / 4 % 4] * of_b[i / 16][i % 4];
    a += 4 * p.a.column_stride * BYTES(IN);
    b += 4 * p.b.column_stride * BYTES(IN);
  }

  const Target target = target_of(&p, &task, out, c, alpha, beta);
  UNROLL
  for (int i = 0; i < 4; ++i) store_run(4, &target, sums[i], row + i, column);
}
