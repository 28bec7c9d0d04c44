// The portable GEMM. A work-group multiplies slabs of TILE_K steps out of local memory, and each
// work-item keeps ITEM_M by ITEM_N sums in registers. No sub-group width is assumed.
//
// For each operand, _ALONG_K says which way its elements lie nearest, and _VECTOR is 4 where they
// can be loaded four at a time that way, else 1. _BLOCK_DEPTH is 0 unless it lies in blocks.
#include "gemm/gemm_common.cl"

#if USES_DOUBLE
typedef double4 real4;
#else
typedef float4 real4;
#endif

#if LONG_STRIDES
typedef long distance_t;
#else
typedef int distance_t;
#endif

// Four spare columns keep a transposing store out of one bank.
#define A_PITCH (TILE_M + 4)
#define B_PITCH (TILE_N + 4)
#define A_LOADS CEIL_DIV(TILE_M* TILE_K / A_VECTOR, GROUP)
#define B_LOADS CEIL_DIV(TILE_N* TILE_K / B_VECTOR, GROUP)
#define MAX_LOADS (A_LOADS > B_LOADS ? A_LOADS : B_LOADS)
#define ITEMS_ACROSS (TILE_N / ITEM_N)
#define ITEMS_DOWN (TILE_M / ITEM_M)

// The constants of one operand.
typedef struct {
  int side;
  int along_k;
  int vector;
  int loads;
  int block_depth;
  int unfolds;
} Form;

// A work-item's share of each slab of one operand.
typedef struct {
  global const uchar* slab;
  long k_stride;
  long block_stride;  // these two only where `slab` stays put: for blocks, and for images
  long k;
  distance_t distances[MAX_LOADS];
  Place windows[UNFOLDS ? MAX_LOADS : 1];
  Pack packs[MAX_LOADS];
} Reader;

// The line (row of a, or column of b) and the step of k of this work-item's load number `i`.
// Where a slab has fewer loads than the group has work-items, some repeat another's.
INLINE int2 place_of(const Form form, const int i) {
  const int number = (i * GROUP + (int)get_local_id(0)) * form.vector % (form.side * TILE_K);
  return form.along_k ? (int2)(number / TILE_K, number % TILE_K)
                      : (int2)(number % form.side, number / form.side);
}

INLINE long line_offset(const BlockStrides blocks, long line) {
  const long within = take_digit(&line, blocks.lines);
  const long block = take_digit(&line, blocks.group);
  return line * blocks.group_stride + block * blocks.block_stride + within * blocks.line_stride;
}

INLINE long step_bytes(const Form form, const Reader* reader, const int step) {
  const ulong k = reader->k + step, depth = max(form.block_depth, 1);
  return form.block_depth == 0 ? 0
                               : k / depth * reader->block_stride + k % depth * reader->k_stride;
}

// Lines past the edge repeat the last, so only the end of k ever needs a check.
INLINE void start_reading(const Form form, Reader* reader, global const uchar* base,
                          const MatrixArguments matrix, const BlockStrides blocks,
                          const UnfoldArguments* u, const Task* task, const long first_line,
                          const int lines) {
  reader->slab = base + index_in(matrix, task, first_line, task->k_begin) * BYTES(IN);
  reader->k_stride = (form.block_depth > 0 ? blocks.step_stride : matrix.column_stride) * BYTES(IN);
  reader->block_stride = blocks.depth_stride * BYTES(IN);
  reader->k = task->k_begin;
  UNROLL
  for (int i = 0; i < MAX_LOADS; ++i) {
    const int2 place = place_of(form, i);
    const int line = min(place.x, lines - (form.along_k ? 1 : form.vector));
    if (form.unfolds) reader->windows[UNFOLDS ? i : 0] = window_of(u, first_line + line);
    reader->distances[i] =
        (form.block_depth > 0 ? line_offset(blocks, first_line + line)
                              : line * matrix.row_stride + place.y * matrix.column_stride) *
        BYTES(IN);
  }
}

INLINE void fetch_slab(const Form form, Reader* reader, const UnfoldArguments* u,
                       const bool is_whole, const int depth) {
  global const uchar* images = reader->slab;
  Place tap = {0, 0, 0, 0};
  if (form.unfolds) tap = tap_of(u, reader->k + place_of(form, 0).y, &images);
  UNROLL
  for (int i = 0; i < MAX_LOADS; ++i) {
    reader->packs[i] = zero_pack();
    if (i >= form.loads || (!is_whole && place_of(form, i).y >= depth)) continue;
    if (form.unfolds) {
      const Place window = reader->windows[UNFOLDS ? i : 0];
      if (is_in_image(u, window, tap))
        reader->packs[i] = load_bytes(4 * BYTES(IN), pixel_at(u, images, window, tap));
    } else {
      reader->packs[i] =
          load_bytes(form.vector * BYTES(IN), reader->slab + reader->distances[i] +
                                                  step_bytes(form, reader, place_of(form, i).y));
    }
  }
  if (form.block_depth == 0) reader->slab += depth * reader->k_stride;
  reader->k += depth;
}

