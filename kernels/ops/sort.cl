// One pass of a merge sort, which leaves sorted runs that each come from `span` elements of a row,
// and are cut off at `keep`. problems/sort.hpp explains the keys.
//
// The first pass sorts each run in local memory, on `lanes` work-items with ITEMS each. A later one
// MERGES pairs of runs, a work-group for each TILE of the result. The last FINISHES.
#include "ops/nest.cl"

#define TILE (GROUP * ITEMS)
#define PROBES (GROUP < 32 ? GROUP / 2 : 16)

SHARED typedef struct {
  long values_origin;
  long indices_origin;
  long x_origin;
  long values_stride;
  long indices_stride;
  long x_stride;
  long length;
  long keep;
  long span;
  long lanes;
  long sign;
  long infinity;
  long flip;
} SortArguments;

// A key and an index, so that no two are equal.
#if IS_NARROW
typedef uint Word;
typedef ulong Item;
INLINE Item item_of(const Word key, const Word index) { return upsample(key, index); }
INLINE Word key_of(const Item item) { return item >> 32; }
INLINE Word index_of(const Item item) { return (uint)item; }
INLINE bool precedes(const Item a, const Item b) { return a < b; }
#else
typedef ulong Word;
typedef ulong2 Item;
INLINE Item item_of(const Word key, const Word index) { return (ulong2)(key, index); }
INLINE Word key_of(const Item item) { return item.x; }
INLINE Word index_of(const Item item) { return item.y; }
INLINE bool precedes(const Item a, const Item b) { return a.x < b.x || (a.x == b.x && a.y < b.y); }
#endif
#define ALL_ONES (~(Word)0)
#define PAST_END item_of(ALL_ONES, ALL_ONES)

INLINE Word key_at(const SortArguments* p, global const uchar* x, const long place) {
  const Pack pack = load_bytes(ELEMENT_BYTES, x + place * ELEMENT_BYTES);
  const Word bits = upsample(pack.words[1], pack.words[0]), sign = p->sign,
             size = bits & (sign - 1);
  const Word key = p->infinity == 0           ? bits ^ sign
                   : size > (Word)p->infinity ? ALL_ONES
                   : (bits & sign) != 0       ? sign - size
                                              : sign + size;
  return key ^ (Word)p->flip;
}

// A key tells all of an element but the sign of a zero and the payload of a NaN.
INLINE Pack element_of(const SortArguments* p, const Item item, global const uchar* x,
                       const long row_at) {
  const Word key = key_of(item) ^ (Word)p->flip, sign = p->sign;
  if (p->infinity != 0 && (key == sign || key == ALL_ONES))
    return load_bytes(ELEMENT_BYTES,
                      x + (row_at + (long)index_of(item) * p->x_stride) * ELEMENT_BYTES);
  const ulong bits = p->infinity == 0 || key > sign ? key ^ sign : (sign - key) | sign;
  Pack pack = zero_pack();
  pack.words[0] = (uint)bits;
  pack.words[1] = (uint)(bits >> 32);
  return pack;
}

// A bitonic network in which every step ascends, so that it needs no power of two.
INLINE void sort_own(Item* items) {
  UNROLL
  for (int level = 1; level <= 4; ++level) {
    UNROLL
    for (int step = 3; step >= 0; --step) {
      UNROLL
      for (int i = 0; i < ITEMS; ++i) {
        const int other = i ^ (step + 1 == level ? (1 << level) - 1 : 1 << step);
        if (step >= level || 1 << level > 2 * ITEMS || other <= i || other >= ITEMS) continue;
        const Item a = items[i], b = items[other];
        items[i] = precedes(a, b) ? a : b;
        items[other] = precedes(a, b) ? b : a;
      }
    }
  }
}

// Takes the ITEMS from `first` on, of the merger of runs[0, middle) and runs[middle, end).
INLINE void merge_own(Item* items, local const Item* runs, const int middle, const int end,
                      const int first) {
  int low = max(first - (end - middle), 0), high = min(first, middle);
  while (low < high) {
    const int probe = (low + high) / 2;
    const bool is_taken = precedes(runs[probe], runs[middle + first - 1 - probe]);
    low = is_taken ? probe + 1 : low;
    high = is_taken ? high : probe;
  }
  int left = low, right = middle + first - low;
  Item a = left < middle ? runs[left] : PAST_END, b = right < end ? runs[right] : PAST_END;
  UNROLL
  for (int i = 0; i < ITEMS; ++i) {
    const bool takes_a = precedes(a, b);
    items[i] = takes_a ? a : b;
    const int place = takes_a ? ++left : ++right;
    const Item next = place < (takes_a ? middle : end) ? runs[place] : PAST_END;
    a = takes_a ? next : a;
    b = takes_a ? b : next;
  }
}

