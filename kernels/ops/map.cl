// Every element-wise operation, on elements of type TYPE.
//
// Each visit of the nests takes VECTOR elements; of an operand whose _REPEATS is set, one element
// for them all. `first` is over the result and `a`, and `second` over the result and b.
#include "ops/activation.cl"
#include "ops/nest.cl"

#define ADD 0
#define SUBTRACT 1
#define MULTIPLY 2
#define DIVIDE 3
#define ACTIVATE 4
#define GATE 5

INLINE real slope_at(const real x) {
  if (ACTIVATION == 0 || isnan(x)) return ACTIVATION == 0 ? 1 : x;
  if (ACTIVATION == RELU || fabs(x) > 1000) return x > 0 ? 1 : 0;
  if (ACTIVATION == GELU)
    return REAL(0.5) * erfc(x * REAL(-0.7071067811865476)) +
           x * REAL(0.3989422804014327) * exp(REAL(-0.5) * x * x);
  const real gate_slope =
      ACTIVATION == SILU ? 1 : REAL(1.5957691216057308) * (1 + REAL(0.134145) * x * x);
  const real sigmoid = 1 / (1 + exp(-gate_of(x)));
  return sigmoid + x * sigmoid * (1 - sigmoid) * gate_slope;
}

INLINE real combine(const real a, const real b) {
  if (OPERATION == ADD) return a + b;
  if (OPERATION == SUBTRACT) return a - b;
  if (OPERATION == MULTIPLY) return a * b;
  if (OPERATION == DIVIDE) return a / b;
  if (OPERATION == ACTIVATE) return activate(a);
  return (OPERATION == GATE ? activate(a) : slope_at(a)) * b;
}

KERNEL void map(global uchar* out, global const uchar* a, global const uchar* b,
                const Offsets origin, const long b_origin, const Nest first, const Nest second) {
  const long own = (long)get_group_id(0) * (GROUP * VISITS) + get_local_id(0);
  Pack of_a[VISITS], of_b[VISITS];
  long targets[VISITS];
  UNROLL
  for (int i = 0; i < VISITS; ++i) {
    targets[i] = 0;
    of_a[i] = of_b[i] = zero_pack();
    if (own + i * GROUP >= first.size) continue;
    const Offsets at = offsets_of(DEPTH, &first, own + i * GROUP);
    targets[i] = origin.to + at.to;
    of_a[i] = load_pack(TYPE, A_REPEATS ? 1 : VECTOR, a, origin.from + at.from);
    if (OPERATION != ACTIVATE)
      of_b[i] = load_pack(TYPE, B_REPEATS ? 1 : VECTOR, b,
                          b_origin + offsets_by(DEPTH, &first, &second, own + i * GROUP).from);
  }
  UNROLL
  for (int i = 0; i < VISITS; ++i) {
    Pack results = zero_pack();
    UNROLL
    for (int v = 0; v < VECTOR; ++v) {
      set_value(TYPE, &results, v,
                combine(value_at(TYPE, of_a[i], A_REPEATS ? 0 : v),
                        value_at(TYPE, of_b[i], B_REPEATS ? 0 : v)));
    }
    if (own + i * GROUP < first.size) store_pack(TYPE, VECTOR, out, targets[i], results);
  }
}
