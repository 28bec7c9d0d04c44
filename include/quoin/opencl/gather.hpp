// gather on OpenCL.
#pragma once

#include "quoin/opencl/copy.hpp"
#include "quoin/opencl/faults.hpp"
#include "quoin/opencl/kernels/gather.hpp"

namespace quoin::detail {

inline void run(const OpenCL& backend, const GatherProblem& p, AnyTypes /*types*/) {
  using namespace opencl;
  Context& context = context_of(backend);
  Index vector = copy_vector({p.out, p.table, p.slice});
  if (!Alignment().with(p.choice_stride).with_strides(p.picks, 0, p.picks.rank()).allows(vector))
    vector = 1;
  const Loop<2> slice = in_vectors(p.slice, vector);
  const auto lock = context.lock("gather");
  const Kernel& kernel =
      context.programs().fitted({kernels::gather,
                                 context.facts().usual_group(),
                                 {{"USES_DOUBLE", 0},
                                  {"ELEMENT_BYTES", bytes_of(p.out.type)},
                                  {"VECTOR", vector},
                                  {"DEPTH", std::max(depth_of(p.picks), depth_of(slice))}}});
  const Index launch[] = {p.out.offset, p.table.offset, p.indices.offset, p.choices,
                          p.choice_stride};
  context.launch(kernel, ceil_div(p.picks.size() * slice.size(), kernel.group), p.out.memory,
                 p.table.memory, p.indices.memory, context.state<Faults>().watched(),
                 nest_of(p.picks), nest_of(slice), launch);
}

}  // namespace quoin::detail
