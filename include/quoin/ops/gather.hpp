// gather and take_along_axis: slices or elements of a table, picked by index.
#pragma once

#include "quoin/ops/requirements.hpp"
#include "quoin/problems/gather.hpp"

namespace quoin {
namespace detail {

QUOIN_PREBUILT Shape gathered_shape(const char* operation, const Shape& table, const Shape& indices,
                                    Index which) {
  const int axis = resolve_axis(operation, which, table.rank());
  if (table.rank() - 1 + indices.rank() > max_rank)
    refuse(operation, table, " by ", indices, " would have a rank over ", max_rank);
  Shape shape = std::span(table.begin(), table.begin() + axis);
  for (const Index extent : indices) shape.push_back(extent);
  for (int later = axis + 1; later < table.rank(); ++later) shape.push_back(table[later]);
  return shape;
}

/// That of the indices, once they and the table broadcast on the other axes.
QUOIN_PREBUILT Shape taken_shape(const char* operation, const Shape& table, const Shape& given,
                                 Index which) {
  const int axis = resolve_axis(operation, which, table.rank());
  if (given.rank() != table.rank())
    refuse(operation, "the indices, ", given, ", must have the rank of ", table);
  Shape indices = given;
  for (int i = 0; i < table.rank(); ++i) {
    if (i == axis || table[i] == 1 || table[i] == indices[i]) continue;
    if (indices[i] != 1)
      refuse(operation, "the indices, ", given, ", and ", table, " do not broadcast on axis ", i);
    indices[i] = table[i];
  }
  return indices;
}

enum class Picking { slices, elements };

QUOIN_PREBUILT GatherProblem gather_problem(const char* operation, Picking picking, const View& out,
                                            const View& table, const View& indices, Index which) {
  check_result_shape(operation, out,
                     picking == Picking::slices
                         ? gathered_shape(operation, table.shape(), indices.shape(), which)
                         : taken_shape(operation, table.shape(), indices.shape(), which));
  check_output(operation, out);
  check_input(operation, out, "the table", table);
  check_input(operation, out, "the indices", indices);
  const int axis = resolve_axis(operation, which, table.layout.rank());
  GatherProblem problem{picking == Picking::slices ? "gather" : "take_along_axis",
                        out.origin(),
                        table.origin(),
                        indices.origin(),
                        {},
                        {},
                        table.layout.extent(axis),
                        table.layout.stride(axis)};
  if (picking == Picking::elements) {
    for (int i = 0, back = out.layout.rank() - 1; back >= 0; ++i, --back)
      problem.picks.add(out.layout.extent(i),
                        {out.layout.stride(i), indices.layout.stride_from_end(back),
                         i == axis ? 0 : table.layout.stride_from_end(back)});
    return problem;
  }
  for (int i = 0; i < indices.layout.rank(); ++i) {
    problem.picks.add(indices.layout.extent(i),
                      {out.layout.stride(axis + i), indices.layout.stride(i), 0});
  }
  for (int i = 0; i < table.layout.rank(); ++i) {
    if (i != axis)
      problem.slice.add(table.layout.extent(i),
                        {out.layout.stride(i < axis ? i : i - 1 + indices.layout.rank()),
                         table.layout.stride(i)});
  }
  return problem;
}

/// Inputs: the table and the indices.
template <Picking How, class Given>
struct Pick {
  static constexpr NameId id = id_of(How == Picking::slices ? "gather" : "take_along_axis");
  using Options = Given;
  static constexpr Signature signature{Domain::any, {Gives::main}, {Role::main, Role::index}};
  template <class...>
  using Needs = Runs<GatherProblem>;

  static Layout result(const char* called, const Options& options, std::span<const View> in) {
    return dense_layout(called, (How == Picking::slices ? gathered_shape : taken_shape)(
                                    called, in[0].shape(), in[1].shape(), options.axis));
  }
  static void run(const Step& step, const Options& options) {
    const GatherProblem problem =
        gather_problem(step.operation, How, step.out(), step.input(0), step.input(1), options.axis);
    if (!step.is_idle()) step.engine.submit(problem, step);
  }
};
using Gather = Pick<Picking::slices, GatherOptions>;
using Take = Pick<Picking::elements, TakeOptions>;

}  // namespace detail

/// The axes of `indices` take the place of `options.axis`. A negative index counts from the end.
QUOIN_BINARY_OPERATION(gather, Gather, GatherOptions, table, indices)

/// Each index picks one element from its own line along the axis. On the other axes, x and the
/// indices broadcast.
QUOIN_BINARY_OPERATION(take_along_axis, Take, TakeOptions, x, indices)

}  // namespace quoin
