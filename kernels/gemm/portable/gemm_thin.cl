// The portable GEMM for a few rows, which is bound by reading b once.
//
// A work-group is cut into slots of WIDTH columns, and each slot into lanes that share k. A load
// of b takes VECTOR elements: along k if B_ALONG_K, as does a load of `a` then, else along n.
#include "gemm/gemm_common.cl"

#define WIDTH (B_ALONG_K ? 4 : VECTOR)
#define K_RUN (B_ALONG_K ? VECTOR : 1)
#define B_LOADS (B_ALONG_K ? WIDTH : 1)
#define SLOTS (TILE_N / WIDTH)
#define LANES (GROUP / SLOTS)
// The narrowest tile has its loads in flight by being many, so it does best with few registers.
#define IN_FLIGHT (TILE_N == 4 ? 1 : 8 / B_LOADS)

// Adds `count` runs of k, LANES runs apart, loading all of b's before using any.
INLINE void add_runs(const int count, real (*sums)[WIDTH], global const uchar* a,
                     global const uchar* b, const long* a_rows, const long* b_columns,
                     const ProductArguments* p, const long k) {
  Pack b_packs[IN_FLIGHT][B_LOADS];
  UNROLL
  for (int run = 0; run < IN_FLIGHT; ++run) {
    UNROLL
    for (int j = 0; j < B_LOADS; ++j) {
      const long index =
          b_columns[j] + (k + run * LANES * K_RUN) * (K_RUN > 1 ? 1 : p->b.column_stride);
      if (run < count) b_packs[run][j] = load_pack(IN, VECTOR, b, index);
    }
  }
  UNROLL
  for (int run = 0; run < IN_FLIGHT; ++run) {
    if (run >= count) break;
    UNROLL
    for (int i = 0; i < TILE_M; ++i) {
      const Pack a_pack =
          load_pack(IN, K_RUN, a,
                    a_rows[i] + (k + run * LANES * K_RUN) * (K_RUN > 1 ? 1 : p->a.column_stride));
      UNROLL
      for (int term = 0; term < K_RUN * WIDTH; ++term) {
        const int step = term / WIDTH, j = term % WIDTH;
        sums[i][j] += value_at(IN, a_pack, step) *
                      value_at(IN, b_packs[run][j % B_LOADS], B_ALONG_K ? step : j);
      }
    }
  }
}

KERNEL void gemm_thin(GEMM_PARAMETERS) {
  ProductArguments p = given;
  local real scratch[LANES][TILE_N + 1];
  local real shares[GROUP];
  if (STANDS_DOWN) return;
  const Task task = own_task(&p, &alpha, &beta, members);
  const int self = get_local_id(0);
  const int lane = B_ALONG_K ? self % LANES : self / SLOTS;
  const int column = (B_ALONG_K ? self / LANES : self % SLOTS) * WIDTH;

  // Rows and columns past the edge repeat the last.
  long a_rows[TILE_M], b_columns[B_LOADS];
  UNROLL
  for (int i = 0; i < TILE_M; ++i)
    a_rows[i] = index_in(p.a, &task, task.row + min(i, task.rows - 1), task.k_begin);
  UNROLL
  for (int j = 0; j < B_LOADS; ++j) {
    b_columns[j] = index_in(
        p.b, &task, task.column + min(column + j, task.columns - WIDTH / B_LOADS), task.k_begin);
  }

  real sums[TILE_M][WIDTH];
  UNROLL
  for (int i = 0; i < TILE_M * WIDTH; ++i) sums[i / WIDTH][i % WIDTH] = 0;
  long k = lane * K_RUN;
  for (; k + (IN_FLIGHT - 1) * LANES * K_RUN < task.depth; k += IN_FLIGHT * LANES * K_RUN) {
    add_runs(IN_FLIGHT, sums, a, b, a_rows, b_columns, &p, k);
  }
  if (k < task.depth)
    add_runs(CEIL_DIV((int)(task.depth - k), LANES * K_RUN), sums, a, b, a_rows, b_columns, &p, k);

  const Target target = target_of(&p, &task, out, c, alpha, beta);
  UNROLL
  for (int i = 0; i < TILE_M; ++i) {
    UNROLL
    for (int j = 0; j < WIDTH; ++j) scratch[lane][column + j] = sums[i][j];
    barrier(CLK_LOCAL_MEM_FENCE);
    real total = 0;
    UNROLL
    for (int j = 0; j < WIDTH; ++j) total += scratch[self / TILE_N * WIDTH + j][self % TILE_N];
    shares[self] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (self < TILE_N) {
      UNROLL
      for (int other = TILE_N; other < GROUP; other += TILE_N) total += shares[self + other];
      store_run(1, &target, &total, i, self);
    }
  }
}
