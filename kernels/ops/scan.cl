// Running sums of a formula's values.
//
// A work-group is cut into slots, one for each line, and each slot into `lanes` that take
// ITERATIONS vectors in a row. A long line is cut into `splits` of `split_length` vectors. A first
// launch then only leaves their TOTALS, and a second RESUMES from those.
#include "ops/totals.cl"

SHARED typedef struct {
  long lines;
  long terms;
  long lanes;
  long splits;
  long split_length;
} ScanArguments;

// Adds to a sum that may have very many terms.
INLINE void add_total(Total* sum, Total* error, const Total term) {
#if IS_REAL_SUM
  real sums[2] = {sum->x, sum->y}, errors[2] = {error->x, error->y};
  add_steadily(&sums[0], &errors[0], term.x);
  add_steadily(&sums[1], &errors[1], term.y);
  *sum = (Total)(sums[0], sums[1]);
  *error = (Total)(errors[0], errors[1]);
#else
  *sum = both(*sum, term);
#endif
}

// Returns the sum over the earlier lanes, and sets `all` to that over every lane.
INLINE Total sum_before(local Total* scratch, Total own, Total* all, const int lane,
                        const int lanes, const int pitch) {
  int self = get_local_id(0);
  ROLLED
  for (int distance = 1; distance < lanes; distance *= 2) {
    scratch[self] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane >= distance) own = both(scratch[self - distance * pitch], own);
    self ^= GROUP;
  }
  scratch[self] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  *all = scratch[self + (lanes - 1 - lane) * pitch];
  own = lane == 0 ? total_of(0) : scratch[self - pitch];
  barrier(CLK_LOCAL_MEM_FENCE);
  return own;
}

#if IS_REAL_SUM
#define PLAIN(total) (total).x
#else
#define PLAIN(total) (total)
#endif
#define TAKE(operand, type, access, value)            \
  own = is_inside ? both(own, total_of(value)) : own; \
  sums[i][v] = PLAIN(own);
#define RETAKE(operand, type, access, value) \
  own = both(own, total_of(value));          \
  sums[i][v] = value_of(both(before, own));
#define KEEP(operand, type, access, value) \
  encode(type, &packs[i][operand], v, plus(base, sums[i][v]));
#define ITERATION(term) (ALONG ? line * p.terms + (term)*VECTOR : (term)*p.lines + line)

KERNEL void scan(FORMULA_PARAMETERS, global Total* totals, const ScanArguments p) {
  local Total scratch[2 * GROUP];
  const int self = get_local_id(0), lanes = p.lanes, slots = GROUP / lanes;
  const int lane = ALONG ? self % lanes : self / slots, pitch = ALONG ? 1 : slots;
  long block = get_group_id(0);
  const long split = take_digit(&block, p.splits), begin = split * p.split_length;
  const long line = block * slots + (ALONG ? self / lanes : self % slots);
  const long end = line < p.lines ? p.terms / VECTOR : 0;

  Total carry = total_of(0), error = carry, all;
#if RESUMES
  for (long earlier = lane; earlier < split && end > 0; earlier += lanes)
    add_total(&carry, &error, totals[earlier * p.lines + line]);
  sum_before(scratch, carry, &carry, lane, lanes, pitch);
  error = total_of(0);
#endif
  ROLLED
  for (long first = begin; first < begin + p.split_length; first += lanes * ITERATIONS) {
    // A total may take its terms in any order, so it takes the one that reads memory best.
    const long term = first + (TOTALS ? lane : lane * ITERATIONS), step = TOTALS ? lanes : 1;
    Pack packs[ITERATIONS][OPERANDS];
    UNROLL
    for (int i = 0; i < ITERATIONS; ++i) {
      // Past the end nothing is read: in place, any element may be another work-item's to write.
      const long iteration = ITERATION(term + i * step);
      INPUTS(CLEAR_PACK)
      if (term + i * step < end) {
        INPUTS(LOAD_INPUT)
      }
    }
    Total own = total_of(0);
    Value sums[ITERATIONS][VECTOR];
    UNROLL
    for (int i = 0; i < ITERATIONS; ++i) {
      const bool is_inside = term + i * step < end;
      UNROLL
      for (int v = 0; v < VECTOR; ++v) {
        EVALUATE
        OUTPUTS(TAKE)
      }
    }
#if TOTALS
    add_total(&carry, &error, own);
#else
    const Total before = both(carry, sum_before(scratch, own, &all, lane, lanes, pitch));
    add_total(&carry, &error, all);
    Value base = PLAIN(before);
#if IS_REAL_SUM
    // After an overflow, the lane reads its terms again, which it alone is about to overwrite.
    if (!isfinite(base) || !isfinite(own.x)) {
      base = 0;
      own = total_of(0);
      UNROLL
      for (int i = 0; i < ITERATIONS; ++i) {
        const long iteration = ITERATION(term + i);
        INPUTS(CLEAR_PACK)
        if (term + i < end) {
          INPUTS(LOAD_INPUT)
        }
        UNROLL
        for (int v = 0; v < VECTOR; ++v) {
          EVALUATE
          OUTPUTS(RETAKE)
        }
      }
    }
#endif
    UNROLL
    for (int i = 0; i < ITERATIONS; ++i) {
      const long iteration = ITERATION(term + i);
      OUTPUTS(CLEAR_PACK)
      UNROLL
      for (int v = 0; v < VECTOR; ++v) {
        OUTPUTS(KEEP)
      }
      if (term + i < end) {
        OUTPUTS(STORE_OUTPUT)
      }
    }
#endif
  }
#if TOTALS
  sum_before(scratch, carry, &all, lane, lanes, pitch);
  if (lane == 0 && end > 0) totals[split * p.lines + line] = all;
#endif
}
