// gather: slices of a table, picked by index, as NumPy's take picks them.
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

QUOIN_PREBUILT GatherProblem gather_problem(const char* operation, const View& out,
                                            const View& table, const View& indices, Index which) {
  check_result_shape(operation, out,
                     gathered_shape(operation, table.shape(), indices.shape(), which));
  check_output(operation, out);
  check_input(operation, out, "the table", table);
  check_input(operation, out, "the indices", indices);
  const int axis = resolve_axis(operation, which, table.layout.rank());
  GatherProblem problem{out.origin(),
                        table.origin(),
                        indices.origin(),
                        {},
                        {},
                        table.layout.extent(axis),
                        table.layout.stride(axis)};
  for (int i = 0; i < indices.layout.rank(); ++i) {
    problem.picks.add(indices.layout.extent(i),
                      {out.layout.stride(axis + i), indices.layout.stride(i)});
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
QUOIN_NOINLINE void run_gather(const char* operation, const Tensor<Out, Backend>& out,
                               const Tensor<T, BackendT>& table,
                               const Tensor<Id, BackendId>& indices, const GatherOptions& options) {
  if constexpr (one_backend<Backend, BackendT, BackendId>() && writable<Out>() &&
                one_element_type<Out, T>() && index_elements<Id>()) {
    const GatherProblem problem =
        gather_problem(operation, view_of(out), view_of(table), view_of(indices), options.axis);
    submit_call(operation, out.backend(), problem, Types<Out>{}, view_of(out), view_of(table),
                view_of(indices));
  }
}

}  // namespace detail

template <class Out, class Backend, class T, class BackendT, class Id, class BackendId>
void gather_into(const Tensor<Out, Backend>& out, const Tensor<T, BackendT>& table,
                 const Tensor<Id, BackendId>& indices, const GatherOptions& options = {}) {
  detail::run_gather("gather_into", out, table, indices, options);
}

/// The axes of `indices` take the place of `options.axis`. A negative index counts from the end.
template <class T, class Backend, class Id, class BackendId>
Tensor<detail::Plain<T>, Backend> gather(const Tensor<T, Backend>& table,
                                         const Tensor<Id, BackendId>& indices,
                                         const GatherOptions& options = {}) {
  const Shape shape =
      detail::gathered_shape("gather", table.shape(), indices.shape(), options.axis);
  auto out = detail::allocate<detail::Plain<T>>("gather", shape, table.backend());
  detail::run_gather("gather", out, table, indices, options);
  return out;
}

}  // namespace quoin
