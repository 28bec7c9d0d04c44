// Plans scatter.
#pragma once

#include "quoin/opencl/kernels/ops/scatter.hpp"
#include "quoin/opencl/ops/nest.hpp"
#include "quoin/problems/gather.hpp"

namespace quoin::detail::opencl {

inline Plan plan_of(const ScatterProblem& p, const DeviceFacts& facts) {
  constexpr std::size_t of_out = ScatterProblem::of_out, of_indices = ScatterProblem::of_indices;
  const Index choice_stride = p.along.strides[of_out];
  Index lowest = p.out.offset, span = 1;
  const auto reach = [&](Index extent, Index stride) {
    lowest += (extent - 1) * std::min<Index>(stride, 0);
    span += (extent - 1) * magnitude(stride);
  };
  reach(p.choices, choice_stride);
  bool repeats_indices = false;
  for (int axis = 0; axis < p.lines.rank(); ++axis) {
    reach(p.lines[axis].extent, p.lines[axis].strides[of_out]);
    repeats_indices = repeats_indices || p.lines[axis].strides[of_indices] == 0;
  }
  Loop<3> picks = p.lines;
  picks.add(p.along.extent,
            {0, p.along.strides[ScatterProblem::of_values], p.along.strides[of_indices]});
  picks = picks.in_memory_order_of(repeats_indices ? ScatterProblem::of_values : of_indices);

  Plan plan{.operation = "scatter_into", .explain_fault = bad_index};
  const bool is_double = p.adds && facts.uses_double(plan.operation, p.out.type);
  const Index limbs = !p.adds ? 0 : is_double ? 4 : is_real(p.out.type) ? 3 : 2;
  const KernelSpec spec(kernels::scatter, facts.usual_group(),
                        {{"USES_DOUBLE", is_double},
                         {"TYPE", p.out.type},
                         {"ADDS", p.adds},
                         {"LIMBS", limbs},
                         {"DEPTH", depth_of(picks)}});
  // More picks than this go in several rounds, since each takes up to 40 bytes.
  const Index round =
      std::min({picks.size(), small_count, std::max<Index>(facts.max_allocation / 64, 1)});
  const bool is_hashed = span > 4 * round;
  const Index places = round_up(is_hashed ? power_of_two_from(2 * round) : span, 4);
  const Index quads = ceil_div(places + round * (1 + limbs), 4);
  void* const words = plan.temporary(16 * quads);
  void* const owners = plan.temporary(4 * round);
  enum Stage { clear, claim, add, finish };
  for (Index first = 0; first < picks.size(); first += round) {
    const Index count = std::min(round, picks.size() - first);
    for (const Stage stage : {clear, claim, add, finish}) {
      if (stage == add && !p.adds) continue;
      plan.launch(spec, ceil_div(stage == clear ? quads : count, spec.group))
          .with(p.out.memory, p.values.memory, p.indices.memory, words, owners, Argument::fault_log,
                Argument::fault_slot, nest_of(picks), nest_of(picks, of_indices),
                ScatterArguments{stage,
                                 first,
                                 count,
                                 {p.out.offset, p.values.offset},
                                 p.indices.offset,
                                 p.choices,
                                 choice_stride,
                                 lowest,
                                 places,
                                 is_hashed});
    }
  }
  return plan;
}

}  // namespace quoin::detail::opencl
