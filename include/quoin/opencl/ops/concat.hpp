// Plans a set of copies, the parts of a concat several to a launch.
#pragma once

#include "quoin/opencl/kernels/ops/concat.hpp"
#include "quoin/opencl/ops/copy.hpp"

namespace quoin::detail::opencl {

inline Plan plan_of(Copies copies, const DeviceFacts& facts) {
  Plan plan{copies.size() > 1 ? "concat" : "copy"};
  const Origin& to = copies[0].to;
  ConcatParts parts{};
  void* sources[std::size(parts.at)] = {};
  std::size_t count = 0;
  Index vector = 0;
  const auto launch_parts = [&] {
    if (count == 0) return;
    const Index iterations = iterations_for(vector * bytes_of(to.type));
    const KernelSpec spec(kernels::concat, facts.usual_group(),
                          {{"USES_DOUBLE", 0},
                           {"SIZE", bytes_of(to.type)},
                           {"VECTOR", vector},
                           {"ITERATIONS", iterations}});
    Index groups = 0;
    for (std::size_t i = 0; i < std::size(parts.at); ++i) {
      parts.at[i].first_group = groups;
      if (i < count) groups += ceil_div(parts.at[i].size, spec.group * iterations);
    }
    count = 0;
    plan.launch(spec, groups)
        .with(to.memory, sources[0], sources[1], sources[2], sources[3], parts);
  };
  for (const CopyProblem& copy : copies) {
    if (copies.size() == 1 || copy.loop.rank() > 2 || transposed_axis(copy.loop) >= 0) {
      add_copy(plan, copy, facts);  // only plain matrices share a launch
      continue;
    }
    if (count == std::size(parts.at) || copy_vector(copy) != vector) launch_parts();
    vector = copy_vector(copy);
    const Nest nest = nest_of(in_vectors(copy.loop, vector));
    sources[count] = copy.from.memory;
    parts.at[count++] = {0,
                         nest.size,
                         nest.extent[0],
                         nest.divider[0],
                         {copy.to.offset, copy.from.offset},
                         {nest.to_stride[0], nest.from_stride[0]},
                         {nest.to_stride[1], nest.from_stride[1]}};
  }
  launch_parts();
  return plan;
}

}  // namespace quoin::detail::opencl
