// What every GEMM kernel shares: the problem, the order of tiles, and the epilogue.
//
// Defined by the host: the types IN, OUT and ADDEND (-1 without a c); ACTIVATION; TILE_M and
// TILE_N; OUT_VECTOR, the count of neighbouring results that may be stored at once; and LISTED,
// which is 1 if each member of the batch has offsets and scalars of its own, and 2 if it has only
// an offset of b, as linear/route.cl lists them. If it DECODES, b is quantised, and its offsets
// count bytes.
#include "gemm/gemm_member.cl"
#include "gemm/gemm_unfold.cl"
#include "ops/activation.cl"
#include "ops/digits.cl"
#include "quantized/panels.cl"

// `a` and `b` are both described with their axis of the result first and k second.
SHARED typedef struct {
  long offset;
  long row_stride;
  long column_stride;
  long inner_batch_stride;
  long outer_batch_stride;
  long plane_stride;  // between the pieces of a split float
} MatrixArguments;

// Where the elements of a packed operand lie; core/view.hpp explains it.
SHARED typedef struct {
  long lines;
  long depth;
  long group;
  long line_stride;
  long step_stride;
  long block_stride;
  long depth_stride;
  long group_stride;
} BlockStrides;

// Tiles go down strips of rows, so that those at work together share operands in the cache. All but
// the first are dividers.
SHARED typedef struct {
  long whole_strips;
  long tiles;
  long tiles_of_strip;
  long height;
  long last_height;
  long splits;
  long inner_batch;
} TaskOrder;

// With several `splits`, each sums `split_depth` steps of k into its own copy of `out`.
SHARED typedef struct {
  long m;
  long n;
  long k;
  long inner_batch;
  long tasks;
  long splits;
  long split_depth;
  long split_stride;
  MatrixArguments out;
  MatrixArguments a;
  MatrixArguments b;
  MatrixArguments c;
  BlockStrides a_blocks;
  BlockStrides b_blocks;
  UnfoldArguments unfolding;
  PanelArguments panels;
  TaskOrder order;
} ProductArguments;

// A kernel changes only a copy of `given`, since on PoCL its work-groups share that.
#define GEMM_PARAMETERS                                                                           \
  global uchar *out, global const uchar *a, global const uchar *b, global const uchar *c,         \
      global const MemberArguments *members, const ProductArguments given, real alpha, real beta, \
      global const long *flag, const long serial

// Cutting floats into pieces sets `flag` to `serial` if one cannot be. Two products are queued, and
// GUARD says which of them this is: 1 stands down if the flag is set, and 2 unless it is.
#define STANDS_DOWN (GUARD != 0 && (*flag == serial) == (GUARD == 1))

// One tile of the result, over one range of k.
typedef struct {
  long row;
  long column;
  long k_begin;
  long depth;
  long split;
  long inner_batch;
  long outer_batch;
  int rows;
  int columns;
} Task;

// True divisions would leave the matrix units idle between a resident work-group's tasks.
INLINE Task task_of(const ProductArguments* p, uint number) {
  uint strip = take_small_digit(&number, p->order.tiles);
  uint within = take_small_digit(&strip, p->order.tiles_of_strip);
  const long height = strip < p->order.whole_strips ? p->order.height : p->order.last_height;
  Task task;
  task.row = (long)(strip * (uint)p->order.height + take_small_digit(&within, height)) * TILE_M;
  task.column = (long)within * TILE_N;
  task.split = take_small_digit(&number, p->order.splits);
  task.inner_batch = take_small_digit(&number, p->order.inner_batch);
  task.outer_batch = number;
  task.k_begin = task.split * p->split_depth;
  task.depth = min(p->split_depth, p->k - task.k_begin);
  task.rows = min(p->m - task.row, (long)TILE_M);
  task.columns = min(p->n - task.column, (long)TILE_N);
  return task;
}

// The task of a kernel that has one for each work-group. Moves to its member of a list.
INLINE Task own_task(ProductArguments* p, real* alpha, real* beta,
                     global const MemberArguments* members) {
  Task task = task_of(p, get_group_id(0));
#if LISTED == 2
  const long start = ((global const long*)members)[task.inner_batch];
  if (start == LONG_MIN) task.depth = 0;
  if (start != LONG_MIN) p->b.offset += start;
#elif LISTED
  const MemberArguments member = members[task.inner_batch];
  p->out.offset = p->c.offset = member.out;
  p->a.offset = member.a;
  p->b.offset = member.b;
  *alpha = REAL_FROM(member.alpha);
  *beta = REAL_FROM(member.beta);
  if (*alpha == 0) task.depth = 0;
#endif
  return task;
}

INLINE long index_in(const MatrixArguments matrix, const Task* task, const long row,
                     const long column) {
  return matrix.offset + task->inner_batch * matrix.inner_batch_stride +
         task->outer_batch * matrix.outer_batch_stride + row * matrix.row_stride +
         column * matrix.column_stride;
}

// Where a task's results go. Rows and columns count from the tile's corner.
typedef struct {
  global uchar* out;
  global const uchar* c;
  long out_row_stride;
  long out_column_stride;
  long c_row_stride;
  long c_column_stride;
  real alpha;
  real beta;
  int adds_c;
  int rows;
  int columns;
} Target;

INLINE Target target_of(const ProductArguments* p, const Task* task, global uchar* out,
                        global const uchar* c, const real alpha, const real beta) {
  const long corner =
      index_in(p->out, task, task->row, task->column) + task->split * p->split_stride;
  const Target target = {out + corner * BYTES(OUT),
                         c + index_in(p->c, task, task->row, task->column) * BYTES(ADDEND),
                         p->out.row_stride,
                         OUT_VECTOR > 1 ? 1 : p->out.column_stride,
                         p->c.row_stride,
                         p->c.column_stride,
                         alpha,
                         beta,
                         ADDEND >= 0 && (!LISTED || beta != 0),
                         task->rows,
                         task->columns};
  return target;
}

INLINE bool is_inside(const Target* t, const int row, const int column) {
  return row < t->rows && column < t->columns;
}

INLINE long out_index(const Target* t, const int row, const int column) {
  return row * t->out_row_stride + column * t->out_column_stride;
}

INLINE real finished(const Target* t, const real sum, const int row, const int column,
                     const bool reads_c) {
  real addend = 0;
  if (t->adds_c && reads_c)
    addend = load_value(ADDEND, t->c, row * t->c_row_stride + column * t->c_column_stride);
  return activate(t->adds_c ? t->alpha * sum + t->beta * addend : t->alpha * sum);
}

// Finishes `count` neighbouring sums, at most 4, that start at a multiple of `count`.
INLINE void store_run(const int count, const Target* t, const real* sums, const int row,
                      const int column) {
  if (OUT_VECTOR < count) {
    UNROLL
    for (int i = 0; i < 4; ++i) {
      if (i < count && is_inside(t, row, column + i)) {
        store_value(OUT, t->out, out_index(t, row, column + i),
                    finished(t, sums[i], row, column + i, true));
      }
    }
  } else if (is_inside(t, row, column)) {
    Pack pack = zero_pack();
    UNROLL
    for (int i = 0; i < 4; ++i) {
      if (i < count) set_value(OUT, &pack, i, finished(t, sums[i], row, column + i, true));
    }
    store_pack(OUT, count, t->out, out_index(t, row, column), pack);
  }
}
