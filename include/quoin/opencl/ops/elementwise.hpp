// Plans an element-wise operation.
#pragma once

#include "quoin/opencl/kernels/ops/map.hpp"
#include "quoin/opencl/ops/nest.hpp"
#include "quoin/problems/elementwise.hpp"

namespace quoin::detail::opencl {

inline Index map_vector(const MapProblem& p) {
  const Loop<3>::Axis inner = p.loop.innermost();
  const Index offsets[] = {p.out.offset, p.a.offset, p.b.offset};
  Alignment alignment;
  alignment.with(inner.extent);
  for (std::size_t operand = 0; operand < 3; ++operand) {
    if (inner.strides[operand] == 0) continue;
    if (inner.strides[operand] != 1) return 1;
    alignment.with(offsets[operand]).with_strides(p.loop, operand, p.loop.rank() - 1);
  }
  const Index limit = widest_vector(p.out.type);
  return alignment.allows(limit) ? limit : 1;
}

inline Plan plan_of(const MapProblem& p, const DeviceFacts& facts) {
  constexpr const char* names[] = {"add",        "subtract", "multiply", "divide",
                                   "activation", "swiglu",   "backward"};
  Plan plan{names[static_cast<int>(p.operation)]};
  const Index vector = map_vector(p);
  const Loop<3>::Offsets strides = p.loop.innermost().strides;
  const Loop<3> loop = in_vectors(p.loop, vector);
  const Index visits = visits_for(vector * bytes_of(p.out.type));
  const KernelSpec spec(kernels::map, facts.usual_group(),
                        {{"USES_DOUBLE", facts.uses_double(plan.operation, p.out.type)},
                         {"TYPE", p.out.type},
                         {"OPERATION", p.operation},
                         {"ACTIVATION", p.activation},
                         {"VECTOR", vector},
                         {"A_REPEATS", vector > 1 && strides[MapProblem::of_a] == 0},
                         {"B_REPEATS", vector > 1 && strides[MapProblem::of_b] == 0},
                         {"VISITS", visits},
                         {"DEPTH", loop.rank() <= 2 ? 2 : depth_of(loop)}});
  plan.launch(spec, ceil_div(loop.size(), spec.group * visits))
      .with(p.out.memory, p.a.memory, p.b.memory, Offsets{p.out.offset, p.a.offset}, p.b.offset,
            nest_of(loop, MapProblem::of_a), nest_of(loop, MapProblem::of_b));
  return plan;
}

}  // namespace quoin::detail::opencl
