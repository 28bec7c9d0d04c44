// Copies a slice of the table for each index. A work-item moves VECTOR elements of ELEMENT_BYTES.
#include "ops/nest.cl"
#include "runtime/fault.cl"

SHARED typedef struct {
  Offsets origin;
  long indices_origin;
  long choices;
  long choice_stride;
} GatherArguments;

KERNEL void gather(global uchar* out, global const uchar* table, global const long* indices,
                   global Fault* faults, const long own_fault, const Nest picks,
                   const Nest in_table, const Nest slice, const GatherArguments launch) {
  long pick = get_global_id(0);
  const Offsets within = offsets_of(DEPTH, &slice, take_digit(&pick, slice.size));
  if (pick >= picks.size) return;
  const Offsets at = offsets_of(DEPTH, &picks, pick);
  const long index = indices[launch.indices_origin + at.from];
  if (index < -launch.choices || index >= launch.choices) {
    report(faults + own_fault, index, launch.choices);
    return;
  }
  const long from = launch.origin.from + offsets_by(DEPTH, &picks, &in_table, pick).from +
                    (index < 0 ? index + launch.choices : index) * launch.choice_stride +
                    within.from;
  store_bytes(VECTOR * ELEMENT_BYTES, out + (launch.origin.to + at.to + within.to) * ELEMENT_BYTES,
              load_bytes(VECTOR * ELEMENT_BYTES, table + from * ELEMENT_BYTES));
}
