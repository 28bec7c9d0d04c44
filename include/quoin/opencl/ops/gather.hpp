// Plans gather and scatter.
#pragma once

#include "quoin/opencl/kernels/ops/gather.hpp"
#include "quoin/opencl/kernels/ops/scatter.hpp"
#include "quoin/opencl/ops/copy.hpp"
#include "quoin/problems/gather.hpp"

namespace quoin::detail::opencl {

inline Plan plan_of(const GatherProblem& p, const DeviceFacts& facts) {
  Index vector = copy_vector({p.out, p.table, p.slice});
  if (!Alignment().with(p.choice_stride).with_strides(p.picks, 0, p.picks.rank()).allows(vector))
    vector = 1;
  const Loop<2> slice = in_vectors(p.slice, vector);
  const KernelSpec spec(kernels::gather, facts.usual_group(),
                        {{"USES_DOUBLE", 0},
                         {"ELEMENT_BYTES", bytes_of(p.out.type)},
                         {"VECTOR", vector},
                         {"DEPTH", std::max(depth_of(p.picks), depth_of(slice))}});
  Plan plan{.operation = p.name, .explain_fault = bad_index};
  plan.launch(spec, ceil_div(p.picks.size() * slice.size(), spec.group))
      .with(p.out.memory, p.table.memory, p.indices.memory, Argument::fault_log,
            Argument::fault_slot, nest_of(p.picks), nest_of(p.picks, 2), nest_of(slice),
            GatherArguments{
                {p.out.offset, p.table.offset}, p.indices.offset, p.choices, p.choice_stride});
  return plan;
}

inline Plan plan_of(const ScatterProblem& p, const DeviceFacts& facts) {
  Plan plan{.operation = "scatter_into", .explain_fault = bad_index};
  const KernelSpec spec(kernels::scatter, facts.usual_group(),
                        {{"USES_DOUBLE", p.adds && facts.uses_double(plan.operation, p.out.type)},
                         {"TYPE", p.out.type},
                         {"ADDS", p.adds},
                         {"DEPTH", depth_of(p.lines)}});
  plan.launch(spec, ceil_div(p.lines.size() * p.along.extent, spec.group))
      .with(p.out.memory, p.values.memory, p.indices.memory, p.order.memory, Argument::fault_log,
            Argument::fault_slot, nest_of(p.lines),
            ScatterArguments{{p.out.offset, p.values.offset},
                             p.along.extent,
                             p.along.strides[ScatterProblem::of_values],
                             p.choices,
                             p.along.strides[ScatterProblem::of_out]});
  return plan;
}

}  // namespace quoin::detail::opencl
