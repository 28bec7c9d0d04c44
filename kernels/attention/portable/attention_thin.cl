// Attention for a few queries, which is bound by reading the keys and values.
//
// A work-group takes one query, one split of the keys, and WIDTH columns of the result. It is cut
// into slots that each take their own keys, and each slot into LANES that load VECTOR elements.
//
// If it APPENDS, the lanes cover the head, and the last key and value are not yet in k and v.
#include "attention/attention_append.cl"

#define WIDTH (LANES * VECTOR)
#define SLOTS (GROUP / LANES)
#define IN_FLIGHT 8  // no fewer than VECTOR, since the scratch holds the sums at the end

KERNEL void attention_thin(ATTENTION_PARAMETERS APPEND_PARAMETERS) {
  AttentionArguments p = given;
  local real scratch[GROUP * IN_FLIGHT], finished[SLOTS * IN_FLIGHT];
  local real largests[SLOTS], totals[SLOTS];
  const int self = get_local_id(0), lane = self % LANES, slot = self / LANES;
  long row = get_group_id(0);
  const long left = take_digit(&row, CEIL_DIV(p.value_depth, WIDTH)) * WIDTH;
  const long split = take_digit(&row, p.splits);
  long number = row;
  const long query = take_digit(&number, p.queries);
  Head head = head_of(&p, number);
  skip_keys(&p, &head, query);
  const long end = min((split + 1) * p.split_keys, visible_keys(&p, query));
  const long column = min(left + lane * VECTOR, p.value_depth - VECTOR);

#if APPENDS
  long batch = number, shared = take_digit(&batch, p.heads);
  const bool is_first_sharer = take_digit(&shared, p.group) == 0;
  const Turning turning = {cosines + added.cos_origin, sines + added.sin_origin, p.depth};
  const Pack own_q = turned(turning, q, head.q, column),
             new_key = turned(turning, new_k, start_of(added.k, batch, shared), column),
             new_value = load_pack(IN, VECTOR, new_v, start_of(added.v, batch, shared) + column);
  const long last = p.keys - 1;
  if (is_first_sharer && split == 0 && self * VECTOR < p.depth) {
    store_pack(IN, VECTOR, (global uchar*)k, head.k + last * p.k.row + column, new_key);
    store_pack(IN, VECTOR, (global uchar*)v, head.v + last * p.v.row + column, new_value);
  }
#else
  const Pack own_q = zero_pack(), new_key = own_q, new_value = own_q;
  const long last = -1;
#endif

  real largest = -INFINITY, total = 0, sums[VECTOR];
  UNROLL
  for (int j = 0; j < VECTOR; ++j) sums[j] = 0;
  for (long first = split * p.split_keys; first < end; first += SLOTS * IN_FLIGHT) {
    // Keys past the end repeat the last, and get no weight.
    long keys[IN_FLIGHT];
    Pack values[IN_FLIGHT];
    real scores[IN_FLIGHT];
    UNROLL
    for (int i = 0; i < IN_FLIGHT; ++i) {
      keys[i] = min(first + i * SLOTS + slot, end - 1);
      values[i] = zero_pack();
      if (APPENDS && first + i * SLOTS + slot == last) {
        values[i] = new_value;
      } else if (first + i * SLOTS + slot < end)
        values[i] = load_pack(IN, VECTOR, v, head.v + keys[i] * p.v.row + column * p.v.column);
      scores[i] = 0;
    }
    ROLLED
    for (long at = lane * VECTOR; at < p.depth; at += WIDTH) {
      const Pack of_q =
          APPENDS ? own_q : load_pack(IN, VECTOR, q, head.q + query * p.q.row + at * p.q.column);
      UNROLL
      for (int i = 0; i < IN_FLIGHT; ++i) {
        Pack of_k = new_key;
        if (!APPENDS || keys[i] != last)
          of_k = load_pack(IN, VECTOR, k, head.k + keys[i] * p.k.row + at * p.k.column);
        UNROLL
        for (int j = 0; j < VECTOR; ++j) scores[i] += value_at(IN, of_q, j) * value_at(IN, of_k, j);
      }
    }
    UNROLL
    for (int i = 0; i < IN_FLIGHT; ++i) scratch[i * GROUP + self] = scores[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = lane; i < IN_FLIGHT; i += LANES) {
      const long key = first + i * SLOTS + slot;
      real product = 0;
      UNROLL
      for (int other = 0; other < LANES; ++other)
        product += scratch[i * GROUP + slot * LANES + (lane + other) % LANES];
      finished[slot * IN_FLIGHT + i] =
          key >= end ? -INFINITY
                     : score_of(product, scale, softcap, mask,
                                head.mask + query * p.mask.row + key * p.mask.column);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const real before = largest;
    UNROLL
    for (int i = 0; i < IN_FLIGHT; ++i) {
      scores[i] = finished[slot * IN_FLIGHT + i];
      largest = fmax(largest, scores[i]);
    }
    const real fade = exp(before - shift_for(largest));
    total *= fade;
    UNROLL
    for (int j = 0; j < VECTOR; ++j) sums[j] *= fade;
    UNROLL
    for (int i = 0; i < IN_FLIGHT; ++i) {
      const real weight = exp(scores[i] - shift_for(largest));
      total += weight;
      if (MASK != 0 && scores[i] == -INFINITY) values[i] = zero_pack();
      UNROLL
      for (int j = 0; j < VECTOR; ++j) sums[j] += weight * value_at(IN, values[i], j);
    }
  }

  if (lane == 0) largests[slot] = largest;
  barrier(CLK_LOCAL_MEM_FENCE);
  real overall = -INFINITY;
  for (int other = 0; other < SLOTS; ++other) overall = fmax(overall, largests[other]);
  const real fade = exp(largest - shift_for(overall));
  if (lane == 0) totals[slot] = total * fade;
  UNROLL
  for (int j = 0; j < VECTOR; ++j) scratch[self * VECTOR + j] = sums[j] * fade;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int own = self; own < WIDTH && left + own < p.value_depth; own += GROUP) {
    real sum = 0;
    total = 0;
    for (int other = 0; other < SLOTS; ++other) {
      sum += scratch[other * WIDTH + own];
      total += totals[other];
    }
    leave_result(&p, out, head.out + query * p.out.row, partials, row * p.splits + split,
                 left + own, overall, total, sum);
  }
}
