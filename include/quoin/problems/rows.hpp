// The problem of rms_norm, softmax and argmax.
#pragma once

#include "quoin/core/backend.hpp"
#include "quoin/core/loop.hpp"

namespace quoin::detail {

/// kernels/ops/rows.cl uses the same numbers.
enum class RowOperation { rms_norm, softmax, argmax };

/// Reduces each row of x, and writes a row or, for argmax, one int64. `out` may be x. Types: <T>.
struct RowProblem {
  enum : std::size_t { of_out, of_x, of_weight };
  RowOperation operation;
  Origin out;
  Origin x;
  Origin weight;  ///< Its memory is null if there is none.
  Loop<2> rows;
  Loop<3>::Axis along;
  double epsilon = 0;
};

}  // namespace quoin::detail
