// Writes values to their indices, or ADDS them. Each line's indices are sorted, and of those that
// are equal, one work-item does all.
#include "ops/nest.cl"
#include "ops/values.cl"
#include "runtime/fault.cl"

SHARED typedef struct {
  Offsets origin;
  long count;
  long value_stride;
  long choices;
  long choice_stride;
} ScatterArguments;

KERNEL void scatter(global uchar* out, global const uchar* values, global const long* indices,
                    global const long* order, global Fault* faults, const long own_fault,
                    const Nest lines, const ScatterArguments p) {
  const long self = get_global_id(0);
  long line = self;
  const long place = take_digit(&line, p.count);
  if (line >= lines.size) return;
  const long index = indices[self];
  if (index < 0 || index >= p.choices) {
    report(faults + own_fault, index < 0 ? index - p.choices : index, p.choices);
    return;
  }
  if (place + 1 < p.count && indices[self + 1] == index) return;
  const Offsets at = offsets_of(DEPTH, &lines, line);
  const long to = p.origin.to + at.to + index * p.choice_stride, from = p.origin.from + at.from;
#if ADDS
  Value sum = decoded(TYPE, load_pack(TYPE, 1, out, to), 0), error = 0;
  for (long i = self; i >= self - place && indices[i] == index; --i)
    add_value(&sum, &error,
              decoded(TYPE, load_pack(TYPE, 1, values, from + order[i] * p.value_stride), 0));
  Pack pack = zero_pack();
  encode(TYPE, &pack, 0, corrected(sum, error));
#else
  const Pack pack = load_pack(TYPE, 1, values, from + order[self] * p.value_stride);
#endif
  store_pack(TYPE, 1, out, to, pack);
}
