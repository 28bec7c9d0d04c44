// The arithmetic of each OPERATION of rows.cl, on the values of one row that a lane has at a time.
#include "ops/range.cl"
#include "ops/square_sum.cl"

#define RMS_NORM 0
#define SOFTMAX 1
#define LAYER_NORM 2
#define LOG_SOFTMAX 3
#define ARGMAX 4
#define ARGMIN 5
#define L2_NORMALIZE 6
#define L2NORM 7
#define VARIANCE 8

#define SQUARES (OPERATION == RMS_NORM || OPERATION == L2_NORMALIZE || OPERATION == L2NORM)
#define EXPONENTIATES (OPERATION == SOFTMAX || OPERATION == LOG_SOFTMAX)
#define WRITES_ROWS (OPERATION < ARGMAX || OPERATION == L2_NORMALIZE)

#ifndef ACROSS
#define ACROSS 0
#endif

// The host defines LOADS, the count that a lane has in flight.
#define PACKS (LOADS / ROWS)
#define WIDTH (ACROSS ? VECTOR : 1)  // rows in a load
#define RUN (ACROSS ? 1 : VECTOR)    // a row's elements in a load
#define SETS (ROWS * WIDTH)          // a lane's rows
#define COUNT (PACKS * RUN)          // a row's elements that a lane has at a time

// Each operation has a Summary, and `take`, which adds a row's COUNT values to one. Only the first
// `loaded` packs of them exist, and the rest are PADDING if there is any. They start at `place`,
// `lanes` loads apart.
#if SQUARES
#define PADDING 0
#define CHAIN (COUNT < MAX_VALUES ? COUNT : MAX_VALUES)
typedef SquareSum Summary;

INLINE Summary nothing(void) { return no_squares(); }
INLINE Summary both(const Summary a, const Summary b) { return joined(a, b); }

INLINE Summary of_one(real value, const long place) {
  Summary summary = nothing();
  add_squares(1, 1, &summary, &value);
  return summary;
}

INLINE void take(Summary* summary, real* values, const int loaded, const long place,
                 const int lanes) {
  UNROLL
  for (int i = 0; i < COUNT; i += CHAIN)
    add_squares(CHAIN, BYTES(TYPE) == 2 ? 8 : 4, summary, values + i);
}

#elif EXPONENTIATES
#define PADDING -INFINITY
// The sum of exp(x - largest), and what its rounding dropped.
typedef struct {
  real largest;
  real total;
  real error;
} Summary;

// Only NVIDIA's native_exp is known to be right to far more than 16 bits.
#if IS_NVIDIA && !USES_DOUBLE
#define EXP(x) (BYTES(TYPE) == 2 ? native_exp(x) : exp(x))
#else
#define EXP(x) exp(x)
#endif

INLINE Summary nothing(void) {
  const Summary none = {-INFINITY, 0, 0};
  return none;
}

INLINE Summary of_one(const real value, const long place) {
  return (Summary){isnan(value) ? -INFINITY : value,
                   value == -INFINITY ? 0
                   : value < INFINITY ? 1
                                      : NAN,
                   0};
}

INLINE Summary both(const Summary a, const Summary b) {
  const Summary high = a.largest < b.largest ? b : a, low = a.largest < b.largest ? a : b;
  const real factor = low.largest == high.largest ? 1 : EXP(low.largest - high.largest);
  return (Summary){high.largest, high.total + low.total * factor, high.error + low.error * factor};
}

// Leaves the exponentials in place of the values.
INLINE void take(Summary* summary, real* values, const int loaded, const long place,
                 const int lanes) {
  real largest = summary->largest, sums[4] = {0, 0, 0, 0};
  UNROLL
  for (int i = 0; i < COUNT; ++i) largest = fmax(largest, values[i]);
  if (largest > summary->largest && summary->total != 0)
    *summary = both(*summary, (Summary){largest, 0, 0});
  UNROLL
  for (int i = 0; i < COUNT; ++i)
    sums[i % 4] += values[i] = EXP(values[i] - (largest == -INFINITY ? 0 : largest));
  const real terms = (sums[0] + sums[1]) + (sums[2] + sums[3]) + summary->error;
  const real total = summary->total + terms;
  *summary = (Summary){largest, total, terms - (total - summary->total)};
}

#elif OPERATION == LAYER_NORM || OPERATION == VARIANCE
// The sums of x - shift and of its square. The shift stays near the mean, so that little cancels.
// Where the squares would overflow, x is shrunk, and the count is negated to say so.
typedef struct {
  real count;
  real shift;
  real sum;
  real squares;
} Summary;

INLINE Summary nothing(void) {
  const Summary none = {0, 0, 0, 0};
  return none;
}

INLINE Summary of_one(const real value, const long place) { return (Summary){1, value, 0, 0}; }

INLINE Summary about(const Summary s, const real shift) {
  const real gap = s.shift - shift, sum = s.sum + fabs(s.count) * gap;
  return (Summary){s.count, shift, sum, s.squares + gap * (s.sum + sum)};
}

INLINE Summary shrunk(const Summary s) {
  const real unit = s.count < 0 ? 1 : SHRINK;
  return (Summary){-fabs(s.count), s.shift * unit, s.sum * unit, s.squares * unit * unit};
}

