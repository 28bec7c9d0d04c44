// A formula, for map.cl and reduce.cl. A work-item takes VECTOR visits of a nest of loops at a
// time.
//
// Defined by the host: TYPE, which is real or an integer; DEPTH; the counts OPERANDS, NUMBERS and
// RESULTS; and the lists INPUTS(EACH) and OUTPUTS(EACH) of EACH(operand, type, access, value),
// NUMBER_VALUES(EACH) of EACH(index, value), and STEPS, which declares a value for each step.
#include "ops/activation.cl"

// How an operand's elements lie, as Access counts.
#define CONTIGUOUS 0  // over the whole nest, in aligned vectors
#define IN_VECTORS 1  // along the innermost axis
#define REPEATED 2    // one for the vector
#define STRIDED 3
#define SCATTERED 4  // the vector may span rows

#define IS_INTEGER(type) (KIND(type) == INTEGER_KIND || KIND(type) == NATURAL_KIND)

// The host writes these as one list of longs. Axes go from the innermost.
typedef struct {
  long extent[DEPTH];
  long place[OPERANDS][1 + DEPTH];  // an offset, and then strides
  long number[NUMBERS + 1];
} Walk;

INLINE long extended(const int type, const ulong bits) {
  const int unused = 64 - 8 * BYTES(type);
  return KIND(type) == INTEGER_KIND ? (long)(bits << unused) >> unused : bits << unused >> unused;
}

#if IS_INTEGER(TYPE)
#if KIND(TYPE) == INTEGER_KIND
typedef long Value;
#define LOWEST LONG_MIN
#define HIGHEST LONG_MAX
#else
typedef ulong Value;
#define LOWEST 0
#define HIGHEST ULONG_MAX
#endif
#define VALUE_OF_BITS(bits) (bits)
#define op_add(a, b, c) extended(TYPE, (ulong)a + b)
#define op_subtract(a, b, c) extended(TYPE, (ulong)a - b)
#define op_multiply(a, b, c) extended(TYPE, (ulong)a* b)
#define op_negate(a, b, c) extended(TYPE, -(ulong)a)
#define op_divide(a, b, c) b == 0 ? 0 : b < 0 && b == -1 ? op_negate(a, b, c) : a / b
#define op_abs(a, b, c) a < 0 ? op_negate(a, b, c) : a
#else
typedef real Value;
#define LOWEST -INFINITY
#define HIGHEST INFINITY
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

// Of any type, as bits.
INLINE ulong bits_at(const int type, const Pack pack, const int i) {
  if (BYTES(type) == 8) return upsample(pack.words[(2 * i + 1) % 8], pack.words[2 * i % 8]);
  return pack.words[i * BYTES(type) / 4] >> i * BYTES(type) % 4 * 8 &
         UINT_MAX >> (32 - 8 * BYTES(type));
}

INLINE void set_bits(const int type, Pack* pack, const int i, const ulong bits) {
  pack->words[i * BYTES(type) / 4 % 8] |= ((uint)bits & UINT_MAX >> (32 - 8 * min(BYTES(type), 4)))
                                          << i * BYTES(type) % 4 * 8;
  if (BYTES(type) == 8) pack->words[(2 * i + 1) % 8] = (uint)(bits >> 32);
}

INLINE Value decoded(const int type, const Pack pack, const int i) {
  if (type == BOOLEAN) return (uint)bits_at(type, pack, i) != 0;
  if (IS_INTEGER(type)) return extended(type, bits_at(type, pack, i));
  return value_at(type, pack, i);
}

INLINE void encode(const int type, Pack* pack, const int i, const Value value) {
  if (IS_INTEGER(type)) {
    set_bits(type, pack, i, type == BOOLEAN ? (ulong)(value != 0) : (ulong)value);
  } else {
    set_value(type, pack, i, value);
  }
}

// Of the element `v` visits on. The operands share these divisions, once they are inlined.
INLINE long place_of(const Walk* walk, const int operand, const int access, long visit,
                     const int v) {
  long place = walk->place[operand][0];
  if (access == CONTIGUOUS) return place + visit + v;
  if (access == SCATTERED) visit += v;
  UNROLL
  for (int axis = 0; axis < DEPTH; ++axis)
    place += (axis + 1 == DEPTH ? visit : take_digit(&visit, walk->extent[axis])) *
             walk->place[operand][1 + axis];
  return access == SCATTERED ? place : place + v * walk->place[operand][1];
}

INLINE Pack load_operand(const Walk* walk, const int operand, const int type, const int access,
                         global const uchar* from, const long visit) {
  if (access < STRIDED)
    return load_pack(type, access == REPEATED ? 1 : VECTOR, from,
                     place_of(walk, operand, access, visit, 0));
  Pack pack = zero_pack();
  UNROLL
  for (int v = 0; v < VECTOR; ++v)
    set_bits(type, &pack, v,
             bits_at(type, load_pack(type, 1, from, place_of(walk, operand, access, visit, v)), 0));
  return pack;
}

#define OUTPUT_PARAMETER(operand, type, access, value) global uchar *memory_##operand,
#define INPUT_PARAMETER(operand, type, access, value) global const uchar *memory_##operand,
#define FORMULA_PARAMETERS  \
  OUTPUTS(OUTPUT_PARAMETER) \
  INPUTS(INPUT_PARAMETER)   \
  const Walk walk

// These take `packs`, `i`, `visit` and `v` from where they stand.
#define LOAD_INPUT(operand, type, access, value) \
  packs[i][operand] = load_operand(&walk, operand, type, access, memory_##operand, visit);
#define INPUT_VALUE(operand, type, access, value) \
  const Value value = decoded(type, packs[i][operand], access == REPEATED ? 0 : v);
#define NUMBER_VALUE(index, value) const Value value = VALUE_OF_BITS(walk.number[index]);
#define EVALUATE      \
  INPUTS(INPUT_VALUE) \
  NUMBER_VALUES(NUMBER_VALUE) STEPS
