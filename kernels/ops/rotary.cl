// rotary_embedding of elements of TYPE. A work-item works out the angles of VECTOR pairs for one
// token, and turns those pairs in up to HEADS heads; or it copies values that do not turn.
// TABLE is the type of the caller's tables, or -1 to work the angles out from `rates`.
#include "ops/nest.cl"
#include "runtime/fault.cl"

// Neighbouring work-items take neighbouring vectors, in each half of the values that turn. With
// interleaved pairs, a work-item's angles therefore come in two runs.
#define IS_ONE_PAIR (INTERLEAVED && VECTOR == 1)
#define RUN (INTERLEAVED && VECTOR > 1 ? VECTOR / 2 : VECTOR)

SHARED typedef struct {
  long out;
  long x;
  long position;
  long cos;
  long sin;
} TokenOffsets;

SHARED typedef struct {
  TokenOffsets origin;
  TokenOffsets inner_step;  // tokens have two axes
  TokenOffsets outer_step;
  TokenOffsets element_step;
  long inner_tokens;
  long tokens;
  long tokens_are_nearer;  // in memory, than heads are
  long pairs;
  long slots;  // work-items along a head
  long has_positions;
  long table_rows;  // if tables are looked up by position, else -1
  long cos_row_stride;
  long sin_row_stride;
} RotaryArguments;

// `phase` is an angle in units of 2^-64 of a turn. It is cut to an eighth of a turn while still an
// integer, so the rounding that follows is of a small number.
INLINE void cos_sin(const ulong phase, real* cosine, real* sine) {
  const uint quadrant = (phase + (1ul << 61)) >> 62;
  const long rest = (long)(phase << 2);
#if USES_DOUBLE
  const double angle = rest * (M_PI_2 * 0x1p-64);
  const double c = cos(angle), s = sin(angle);
#else
  const float angle = (int)(rest >> 32) * (M_PI_2_F * 0x1p-32f), q = angle * angle;
  const float c =
      1 +
      q * (-1 / 2.f + q * (1 / 24.f + q * (-1 / 720.f + q * (1 / 40320.f - q * (1 / 3628800.f)))));
  const float s =
      angle + angle * q * (-1 / 6.f + q * (1 / 120.f + q * (-1 / 5040.f + q * (1 / 362880.f))));
#endif
  const real sign = quadrant >= 2 ? -1 : 1;
  *cosine = sign * (quadrant % 2 == 0 ? c : -s);
  *sine = sign * (quadrant % 2 == 0 ? s : c);
}

// The two packs hold the pairs' first and second values; or, if INTERLEAVED, whole pairs in order.
INLINE void turn(Pack* packs, const real* cosines, const real* sines) {
  Pack turned[2] = {zero_pack(), zero_pack()};
  UNROLL
  for (int v = 0; v < VECTOR; ++v) {
    const int i = INTERLEAVED ? 2 * v : v, j = INTERLEAVED ? i + 1 : i + VECTOR;
    const real a = value_at(TYPE, packs[i / VECTOR], i % VECTOR);
    const real b = value_at(TYPE, packs[j / VECTOR], j % VECTOR);
    set_value(TYPE, &turned[i / VECTOR], i % VECTOR, a * cosines[v] - b * sines[v]);
    set_value(TYPE, &turned[j / VECTOR], j % VECTOR, a * sines[v] + b * cosines[v]);
  }
  packs[0] = turned[0];
  packs[1] = turned[1];
}

KERNEL void rotary(global uchar* out, global const uchar* x, global const long* positions,
                   global const uchar* cos_table, global const uchar* sin_table,
                   global const ulong* rates, const Nest heads, const RotaryArguments launch,
                   const real gain, global Fault* faults, const long own_fault) {
  const long head_blocks = CEIL_DIV(heads.size, HEADS);
  long rest = get_global_id(0);
  const long pair = take_digit(&rest, launch.slots) * VECTOR;
  const long nearer = take_digit(&rest, launch.tokens_are_nearer ? launch.tokens : head_blocks);
  const long head_block = launch.tokens_are_nearer ? rest : nearer;
  long outer = launch.tokens_are_nearer ? nearer : rest;
  if (head_block >= head_blocks || outer >= launch.tokens) return;
  const long inner = take_digit(&outer, launch.inner_tokens);
#define AT(operand) \
  (launch.origin.operand + inner * launch.inner_step.operand + outer * launch.outer_step.operand)

  const bool turns = pair < launch.pairs;
  const long first = !turns ? launch.pairs + pair : IS_ONE_PAIR ? 2 * pair : pair;
  const long second = first + (IS_ONE_PAIR ? 1 : launch.pairs);
  Pack packs[HEADS][2];
  long targets[HEADS];
  UNROLL
  for (int h = 0; h < HEADS; ++h) {
    const Offsets head = offsets_of(DEPTH, &heads, head_block + h * head_blocks);
    const bool exists = head_block + h * head_blocks < heads.size;
    targets[h] = AT(out) + head.to;
    packs[h][0] = packs[h][1] = zero_pack();
    if (exists)
      packs[h][0] = load_pack(TYPE, VECTOR, x, AT(x) + head.from + first * launch.element_step.x);
    if (exists && turns) {
      packs[h][1] = load_pack(TYPE, VECTOR, x, AT(x) + head.from + second * launch.element_step.x);
    }
  }

  real cosines[VECTOR], sines[VECTOR];
  const long position = launch.has_positions ? positions[AT(position)] : AT(position);
  const long runs[2] = {turns ? first / (INTERLEAVED ? 2 : 1) : 0, turns ? second / 2 : 0};
#if TABLE < 0
  UNROLL
  for (int v = 0; v < VECTOR; ++v) {
    cos_sin(rates[runs[v / RUN] + v % RUN] * (ulong)position, &cosines[v], &sines[v]);
    cosines[v] *= gain;
    sines[v] *= gain;
  }
#else
  const long row = launch.table_rows < 0 ? 0 : position;
  if (launch.table_rows >= 0 && (row < 0 || row >= launch.table_rows)) {
    report(faults + own_fault, position, launch.table_rows);
    return;
  }
  UNROLL
  for (int run = 0; run < VECTOR / RUN; ++run) {
    const Pack cos_pack =
        load_pack(TABLE, RUN, cos_table,
                  AT(cos) + row * launch.cos_row_stride + runs[run] * launch.element_step.cos);
    const Pack sin_pack =
        load_pack(TABLE, RUN, sin_table,
                  AT(sin) + row * launch.sin_row_stride + runs[run] * launch.element_step.sin);
    UNROLL
    for (int v = 0; v < RUN; ++v) {
      cosines[run * RUN + v] = value_at(TABLE, cos_pack, v);
      sines[run * RUN + v] = value_at(TABLE, sin_pack, v);
    }
  }
#endif

  UNROLL
  for (int h = 0; h < HEADS; ++h) {
    if (head_block + h * head_blocks >= heads.size) break;
    if (turns) {
      turn(packs[h], cosines, sines);
      store_pack(TYPE, VECTOR, out, targets[h] + second * launch.element_step.out, packs[h][1]);
    }
    store_pack(TYPE, VECTOR, out, targets[h] + first * launch.element_step.out, packs[h][0]);
  }
}
