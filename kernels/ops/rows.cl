// Reduces rows of type TYPE, as OPERATION says.
//
// A work-group is cut into slots, one for each row, and each slot into `lanes` that take VECTOR
// elements at a time. Each lane sums up its elements in a Summary, and the lanes' are then joined.
#include "ops/nest.cl"
#include "ops/square_sum.cl"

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

INLINE Summary both(Summary a, Summary b) {
  const real count = a.count + b.count;
  a = about(a, a.pivot + (a.sum + b.sum + b.count * (b.pivot - a.pivot)) / fmax(count, 1));
  b = about(b, a.pivot);
  return (Summary){count, a.pivot, a.sum + b.sum, a.squares + b.squares};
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

// For rms_norm, `extra` is one more element of each row, which stands for epsilon, and `gain` turns
// a division by the norm into one by the root of the mean. For layer_norm, `extra` is epsilon.
KERNEL void rows(global uchar* out, global const uchar* x, global const uchar* weight,
                 global const uchar* bias, const Nest nest, const RowArguments launch,
                 const real extra, const real gain) {
  local Summary scratch[GROUP];
  const int self = get_local_id(0), lanes = launch.lanes, slots = GROUP / lanes;
  const int lane = launch.rows_are_nearer ? self / slots : self % lanes;
  const int pitch = launch.rows_are_nearer ? slots : 1;
  const long row =
      get_group_id(0) * (long)slots + (launch.rows_are_nearer ? self % slots : self / lanes);
  const long end = row < nest.size ? launch.vectors : 0;
  const Offsets at = offsets_of(DEPTH, &nest, row < nest.size ? row : 0);
  x += (launch.origin.from + at.from) * BYTES(TYPE);

  real values[VECTOR];
  Pack packs[IN_FLIGHT], weights[IN_FLIGHT];
  weight += launch.weight_origin * BYTES(TYPE);
  if (HAS_WEIGHT) load_some(weights, weight, launch.weight_stride, lane, lanes, end);
  Summary summary = nothing();
  ROLLED
  for (long first = lane; first < end; first += IN_FLIGHT * lanes) {
    load_some(packs, x, launch.x_stride, first, lanes, end);
    UNROLL
    for (int i = 0; i < IN_FLIGHT; ++i) {
      unpack(values, packs[i]);
      if (first + i * lanes < end) take(&summary, values, (first + i * lanes) * VECTOR);
    }
    if (OPERATION == LAYER_NORM && first + IN_FLIGHT * lanes < end)
      summary = both(summary, nothing());
  }
#if OPERATION == RMS_NORM
  values[0] = lane == 0 ? extra : 0;
  add_squares(1, 1, &summary, values);
#endif
  scratch[self] = summary;
  ROLLED
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < distance) scratch[self] = both(scratch[self], scratch[self + distance * pitch]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  summary = scratch[self - lane * pitch];

#if OPERATION >= ARGMAX
  if (lane == 0 && end > 0) ((global long*)out)[launch.origin.to + at.to] = summary.place;
#else
#if OPERATION == RMS_NORM
  const Divisor by = divisor_of(summary, 0, 1);
#elif OPERATION == LAYER_NORM
  const real mean = summary.sum / summary.count;
  const real factor = isfinite(summary.squares)
                          ? rsqrt(fmax(summary.squares / summary.count - mean * mean, 0) + extra)
                          : NAN;
#else
  const real factor = 1 / (summary.total + summary.error);
#endif
  ROLLED
  for (long first = lane; first < end; first += IN_FLIGHT * lanes) {
    if (end > IN_FLIGHT * lanes) {  // a shorter row is still in registers
      load_some(packs, x, launch.x_stride, first, lanes, end);
      if (HAS_WEIGHT) load_some(weights, weight, launch.weight_stride, first, lanes, end);
    }
    UNROLL
    for (int i = 0; i < IN_FLIGHT; ++i) {
      Pack results = zero_pack();
      unpack(values, packs[i]);
      Pack biases = zero_pack();
      if (HAS_BIAS && first + i * lanes < end)
        biases = load_pack(TYPE, VECTOR, bias,
                           launch.bias_origin + (first + i * lanes) * launch.bias_stride);
#if OPERATION == RMS_NORM
      divide_values(VECTOR, values, by, false);
#endif
      UNROLL
      for (int v = 0; v < VECTOR; ++v) {
#if OPERATION == RMS_NORM
        set_value(TYPE, &results, v,
                  values[v] * gain * (HAS_WEIGHT ? value_at(TYPE, weights[i], v) : 1));
#elif OPERATION == LAYER_NORM
        set_value(TYPE, &results, v,
                  (values[v] - summary.pivot - mean) * factor *
                          (HAS_WEIGHT ? value_at(TYPE, weights[i], v) : 1) +
                      value_at(TYPE, biases, v));
#else
        set_value(TYPE, &results, v, exp(values[v] - summary.largest) * factor);
#endif
      }
      const long place = launch.origin.to + at.to + (first + i * lanes) * launch.out_stride;
      if (first + i * lanes < end) store_pack(TYPE, VECTOR, out, place, results);
    }
  }
#endif
}
