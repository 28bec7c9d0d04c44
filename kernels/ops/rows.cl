// Reduces rows of type TYPE, as OPERATION says.
//
// A work-group is cut into slots, and each slot into `lanes`. A lane takes PACKS loads of each of
// its rows at a time, and sums them up in a Summary; the lanes' are then joined. A load has VECTOR
// elements of one row, or if ACROSS, one of each of so many. Short rows come several ROWS to a
// slot, and with ONE_LANE a slot has only that. If a slot HOLDS its rows in registers, they are
// read once.
// A RAGGED row starts and ends anywhere, and its first lanes take what lies outside whole vectors.
//
// Where rows are too few to fill the device, `parts` groups share each. One launch then leaves the
// parts' summaries, and the next starts from them.
// Needs: shuffles
#include "ops/nest.cl"
#include "ops/row_summary.cl"
#include "runtime/lanes.cl"

#ifndef HOLDS
#define HOLDS 0
#endif
#ifndef RAGGED
#define RAGGED 0
#endif
#ifndef ONE_LANE
#define ONE_LANE 0
#endif

SHARED typedef struct {
  Offsets origin;
  long weight_origin;
  long bias_origin;
  long length;  // of a row, or 0 if only summaries are read; the strides are of loads
  long out_stride;
  long x_stride;
  long weight_stride;
  long bias_stride;
  long next_out;  // between the lone results of a load's rows
  long rows_are_nearer;
  long epsilon_exponent;
  long lane_bits;  // the logarithm of the lanes
  long parts;
  long summaries_given;  // for each row; with none, x is read
  long leaves_summaries;
} RowArguments;

DEFINE_JOINED_LANES(Summary, both)

// A lane's PACKS loads from the one numbered `first`, of which `loaded` lie in the row.
typedef struct {
  long first;
  int loaded;
  int lanes;
} Chunk;

INLINE Chunk chunk_from(const long first, const long end, const int lane_bits) {
  const int lanes = 1 << lane_bits;
  const int left = HOLDS ? (int)end - (int)first : (int)min(end - first, (long)PACKS * lanes);
  return (Chunk){first, clamp((left + lanes - 1) >> lane_bits, 0, PACKS), lanes};
}

// In bytes, from one of a chunk's loads to the next. The vectors of a row are always contiguous.
INLINE long pack_stride(const Chunk chunk, const long stride) {
  return RUN > 1 ? chunk.lanes * RUN * BYTES(TYPE) : chunk.lanes * stride * BYTES(TYPE);
}

// In bytes, from load i to the next. Past the row's end, its last pack is read again, so that no
// load needs a branch, which would let the compiler wait for each load before it starts the next.
INLINE long step_after(const int i, const Chunk chunk, const long stride) {
  return i + 1 < chunk.loaded ? pack_stride(chunk, stride) : 0;
}

INLINE void load_packs(Pack* packs, global const uchar* x, const Offsets* at, const long stride,
                       const Chunk chunk) {
  UNROLL
  for (int i = 0; i < LOADS; ++i) packs[i] = zero_pack();
  if (chunk.loaded > 0) {
    UNROLL
    for (int r = 0; r < ROWS; ++r) {
      global const uchar* from = x + (at[r].from + chunk.first * stride) * BYTES(TYPE);
      UNROLL
      for (int i = 0; i < PACKS; ++i) {
        packs[r * PACKS + i] = load_pack(TYPE, VECTOR, from, 0);
        from += step_after(i, chunk, stride);
      }
    }
  }
#ifdef PADDING
  Pack padding = zero_pack();
  UNROLL
  for (int v = 0; v < VECTOR; ++v) set_value(TYPE, &padding, v, PADDING);
  UNROLL
  for (int i = 0; i < LOADS; ++i) {
    UNROLL
    for (int word = 0; word < CEIL_DIV(VECTOR * BYTES(TYPE), 4); ++word)
      packs[i].words[word] = i % PACKS < chunk.loaded ? packs[i].words[word] : padding.words[word];
  }
#endif
}

