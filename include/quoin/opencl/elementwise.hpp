// Element-wise operations on OpenCL.
#pragma once

#include "quoin/core/network_problems.hpp"
#include "quoin/opencl/copy.hpp"
#include "quoin/opencl/kernels/map.hpp"

namespace quoin::detail {
namespace opencl {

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
  const Index limit = vector_bytes / bytes_of(p.out.type);
  return alignment.allows(limit) ? limit : 1;
}

}  // namespace opencl

inline void run(const OpenCL& backend, const MapProblem& p, AnyTypes /*types*/) {
  using namespace opencl;
  Context& context = context_of(backend);
  constexpr const char* names[] = {"add",        "subtract", "multiply", "divide",
                                   "activation", "swiglu",   "backward"};
  const char* const operation = names[static_cast<int>(p.operation)];
  context.require_support(operation, p.out.type);
  const Index vector = map_vector(p);
  const Loop<3>::Offsets strides = p.loop.innermost().strides;
  const Loop<3> loop = in_vectors(p.loop, vector);
  const Index visits = visits_for(vector * bytes_of(p.out.type));
  const auto lock = context.lock(operation);
  const Kernel& kernel =
      context.programs().fitted({kernels::map,
                                 context.facts().usual_group(),
                                 {{"USES_DOUBLE", needs_fp64(p.out.type)},
                                  {"TYPE", p.out.type},
                                  {"OPERATION", p.operation},
                                  {"ACTIVATION", p.activation},
                                  {"VECTOR", vector},
                                  {"A_REPEATS", vector > 1 && strides[MapProblem::of_a] == 0},
                                  {"B_REPEATS", vector > 1 && strides[MapProblem::of_b] == 0},
                                  {"VISITS", visits},
                                  {"DEPTH", loop.rank() <= 2 ? 2 : depth_of(loop)}}});
  context.launch(kernel, ceil_div(loop.size(), kernel.group * visits), p.out.memory, p.a.memory,
                 p.b.memory, Offsets{p.out.offset, p.a.offset}, p.b.offset,
                 nest_of(loop, MapProblem::of_a), nest_of(loop, MapProblem::of_b));
}

}  // namespace quoin::detail
