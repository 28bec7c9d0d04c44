// Plans the operations that reduce each row. kernels/ops/rows.cl explains slots, lanes and parts.
#pragma once

#include <cmath>
#include <limits>

#include "quoin/opencl/kernels/ops/rows.hpp"
#include "quoin/opencl/ops/nest.hpp"
#include "quoin/problems/rows.hpp"

namespace quoin::detail::opencl {

/// Splits epsilon into the value and the biased exponent of kernels/ops/square_sum.cl.
template <class R>
RealArgument scaled_epsilon(double epsilon, Index& exponent) {
  using Limits = std::numeric_limits<R>;
  constexpr int bias = Limits::max_exponent - 1;
  const int biased = epsilon == 0 ? 1 : std::clamp(std::ilogb(epsilon) + bias, 1, 2 * bias - 1);
  exponent = biased;
  const double value =
      std::clamp<double>(std::ldexp(epsilon, bias - biased), Limits::min(), Limits::max());
  return {epsilon == 0 ? 0 : value, sizeof(R) == sizeof(double)};
}

inline bool has_contiguous_factors(const RowProblem& p) {
  return (p.weight.memory == nullptr || p.along.strides[RowProblem::of_weight] == 1) &&
         (p.bias.memory == nullptr || p.along.strides[RowProblem::of_bias] == 1);
}

/// The elements of a load: those of one row, or if `across`, of neighbouring rows.
inline Index row_vector(const RowProblem& p, bool across) {
  const Loop<2>::Axis run =
      across ? p.rows.innermost()
             : Loop<2>::Axis{p.along.extent, {p.along.strides[0], p.along.strides[1]}};
  Alignment alignment;
  alignment.with(run.extent);
  for (const std::size_t operand : {RowProblem::of_x, RowProblem::of_out}) {
    if (operand == RowProblem::of_out && !p.writes_rows()) break;
    if (run.strides[operand] != 1) return 1;
    alignment
        .with((operand == RowProblem::of_x ? p.x : p.out).offset,
              across ? p.along.strides[operand] : 0)
        .with_strides(p.rows, operand, p.rows.rank() - (across ? 1 : 0));
  }
  if (!across) {
    if (!has_contiguous_factors(p)) return 1;
    alignment.with(p.weight.offset, p.bias.offset);
  }
  const Index limit = std::min<Index>(widest_vector(p.x.type), across ? 4 : 8);
  for (Index vector = limit; vector > 1; vector /= 2) {
    if (alignment.allows(vector)) return vector;
  }
  return 1;
}

/// Whether rows are long enough to have a lane for each element outside their whole vectors, and
/// those of x and `out` are out of line by the same amount.
inline bool may_be_ragged(const RowProblem& p) {
  const Index vector = widest_vector(p.x.type);
  Alignment difference;
  difference.with(p.out.offset - p.x.offset);
  for (int axis = 0; axis < p.rows.rank(); ++axis)
    difference.with(p.rows[axis].strides[0] - p.rows[axis].strides[1]);
  return p.along.extent >= 8 * vector * vector && p.along.strides[RowProblem::of_x] == 1 &&
         has_contiguous_factors(p) &&
         (!p.writes_rows() ||
          (p.along.strides[RowProblem::of_out] == 1 && difference.allows(vector)));
}

/// 64 bytes keep a GPU's memory busy, but each load takes a register. A CPU would only build
/// slowly.
inline Index loads_in_flight(Index load_bytes, const DeviceFacts& facts) {
  return facts.is_gpu ? std::min<Index>(64 / load_bytes, 16) : 4;
}

/// How the work is shared out. What the program depends on does not follow from the count of rows.
struct RowLayout {
  RowLayout(const RowProblem& p, const DeviceFacts& facts) {
    const auto lies_across = [&](std::size_t operand) {
      return p.rows.rank() > 0 &&
             magnitude(p.rows.innermost().strides[operand]) < magnitude(p.along.strides[operand]);
    };
    const bool is_crossed =
        p.writes_rows() && lies_across(RowProblem::of_x) != lies_across(RowProblem::of_out);
    rows_are_nearer = lies_across(RowProblem::of_x) || is_crossed;
    vector = row_vector(p, rows_are_nearer);
    is_ragged = !rows_are_nearer && vector < std::min<Index>(widest_vector(p.x.type), 4) &&
                facts.usual_group() >= 16 && may_be_ragged(p);
    if (is_ragged) vector = widest_vector(p.x.type);
    across = rows_are_nearer && vector > 1;
    loads = across ? p.along.extent : p.along.extent / vector;

    // Lanes enough for each load and store to fill a sector of memory, if each then has some work.
    const Index load_bytes = vector * bytes_of(p.x.type);
    const Index most = loads_in_flight(load_bytes, facts);
    const Index least_lanes =
        rows_are_nearer && !is_crossed
            ? 1
            : std::clamp<Index>(power_of_two_from(loads) / (vector == 1 ? 4 : 2), 1,
                                std::min<Index>(32 / load_bytes, 8));
    packs =
        std::clamp(power_of_two_from(ceil_div(loads, least_lanes)), most / (across ? 2 : 4), most);
    rows_each = most / packs;
    has_one_lane = least_lanes == 1 && loads <= packs;

    const Index group = facts.usual_group();
    const Index slots = p.rows.size() / (across ? vector : 1);
    const Index neighbours = !rows_are_nearer
                                 ? 1
                                 : std::min({power_of_two_from(slots),
                                             is_crossed ? 8 : 256 / load_bytes, Index{32}, group});
    // Rows enough to fill the device give each lane more, so that joining the lanes costs less.
    const bool fills_device = has_one_lane || slots > 8 * facts.compute_units;
    const Index each = fills_device ? packs : std::max<Index>(packs / 2, 1);
    lanes = std::min(power_of_two_from(ceil_div(loads, each)), group / neighbours);

    // A lane takes few enough chunks for its plain sums not to drift.
    const Index chunks = ceil_div(loads, lanes * packs);
    const Index blocks = ceil_div(slots, rows_each * group / lanes);
    const bool is_idle = blocks < 8 * facts.compute_units && chunks >= 8;
    parts = std::max(is_idle ? std::min(ceil_div(16 * facts.compute_units, blocks), chunks / 2) : 1,
                     ceil_div(chunks, 64));
  }

