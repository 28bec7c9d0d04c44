// Reduces a formula's values, as FOLD says.
//
// A work-group is cut into slots, and each slot into `lanes` that share its terms. If ALONG, a
// vector is terms of one result, and else a term of each of VECTOR results. With WHOLE_ROWS, a
// vector has all the terms of a result, and a work-item takes ITERATIONS of those alone.
//
// With several `splits`, each LEAVES its Totals `results` after the last one's, and a launch that
// JOINS has those as its inputs. FormulaProblem explains SUMS_SQUARES.
// Needs: shuffles
#include "ops/totals.cl"
#include "runtime/lanes.cl"

#define WIDTH (ALONG ? 1 : VECTOR)
#define SUMS (RESULTS * WIDTH)  // that a lane has

SHARED typedef struct {
  long results;
  long terms;
  long lanes;
  long splits;
} ReduceArguments;

DEFINE_JOINED_LANES(Total, both)

// Sum number j is of the formula's result j / WIDTH.
INLINE bool is_of_squares(const int j) { return SUMS_SQUARES && j / WIDTH == RESULTS - 1; }

// Folds in the value of this `number`. A product leaves its exponent aside after every four.
INLINE void fold_in(Value* folding, int* exponent, const int number, const Value value) {
  *folding = folded(*folding, value);
#if IS_REAL_PRODUCT
  if (number % 4 == 3) *folding = fraction_of(*folding, exponent);
#endif
}

INLINE void take(Value* term, int* exponent, const int number, Value value) {
#if IS_REAL_PRODUCT
  value = fraction_of(value, exponent);
#endif
  if (number == 0) *term = value;
  if (number > 0) fold_in(term, exponent, number, value);
}

INLINE Total lane_total(const int j, const Value value, const long exponent) {
#if IS_REAL_SUM
  return (Total)(value, is_of_squares(j) ? value * SHRINK * SHRINK : value * SHRINK);
#elif IS_REAL_PRODUCT
  return scaled_total(value, exponent);
#else
  return value;
#endif
}

INLINE Value result_of(const Total* totals, const int j, const real divisor) {
#if IS_REAL_SUM
  const bool is_shrunk = !isfinite(totals[SUMS_SQUARES ? SUMS - WIDTH + j % WIDTH : j].x);
  const real sum = is_shrunk ? totals[j].y : totals[j].x, value = AVERAGES ? sum / divisor : sum;
  return !is_shrunk ? value : !SUMS_SQUARES ? value * GROW : is_of_squares(j) ? -value : value;
#else
  return value_of(totals[j]);
#endif
}

#define SUM_OF(operand) ((operand - (OPERANDS - RESULTS)) * WIDTH + v % WIDTH)
#define SCALED_NUMBER(index, value) \
  const Value value = SUMS_SQUARES && index == 0 ? unit : VALUE_OF_BITS(walk.number[index]);
#define TAKE(operand, type, access, value)                              \
  take(&terms[SUM_OF(operand)], &exponents[SUM_OF(operand)], v / WIDTH, \
       SUMS_SQUARES || !shrinks ? value : value * unit);
// Declares the `terms` and `exponents` that the vector in packs[i] brings to each sum.
#define EVALUATE_VECTOR(is_shrunk)                   \
  Value terms[SUMS];                                 \
  int exponents[SUMS] = {0};                         \
  UNROLL                                             \
  for (int v = 0; v < VECTOR; ++v) {                 \
    const bool shrinks = is_shrunk;                  \
    const Value unit = shrinks ? (Value)SHRINK : 1;  \
    INPUTS(INPUT_VALUE)                              \
    NUMBER_VALUES(SCALED_NUMBER) STEPS OUTPUTS(TAKE) \
  }
