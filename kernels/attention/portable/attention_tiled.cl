// The portable attention for many rows. Each work-item has OWN rows, and shares them with 15
// others: it takes every 16th key of a block, and runs of four columns of the result, 64 apart.
// Operands go through local memory in slabs, as they lie, and are loaded by fours if VECTOR is 4.
#include "attention/attention_tiles.cl"

#define SLAB 16
#define COLUMNS (WIDTH / 16)
// In fours. One to spare spreads the lines over the banks.
#define SLAB_PITCH (SLAB / 4 + 1)
#define WEIGHT_PITCH (KEYS / 4 + 1)
#define DOWNS (GROUP / 16)

#if USES_DOUBLE
typedef double4 Four;
#else
typedef float4 Four;
#endif

// Zeros from `count` on.
INLINE Four load_four(global const uchar* from, const long place, const long stride,
                      const long count) {
  real values[4] = {0, 0, 0, 0};
  Pack pack = zero_pack();
  if (VECTOR == 4 && count > 0) pack = load_pack(IN, 4, from, place);
  UNROLL
  for (int i = 0; i < 4; ++i) {
    if (VECTOR == 4) values[i] = value_at(IN, pack, i);
    if (VECTOR != 4 && i < count) values[i] = load_value(IN, from, place + i * stride);
  }
  return (Four)(values[0], values[1], values[2], values[3]);
}

INLINE real part_of(const Four four, const int i) {
  return i == 0 ? four.x : i == 1 ? four.y : i == 2 ? four.z : four.w;
}

INLINE real if_finite(const real value) { return isfinite(value) ? value : 0; }

INLINE real largest_of(const Four four) { return fmax(fmax(four.x, four.y), fmax(four.z, four.w)); }

