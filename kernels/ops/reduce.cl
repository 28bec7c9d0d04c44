// Reduces a formula's values, as FOLD says.
//
// A work-group is cut into slots, and each slot into `lanes` that share its terms. If ALONG, a
// vector is terms of one result, and else a term of each of VECTOR results. With several `splits`,
// each leaves its results `results` after the last one's. With WHOLE_ROWS, a vector has all the
// terms of a result, and a work-item takes VISITS of those alone.
#include "ops/formula.cl"
#include "runtime/lanes.cl"

#define SUM 1
#define PRODUCT 2
#define LARGEST 3
#define WIDTH (ALONG ? 1 : VECTOR)
#define IDENTITY (FOLD == SUM ? 0 : FOLD == PRODUCT ? 1 : FOLD == LARGEST ? LOWEST : HIGHEST)

SHARED typedef struct {
  long results;
  long terms;
  long lanes;
  long splits;
} ReduceArguments;

INLINE Value folded(const Value a, const Value b) {
  if (FOLD == PRODUCT) return IS_INTEGER(TYPE) ? (Value)((ulong)a * (ulong)b) : a * b;
  return FOLD == SUM ? plus(a, b) : FOLD == LARGEST ? op_maximum(a, b, 0) : op_minimum(a, b, 0);
}

DEFINE_JOINED_LANES(Value, folded)

INLINE void fold_into(Value* total, Value* error, const Value term) {
  if (FOLD == SUM) add_value(total, error, term);
  if (FOLD != SUM) *total = folded(*total, term);
}

#define RESULT(operand) (operand - (OPERANDS - RESULTS))
#define TAKE(operand, type, access, value) \
  terms[RESULT(operand)][v % WIDTH] =      \
      v < WIDTH ? value : folded(terms[RESULT(operand)][v % WIDTH], value);
#define STORE(operand, type, access, value)                                               \
  {                                                                                       \
    Pack pack = zero_pack();                                                              \
    const Value total = totals[RESULT(operand)][v];                                       \
    encode(type, &pack, 0, AVERAGES ? (Value)(total / divisor) : total);                  \
    store_pack(type, 1, memory_##operand,                                                 \
               place_of(&walk, operand, SCATTERED, ALONG ? result* p.terms : result, v) + \
                   split * p.results,                                                     \
               pack);                                                                     \
  }

KERNEL void reduce(FORMULA_PARAMETERS, const ReduceArguments p, const real divisor) {
#if WHOLE_ROWS
  const long own = get_group_id(0) * (long)(VISITS * GROUP) + get_local_id(0), split = 0;
  Pack packs[VISITS][OPERANDS];
  UNROLL
  for (int i = 0; i < VISITS; ++i) {
    const long visit = min(own + i * GROUP, p.results - 1) * VECTOR;
    INPUTS(LOAD_INPUT)
  }
  UNROLL
  for (int i = 0; i < VISITS; ++i) {
    Value terms[RESULTS][1];
    UNROLL
    for (int v = 0; v < VECTOR; ++v) {
      EVALUATE
      OUTPUTS(TAKE)
    }
    const long result = own + i * GROUP, v = 0;
    Value(*const totals)[1] = terms;
    if (result < p.results) {
      OUTPUTS(STORE)
    }
  }
#else
  local Value scratch[GROUP];
  const int self = get_local_id(0), lanes = p.lanes, slots = GROUP / lanes;
  const int lane = ALONG ? self % lanes : self / slots, pitch = ALONG ? 1 : slots;
  long block = get_group_id(0);
  const long split = take_digit(&block, p.splits);
  const long result = (block * slots + (ALONG ? self / lanes : self % slots)) * WIDTH;
  const long end = result >= p.results ? 0 : ALONG ? p.terms / VECTOR : p.terms;

  Value totals[RESULTS][WIDTH];
  Value errors[RESULTS][WIDTH];
  UNROLL
  for (int j = 0; j < RESULTS * WIDTH; ++j) {
    totals[j / WIDTH][j % WIDTH] = IDENTITY;
    errors[j / WIDTH][j % WIDTH] = 0;
  }
  ROLLED
  for (long first = split * lanes * VISITS + lane; first < end;
       first += p.splits * lanes * VISITS) {
    Pack packs[VISITS][OPERANDS];
    UNROLL
    for (int i = 0; i < VISITS; ++i) {
      const long term = first + i * lanes < end ? first + i * lanes : first;
      const long visit = ALONG ? result * p.terms + term * VECTOR : term * p.results + result;
      INPUTS(LOAD_INPUT)
    }
    UNROLL
    for (int i = 0; i < VISITS; ++i) {
      Value terms[RESULTS][WIDTH];
      UNROLL
      for (int v = 0; v < VECTOR; ++v) {
        EVALUATE
        OUTPUTS(TAKE)
      }
      UNROLL
      for (int j = 0; j < RESULTS * WIDTH; ++j) {
        fold_into(&totals[j / WIDTH][j % WIDTH], &errors[j / WIDTH][j % WIDTH],
                  first + i * lanes < end ? terms[j / WIDTH][j % WIDTH] : IDENTITY);
      }
    }
  }

  UNROLL
  for (int j = 0; j < RESULTS * WIDTH; ++j) {
    Value total = totals[j / WIDTH][j % WIDTH];
    if (FOLD == SUM) total = corrected(total, errors[j / WIDTH][j % WIDTH]);
    total = joined_lanes(false, scratch, total, lane, lanes, pitch);
    if (j + 1 < RESULTS * WIDTH) barrier(CLK_LOCAL_MEM_FENCE);
    totals[j / WIDTH][j % WIDTH] = total;
  }
  UNROLL
  for (int v = 0; v < WIDTH; ++v) {
    if (lane == 0 && end > 0) {
      OUTPUTS(STORE)
    }
  }
#endif
}
