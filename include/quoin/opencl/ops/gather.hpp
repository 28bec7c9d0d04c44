// Plans gather.
#pragma once

#include "quoin/opencl/kernels/ops/gather.hpp"
#include "quoin/opencl/ops/copy.hpp"
#include "quoin/problems/gather.hpp"

namespace quoin::detail::opencl {

/// Of a loop over `out`, the indices and the table: best one that the table lies along and `out`
/// does not, and otherwise the outermost that is long.
inline int axis_of_iterations(const Loop<4>& loop, Index iterations) {
  int best = 0;
  for (int axis = 0; axis < loop.rank(); ++axis) {
    if (magnitude(loop[axis].strides[2]) == 1 && axis + 1 < loop.rank() &&
        loop[axis].extent >= iterations)
      return axis;
    if (loop[best].extent < std::min(4 * iterations, loop[axis].extent)) best = axis;
  }
  return best;
}

inline Plan plan_of(const GatherProblem& p, const DeviceFacts& facts) {
  Index vector = copy_vector({p.out, p.table, p.slice});
  if (!Alignment().with(p.choice_stride).with_strides(p.picks, 0, p.picks.rank()).allows(vector))
    vector = 1;
  const Loop<2> slice = in_vectors(p.slice, vector);
  Loop<4> loop;
  for (int axis = 0; axis < p.picks.rank(); ++axis) {
    const auto [to, index, from] = p.picks[axis].strides;
    loop.add(p.picks[axis].extent, {to, index, from, 0});
  }
  for (int axis = 0; axis < slice.rank(); ++axis)
    loop.add(slice[axis].extent, {slice[axis].strides[0], 0, slice[axis].strides[1], 0});
  loop = loop.in_memory_order_of(0);

  const Index iterations = iterations_for(vector * bytes_of(p.out.type));
  GatherArguments arguments{{p.out.offset, p.indices.offset, p.table.offset, 0},
                            {0, 0, 0, 1},
                            1,
                            p.choices,
                            p.choice_stride};
  if (loop.rank() > 0) {
    const int number = axis_of_iterations(loop, iterations);
    Loop<4>::Axis& axis = loop[number];
    axis.strides[3] = 1;
    arguments.extent = std::exchange(axis.extent, ceil_div(axis.extent, iterations));
    // Along the innermost axis, it is neighbouring work-items that have neighbouring elements.
    const bool is_innermost = number + 1 == loop.rank();
    const Index step = is_innermost ? axis.extent : 1;
    arguments.step = {step * axis.strides[0], step * axis.strides[1], step * axis.strides[2], step};
    for (Index& stride : axis.strides) stride *= is_innermost ? 1 : iterations;
  }
  const KernelSpec spec(kernels::gather, facts.usual_group(),
                        {{"USES_DOUBLE", 0},
                         {"ELEMENT_BYTES", bytes_of(p.out.type)},
                         {"VECTOR", vector},
                         {"ITERATIONS", iterations},
                         {"DEPTH", std::max(depth_of(loop), 3)}});
  Plan plan{.operation = p.name, .explain_fault = bad_index};
  plan.launch(spec, ceil_div(loop.size(), spec.group))
      .with(p.out.memory, p.table.memory, p.indices.memory, Argument::fault_log,
            Argument::fault_slot, nest_of(loop), nest_of(loop, 3, 2), arguments);
  return plan;
}

}  // namespace quoin::detail::opencl
