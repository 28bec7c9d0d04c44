// The problem of the operations that reduce each row.
#pragma once

#include <optional>

#include "quoin/core/backend.hpp"
#include "quoin/core/loop.hpp"

namespace quoin::detail {

/// kernels/ops/row_summary.cl uses the same numbers. The last three come from NormProblem::as_rows.
/// A variance is only offered, and is written in the type that x works in.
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
  static constexpr NameId id = id_of("row");
  enum : std::size_t { of_out, of_x, of_weight, of_bias };
  RowOperation operation;
  Origin out;
  Origin x;
  Origin weight;  ///< Its memory is null if there is none; likewise the bias's.
  Origin bias;
  Loop<2> rows;
  Loop<4>::Axis along;
  double epsilon = 0;

  bool finds_places() const {
    return operation == RowOperation::argmax || operation == RowOperation::argmin;
  }
  bool writes_rows() const { return !finds_places() && operation < RowOperation::l2norm; }
};

/// A row covers the axes [first, end). `out` has the rank of x. Gives nothing if those axes do not
/// join into one, or the weight or the bias differs from row to row.
QUOIN_PREBUILT std::optional<RowProblem> row_problem(RowOperation operation, const View& out,
                                                     const View& x, int first, int end,
                                                     const View* weight = nullptr,
                                                     const View* bias = nullptr) {
  Loop<2> rows;
  Loop<4> along;
  for (int axis = 0; axis < x.layout.rank(); ++axis) {
    const auto stride_of = [&](const View* view) {
      return view != nullptr ? view->layout.stride_from_end(x.layout.rank() - 1 - axis) : 0;
    };
    if (axis < first || axis >= end) {
      if (stride_of(weight) != 0 || stride_of(bias) != 0) return std::nullopt;
      rows.add(x.layout.extent(axis), {stride_of(&out), stride_of(&x)});
    } else {
      along.add(x.layout.extent(axis),
                {stride_of(&out), stride_of(&x), stride_of(weight), stride_of(bias)});
    }
  }
  if (along.rank() > 1) return std::nullopt;
  return RowProblem{operation,
                    out.origin(),
                    x.origin(),
                    weight != nullptr ? weight->origin() : Origin{},
                    bias != nullptr ? bias->origin() : Origin{},
                    rows.in_memory_order_of(RowProblem::of_x),
                    along.innermost()};
}

/// A layer_norm over the axes from `first` that is no RowProblem. It is only offered. Types: <T>.
struct StandardizeProblem {
  static constexpr NameId id = id_of("standardize");
  View out;
  View x;
  int first;
  const View* weight;  ///< If given, it broadcasts to x; likewise the bias.
  const View* bias;
  double epsilon;
};

}  // namespace quoin::detail
