// Plans scatter.
#pragma once

#include "quoin/opencl/kernels/ops/scatter.hpp"
#include "quoin/opencl/kernels/ops/scatter_lines.hpp"
#include "quoin/opencl/ops/nest.hpp"
#include "quoin/problems/gather.hpp"

namespace quoin::detail::opencl {

inline Index limbs_of(const ScatterProblem& p) {
  return !p.adds ? 0 : p.out.type == ElementType::float64 ? 4 : is_real(p.out.type) ? 3 : 2;
}

inline KernelSpec scatter_spec(const SourceFile& file, const Plan& plan, const ScatterProblem& p,
                               const Loop<3>& loop, const DeviceFacts& facts) {
  return {file,
          facts.usual_group(),
          {{"USES_DOUBLE", p.adds && facts.uses_double(plan.operation, p.out.type)},
           {"TYPE", p.out.type},
           {"ADDS", p.adds},
           {"LIMBS", limbs_of(p)},
           {"IN_LOCAL", &file == &kernels::scatter_lines},
           {"DEPTH", depth_of(loop)}}};
}

/// Returns false, having added nothing, where that would be the slower way.
inline bool add_scatter_by_lines(Plan& plan, const ScatterProblem& p, const DeviceFacts& facts) {
  const Loop<3> lines = p.lines.in_memory_order_of(ScatterProblem::of_out);
  const auto lies_across = [&](std::size_t operand) {
    return lines.rank() > 0 &&
           magnitude(lines.innermost().strides[operand]) < magnitude(p.along.strides[operand]);
  };
  const Index picks = p.along.extent;
  const Index tallies =
      std::min<Index>(facts.local_bytes * 3 / 4, 32 << 10) / (4 + 4 * limbs_of(p));
  const Index ranges = ceil_div(p.choices, tallies);
  const Index least_lines = lies_across(ScatterProblem::of_out) ? 16 : 1;
  const Index tile_lines =
      std::min({std::max<Index>(tallies / p.choices, 1), lines.size(),
                std::max(lines.size() / (8 * facts.compute_units), least_lines)});
  const Index groups = ceil_div(lines.size(), tile_lines) * ranges;
  const Index iterations = ceil_div(tile_lines * picks, facts.usual_group());
  // Each range reads all of its lines' picks, and each choice has a tally, even if none picks it.
  if (ranges > (least_lines > 1 ? 1 : 4) || p.choices > 16 * picks ||
      iterations > (groups < 2 * facts.compute_units ? 16 : 256))
    return false;
  KernelSpec spec = scatter_spec(kernels::scatter_lines, plan, p, lines, facts);
  spec.add({{"TALLIES", tallies}});
  plan.launch(spec, groups)
      .with(p.out.memory, p.values.memory, p.indices.memory, Argument::fault_log,
            Argument::fault_slot, nest_of(lines), nest_of(lines, ScatterProblem::of_indices),
            ScatterLinesArguments{{p.out.offset, p.values.offset},
                                  p.indices.offset,
                                  picks,
                                  p.along.strides[ScatterProblem::of_values],
                                  p.along.strides[ScatterProblem::of_indices],
                                  p.choices,
                                  p.along.strides[ScatterProblem::of_out],
                                  tile_lines,
                                  ceil_div(p.choices, ranges),
                                  lies_across(ScatterProblem::of_values),
                                  lies_across(ScatterProblem::of_out)});
  return true;
}

inline void add_scatter_by_picks(Plan& plan, const ScatterProblem& p, const DeviceFacts& facts) {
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

  const KernelSpec spec = scatter_spec(kernels::scatter, plan, p, picks, facts);
  // More picks than this go in several rounds, since each takes up to 40 bytes.
  const Index round =
      std::min({picks.size(), small_count, std::max<Index>(facts.max_allocation / 64, 1)});
  const bool is_hashed = span > 4 * round;
  const Index places = round_up(is_hashed ? power_of_two_from(2 * round) : span, 4);
  const Index quads = ceil_div(places + round * (1 + limbs_of(p)), 4);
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
}

inline Plan plan_of(const ScatterProblem& p, const DeviceFacts& facts) {
  Plan plan{.operation = "scatter_into", .explain_fault = bad_index};
  if (!add_scatter_by_lines(plan, p, facts)) add_scatter_by_picks(plan, p, facts);
  return plan;
}

}  // namespace quoin::detail::opencl
