// Attention on NVIDIA's matrix units, for 16-bit heads of at most WIDTH, which is 64 or 128.
//
// Each of eight warps keeps 16 queries in registers. Blocks of KEYS keys and values come in by
// cp.async, as boxes of 64 columns with a line for each key. With USES_WGMMA, four warps multiply
// together, and KEYS is WIDTH, so that one list of operands serves both products.
#include "attention/mma/attention_fragments.cl"
#include "gemm/wgmma/hopper.cl"

#define BOX_BYTES (KEYS * LINE_BYTES)
#define BLOCK_BYTES (WIDTH / LINE * BOX_BYTES)

// Where a block keeps the 16 bytes numbered `chunk` of a key, permuted as wgmma expects.
INLINE uint chunk_offset(const uint key, const uint chunk) {
  return chunk / 8 * BOX_BYTES + key * LINE_BYTES + (chunk % 8 ^ key % 8) * 16;
}

// Past an edge, cp.async reads nothing and writes zeros.
INLINE void fetch_block(const uint to, global const uchar* from, const long stride, const int keys,
                        const int depth) {
  const int chunk = get_local_id(0) % (WIDTH / 8), key = get_local_id(0) / (WIDTH / 8);
  const int pitch = GROUP / (WIDTH / 8), left = chunk * 8 < depth ? keys - key : 0;
  from += key * stride * 2 + chunk * 16;
  UNROLL
  for (int i = 0; i < KEYS; i += pitch) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                     to + chunk_offset(key, chunk) + i * LINE_BYTES),
                 "l"((ulong)(from + i * stride * 2)), "r"(i < left ? 16 : 0)
                 : "memory");
  }
}

#if USES_WGMMA

#define WGMMA(transposes, adds, descriptor, a)                                             \
  asm volatile(SM90A "{ .reg .pred adds; setp.ne.b32 adds, " INPUT_0                       \
                     ", 0; wgmma.mma_async.sync.aligned.m64n" NUMBER(                      \
                         WIDTH) "k16.f32." PTX_IN "." PTX_IN " {" SUM_NAMES "}, {" INPUT_2 \
                                ", " INPUT_3 ", " INPUT_4 ", " INPUT_5 "}, " INPUT_1       \
                                ", adds, 1, 1, " #transposes "; }"                         \
               : SUM_OPERANDS                                                              \
               : "r"(adds), "l"(descriptor), "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]))

// sums = a @ keys', or sums += a @ values. gemm_wgmma.cl explains the descriptors.
INLINE void multiply(float* sums, uint* a, const uint block, const bool of_values) {
  UNROLL
  for (int i = 0; i < WIDTH / 4; ++i) asm volatile("" : "+r"(a[i]));  // ready before the fence
  asm volatile(SM90A "wgmma.fence.sync.aligned;" : SUM_OPERANDS::"memory");
  UNROLL
  for (int step = 0; step < WIDTH / 16; ++step) {
    const uint offset = of_values ? step * 16 * LINE_BYTES : step / 4 * BOX_BYTES + step % 4 * 32;
    const ulong descriptor =
        upsample(1u << 30 | 1024 / 16,
                 (of_values ? BOX_BYTES / 16 : 1) << 16 | (block >> 4 & 0x3FFF) + offset / 16);
    if (of_values) {
      WGMMA(1, 1, descriptor, a + 4 * step);
    } else {
      WGMMA(0, step, descriptor, a + 4 * step);
    }
  }
  asm volatile(SM90A "wgmma.commit_group.sync.aligned;" ::: "memory");
  asm volatile(SM90A "wgmma.wait_group.sync.aligned 0;" : SUM_OPERANDS::"memory");
}
#else
INLINE void multiply(float* sums, uint* a, const uint block, const bool of_values) {
  const uint lane = get_local_id(0) % 32;
  UNROLL
  for (int i = 0; i < KEYS / 2 && !of_values; ++i) sums[i] = 0;
  UNROLL
  for (int i = 0; i < KEYS / 16 * (WIDTH / 16); ++i) {
    const int pairs = (of_values ? WIDTH : KEYS) / 16, step = i / pairs, pair = i % pairs;
    uint b[4];
    if (of_values) {
      asm volatile(
          "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
          : "=r"(b[0]), "=r"(b[1]), "=r"(b[2]), "=r"(b[3])
          : "r"(block + chunk_offset(lane % 16, 2 * pair + lane / 16) + step * 16 * LINE_BYTES)
          : "memory");
    } else {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(b[0]), "=r"(b[1]), "=r"(b[2]), "=r"(b[3])
                   : "r"(block + chunk_offset(lane / 16 * 8 + lane % 8, 2 * step + lane / 8 % 2) +
                         pair * 16 * LINE_BYTES)
                   : "memory");
    }
    add_fragment_product(sums + 8 * pair, a + 4 * step, b[0], b[1]);
    add_fragment_product(sums + 8 * pair + 4, a + 4 * step, b[2], b[3]);
  }
}
#endif

