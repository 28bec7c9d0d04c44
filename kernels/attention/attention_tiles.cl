// How attention for many rows is cut into tasks, and what is noted of each block of KEYS keys.
//
// The heads that share their keys make a set, whose rows are each query's heads in turn. A task is
// a tile of ROWS rows, one split of the keys, and WIDTH columns of the result.
#include "attention/attention_common.cl"

SHARED typedef struct {
  long sets;
  long tiles;    // in a set
  long parts;    // of the columns
  long section;  // the sets whose keys stay in the cache together
  long tasks;
  // The rest are of the mask's survey, and 1 along an axis that the mask does not vary on.
  long blocks;
  long surveyed_tiles;
  long surveyed_sets;
  long surveyed_batch;
} Tiling;

// A note's low bytes are the first key of the block that the mask lets any row see, and the end.
#define NOTE(from, to) ((from) | (to) << 8)
#define NOTED_FROM(note) ((note)&255)
#define NOTED_TO(note) ((note) >> 8 & 255)
#define READS_MASK (1 << 16)  // between those, it is not all true, or all zero
#define HAS_EDGE (1 << 17)    // some row does not see the whole block
#define HIDES (1 << 18)       // and what it does not see is not only the zeros past the last key
#define ENDS_TASK (1 << 19)

#define TILE_PARAMETERS , global const int *survey, const Tiling given_tiling

typedef struct {
  int batch;
  int shared_head;
  int top;
  int split;
  int left;
} Tile;

// Later queries cost more. Sections go up and down their tiles in turn, so the cost never jumps,
// and the last ends with the cheapest. Longer division would be a call, which stalls wgmma.
INLINE Tile tile_of(const AttentionArguments* p, const Tiling* t, const uint task) {
  const uint parts = t->parts, splits = p->splits, tiles = t->tiles, section = t->section;
  const uint number = task / parts / splits, first_set = number / tiles / section * section;
  const uint within = number - first_set * tiles, left = (uint)t->sets - first_set;
  const uint size = min(section, left), set = first_set + within % size;
  const uint tile = (left - 1) / section % 2 == 0 ? tiles - 1 - within / size : within / size;
  const uint shared_heads = (uint)p->heads / (uint)p->group;
  const Tile result = {set / shared_heads, set % shared_heads, tile * ROWS, task / parts % splits,
                       task % parts * WIDTH};
  return result;
}

typedef struct {
  bool exists;  // one that does not stands for the last
  int query;
  int head;
} Row;

INLINE Row row_of(const AttentionArguments* p, const Tile tile, const int place) {
  const uint group = p->group, rows = (uint)p->queries * group;
  const uint number = min((uint)(tile.top + place), rows - 1);
  const Row row = {tile.top + place < rows, number / group,
                   tile.shared_head * group + number % group};
  return row;
}

INLINE long start_of_row(const Strides at, const Tile tile, const Row row) {
  return start_of(at, tile.batch, row.head) + row.query * at.row;
}

// A task's way through its blocks.
typedef struct {
  int block;
  int end;
  int all_see_from;
  int all_see_to;
  global const int* notes;
} Walk;

INLINE void skip_hidden_blocks(Walk* walk) {
  while (MASK != 0 && walk->block < walk->end && walk->notes[walk->block] == 0) ++walk->block;
}

INLINE Walk walk_of(const AttentionArguments* p, const Tiling* t, const Tile tile,
                    global const int* survey) {
  const int top = row_of(p, tile, 0).query, bottom = row_of(p, tile, ROWS - 1).query;
  const int blocks = (int)p->split_keys / KEYS,
            begin = (int)first_key(p, top) / KEYS + tile.split * blocks;
  const int set = (t->surveyed_batch > 1 ? tile.batch : 0) * (int)t->surveyed_sets +
                  (t->surveyed_sets > 1 ? tile.shared_head : 0);
  const int line = set * (int)t->surveyed_tiles + (t->surveyed_tiles > 1 ? tile.top / ROWS : 0);
  Walk walk = {begin, min(begin + blocks, CEIL_DIV((int)visible_keys(p, bottom), KEYS)),
               first_key(p, bottom), visible_keys(p, top), survey + line * t->blocks};
  skip_hidden_blocks(&walk);
  return walk;
}

// Gives a block's first key and its note. A task that sees no key still has a block, all hidden.
INLINE int2 next_block(Walk* walk, const AttentionArguments* p) {
  const bool exists = walk->block < walk->end;
  const int first = exists ? walk->block * KEYS : 0, last = min(first + KEYS, (int)p->keys);
  int note = !exists ? 0 : MASK != 0 ? walk->notes[walk->block] : NOTE(0, last - first);
  if (note != NOTE(0, last - first) || first < walk->all_see_from || last > walk->all_see_to)
    note |= HIDES | HAS_EDGE;
  if (last < first + KEYS) note |= HAS_EDGE;
  ++walk->block;
  skip_hidden_blocks(walk);
  return (int2)(first, walk->block < walk->end ? note : note | ENDS_TASK);
}

// The keys of a block that a row may see, counted from its first; the mask may hide more.
INLINE int2 seen_range(const AttentionArguments* p, const Row row, const int2 block) {
  return (int2)(max((int)first_key(p, row.query) - block.x, NOTED_FROM(block.y)),
                min((int)visible_keys(p, row.query) - block.x, NOTED_TO(block.y)));
}

// Which of attention_join.cl's partial results is a row's.
INLINE long partial_of(const AttentionArguments* p, const Tile tile, const Row row) {
  return ((tile.batch * p->heads + row.head) * p->queries + row.query) * p->splits + tile.split;
}
