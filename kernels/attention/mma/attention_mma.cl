// Attention by mma.sync, for 16-bit heads of at most DEPTH.
//
// Each of eight warps keeps 16 rows' queries in registers. Blocks of keys and values come in by
// cp.async, as boxes of 64 columns with a line for each key.
#include "attention/mma/attention_rows.cl"

#define BOX_BYTES (KEYS * LINE_BYTES)
#define KEY_BYTES (DEPTH / LINE * BOX_BYTES)
#define STAGE_BYTES (KEY_BYTES + WIDTH / LINE * BOX_BYTES)

// Where a block keeps the 16 bytes numbered `chunk` of a key, permuted over the banks.
INLINE uint chunk_offset(const uint key, const uint chunk) {
  return chunk / 8 * BOX_BYTES + key * LINE_BYTES + (chunk % 8 ^ key % 8) * 16;
}

// Past an edge, cp.async reads nothing and writes zeros.
INLINE void fetch_block(const int width, const uint to, global const uchar* from, const long stride,
                        const int keys, const int columns) {
  const int chunk = get_local_id(0) % (width / 8), key = get_local_id(0) / (width / 8);
  const int bytes = 2 * clamp(columns - chunk * 8, 0, 8);
  from += key * stride * 2 + chunk * 16;
  UNROLL
  for (int i = 0; i < KEYS; i += GROUP / (width / 8)) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                     to + chunk_offset(key, chunk) + i * LINE_BYTES),
                 "l"((ulong)(from + i * stride * 2)), "r"(key + i < keys ? bytes : 0)
                 : "memory");
  }
}

INLINE void fetch_stage(const uint to, const AttentionArguments* p, global const uchar* k,
                        global const uchar* v, const int first, const int columns) {
  fetch_block(DEPTH, to, k + first * p->k.row * 2, p->k.row, p->keys - first, p->depth);
  fetch_block(WIDTH, to + KEY_BYTES, v + first * p->v.row * 2, p->v.row, p->keys - first, columns);
}

// sums = a @ keys', or sums += a @ values.
INLINE void multiply(float* sums, uint* a, const uint block, const bool of_values) {
  const uint lane = get_local_id(0) % 32;
  UNROLL
  for (int i = 0; i < SCORES && !of_values; ++i) sums[i] = 0;
  UNROLL
  for (int i = 0; i < KEYS / 16 * ((of_values ? WIDTH : DEPTH) / 16); ++i) {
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

KERNEL void attention_mma(ATTENTION_PARAMETERS TILE_PARAMETERS) {
  AttentionArguments p = given;
  Tiling tiling = given_tiling;
  local uchar memory[2 * STAGE_BYTES] __attribute__((aligned(128)));
  local int not_finite[2];
  local Tile kept_tile;
  const Tile tile = tile_of(&p, &tiling, get_group_id(0));
  if (get_local_id(0) == 0) not_finite[0] = INT_MAX, not_finite[1] = 0, kept_tile = tile;
  Walk walk = walk_of(&p, &tiling, tile, survey);
  int2 next = next_block(&walk, &p);
  k += start_of(p.k, tile.batch, tile.shared_head) * 2;
  global const uchar* const own_v =
      v + (start_of(p.v, tile.batch, tile.shared_head) + tile.left) * 2;
  fetch_stage((uint)(size_t)memory, &p, k, own_v, next.x, p.value_depth - tile.left);

  uint own_q[DEPTH / 4];
  UNROLL
  for (int i = 0; i < DEPTH / 4; ++i) {
    const int column = i / 2 * 8 + get_local_id(0) % 4 * 2;
    const long place = start_of_row(p.q, tile, own_row(&p, tile, i % 2)) + column;
    own_q[i] = column + 1 < p.depth ? load_pack(IN, 2, q, place).words[0]
               : column < p.depth   ? load_pack(IN, 1, q, place).words[0]
                                    : 0;
  }
  float sums[SUMS];
  volatile float carried[2 * CARRIED];  // in memory
  Softmax softmax;
  start_softmax(&softmax, sums);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint stage = 0;; stage = STAGE_BYTES - stage) {
    const int2 block = next;
    asm volatile("cp.async.wait_all;" ::: "memory");
    if ((block.y & HIDES) && keep_finite(memory + stage + KEY_BYTES) && NOTED_TO(block.y) > 0)
      note_not_finite(not_finite, block.x);
    barrier(CLK_LOCAL_MEM_FENCE);  // this block is whole, and nobody still reads the other
    if (!(block.y & ENDS_TASK)) {
      next = next_block(&walk, &p);
      fetch_stage((uint)(size_t)memory + STAGE_BYTES - stage, &p, k, own_v, next.x,
                  p.value_depth - tile.left);
    }
    float scores[SCORES], largest[2] = {softmax.largest[0], softmax.largest[1]}, totals[2];
    uint weights[SCORES / 2];
    multiply(scores, own_q, (uint)(size_t)memory + stage, false);
    weigh_block(scores, largest, totals, &p, &kept_tile, block, mask, scale, softcap);
    fade_sums(&softmax, sums, largest, totals, scale);
    round_weights(weights, scores);
    multiply(sums, weights, (uint)(size_t)memory + stage + KEY_BYTES, true);
    carry_sums(&softmax, sums, carried, block.y & ENDS_TASK, scale);
    if (block.y & ENDS_TASK) break;
  }
  softmax.not_finite = (int2)(not_finite[0], not_finite[1] > 0 ? not_finite[1] - 1 + KEYS : 0);
  store_rows(&softmax, sums, &p, kept_tile, out, v, mask, partials, scale);
}