INLINE void unpack(real* values, const Pack* packs, const int set) {
  UNROLL
  for (int i = 0; i < COUNT; ++i)
    values[i] = value_at(TYPE, packs[set / WIDTH * PACKS + i / RUN], set % WIDTH + i % RUN);
}

INLINE void apply_factor(const bool adds, real (*values)[COUNT], global const uchar* factor,
                         const long stride, const Chunk chunk) {
  factor += chunk.first * stride * BYTES(TYPE);
  UNROLL
  for (int i = 0; i < PACKS; ++i) {
    const Pack pack = RAGGED ? zero_pack() : load_pack(TYPE, RUN, factor, 0);
    UNROLL
    for (int j = 0; j < SETS * RUN; ++j) {
      real* const value = &values[j / RUN][i * RUN + j % RUN];
      const real by = RAGGED ? load_value(TYPE, factor, j) : value_at(TYPE, pack, j % RUN);
      *value = adds ? *value + by : *value * by;
    }
    factor += step_after(i, chunk, stride);
  }
}

INLINE void store_row(global uchar* out, real (*values)[COUNT], const long stride,
                      const Chunk chunk) {
  out += chunk.first * stride * BYTES(TYPE);
  UNROLL
  for (int i = 0; i < PACKS; ++i) {
    Pack pack = zero_pack();
    UNROLL
    for (int v = 0; v < VECTOR; ++v)
      set_value(TYPE, &pack, v, values[v % WIDTH][i * RUN + v % RUN]);
    if (i < chunk.loaded) store_pack(TYPE, VECTOR, out, 0, pack);
    out += pack_stride(chunk, stride);
  }
}

