// Reduces rows of type TYPE, as OPERATION says.
//
// A work-group is cut into slots, one for each row, and each slot into `lanes` that take VECTOR
// elements at a time. Each lane sums up its elements in a Summary, and the lanes' are then joined.
// But where a row is just one vector, each work-item takes several ROWS alone.
#include "ops/nest.cl"
#include "ops/square_sum.cl"
#include "runtime/lanes.cl"

#define RMS_NORM 0
#define SOFTMAX 1
#define LAYER_NORM 2
#define ARGMAX 3
#define ARGMIN 4

SHARED typedef struct {
  Offsets origin;
  long weight_origin;
  long bias_origin;
  long vectors;  // in a row; the strides are theirs too
  long out_stride;
  long x_stride;
  long weight_stride;
  long bias_stride;
  long lanes;
  long rows_are_nearer;
} RowArguments;

#if OPERATION == RMS_NORM
typedef SquareSum Summary;

INLINE Summary nothing(void) { return no_squares(); }
INLINE void take(Summary* summary, real* values, const long place) {
  add_squares(VECTOR, BYTES(TYPE) == 2 ? 8 : 4, summary, values);
}
INLINE Summary both(const Summary a, const Summary b) { return joined(a, b); }

#elif OPERATION == SOFTMAX
// The sum of exp(x - largest), and what its rounding dropped.
typedef struct {
  real largest;
  real total;
  real error;
} Summary;

INLINE Summary nothing(void) { return (Summary){-INFINITY, 0, 0}; }

INLINE Summary shifted(const Summary summary, const real largest) {
  const real factor = summary.largest == largest ? 1 : exp(summary.largest - largest);
  return (Summary){largest, summary.total * factor, summary.error * factor};
}

INLINE void take(Summary* summary, real* values, const long place) {
  real largest = summary->largest, terms = summary->error;
  UNROLL
  for (int v = 0; v < VECTOR; ++v) largest = fmax(largest, values[v]);
  if (largest > summary->largest) {
    *summary = shifted(*summary, largest);
    terms = summary->error;
  }
  UNROLL
  for (int v = 0; v < VECTOR; ++v) terms += exp(values[v] - (largest == -INFINITY ? 0 : largest));
  const real total = summary->total + terms;
  summary->error = terms - (total - summary->total);
  summary->total = total;
}

INLINE Summary both(Summary a, Summary b) {
  a = shifted(a, fmax(a.largest, b.largest));
  b = shifted(b, a.largest);
  return (Summary){a.largest, a.total + b.total, a.error + b.error};
}

#elif OPERATION == LAYER_NORM
// The sums of x - pivot and of its square. The pivot stays near the mean, so that little cancels.
typedef struct {
  real count;
  real pivot;
  real sum;
  real squares;
} Summary;

INLINE Summary nothing(void) { return (Summary){0, 0, 0, 0}; }

INLINE Summary about(const Summary s, const real pivot) {
  const real shift = s.pivot - pivot, sum = s.sum + s.count * shift;
  return (Summary){s.count, pivot, sum, s.squares + shift * (s.sum + sum)};
}

INLINE void take(Summary* summary, real* values, const long place) {
  if (summary->count == 0) {
    UNROLL
    for (int v = 0; v < VECTOR; ++v) summary->pivot += values[v] / VECTOR;
  }
  summary->count += VECTOR;
  UNROLL
  for (int v = 0; v < VECTOR; ++v) {
    const real deviation = values[v] - summary->pivot;
    summary->sum += deviation;
    summary->squares += deviation * deviation;
  }
}

// Lanes have about as many elements each, and those with none come last.
INLINE Summary both(Summary a, Summary b) {
  a = about(a, b.count == 0 ? a.pivot : a.pivot / 2 + b.pivot / 2);
  b = about(b, a.pivot);
  return (Summary){a.count + b.count, a.pivot, a.sum + b.sum, a.squares + b.squares};
}

#else
typedef struct {
  long place;
  real value;
} Summary;

