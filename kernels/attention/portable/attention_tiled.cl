// The portable attention for many queries. A work-group takes QUERIES of them and WIDTH columns of
// the result. Its work-items stand in rows of 16; each has 4 queries, and 4 of a block's keys.
#include "attention/attention_common.cl"

#define QUERIES (GROUP / 4)
#define KEYS 64
#define SLAB 16
#define COLUMNS (WIDTH / 16)
// Four spare columns keep a transposing store out of one bank.
#define QUERY_PITCH (QUERIES + 4)
#define PITCH (WIDTH + 4)

// Copies `rows` by `columns` elements to local memory, as zeros past `ends`. With `only_finite`,
// leaves out any other element, and returns whether there was one.
INLINE bool stash(local real* to, const int2 pitches, const int rows, const int columns,
                  global const uchar* from, const long first, const Strides at, const long2 ends,
                  const bool only_finite) {
  real values[SLAB * WIDTH / GROUP];  // all loads come first, so that they are in flight together
  UNROLL
  for (int i = 0; i < rows * columns / GROUP; ++i) {
    const int place = i * GROUP + (int)get_local_id(0), row = place / columns,
              column = place % columns;
    values[i] = 0;
    if (row < ends.x && column < ends.y)
      values[i] = load_value(IN, from, first + row * at.row + column * at.column);
  }
  bool left_out = false;
  UNROLL
  for (int i = 0; i < rows * columns / GROUP; ++i) {
    const int place = i * GROUP + (int)get_local_id(0);
    const bool leaves_out = only_finite && !isfinite(values[i]);
    left_out |= leaves_out;
    to[place / columns * pitches.x + place % columns * pitches.y] = leaves_out ? 0 : values[i];
  }
  return left_out;
}

// Adds a slab's product to 4 rows of `count` sums, whose columns come in runs of four, 64 apart.
INLINE void multiply_slab(real* sums, const int count, local const real* rows,
                          local const real* columns) {
  UNROLL
  for (int step = 0; step < SLAB; ++step) {
    UNROLL
    for (int i = 0; i < 4 * count; ++i) {
      const int j = i % count;
      sums[i] += rows[step * QUERY_PITCH + i / count] * columns[step * PITCH + j / 4 * 64 + j % 4];
    }
  }
}

INLINE long column_of(const int sum, const long left) {
  return left + sum / 4 * 64 + get_local_id(0) % 16 * 4 + sum % 4;
}

