// What the attention kernels share. Each goes through the keys in blocks, and keeps for each query
// the largest score so far, the total of exp(score - largest), and the values weighted likewise.
//
// Defined by the host: the type IN; MASK, as MaskKind counts; CAPS, if there is a soft cap;
// HAS_WINDOW; and IS_LONG, if there are so many keys that plain sums would drift.
#include "runtime/formats.cl"

#define BOOLEAN_MASK 1
#define ADDITIVE_MASK 2

SHARED typedef struct {
  long offset;
  long batch;
  long head;
  long row;
  long column;
} Strides;

// With several `splits`, each takes `split_keys` and leaves partial results to be joined.
SHARED typedef struct {
  long batch;
  long heads;
  long group;
  long queries;
  long keys;
  long depth;
  long value_depth;
  long query_offset;
  long window_offset;
  long splits;
  long split_keys;
  Strides out;
  Strides q;
  Strides k;
  Strides v;
  Strides mask;
} AttentionArguments;

// A kernel changes only a copy of `given`, since on PoCL its work-groups share that.
#define ATTENTION_PARAMETERS                                                              \
  global uchar *out, global const uchar *q, global const uchar *k, global const uchar *v, \
      global const uchar *mask, global real *partials, const AttentionArguments given,    \
      const real scale, const real softcap

// Where one head starts in each operand, in elements.
typedef struct {
  long out;
  long q;
  long k;
  long v;
  long mask;
} Head;

INLINE long start_of(const Strides at, const long batch, const long head) {
  return at.offset + batch * at.batch + head * at.head;
}

INLINE Head head_of(const AttentionArguments* p, long batch) {
  const long own = take_digit(&batch, p->heads);
  long shared = own;
  take_digit(&shared, p->group);
  const Head head = {start_of(p->out, batch, own), start_of(p->q, batch, own),
                     start_of(p->k, batch, shared), start_of(p->v, batch, shared),
                     start_of(p->mask, batch, own)};
  return head;
}

INLINE long visible_keys(const AttentionArguments* p, const long query) {
  return clamp(query + p->query_offset + 1, 0L, p->keys);
}

INLINE long first_key(const AttentionArguments* p, const long query) {
  return HAS_WINDOW ? clamp(query + p->window_offset + 1, 0L, p->keys) : 0;
}

// Numbers the keys from the first that this query sees, so that no earlier one is read.
INLINE void skip_keys(AttentionArguments* p, Head* head, const long query) {
  if (!HAS_WINDOW) return;
  const long skipped = first_key(p, query);
  p->keys -= skipped;
  p->query_offset -= skipped;
  p->window_offset -= skipped;
  head->k += skipped * p->k.row;
  head->v += skipped * p->v.row;
  head->mask += skipped * p->mask.column;
}

INLINE bool is_masked(global const uchar* mask, const long place) {
  return MASK == BOOLEAN_MASK ? !mask[place]
                              : MASK == ADDITIVE_MASK && load_value(IN, mask, place) == -INFINITY;
}

INLINE real capped(const real score, const real softcap) {
  return CAPS ? softcap * tanh(score / softcap) : score;
}

// Of a key that the query may see. `place` is in the mask.
INLINE real score_of(const real product, const real scale, const real softcap,
                     global const uchar* mask, const long place) {
  const real score = capped(product * scale, softcap);
  const real sum = MASK == ADDITIVE_MASK ? score + load_value(IN, mask, place) : score;
  return is_masked(mask, place) ? -INFINITY : sum;
}

// What to take from a score before exp(). A query that has seen no key must not make a NaN.
INLINE real shift_for(const real largest) { return largest == -INFINITY ? 0 : largest; }

INLINE real normalized(const real sum, const real total) { return total == 0 ? 0 : sum / total; }

// One column of the result that starts at `start`; or of a split's, for attention_join.cl.
INLINE void leave_result(const AttentionArguments* p, global uchar* out, const long start,
                         global real* partials, const long split, const long column,
                         const real largest, const real total, const real sum) {
  if (p->splits == 1) {
    store_value(IN, out, start + column * p->out.column, normalized(sum, total));
    return;
  }
  global real* const partial = partials + split * (p->value_depth + 2);
  partial[2 + column] = sum;
  if (column == 0) {
    partial[0] = largest;
    partial[1] = total;
  }
}

// Moves `sum` to `total`, which first fades, but for the bits that it has no room for.
INLINE real carry(real* sum, real total, const real fade) {
  real lost = 0;
  total *= fade;
  add_compensated(&total, &lost, *sum);
  *sum = isfinite(total) ? lost : 0;
  return total;
}

// Does that for a query's `count` sums, which if `run` is over 1 come in runs with as many between,
// and for its total. `carried` has those, and then the largest score, of which `rate` times is an
// exponent. At the end all comes back.
INLINE void carry_row(volatile real* carried, real* sums, const int count, const int run,
                      real* total, const real largest, const real rate, const bool is_first,
                      const bool is_last) {
  const real since = is_first ? 0 : exp((carried[count + 1] - shift_for(largest)) * rate);
  carried[count + 1] = largest;
  UNROLL
  for (int i = 0; i <= count; ++i) {
    real* const sum = i == count ? total : run == 1 ? &sums[i] : &sums[i + i / run * run];
    const real all = carry(sum, is_first ? 0 : carried[i], since);
    carried[i] = all;
    if (is_last) *sum += all;
  }
}

// A weight of 0 would pass on a hidden key's NaN. So a kernel that multiplies whole blocks takes
// any value that is not finite as 0, keeps the range of the blocks that had one, and adds them at
// the end.
INLINE void note_not_finite(local int* range, const int block) {
  atomic_min(&range[0], block);
  atomic_max(&range[1], block + 1);
}

// Of eight 16-bit values, the top bit of each that is not finite: an exponent of all ones carries.
INLINE uint4 not_finite_bits(const uint4 words) {
  const uint exponents = IN == FLOAT16 ? 0x7C007C00 : 0x7F807F80;
  return ((words & exponents) + (0x80008000 - exponents)) & 0x80008000;
}

INLINE real if_not_finite(global const uchar* v, const long place) {
  const real value = load_value(IN, v, place);
  return isfinite(value) ? 0 : value;
}
