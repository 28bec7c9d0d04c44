// Generated from kernels/attention_join.cl by cmake/EmbedKernels.cmake. Do not edit.
#pragma once

#include "quoin/opencl/kernels/attention_common.hpp"
#include "quoin/opencl/source.hpp"

namespace quoin::detail::opencl::kernels {
inline constexpr SourceFile attention_join{"attention_join", {&attention_common}, R"quoin(// Joins the splits of attention_thin.cl. Each left its largest score, its total, and then its sums.


KERNEL void attention_join(ATTENTION_PARAMETERS) {
  long row = get_global_id(0);
  const long column = take_digit(&row, p.value_depth);
  if (row >= p.batch * p.heads * p.queries) return;
  const long pitch = p.value_depth + 2;
  partials += row * p.splits * pitch;
  real largest = -INFINITY, total = 0, sum = 0;
  for (long split = 0; split < p.splits; ++split) largest = fmax(largest, partials[split * pitch]);
  for (long split = 0; split < p.splits; ++split) {
    const real fade = exp(partials[split * pitch] - shift_for(largest));
    total += fade * partials[split * pitch + 1];
    sum += fade * partials[split * pitch + 2 + column];
  }
  const long query = take_digit(&row, p.queries);
  store_value(IN, out, head_of(&p, row).out + query * p.out.row + column * p.out.column,
              normalized(sum, total));
}
)quoin"};
}
