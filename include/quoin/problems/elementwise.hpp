// The problem of every element-wise operation.
#pragma once

#include "quoin/core/backend.hpp"
#include "quoin/core/loop.hpp"
#include "quoin/core/options.hpp"

namespace quoin::detail {

/// kernels/ops/map.cl uses the same numbers.
enum class MapOperation {
  add,
  subtract,
  multiply,
  divide,
  activate,  ///< activation(a)
  gate,      ///< activation(a) * b
  slope,     ///< The activation's derivative at a, times b.
};

/// One result for each pair of elements. `out` may be either operand. Types: <T>.
struct MapProblem {
  enum : std::size_t { of_out, of_a, of_b };
  MapOperation operation;
  Activation activation;
  Origin out;
  Origin a;
  Origin b;
  Loop<3> loop;  ///< In the memory order of `out`.
};

}  // namespace quoin::detail
