// Writes values to their indices, or ADDS them. Each stage is a launch, and a work-item has one
// pick.
//
// Of the picks that share an element, the first to claim it in a table is its owner, and all of
// them work on the owner's tally. Unless it adds, a pick's rank is its number.
#include "ops/nest.cl"
#include "ops/tally.cl"
#include "runtime/fault.cl"

enum { CLEAR, CLAIM, ADD, FINISH };

SHARED typedef struct {
  long stage;
  long first_pick;
  long picks;
  Offsets origin;
  long indices_origin;
  long choices;
  long choice_stride;
  long lowest;  // of the offsets in `out`
  long places;  // in the table; a power of two if it is hashed
  long is_hashed;
} ScatterArguments;

typedef struct {
  long index;
  long to;
  long from;
} Pick;

INLINE Pick pick_numbered(const long number, global const long* indices, const Nest* picks,
                          const Nest* in_indices, const ScatterArguments* p) {
  const Offsets at = offsets_of(DEPTH, picks, p->first_pick + number);
  const long index = indices[p->indices_origin +
                             offsets_by(DEPTH, picks, in_indices, p->first_pick + number).from];
  const ulong choice = index < 0 ? index + p->choices : index;
  const Pick pick = {index, p->origin.to + at.to + choice * p->choice_stride,
                     p->origin.from + at.from};
  return pick;
}

// `words` has the table, and then the tallies.
KERNEL void scatter(global uchar* out, global const uchar* values, global const long* indices,
                    global uint* words, global uint* owners, global Fault* faults,
                    const long own_fault, const Nest picks, const Nest in_indices,
                    const ScatterArguments p) {
  const long self = get_global_id(0);
  if (p.stage == CLEAR && 4 * self < p.places + p.picks * (1 + LIMBS))
    ((global uint4*)words)[self] = 0;
  if (p.stage == CLEAR || self >= p.picks) return;
  uint owner = p.stage == CLAIM ? self : owners[self];
  if (p.stage == FINISH && owner != self) return;
  const Pick own = pick_numbered(self, indices, &picks, &in_indices, &p);
  if (own.index < -p.choices || own.index >= p.choices) {
    report(faults + own_fault, own.index, p.choices);
    owners[self] = owner;
    return;
  }

  if (p.stage == CLAIM) {
    // Neighbours in `out` stay neighbours in the table.
    ulong place = own.to - p.lowest;
    if (p.is_hashed) place = (place / 8 * 0x9E3779B97F4A7C15 >> 32) + place % 8;
    for (;; place += 9) {
      const uint holder =
          atomic_cmpxchg(words + (p.is_hashed ? place & (p.places - 1) : place), 0, (uint)self + 1);
      owner = holder == 0 ? self : holder - 1;
      if (holder == 0 || !p.is_hashed) break;
      if (pick_numbered(owner, indices, &picks, &in_indices, &p).to == own.to) break;
    }
    owners[self] = owner;
  }
  const Tally tally = words + p.places + (long)owner * (1 + LIMBS);
#if ADDS
  if (p.stage == CLAIM) atomic_max(tally, rank_of(term_at(values, own.from)));
  if (p.stage == ADD) add_term(tally, term_at(values, own.from));
  if (p.stage == FINISH) add_total(out, own.to, tally);
#else
  if (p.stage == CLAIM && owner != self) atomic_max(tally, (uint)self);
  if (p.stage == FINISH) {
    const long last = p.first_pick + max(*tally, owner);
    store_pack(TYPE, 1, out, own.to,
               load_pack(TYPE, 1, values, p.origin.from + offsets_of(DEPTH, &picks, last).from));
  }
#endif
}
