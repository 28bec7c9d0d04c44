// The four warps that feed Hopper's attention. One each fills a ring in local memory with queries,
// keys and values, as boxes of 64 columns, and the fourth cleans the values.
// Needs: group_count
#include "attention/mma/attention_rows.cl"
#include "gemm/wgmma/hopper.cl"

enum { OF_KEYS, OF_VALUES, OF_QUERIES };

#define STAGES_OF(ring) ((ring) == OF_QUERIES ? QUERY_STAGES : STAGES)
#define BOXES(ring) CEIL_DIV((ring) == OF_VALUES ? WIDTH : DEPTH, LINE)
#define BOX_BYTES(ring) (((ring) == OF_QUERIES ? ROWS : KEYS) * LINE_BYTES)
#define STAGE_BYTES(ring) (BOXES(ring) * BOX_BYTES(ring))
#define RING_BYTES(ring) (STAGES_OF(ring) * STAGE_BYTES(ring))
// A task's results are stored while the next runs, and the loader is QUERY_STAGES ahead of that.
#define KEPT_TILES 4
#define ENDS_WORK (ENDS_TASK << 1)

typedef struct {
  ulong full[3][STAGES];
  ulong free[3][STAGES];
  ulong clean[STAGES];
  int2 blocks[2][STAGES];  // the first key and the note
  int was_not_finite[STAGES];
  Tile tiles[KEPT_TILES];
} Signals;

typedef struct {
  uint start;
  local uchar* bytes;  // the same place
  local Signals* signals;
} Rings;

#define ADDRESS(variable) ((uint)(size_t) & (variable))

// `count` is of the stages that went through the ring before.
INLINE uint stage_at(const Rings rings, const int ring, const uint count) {
  return rings.start + (ring > OF_KEYS ? RING_BYTES(OF_KEYS) : 0) +
         (ring > OF_VALUES ? RING_BYTES(OF_VALUES) : 0) +
         count % STAGES_OF(ring) * STAGE_BYTES(ring);
}

INLINE uint full_barrier(const Rings rings, const int ring, const uint count) {
  return ADDRESS(rings.signals->full[ring][count % STAGES_OF(ring)]);
}

INLINE uint free_barrier(const Rings rings, const int ring, const uint count) {
  return ADDRESS(rings.signals->free[ring][count % STAGES_OF(ring)]);
}

INLINE void await_full(const Rings rings, const int ring, const uint count) {
  await_phase(full_barrier(rings, ring, count), count / STAGES_OF(ring) % 2);
}

// The phase before the first counts as done.
INLINE void await_free(const Rings rings, const int ring, const uint count) {
  await_phase(free_barrier(rings, ring, count), count / STAGES_OF(ring) % 2 ^ 1);
}

INLINE void arrive_as_warp(const uint barrier_at) {
  if (get_local_id(0) % 32 == 0) arrive(barrier_at);
}

// What this warp wrote becomes visible to wgmma.
INLINE void publish_writes(void) {
  asm volatile("fence.proxy.async.shared::cta; bar.warp.sync -1;" ::: "memory");
}

INLINE void start_rings(const Rings rings) {
  const int stage = get_local_id(0);
  if (stage >= STAGES) return;
  UNROLL
  for (int ring = 0; ring < 3; ++ring) {
    start_barrier(ADDRESS(rings.signals->full[ring][stage]), 1);
    start_barrier(ADDRESS(rings.signals->free[ring][stage]), ROWS / 16 + (ring == OF_VALUES));
  }
  start_barrier(ADDRESS(rings.signals->clean[stage]), 1);
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// The work-groups take their tasks in one order and then in the other, which evens out a slope of
// costs. So a task is as far past a multiple of their count as the one before was short of it.
INLINE uint task_after(const uint task, const uint round) {
  return 2 * (round + 1) * (uint)get_num_groups(0) - 1 - task;
}

// Each lane finds one row, and then eight lanes copy each line.
INLINE void load_queries(const Rings rings, const AttentionArguments* p, const Tiling* tiling,
                         const uint first_task, global const uchar* q) {
  const int lane = get_local_id(0) % 32;
  for (uint round = 0, task = first_task; task < tiling->tasks; task = task_after(task, round++)) {
    const Tile tile = tile_of(p, tiling, task);
    await_free(rings, OF_QUERIES, round);
    if (lane == 0) rings.signals->tiles[round % KEPT_TILES] = tile;
    ROLLED
    for (int first = 0; first < ROWS; first += 32) {
      const Row own = row_of(p, tile, first + lane);
      const uint2 address = as_uint2((ulong)(q + start_of_row(p->q, tile, own) * 2));
      UNROLL
      for (int i = 0; i < 32; i += 4) {
        const int row = i + lane / 8;
        const ulong from = upsample(word_of_lane(row, address.y), word_of_lane(row, address.x));
        const uint to = stage_at(rings, OF_QUERIES, round) + (first + row) * LINE_BYTES +
                        (lane % 8 ^ row % 8) * 16;
        UNROLL
        for (int box = 0; box < BOXES(OF_QUERIES); ++box) {
          const int column = box * LINE + lane % 8 * 8;
          asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                           to + box * BOX_BYTES(OF_QUERIES)),
                       "l"(from + column * 2), "r"(2 * clamp((int)p->depth - column, 0, 8))
                       : "memory");
        }
      }
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
    publish_writes();
    arrive_as_warp(full_barrier(rings, OF_QUERIES, round));
  }
}

