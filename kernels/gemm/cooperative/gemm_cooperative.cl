// GEMM on any instruction of fragments.cl. Each sub-group sums PART_M by PART_N results.
#include "gemm/cooperative/slabs.cl"
#include "gemm/gemm_common.cl"

#define A_FORM ((Form){TILE_M, 1, A_ALONG_K, true})
#define B_FORM ((Form){TILE_N, 1, B_ALONG_K, false})
#define A_LOADS LOADS_FOR(TILE_M, 1, A_ALONG_K)
// Of a quantised b, a work-item decodes eight steps of four columns at a time.
#define B_LOADS (DECODES ? CEIL_DIV(TILE_N, GROUP) : LOADS_FOR(TILE_N, 1, B_ALONG_K))

// A work-item's share of a slab of each operand, on its way to local memory.
typedef struct {
  uint4 a[A_LOADS];
#if DECODES
  Chunk b[B_LOADS];
#else
  uint4 b[B_LOADS];
#endif
} Share;

INLINE void fetch_plain(const Form form, uint4* chunks, global const uchar* base,
                        const MatrixArguments matrix, const Task* task, const long first_line,
                        const int lines, const long k) {
  fetch_slabs(form, chunks, base + index_in(matrix, task, first_line, task->k_begin + k) * 2,
              form.along_k ? matrix.row_stride : matrix.column_stride, lines,
              min(task->depth - k, (long)SLAB_K));
}

INLINE void fetch_a(Share* share, global const uchar* a, const ProductArguments* p,
                    const Task* task, const Place* windows, const long k) {
  if (!UNFOLDS) {
    fetch_plain(A_FORM, share->a, a, p->a, task, task->row, task->rows, k);
    return;
  }
  const long step = k + corner_of(A_FORM, 0).y;
  global const uchar* images = a + index_in(p->a, task, 0, 0) * 2;
  const Place tap = tap_of(&p->unfolding, task->k_begin + step, &images);
  UNROLL
  for (int i = 0; i < A_LOADS; ++i) {
    share->a[i] = 0;
    if (step < task->depth && is_in_image(&p->unfolding, windows[i], tap))
      share->a[i] = *(global const uint4*)pixel_at(&p->unfolding, images, windows[i], tap);
  }
}

#if DECODES
// The first column and the first step.
INLINE int2 decoded_corner(const int i) {
  const uint number = i * GROUP + (uint)get_local_id(0);
  return (int2)(number / LINE_CHUNKS * 4, number % LINE_CHUNKS * 8);
}

// Columns past the edge repeat the last panel. A quantised k is whole slabs.
INLINE void fetch_b(Share* share, global const uchar* b, const ProductArguments* p,
                    const Task* task, const long k) {
  UNROLL
  for (int i = 0; i < B_LOADS; ++i) {
    const int2 corner = decoded_corner(i);
    if (corner.x >= TILE_N) continue;
    share->b[i] =
        load_chunk(panel_of(b + index_in(p->b, task, 0, 0), p->panels,
                            task->column + min(corner.x, task->columns - 1)),
                   p->panels, corner.x, p->panels.first_step + task->k_begin + k + corner.y);
  }
}

INLINE void stash_b(const Share* share, local uint4* slab) {
  UNROLL
  for (int i = 0; i < 4 * B_LOADS; ++i) {
    const int2 corner = decoded_corner(i / 4);
    if (corner.x >= TILE_N) continue;
    float weights[8];
    decode_chunk(weights, &share->b[i / 4], i % 4, corner.y, true);
    Pack pack = zero_pack();
    UNROLL
    for (int step = 0; step < 8; ++step) set_value(IN, &pack, step, weights[step]);
    *chunk_in(B_FORM, slab, corner.x + i % 4, corner.y) = vload4(0, pack.words);
  }
}
#else
INLINE void fetch_b(Share* share, global const uchar* b, const ProductArguments* p,
                    const Task* task, const long k) {
  fetch_plain(B_FORM, share->b, b, p->b, task, task->column, task->columns, k);
}

INLINE void stash_b(const Share* share, local uint4* slab) { stash_slabs(B_FORM, share->b, slab); }
#endif

KERNEL IN_SUB_GROUPS void gemm_cooperative(GEMM_PARAMETERS) {
  ProductArguments p = given;
  local uint4 a_slabs[2][TILE_M * LINE_CHUNKS], b_slabs[2][TILE_N * LINE_CHUNKS];
  local float exchange[EXCHANGE_FLOATS];
  const Task task = own_task(&p, &alpha, &beta, members);
  const int2 corner = (int2)(OWN_SUB_GROUP / (TILE_N / PART_N) * PART_M,
                             OWN_SUB_GROUP % (TILE_N / PART_N) * PART_N);
  Place windows[A_LOADS];  // rows past the edge repeat the last
  UNROLL
  for (int i = 0; UNFOLDS && i < A_LOADS; ++i)
    windows[i] = window_of(&p.unfolding, task.row + min(corner_of(A_FORM, i).x, task.rows - 1));

  float sums[COLUMNS * ROWS_OF(PART_M)];
  UNROLL
  for (int i = 0; i < COLUMNS * ROWS_OF(PART_M); ++i) sums[i] = 0;
  Share share;
  if (task.depth > 0) {
    fetch_a(&share, a, &p, &task, windows, 0);
    fetch_b(&share, b, &p, &task, 0);
  }
  const int slabs = CEIL_DIV(task.depth, SLAB_K);
  for (int slab = 0; slab < slabs; ++slab) {
    stash_slabs(A_FORM, share.a, a_slabs[slab % 2]);
    stash_b(&share, b_slabs[slab % 2]);
    barrier(CLK_LOCAL_MEM_FENCE);  // these slabs are whole, and nobody still reads the others
    if (slab + 1 < slabs) {        // early, so that arithmetic hides the wait
      fetch_a(&share, a, &p, &task, windows, (slab + 1L) * SLAB_K);
      fetch_b(&share, b, &p, &task, (slab + 1L) * SLAB_K);
    }
    multiply_slabs(sums, PART_M, corner, a_slabs[slab % 2], b_slabs[slab % 2], exchange);
  }

  const Target target = target_of(&p, &task, out, c, alpha, beta);
  UNROLL
  for (int i = 0; i < ROWS_OF(PART_M); ++i) {
    UNROLL
    for (int j = 0; j < COLUMNS; ++j)
      store_run(1, &target, &sums[j * ROWS_OF(PART_M) + i], corner.x + row_in_part(i),
                corner.y + column_in_part(j));
  }
}
