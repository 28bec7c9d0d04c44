// The problem of the operations that reduce each row.
#pragma once

#include "quoin/core/backend.hpp"
#include "quoin/core/loop.hpp"

namespace quoin::detail {

/// kernels/ops/rows.cl uses the same numbers.
enum class RowOperation { rms_norm, softmax, layer_norm, argmax, argmin };

/// Reduces each row of x, and writes a row or one int64. `out` may be x. Types: <T>.
struct RowProblem {
  enum : std::size_t { of_out, of_x, of_weight, of_bias };
  RowOperation operation;
  Origin out;
  Origin x;
  Origin weight;  ///< Its memory is null if there is none; likewise the bias's.
  Origin bias;
  Loop<2> rows;
  Loop<4>::Axis along;
  double epsilon = 0;

  bool writes_rows() const { return operation < RowOperation::argmax; }
};

}  // namespace quoin::detail