INLINE void stash_slab(const Form form, const Reader* reader, local real* slab) {
  const int pitch = form.side + 4;
  if (GROUP * form.vector > form.side * TILE_K &&
      get_local_id(0) * form.vector >= form.side * TILE_K)
    return;
  UNROLL
  for (int i = 0; i < MAX_LOADS; ++i) {
    if (i >= form.loads) break;
    const int2 place = place_of(form, i);
    const Pack pack = reader->packs[i];
    local real* const to = slab + place.y * pitch + place.x;
    if (form.vector == 4 && !form.along_k) {
      *(local real4*)to = (real4)(value_at(IN, pack, 0), value_at(IN, pack, 1),
                                  value_at(IN, pack, 2), value_at(IN, pack, 3));
    } else {
      UNROLL
      for (int v = 0; v < 4; ++v) {
        if (v < form.vector) to[v * pitch] = value_at(IN, pack, v);
      }
    }
  }
}

#if DECODES
// The first work-items each have eight steps of four columns.
#define CHUNKS CEIL_DIV(TILE_N / 4 * (TILE_K / 8), GROUP)

typedef struct {
  global const uchar* matrix;
  long first_column;
  int columns;
  ulong k;
  int depth;
  Chunk chunks[CHUNKS];
} ReaderOfB;

INLINE int2 chunk_place(const int i) {
  const int number = i * GROUP + get_local_id(0);
  return (int2)(number % (TILE_N / 4) * 4, number / (TILE_N / 4) * 8);
}

INLINE void start_b(ReaderOfB* reader, global const uchar* b, const ProductArguments* p,
                    const Task* task) {
  reader->matrix = b + index_in(p->b, task, 0, 0);
  reader->first_column = task->column;
  reader->columns = task->columns;
  reader->k = p->panels.first_step + task->k_begin;
  reader->depth = 0;
}

INLINE void fetch_b(ReaderOfB* reader, const ProductArguments* p, const bool is_whole,
                    const int depth) {
  reader->k += reader->depth;
  reader->depth = depth;
  UNROLL
  for (int i = 0; i < CHUNKS; ++i) {
    const int2 place = chunk_place(i);
    if (place.y < depth)
      reader->chunks[i] =
          load_chunk(panel_of(reader->matrix, p->panels,
                              reader->first_column + min(place.x, reader->columns - 1)),
                     p->panels, place.x, reader->k + place.y);
  }
}

INLINE void stash_b(const ReaderOfB* reader, local real* slab) {
  UNROLL
  for (int i = 0; i < CHUNKS; ++i) {
    const int2 place = chunk_place(i);
    local float4* const to = (local float4*)(slab + place.y * B_PITCH + place.x);
    if (place.y < reader->depth) {
      float w[4][8];
      UNROLL
      for (int j = 0; j < 4; ++j)
        decode_chunk(w[j], &reader->chunks[i], j, reader->k + place.y, BYTES(IN) == 2);
      UNROLL
      for (int s = 0; s < 8; ++s)
        to[s * (B_PITCH / 4)] = (float4)(w[0][s], w[1][s], w[2][s], w[3][s]);
    } else if (place.y < TILE_K) {
      UNROLL
      for (int s = 0; s < 8; ++s) to[s * (B_PITCH / 4)] = 0;
    }
  }
}
#else
#define B_FORM ((Form){TILE_N, B_ALONG_K, B_VECTOR, B_LOADS, B_BLOCK_DEPTH, 0})
typedef Reader ReaderOfB;

INLINE void start_b(Reader* reader, global const uchar* b, const ProductArguments* p,
                    const Task* task) {
  start_reading(B_FORM, reader, b, p->b, p->b_blocks, &p->unfolding, task, task->column,
                task->columns);
}
INLINE void fetch_b(Reader* reader, const ProductArguments* p, const bool is_whole,
                    const int depth) {
  fetch_slab(B_FORM, reader, &p->unfolding, is_whole, depth);
}
INLINE void stash_b(const Reader* reader, local real* slab) { stash_slab(B_FORM, reader, slab); }
#endif

// One step of k. A work-item's rows and columns come in runs of four, spread over the tile.
typedef struct {
  real a[ITEM_M];
  real b[ITEM_N];
} Step;

