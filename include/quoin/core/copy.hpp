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

}  // namespace quoin::detail
