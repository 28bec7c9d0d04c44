// States a copy between two views of one shape.
#pragma once

#include "quoin/core/backend.hpp"
#include "quoin/core/loop.hpp"

namespace quoin::detail {

struct CopyProblem {
  enum : std::size_t { of_to, of_from };

  Origin to;
  Origin from;
  Loop<2> loop;  ///< In the memory order of `to`.
};

/// Copies into disjoint parts of one tensor. Types: <To, From>.
using Copies = std::span<const CopyProblem>;

QUOIN_PREBUILT CopyProblem copy_problem(const View& to, const View& from) {
  Loop<2> loop;
  for (int axis = 0; axis < to.layout.rank(); ++axis) {
    loop.add(to.layout.extent(axis), {to.layout.stride(axis), from.layout.stride(axis)});
  }
  return {to.origin(), from.origin(), loop.in_memory_order_of(CopyProblem::of_to)};
}

template <class To, class From, class Backend>
QUOIN_NOINLINE void copy_elements(const char* operation, const Backend& backend, const View& to,
                                  const View& from) {
  const CopyProblem problem = copy_problem(to, from);
  submit_call(operation, backend, Copies(&problem, 1), Types<To, From>{}, to, from);
}

/// The axis along which the source is contiguous when the target is contiguous along another, so
/// that the copy is best done in square tiles; -1 if there is none.
inline int transposed_axis(const Loop<2>& loop) {
  constexpr Index least_extent = 8;
  const Loop<2>::Axis inner = loop.innermost();
  if (inner.strides[CopyProblem::of_to] != 1 || inner.extent < least_extent) return -1;
  if (magnitude(inner.strides[CopyProblem::of_from]) <= 1) return -1;
  for (int axis = 0; axis + 1 < loop.rank(); ++axis) {
    if (loop[axis].strides[CopyProblem::of_from] == 1 && loop[axis].extent >= least_extent) {
      return axis;
    }
  }
  return -1;
}

}  // namespace quoin::detail
