// The problems of gather, take_along_axis and scatter.
#pragma once

#include "quoin/core/backend.hpp"
#include "quoin/core/loop.hpp"

namespace quoin::detail {

/// Copies one slice of a table for each int64 index. Types: <T>.
struct GatherProblem {
  static constexpr NameId id = id_of("gather");
  const char* name;
  Origin out;
  Origin table;
  Origin indices;
  Loop<3> picks;  ///< Over `out`, the indices and the table.
  Loop<2> slice;  ///< Over `out` and the table.
  Index choices;
  Index choice_stride;
};

/// Writes or adds values to each line of `out`. Types: <T>.
struct ScatterProblem {
  static constexpr NameId id = id_of("scatter");
  static constexpr std::size_t of_out = 0;
  static constexpr std::size_t of_values = 1;
  static constexpr std::size_t of_indices = 2;

  Origin out;
  Origin values;
  Origin indices;
  Loop<3> lines;
  Loop<3>::Axis along;  ///< A line's picks. The stride of `out` is that of its choices.
  Index choices;
  bool adds;
};

inline std::string bad_index(Index index, Index choices) {
  return message("index ", index, " is out of range for an axis of ", choices);
}

}  // namespace quoin::detail
