// The problems of the operations that neural networks need beside GEMM. See problems.hpp.
#pragma once

#include "quoin/core/problems.hpp"

namespace quoin::detail {

/// kernels/map.cl uses the same numbers.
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

/// kernels/rows.cl uses the same numbers.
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

/// Copies one slice of a table for each int64 index. Types: <T>.
struct GatherProblem {
  Origin out;
  Origin table;
  Origin indices;
  Loop<2> picks;  ///< Over `out` and the indices.
  Loop<2> slice;  ///< Over `out` and the table.
  Index choices;
  Index choice_stride;
};

[[noreturn]] inline void refuse_index(Index index, Index choices) {
  refuse("gather", "index ", index, " is out of range for an axis of ", choices);
}

/// An operand of attention. kernels/attention_common.cl has the same struct.
struct HeadStrides {
  Index offset;
  Index batch;
  Index head;
  Index row;
  Index column;
};

struct HeadOperand {
  void* memory;
  HeadStrides at;
};

enum class MaskKind { none, boolean, additive };

/// Types: <T>.
struct AttentionProblem {
  ElementType type;
  Index batch;
  Index heads;
  Index group;  ///< The heads that share one of keys and values.
  Index queries;
  Index keys;
  Index depth;
  Index value_depth;
  Index query_offset;  ///< From -queries to `keys`, at which every query sees every key.
  double scale;
  double softcap;
  MaskKind mask_kind;
  HeadOperand out;
  HeadOperand q;
  HeadOperand k;
  HeadOperand v;
  HeadOperand mask;

  Index visible_keys(Index query) const {
    return std::clamp<Index>(query + query_offset + 1, 0, keys);
  }
};

}  // namespace quoin::detail
