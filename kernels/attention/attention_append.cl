// What a kernel needs to take a new key and value itself. If it TURNS, rotary tables turn
// the query and that key, whose pairs may be INTERLEAVED.
#include "attention/attention_common.cl"

SHARED typedef struct {
  Strides k;
  Strides v;
  long cos_origin;
  long sin_origin;
} AppendArguments;

#if APPENDS
#define APPEND_PARAMETERS                                                              \
  , global const uchar *new_k, global const uchar *new_v, global const float *cosines, \
      global const float *sines, const AppendArguments added

typedef struct {
  global const float* cosines;
  global const float* sines;
  int depth;
} Turning;

// The vector at a column of the head that starts at `head`.
INLINE Pack turned(const Turning by, global const uchar* x, const long head, const int column) {
  const Pack own = load_pack(IN, VECTOR, x, head + column);
  if (!TURNS) return own;
  const int pairs = by.depth / 2;
  const bool is_second_half = column >= pairs;
  const Pack others =
      INTERLEAVED ? own
                  : load_pack(IN, VECTOR, x, head + column + (is_second_half ? -pairs : pairs));
  Pack result = zero_pack();
  UNROLL
  for (int i = 0; i < VECTOR; ++i) {
    const int pair = INTERLEAVED ? column / 2 + i / 2 : column - (is_second_half ? pairs : 0) + i;
    const float other = value_at(IN, others, INTERLEAVED ? i ^ 1 : i) * by.sines[pair];
    set_value(IN, &result, i,
              value_at(IN, own, i) * by.cosines[pair] +
                  ((INTERLEAVED ? i % 2 == 1 : is_second_half) ? other : -other));
  }
  return result;
}
#else
#define APPEND_PARAMETERS
#endif
