// Attention on any instruction of gemm/cooperative/fragments.cl, for heads of at most WIDTH.
//
// Both products are transposed, k @ q' and v' @ weights', so a lane has the same few queries in
// each. A sub-group takes PART_N of the work-group's QUERIES. DOWN of them share a slab's keys, and
// then the columns of the values. The weights go through local memory, so no layout is assumed.
#include "attention/attention_common.cl"
#include "gemm/cooperative/slabs.cl"

#define KEYS SLAB_K
#define SLABS (WIDTH / SLAB_K)
#define Q_FORM ((Form){QUERIES, SLABS, true, false})
#define K_FORM ((Form){KEYS, SLABS, true, true})
#define V_FORM ((Form){WIDTH, 1, false, true})
#define WEIGHTS_FORM ((Form){QUERIES, 1, true, false})
#define SCORES ROWS_OF(KEYS / DOWN)
#define SUMS ROWS_OF(WIDTH / DOWN)
#define SHARERS (DOWN * LANES / LANES_ACROSS)  // the work-items that have each query

// Turns each value that is not finite into 0. Returns whether there was one.
INLINE bool keep_finite(uint4* chunks) {
  bool found = false;
  UNROLL
  for (int i = 0; i < loads_of(V_FORM); ++i) {
    const uint4 tops = not_finite_bits(chunks[i]);
    found |= (tops.x | tops.y | tops.z | tops.w) != 0;
    chunks[i] &= ~((tops >> 15) * 0xFFFF);
  }
  return found;
}

// Leaves the weights of one query, whose largest score is now known, and fades what it has so far.
INLINE void weigh(local uint4* weights, const int query, const int first_key, const float* scores,
                  float* sums, float* total, const float before, const float largest) {
  const float fade = exp(before - shift_for(largest));
  *total *= fade;
  UNROLL
  for (int i = 0; i < SUMS; ++i) sums[i] *= fade;
  UNROLL
  for (int i = 0; i < SCORES; ++i) {
    const int key = first_key + row_in_part(i);
    const float weight = exp(scores[i] - shift_for(largest));
    *total += weight;
    Pack pack = zero_pack();
    set_value(IN, &pack, 0, weight);
    ((local ushort*)chunk_in(WEIGHTS_FORM, weights, query, key))[key % 8] = pack.words[0];
  }
}

