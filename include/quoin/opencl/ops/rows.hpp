// Plans the operations that reduce each row.
#pragma once

#include <cmath>

#include "quoin/opencl/kernels/ops/rows.hpp"
#include "quoin/opencl/ops/nest.hpp"
#include "quoin/problems/rows.hpp"

namespace quoin::detail::opencl {

inline Index row_vector(const RowProblem& p) {
  const auto [out_stride, x_stride, weight_stride, bias_stride] = p.along.strides;
  const bool writes_rows = p.writes_rows();
  if (x_stride != 1 || (writes_rows && out_stride != 1) ||
      (p.weight.memory != nullptr && weight_stride != 1) ||
      (p.bias.memory != nullptr && bias_stride != 1))
    return 1;
  Alignment alignment;
  alignment.with(p.along.extent, p.x.offset, p.weight.offset, p.bias.offset)
      .with_strides(p.rows, RowProblem::of_x, p.rows.rank());
  if (writes_rows)
    alignment.with(p.out.offset).with_strides(p.rows, RowProblem::of_out, p.rows.rank());
  const Index limit = widest_vector(p.x.type);
  return alignment.allows(limit) ? limit : limit > 4 && alignment.allows(4) ? 4 : 1;
}

inline Plan plan_of(const RowProblem& p, const DeviceFacts& facts) {
  constexpr const char* names[] = {"rms_norm", "softmax", "layer_norm", "argmax", "argmin"};
  Plan plan{names[static_cast<int>(p.operation)]};
  const bool is_double = facts.uses_double(plan.operation, p.x.type);
  const Index vector = row_vector(p);
  const Index rows_each = p.along.extent == vector ? 4 : 1;
  const KernelSpec spec(kernels::rows, facts.usual_group(),
                        {{"USES_DOUBLE", is_double},
                         {"TYPE", p.x.type},
                         {"OPERATION", p.operation},
                         {"HAS_WEIGHT", p.weight.memory != nullptr},
                         {"HAS_BIAS", p.bias.memory != nullptr},
                         {"VECTOR", vector},
                         {"ROWS", rows_each},
                         {"DEPTH", depth_of(p.rows)}});
  const auto [out_stride, x_stride, weight_stride, bias_stride] = p.along.strides;
  const bool rows_are_nearer =
      p.rows.rank() > 0 &&
      magnitude(p.rows.innermost().strides[RowProblem::of_x]) < magnitude(x_stride);
  // Rows enough to fill the device give each lane more, so that joining the lanes costs less.
  const Index vectors = p.along.extent / vector;
  const bool fills_device = p.rows.size() > 8 * facts.compute_units;
  const Index each = !fills_device ? 2 : bytes_of(p.x.type) == 2 ? 8 : 4;
  const Index lanes = std::min<Index>(power_of_two_from(ceil_div(vectors, each)),
                                      rows_are_nearer ? std::max(spec.group / 32, 1) : spec.group);
  const auto length = static_cast<double>(p.along.extent);
  plan.launch(spec, ceil_div(p.rows.size(), rows_each * spec.group / lanes))
      .with(p.out.memory, p.x.memory, p.weight.memory, p.bias.memory, nest_of(p.rows),
            RowArguments{{p.out.offset, p.x.offset},
                         p.weight.offset,
                         p.bias.offset,
                         vectors,
                         out_stride * vector,
                         x_stride * vector,
                         weight_stride * vector,
                         bias_stride * vector,
                         lanes,
                         rows_are_nearer},
            RealArgument{
                p.operation == RowOperation::rms_norm ? std::sqrt(length * p.epsilon) : p.epsilon,
                is_double},
            RealArgument{std::sqrt(length), is_double});
  return plan;
}

}  // namespace quoin::detail::opencl
