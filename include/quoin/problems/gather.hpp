// The problem of gather.
#pragma once

#include "quoin/core/backend.hpp"
#include "quoin/core/loop.hpp"

namespace quoin::detail {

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

inline std::string bad_index(Index index, Index choices) {
  return message("index ", index, " is out of range for an axis of ", choices);
}

}  // namespace quoin::detail