INLINE Summary both(Summary a, Summary b) {
  if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
  const real gap = b.shift - a.shift,
             most = a.squares + b.squares + gap * gap * (a.count + b.count);
  if (fmin(a.count, b.count) < 0 || most > LARGEST_REAL / 8) {
    a = shrunk(a);
    b = shrunk(b);
  }
  a = about(a, a.shift + (b.shift - a.shift) * (b.count / (a.count + b.count)));
  b = about(b, a.shift);
  return (Summary){a.count + b.count, a.shift, a.sum + b.sum, a.squares + b.squares};
}

INLINE void take(Summary* summary, real* values, const int loaded, const long place,
                 const int lanes) {
  // The shift is found from a small part of each value, so that nothing overflows.
  const real count = loaded * RUN, part = REAL(0x1p-7), start = values[0] * part;
  real drift = 0, reach = 0;
  UNROLL
  for (int i = 1; i < COUNT; ++i) {
    const real distance = i / RUN < loaded ? values[i] * part - start : 0;
    drift += distance;
    reach += fabs(distance);
  }
  const bool shrinks = reach * reach > LARGEST_REAL / 16 * part * part;
  const real unit = shrinks ? SHRINK : 1;
  Summary own = {shrinks ? -count : count,
                 (start + drift / count) * (shrinks ? SHRINK / part : 1 / part), 0, 0};
  real squares[2] = {0, 0};
  UNROLL
  for (int i = 0; i < COUNT; ++i) {
    const real deviation = i / RUN < loaded ? values[i] * unit - own.shift : 0;
    own.sum += deviation;
    squares[i % 2] += deviation * deviation;
  }
  own.squares = squares[0] + squares[1];
  *summary = both(*summary, own);
}

#else
typedef struct {
  long place;
  real value;
} Summary;

INLINE Summary nothing(void) {
  const Summary none = {LONG_MAX, -INFINITY};
  return none;
}

INLINE Summary of_one(const real value, const long place) {
  return (Summary){place, OPERATION == ARGMAX ? value : -value};
}

INLINE Summary both(const Summary a, const Summary b) {
  const bool ties = a.value == b.value || (isnan(a.value) && isnan(b.value));
  return (ties ? a.place < b.place : a.value > b.value || isnan(a.value)) ? a : b;
}

// Backwards, so that one comparison serves a tie, and another a NaN.
INLINE void take(Summary* summary, real* values, const int loaded, const long place,
                 const int lanes) {
  real best = -INFINITY;
  int which = 0;
  UNROLL
  for (int i = COUNT - 1; i >= 0; --i) {
    const real value = OPERATION == ARGMAX ? values[i] : -values[i];
    const bool wins = (value >= best) | (value != value);
    best = wins ? value : best;
    which = wins ? i : which;
  }
  if (loaded > 0)
    *summary = both(*summary, (Summary){place + which / RUN * lanes * RUN + which % RUN, best});
}
#endif

// What a row's results are made from.
typedef struct {
  real shift;
  real offset;
  real factor;
  real unit;
  Divisor by;
} Scaling;

// For rms_norm, `epsilon` is one more element of each row, and `gain` turns a division by the norm
// into one by the root of the mean. It fills `s` in place, since Mesa 25.0 loses a copy of it.
INLINE void set_scaling(Scaling* s, Summary summary, real epsilon, const int exponent,
                        const real gain) {
  s->factor = gain;
#if OPERATION == RMS_NORM
  add_squares(1, 1, &summary, &epsilon);
  s->by = divisor_of(summary, 0, 1);
#elif OPERATION == L2_NORMALIZE
  s->by = divisor_of(summary, epsilon, exponent);
#elif EXPONENTIATES
  s->shift = summary.largest;
  s->offset = log(summary.total + summary.error);
  s->factor = 1 / (summary.total + summary.error);
#elif OPERATION == LAYER_NORM
  const real count = fabs(summary.count);
  s->unit = summary.count < 0 ? SHRINK : 1;
  s->shift = summary.shift;
  s->offset = summary.sum / count;
  const real variance = fmax(summary.squares / count - s->offset * s->offset, 0);
  s->factor = isfinite(summary.squares) ? rsqrt(variance + epsilon * s->unit * s->unit) : NAN;
#endif
}

// Turns a row's COUNT values into results, but for the weight and the bias.
INLINE void scale(real* values, const Scaling* s) {
#if SQUARES
  UNROLL
  for (int i = 0; i < COUNT; i += CHAIN)
    divide_values(CHAIN, values + i, s->by, OPERATION == L2_NORMALIZE && BYTES(TYPE) > 2);
#endif
  UNROLL
  for (int i = 0; i < COUNT; ++i) {
#if OPERATION == SOFTMAX
    values[i] = EXP(values[i] - s->shift) * s->factor;
#elif OPERATION == LOG_SOFTMAX
    values[i] = values[i] - s->shift - s->offset;
#elif OPERATION == LAYER_NORM
    values[i] = (values[i] * s->unit - s->shift - s->offset) * s->factor;
#elif OPERATION == RMS_NORM
    values[i] *= s->factor;
#endif
  }
}

INLINE void store_lone_result(global uchar* out, const long at, const Summary summary) {
#if OPERATION == L2NORM
  store_value(TYPE, out, at, root(summary));
#elif OPERATION == VARIANCE
  const real count = fabs(summary.count), offset = summary.sum / count;
  const real growth = summary.count < 0 ? GROW : 1;
  ((global real*)out)[at] = (summary.squares / count - offset * offset) * growth * growth;
#elif !WRITES_ROWS
  ((global long*)out)[at] = summary.place;
#endif
}
