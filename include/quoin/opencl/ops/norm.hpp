// Plans l2norm and l2_normalize. kernels/ops/norm.cl explains slots, lanes and parts.
#pragma once

#include "quoin/opencl/kernels/ops/norm.hpp"
#include "quoin/opencl/ops/rows.hpp"
#include "quoin/problems/norm.hpp"

namespace quoin::detail::opencl {

/// The problem's loops, in whole vectors where they allow it.
struct NormLoops {
  Loop<2> kept;
  Loop<2> reduced;
  bool across;
  Index vector;
  Index tail;
};

inline NormLoops norm_loops(const NormProblem& p) {
  constexpr std::size_t of_x = NormProblem::of_x;
  constexpr std::size_t of_out = NormProblem::of_out;
  const Index x_step = p.reduced.innermost().strides[of_x];
  const bool across =
      p.kept.rank() > 0 && magnitude(p.kept.innermost().strides[of_x]) < magnitude(x_step);
  const Loop<2>& along = across ? p.kept : p.reduced;
  const Loop<2>& other = across ? p.reduced : p.kept;
  const Loop<2>::Axis inner = along.innermost();
  const bool allows_tail = !across && along.rank() == 1;
  Alignment alignment;
  alignment.with(p.x.offset, allows_tail ? 0 : inner.extent)
      .with_strides(along, of_x, along.rank() - 1)
      .with_strides(other, of_x, other.rank());
  if (p.normalizes) {
    alignment.with(p.out.offset)
        .with_strides(along, of_out, along.rank() - 1)
        .with_strides(other, of_out, other.rank());
  }
  const Index limit = widest_vector(p.x.type);
  const bool is_contiguous =
      inner.strides[of_x] == 1 && (!p.normalizes || inner.strides[of_out] == 1);
  const Index vector = is_contiguous && alignment.allows(limit) ? limit : 1;
  return {in_vectors(p.kept, across ? vector : 1), in_vectors(p.reduced, across ? 1 : vector),
          across, vector, inner.extent % vector};
}

inline Index norm_lanes(const NormLoops& loops, bool normalizes, Index group, Index wanted_items) {
  const Index iterations = loops.reduced.size();
  const Index most = std::min(power_of_two_from(ceil_div(iterations, 4)), group);
  const Index to_fill = power_of_two_from(ceil_div(wanted_items, loops.kept.size()));
  if (loops.across) {
    const Index slots = std::min<Index>(power_of_two_from(loops.kept.innermost().extent), 32);
    return std::min({most, to_fill, std::max<Index>(group / slots, 1)});
  }
  // With many lanes on one row, the row is still in cache when it is read again to be divided.
  return std::min(most,
                  std::max<Index>(to_fill, normalizes ? power_of_two_from(iterations / 8) : 32));
}

inline Plan plan_of(const NormProblem& p, const DeviceFacts& facts) {
  enum : Index { alone, writes_partials, reads_partials };
  Plan plan{p.normalizes ? "l2_normalize" : "l2norm"};
  const bool is_double = facts.uses_double(plan.operation, p.x.type);
  const NormLoops loops = norm_loops(p);
  // That kernel holds a row in registers, and keeps more narrow loads in flight.
  if (p.is_of_rows() && p.out.type == p.x.type &&
      (loops.vector == 1 || loops.reduced.size() <= (p.normalizes ? 1024 : 16)))
    return plan_of(p.as_rows(), facts);
  const Index slot_bytes = (loops.across ? loops.vector : 1) * (is_double ? 24 : 12);
  int group = facts.usual_group();
  while (group * slot_bytes > facts.local_bytes) group /= 2;
  const KernelSpec spec(kernels::norm, group,
                        {{"USES_DOUBLE", is_double},
                         {"IN", p.x.type},
                         {"OUT", p.out.type},
                         {"NORMALIZES", p.normalizes},
                         {"ACROSS", loops.across},
                         {"VECTOR", loops.vector},
                         {"KEPT_DEPTH", depth_of(loops.kept)},
                         {"REDUCED_DEPTH", depth_of(loops.reduced)}});

  const Index wanted_groups = facts.compute_units * 8;
  const Index lanes = norm_lanes(loops, p.normalizes, group, wanted_groups * group);
  const Index groups = ceil_div(loops.kept.size(), group / lanes);
  // More parts even out the load, but joining them costs more when each has many sums or does it.
  const Index to_fill = wanted_groups * (p.normalizes || loops.across ? 1 : 4) / groups;
  const Index parts = std::max<Index>(std::min(to_fill, loops.reduced.size() / (16 * lanes)), 1);
  Index exponent = 0;
  const RealArgument epsilon = is_double ? scaled_epsilon<double>(p.epsilon, exponent)
                                         : scaled_epsilon<float>(p.epsilon, exponent);
  void* const partials =
      parts == 1 ? nullptr : plan.temporary(parts * loops.kept.size() * slot_bytes);
  for (Index stage = parts == 1 ? alone : writes_partials;
       stage <= (parts == 1 ? alone : reads_partials); ++stage) {
    plan.launch(spec, groups * (stage == writes_partials || p.normalizes ? parts : 1))
        .with(p.out.memory, p.x.memory, partials, nest_of(loops.kept), nest_of(loops.reduced),
              NormArguments{{p.out.offset, p.x.offset},
                            lanes,
                            parts,
                            stage,
                            loops.tail,
                            p.kept.innermost().strides[NormProblem::of_out],
                            exponent},
              epsilon);
  }
  return plan;
}

}  // namespace quoin::detail::opencl
