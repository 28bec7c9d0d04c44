// Joins the splits of the keys. Each left its largest score, its total, and then its sums.
#include "attention/attention_common.cl"

#define AT_ONCE 8  // so that the loads wait together

KERNEL void attention_join(ATTENTION_PARAMETERS) {
  AttentionArguments p = given;
  long row = get_global_id(0);
  const long column = take_digit(&row, p.value_depth);
  if (row >= p.batch * p.heads * p.queries) return;
  const long pitch = p.value_depth + 2;
  partials += row * p.splits * pitch;
  real largest = -INFINITY, total = 0, sum = 0, added_total = 0, added = 0;
  for (long first = 0; first < p.splits; first += AT_ONCE) {
    real largests[AT_ONCE], totals[AT_ONCE], sums[AT_ONCE];
    const real before = largest;
    UNROLL
    for (int i = 0; i < AT_ONCE; ++i) {
      global const real* const partial = partials + min(first + i, p.splits - 1) * pitch;
      largests[i] = partial[0];
      totals[i] = partial[1];
      sums[i] = partial[2 + column];
      largest = fmax(largest, largests[i]);
    }

    const real since = exp(before - shift_for(largest));
    added_total *= since;
    added *= since;
    UNROLL
    for (int i = 0; i < AT_ONCE; ++i) {
      if (first + i >= p.splits) break;
      const real fade = exp(largests[i] - shift_for(largest));
      added_total += fade * totals[i];
      added += fade * sums[i];
    }
    total = carry(&added_total, total, since);
    sum = carry(&added, sum, since);
  }
  const long query = take_digit(&row, p.queries);
  store_value(IN, out, head_of(&p, row).out + query * p.out.row + column * p.out.column,
              normalized(sum, total));
}
