// rms_norm, softmax and argmax on OpenCL.
#pragma once

#include <cmath>

#include "quoin/core/network_problems.hpp"
#include "quoin/opencl/backend.hpp"
#include "quoin/opencl/kernels/rows.hpp"
#include "quoin/opencl/nest.hpp"

namespace quoin::detail {
namespace opencl {

/// Matches Launch in kernels/rows.cl.
struct RowLaunch {
  Offsets origin;
  Index weight_origin;
  Index vectors;
  Index out_stride;
  Index x_stride;
  Index weight_stride;
  Index lanes;
  Index rows_are_nearer;
};

inline Index row_vector(const RowProblem& p) {
  const auto [out_stride, x_stride, weight_stride] = p.along.strides;
  const bool writes_rows = p.operation != RowOperation::argmax;
  if (x_stride != 1 || (writes_rows && out_stride != 1) ||
      (p.weight.memory != nullptr && weight_stride != 1))
    return 1;
  Alignment alignment;
  alignment.with(p.along.extent, p.x.offset, p.weight.offset)
      .with_strides(p.rows, RowProblem::of_x, p.rows.rank());
  if (writes_rows)
    alignment.with(p.out.offset).with_strides(p.rows, RowProblem::of_out, p.rows.rank());
  const Index limit = vector_bytes / bytes_of(p.x.type);
  return alignment.allows(limit) ? limit : 1;
}

}  // namespace opencl

inline void run(const OpenCL& backend, const RowProblem& p, AnyTypes /*types*/) {
  using namespace opencl;
  constexpr const char* names[] = {"rms_norm", "softmax", "argmax"};
  Context& context = context_of(backend);
  const char* const operation = names[static_cast<int>(p.operation)];
  context.require_support(operation, p.x.type);
  const bool is_double = needs_fp64(p.x.type);
  const Index vector = row_vector(p);
  const auto lock = context.lock(operation);
  const Kernel& kernel = context.programs().fitted({kernels::rows,
                                                    context.facts().usual_group(),
                                                    {{"USES_DOUBLE", is_double},
                                                     {"TYPE", p.x.type},
                                                     {"OPERATION", p.operation},
                                                     {"HAS_WEIGHT", p.weight.memory != nullptr},
                                                     {"VECTOR", vector},
                                                     {"DEPTH", depth_of(p.rows)}}});
  const auto [out_stride, x_stride, weight_stride] = p.along.strides;
  const bool rows_are_nearer =
      p.rows.rank() > 0 &&
      magnitude(p.rows.innermost().strides[RowProblem::of_x]) < magnitude(x_stride);
  // Rows enough to fill the device give each lane more, so that joining the lanes costs less.
  const Index vectors = p.along.extent / vector;
  const bool fills_device = p.rows.size() > 8 * context.facts().compute_units;
  const Index each = !fills_device ? 2 : bytes_of(p.x.type) == 2 ? 8 : 4;
  const Index lanes =
      std::min<Index>(power_of_two_from(ceil_div(vectors, each)),
                      rows_are_nearer ? std::max(kernel.group / 32, 1) : kernel.group);
  const RowLaunch launch{
      {p.out.offset, p.x.offset}, p.weight.offset,        vectors, out_stride * vector,
      x_stride * vector,          weight_stride * vector, lanes,   rows_are_nearer ? 1 : 0};
  const auto length = static_cast<double>(p.along.extent);
  context.launch(kernel, ceil_div(p.rows.size(), kernel.group / lanes), p.out.memory, p.x.memory,
                 p.weight.memory, nest_of(p.rows), launch,
                 RealArgument{std::sqrt(length * p.epsilon), is_double},
                 RealArgument{std::sqrt(length), is_double});
}

}  // namespace quoin::detail
