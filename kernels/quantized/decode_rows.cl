// Decodes rows of quantised weights into TYPE, eight steps for each work-item. With PICKS, indices
// say which rows.
#include "quantized/panels.cl"
#include "runtime/fault.cl"

SHARED typedef struct {
  long out_origin;
  long matrices_origin;
  long indices_origin;
  long rows;
  long depth;
  long count;
} DecodeArguments;

KERNEL void decode_rows(global uchar* out, global const uchar* matrices, global const long* indices,
                        const DecodeArguments p, const PanelArguments panels, global Fault* faults,
                        const long own_fault) {
  long number = get_global_id(0);
  const long step = take_digit(&number, p.depth / 8) * 8;
  if (number >= p.count) return;
  long matrix = PICKS ? 0 : number;
  long row = PICKS ? indices[p.indices_origin + number] : take_digit(&matrix, p.rows);
  if (PICKS && (row < -p.rows || row >= p.rows)) {
    report(faults + own_fault, row, p.rows);
    return;
  }
  row += row < 0 ? p.rows : matrix * CEIL_DIV(p.rows, 16) * 16;
  const Chunk chunk =
      load_chunk(panel_of(matrices + p.matrices_origin, panels, row), panels, row & 12, step);
  float weights[8];
  decode_chunk(weights, &chunk, row & 3, step, false);
  UNROLL
  for (int first = 0; first < 8; first += 4) {
    Pack pack = zero_pack();
    UNROLL
    for (int i = 0; i < 4; ++i) set_value(TYPE, &pack, i, weights[first + i]);
    store_pack(TYPE, 4, out, p.out_origin + number * p.depth + step + first, pack);
  }
}
