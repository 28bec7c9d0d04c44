// A formula, for map.cl, reduce.cl and scan.cl. A work-item takes VECTOR iterations of a nest of
// loops at a time.
//
// Defined by the host: TYPE, which is real or an integer; DEPTH; IS_SMALL, if places within an
// operand fit an int; the counts OPERANDS, NUMBERS and RESULTS; and the lists INPUTS(EACH) and
// OUTPUTS(EACH) of EACH(operand, type, access, value), NUMBER_VALUES(EACH) of EACH(index, value),
// and STEPS, which declares a value for each step.
#include "ops/activation.cl"
#include "ops/digits.cl"
#include "ops/range.cl"
#include "ops/values.cl"

// How an operand's elements lie, as Access counts.
#define CONTIGUOUS 0  // over the whole nest, in aligned vectors
#define IN_VECTORS 1  // along the innermost axis
#define REPEATED 2    // one for the vector
#define STRIDED 3
#define SCATTERED 4  // the vector may span rows

// The host writes these as one list of longs. Axes go from the innermost.
typedef struct {
  long extent[DEPTH];               // or if IS_SMALL, its divider
  long place[OPERANDS][1 + DEPTH];  // an offset, and then strides
  long number[NUMBERS + 1];
} Walk;

#if IS_INTEGER(TYPE)
#define VALUE_OF_BITS(bits) (bits)
#define op_add(a, b, c) extended(TYPE, (ulong)a + b)
#define op_subtract(a, b, c) extended(TYPE, (ulong)a - b)
#define op_multiply(a, b, c) extended(TYPE, (ulong)a* b)
#define op_negate(a, b, c) extended(TYPE, -(ulong)a)
#define op_divide(a, b, c) b == 0 ? 0 : b < 0 && b == -1 ? op_negate(a, b, c) : a / b
#define op_abs(a, b, c) a < 0 ? op_negate(a, b, c) : a
#else
#if USES_DOUBLE
#define VALUE_OF_BITS(bits) as_double(bits)
#else
#define VALUE_OF_BITS(bits) as_float((uint)(bits))
#endif
#define op_add(a, b, c) a + b
#define op_subtract(a, b, c) a - b
#define op_multiply(a, b, c) a* b
#define op_negate(a, b, c) -a
#define op_divide(a, b, c) a / b
#define op_abs(a, b, c) fabs(a)

// The real part of (a + bi) / (c + di), by Smith's way, which squares nothing. All four are first
// moved away from the ends of the range. A real or imaginary divisor, and so zero, simply divides.
INLINE real op_quotient(const real a, const real b, const real c, const real d) {
  const real high = LARGEST_REAL / 2, room = REAL(0x1p60);
  const real size = fmax(fmax(fabs(a), fabs(b)), fmax(fabs(c), fabs(d)));
  const real scale = size < high / room ? room : size < high ? 1 : REAL(0.5);
  const bool swaps = fabs(c) < fabs(d);
  const real greater = swaps ? d : c, lesser = swaps ? c : d;
  const real first = swaps ? b : a, second = swaps ? a : b;
  const real ratio = lesser / greater;
  const real dividend = first * scale + second * scale * ratio;
  const real divisor = greater * scale + lesser * scale * ratio;
  return (lesser == 0 ? first : dividend) / (lesser == 0 ? greater : divisor);
}
#endif

// These are macros so that a driver compiles only the functions that a formula uses.
#define op_maximum(a, b, c) (a > b || a != a ? a : b)
#define op_minimum(a, b, c) (a < b || a != a ? a : b)
#define op_less(a, b, c) a < b
#define op_less_equal(a, b, c) a <= b
#define op_equal(a, b, c) a == b
#define op_not_equal(a, b, c) a != b
#define op_where(a, b, c) a != 0 ? b : c
#define op_sign(a, b, c) a<0 ? -1 : a> 0 ? 1 : a
#define op_sqrt(a, b, c) sqrt(a)
#define op_rsqrt(a, b, c) rsqrt(a)
#define op_exp(a, b, c) exp(a)
#define op_expm1(a, b, c) expm1(a)
#define op_log(a, b, c) log(a)
#define op_log1p(a, b, c) log1p(a)
#define op_sin(a, b, c) sin(a)
#define op_cos(a, b, c) cos(a)
#define op_tanh(a, b, c) tanh(a)
#define op_erf(a, b, c) erf(a)
#define op_sigmoid(a, b, c) (a < 0 ? exp(-fabs(a)) : 1) / (1 + exp(-fabs(a)))
#define op_floor(a, b, c) floor(a)
#define op_ceil(a, b, c) ceil(a)
#define op_round(a, b, c) rint(a)
#define op_pow(a, b, c) pow(a, b)
#define op_hypot(a, b, c) hypot(a, b)
#define op_relu(a, b, c) RELU(a)
#define op_gelu(a, b, c) GELU(a)
#define op_gelu_tanh(a, b, c) GELU_TANH(a)
#define op_silu(a, b, c) SILU(a)