// NVIDIA's assembler heeds a cap on registers only if the size of the work-group is left open.
#if IS_NVIDIA
kernel
#else
KERNEL
#endif
    void
    attention_tiled(ATTENTION_PARAMETERS TILE_PARAMETERS) {
  AttentionArguments p = given;
  Tiling tiling = given_tiling;
  local Four of_rows[ROWS * SLAB_PITCH], weights[ROWS * WEIGHT_PITCH];
  local Four slab[WIDTH == 64 ? KEYS * SLAB_PITCH : SLAB * WIDTH / 4];
  local real largest[ROWS], fades[ROWS];
  local int not_finite[2];
  // Neighbours share a key and the next ones a row, which lets local memory serve more at once.
  const int self = get_local_id(0), across = self % 32 / 2, down = self / 32 * 2 + self % 2;
  if (self < 2) not_finite[self] = self == 0 ? INT_MAX : 0;
  if (self < ROWS) largest[self] = -INFINITY;
  const Tile tile = tile_of(&p, &tiling, get_group_id(0));
  const long k_start = start_of(p.k, tile.batch, tile.shared_head);
  const long v_start = start_of(p.v, tile.batch, tile.shared_head);
  long q_starts[CEIL_DIV(OWN, 4)];
  UNROLL
  for (int i = 0; i < CEIL_DIV(OWN, 4); ++i)
    q_starts[i] = start_of_row(p.q, tile, row_of(&p, tile, (self + i * GROUP) / 4));

  real totals[OWN], sums[OWN * COLUMNS];
  volatile real carried[IS_LONG ? OWN : 1][COLUMNS + 2];  // in memory
  UNROLL
  for (int i = 0; i < OWN * COLUMNS; ++i) totals[i % OWN] = sums[i] = 0;
  Walk walk = walk_of(&p, &tiling, tile, survey);
  int blocks = 0;
  do {
    const int2 block = next_block(&walk, &p);
    real scores[OWN][4];
    UNROLL
    for (int i = 0; i < OWN * 4; ++i) scores[i / 4][i % 4] = 0;
    // PoCL takes twice as long to build barriers that might not be reached.
    for (long at = 0; at == 0 || at < p.depth; at += SLAB) {
      const long column = at + self % 4 * 4;
      UNROLL
      for (int i = 0; i < CEIL_DIV(OWN, 4); ++i) {
        const int row = (self + i * GROUP) / 4;
        if (OWN >= 4 || row < ROWS)
          of_rows[row * SLAB_PITCH + self % 4] =
              load_four(q, q_starts[i] + column * p.q.column, p.q.column, p.depth - column);
      }
      UNROLL
      for (int i = 0; i < KEYS * 4; i += GROUP) {
        const int key = (self + i) / 4;
        slab[key * SLAB_PITCH + self % 4] = load_four(
            k, k_start + min(block.x + key, (int)p.keys - 1) * p.k.row + column * p.k.column,
            p.k.column, p.depth - column);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      UNROLL
      for (int step = 0; step < SLAB / 4; ++step) {
        Four of_k[4];
        UNROLL
        for (int j = 0; j < 4; ++j) of_k[j] = slab[(across + 16 * j) * SLAB_PITCH + step];
        UNROLL
        for (int i = 0; i < OWN; ++i) {
          const Four of_q = of_rows[(down + i * DOWNS) * SLAB_PITCH + step];
          UNROLL
          for (int j = 0; j < 16; ++j)
            scores[i][j % 4] += part_of(of_q, j / 4) * part_of(of_k[j % 4], j / 4);
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }

    UNROLL
    for (int i = 0; i < OWN * 4; ++i)
      scores[i / 4][i % 4] = capped(scores[i / 4][i % 4] * scale, softcap);
    UNROLL
    for (int i = 0; i < OWN && (block.y & HAS_EDGE); ++i) {
      const Row row = row_of(&p, tile, down + i * DOWNS);
      const int2 seen = seen_range(&p, row, block);
      UNROLL
      for (int j = 0; j < 4; ++j) {
        const int key = across + 16 * j;
        const long place = start_of_row(p.mask, tile, row) + (block.x + key) * p.mask.column;
        if (key < seen.x || key >= seen.y || ((block.y & READS_MASK) && is_masked(mask, place))) {
          scores[i][j] = -INFINITY;
        } else if (MASK == ADDITIVE_MASK && (block.y & READS_MASK)) {
          scores[i][j] += load_value(IN, mask, place);
        }
      }
    }
    UNROLL
    for (int i = 0; i < OWN; ++i)
      ((local real*)&of_rows[(down + i * DOWNS) * SLAB_PITCH])[across] =
          largest_of((Four)(scores[i][0], scores[i][1], scores[i][2], scores[i][3]));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (self < ROWS) {
      real now = largest[self];
      UNROLL
      for (int j = 0; j < 4; ++j) now = fmax(now, largest_of(of_rows[self * SLAB_PITCH + j]));
      fades[self] = exp(largest[self] - shift_for(now));
      largest[self] = now;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (int i = 0; i < OWN; ++i) {
      const int row = down + i * DOWNS;
      const real fade = fades[row], shift = shift_for(largest[row]);
      totals[i] *= fade;
      UNROLL
      for (int j = 0; j < COLUMNS; ++j) sums[i * COLUMNS + j] *= fade;
      UNROLL
      for (int j = 0; j < 4; ++j) {
        const real weight = exp(scores[i][j] - shift);
        totals[i] += weight;
        ((local real*)&weights[row * WEIGHT_PITCH])[across + 16 * j] = weight;
      }
    }

    ROLLED
    for (int at = 0; at < KEYS; at += SLAB) {
      UNROLL
      for (int i = 0; i < SLAB * WIDTH / 4; i += GROUP) {
        const int key = block.x + at + (self + i) / (WIDTH / 4),
                  column = tile.left + (self + i) % (WIDTH / 4) * 4;
        Four values = load_four(v, v_start + key * p.v.row + column * p.v.column, p.v.column,
                                key < p.keys ? p.value_depth - column : 0);
        if ((block.y & HIDES) && !(isfinite(values.x) && isfinite(values.y) && isfinite(values.z) &&
                                   isfinite(values.w))) {
          values = (Four)(if_finite(values.x), if_finite(values.y), if_finite(values.z),
                          if_finite(values.w));
          if (NOTED_TO(block.y) > 0) note_not_finite(not_finite, block.x);
        }
        slab[self + i] = values;
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      UNROLL
      for (int step = 0; step < SLAB / 4 * (COLUMNS / 4); ++step) {
        const int run = step % (COLUMNS / 4), key = step / (COLUMNS / 4) * 4;
        Four of_v[4];
        UNROLL
        for (int j = 0; j < 4; ++j) of_v[j] = slab[(key + j) * (WIDTH / 4) + 16 * run + across];
        UNROLL
        for (int i = 0; i < OWN; ++i) {
          const Four weight = weights[(down + i * DOWNS) * WEIGHT_PITCH + (at + key) / 4];
          UNROLL
          for (int j = 0; j < 16; ++j)
            sums[i * COLUMNS + 4 * run + j % 4] +=
                part_of(weight, j / 4) * part_of(of_v[j / 4], j % 4);
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    const bool is_last = block.y & ENDS_TASK;
    if (IS_LONG && (++blocks % 8 == 0 || (is_last && blocks > 8))) {
      UNROLL
      for (int i = 0; i < OWN; ++i)
        carry_row(carried[i], sums + i * COLUMNS, COLUMNS, 1, &totals[i], largest[down + i * DOWNS],
                  1, blocks == 8, is_last);
    }
  } while (walk.block < walk.end);

  UNROLL
  for (int i = 0; i < OWN; ++i)
    ((local real*)&of_rows[(down + i * DOWNS) * SLAB_PITCH])[across] = totals[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL
  for (int i = 0; i < OWN; ++i) {
    const Row row = row_of(&p, tile, down + i * DOWNS);
    if (!row.exists) continue;
    local const Four* const parts = &of_rows[(down + i * DOWNS) * SLAB_PITCH];
    const Four total = (parts[0] + parts[1]) + (parts[2] + parts[3]);
    const int end =
        not_finite[1] == 0 ? 0 : min(not_finite[1] - 1 + KEYS, (int)visible_keys(&p, row.query));
    ROLLED
    for (int key = max(not_finite[0], (int)first_key(&p, row.query)); key < end; ++key) {
      if (is_masked(mask, start_of_row(p.mask, tile, row) + key * p.mask.column)) continue;
      UNROLL
      for (int j = 0; j < COLUMNS; ++j) {
        const long column =
            min(tile.left + j / 4 * 64 + across * 4 + j % 4, (int)p.value_depth - 1);
        sums[i * COLUMNS + j] += if_not_finite(v, v_start + key * p.v.row + column * p.v.column);
      }
    }
    UNROLL
    for (int j = 0; j < COLUMNS; ++j) {
      const int column = tile.left + j / 4 * 64 + across * 4 + j % 4;
      if (column < p.value_depth)
        leave_result(&p, out, start_of_row(p.out, tile, row), partials, partial_of(&p, tile, row),
                     column, largest[down + i * DOWNS], (total.x + total.y) + (total.z + total.w),
                     sums[i * COLUMNS + j]);
    }
  }
}