KERNEL void attention_tiled(ATTENTION_PARAMETERS) {
  AttentionArguments p = given;
  local real scratch[SLAB * QUERY_PITCH] __attribute__((aligned(32)));
  local real slab[SLAB * PITCH] __attribute__((aligned(32)));
  local real weights[KEYS * QUERY_PITCH] __attribute__((aligned(32)));
  local int not_finite[2];
  if (get_local_id(0) < 2) not_finite[get_local_id(0)] = get_local_id(0) == 0 ? INT_MAX : 0;
  const int across = get_local_id(0) % 16, down = get_local_id(0) / 16 * 4;
  const long tiles = CEIL_DIV(p.queries, QUERIES);
  long number = get_group_id(0);
  const long left = take_digit(&number, CEIL_DIV(p.value_depth, WIDTH)) * WIDTH;
  const long top = (tiles - 1 - take_digit(&number, tiles)) * QUERIES;  // the costliest first
  Head head = head_of(&p, number);
  skip_keys(&p, &head, top);
  const long end = visible_keys(&p, min(top + QUERIES, p.queries) - 1);

  real largest[4], totals[4], sums[4 * COLUMNS];
  volatile real carried[IS_LONG ? 4 : 1][COLUMNS + 2];  // in memory
  UNROLL
  for (int i = 0; i < 4 * COLUMNS; ++i) {
    largest[i % 4] = -INFINITY;
    totals[i % 4] = sums[i] = 0;
  }
  for (long first = 0; first < end; first += KEYS) {
    real scores[16];
    UNROLL
    for (int i = 0; i < 16; ++i) scores[i] = 0;
    for (long at = 0; at < p.depth; at += SLAB) {
      stash(scratch, (int2)(1, QUERY_PITCH), QUERIES, SLAB, q,
            head.q + top * p.q.row + at * p.q.column, p.q, (long2)(p.queries - top, p.depth - at),
            false);
      stash(slab, (int2)(1, PITCH), KEYS, SLAB, k, head.k + first * p.k.row + at * p.k.column, p.k,
            (long2)(end - first, p.depth - at), false);
      barrier(CLK_LOCAL_MEM_FENCE);
      multiply_slab(scores, 4, scratch + down, slab + 4 * across);
      barrier(CLK_LOCAL_MEM_FENCE);
    }

    UNROLL
    for (int i = 0; i < 4; ++i) {
      const long query = min(top + down + i, p.queries - 1);
      real own = -INFINITY;
      UNROLL
      for (int j = 0; j < 4; ++j) {
        const long key = first + 4 * across + j;
        scores[4 * i + j] =
            key >= visible_keys(&p, query) || (HAS_WINDOW && key < first_key(&p, query))
                ? -INFINITY
                : score_of(scores[4 * i + j], scale, softcap, mask,
                           head.mask + query * p.mask.row + key * p.mask.column);
        own = fmax(own, scores[4 * i + j]);
      }
      scratch[across * QUERY_PITCH + down + i] = own;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (int i = 0; i < 4; ++i) {
      const real before = largest[i];
      UNROLL
      for (int other = 0; other < 16; ++other)
        largest[i] = fmax(largest[i], scratch[other * QUERY_PITCH + down + i]);
      const real fade = exp(before - shift_for(largest[i]));
      totals[i] *= fade;
      UNROLL
      for (int j = 0; j < COLUMNS; ++j) sums[i * COLUMNS + j] *= fade;
      UNROLL
      for (int j = 0; j < 4; ++j) {
        const real weight = exp(scores[4 * i + j] - shift_for(largest[i]));
        totals[i] += weight;
        weights[(4 * across + j) * QUERY_PITCH + down + i] = weight;
      }
    }

    ROLLED
    for (int at = 0; at < KEYS; at += SLAB) {
      if (stash(slab, (int2)(PITCH, 1), SLAB, WIDTH, v,
                head.v + (first + at) * p.v.row + left * p.v.column, p.v,
                (long2)(end - first - at, p.value_depth - left), true))
        note_not_finite(not_finite, first / KEYS);
      barrier(CLK_LOCAL_MEM_FENCE);
      multiply_slab(sums, COLUMNS, weights + at * QUERY_PITCH + down, slab + 4 * across);
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (IS_LONG && (first / KEYS % 8 == 7 || first + KEYS >= end)) {
      UNROLL
      for (int i = 0; i < 4; ++i)
        carry_row(carried[i], sums + i * COLUMNS, COLUMNS, 1, &totals[i], largest[i], 1,
                  first < 8 * KEYS, first + KEYS >= end);
    }
  }
  UNROLL
  for (int i = 0; i < 4; ++i) scratch[across * QUERY_PITCH + down + i] = totals[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL
  for (int i = 0; i < 4; ++i) {
    const long query = top + down + i;
    real total = 0;
    for (int other = 0; other < 16; ++other) total += scratch[other * QUERY_PITCH + down + i];
    const long last =
        query < p.queries ? min(not_finite[1] * (long)KEYS, visible_keys(&p, query)) : 0;
    for (long key = max(not_finite[0] * (long)KEYS, first_key(&p, query)); key < last; ++key) {
      if (is_masked(mask, head.mask + query * p.mask.row + key * p.mask.column)) continue;
      UNROLL
      for (int j = 0; j < COLUMNS; ++j)
        sums[i * COLUMNS + j] += if_not_finite(
            v, head.v + key * p.v.row + min(column_of(j, left), p.value_depth - 1) * p.v.column);
    }
    UNROLL
    for (int j = 0; j < COLUMNS; ++j) {
      const long column = column_of(j, left);
      if (query < p.queries && column < p.value_depth)
        store_value(IN, out, head.out + query * p.out.row + column * p.out.column,
                    normalized(sums[i * COLUMNS + j], total));
    }
  }
}
