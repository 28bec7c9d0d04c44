// A formula, element by element. A work-item has VISITS vectors in flight.
#include "ops/formula.cl"

INLINE void store_operand(const Walk* walk, const int operand, const int type, const int access,
                          global uchar* to, const long visit, const Pack pack) {
  if (access < STRIDED)
    store_pack(type, VECTOR, to, place_of(walk, operand, access, visit, 0), pack);
  UNROLL
  for (int v = 0; v < VECTOR && access >= STRIDED; ++v) {
    Pack one = zero_pack();
    set_bits(type, &one, 0, bits_at(type, pack, v));
    store_pack(type, 1, to, place_of(walk, operand, access, visit, v), one);
  }
}

#define CLEAR(operand, type, access, value) packs[i][operand] = zero_pack();
#define KEEP(operand, type, access, value) encode(type, &packs[i][operand], v, value);
#define STORE(operand, type, access, value) \
  store_operand(&walk, operand, type, access, memory_##operand, visit, packs[i][operand]);

KERNEL void map(FORMULA_PARAMETERS, const long size) {
  const long own = ((long)get_group_id(0) * (GROUP * VISITS) + get_local_id(0)) * VECTOR;
  if (own >= size) return;
  Pack packs[VISITS][OPERANDS];
  UNROLL
  for (int i = 0; i < VISITS; ++i) {
    const long visit = own + i * GROUP * VECTOR < size ? own + i * GROUP * VECTOR : own;
    INPUTS(LOAD_INPUT)
  }
  UNROLL
  for (int i = 0; i < VISITS; ++i) {
    const long visit = own + i * GROUP * VECTOR;
    OUTPUTS(CLEAR)
    UNROLL
    for (int v = 0; v < VECTOR; ++v) {
      EVALUATE
      OUTPUTS(KEEP)
    }
    if (visit < size) {
      OUTPUTS(STORE)
    }
  }
}
