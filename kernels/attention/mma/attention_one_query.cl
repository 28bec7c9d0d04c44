// Attention of one query on NVIDIA's matrix units, for 16-bit heads of at most WIDTH.
//
// A work-group takes ROWS heads that share their keys, so those are read once. Each warp takes 16
// keys at a time straight from memory: a product may go through k in any order, so every load is 16
// bytes. The scores are q @ k', in a fragment's upper rows, which is just how v' @ weights' takes
// them.
#include "attention/attention_append.cl"
#include "attention/mma/attention_fragments.cl"

#define WARPS (GROUP / 32)
#define CHUNKS (WIDTH / 8)
#define STEPS_AHEAD 4

INLINE Pack chunk_if(const bool exists, global const uchar* from) {
  Pack pack = zero_pack();
  if (exists) pack = load_bytes(16, from);
  return pack;
}

// Asks the shared cache for a warp's 16 keys and their values.
INLINE void fetch_keys_soon(const AttentionArguments* p, global const uchar* k,
                            global const uchar* v, const int first, const int end) {
  const int key = first + get_local_id(0) % 16;
  if (key >= end) return;
  global const uchar* const line =
      get_local_id(0) % 32 < 16 ? k + key * p->k.row * 2 : v + key * p->v.row * 2;
  fetch_soon(line);
  if (WIDTH > 64 && p->depth > 64) fetch_soon(line + 128);
}