INLINE Summary nothing(void) { return (Summary){LONG_MAX, -INFINITY}; }

INLINE Summary both(const Summary a, const Summary b) {
  const bool ties = a.value == b.value || (isnan(a.value) && isnan(b.value));
  return (ties ? a.place < b.place : a.value > b.value || isnan(a.value)) ? a : b;
}

INLINE void take(Summary* summary, real* values, const long place) {
  UNROLL
  for (int v = 0; v < VECTOR; ++v)
    *summary = both(*summary, (Summary){place + v, OPERATION == ARGMAX ? values[v] : -values[v]});
}
#endif

DEFINE_JOINED_LANES(Summary, both)

#define IN_FLIGHT (BYTES(TYPE) == 2 ? 2 : 4)  // 16 values at most, to spare registers

INLINE void unpack(real* values, const Pack pack) {
  UNROLL
  for (int v = 0; v < VECTOR; ++v) values[v] = value_at(TYPE, pack, v);
}

INLINE void load_some(Pack* packs, global const uchar* from, const long stride, const long first,
                      const int lanes, const long end) {
  UNROLL
  for (int i = 0; i < IN_FLIGHT; ++i) {
    packs[i] = zero_pack();
    if (first + i * lanes < end)
      packs[i] = load_pack(TYPE, VECTOR, from, (first + i * lanes) * stride);
  }
}

// What a row's results are made from. For rms_norm, `extra` is one more element of each row, which
// stands for epsilon, and `gain` turns a division by the norm into one by the root of the mean. For
// layer_norm, `extra` is epsilon.
typedef struct {
  real extra;
  real gain;
  real shift;
  real offset;
  real factor;
#if OPERATION == RMS_NORM
  Divisor by;
#endif
} Scaling;

INLINE void take_extra(Summary* summary, real extra) {
#if OPERATION == RMS_NORM
  add_squares(1, 1, summary, &extra);
#endif
}

INLINE void scale_by(Scaling* s, const Summary summary) {
#if OPERATION == RMS_NORM
  s->by = divisor_of(summary, 0, 1);
#elif OPERATION == SOFTMAX
  s->shift = summary.largest;
  s->factor = 1 / (summary.total + summary.error);
#elif OPERATION == LAYER_NORM
  s->shift = summary.pivot;
  s->offset = summary.sum / summary.count;
  const real variance = fmax(summary.squares / summary.count - s->offset * s->offset, 0);
  s->factor = isfinite(summary.squares) ? rsqrt(variance + s->extra) : NAN;
#endif
}

INLINE Pack results_of(const Scaling* s, const Pack pack, const Pack weights, const Pack biases) {
  Pack results = zero_pack();
  real values[VECTOR];
  unpack(values, pack);
#if OPERATION == RMS_NORM
  divide_values(VECTOR, values, s->by, false);
#endif
  UNROLL
  for (int v = 0; v < VECTOR; ++v) {
    real value = OPERATION == RMS_NORM  ? values[v] * s->gain
                 : OPERATION == SOFTMAX ? exp(values[v] - s->shift) * s->factor
                                        : (values[v] - s->shift - s->offset) * s->factor;
    if (HAS_WEIGHT) value *= value_at(TYPE, weights, v);
    set_value(TYPE, &results, v, HAS_BIAS ? value + value_at(TYPE, biases, v) : value);
  }
  return results;
}

INLINE void store_place(global uchar* out, const long at, const Summary summary) {
#if OPERATION >= ARGMAX
  ((global long*)out)[at] = summary.place;
#endif
}

