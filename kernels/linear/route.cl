// Sorts the rows of a routed product into tiles that each have one expert. It is one work-group.
//
// `lists` gets, one after another: where each tile's weights start, or LONG_MIN for a tile that is
// not needed; the row of x for each row of the tiles; and where each row of the result is among
// those. After them is room for two counts for each expert.
#include "runtime/fault.cl"

SHARED typedef struct {
  long choices_origin;
  long rows;
  long repeats;
  long experts;
  long expert_stride;
  long tiles;
  long tile_rows;
} RouteArguments;

INLINE long expert_of(global const long* choices, const RouteArguments* p, const long row,
                      global Fault* fault) {
  const long choice = choices[p->choices_origin + row];
  if (choice >= -p->experts && choice < p->experts)
    return choice < 0 ? choice + p->experts : choice;
  report(fault, choice, p->experts);
  return 0;
}

KERNEL void route(global long* lists, global const long* choices, const RouteArguments p,
                  global Fault* faults, const long own_fault) {
  global long *const sources = lists + p.tiles, *const places = sources + p.tiles * p.tile_rows;
  global int *const counts = (global int*)(places + p.rows), *const next_places =
                                                                 counts + p.experts;
  const int self = get_local_id(0), tile_rows = p.tile_rows;
  for (long i = self; i < p.tiles * (1 + tile_rows); i += GROUP)
    lists[i] = i < p.tiles ? LONG_MIN : 0;
  for (long expert = self; expert < p.experts; expert += GROUP) counts[expert] = 0;
  barrier(CLK_GLOBAL_MEM_FENCE);
  for (long row = self; row < p.rows; row += GROUP)
    atomic_inc(counts + expert_of(choices, &p, row, faults + own_fault));
  barrier(CLK_GLOBAL_MEM_FENCE);
  int tile = 0;
  for (long expert = self, counted = 0; expert < p.experts; expert += GROUP) {
    for (; counted < expert; ++counted) tile += CEIL_DIV(counts[counted], tile_rows);
    next_places[expert] = tile * tile_rows;
    for (int i = 0; i * tile_rows < counts[expert]; ++i) lists[tile + i] = expert * p.expert_stride;
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
  for (long row = self; row < p.rows; row += GROUP) {
    const int place = atomic_inc(next_places + expert_of(choices, &p, row, faults + own_fault));
    places[row] = place;
    sources[place] = (uint)row / (uint)p.repeats;
  }
}