// Turns the scores of this lane's upper or lower query into weights, in place. Unless
// SCORES_FIRST, they are still bare products, and `scale` is positive.
INLINE void weigh(float* scores, float* sums, float* largest, float* total, const int lower,
                  const float scale) {
  const float rate = SCORES_FIRST ? LOG2_E : LOG2_E * scale, before = *largest;
  float now = before;
  UNROLL
  for (int i = 2 * lower; i < KEYS / 2; i += 4) now = fmax(now, fmax(scores[i], scores[i + 1]));
  now = fmax(now, of_lane_at(1, now));
  *largest = now = fmax(now, of_lane_at(2, now));
  const float shift = shift_for(now), fade = power_of_two((before - shift) * rate);
  float added = 0;
  UNROLL
  for (int i = 0; i < KEYS / 2; ++i) {
    if (i / 2 % 2 != lower) continue;
    scores[i] = power_of_two((scores[i] - shift) * rate);
    added += scores[i];
  }
  *total = *total * fade + added;
  UNROLL
  for (int i = 0; i < WIDTH / 2; ++i) {
    if (i / 2 % 2 == lower) sums[i] *= fade;
  }
}

// Turns each value that this work-item fetched, and that is not finite, into 0. Returns whether
// there was one.
INLINE bool keep_finite(local uchar* block) {
  local uint4* const own = (local uint4*)(block + chunk_offset(get_local_id(0) / (WIDTH / 8),
                                                               get_local_id(0) % (WIDTH / 8)));
  const int pitch = GROUP / (WIDTH / 8) * (LINE_BYTES / 16), end = BOX_BYTES / 16;
  uint4 tops = 0;
  UNROLL
  for (int i = 0; i < end; i += pitch) tops |= not_finite_bits(own[i]);
  if ((tops.x | tops.y | tops.z | tops.w) == 0) return false;
  ROLLED
  for (int i = 0; i < end; i += pitch) own[i] &= ~((not_finite_bits(own[i]) >> 15) * 0xFFFF);
  return true;
}

