// Copies elements of the table to where their indices are. A work-item has ITERATIONS moves in
// flight, each of VECTOR elements of ELEMENT_BYTES.
#include "ops/nest.cl"
#include "runtime/fault.cl"

// A work-item's iterations lie along one axis, which has `extent` positions.
SHARED typedef struct {
  long out;
  long indices;
  long table;
  long position;
} GatherOffsets;

SHARED typedef struct {
  GatherOffsets origin;
  GatherOffsets step;
  long extent;
  long choices;
  long choice_stride;
} GatherArguments;

// `first` is over `out` and the indices, and `second` over the table and the position.
KERNEL void gather(global uchar* out, global const uchar* table, global const long* indices,
                   global Fault* faults, const long own_fault, const Nest first, const Nest second,
                   const GatherArguments p) {
  const long self = get_global_id(0);
  if (self >= first.size) return;
  const Offsets at = offsets_of(DEPTH, &first, self),
                more = offsets_by(DEPTH, &first, &second, self);
  long picked[ITERATIONS];
  UNROLL
  for (int i = 0; i < ITERATIONS; ++i) {
    const bool is_inside = more.from + i * p.step.position < p.extent;
    picked[i] = is_inside ? indices[p.origin.indices + at.from + i * p.step.indices] : 0;
  }
  Pack packs[ITERATIONS];
  bool is_moved[ITERATIONS];
  UNROLL
  for (int i = 0; i < ITERATIONS; ++i) {
    const ulong choice = picked[i] < 0 ? picked[i] + p.choices : picked[i];
    is_moved[i] = choice < p.choices && more.from + i * p.step.position < p.extent;
    const long from = p.origin.table + more.to + i * p.step.table + choice * p.choice_stride;
    packs[i] = zero_pack();
    if (is_moved[i]) packs[i] = load_bytes(VECTOR * ELEMENT_BYTES, table + from * ELEMENT_BYTES);
  }
  UNROLL
  for (int i = 0; i < ITERATIONS; ++i) {
    if (is_moved[i]) {
      store_bytes(VECTOR * ELEMENT_BYTES,
                  out + (p.origin.out + at.to + i * p.step.out) * ELEMENT_BYTES, packs[i]);
    } else if (more.from + i * p.step.position < p.extent) {
      report(faults + own_fault, picked[i], p.choices);
    }
  }
}
