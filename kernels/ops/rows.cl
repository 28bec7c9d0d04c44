// rms_norm, softmax or argmax, as OPERATION says, of rows of type TYPE.
//
// A work-group is cut into slots, one for each row, and each slot into `lanes` that take VECTOR
// elements at a time. Each lane sums up its elements in a Summary, and the lanes' are then joined.
#include "ops/nest.cl"
#include "ops/square_sum.cl"

#define RMS_NORM 0
#define SOFTMAX 1
#define ARGMAX 2

SHARED typedef struct {
  Offsets origin;
  long weight_origin;
  long vectors;  // in a row; the strides are theirs too
  long out_stride;
  long x_stride;
  long weight_stride;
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
  for (int v = 0; v < VECTOR; ++v) *summary = both(*summary, (Summary){place + v, values[v]});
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
// a division by the norm into one by the root of the mean.
KERNEL void rows(global uchar* out, global const uchar* x, global const uchar* weight,
                 const Nest nest, const RowArguments launch, const real extra, const real gain) {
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

#if OPERATION == ARGMAX
  if (lane == 0 && end > 0) ((global long*)out)[launch.origin.to + at.to] = summary.place;
#else
#if OPERATION == RMS_NORM
  const Divisor by = divisor_of(summary, 0, 1);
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
#if OPERATION == RMS_NORM
      divide_values(VECTOR, values, by, false);
#endif
      UNROLL
      for (int v = 0; v < VECTOR; ++v) {
#if OPERATION == RMS_NORM
        set_value(TYPE, &results, v,
                  values[v] * gain * (HAS_WEIGHT ? value_at(TYPE, weights[i], v) : 1));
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
