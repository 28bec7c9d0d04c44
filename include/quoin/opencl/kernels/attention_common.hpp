// Generated from kernels/attention_common.cl by cmake/EmbedKernels.cmake. Do not edit.
#pragma once

#include "quoin/opencl/kernels/elements.hpp"
#include "quoin/opencl/source.hpp"

namespace quoin::detail::opencl::kernels {
inline constexpr SourceFile attention_common{"attention_common", {&elements}, R"quoin(// What the attention kernels share. Each goes through the keys in blocks, and keeps for each query
// the largest score so far, the total of exp(score - largest), and the values weighted likewise.
//
// Defined by the host: the type IN; MASK, as MaskKind counts; and CAPS, if there is a soft cap.


#define BOOLEAN_MASK 1
#define ADDITIVE_MASK 2

typedef struct {
  long offset;
  long batch;
  long head;
  long row;
  long column;
} Strides;

// With several `splits`, each takes `split_keys` and leaves partial results to be joined.
typedef struct {
  long batch;
  long heads;
  long group;
  long queries;
  long keys;
  long depth;
  long value_depth;
  long query_offset;
  long splits;
  long split_keys;
  Strides out;
  Strides q;
  Strides k;
  Strides v;
  Strides mask;
} Attention;

#define ATTENTION_PARAMETERS                                                                \
  global uchar *out, global const uchar *q, global const uchar *k, global const uchar *v,   \
      global const uchar *mask, global real *partials, const Attention p, const real scale, \
      const real softcap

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

INLINE Head head_of(const Attention* p, long batch) {
  const long own = take_digit(&batch, p->heads);
  long shared = own;
  take_digit(&shared, p->group);
  const Head head = {start_of(p->out, batch, own), start_of(p->q, batch, own),
                     start_of(p->k, batch, shared), start_of(p->v, batch, shared),
                     start_of(p->mask, batch, own)};
  return head;
}

INLINE long visible_keys(const Attention* p, const long query) {
  return clamp(query + p->query_offset + 1, 0L, p->keys);
}

// Of a key that the query may see. `place` is in the mask.
INLINE real score_of(const real product, const real scale, const real softcap,
                     global const uchar* mask, const long place) {
  const real score = CAPS ? softcap * tanh(product * scale / softcap) : product * scale;
  if (MASK == BOOLEAN_MASK) return mask[place] ? score : -INFINITY;
  return MASK == ADDITIVE_MASK ? score + load_value(IN, mask, place) : score;
}

// What to take from a score before exp(). A query that has seen no key must not make a NaN.
INLINE real shift_for(const real largest) { return largest == -INFINITY ? 0 : largest; }

INLINE real normalized(const real sum, const real total) { return total == 0 ? 0 : sum / total; }
)quoin"};
}
