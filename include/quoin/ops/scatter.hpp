// scatter_into: the inverse of take_along_axis.
#pragma once

#include "quoin/ops/elementwise.hpp"
#include "quoin/ops/gather.hpp"
#include "quoin/ops/sort.hpp"

namespace quoin {
namespace detail {

/// All but its indices. `picks` is the shape that they and the values broadcast to.
QUOIN_PREBUILT ScatterProblem scatter_problem(const char* operation, const View& out,
                                              const View& indices, const View& values,
                                              const Shape& picks, const ScatterOptions& options) {
  check_output(operation, out);
  check_input(operation, out, "the indices", indices);
  check_input(operation, out, "the values", values);
  if (!broadcasts_to(values.layout, picks))
    refuse(operation, "the values, ", values.shape(), ", do not broadcast to the indices, ", picks);
  if (options.add && (is_complex(out.type) || out.type == ElementType::boolean))
    refuse(operation, "it cannot add ", name_of(out.type), " elements");
  const int last = picks.rank() - 1;
  const int axis = resolve_axis(operation, options.axis, picks.rank());
  ScatterProblem problem{out.origin(),
                         values.origin(),
                         {},
                         {},
                         {},
                         picks[axis],
                         values.layout.stride_from_end(last - axis),
                         out.shape()[axis],
                         out.layout.stride(axis),
                         options.add};
  // In the order that the indices have once their axis has changed places with the last.
  for (int place = 0; place < last; ++place) {
    const int own = place == axis ? last : place;
    if (picks[own] != out.shape()[own])
      refuse(operation, "the indices, ", indices.shape(), ", do not broadcast to out, ",
             out.shape(), ", on axis ", own);
    problem.lines.add(picks[own],
                      {out.layout.stride(own), values.layout.stride_from_end(last - own)});
  }
  if (problem.choices == 0 && problem.count > 0 && problem.lines.size() > 0)
    refuse(operation, "axis ", options.axis, " of out, ", out.shape(), ", is empty");
  return problem;
}

}  // namespace detail

/// Puts each value at its index along the axis, and leaves the rest of `out` as it is. The values
/// broadcast to the indices, and those to `out` on the other axes.
template <class Out, class Backend, class Id, class BackendId, class T, class BackendT>
QUOIN_NOINLINE void scatter_into(const Tensor<Out, Backend>& out,
                                 const Tensor<Id, BackendId>& indices,
                                 const Tensor<T, BackendT>& values,
                                 const ScatterOptions& options = {}) {
  using namespace detail;
  if constexpr (one_backend<Backend, BackendId, BackendT>() && writable<Out>() &&
                one_element_type<Out, T>() && index_elements<Id>()) {
    constexpr const char* operation = "scatter_into";
    const Shape picks = taken_shape(operation, out.shape(), indices.shape(), options.axis);
    ScatterProblem problem =
        scatter_problem(operation, view_of(out), view_of(indices), view_of(values), picks, options);
    if (problem.count == 0 || problem.lines.size() == 0) return;
    auto places = fuse([&](auto index) { return where(index < 0, index + problem.choices, index); },
                       indices.broadcast_to(picks).transpose(options.axis, -1));
    // Sorting brings equal indices together, so that no result depends on which thread is first.
    Sorted<Plain<Id>, Backend> sorted;
    // The CPU needs that only where a total for every choice would take too much room.
    if ((options.add && problem.choices > 16 * problem.count) || view_of(out).device != nullptr) {
      sorted = sort(places);
      places = sorted.values;
      problem.order = view_of(sorted.indices).origin();
    }
    problem.indices = view_of(places).origin();
    submit_call(operation, out.backend(), problem, Types<Out>{}, view_of(out), view_of(out),
                view_of(places), view_of(values));
  }
}

}  // namespace quoin
