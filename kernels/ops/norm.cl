// l2norm and l2_normalize (NORMALIZES), from type IN to type OUT.
//
// A work-group is cut into slots, one for each iteration of `kept`, and each slot into `lanes` that
// share its reduced elements. A load takes VECTOR elements: of neighbouring norms if ACROSS, else
// of one norm. Where norms are too few to fill the device, `parts` groups share each, and the
// kernel runs twice: first to write partial sums, and then to join them and finish.
#include "ops/nest.cl"
#include "ops/square_sum.cl"

#define WIDTH (ACROSS ? VECTOR : 1)
#define WRITES_PARTIALS 1
#define READS_PARTIALS 2

SHARED typedef struct {
  Offsets origin;
  long lanes;
  long parts;
  long stage;
  long tail;        // contiguous elements after the last whole vector, if not ACROSS
  long out_stride;  // between the norms of one vector
  long epsilon_exponent;
} NormArguments;

// The iterations of the reduced nest that a work-item runs: four at a time, `lanes` apart.
typedef struct {
  long first;
  long step;
  long end;
  int lanes;
  int tail;
} Walk;

// Four packs are worked on in sets of values of one norm: a pack each, or one value from each pack.
#define BY_PACK (!ACROSS && VECTOR > 1)
#define SETS (BY_PACK ? 4 : VECTOR)
#define SET_SIZE (BY_PACK ? VECTOR : 4)

INLINE void load_four(Pack* packs, global const uchar* x, const Nest* reduced, const Walk walk,
                      const long iteration) {
  UNROLL
  for (int i = 0; i < 4; ++i) {
    const long own = iteration + i * walk.lanes;
    packs[i] = zero_pack();
    if (own < walk.end)
      packs[i] = load_pack(IN, VECTOR, x, offsets_of(REDUCED_DEPTH, reduced, own).from);
  }
}

INLINE void unpack_set(real* values, const Pack* packs, const int set) {
  UNROLL
  for (int i = 0; i < SET_SIZE; ++i)
    values[i] = value_at(IN, packs[BY_PACK ? set : i], BY_PACK ? i : set);
}

INLINE void sum_squares(SquareSum* totals, global const uchar* x, const Nest* reduced,
                        const Walk walk) {
  real values[SET_SIZE];
  ROLLED
  for (long iteration = walk.first; iteration < walk.end; iteration += walk.step) {
    Pack packs[4];
    load_four(packs, x, reduced, walk, iteration);
    UNROLL
    for (int set = 0; set < SETS; ++set) {
      unpack_set(values, packs, set);
      add_squares(SET_SIZE, BYTES(OUT) == 2 ? 8 : 4, &totals[set % WIDTH], values);
    }
  }
  ROLLED
  for (int i = 0; i < walk.tail; ++i) {
    values[0] = load_value(IN, x, walk.end * VECTOR + i);
    add_squares(1, 1, &totals[0], values);
  }
}

INLINE void divide(global uchar* out, global const uchar* x, const Nest* reduced, const Walk walk,
                   const Divisor* divisors) {
  real values[SET_SIZE];
  ROLLED
  for (long iteration = walk.first; iteration < walk.end; iteration += walk.step) {
    Pack packs[4], results[4] = {zero_pack(), zero_pack(), zero_pack(), zero_pack()};
    load_four(packs, x, reduced, walk, iteration);
    UNROLL
    for (int set = 0; set < SETS; ++set) {
      unpack_set(values, packs, set);
      divide_values(SET_SIZE, values, divisors[set % WIDTH], BYTES(OUT) > 2);
      UNROLL
      for (int i = 0; i < SET_SIZE; ++i)
        set_value(OUT, &results[BY_PACK ? set : i], BY_PACK ? i : set, values[i]);
    }
    UNROLL
    for (int i = 0; i < 4; ++i) {
      const long own = iteration + i * walk.lanes;
      if (own < walk.end)
        store_pack(OUT, VECTOR, out, offsets_of(REDUCED_DEPTH, reduced, own).to, results[i]);
    }
  }
  ROLLED
  for (int i = 0; i < walk.tail; ++i) {
    values[0] = load_value(IN, x, walk.end * VECTOR + i);
    divide_values(1, values, divisors[0], true);
    store_value(OUT, out, walk.end * VECTOR + i, values[0]);
  }
}

// Leaves the sums of all a slot's lanes in each of them. Lanes are `pitch` work-items apart.
INLINE void join_lanes(SquareSum* totals, local SquareSum* scratch, const int lane, const int lanes,
                       const int pitch) {
  const int self = get_local_id(0);
  UNROLL
  for (int v = 0; v < WIDTH; ++v) scratch[v * GROUP + self] = totals[v];
  ROLLED
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int v = 0; v < WIDTH && lane < distance; ++v) {
      scratch[v * GROUP + self] =
          joined(scratch[v * GROUP + self], scratch[v * GROUP + self + distance * pitch]);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL
  for (int v = 0; v < WIDTH; ++v) totals[v] = scratch[v * GROUP + self - lane * pitch];
}

KERNEL void norm(global uchar* out, global const uchar* x, global SquareSum* partials,
                 const Nest kept, const Nest reduced, const NormArguments launch,
                 const real epsilon) {
  local SquareSum scratch[WIDTH * GROUP];
  const int self = get_local_id(0), lanes = launch.lanes, slots = GROUP / lanes;
  const int lane = ACROSS ? self / slots : self % lanes;
  long part = get_group_id(0);
  const long slot = take_digit(&part, CEIL_DIV(kept.size, slots)) * slots +
                    (ACROSS ? self % slots : self / lanes);
  const bool exists = slot < kept.size;
  const Offsets at = offsets_of(KEPT_DEPTH, &kept, exists ? slot : 0);
  x += (launch.origin.from + at.from) * BYTES(IN);
  out += (launch.origin.to + at.to) * BYTES(OUT);
  const Walk walk = {part * 4 * lanes + lane, launch.parts * 4 * lanes, exists ? reduced.size : 0,
                     lanes, !ACROSS && exists && part == 0 && lane == 0 ? launch.tail : 0};

  SquareSum totals[WIDTH];
  UNROLL
  for (int v = 0; v < WIDTH; ++v) totals[v] = no_squares();
  if (launch.stage == READS_PARTIALS) {
    ROLLED
    for (long other = lane; exists && other < launch.parts; other += lanes) {
      UNROLL
      for (int v = 0; v < WIDTH; ++v) {
        totals[v] = joined(totals[v], partials[(other * WIDTH + v) * kept.size + slot]);
      }
    }
  } else {
    sum_squares(totals, x, &reduced, walk);
  }
  join_lanes(totals, scratch, lane, lanes, ACROSS ? slots : 1);

  if (NORMALIZES && launch.stage != WRITES_PARTIALS) {
    Divisor divisors[WIDTH];
    UNROLL
    for (int v = 0; v < WIDTH; ++v)
      divisors[v] = divisor_of(totals[v], epsilon, launch.epsilon_exponent);
    divide(out, x, &reduced, walk, divisors);
  } else if (exists && lane == 0) {
    for (int v = 0; v < WIDTH; ++v) {
      const SquareSum total = scratch[v * GROUP + self];
      if (launch.stage == WRITES_PARTIALS) {
        partials[(part * WIDTH + v) * kept.size + slot] = total;
      } else {
        store_value(OUT, out, v * launch.out_stride, root(total));
      }
    }
  }
}
