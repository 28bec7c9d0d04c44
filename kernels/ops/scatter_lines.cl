// As scatter.cl, in one launch, for short lines. A work-group has a tally in local memory for a
// range of the choices in each of a tile of lines, and goes through all those lines' picks.
#include "ops/nest.cl"
#include "ops/tally.cl"
#include "runtime/fault.cl"

SHARED typedef struct {
  Offsets origin;
  long indices_origin;
  long picks;  // of a line
  long value_stride;
  long index_stride;
  long choices;
  long choice_stride;
  long tile_lines;
  long range;
  long picks_lie_across;
  long choices_lie_across;
} ScatterLinesArguments;

// The line, and the place in it, that comes `number`th in memory.
INLINE uint2 place_numbered(const uint number, const uint tile_lines, const uint length,
                            const bool lies_across) {
  const uint base = lies_across ? tile_lines : length, high = number / base,
             low = number - high * base;
  return lies_across ? (uint2)(low, high) : (uint2)(high, low);
}

KERNEL void scatter_lines(global uchar* out, global const uchar* values, global const long* indices,
                          global Fault* faults, const long own_fault, const Nest lines,
                          const Nest in_indices, const ScatterLinesArguments p) {
  local uint words[TALLIES * (1 + LIMBS)];
  long block = get_group_id(0);
  const long first_choice = take_digit(&block, CEIL_DIV(p.choices, p.range)) * p.range;
  const long first_line = block * p.tile_lines;
  const uint tile_lines = min(p.tile_lines, lines.size - first_line);
  const uint range = min(p.range, p.choices - first_choice);
  for (uint i = get_local_id(0); i < tile_lines * range * (1 + LIMBS); i += GROUP) words[i] = 0;

  UNROLL
  for (int pass = 0; pass <= ADDS; ++pass) {
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_local_id(0); i < tile_lines * (uint)p.picks; i += GROUP) {
      const uint2 pick = place_numbered(i, tile_lines, p.picks, p.picks_lie_across);
      const long index = indices[p.indices_origin + pick.y * p.index_stride +
                                 offsets_by(DEPTH, &lines, &in_indices, first_line + pick.x).from];
#if ADDS
      const Value term = term_at(values, p.origin.from + pick.y * p.value_stride +
                                             offsets_of(DEPTH, &lines, first_line + pick.x).from);
#endif
      if (index < -p.choices || index >= p.choices) {
        report(faults + own_fault, index, p.choices);
        continue;
      }
      const long choice = (index < 0 ? index + p.choices : index) - first_choice;
      if (choice < 0 || choice >= range) continue;
      const Tally tally = words + (pick.x * range + (uint)choice) * (1 + LIMBS);
#if ADDS
      if (pass == 0) atomic_max(tally, rank_of(term));
      if (pass == 1) add_term(tally, term);
#else
      atomic_max(tally, pick.y + 1);
#endif
    }
  }

  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = get_local_id(0); i < tile_lines * range; i += GROUP) {
    const uint2 own = place_numbered(i, tile_lines, range, p.choices_lie_across);
    const Tally tally = words + (own.x * range + own.y) * (1 + LIMBS);
    if (tally[0] == 0) continue;
    const Offsets at = offsets_of(DEPTH, &lines, first_line + own.x);
    const long to = p.origin.to + at.to + (first_choice + own.y) * p.choice_stride;
#if ADDS
    add_total(out, to, tally);
#else
    store_pack(
        TYPE, 1, out, to,
        load_pack(TYPE, 1, values, p.origin.from + at.from + (tally[0] - 1) * p.value_stride));
#endif
  }
}