  bool rows_are_nearer;
  bool across;
  bool is_ragged;
  bool has_one_lane;
  Index vector;
  Index loads;
  Index packs;
  Index rows_each;
  Index lanes;
  Index parts;
};

inline Plan plan_of(const RowProblem& p, const DeviceFacts& facts) {
  constexpr const char* names[] = {"rms_norm",     "softmax", "layer_norm",
                                   "log_softmax",  "argmax",  "argmin",
                                   "l2_normalize", "l2norm",  "variance"};
  Plan plan{names[static_cast<int>(p.operation)]};
  const bool is_double = facts.uses_double(plan.operation, p.x.type);
  const RowLayout layout(p, facts);
  const Loop<2> slots = in_vectors(p.rows, layout.across ? layout.vector : 1);
  KernelSpec spec(kernels::rows, facts.usual_group(),
                  {{"USES_DOUBLE", is_double},
                   {"TYPE", p.x.type},
                   {"OPERATION", p.operation},
                   {"HAS_WEIGHT", p.weight.memory != nullptr},
                   {"HAS_BIAS", p.bias.memory != nullptr},
                   {"VECTOR", layout.vector},
                   {"ROWS", layout.rows_each},
                   {"LOADS", layout.rows_each * layout.packs},
                   {"DEPTH", depth_of(slots)}});
  if (layout.is_ragged) spec.add({{"RAGGED", true}});
  if (layout.across) spec.add({{"ACROSS", true}});
  if (layout.loads <= layout.lanes * layout.packs) spec.add({{"HOLDS", true}});
  if (layout.has_one_lane) spec.add({{"ONE_LANE", true}});

  const auto length = static_cast<double>(p.along.extent);
  Index exponent = 0;
  const RealArgument epsilon =
      p.operation != RowOperation::l2_normalize
          ? RealArgument{p.operation == RowOperation::rms_norm ? std::sqrt(length * p.epsilon)
                                                               : p.epsilon,
                         is_double}
      : is_double ? scaled_epsilon<double>(p.epsilon, exponent)
                  : scaled_epsilon<float>(p.epsilon, exponent);
  const Index run = layout.across ? 1 : layout.vector;
  const Loop<4>::Offsets& strides = p.along.strides;
  void* given = nullptr;
  Index given_count = 0;
  const auto add_launch = [&](Index lanes, Index parts, bool leaves_summaries) {
    constexpr Index largest_summary = 32;
    void* const left =
        leaves_summaries ? plan.temporary(parts * p.rows.size() * largest_summary) : nullptr;
    const bool walks = given == nullptr || (p.writes_rows() && !leaves_summaries);
    plan.launch(spec, parts * ceil_div(slots.size(), layout.rows_each * spec.group / lanes))
        .with(p.out.memory, p.x.memory, p.weight.memory, p.bias.memory, given, left, nest_of(slots),
              RowArguments{{p.out.offset, p.x.offset},
                           p.weight.offset,
                           p.bias.offset,
                           walks ? p.along.extent : 0,
                           strides[RowProblem::of_out] * run,
                           strides[RowProblem::of_x] * run,
                           strides[RowProblem::of_weight] * run,
                           strides[RowProblem::of_bias] * run,
                           p.rows.innermost().strides[RowProblem::of_out],
                           layout.rows_are_nearer,
                           exponent,
                           std::countr_zero(to_size(lanes)),
                           parts,
                           given_count,
                           leaves_summaries},
              epsilon, RealArgument{std::sqrt(length), is_double});
    given = left;
    given_count = parts;
  };
  add_launch(layout.lanes, layout.parts, layout.parts > 1);
  if (layout.parts == 1) return plan;
  // A few summaries are joined by every group that writes, which saves a launch.
  if (!p.writes_rows() || layout.parts > 2 * layout.lanes)
    add_launch(std::min<Index>(power_of_two_from(layout.parts), spec.group), 1, p.writes_rows());
  if (p.writes_rows()) add_launch(layout.lanes, layout.parts, false);
  return plan;
}

}  // namespace quoin::detail::opencl
