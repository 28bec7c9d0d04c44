// Copies an operand into lines that start on 16 bytes, as the matrix units' loaders need. With
// three PLANES it also splits each float into three bfloat16 values that add up to it, and sets
// `flag` if they do not: for an infinity, a NaN, or a number so small that its last bits are lost.
// The nest runs over lines; a work-item writes 16 bytes of one, padded with zeros.
#include "ops/nest.cl"

#define OUT (PLANES == 3 ? BFLOAT16 : IN)
#define RUN (16 / BYTES(OUT))

SHARED typedef struct {
  long offset;
  long length;
  long stride;
  long plane_stride;
} RepackLine;

KERNEL void gemm_repack(global uchar* to, global const uchar* from, const Nest lines,
                        const RepackLine line, global long* flag, const long serial) {
  long number = get_global_id(0);
  const long first = take_digit(&number, CEIL_DIV(line.length, RUN)) * RUN;
  if (number >= lines.size) return;
  const Offsets at = offsets_of(DEPTH, &lines, number);

  Pack run = zero_pack();
#if IS_ALIGNED
  run = load_pack(IN, RUN, from, line.offset + at.from + first);
#else
  UNROLL
  for (int i = 0; i < RUN; ++i) {
    Pack one = zero_pack();
    if (first + i < line.length)
      one = load_pack(IN, 1, from, line.offset + at.from + (first + i) * line.stride);
    run.words[i * BYTES(IN) / 4] |= one.words[0] << i * BYTES(IN) % 4 * 8;
    if (IN == FLOAT64) run.words[(2 * i + 1) % 8] = one.words[1];
  }
#endif

#if PLANES == 3
  float rests[RUN];
  UNROLL
  for (int i = 0; i < RUN; ++i) rests[i] = value_at(IN, run, i);
  UNROLL
  for (int plane = 0; plane < PLANES; ++plane) {
    Pack pieces = zero_pack();
    UNROLL
    for (int i = 0; i < RUN; ++i) {
      // The largest floats would round up to infinity.
      const float largest = 0x1.FEp127f, rest = rests[i];
      set_value(OUT, &pieces, i, fabs(rest) > largest ? copysign(largest, rest) : rest);
      rests[i] -= value_at(OUT, pieces, i);
    }
    store_pack(OUT, RUN, to, at.to + plane * line.plane_stride + first, pieces);
  }
  bool is_exact = true;
  UNROLL
  for (int i = 0; i < RUN; ++i) is_exact &= rests[i] == 0;
  if (!is_exact) *flag = serial;
#else
  store_pack(OUT, RUN, to, at.to + first, run);
#endif
}
