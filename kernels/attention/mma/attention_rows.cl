// The softmax of a warp's 16 rows, which it holds as NVIDIA's fragments, and their results.
//
// Unless SCORES_FIRST, the scores stay bare products, and `scale` is positive.
#include "attention/attention_tiles.cl"
#include "attention/mma/attention_fragments.cl"

#define SCORES (KEYS / 2)
#define SUMS (WIDTH / 2)

// Keeps the compiler from moving the work on them past this point.
INLINE void settle_scores(float* scores) {
  UNROLL
  for (int i = 0; i < SCORES; ++i) asm volatile("" : "+f"(scores[i]));
}

// A lane has two rows, and of each the columns 2 * (lane % 4) + COLUMN(i).
#define COLUMN(i) ((i) / 4 * 8 + (i) % 2)
#define IS_IN_ROW(i, lower) ((i) / 2 % 2 == (lower))

// What makes a score of a number in `scores`.
INLINE float unit_of(const float scale) { return SCORES_FIRST ? 1 : scale; }

INLINE Row own_row(const AttentionArguments* p, const Tile tile, const int lower) {
  const int self = get_local_id(0);
  return row_of(p, tile, self / 32 * 16 + self % 32 / 4 + 8 * lower);
}

INLINE void hide_keys(float* scores, const int lower, const AttentionArguments* p, const Tile tile,
                      const int2 block, global const uchar* mask) {
  const Row row = own_row(p, tile, lower);
  const int own = get_local_id(0) % 4 * 2;
  const int2 seen = seen_range(p, row, block) - own;
  if (MASK != 0 && (block.y & READS_MASK)) {
    // With no branch around them, the loads are in flight together.
    const long start = start_of_row(p->mask, tile, row) + (block.x + own) * p->mask.column;
    global const uchar* const line = mask + start * (MASK == BOOLEAN_MASK ? 1 : 2);
    const int last = NOTED_TO(block.y) - 1 - own, stride = p->mask.column;
    UNROLL
    for (int i = 0; i < SCORES; ++i) {
      const int place = min(COLUMN(i), last) * stride;
      if (!IS_IN_ROW(i, lower)) continue;
      if (MASK == ADDITIVE_MASK) scores[i] += load_value(IN, line, place);
      if (is_masked(line, place)) scores[i] = -INFINITY;
    }
  }
  UNROLL
  for (int i = 0; i < SCORES; ++i) {
    if (IS_IN_ROW(i, lower) &&
        (COLUMN(i) >= seen.y || ((HAS_WINDOW || MASK != 0) && COLUMN(i) < seen.x)))
      scores[i] = -INFINITY;
  }
}

// Turns the scores into weights, and gives their totals. `largest` is updated.
INLINE void weigh(float* scores, float* largest, float* totals, const float rate) {
  float offsets[2];
  UNROLL
  for (int lower = 0; lower < 2; ++lower) {
    float now = largest[lower];
    UNROLL
    for (int i = 2 * lower; i < SCORES; i += 4) now = fmax(now, fmax(scores[i], scores[i + 1]));
    now = fmax(now, of_lane_at(1, now));
    largest[lower] = fmax(now, of_lane_at(2, now));
    offsets[lower] = shift_for(largest[lower]) * rate;
    totals[lower] = 0;
  }
  // One fma makes each exponent, unless the rounding of its offset would show.
  if (fmax(fabs(offsets[0]), fabs(offsets[1])) > 256) {
    UNROLL
    for (int i = 0; i < SCORES; ++i) scores[i] -= shift_for(largest[i / 2 % 2]);
    offsets[0] = offsets[1] = 0;
    settle_scores(scores);
  }
  UNROLL
  for (int i = 0; i < SCORES; ++i) {
    scores[i] = power_of_two(fused_multiply_add(scores[i], rate, -offsets[i / 2 % 2]));
    totals[i / 2 % 2] += scores[i];
  }
}

// Adds the values that were taken as 0 for not being finite, of the keys in `range`.
INLINE void restore_values(float* sums, const int lower, const AttentionArguments* p,
                           const Tile tile, const int2 range, global const uchar* v,
                           global const uchar* mask) {
  const Row row = own_row(p, tile, lower);
  const int own = tile.left + get_local_id(0) % 4 * 2;
  ROLLED
  for (int key = max(range.x, (int)first_key(p, row.query));
       key < min(range.y, (int)visible_keys(p, row.query)); ++key) {
    if (is_masked(mask, start_of_row(p->mask, tile, row) + key * p->mask.column)) continue;
    global const uchar* const line =
        v + (start_of(p->v, tile.batch, tile.shared_head) + key * p->v.row + own) * 2;
    UNROLL
    for (int i = 0; i < SUMS; ++i) {
      if (IS_IN_ROW(i, lower) && COLUMN(i) < (int)p->value_depth - own)
        sums[i] += if_not_finite(line, COLUMN(i));
    }
  }
}

