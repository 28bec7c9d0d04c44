// GEMM on mma.sync, for NVIDIA's Ampere and later. STAGES slabs are in flight by cp.async, and each
// warp sums WARP_M by WARP_N results.
//
// A slab covers one line of k. An operand that lies along k has a line for each row or column of
// the tile. One that lies across k has boxes side by side, each with a line for each step of k.
#include "gemm/mma/gemm_panels.cl"

#define A_BYTES (TILE_M * LINE_BYTES)
#define STAGE_BYTES (A_BYTES + TILE_N * LINE_BYTES)
#define BLOCKS_M (WARP_M / 16)
#define BLOCKS_N (WARP_N / 16)

typedef struct {
  int side;
  int along_k;
} Form;

// Where a slab keeps element `inner` of line `outer`. The 16-byte chunks of a line are permuted so
// that the lines which a warp reads together fall in different banks.
INLINE uint slab_offset(const Form form, const uint outer, const uint inner) {
  const bool by_eights = BYTES(IN) == 2 || (IN == FLOAT32 && form.along_k);
  const uint shuffle = by_eights ? outer % 8 * 16 : outer % 4 * 32;
  return (inner / LINE * LINE + outer) * LINE_BYTES + (inner % LINE * BYTES(IN) ^ shuffle);
}

// Adds a constant offset to one that differs among work-items, where their lines and elements have
// no bits in common. Written so, it takes an immediate and not one more register.
INLINE uint shifted(const uint address, const uint offset) {
  return (address ^ offset % LINE_BYTES) + offset / LINE_BYTES * LINE_BYTES;
}

// A work-item's share of each slab of one operand: one chunk of several evenly spaced lines.
typedef struct {
  global const uchar* first;
  long outer_bytes;
  long plane_bytes;
  int lines;
} Reader;

INLINE int chunks_per_line(const Form form) {
  return (form.along_k ? LINE : form.side) * BYTES(IN) / 16;
}
INLINE int own_inner(const Form form) {
  return get_local_id(0) % chunks_per_line(form) * (16 / BYTES(IN));
}
INLINE int own_outer(const Form form) { return get_local_id(0) / chunks_per_line(form); }

INLINE Reader reader_of(const Form form, global const uchar* base, const MatrixArguments matrix,
                        const Task* task, const long first_line, const int lines) {
  const long outer_stride = form.along_k ? matrix.row_stride : matrix.column_stride;
  const long first = index_in(matrix, task, first_line, task->k_begin) +
                     own_outer(form) * outer_stride + own_inner(form);
  const Reader reader = {base + first * BYTES(IN), outer_stride * BYTES(IN),
                         PLANES == 3 ? matrix.plane_stride * BYTES(IN) : 0, lines};
  return reader;
}

// Past an edge, cp.async reads nothing and writes zeros.
INLINE void fetch_slab(const Form form, const Reader* reader, const uint slab, const long k,
                       const int depth, const int plane) {
  const int pitch = GROUP / chunks_per_line(form);
  const int outers = form.along_k ? reader->lines : depth,
            inners = form.along_k ? depth : reader->lines;
  const int bytes = clamp((inners - own_inner(form)) * BYTES(IN), 0, 16);
  global const uchar* from = reader->first + plane * reader->plane_bytes +
                             k * (form.along_k ? BYTES(IN) : reader->outer_bytes);
  UNROLL
  for (int i = 0; i < 16; ++i) {
    if (i * GROUP >= form.side * 8) break;
    const uint to = shifted(slab + slab_offset(form, own_outer(form), own_inner(form)),
                            slab_offset(form, i * pitch, 0));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"((ulong)from),
                 "r"(i * pitch < outers - own_outer(form) ? bytes : 0)
                 : "memory");
    from += pitch * reader->outer_bytes;
  }
}

// 16 rows or columns by 32 bytes of k: the first eight and the last eight, for each half of k.
// A double's block has no second half.
typedef struct {
#if USES_DOUBLE
  double at[2];
#else
  uint at[4];
#endif
} Block;

INLINE uint element_offset(const Form form, const uint line, const uint k) {
  return form.along_k ? slab_offset(form, line, k) : slab_offset(form, k, line);
}

