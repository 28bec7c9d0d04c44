// What linear_thin.cl's ways of summing share: its problem, and the reading of x.
#include "quantized/panels.cl"

// Offsets and strides count elements; those of quantised weights, bytes.
SHARED typedef struct {
  long m;
  long n;
  long k;
  long groups;  // for each ROWS of x
  long out_origin;
  long out_row_stride;
  long out_column_stride;
  long c_origin;
  long c_row_stride;
  long c_column_stride;
  long x_origin;
  long x_row_stride;
  long norm_origin;
  long weight_origin;
  long weight_row_stride;
  long choices_origin;
  long experts;
  long expert_stride;
  long repeats;
  PanelArguments panels;
} LinearArguments;

// What differs in another product of the same x.
SHARED typedef struct {
  long n;
  long out_origin;
  long out_row_stride;
  long c_origin;
  long c_row_stride;
  long weight_origin;
} Sibling;

#define VECTOR (16 / BYTES(IN))
#define OUTPUTS_EACH (DECODES ? 16 : 4)
#define SLOTS (OUTPUTS_EACH / 4 * (1 + GATED))
#define LANES (GROUP / SLOTS)

// The rows of x that a work-group takes. Those past the edge repeat the last.
typedef struct {
  global const uchar* first;
  global const uchar* norm;
  long row_stride;
  int last;
} Input;

// `count` values from a step on, which is whole vectors, times the norm's weight. Returns the sum
// of their squares before that.
INLINE float read_input(float* values, const int count, const Input x, const int row,
                        const int step) {
  float squares = 0;
  UNROLL
  for (int first = 0; first < count; first += VECTOR) {
    const Pack pack =
        load_pack(IN, VECTOR, x.first, min(row, x.last) * x.row_stride + step + first);
    const Pack weights = NORMS ? load_pack(IN, VECTOR, x.norm, step + first) : pack;
    UNROLL
    for (int i = 0; i < VECTOR; ++i) {
      const float value = value_at(IN, pack, i);
      squares += value * value;
      values[first + i] = NORMS ? value * value_at(IN, weights, i) : value;
    }
  }
  return squares;
}