// Of the element `v` iterations on. The operands share these divisions, once they are inlined.
INLINE long place_of(const Walk* walk, const int operand, const int access, long iteration,
                     const int v) {
  long place = walk->place[operand][0];
  if (access == CONTIGUOUS) return place + iteration + v;
#if IS_SMALL
  uint rest = (uint)iteration + (access == SCATTERED ? v : 0),
       within = access == SCATTERED ? 0 : v * (uint)walk->place[operand][1];
  UNROLL
  for (int axis = 0; axis < DEPTH; ++axis)
    within += (axis + 1 == DEPTH ? rest : take_small_digit(&rest, walk->extent[axis])) *
              (uint)walk->place[operand][1 + axis];
  return place + as_int(within);
#else
  if (access == SCATTERED) iteration += v;
  UNROLL
  for (int axis = 0; axis < DEPTH; ++axis)
    place += (axis + 1 == DEPTH ? iteration : take_digit(&iteration, walk->extent[axis])) *
             walk->place[operand][1 + axis];
  return access == SCATTERED ? place : place + v * walk->place[operand][1];
#endif
}

INLINE Pack load_operand(const Walk* walk, const int operand, const int type, const int access,
                         global const uchar* from, const long iteration) {
  if (access < STRIDED)
    return load_pack(type, access == REPEATED ? 1 : VECTOR, from,
                     place_of(walk, operand, access, iteration, 0));
  Pack pack = zero_pack();
  UNROLL
  for (int v = 0; v < VECTOR; ++v)
    set_bits(
        type, &pack, v,
        bits_at(type, load_pack(type, 1, from, place_of(walk, operand, access, iteration, v)), 0));
  return pack;
}

INLINE void store_operand(const Walk* walk, const int operand, const int type, const int access,
                          global uchar* to, const long iteration, const Pack pack) {
  if (access < STRIDED)
    store_pack(type, VECTOR, to, place_of(walk, operand, access, iteration, 0), pack);
  UNROLL
  for (int v = 0; v < VECTOR && access >= STRIDED; ++v) {
    Pack one = zero_pack();
    set_bits(type, &one, 0, bits_at(type, pack, v));
    store_pack(type, 1, to, place_of(walk, operand, access, iteration, v), one);
  }
}

#define OUTPUT_PARAMETER(operand, type, access, value) global uchar *memory_##operand,
#define INPUT_PARAMETER(operand, type, access, value) global const uchar *memory_##operand,
#define FORMULA_PARAMETERS  \
  OUTPUTS(OUTPUT_PARAMETER) \
  INPUTS(INPUT_PARAMETER)   \
  const Walk walk

// These take `packs`, `i`, `iteration` and `v` from where they stand.
#define LOAD_INPUT(operand, type, access, value) \
  packs[i][operand] = load_operand(&walk, operand, type, access, memory_##operand, iteration);
#define INPUT_VALUE(operand, type, access, value) \
  const Value value = decoded(type, packs[i][operand], access == REPEATED ? 0 : v);
#define NUMBER_VALUE(index, value) const Value value = VALUE_OF_BITS(walk.number[index]);
#define EVALUATE      \
  INPUTS(INPUT_VALUE) \
  NUMBER_VALUES(NUMBER_VALUE) STEPS
#define CLEAR_PACK(operand, type, access, value) packs[i][operand] = zero_pack();
#define STORE_OUTPUT(operand, type, access, value) \
  store_operand(&walk, operand, type, access, memory_##operand, iteration, packs[i][operand]);
