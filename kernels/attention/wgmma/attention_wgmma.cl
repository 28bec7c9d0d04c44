// Attention on Hopper's warp-group matrix instructions, for 16-bit heads of at most DEPTH.
//
// Work-groups stay resident, and see their tasks as one stream of blocks of KEYS keys. A warpgroup
// has 64 rows. It starts a block's scores and the block before's weighted values together, and
// turns the scores into weights while the matrix units do the values, and then the next
// warpgroup's turn. So the last block of a task overlaps the first of the next.
#include "attention/wgmma/attention_rings.cl"

#define WARPGROUPS (ROWS / 64)

// gemm_wgmma.cl explains these. Values lie across k, and have their boxes side by side.
INLINE ulong descriptor(const int ring, const uint stage, const int step) {
  const uint offset =
      ring == OF_VALUES ? step * 16 * LINE_BYTES : step / 4 * BOX_BYTES(ring) + step % 4 * 32;
  return upsample(
      1u << 30 | 1024 / 16,
      ((ring == OF_VALUES ? BOX_BYTES(ring) / 16 : 1) << 16 | (stage >> 4 & 0x3FFF)) + offset / 16);
}

#define WGMMA(adds, columns)                         \
  SM90A "{ .reg .pred adds; setp.ne.b32 adds, " adds \
        ", 0; wgmma.mma_async.sync.aligned.m64n" NUMBER(columns) "k16.f32." PTX_IN "." PTX_IN

INLINE void start_scores(float* sums, const uint queries, const uint keys) {
  asm volatile(SM90A "wgmma.fence.sync.aligned;" : SCORE_SUM_OPERANDS::"memory");
  UNROLL
  for (int step = 0; step < DEPTH / 16; ++step) {
    asm volatile(WGMMA(SCORE_INPUT_0, KEYS) " {" SCORE_SUM_NAMES "}, " SCORE_INPUT_1
                                            ", " SCORE_INPUT_2 ", adds, 1, 1, 0, 0; }"
                 : SCORE_SUM_OPERANDS
                 : "r"(step), "l"(descriptor(OF_QUERIES, queries, step)),
                   "l"(descriptor(OF_KEYS, keys, step)));
  }
  asm volatile(SM90A "wgmma.commit_group.sync.aligned;" ::: "memory");
}

INLINE void start_values(float* sums, const uint* weights, const uint values) {
  asm volatile(SM90A "wgmma.fence.sync.aligned;" : SUM_OPERANDS::"memory");
  UNROLL
  for (int step = 0; step < KEYS / 16; ++step) {
    const uint* const a = weights + 4 * step;
    asm volatile(WGMMA("1", WIDTH) " {" SUM_NAMES "}, {" INPUT_1 ", " INPUT_2 ", " INPUT_3
                                   ", " INPUT_4 "}, " INPUT_0 ", adds, 1, 1, 1; }"
                 : SUM_OPERANDS
                 : "l"(descriptor(OF_VALUES, values, step)), "r"(a[0]), "r"(a[1]), "r"(a[2]),
                   "r"(a[3]));
  }
  asm volatile(SM90A "wgmma.commit_group.sync.aligned;" ::: "memory");
}

INLINE void await_scores(float* sums) {
  asm volatile(SM90A "wgmma.wait_group.sync.aligned 1;" : SCORE_SUM_OPERANDS::"memory");
}

INLINE void await_values(float* sums) {
  asm volatile(SM90A "wgmma.wait_group.sync.aligned 0;" : SUM_OPERANDS::"memory");
}

// OpenCL's own barrier is number 0.
INLINE void await_turn(const int warpgroup) {
  if (WARPGROUPS > 1) asm volatile("bar.sync %0, 256;" ::"r"(1 + warpgroup) : "memory");
}

INLINE void pass_turn(const int warpgroup) {
  if (WARPGROUPS > 1)
    asm volatile("bar.arrive %0, 256;" ::"r"(1 + (warpgroup + 1) % WARPGROUPS) : "memory");
}