KERNEL void attention_mma(ATTENTION_PARAMETERS) {
  AttentionArguments p = given;
  local uchar memory[1024 + 4 * BLOCK_BYTES] __attribute__((aligned(16)));
  local int not_finite[2];
  if (get_local_id(0) < 2) not_finite[get_local_id(0)] = get_local_id(0) == 0 ? INT_MAX : 0;
  const uint blocks = ((uint)(size_t)memory + 1023) & ~1023u;
  const int lane = get_local_id(0) % 32, warp = get_local_id(0) / 32;
  const long tiles = CEIL_DIV(p.queries, TILE_M);
  long number = get_group_id(0);
  const long top = (tiles - 1 - take_digit(&number, tiles)) * TILE_M;  // the costliest first
  Head head = head_of(&p, number);
  skip_keys(&p, &head, top);
  const int end = visible_keys(&p, min(top + TILE_M, p.queries) - 1),
            all_see = visible_keys(&p, top), all_see_from = first_key(&p, top + TILE_M - 1);
  k += head.k * 2;
  v += head.v * 2;
  fetch_block(blocks, k, p.k.row, end, p.depth);
  fetch_block(blocks + BLOCK_BYTES, v, p.v.row, end, p.value_depth);

  // Queries past the edge repeat the last.
  const long queries[2] = {min(top + warp * 16 + lane / 4, p.queries - 1),
                           min(top + warp * 16 + lane / 4 + 8, p.queries - 1)};
  const int seen[2] = {visible_keys(&p, queries[0]), visible_keys(&p, queries[1])};
  const int skipped[2] = {first_key(&p, queries[0]), first_key(&p, queries[1])};
  uint own_q[WIDTH / 4];
  UNROLL
  for (int i = 0; i < WIDTH / 4; ++i) {
    const int column = i / 2 * 8 + lane % 4 * 2;
    own_q[i] = column < p.depth
                   ? load_pack(IN, 2, q, head.q + queries[i % 2] * p.q.row + column).words[0]
                   : 0;
  }
  float largest[2] = {-INFINITY, -INFINITY}, totals[2] = {0, 0}, sums[WIDTH / 2], scores[KEYS / 2];
  volatile float carried[2][IS_LONG ? WIDTH / 4 + 2 : 1];  // in memory
  UNROLL
  for (int i = 0; i < WIDTH / 2; ++i) sums[i] = scores[i % (KEYS / 2)] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int first = 0; first < end; first += KEYS) {
    const uint now = blocks + first / KEYS % 2 * 2 * BLOCK_BYTES,
               next = 2 * (blocks + BLOCK_BYTES) - now;
    const bool hides = first + KEYS > all_see || (HAS_WINDOW && first < all_see_from);
    asm volatile("cp.async.wait_all;" ::: "memory");
    if ((MASK != 0 || hides) && keep_finite(memory + (now + BLOCK_BYTES - (uint)(size_t)memory)))
      note_not_finite(not_finite, first / KEYS);
#if USES_WGMMA
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
    barrier(CLK_LOCAL_MEM_FENCE);  // this block is whole, and nobody still reads the other
    if (first + KEYS < end) {
      fetch_block(next, k + (first + KEYS) * p.k.row * 2, p.k.row, end - first - KEYS, p.depth);
      fetch_block(next + BLOCK_BYTES, v + (first + KEYS) * p.v.row * 2, p.v.row, end - first - KEYS,
                  p.value_depth);
    }
    multiply(scores, own_q, now, false);
    if (SCORES_FIRST || hides) {
      UNROLL
      for (int i = 0; i < KEYS / 2; ++i) {
        const int key = first + i / 4 * 8 + lane % 4 * 2 + i % 2, lower = i / 2 % 2;
        // With no branch around them, the loads of the mask are in flight together.
        const long place =
            head.mask + queries[lower] * p.mask.row + min(key, end - 1) * p.mask.column;
        if (SCORES_FIRST) scores[i] = score_of(scores[i], scale, softcap, mask, place);
        if (key >= seen[lower] || (HAS_WINDOW && key < skipped[lower])) scores[i] = -INFINITY;
      }
    }
    weigh(scores, sums, &largest[0], &totals[0], 0, scale);
    weigh(scores, sums, &largest[1], &totals[1], 1, scale);
    uint weights[KEYS / 4];
    UNROLL
    for (int i = 0; i < KEYS / 4; ++i) weights[i] = two_results(scores[2 * i], scores[2 * i + 1]);
    multiply(sums, weights, now + BLOCK_BYTES, true);
    // The matrix units truncate as they add, so a long sum is not left to them.
    if (IS_LONG && ((first + KEYS) % 8192 == 0 || first + KEYS >= end)) {
      UNROLL
      for (int lower = 0; lower < 2; ++lower)
        carry_row(carried[lower], sums + 2 * lower, WIDTH / 4, 2, &totals[lower], largest[lower],
                  SCORES_FIRST ? 1 : scale, first < 8192, first + KEYS >= end);
    }
  }
  asm volatile("cp.async.wait_all;" ::: "memory");

  UNROLL
  for (int lower = 0; lower < 2; ++lower) {
    totals[lower] += of_lane_at(1, totals[lower]);
    totals[lower] += of_lane_at(2, totals[lower]);

    ROLLED
    for (int key = max(min(not_finite[0], not_finite[1]) * KEYS, skipped[lower]);
         key < min(not_finite[1] * KEYS, seen[lower]); ++key) {
      if (is_masked(mask, head.mask + queries[lower] * p.mask.row + key * p.mask.column)) continue;
      UNROLL
      for (int i = 0; i < WIDTH / 2; ++i) {
        const int column = i / 4 * 8 + lane % 4 * 2 + i % 2;
        if (i / 2 % 2 == lower && column < p.value_depth)
          sums[i] += if_not_finite(v, key * p.v.row + column);
      }
    }
  }
  UNROLL
  for (int i = 0; i < WIDTH / 2; ++i)
    sums[i] = totals[i / 2 % 2] == 0 ? 0 : sums[i] * (1 / totals[i / 2 % 2]);
  const Target target = {out + (head.out + top * p.out.row) * 2,
                         0,
                         p.out.row,
                         1,
                         0,
                         0,
                         1,
                         0,
                         min(p.queries - top, (long)TILE_M),
                         p.value_depth};
  store_fragments(&target, sums, warp * 16, 0);
}