// What this lane reads of the first block of a warp whose first row or column is `line`.
INLINE uint lane_offset(const Form form, const uint line) {
  const uint lane = get_local_id(0) % 32;
  if (IN == FLOAT64 || (IN == FLOAT32 && !form.along_k))
    return element_offset(form, line + lane / 4, lane % 4);
  return form.along_k ? element_offset(form, line + lane % 16, lane / 16 * (LINE / 8))
                      : element_offset(form, line + lane / 8 % 2 * 8, lane / 16 * 8 + lane % 8);
}

INLINE Block read_block(const Form form, const uint lane_address, const uint line, const uint k) {
#define ADDRESS(more_lines, more_k) \
  shifted(lane_address, element_offset(form, line + (more_lines), k + (more_k)))
#define FOUR_WORDS "=r"(block.at[0]), "=r"(block.at[1]), "=r"(block.at[2]), "=r"(block.at[3])
  Block block;
#if USES_DOUBLE
  UNROLL
  for (int i = 0; i < 2; ++i) {
    asm volatile("ld.shared.f64 %0, [%1];" : "=d"(block.at[i]) : "r"(ADDRESS(8 * i, 0)) : "memory");
  }
#else
  if (form.along_k) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : FOUR_WORDS
                 : "r"(ADDRESS(0, 0))
                 : "memory");
  } else if (BYTES(IN) == 2) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : FOUR_WORDS
                 : "r"(ADDRESS(0, 0))
                 : "memory");
  }
  UNROLL
  for (int i = 0; i < 4 && IN == FLOAT32; ++i) {
    if (!form.along_k) block.at[i] = read_local_word(ADDRESS(i % 2 * 8, i / 2 * 4));
    block.at[i] = rounded_to_tf32(block.at[i]);
  }
#endif
  return block;
}

// Adds `a` times the first or the last eight columns of `b` to one fragment.
INLINE void multiply_blocks(real* sums, const Block a, const Block b, const int last) {
#if USES_DOUBLE && CAPABILITY >= 90
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, "
      "%2, %3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(a.at[0]), "d"(a.at[1]), "d"(b.at[last]));
#elif USES_DOUBLE
  UNROLL
  for (int i = 0; i < 2; ++i) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(sums[2 * i]), "+d"(sums[2 * i + 1])
        : "d"(a.at[i]), "d"(b.at[last]));
  }
#else
  add_fragment_product(sums, a.at, b.at[last], b.at[last + 2]);
#endif
}

#define A_FORM ((Form){TILE_M, A_ALONG_K})
#define B_FORM ((Form){TILE_N, B_ALONG_K})

// A quarter of a slab, in registers.
typedef struct {
  Block a[BLOCKS_M];
  Block b[BLOCKS_N];
} Quarter;

INLINE void read_quarter(Quarter* quarter, const uint stage, const int2 corner, const int which) {
  const uint a = stage + lane_offset(A_FORM, corner.x),
             b = stage + A_BYTES + lane_offset(B_FORM, corner.y);
  UNROLL
  for (int i = 0; i < BLOCKS_M; ++i)
    quarter->a[i] = read_block(A_FORM, a, 16 * i, which * (LINE / 4));
  UNROLL
  for (int j = 0; j < BLOCKS_N; ++j) {
    quarter->b[j] = read_block(B_FORM, b, 16 * j, which * (LINE / 4));
  }
}

INLINE void multiply_quarter(real (*sums)[4 * FRAGMENTS], const Quarter* quarter) {
  UNROLL
  for (int i = 0; i < BLOCKS_M; ++i) {
    UNROLL
    for (int j = 0; j < FRAGMENTS; ++j)
      multiply_blocks(&sums[i][4 * j], quarter->a[i], quarter->b[j / 2], j % 2);
  }
}

#if UNFOLDS
typedef Unfolder ReaderOfA;
#else
typedef Reader ReaderOfA;
#endif

#if DECODES
typedef Decoder ReaderOfB;
#else
typedef Reader ReaderOfB;
#endif

