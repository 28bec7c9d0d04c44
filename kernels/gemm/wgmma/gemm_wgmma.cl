// GEMM on Hopper's warp-group matrix instructions. Work-groups stay resident and take task after
// task. In each, one work-item has the copy engine fill a ring of STAGES slabs, and a warpgroup of
// 128 for each 64 rows multiplies them. If `a` UNFOLDS, or it DECODES b, a whole warpgroup fetches
// that operand.
//
// The operands are read through their tensor maps, which lie at `maps_at`: that of `a`, and then
// b's. The host defines SUM_NAMES and SUM_OPERANDS, the lists that name a warpgroup's sums in the
// PTX.
// Needs: group_count
#include "gemm/mma/gemm_panels.cl"
#include "gemm/wgmma/held_results.cl"
#include "gemm/wgmma/hopper.cl"

#define WARPGROUPS (TILE_M / 64)
#define SUMS (TILE_N / 2)
#define BOX_BYTES (LINE * LINE_BYTES)
#define A_BYTES (TILE_M * LINE_BYTES)
#define B_BYTES (B_ALONG_K ? TILE_N * LINE_BYTES : CEIL_DIV(TILE_N, LINE) * BOX_BYTES)
#define STAGE_BYTES (A_BYTES + B_BYTES)

// For a wide tile the loader has a whole warpgroup, so that it can give the others its
// registers.
#define LENDS_REGISTERS (TILE_M == 128 && TILE_N > 128)

#define ALL_LOAD (UNFOLDS || DECODES)

// The instruction transposes only 16-bit operands, so a float `a` that lies across k is read into
// registers. A float `b` always lies along k.
#define A_IN_REGISTERS (IN == FLOAT32 && !A_ALONG_K)

// A place in the ring, with the barriers that say its slab is full or free.
typedef struct {
  uint slabs;
  uint stage;
  uint parity;
} Cursor;

INLINE uint slab_at(const Cursor at) { return at.slabs + at.stage * STAGE_BYTES; }
INLINE uint full_barrier(const Cursor at) {
  return at.slabs + STAGES * STAGE_BYTES + 16 * at.stage;
}
INLINE uint free_barrier(const Cursor at) { return full_barrier(at) + 8; }

INLINE Cursor advance(Cursor* at) {
  const Cursor before = *at;
  if (++at->stage == STAGES) {
    at->stage = 0;
    at->parity ^= 1;
  }
  return before;
}

// A map's last two axes are the batch's, the planes counting with the outer. Along an axis that
// the operand does not vary on, its map has one member.
INLINE void load_operand(const int side, const bool along_k, const uint to, global const uchar* map,
                         const MatrixArguments matrix, const Task* task, const int line,
                         const int k, const int plane, const uint barrier_at) {
  const int2 batch =
      (int2)(matrix.inner_batch_stride != 0 ? task->inner_batch : 0,
             (matrix.outer_batch_stride != 0 ? task->outer_batch : 0) * PLANES + plane);
  if (along_k) load_box(to, map, (int4)(k, line, batch), barrier_at);
  UNROLL
  for (int box = 0; box < 4; ++box) {
    if (!along_k && box * LINE < side) {
      load_box(to + box * BOX_BYTES, map, (int4)(line + box * LINE, k, batch), barrier_at);
    }
  }
}

// The copy engine is slow to make up rows, so a box of `a` is no taller than `a`. What the slab
// holds beyond it reaches only results that are never stored.
INLINE int bytes_of_a(const ProductArguments* p) {
  return A_ALONG_K ? min(p->m, (long)TILE_M) * LINE_BYTES : A_BYTES;
}