// One work-item's job.
INLINE void load_blocks(const Rings rings, const int ring, const AttentionArguments* p,
                        const Tiling* tiling, const uint first_task, global const uchar* map,
                        global const int* survey) {
  const bool has_heads = (ring == OF_KEYS ? p->k.head : p->v.head) != 0;
  const bool has_batch = (ring == OF_KEYS ? p->k.batch : p->v.batch) != 0;
  acquire_map(map);
  uint count = 0;
  for (uint round = 0, task = first_task; task < tiling->tasks; ++round) {
    const Tile tile = tile_of(p, tiling, task);
    task = task_after(task, round);
    Walk walk = walk_of(p, tiling, tile, survey);
    do {
      int2 block = next_block(&walk, p);
      if ((block.y & ENDS_TASK) && task >= tiling->tasks) block.y |= ENDS_WORK;
      await_free(rings, ring, count);
      rings.signals->blocks[ring][count % STAGES] = block;
      arrive_expecting(full_barrier(rings, ring, count), STAGE_BYTES(ring));
      ROLLED
      for (int box = 0; box < BOXES(ring); ++box) {
        load_box(stage_at(rings, ring, count) + box * BOX_BYTES(ring), map,
                 (int4)((ring == OF_VALUES ? tile.left : 0) + box * LINE, block.x,
                        has_heads ? tile.shared_head : 0, has_batch ? tile.batch : 0),
                 full_barrier(rings, ring, count));
      }
      ++count;
    } while (walk.block < walk.end);
  }
}

// Nought times a value is a NaN only if that is not finite.
INLINE uint with_nought_times(uint sum, const uint values) {
  asm("fma.rn." PTX_IN "x2 %0, %1, %2, %0;" : "+r"(sum) : "r"(values), "r"(0));
  return sum;
}

// In a block that HIDES, turns each value that is not finite into 0, and says that there was one.
INLINE void clean_values(const Rings rings) {
  int note = 0;
  for (uint count = 0; (note & ENDS_WORK) == 0; ++count) {
    await_full(rings, OF_VALUES, count);
    note = rings.signals->blocks[OF_VALUES][count % STAGES].y;
    if (note & HIDES) {
      local uint4* const own =
          (local uint4*)(rings.bytes + (stage_at(rings, OF_VALUES, count) - rings.start)) +
          get_local_id(0) % 32;
      uint4 sums = 0;
      _Pragma("unroll 4") for (int i = 0; i < STAGE_BYTES(OF_VALUES) / 16; i += 32) {
        const uint4 values = own[i];
        sums = (uint4)(with_nought_times(sums.x, values.x), with_nought_times(sums.y, values.y),
                       with_nought_times(sums.z, values.z), with_nought_times(sums.w, values.w));
      }
      const bool is_dirty = in_any_lane(((sums.x | sums.y | sums.z | sums.w) & 0x7FFF7FFF) != 0);
      ROLLED
      for (int i = 0; is_dirty && i < STAGE_BYTES(OF_VALUES) / 16; i += 32)
        own[i] &= ~((not_finite_bits(own[i]) >> 15) * 0xFFFF);
      rings.signals->was_not_finite[count % STAGES] = is_dirty;
    }
    publish_writes();
    arrive_as_warp(ADDRESS(rings.signals->clean[count % STAGES]));
    arrive_as_warp(free_barrier(rings, OF_VALUES, count));
  }
}
