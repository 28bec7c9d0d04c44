// scatter_into: the inverse of take_along_axis.
#pragma once

#include "quoin/ops/gather.hpp"

namespace quoin {
namespace detail {

/// `picks` is the shape that the indices and the values broadcast to. Returns the axis.
QUOIN_PREBUILT int check_scatter(const char* operation, const View& out, const View& indices,
                                 const View& values, const Shape& picks,
                                 const ScatterOptions& options) {
  check_output(operation, out);
  check_input(operation, out, "the indices", indices);
  check_input(operation, out, "the values", values);
  if (!broadcasts_to(values.layout, picks))
    refuse(operation, "the values, ", values.shape(), ", do not broadcast to the indices, ", picks);
  if (options.add && (is_complex(out.type) || out.type == ElementType::boolean))
    refuse(operation, "it cannot add ", name_of(out.type), " elements");
  const int axis = resolve_axis(operation, options.axis, picks.rank());
  for (int other = 0; other < picks.rank(); ++other) {
    if (other != axis && picks[other] != out.shape()[other])
      refuse(operation, "the indices, ", indices.shape(), ", do not broadcast to out, ",
             out.shape(), ", on axis ", other);
  }
  if (out.shape()[axis] == 0 && std::find(picks.begin(), picks.end(), 0) == picks.end())
    refuse(operation, "axis ", options.axis, " of out, ", out.shape(), ", is empty");
  return axis;
}

/// The three have one rank, and the axis of the picks is their last.
QUOIN_PREBUILT ScatterProblem scatter_problem(const View& out, const View& indices,
                                              const View& values, bool adds) {
  const auto axis_of = [&](int axis) {
    return Loop<3>::Axis{
        indices.layout.extent(axis),
        {out.layout.stride(axis), values.layout.stride(axis), indices.layout.stride(axis)}};
  };
  const int last = out.layout.rank() - 1;
  ScatterProblem problem{out.origin(), values.origin(), indices.origin(),
                         {},           axis_of(last),   out.layout.extent(last),
                         adds};
  for (int axis = 0; axis < last; ++axis)
    problem.lines.add(axis_of(axis).extent, axis_of(axis).strides);
  return problem;
}

/// Inputs: the values and the indices.
struct Scatter {
  static constexpr NameId id = id_of("scatter");
  using Options = ScatterOptions;
  static constexpr Signature signature{Domain::any, {Gives::main}, {Role::main, Role::index}};
  template <class Out, class...>
  using Needs = Runs<ScatterProblem, Out>;

  static void run(const Step& step, const Options& options);
};

QUOIN_PREBUILT void Scatter::run(const Step& step, const Options& options) {
  const char* const operation = step.operation;
  const View &out = step.out(), &values = step.input(0), &indices = step.input(1);
  const Shape picks = taken_shape(operation, out.shape(), indices.shape(), options.axis);
  const int axis = check_scatter(operation, out, indices, values, picks, options);
  const Layout layouts[] = {transposed(out.layout, axis, -1),
                            transposed(broadcast(operation, indices.layout, picks), axis, -1),
                            transposed(broadcast(operation, values.layout, picks), axis, -1)};
  if (step.is_idle() || layouts[1].size() == 0) return;
  const ScatterProblem problem = scatter_problem(out.with(layouts[0]), indices.with(layouts[1]),
                                                 values.with(layouts[2]), options.add);
  const View operands[] = {out, out, indices, values};
  step.engine.submit(problem, {operation, operands}, out.type);
}

}  // namespace detail

/// Puts each value at its index along the axis, and leaves the rest of `out` as it is. The values
/// broadcast to the indices, and those to `out` on the other axes.
template <detail::Strided Out, detail::Strided Indices, detail::Strided Values>
void scatter_into(const Out& out, const Indices& indices, const Values& values,
                  const ScatterOptions& options = {}) {
  detail::apply_into<detail::Scatter>("scatter_into", options, out, values, indices);
}

}  // namespace quoin
