// Fills slabs from operands whose lines start on 16 bytes, and multiplies them.
//
// Defined by the host: HAS_WHOLE_CHUNKS, if no line ends within 16 bytes.
#include "gemm/cooperative/fragments.cl"

// The constants of an operand, of which a work-group holds `slabs` slabs of `side` lines.
typedef struct {
  int side;
  int slabs;
  int along_k;
  int is_a;
} Form;

// The chunks that a work-item loads. Across k, they come in pairs: two steps of eight lines.
#define LOADS_FOR(side, slabs, along_k) \
  ((along_k) ? CEIL_DIV((side) * (slabs)*LINE_CHUNKS, GROUP) : 2 * CEIL_DIV((side)*2, GROUP))

INLINE int loads_of(const Form form) { return LOADS_FOR(form.side, form.slabs, form.along_k); }

// The first line and the first step of this work-item's load number `i`.
INLINE int2 corner_of(const Form form, const int i) {
  const uint number = (form.along_k ? i : i / 2) * GROUP + (uint)get_local_id(0);
  const uint chunks = form.slabs * LINE_CHUNKS;
  return form.along_k ? (int2)(number / chunks, number % chunks * 8)
                      : (int2)(number / 16 * 8, number % 16 * 2 + i % 2);
}

INLINE uint4 first_values(global const uchar* from, const int count) {
  uint4 chunk = 0;
  if (count >= 8) chunk = *(global const uint4*)from;
  ROLLED
  for (int i = count; !HAS_WHOLE_CHUNKS && count < 8 && i > 0; --i)
    chunk = chunk << 16 | (uint4)(((global const ushort*)from)[i - 1], chunk.xyz >> 16);
  return chunk;
}

// Past `lines` or `depth` it reads nothing, and gives zeros.
INLINE void fetch_slabs(const Form form, uint4* chunks, global const uchar* first,
                        const long stride, const int lines, const int depth) {
  UNROLL
  for (int i = 0; i < loads_of(form); ++i) {
    const int2 place = form.along_k ? corner_of(form, i) : corner_of(form, i).yx;
    const int2 left = (form.along_k ? (int2)(lines, depth) : (int2)(depth, lines)) - place;
    chunks[i] = first_values(first + (place.x * stride + place.y) * 2, left.x > 0 ? left.y : 0);
  }
}

INLINE local uint4* chunk_in(const Form form, local uint4* slabs, const uint line,
                             const uint step) {
  const uint chunk = step / 8 % LINE_CHUNKS;
  return slabs + step / SLAB_K * (form.side * LINE_CHUNKS) +
         (form.is_a ? A_PLACE(line, chunk) : slab_place(line, chunk));
}

INLINE void stash_slabs(const Form form, const uint4* chunks, local uint4* slabs) {
  UNROLL
  for (int i = 0; i < loads_of(form); i += form.along_k ? 1 : 2) {
    const int2 corner = corner_of(form, i);
    if (corner.x >= form.side) continue;
    if (form.along_k) {
      *chunk_in(form, slabs, corner.x, corner.y) = chunks[i];
      continue;
    }
    uint4 even = (chunks[i] & 0xFFFF) | chunks[i + 1] << 16;
    uint4 odd = chunks[i] >> 16 | (chunks[i + 1] & 0xFFFF0000);
    UNROLL
    for (int line = 0; line < 8; line += 2) {
      ((local uint*)chunk_in(form, slabs, corner.x + line, corner.y))[corner.y / 2 % 4] = even.x;
      ((local uint*)chunk_in(form, slabs, corner.x + line + 1, corner.y))[corner.y / 2 % 4] = odd.x;
      even = even.yzwx;
      odd = odd.yzwx;
    }
  }
}

// A sub-group's part of a product has `rows` rows and PART_N columns, from `corner`. A lane keeps
// its sums column by column.
#define ROWS_OF(rows) ((rows) / BLOCK_M * OWN_ROWS)
#define COLUMNS (PART_N / BLOCK_N * OWN_COLUMNS)
#define LANES_ACROSS (BLOCK_N / OWN_COLUMNS)

INLINE int row_in_part(const int i) { return i / OWN_ROWS * BLOCK_M + sum_row(i % OWN_ROWS); }

INLINE int column_in_part(const int j) {
  return j / OWN_COLUMNS * BLOCK_N + LANE % LANES_ACROSS * OWN_COLUMNS + j % OWN_COLUMNS;
}

INLINE void multiply_slabs(float* sums, const int rows, const int2 corner, local const uint4* a,
                           local const uint4* b, local float* exchange) {
  UNROLL
  for (int chunk = 0; chunk < LINE_CHUNKS; chunk += BLOCK_K / 8) {
    FragmentB of_b[PART_N / BLOCK_N];
    UNROLL
    for (int j = 0; j < PART_N / BLOCK_N; ++j) of_b[j] = read_b(b, corner.y + j * BLOCK_N, chunk);
    UNROLL
    for (int i = 0; i < rows / BLOCK_M; ++i) {
      const FragmentA of_a = read_a(a, corner.x + i * BLOCK_M, chunk);
      UNROLL
      for (int j = 0; j < PART_N / BLOCK_N; ++j)
        multiply_fragments(sums + j * OWN_COLUMNS * ROWS_OF(rows) + i * OWN_ROWS, ROWS_OF(rows),
                           of_a, of_b[j], exchange);
    }
  }
}