INLINE void share_own(local Item* tile, const Item* items) {
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL
  for (int i = 0; i < ITEMS; ++i) tile[get_local_id(0) * ITEMS + i] = items[i];
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE long run_length(const SortArguments* p, const long span, const long run) {
  return clamp(p->length - run * span, 0L, min(span, p->keep));
}

INLINE long run_start(const SortArguments* p, const long span, const long row, const long run) {
  long whole = p->length;
  const long rest = take_digit(&whole, span);
  return row * (whole * min(span, p->keep) + min(rest, p->keep)) + run * min(span, p->keep);
}

// Sets cuts[0] and cuts[1] to how many of the first ends.x and ends.y results come from `a`. Each
// search probes many places at once, since the wait for memory is long.
INLINE void find_cuts(local long* cuts, local int* answers, global const Item* a,
                      const long a_length, global const Item* b, const long b_length,
                      const long2 ends) {
  const int self = get_local_id(0), which = self / PROBES;
  const long end = which == 0 ? ends.x : ends.y;
  long low = max(end - b_length, 0L), high = min(end, a_length);
  ROLLED
  for (long left = min(a_length, b_length); left > 0; left = CEIL_DIV(left, PROBES) - 1) {
    const long step = CEIL_DIV(high - low, PROBES), probe = low + (self % PROBES + 1) * step - 1;
    if (which < 2)
      answers[self] = step > 0 && probe < high && precedes(a[probe], b[end - 1 - probe]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (which < 2 && step > 0) {
      int taken = 0;
      for (int i = 0; i < PROBES; ++i) taken += answers[which * PROBES + i];
      low += taken * step;
      high = min(high, low + step - 1);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (which < 2 && self % PROBES == 0) cuts[which] = low;
  barrier(CLK_LOCAL_MEM_FENCE);
}

// `rows` goes over the values and x, and `in_indices` has the indices' strides.
KERNEL void sort(global uchar* values, global long* indices, global const uchar* x, global Item* to,
                 global const Item* from, const Nest rows, const Nest in_indices,
                 const SortArguments p) {
  local Item tile[TILE];
  local long cuts[2];
  local int answers[2 * PROBES];
  const int self = get_local_id(0), lanes = MERGES ? GROUP : p.lanes, lane = self % lanes;
  long row = get_group_id(0) * (long)(GROUP / lanes) + self / lanes;
  const long first = MERGES ? take_digit(&row, CEIL_DIV(min(p.span, p.keep), TILE)) * TILE : 0;
  const long run = take_digit(&row, CEIL_DIV(p.length, p.span));
  const long kept = row < rows.size ? run_length(&p, p.span, run) : 0;
  const int count = clamp(kept - first, 0L, (long)TILE);
  const Offsets at = offsets_of(DEPTH, &rows, row < rows.size ? row : 0);
  Item items[ITEMS];

#if MERGES
  const long a_length = run_length(&p, p.span / 2, 2 * run),
             b_length = run_length(&p, p.span / 2, 2 * run + 1);
  global const Item* a = from + run_start(&p, p.span / 2, row, 2 * run);
  global const Item* b = a + a_length;
  find_cuts(cuts, answers, a, a_length, b, b_length,
            (long2)(min(first, kept), min(first, kept) + count));
  const int middle = cuts[1] - cuts[0];
  b += min(first, kept) - cuts[0];
  a += cuts[0];
  UNROLL
  for (int i = 0; i < ITEMS; ++i) {
    const int place = i * GROUP + self;
    items[i] = place < count ? *(place < middle ? a + place : b + (place - middle)) : PAST_END;
  }
  UNROLL
  for (int i = 0; i < ITEMS; ++i) tile[i * GROUP + self] = items[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  merge_own(items, tile, middle, count, min(self * ITEMS, count));
#else
  UNROLL
  for (int i = 0; i < ITEMS; ++i) {
    const long index = run * p.span + i * lanes + lane;
    items[i] = kept > 0 && index < p.length
                   ? item_of(key_at(&p, x, p.x_origin + at.from + index * p.x_stride), index)
                   : PAST_END;
  }
  sort_own(items);
  ROLLED
  for (int sharing = 2; sharing <= lanes; sharing *= 2) {
    share_own(tile, items);
    merge_own(items, tile + (self & -sharing) * ITEMS, sharing / 2 * ITEMS, sharing * ITEMS,
              (self & (sharing - 1)) * ITEMS);
  }
#endif
  share_own(tile, items);

  const long start =
      FINISHES ? offsets_by(DEPTH, &rows, &in_indices, row).from : run_start(&p, p.span, row, run);
  for (int place = lane; place < count; place += lanes) {
    const Item item = tile[(self - lane) * ITEMS + place];
    if (FINISHES) {
      indices[p.indices_origin + start + (first + place) * p.indices_stride] = index_of(item);
      store_bytes(
          ELEMENT_BYTES,
          values + (p.values_origin + at.to + (first + place) * p.values_stride) * ELEMENT_BYTES,
          element_of(&p, item, x, p.x_origin + at.from));
    } else {
      to[start + first + place] = item;
    }
  }
}