KERNEL void attention_one_query(ATTENTION_PARAMETERS APPEND_PARAMETERS) {
  AttentionArguments p = given;
  local uint4 queries[ROWS][CHUNKS];
  local float all_sums[WARPS][ROWS][WIDTH + 1], largests[WARPS][ROWS], totals[WARPS][ROWS];
  const int self = get_local_id(0), warp = self / 32, g = self % 32 / 4, quarter = self % 4;
  long set = get_group_id(0);
  const long split = take_digit(&set, p.splits);
  const long top = take_digit(&set, CEIL_DIV(p.group, ROWS)) * ROWS, number = set * p.group + top;
  const int rows = min(p.group - top, (long)ROWS), depth = p.depth;
  Head head = head_of(&p, number);
  skip_keys(&p, &head, 0);
  const int begin = split * p.split_keys,
            end = min((split + 1) * p.split_keys, visible_keys(&p, 0));
  k += head.k * 2;
  v += head.v * 2;
  // A short cache has few work-groups, each step of which would otherwise wait for memory.
  for (int i = 0; i < STEPS_AHEAD && end - begin <= STEPS_AHEAD * 16 * WARPS; ++i)
    fetch_keys_soon(&p, k, v, begin + 16 * (warp + i * WARPS), end);

  // The first work-items fetch the queries, and the next ones any new key and value.
  const int own_row = self / CHUNKS, column = self % CHUNKS * 8;
  Pack own = zero_pack();
#if APPENDS
  const Turning turning = {cosines + added.cos_origin, sines + added.sin_origin, depth};
  long batch = set, shared = take_digit(&batch, (uint)p.heads / (uint)p.group);
  const bool appends = own_row == ROWS && column < depth && end == p.keys;
  if (appends)
    store_bytes(16, (global uchar*)v + ((end - 1) * p.v.row + column) * 2,
                load_pack(IN, 8, new_v, start_of(added.v, batch, shared) + column));
  if (appends || (own_row < rows && column < depth))
    own = turned(turning, appends ? new_k : q,
                 appends ? start_of(added.k, batch, shared) : head.q + own_row * p.q.head, column);
  if (appends) store_bytes(16, (global uchar*)k + ((end - 1) * p.k.row + column) * 2, own);
#else
  if (own_row < rows && column < depth)
    own = load_pack(IN, 8, q, head.q + own_row * p.q.head + column);
#endif
  if (own_row < ROWS)
    queries[own_row][column / 8] = (uint4)(own.words[0], own.words[1], own.words[2], own.words[3]);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

  float largest = -INFINITY, total = 0, sums[WIDTH / 16][4];
  UNROLL
  for (int i = 0; i < WIDTH / 4; ++i) sums[i / 4][i % 4] = 0;
  ROLLED
  for (int first = begin + 16 * warp; first < end; first += 16 * WARPS) {
    Pack keys[2][WIDTH / 32], values[4][WIDTH / 64];
    UNROLL
    for (int i = 0; i < WIDTH / 16; ++i) {
      const int key = first + i % 2 * 8 + g, at = i / 2 * 32 + quarter * 8;
      keys[i % 2][i / 2] = chunk_if(key < end && at < depth, k + (key * p.k.row + at) * 2);
    }
    UNROLL
    for (int i = 0; i < WIDTH / 16; ++i) {
      const int key = first + i / 2 % 2 * 8 + 2 * quarter + i % 2, at = i / 4 * 64 + g * 8;
      values[i % 4][i / 4] = chunk_if(key < end && at < depth, v + (key * p.v.row + at) * 2);
    }
    float products[2][4] = {{0, 0, 0, 0}, {0, 0, 0, 0}}, scores[4], now = largest;
    UNROLL
    for (int i = 0; i < WIDTH / 16; ++i) {
      const uint4 of_q = queries[g % ROWS][i / 2 * 4 + quarter];
      const uint front[4] = {of_q.x, 0, of_q.y, 0}, back[4] = {of_q.z, 0, of_q.w, 0};
      const uint* const of_k = keys[i % 2][i / 2].words;
      add_fragment_product(products[i % 2], front, of_k[0], of_k[1]);
      add_fragment_product(products[i % 2], back, of_k[2], of_k[3]);
    }
    UNROLL
    for (int i = 0; i < 4; ++i) {
      const int key = first + i / 2 * 8 + 2 * quarter + i % 2;
      scores[i] = key < end ? score_of(products[i / 2][i % 2], scale, softcap, 0, 0) : -INFINITY;
      now = fmax(now, scores[i]);
    }
    now = fmax(now, of_lane_at(1, now));
    now = fmax(now, of_lane_at(2, now));
    const float shift = shift_for(now), fade = power_of_two((largest - shift) * LOG2_E);
    largest = now;
    UNROLL
    for (int i = 0; i < 4; ++i) scores[i] = power_of_two((scores[i] - shift) * LOG2_E);
    total = total * fade + ((scores[0] + scores[1]) + (scores[2] + scores[3]));
    const float fades[2] = {as_float(word_of_lane(8 * quarter, as_uint(fade))),
                            as_float(word_of_lane(8 * quarter + 4, as_uint(fade)))};
    UNROLL
    for (int i = 0; i < WIDTH / 16; ++i) {
      uint of_v[4];
      UNROLL
      for (int j = 0; j < 4; ++j) {
        sums[i][j] *= fades[j % 2];
        of_v[j] =
            picked_bytes(values[j / 2 * 2][i / 4].words[i % 4],
                         values[j / 2 * 2 + 1][i / 4].words[i % 4], j % 2 == 0 ? 0x5410 : 0x7632);
      }
      add_fragment_product(sums[i], of_v, two_results(scores[0], scores[1]),
                           two_results(scores[2], scores[3]));
    }
  }

  total += of_lane_at(1, total);
  total += of_lane_at(2, total);
  if (quarter == 0 && g < ROWS) {
    largests[warp][g] = largest;
    totals[warp][g] = total;
  }
  UNROLL
  for (int i = 0; i < WIDTH / 4; ++i) {
    const int row = 2 * quarter + i % 2;
    if (row < ROWS) all_sums[warp][row][i / 16 * 64 + g * 8 + i / 2 % 8] = sums[i / 4][i % 4];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int place = self; place < rows * WIDTH; place += GROUP) {
    const int row = place / WIDTH, at = place % WIDTH;
    float overall = -INFINITY, sum = 0;
    total = 0;
    UNROLL
    for (int w = 0; w < WARPS; ++w) overall = fmax(overall, largests[w][row]);
    UNROLL
    for (int w = 0; w < WARPS; ++w) {
      const float fade = power_of_two((largests[w][row] - shift_for(overall)) * LOG2_E);
      sum += fade * all_sums[w][row][at];
      total += fade * totals[w][row];
    }
    if (at < depth)
      leave_result(&p, out, head.out + row * p.out.head, partials,
                   (number + row) * p.splits + split, at, overall, total, sum);
  }
}
