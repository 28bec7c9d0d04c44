// The problems of gather, take_along_axis and scatter.
#pragma once

#include "quoin/core/backend.hpp"
#include "quoin/core/loop.hpp"

namespace quoin::detail {

/// Copies one slice of a table for each int64 index. Types: <T>.
struct GatherProblem {
  const char* name;
  Origin out;
  Origin table;
  Origin indices;
  Loop<3> picks;  ///< Over `out`, the indices and the table.
  Loop<2> slice;  ///< Over `out` and the table.
  Index choices;
  Index choice_stride;
};

/// Writes or adds `count` values to each line of `out`. Types: <T>.
struct ScatterProblem {
  Origin out;
  Origin values;
  /// Dense int64, a row for each line. `choices` has been added to each negative one.
  Origin indices;
  /// Set if the indices were sorted, as they always are on a device: where each came from.
  Origin order;
  Loop<2> lines;  ///< Over `out` and the values.
  Index count;
  Index value_stride;
  Index choices;
  Index choice_stride;
  bool adds;
};

inline std::string bad_index(Index index, Index choices) {
  return message("index ", index, " is out of range for an axis of ", choices);
}

}  // namespace quoin::detail