INLINE void store_row(const float* sums, const int lower, const AttentionArguments* p,
                      const Tile tile, const float largest, float total, global uchar* out,
                      global float* partials) {
  const Row row = own_row(p, tile, lower);
  const int lane = get_local_id(0) % 32, own = tile.left + lane % 4 * 2;
  const int columns = row.exists ? p->value_depth : 0;
  total += of_lane_at(1, total);
  total += of_lane_at(2, total);
  if (p->splits > 1) {
    partials += partial_of(p, tile, row) * (p->value_depth + 2);
    if (own == 0 && row.exists) partials[0] = largest, partials[1] = total;
    UNROLL
    for (int i = 0; i < SUMS; ++i) {
      if (IS_IN_ROW(i, lower) && COLUMN(i) < columns - own)
        (partials + 2 + own)[COLUMN(i)] = sums[i];
    }
    return;
  }
  const float factor = normalized(1, total);
  out += start_of_row(p->out, tile, row) * 2;
  UNROLL
  for (int i = 2 * lower; i < SUMS && STORES_VECTORS; i += 16) {
    Pack pack = zero_pack();
    UNROLL
    for (int j = 0; j < 4; ++j)
      pack.words[j] = two_results(sums[i + 4 * j] * factor, sums[i + 4 * j + 1] * factor);
    const int column = tile.left + lane % 4 * 8 + COLUMN(i);
    pack = transposed_by_four(pack, lane);
    if (column < columns) store_pack(IN, 8, out, column, pack);
  }
  UNROLL
  for (int i = 0; i < SUMS && !STORES_VECTORS; ++i) {
    if (IS_IN_ROW(i, lower) && COLUMN(i) < columns - own)
      store_value(IN, out, (own + COLUMN(i)) * p->out.column, sums[i] * factor);
  }
}

// What a lane keeps of its rows from block to block, beside their sums.
typedef struct {
  float largest[2];
  float totals[2];
  int blocks;
  int2 not_finite;  // the range of the blocks whose values were cleaned
} Softmax;

INLINE void start_softmax(Softmax* s, float* sums) {
  const Softmax fresh = {{-INFINITY, -INFINITY}, {0, 0}, 0, (int2)(INT_MAX, 0)};
  *s = fresh;
  UNROLL
  for (int i = 0; i < SUMS; ++i) sums[i] = 0;
}

// Turns a block's products into weights. `largest` is updated, and `totals` are the block's own.
INLINE void weigh_block(float* scores, float* largest, float* totals, const AttentionArguments* p,
                        local const Tile* tile, const int2 block, global const uchar* mask,
                        const float scale, const float softcap) {
  UNROLL
  for (int i = 0; i < SCORES && SCORES_FIRST; ++i) scores[i] = capped(scores[i] * scale, softcap);
  if (block.y & HAS_EDGE) {
    UNROLL
    for (int lower = 0; lower < 2; ++lower) hide_keys(scores, lower, p, *tile, block, mask);
  }
  weigh(scores, largest, totals, unit_of(scale) * LOG2_E);
}

// Readies the sums for the block that gave these.
INLINE void fade_sums(Softmax* s, float* sums, const float* largest, const float* totals,
                      const float scale) {
  UNROLL
  for (int lower = 0; lower < 2; ++lower) {
    const float fade =
        power_of_two((s->largest[lower] - shift_for(largest[lower])) * (unit_of(scale) * LOG2_E));
    s->largest[lower] = largest[lower];
    s->totals[lower] = s->totals[lower] * fade + totals[lower];
    UNROLL
    for (int i = 2 * lower; i < SUMS; i += 4) sums[i] *= fade, sums[i + 1] *= fade;
  }
}

INLINE void round_weights(uint* weights, const float* scores) {
  UNROLL
  for (int i = 0; i < SCORES / 2; ++i) {
    weights[i] = two_results(scores[2 * i], scores[2 * i + 1]);
    asm volatile("" : "+r"(weights[i]));  // ready before wgmma's fence
  }
}

#define CARRIED (IS_LONG ? SUMS / 2 + 2 : 1)

// After a block's values. The matrix units truncate as they add, so a long sum is not left to them.
INLINE void carry_sums(Softmax* s, float* sums, volatile float* carried, const bool is_last,
                       const float scale) {
  const int period = 8192 / KEYS;
  if (!IS_LONG || (++s->blocks % period != 0 && !(is_last && s->blocks > period))) return;
  UNROLL
  for (int lower = 0; lower < 2; ++lower)
    carry_row(carried + lower * CARRIED, sums + 2 * lower, SUMS / 2, 2, &s->totals[lower],
              s->largest[lower], unit_of(scale), s->blocks == period, is_last);
}

INLINE void note_cleaning(Softmax* s, const int2 block) {
  if (NOTED_TO(block.y) > 0) s->not_finite = (int2)(min(s->not_finite.x, block.x), block.x + KEYS);
}

INLINE void store_rows(const Softmax* s, float* sums, const AttentionArguments* p, const Tile tile,
                       global uchar* out, global const uchar* v, global const uchar* mask,
                       global float* partials, const float scale) {
  UNROLL
  for (int lower = 0; lower < 2; ++lower) {
    if (s->not_finite.y > 0) restore_values(sums, lower, p, tile, s->not_finite, v, mask);
    store_row(sums, lower, p, tile, s->largest[lower] * unit_of(scale), s->totals[lower], out,
              partials);
  }
}