#if UNFOLDS
INLINE void load_task(Cursor* ring, global const uchar* maps, const ProductArguments* p,
                      const Task* task, global const uchar* a) {
  const int self = get_local_id(0) % LOADERS, end = task->k_begin + task->depth;
  Unfolder unfolder;
  start_unfolding(&unfolder, p, a, task, self);
  for (int k = task->k_begin; k < end; k += LINE) {
    const Cursor at = advance(ring);
    const uint full = full_barrier(at);
    await_phase(free_barrier(at), at.parity ^ 1);
    if (self == 0) {
      arrive_expecting(full, B_BYTES);
      load_operand(TILE_N, B_ALONG_K, slab_at(at) + A_BYTES, maps + MAP_BYTES, p->b, task,
                   task->column, k, 0, full);
    }
    unfold_slab(&unfolder, &p->unfolding,
                slab_at(at) + self / 8 * LINE_BYTES + (self % 8 ^ self / 8 % 8) * 16, k, end - k,
                self);
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(full) : "memory");
  }
}
#elif DECODES
INLINE void load_task(Cursor* ring, global const uchar* maps, const ProductArguments* p,
                      const Task* task, global const uchar* b) {
  const int self = get_local_id(0) - WARPGROUPS * 128, end = task->k_begin + task->depth;
  Decoder decoder;
  start_decoding(&decoder, p, b, task, self);
  for (int k = task->k_begin; k < end; k += LINE) {
    take_next_slab(&decoder, p->panels, self);
    const Cursor at = advance(ring);
    const uint full = full_barrier(at);
    await_phase(free_barrier(at), at.parity ^ 1);
    if (self == 0) {
      arrive_expecting(full, bytes_of_a(p));
      load_operand(TILE_M, A_ALONG_K, slab_at(at), maps, p->a, task, task->row, k, 0, full);
    }
    decode_slab(&decoder, slab_at(at) + A_BYTES, self);
    arrive(full);
  }
}
#else
INLINE void load_task(Cursor* ring, global const uchar* maps, const ProductArguments* p,
                      const Task* task, global const uchar* a) {
  const int bytes = B_BYTES + bytes_of_a(p);
  for (int k = task->k_begin; k < task->k_begin + task->depth; k += LINE) {
    UNROLL
    for (int plane = 0; plane < PLANES; ++plane) {
      const Cursor at = advance(ring);
      const uint full = full_barrier(at);
      await_phase(free_barrier(at), at.parity ^ 1);  // the phase before the first counts as done
      arrive_expecting(full, bytes);
      load_operand(TILE_M, A_ALONG_K, slab_at(at), maps, p->a, task, task->row, k, plane, full);
      load_operand(TILE_N, B_ALONG_K, slab_at(at) + A_BYTES, maps + MAP_BYTES, p->b, task,
                   task->column, k, plane, full);
    }
  }
}
#endif

// Describes one quarter of a slab to the instruction: 128-byte swizzle, 1024 bytes from each eight
// lines to the next, and BOX_BYTES from box to box.
INLINE ulong descriptor(const bool along_k, const uint slab, const int quarter) {
  const uint start =
      (slab >> 4 & 0x3FFF) + quarter * (along_k ? LINE_BYTES / 4 : BOX_BYTES / 4) / 16;
  return upsample(1u << 30 | 1024 / 16, (along_k ? 1 : BOX_BYTES / 16) << 16 | start);
}

#if IN == FLOAT32
#define WGMMA_SHAPE "m64n" NUMBER(TILE_N) "k8"
#define WGMMA_TRANSPOSES ""
#else
#define WGMMA_SHAPE "m64n" NUMBER(TILE_N) "k16"
#define WGMMA_TRANSPOSES ", 1 - " NUMBER(A_ALONG_K) ", 1 - " NUMBER(B_ALONG_K)
#endif

// INPUT_0 to INPUT_5 name the operands that follow the sums.
#define WGMMA(a_operand, ...)                                                                    \
  asm volatile(SM90A "{ .reg .pred adds; setp.ne.b32 adds, " INPUT_0                             \
                     ", 0; wgmma.mma_async.sync.aligned." WGMMA_SHAPE ".f32." PTX_IN "." PTX_IN  \
                     " {" SUM_NAMES "}, " a_operand ", " INPUT_1 ", adds, 1, 1" WGMMA_TRANSPOSES \
                     "; }"                                                                       \
               : SUM_OPERANDS                                                                    \
               : __VA_ARGS__)

// Starts sums = a @ b, or += if `adds`, for one slab of each operand. `a` is the warpgroup's own
// rows.
INLINE void multiply_slabs(float* sums, const uint a, const uint b, const int adds) {
#if A_IN_REGISTERS
  uint words[16];
  UNROLL
  for (int i = 0; i < 16; ++i) {
    const uint self = get_local_id(0) % 128;
    const uint row = self / 32 * 16 + self % 32 / 4 + i % 2 * 8, k = i / 2 * 4 + self % 4;
    words[i] = read_local_word(a + row / LINE * BOX_BYTES + k * LINE_BYTES +
                               (row % LINE * 4 ^ k % 8 * 16));
  }
#endif
  asm volatile(SM90A "wgmma.fence.sync.aligned;" ::: "memory");
  UNROLL
  for (int i = 0; i < 4; ++i) {
#if A_IN_REGISTERS
    WGMMA("{" INPUT_2 ", " INPUT_3 ", " INPUT_4 ", " INPUT_5 "}", "r"(adds | i),
          "l"(descriptor(B_ALONG_K, b, i)), "r"(words[4 * i]), "r"(words[4 * i + 1]),
          "r"(words[4 * i + 2]), "r"(words[4 * i + 3]));
#else
    WGMMA(INPUT_2, "r"(adds | i), "l"(descriptor(B_ALONG_K, b, i)),
          "l"(descriptor(A_ALONG_K, a, i)));
#endif
  }
  asm volatile(SM90A "wgmma.commit_group.sync.aligned;" ::: "memory");
}

INLINE void await_sums(float* sums) {
  asm volatile(SM90A "wgmma.wait_group.sync.aligned 0;" : SUM_OPERANDS::"memory");
}

INLINE void free_slab(const Cursor at) {
  if (get_local_id(0) % 32 == 0) arrive(free_barrier(at));
}

