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
QUOIN_PREBUILT Shape taken_shape(const char* operation, const Shape& table, Shape indices,
                                 Index which) {
  const int axis = resolve_axis(operation, which, table.rank());
  if (indices.rank() != table.rank())
    refuse(operation, "the indices, ", indices, ", must have the rank of ", table);
  const Shape given = indices;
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

template <class Out, class Backend, class T, class BackendT, class Id, class BackendId>
QUOIN_NOINLINE void run_gather(const char* operation, Picking picking,
                               const Tensor<Out, Backend>& out, const Tensor<T, BackendT>& table,
                               const Tensor<Id, BackendId>& indices, Index axis) {
  if constexpr (one_backend<Backend, BackendT, BackendId>() && writable<Out>() &&
                one_element_type<Out, T>() && index_elements<Id>()) {
    const GatherProblem problem =
        gather_problem(operation, picking, view_of(out), view_of(table), view_of(indices), axis);
    submit_call(operation, out.backend(), problem, Types<Out>{}, view_of(out), view_of(table),
                view_of(indices));
  }
}

}  // namespace detail

template <class Out, class Backend, class T, class BackendT, class Id, class BackendId>
void gather_into(const Tensor<Out, Backend>& out, const Tensor<T, BackendT>& table,
                 const Tensor<Id, BackendId>& indices, const GatherOptions& options = {}) {
  detail::run_gather("gather_into", detail::Picking::slices, out, table, indices, options.axis);
}

/// The axes of `indices` take the place of `options.axis`. A negative index counts from the end.
template <class T, class Backend, class Id, class BackendId>
Tensor<detail::Plain<T>, Backend> gather(const Tensor<T, Backend>& table,
                                         const Tensor<Id, BackendId>& indices,
                                         const GatherOptions& options = {}) {
  const Shape shape =
      detail::gathered_shape("gather", table.shape(), indices.shape(), options.axis);
  auto out = detail::allocate<detail::Plain<T>>("gather", shape, table.backend());
  detail::run_gather("gather", detail::Picking::slices, out, table, indices, options.axis);
  return out;
}

template <class Out, class Backend, class T, class BackendX, class Id, class BackendId>
void take_along_axis_into(const Tensor<Out, Backend>& out, const Tensor<T, BackendX>& x,
                          const Tensor<Id, BackendId>& indices, const TakeOptions& options = {}) {
  detail::run_gather("take_along_axis_into", detail::Picking::elements, out, x, indices,
                     options.axis);
}

/// Each index picks one element from its own line along the axis. On the other axes, x and the
/// indices broadcast.
template <class T, class Backend, class Id, class BackendId>
Tensor<detail::Plain<T>, Backend> take_along_axis(const Tensor<T, Backend>& x,
                                                  const Tensor<Id, BackendId>& indices,
                                                  const TakeOptions& options = {}) {
  const Shape shape =
      detail::taken_shape("take_along_axis", x.shape(), indices.shape(), options.axis);
  auto out = detail::allocate<detail::Plain<T>>("take_along_axis", shape, x.backend());
  detail::run_gather("take_along_axis", detail::Picking::elements, out, x, indices, options.axis);
  return out;
}

}  // namespace quoin