KERNEL void rows(global uchar* out, global const uchar* x, global const uchar* weight,
                 global const uchar* bias, global const Summary* given, global Summary* left,
                 const Nest nest, const RowArguments arguments, const real epsilon,
                 const real gain) {
  RowArguments p = arguments;
  if (ONE_LANE) p.lane_bits = 0;
  if (HOLDS) p.parts = 1, p.summaries_given = p.leaves_summaries = 0;
  const int self = get_local_id(0), lane_bits = p.lane_bits, lanes = 1 << lane_bits;
  const int slots = GROUP >> lane_bits;
  const int lane = p.rows_are_nearer ? (self << lane_bits) / GROUP : self & (lanes - 1);
  long block = get_group_id(0), part = 0;
  if (p.parts > 1) {
    part = block;
    block = take_digit(&part, CEIL_DIV(nest.size, ROWS * slots));
  }
  const long row =
      block * ROWS * slots + (p.rows_are_nearer ? self & (slots - 1) : self >> lane_bits);
  Offsets at[ROWS];
  UNROLL
  for (int r = 0; r < ROWS; ++r) {
    // A row past the last repeats the lane's own first, which in place nobody else writes.
    const Offsets own = offsets_of(
        DEPTH, &nest, row + r * slots < nest.size ? row + r * slots : min(row, nest.size - 1));
    at[r].to = own.to + p.origin.to;
    at[r].from = own.from + p.origin.from;
  }
  const int head = RAGGED ? -at[0].from & (VECTOR - 1) : 0;
  weight += (p.weight_origin + head) * BYTES(TYPE);
  bias += (p.bias_origin + head) * BYTES(TYPE);
  const long begin = part * PACKS * lanes + lane, step = p.parts * PACKS * lanes;
  const long end = row >= nest.size ? 0 : max(p.length - head, 0L) / RUN;
  const long edge = lane < head ? lane : end * VECTOR + lane;
  const bool has_edge = RAGGED && end > 0 && part == 0 && edge < p.length;
  const real edge_value = has_edge ? load_value(TYPE, x, at[0].from + edge) : 0;
  at[0].from += head;
  if (WRITES_ROWS) at[0].to += head;

  Pack packs[LOADS];
  real values[SETS][COUNT];
  Summary summaries[SETS];
  UNROLL
  for (int set = 0; set < SETS; ++set) summaries[set] = nothing();
  ROLLED
  for (long other = lane; other < p.summaries_given; other += lanes) {
    UNROLL
    for (int set = 0; set < SETS; ++set) {
      const long own = min(row + set / WIDTH * slots, nest.size - 1);
      summaries[set] = both(summaries[set], given[(other * WIDTH + set % WIDTH) * nest.size + own]);
    }
  }
  long first = begin;
  ROLLED
  for (; HOLDS || first < end; first += step) {
    if (p.summaries_given > 0) continue;
    const Chunk chunk = chunk_from(first, end, lane_bits);
    load_packs(packs, x, at, p.x_stride, chunk);
    UNROLL
    for (int set = 0; set < SETS; ++set) {
      unpack(values[set], packs, set);
      take(&summaries[set], values[set], chunk.loaded, head + first * RUN, lanes);
    }
    if (HOLDS) break;
  }

  Summary whole[SETS];
#if !ONE_LANE
  local Summary scratch[GROUP];
#endif
  UNROLL
  for (int set = 0; set < SETS; ++set) {
    whole[set] = summaries[set];
    if (has_edge && p.summaries_given == 0) whole[set] = both(whole[set], of_one(edge_value, edge));
#if !ONE_LANE
    whole[set] =
        joined_lanes(WRITES_ROWS, scratch, whole[set], lane, lanes, p.rows_are_nearer ? slots : 1);
    if (set + 1 < SETS) barrier(CLK_LOCAL_MEM_FENCE);
#endif
  }
  Scaling scalings[SETS];
  UNROLL
  for (int set = 0; set < SETS; ++set) {
    const long own = row + set / WIDTH * slots;
    if (lane == 0 && own < nest.size) {
      if (p.leaves_summaries) left[(part * WIDTH + set % WIDTH) * nest.size + own] = whole[set];
      if (!p.leaves_summaries)
        store_lone_result(out, at[set / WIDTH].to + set % WIDTH * p.next_out, whole[set]);
    }
    set_scaling(&scalings[set], whole[set], epsilon, p.epsilon_exponent, gain);
  }

  if (has_edge && WRITES_ROWS && !p.leaves_summaries) {
    real alone[COUNT] = {edge_value};
    scale(alone, &scalings[0]);
    if (HAS_WEIGHT) alone[0] *= load_value(TYPE, weight, edge - head);
    if (HAS_BIAS) alone[0] += load_value(TYPE, bias, edge - head);
    store_value(TYPE, out, at[0].to - head + edge, alone[0]);
  }
  // Backwards, since the last that was read is the likeliest to be in a cache.
  if (!HOLDS) first -= step;
  ROLLED
  for (; WRITES_ROWS && !p.leaves_summaries && first >= begin && first < end; first -= step) {
    const Chunk chunk = chunk_from(first, end, lane_bits);
    if (!HOLDS) load_packs(packs, x, at, p.x_stride, chunk);
    UNROLL
    for (int set = 0; set < SETS; ++set) {
#if HOLDS && OPERATION == SOFTMAX
      const real factor = EXP(summaries[set].largest - scalings[set].shift) * scalings[set].factor;
      UNROLL
      for (int i = 0; i < COUNT; ++i) values[set][i] *= factor;
#else
      unpack(values[set], packs, set);
      scale(values[set], &scalings[set]);
#endif
    }
    if (HAS_WEIGHT) apply_factor(false, values, weight, p.weight_stride, chunk);
    if (HAS_BIAS) apply_factor(true, values, bias, p.bias_stride, chunk);
    UNROLL
    for (int r = 0; r < ROWS; ++r) {
      if (row + r * slots < nest.size)
        store_row(out + at[r].to * BYTES(TYPE), values + r * WIDTH, p.out_stride, chunk);
    }
    if (HOLDS) break;
  }
}