INLINE void multiply_task(float* sums, HeldResults* held, Cursor* ring, const int warpgroup,
                          const int steps) {
  const uint own_rows = warpgroup * 64 * LINE_BYTES;
#if PLANES == 3
  // The matrix units truncate as they add, so only one slab's sum is left to them.
  float part[SUMS];
  UNROLL
  for (int i = 0; i < SUMS; ++i) sums[i] = part[i] = 0;
  for (int step = 0; step < steps; ++step) {
    Cursor at[PLANES];
    UNROLL
    for (int plane = 0; plane < PLANES; ++plane) {
      at[plane] = advance(ring);
      await_phase(full_barrier(at[plane]), at[plane].parity);
    }
    UNROLL
    for (int term = 0; term < TERMS; ++term) {
      multiply_slabs(part, slab_at(at[A_PLANE(term)]) + own_rows,
                     slab_at(at[B_PLANE(term)]) + A_BYTES, term);
    }
    await_sums(part);
    UNROLL
    for (int plane = 0; plane < PLANES; ++plane) free_slab(at[plane]);
    UNROLL
    for (int i = 0; i < SUMS; ++i) sums[i] += part[i];
  }
#else
  Cursor before = *ring;
  for (int step = 0; step < steps; ++step) {
    const Cursor at = advance(ring);
    await_phase(full_barrier(at), at.parity);
    if (ALL_LOAD) asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    multiply_slabs(sums, slab_at(at) + own_rows, slab_at(at) + A_BYTES, step);
    if (A_IN_REGISTERS) {  // which the next step overwrites
      await_sums(sums);
      free_slab(at);
    } else {
      asm volatile(SM90A "wgmma.wait_group.sync.aligned 1;" ::: "memory");
      if (step > 0) free_slab(before);
    }
    before = at;
    store_next_pieces(held, steps);
  }
  await_sums(sums);
  if (!A_IN_REGISTERS) free_slab(before);
#endif
}

KERNEL void gemm_wgmma(GEMM_PARAMETERS, global const uchar* maps, const long maps_at) {
  ProductArguments p = given;
  local uchar memory[1024 + STAGES * (STAGE_BYTES + 16)];
  NEEDS_SM90A;
  if (STANDS_DOWN) return;
  Cursor ring = {((uint)(size_t)memory + 1023) & ~1023u, 0, 0};
  const int self = get_local_id(0);
  const bool loads = self == WARPGROUPS * 128;
  if (loads) {
    acquire_map(maps + maps_at);
    acquire_map(maps + maps_at + MAP_BYTES);
  } else if (self < STAGES) {
    const Cursor at = {ring.slabs, self, 0};
    start_barrier(full_barrier(at), ALL_LOAD ? 1 + LOADERS : 1);
    start_barrier(free_barrier(at), WARPGROUPS * 4);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // Through a shuffle, so that the assembler knows that a warp agrees on it.
  const int warpgroup = word_of_lane(0, self / 128);
  if (warpgroup >= WARPGROUPS) {
    if (LENDS_REGISTERS)
      asm volatile(SM90A "setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(DECODES   ? 104
                                                                     : UNFOLDS ? 88
                                                                               : 40));
    for (long number = own_group(); (loads || ALL_LOAD) && number < p.tasks;
         number += get_num_groups(0)) {
      const Task task = task_of(&p, number);
      load_task(&ring, maps + maps_at, &p, &task, DECODES ? b : a);
    }
    if (UNFOLDS) asm volatile("cp.async.wait_all;" ::: "memory");
  } else {
    if (LENDS_REGISTERS)
      asm volatile(SM90A "setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(DECODES   ? 152
                                                                     : UNFOLDS ? 208
                                                                               : 232));
    float sums[SUMS];
    HeldResults held = {HELD_PIECES};
    UNROLL
    for (int i = 0; i < SUMS; ++i) sums[i] = 0;
    for (long number = own_group(); number < p.tasks; number += get_num_groups(0)) {
      const Task task = task_of(&p, number);
      Target target = target_of(&p, &task, out, c, alpha, beta);
      multiply_task(sums, &held, &ring, warpgroup, CEIL_DIV(task.depth, LINE));
      // Each way is compiled for itself, so that one program serves with a c and without. The
      // matrix units wait meanwhile, so even a product by 1 is worth leaving out.
      if (beta == 0 && alpha == 1) {
        target.adds_c = false;
        target.alpha = 1;
        hold_results(&held, &target, sums, self / 32 * 16);
      } else if (ADDEND >= 0 && beta != 0) {
        hold_results(&held, &target, sums, self / 32 * 16);
      } else {
        target.adds_c = false;
        hold_results(&held, &target, sums, self / 32 * 16);
      }
      // Unless k is split, each task has as many steps.
      store_unless_room(&held, number + get_num_groups(0) < p.tasks && p.splits == 1
                                   ? CEIL_DIV(task.depth, LINE)
                                   : 0);
    }
  }
}