KERNEL IN_SUB_GROUPS void attention_cooperative(ATTENTION_PARAMETERS) {
  AttentionArguments p = given;
  local uint4 queries[SLABS][QUERIES * LINE_CHUNKS], keys[SLABS][KEYS * LINE_CHUNKS];
  local uint4 values[WIDTH * LINE_CHUNKS], weights[QUERIES * LINE_CHUNKS];
  local float shares[SHARERS][QUERIES], exchange[EXCHANGE_FLOATS];
  local int not_finite[2];
  if (get_local_id(0) < 2) not_finite[get_local_id(0)] = get_local_id(0) == 0 ? INT_MAX : 0;
  const int down = OWN_SUB_GROUP % DOWN, left = OWN_SUB_GROUP / DOWN * PART_N;
  const int sharer = down * (SHARERS / DOWN) + LANE / LANES_ACROSS;
  const long tiles = CEIL_DIV(p.queries, QUERIES);
  long number = get_group_id(0);
  const long top = (tiles - 1 - take_digit(&number, tiles)) * QUERIES;  // the costliest first
  const int rows = min(p.queries - top, (long)QUERIES);
  Head head = head_of(&p, number);
  skip_keys(&p, &head, top);
  const int end = visible_keys(&p, top + rows - 1);

  uint4 chunks[LOADS_FOR(QUERIES, SLABS, true) + 2];
  fetch_slabs(Q_FORM, chunks, q + (head.q + top * p.q.row) * 2, p.q.row, rows, p.depth);
  stash_slabs(Q_FORM, chunks, queries[0]);
  float largest[COLUMNS], totals[COLUMNS], sums[COLUMNS * SUMS], scores[COLUMNS * SCORES];
  volatile float carried[IS_LONG ? COLUMNS : 1][IS_LONG ? SUMS + 2 : 1];  // in memory
  UNROLL
  for (int i = 0; i < COLUMNS * SUMS; ++i) {
    largest[i / SUMS] = -INFINITY;
    totals[i / SUMS] = sums[i] = 0;
  }
  for (int first = 0; first < end; first += KEYS) {
    fetch_slabs(K_FORM, chunks, k + (head.k + first * p.k.row) * 2, p.k.row, min(end - first, KEYS),
                p.depth);
    stash_slabs(K_FORM, chunks, keys[0]);
    fetch_slabs(V_FORM, chunks, v + (head.v + first * p.v.row) * 2, p.v.row, p.value_depth,
                min(end - first, KEYS));
    barrier(CLK_LOCAL_MEM_FENCE);  // the keys are whole, and nobody still reads the values
    if (keep_finite(chunks)) note_not_finite(not_finite, first / KEYS);
    stash_slabs(V_FORM, chunks, values);
    UNROLL
    for (int i = 0; i < COLUMNS * SCORES; ++i) scores[i] = 0;
    ROLLED
    for (int slab = 0; slab * SLAB_K < p.depth; ++slab)
      multiply_slabs(scores, KEYS / DOWN, (int2)(down * (KEYS / DOWN), left), keys[slab],
                     queries[slab], exchange);

    UNROLL
    for (int j = 0; j < COLUMNS; ++j) {
      const long query = top + min(left + column_in_part(j), rows - 1);
      const int seen = visible_keys(&p, query), skipped = first_key(&p, query);
      float own = largest[j];
      UNROLL
      for (int i = 0; i < SCORES; ++i) {
        const int key = first + down * (KEYS / DOWN) + row_in_part(i);
        const float score =
            score_of(scores[j * SCORES + i], scale, softcap, mask,
                     head.mask + query * p.mask.row + min(key, end - 1) * p.mask.column);
        scores[j * SCORES + i] = key >= seen || (HAS_WINDOW && key < skipped) ? -INFINITY : score;
        own = fmax(own, scores[j * SCORES + i]);
      }
      shares[sharer][left + column_in_part(j)] = own;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (int j = 0; j < COLUMNS; ++j) {
      const float before = largest[j];
      UNROLL
      for (int other = 0; other < SHARERS; ++other)
        largest[j] = fmax(largest[j], shares[other][left + column_in_part(j)]);
      weigh(weights, left + column_in_part(j), down * (KEYS / DOWN), scores + j * SCORES,
            sums + j * SUMS, &totals[j], before, largest[j]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    multiply_slabs(sums, WIDTH / DOWN, (int2)(down * (WIDTH / DOWN), left), values, weights,
                   exchange);
    // Matrix units may truncate as they add, so a long sum is not left to them.
    if (IS_LONG && ((first + KEYS) % 8192 == 0 || first + KEYS >= end)) {
      UNROLL
      for (int j = 0; j < COLUMNS; ++j)
        carry_row(carried[j], sums + j * SUMS, SUMS, 1, &totals[j], largest[j], 1, first < 8192,
                  first + KEYS >= end);
    }
  }

  UNROLL
  for (int j = 0; j < COLUMNS; ++j) shares[sharer][left + column_in_part(j)] = totals[j];
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL
  for (int j = 0; j < COLUMNS; ++j) {
    if (left + column_in_part(j) >= rows) continue;
    const long query = top + left + column_in_part(j);
    float total = 0;
    for (int other = 0; other < SHARERS; ++other) total += shares[other][left + column_in_part(j)];
    UNROLL
    for (int i = 0; i < SUMS; ++i) {
      const int column = down * (WIDTH / DOWN) + row_in_part(i);
      if (column < p.value_depth)
        store_value(IN, out, head.out + query * p.out.row + column,
                    normalized(sums[j * SUMS + i], total));
    }
  }
  if (not_finite[1] == 0) return;
  ROLLED
  for (int i = 0; i < COLUMNS * SUMS; ++i) {
    const int row = left + column_in_part(i / SUMS);
    const int column = down * (WIDTH / DOWN) + row_in_part(i % SUMS);
    if (row >= rows || column >= p.value_depth) continue;
    const long place = head.out + (top + row) * p.out.row + column;
    float result = load_value(IN, out, place);
    for (int key = max(not_finite[0] * (long)KEYS, first_key(&p, top + row));
         key < min(not_finite[1] * (long)KEYS, visible_keys(&p, top + row)); ++key) {
      if (!is_masked(mask, head.mask + (top + row) * p.mask.row + key * p.mask.column))
        result += if_not_finite(v, head.v + key * p.v.row + column);
    }
    store_value(IN, out, place, result);
  }
}
