// The problem of the operations that reduce each row.
#pragma once

#include "quoin/core/backend.hpp"
#include "quoin/core/loop.hpp"

namespace quoin::detail {

/// kernels/ops/row_summary.cl uses the same numbers. The last three come from NormProblem::as_rows.
/// Only a device takes a variance, which is written in the type that x works in.
enum class RowOperation {
  rms_norm,
  softmax,
  layer_norm,
  log_softmax,
  argmax,
  argmin,
  l2_normalize,
  l2norm,
  variance
};

/// Reduces each row of x, and writes a row or one value. `out` may be x. Types: <T>.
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
  /// For group_norm on the CPU, whose x is contiguous: if not 0, a row is channels of so many
  /// elements, and the weight and the bias have a value for each of all the `channels`.
  Index channel_size = 0;
  Index channels = 0;

  bool finds_places() const {
    return operation == RowOperation::argmax || operation == RowOperation::argmin;
  }
  bool writes_rows() const { return !finds_places() && operation < RowOperation::l2norm; }
};

}  // namespace quoin::detail