#define ITERATION(term) (ALONG ? result * p.terms + (term)*VECTOR : (term)*p.results + result)
#define STORE(operand, type, access, value)                                                       \
  {                                                                                               \
    const long place = place_of(&walk, operand, SCATTERED, ALONG ? result * p.terms : result, v); \
    Pack pack = zero_pack();                                                                      \
    encode(type, &pack, 0, result_of(totals, SUM_OF(operand), divisor));                          \
    if (LEAVES)                                                                                   \
      ((global Total*)memory_##operand)[place + split * p.results] = totals[SUM_OF(operand)];     \
    if (!LEAVES) store_pack(type, 1, memory_##operand, place, pack);                              \
  }

#if JOINS
INLINE Total split_total(global const Total* given, const ReduceArguments p, const long split) {
  const Total total = given[min(split, p.terms - 1) * p.results], none = total_of(IDENTITY);
  return split < p.terms ? total : none;
}

INLINE Total two_splits(global const Total* given, const ReduceArguments p, const long first) {
  return both(split_total(given, p, first), split_total(given, p, first + p.lanes));
}

// A lane takes eight, and joins them in pairs, so that a sum does not drift.
INLINE Total total_of_splits(global const Total* given, const ReduceArguments p, const long lane) {
  return both(
      both(two_splits(given, p, lane), two_splits(given, p, lane + 2 * p.lanes)),
      both(two_splits(given, p, lane + 4 * p.lanes), two_splits(given, p, lane + 6 * p.lanes)));
}
#endif
#define JOIN_SPLITS(operand, type, access, value) \
  totals[operand] = total_of_splits(              \
      (global const Total*)memory_##operand + min(result, p.results - 1), p, lane);

KERNEL void reduce(FORMULA_PARAMETERS, const ReduceArguments p, const real divisor) {
  Total totals[SUMS];
#if WHOLE_ROWS
  const long own = get_group_id(0) * (long)(ITERATIONS * GROUP) + get_local_id(0), split = 0;
  Pack packs[ITERATIONS][OPERANDS];
  UNROLL
  for (int i = 0; i < ITERATIONS; ++i) {
    const long iteration = min(own + i * GROUP, p.results - 1) * VECTOR;
    INPUTS(LOAD_INPUT)
  }
  UNROLL
  for (int i = 0; i < ITERATIONS; ++i) {
    EVALUATE_VECTOR(false)
    UNROLL
    for (int j = 0; j < SUMS; ++j) totals[j] = lane_total(j, terms[j], exponents[j]);
#if IS_REAL_SUM
    if (!isfinite(terms[0]) || !isfinite(terms[SUMS - 1])) {
      EVALUATE_VECTOR(true)
      UNROLL
      for (int j = 0; j < SUMS; ++j) totals[j].y = terms[j];
    }
#endif
    const long result = own + i * GROUP;
    const int v = 0;
    if (result < p.results) {
      OUTPUTS(STORE)
    }
  }
#else
  local Total scratch[GROUP];
  const int self = get_local_id(0), lanes = p.lanes, slots = GROUP / lanes;
  const int lane = ALONG ? self % lanes : self / slots, pitch = ALONG ? 1 : slots;
  long block = get_group_id(0);
  const long split = take_digit(&block, p.splits);
  const long result = (block * slots + (ALONG ? self / lanes : self % slots)) * WIDTH;
  const long end = result >= p.results ? 0 : ALONG ? p.terms / VECTOR : p.terms;

#if JOINS
  INPUTS(JOIN_SPLITS)
#else
  Value values[SUMS], errors[SUMS];
  long scales[SUMS];  // a product's exponents
  UNROLL
  for (int j = 0; j < SUMS; ++j) {
    values[j] = IDENTITY;
    errors[j] = 0;
    scales[j] = 0;
  }
  const long begin = split * lanes * ITERATIONS + lane, step = p.splits * lanes * ITERATIONS;
  ROLLED
  for (long first = begin; first < end; first += step) {
    Pack packs[ITERATIONS][OPERANDS];
    UNROLL
    for (int i = 0; i < ITERATIONS; ++i) {
      const long iteration = ITERATION(first + i * lanes < end ? first + i * lanes : first);
      INPUTS(LOAD_INPUT)
    }
    int taken[SUMS] = {0};  // the exponents of this chunk
    UNROLL
    for (int i = 0; i < ITERATIONS; ++i) {
      const bool is_inside = first + i * lanes < end;
      EVALUATE_VECTOR(false)
      UNROLL
      for (int j = 0; j < SUMS; ++j) {
        if (FOLD == SUM) add_value(&values[j], &errors[j], is_inside ? terms[j] : 0);
        if (FOLD != SUM) fold_in(&values[j], &taken[j], i, is_inside ? terms[j] : IDENTITY);
        taken[j] += is_inside ? exponents[j] : 0;
      }
    }
#if IS_REAL_PRODUCT
    UNROLL
    for (int j = 0; j < SUMS; ++j) {
      if (ITERATIONS < 4) values[j] = fraction_of(values[j], &taken[j]);
      scales[j] += taken[j];
    }
#endif
  }
  UNROLL
  for (int j = 0; j < SUMS; ++j)
    totals[j] = lane_total(j, FOLD == SUM ? corrected(values[j], errors[j]) : values[j], scales[j]);

#if IS_REAL_SUM
  // A lane whose sum overflowed goes over its terms again, alone.
  bool is_lost = false;
  UNROLL
  for (int j = 0; j < SUMS; ++j) {
    is_lost |= !isfinite(totals[j].x);
    values[j] = errors[j] = 0;
  }
  const long rescued_end = is_lost ? end : 0;
  ROLLED
  for (long first = begin; first < rescued_end; first += step) {
    ROLLED
    for (long term = first; term < min(first + ITERATIONS * lanes, end); term += lanes) {
      const int i = 0;
      const long iteration = ITERATION(term);
      Pack packs[1][OPERANDS];
      INPUTS(LOAD_INPUT)
      EVALUATE_VECTOR(true)
      UNROLL
      for (int j = 0; j < SUMS; ++j) add_steadily(&values[j], &errors[j], terms[j]);
    }
  }
  UNROLL
  for (int j = 0; j < SUMS; ++j) totals[j].y = is_lost ? values[j] : totals[j].y;
#endif
#endif

  UNROLL
  for (int j = 0; j < SUMS; ++j) {
    totals[j] = joined_lanes(false, scratch, totals[j], lane, lanes, pitch);
    if (j + 1 < SUMS) barrier(CLK_LOCAL_MEM_FENCE);
  }
  UNROLL
  for (int v = 0; v < WIDTH; ++v) {
    if (lane == 0 && end > 0) {
      OUTPUTS(STORE)
    }
  }
#endif
}