INLINE void read_run(real* to, local const real* from) {
  const real4 run = *(local const real4*)from;
  to[0] = run.x;
  to[1] = run.y;
  to[2] = run.z;
  to[3] = run.w;
}

INLINE void read_step(Step* step, local const real* a, local const real* b, const int k) {
  UNROLL
  for (int i = 0; i < ITEM_M; i += 4) read_run(step->a + i, a + k * A_PITCH + i * ITEMS_DOWN);
  UNROLL
  for (int j = 0; j < ITEM_N; j += 4) read_run(step->b + j, b + k * B_PITCH + j * ITEMS_ACROSS);
}

// Back and forth, so that each multiply shares an operand with the one before.
INLINE void multiply_step(real (*sums)[ITEM_N], const Step* step) {
  UNROLL
  for (int i = 0; i < ITEM_M; ++i) {
    UNROLL
    for (int along = 0; along < ITEM_N; ++along) {
      const int j = i % 2 == 0 ? along : ITEM_N - 1 - along;
      sums[i][j] += step->a[i] * step->b[j];
    }
  }
}

KERNEL void gemm_tiled(GEMM_PARAMETERS) {
  ProductArguments p = given;
  local real a_slabs[2][TILE_K * A_PITCH] __attribute__((aligned(32)));
  local real b_slabs[2][TILE_K * B_PITCH] __attribute__((aligned(32)));
  if (STANDS_DOWN) return;
  const Form a_form = {TILE_M, A_ALONG_K, A_VECTOR, A_LOADS, A_BLOCK_DEPTH, UNFOLDS};
  const Task task = own_task(&p, &alpha, &beta, members);

  // Each 32 work-items cover 4 by 8 runs, neighbours in pairs, so that they read few addresses.
  const int self = get_local_id(0), block = self / 32;
  const int row = (block / (ITEMS_ACROSS / 8) * 4 + self / 16 % 2 * 2 + self % 2) * 4;
  const int column = (block % (ITEMS_ACROSS / 8) * 8 + self / 2 % 8) * 4;

  // The short slab goes first, which leaves the main loop without checks.
  const int slabs = CEIL_DIV(task.depth, TILE_K);
  const int first_depth = slabs == 0 ? 0 : task.depth - (slabs - 1L) * TILE_K;
  Reader a_reader;
  ReaderOfB b_reader;
  start_reading(a_form, &a_reader, a, p.a, p.a_blocks, &p.unfolding, &task, task.row, task.rows);
  start_b(&b_reader, b, &p, &task);
  fetch_slab(a_form, &a_reader, &p.unfolding, false, first_depth);
  fetch_b(&b_reader, &p, false, first_depth);
  stash_slab(a_form, &a_reader, a_slabs[0]);
  stash_b(&b_reader, b_slabs[0]);
  barrier(CLK_LOCAL_MEM_FENCE);

  real sums[ITEM_M][ITEM_N];
  UNROLL
  for (int i = 0; i < ITEM_M * ITEM_N; ++i) sums[i / ITEM_N][i % ITEM_N] = 0;
  Step steps[2];
  read_step(&steps[0], a_slabs[0] + row, b_slabs[0] + column, 0);
  for (int slab = 0; slab < slabs; ++slab) {
    const int now = slab % 2, next = 1 - now;
    if (slab + 1 < slabs) {  // early, so that arithmetic hides the wait
      fetch_slab(a_form, &a_reader, &p.unfolding, true, TILE_K);
      fetch_b(&b_reader, &p, true, TILE_K);
    }
    UNROLL
    for (int k = 1; k < TILE_K; ++k) {
      read_step(&steps[k % 2], a_slabs[now] + row, b_slabs[now] + column, k);
      multiply_step(sums, &steps[(k - 1) % 2]);
    }
    stash_slab(a_form, &a_reader, a_slabs[next]);
    stash_b(&b_reader, b_slabs[next]);
    barrier(CLK_LOCAL_MEM_FENCE);  // the next slab is whole, and nobody still reads this one
    read_step(&steps[0], a_slabs[next] + row, b_slabs[next] + column, 0);
    multiply_step(sums, &steps[1]);
  }

  const Target target = target_of(&p, &task, out, c, alpha, beta);
  UNROLL
  for (int i = 0; i < ITEM_M; ++i) {
    UNROLL
    for (int j = 0; j < ITEM_N; j += 4) {
      store_run(4, &target, &sums[i][j], row + i / 4 * 4 * ITEMS_DOWN + i % 4,
                column + j * ITEMS_ACROSS);
    }
  }
}