// Always commits a group, even an empty one, so that the waits can count them.
INLINE void fetch_stage(const ProductArguments* p, const ReaderOfA* a, ReaderOfB* b,
                        const uint stage, const int step, const Task* task) {
  const long depth = task->depth;
  const long k = (long)(step / TERMS) * LINE;
  if (k < depth) {
    const int left = min(depth - k, (long)LINE);
#if UNFOLDS
    unfold_slab(a, &p->unfolding, stage + slab_offset(A_FORM, own_outer(A_FORM), own_inner(A_FORM)),
                task->k_begin + k, left, get_local_id(0));
#else
    fetch_slab(A_FORM, a, stage, k, left, A_PLANE(step % TERMS));
#endif
#if DECODES
    take_next_slab(b, p->panels, get_local_id(0));
    decode_slab(b, stage + A_BYTES, get_local_id(0));
#else
    fetch_slab(B_FORM, b, stage + A_BYTES, k, left, B_PLANE(step % TERMS));
#endif
  }
  asm volatile("cp.async.commit_group;" ::: "memory");
}

INLINE void await_next_stage(void) {
  asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
  barrier(CLK_LOCAL_MEM_FENCE);
}

#define EACH_SUM(statement)                   \
  UNROLL                                      \
  for (int i = 0; i < BLOCKS_M; ++i) {        \
    UNROLL                                    \
    for (int j = 0; j < 4 * FRAGMENTS; ++j) { \
      statement;                              \
    }                                         \
  }

KERNEL void gemm_mma(GEMM_PARAMETERS) {
  ProductArguments p = given;
  local uchar memory[STAGES * STAGE_BYTES] __attribute__((aligned(128)));
  if (STANDS_DOWN) return;
  const uint stages = (uint)(size_t)memory;
  const Task task = own_task(&p, &alpha, &beta, members);
  const int warp = get_local_id(0) / 32;
  const int2 corner = (int2)(warp / (TILE_N / WARP_N) * WARP_M, warp % (TILE_N / WARP_N) * WARP_N);
#if UNFOLDS
  Unfolder a_reader;
  start_unfolding(&a_reader, &p, a, &task, get_local_id(0));
#else
  const Reader a_reader = reader_of(A_FORM, a, p.a, &task, task.row, task.rows);
#endif
#if DECODES
  Decoder b_reader;
  start_decoding(&b_reader, &p, b, &task, get_local_id(0));
#else
  Reader b_reader = reader_of(B_FORM, b, p.b, &task, task.column, task.columns);
#endif
  const int steps = CEIL_DIV(task.depth, LINE) * TERMS;

  UNROLL
  for (int step = 0; step < STAGES - 1; ++step) {
    fetch_stage(&p, &a_reader, &b_reader, stages + step * STAGE_BYTES, step, &task);
  }
  real sums[BLOCKS_M][4 * FRAGMENTS], totals[BLOCKS_M][4 * FRAGMENTS];
  EACH_SUM(sums[i][j] = totals[i][j] = 0)
  Quarter quarters[2];
  await_next_stage();
  read_quarter(&quarters[0], stages, corner, 0);

  uint now = stages, spare = stages + (STAGES - 1) * STAGE_BYTES;
  for (int step = 0; step < steps; ++step) {
    UNROLL
    for (int which = 0; which < 3; ++which) {
      read_quarter(&quarters[(which + 1) % 2], now, corner, which + 1);
      if (which == 0) fetch_stage(&p, &a_reader, &b_reader, spare, step + STAGES - 1, &task);
      multiply_quarter(sums, &quarters[which % 2]);
    }
    await_next_stage();  // and nobody still reads this one
    spare = now;
    now = now == stages + (STAGES - 1) * STAGE_BYTES ? stages : now + STAGE_BYTES;
    read_quarter(&quarters[0], now, corner, 0);
    multiply_quarter(sums, &quarters[1]);
    // The matrix units truncate as they add, so only short sums are left to them.
    if (PLANES == 3 && step % TERMS == TERMS - 1)
      EACH_SUM(totals[i][j] += sums[i][j]; sums[i][j] = 0)
  }

  const Target target = target_of(&p, &task, out, c, alpha, beta);
  UNROLL
  for (int i = 0; i < BLOCKS_M; ++i) {
    store_fragments(&target, PLANES == 3 ? totals[i] : sums[i], corner.x + 16 * i, corner.y);
  }
}
