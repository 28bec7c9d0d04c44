// linear for a few rows, which is bound by reading the weight once; with what comes before and
// after.
//
// A work-group makes OUTPUTS_EACH columns of ROWS rows. It is cut into slots of four rows of the
// weight, the second half of them being what the gates let through if it is GATED, and each slot
// into lanes that share k. With NORMS, x goes through rms_norm, whose division waits until the end.
// If it is ROUTED, each row has an expert of its own. SIBLINGS more products of the same x take the
// later work-groups of each row; but if it is GATED, a sibling is what the gates let through.
#include "linear/linear_sums.cl"
#include "ops/activation.cl"
#include "runtime/fault.cl"

#define COLUMNS (4 * SLOTS)
#define SQUARE_SHARES CEIL_DIV(GROUP, 16)

INLINE float inverse_root(const float squares, const Input x, const int row, const long k,
                          const float epsilon) {
  if (IN == FLOAT16 || squares < 0x1p127f) return rsqrt(squares / k + epsilon);
  float smaller = 0, error = 0;
  for (long i = 0; i < k; ++i) {
    const float value = load_value(IN, x.first, row * x.row_stride + i) * 0x1p-80f;
    add_compensated(&smaller, &error, value * value);
  }
  return rsqrt((smaller + error) / k + epsilon * 0x1p-80f * 0x1p-80f) * 0x1p-80f;
}

// If the columns from `left` are past the product's, turns to the next, and returns true.
INLINE bool pass_to(LinearArguments* p, long* left, const Sibling next) {
  if (*left < p->n) return false;
  *left -= CEIL_DIV(p->n, OUTPUTS_EACH) * OUTPUTS_EACH;
  p->n = next.n;
  p->out_origin = next.out_origin;
  p->out_row_stride = next.out_row_stride;
  p->c_origin = next.c_origin;
  p->c_row_stride = next.c_row_stride;
  p->weight_origin = next.weight_origin;
  return true;
}

KERNEL void linear_thin(global uchar* out, global const uchar* x, global const uchar* weight,
                        global const uchar* c, global const uchar* norm, global const long* choices,
                        const LinearArguments given, const float epsilon,
#if SIBLINGS > 0
                        global uchar* second_out, global const uchar* second_weight,
                        global const uchar* second_c, const Sibling second,
#endif
#if SIBLINGS > 1
                        global uchar* third_out, global const uchar* third_weight,
                        global const uchar* third_c, const Sibling third,
#endif
                        global Fault* faults, const long own_fault) {
  local float scratch[LANES][COLUMNS + 1], shares[ROWS][GROUP];
  local float own_squares[NORMS ? GROUP : 1], square_shares[ROWS][SQUARE_SHARES];
  const int self = get_local_id(0);
  const int slot = USES_MMA  ? self % 4 + self / 32 % (SLOTS / 4) * 4
                   : DECODES ? self % SLOTS
                             : self / LANES;
  const int lane = USES_MMA  ? self % 32 / 4 + self / (8 * SLOTS) * 8
                   : DECODES ? self / SLOTS
                             : self % LANES;
  long top = get_group_id(0);
  LinearArguments p = given;
  long left = take_digit(&top, p.groups) * OUTPUTS_EACH;
  const bool is_gate = 4 * slot < OUTPUTS_EACH;
#if GATED && SIBLINGS > 0
  weight = is_gate ? weight : second_weight;
  p.weight_origin = is_gate ? p.weight_origin : second.weight_origin;
#elif SIBLINGS > 0
  if (pass_to(&p, &left, second)) {
    out = second_out;
    weight = second_weight;
    c = second_c;
  }
#endif
#if SIBLINGS > 1
  if (pass_to(&p, &left, third)) {
    out = third_out;
    weight = third_weight;
    c = third_c;
  }
#endif
  top *= ROWS;
  long source = top, expert = 0;
  if (ROUTED) {
    take_digit(&source, p.repeats);
    expert = choices[p.choices_origin + top];
    if (expert < -p.experts || expert >= p.experts) {
      if (self == 0) report(faults + own_fault, expert, p.experts);
      expert = 0;
    }
    expert += expert < 0 ? p.experts : 0;
  }
  weight += (p.weight_origin + expert * p.expert_stride) * (DECODES ? 1 : BYTES(IN));
  const Input input = {x + (p.x_origin + source * p.x_row_stride) * BYTES(IN),
                       norm + p.norm_origin * BYTES(IN), p.x_row_stride,
                       ROWS == 1 ? 0 : min(p.m - top, (long)ROWS) - 1};

  // The result that this work-item finishes, if any. Its addends have the whole kernel to arrive.
  const int row = self / OUTPUTS_EACH, column = self % OUTPUTS_EACH;
  const bool finishes = row <= input.last && left + column < p.n;
  float totals[2] = {0, 0}, addends[2] = {0, 0};
  UNROLL
  for (int i = 0; i <= GATED; ++i) {
    if (ADDEND >= 0 && finishes)
      addends[i] = load_value(ADDEND, c,
                              p.c_origin + (top + row) * p.c_row_stride +
                                  (i * p.n + left + column) * p.c_column_stride);
  }

  float sums[ROWS][4], squares[ROWS];
  UNROLL
  for (int i = 0; i < 4 * ROWS; ++i) sums[i / 4][i % 4] = squares[i / 4] = 0;
  const long past_gates = is_gate || SIBLINGS > 0 ? 0 : p.n;
#if ROUNDS_INPUT
  local Slice slice;
  add_products(sums, squares, input, weight, &p, past_gates + left, past_gates + p.n, slot, lane,
               &slice);
#else
  add_products(sums, squares, input, weight, &p, past_gates + left, past_gates + p.n, slot, lane);
#endif

  UNROLL
  for (int r = 0; r < ROWS; ++r) {
    UNROLL
    for (int j = 0; j < 4; ++j) scratch[lane][4 * slot + j] = sums[r][j];
    if (NORMS) own_squares[self] = squares[r];
    barrier(CLK_LOCAL_MEM_FENCE);
    float share = 0;
    UNROLL
    for (int j = 0; j < 4; ++j) share += scratch[self / COLUMNS * 4 + j][self % COLUMNS];
    shares[r][self] = share;
    if (NORMS && self < SQUARE_SHARES) {
      share = 0;
      UNROLL
      for (int other = 0; other < GROUP; other += SQUARE_SHARES) share += own_squares[self + other];
      square_shares[r][self] = share;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (!finishes) return;
  float factor = 1;
  if (NORMS) {
    float all_squares = 0;
    UNROLL
    for (int i = 0; i < SQUARE_SHARES; ++i) all_squares += square_shares[row][i];
    factor = inverse_root(all_squares, input, row, p.k, epsilon);
  }
  UNROLL
  for (int i = 0; i <= GATED; ++i) {
    UNROLL
    for (int other = 0; other < GROUP; other += COLUMNS)
      totals[i] += shares[row][other + i * OUTPUTS_EACH + column];
    totals[i] = totals[i] * factor + addends[i];
  }
  store_value(OUT, out,
              p.out_origin + (top + row) * p.out_row_stride + (left + column) * p.out_column_stride,
              GATED ? activate(totals[0]) * totals[1] : activate(totals[0]));
}