// The first step has no values to multiply, and the last no keys. Each multiplies whatever the ring
// holds and drops it, since a branch around wgmma would make the assembler wait for each.
INLINE void attend(const Rings rings, const int warpgroup, const AttentionArguments* p,
                   global uchar* out, global const uchar* v, global const uchar* mask,
                   global float* partials, const float scale, const float softcap) {
  float scores[SCORES], sums[SUMS];
  uint weights[SCORES / 2];
  volatile float carried[2 * CARRIED];  // in memory
  Softmax softmax;
  start_softmax(&softmax, sums);
  UNROLL
  for (int i = 0; i < SCORES; ++i) scores[i] = weights[i / 2] = 0;
  int2 block = (int2)(0, ENDS_TASK);
  uint round = -1;
  if (warpgroup == WARPGROUPS - 1) pass_turn(warpgroup);
  await_full(rings, OF_KEYS, 0);
  for (uint count = 0;; ++count) {
    const int2 before = block;
    const bool starts = before.y & ENDS_TASK, has_keys = !(before.y & ENDS_WORK);
    round += starts;
    if (starts && has_keys) await_full(rings, OF_QUERIES, round);

    await_turn(warpgroup);
    start_scores(scores, stage_at(rings, OF_QUERIES, round) + warpgroup * 64 * LINE_BYTES,
                 stage_at(rings, OF_KEYS, count));
    if (count > 0) await_full(rings, OF_VALUES, count - 1);
    if (before.y & HIDES) {
      await_phase(ADDRESS(rings.signals->clean[(count - 1) % STAGES]), (count - 1) / STAGES % 2);
      if (rings.signals->was_not_finite[(count - 1) % STAGES]) note_cleaning(&softmax, before);
    }
    start_values(sums, weights, stage_at(rings, OF_VALUES, count - 1));
    pass_turn(warpgroup);
    block = rings.signals->blocks[OF_KEYS][count % STAGES];
    block.y = word_of_lane(0, has_keys ? block.y : 0);

    await_scores(scores);
    arrive_as_warp(free_barrier(rings, OF_KEYS, count));
    if (block.y & ENDS_TASK) arrive_as_warp(free_barrier(rings, OF_QUERIES, round));
    float largest[2] = {starts ? -INFINITY : softmax.largest[0],
                        starts ? -INFINITY : softmax.largest[1]},
          totals[2];
    weigh_block(scores, largest, totals, p, &rings.signals->tiles[round % KEPT_TILES], block, mask,
                scale, softcap);
    settle_scores(scores);
    // This loop stands here since the assembler would otherwise wait for the values before it
    // weighs.
    if (has_keys && !(block.y & ENDS_WORK)) await_full(rings, OF_KEYS, count + 1);

    await_values(sums);
    if (count > 0) arrive_as_warp(free_barrier(rings, OF_VALUES, count - 1));
    carry_sums(&softmax, sums, carried, starts, scale);
    if (starts) {
      if (count > 0)
        store_rows(&softmax, sums, p, rings.signals->tiles[(round - 1) % KEPT_TILES], out, v, mask,
                   partials, scale);
      if (!has_keys) return;
      start_softmax(&softmax, sums);
    }
    fade_sums(&softmax, sums, largest, totals, scale);
    round_weights(weights, scores);
  }
}

KERNEL void attention_wgmma(ATTENTION_PARAMETERS TILE_PARAMETERS, global const uchar* maps,
                            const long maps_at) {
  AttentionArguments p = given;
  Tiling tiling = given_tiling;
  local uchar memory[1024 + RING_BYTES(OF_KEYS) + RING_BYTES(OF_VALUES) + RING_BYTES(OF_QUERIES)]
      __attribute__((aligned(16)));
  local Signals signals;
  NEEDS_SM90A;
  const uint start = (ADDRESS(memory) + 1023) & ~1023u;
  const Rings rings = {start, memory + (start - ADDRESS(memory)), &signals};
  start_rings(rings);
  barrier(CLK_LOCAL_MEM_FENCE);

  // Through a shuffle, so that the assembler knows that a warp agrees on it.
  const int warp = word_of_lane(0, get_local_id(0) / 32), job = warp - 4 * WARPGROUPS;
  if (job >= 0) {
    if (WARPGROUPS > 1)
      asm volatile(SM90A "setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(WARPGROUPS == 2 ? 40 : 32));
    const uint first_task = own_group();
    if (job == OF_QUERIES) {
      load_queries(rings, &p, &tiling, first_task, q);
    } else if (job > OF_QUERIES) {
      clean_values(rings);
    } else if (get_local_id(0) % 32 == 0) {
      load_blocks(rings, job, &p, &tiling, first_task, maps + maps_at + job * MAP_BYTES, survey);
    }
  } else {
    if (WARPGROUPS > 1)
      asm volatile(SM90A "setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(WARPGROUPS == 2 ? 232 : 160));
    attend(rings, warp / 4, &p, out, v, mask, partials, scale, softcap);
  }
}