KERNEL void rows(global uchar* out, global const uchar* x, global const uchar* weight,
                 global const uchar* bias, const Nest nest, const RowArguments launch,
                 const real extra, const real gain) {
  const int self = get_local_id(0);
  real values[VECTOR];
  Pack packs[IN_FLIGHT], weights[IN_FLIGHT], biases[IN_FLIGHT];
  UNROLL
  for (int i = 0; i < IN_FLIGHT; ++i) weights[i] = biases[i] = zero_pack();
  Scaling scaling = {extra, gain};
  weight += launch.weight_origin * BYTES(TYPE);
  bias += launch.bias_origin * BYTES(TYPE);
  x += launch.origin.from * BYTES(TYPE);
#if ROWS > 1
  const long own = get_group_id(0) * (long)(ROWS * GROUP) + self;
  Pack whole[ROWS];
  UNROLL
  for (int i = 0; i < ROWS; ++i)
    whole[i] = load_pack(TYPE, VECTOR, x,
                         offsets_of(DEPTH, &nest, min(own + i * GROUP, nest.size - 1)).from);
  if (HAS_WEIGHT) weights[0] = load_pack(TYPE, VECTOR, weight, 0);
  if (HAS_BIAS) biases[0] = load_pack(TYPE, VECTOR, bias, 0);
  UNROLL
  for (int i = 0; i < ROWS; ++i) {
    if (own + i * GROUP >= nest.size) return;
    Summary summary = nothing();
    unpack(values, whole[i]);
    take(&summary, values, 0);
    take_extra(&summary, extra);
    scale_by(&scaling, summary);
    const long at = launch.origin.to + offsets_of(DEPTH, &nest, own + i * GROUP).to;
    store_place(out, at, summary);
    if (OPERATION < ARGMAX)
      store_pack(TYPE, VECTOR, out, at, results_of(&scaling, whole[i], weights[0], biases[0]));
  }
#else
  local Summary scratch[GROUP];
  const int lanes = launch.lanes, slots = GROUP / lanes;
  const int lane = launch.rows_are_nearer ? self / slots : self % lanes;
  const int pitch = launch.rows_are_nearer ? slots : 1;
  const long row =
      get_group_id(0) * (long)slots + (launch.rows_are_nearer ? self % slots : self / lanes);
  const long end = row < nest.size ? launch.vectors : 0;
  const Offsets at = offsets_of(DEPTH, &nest, row < nest.size ? row : 0);
  x += at.from * BYTES(TYPE);

  if (HAS_WEIGHT && !HAS_BIAS) load_some(weights, weight, launch.weight_stride, lane, lanes, end);
  Summary summary = nothing();
  ROLLED
  for (long first = lane; first < end; first += IN_FLIGHT * lanes) {
    load_some(packs, x, launch.x_stride, first, lanes, end);
    UNROLL
    for (int i = 0; i < IN_FLIGHT; ++i) {
      unpack(values, packs[i]);
      if (first + i * lanes < end) take(&summary, values, (first + i * lanes) * VECTOR);
    }
#if OPERATION == LAYER_NORM
    if (first + IN_FLIGHT * lanes < end)
      summary = about(summary, summary.pivot + summary.sum / summary.count);
#endif
  }
  take_extra(&summary, lane == 0 ? extra : 0);
  summary = joined_lanes(true, scratch, summary, lane, lanes, pitch);

  if (lane == 0 && end > 0) store_place(out, launch.origin.to + at.to, summary);
  scale_by(&scaling, summary);
  ROLLED
  for (long first = lane; first < end && OPERATION < ARGMAX; first += IN_FLIGHT * lanes) {
    // A short row is still in registers, as is its weight unless a bias would need as many again.
    const bool is_long = end > IN_FLIGHT * lanes;
    if (is_long) load_some(packs, x, launch.x_stride, first, lanes, end);
    if (HAS_WEIGHT && (is_long || HAS_BIAS))
      load_some(weights, weight, launch.weight_stride, first, lanes, end);
    if (HAS_BIAS) load_some(biases, bias, launch.bias_stride, first, lanes, end);
    UNROLL
    for (int i = 0; i < IN_FLIGHT; ++i) {
      const Pack results = results_of(&scaling, packs[i], weights[i], biases[i]);
      const long place = launch.origin.to + at.to + (first + i * lanes) * launch.out_stride;
      if (first + i * lanes < end) store_pack(TYPE, VECTOR, out, place, results);
    }
  }
#endif
}
