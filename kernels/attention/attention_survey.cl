// Notes what a mask does to each block of each tile, so that a hidden block is never fetched, and
// the mask is read again only where it is more than a range. A work-group takes a block.
#include "attention/attention_tiles.cl"

#define AT_ONCE 8

KERNEL void attention_survey(global int* survey, global const uchar* mask,
                             const AttentionArguments given, const Tiling tiling) {
  AttentionArguments p = given;
  local int from, to, plain_keys;
  const int self = get_local_id(0);
  if (self == 0) from = KEYS, to = 0, plain_keys = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  long batch = get_group_id(0);
  const long start = take_digit(&batch, tiling.blocks) * KEYS;
  const int top = take_digit(&batch, tiling.surveyed_tiles) * ROWS;
  const int shared_head = take_digit(&batch, tiling.surveyed_sets);
  const Tile tile = {batch, shared_head, top, 0, 0};
  const int step = p.mask.head == 0 ? p.group : 1;
  const int rows = p.mask.row != 0    ? ROWS + step - 1
                   : p.mask.head != 0 ? min(p.group, (long)ROWS)
                                      : 1;
  for (int key = self; key < KEYS && start + key < p.keys; key += GROUP) {
    bool is_seen = false, is_plain = true;
    for (int first = 0; first < rows && (is_plain || !is_seen); first += AT_ONCE * step) {
      UNROLL
      for (int i = 0; i < AT_ONCE; ++i) {
        const Row row = row_of(&p, tile, min(first + i * step, min(rows, ROWS) - 1));
        const long place = start_of_row(p.mask, tile, row) + (start + key) * p.mask.column;
        is_seen |= !is_masked(mask, place);
        is_plain &= MASK == BOOLEAN_MASK ? mask[place] != 0 : load_value(IN, mask, place) == 0;
      }
    }
    if (is_seen) atomic_min(&from, key), atomic_max(&to, key + 1);
    if (is_plain) atomic_inc(&plain_keys);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (self == 0)
    survey[get_group_id(0)] =
        to == 0 ? 0 : NOTE(from, to) | (plain_keys < to - from ? READS_MASK : 0);
}
