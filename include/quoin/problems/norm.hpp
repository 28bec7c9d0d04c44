// The problem of l2norm and l2_normalize.
#pragma once

#include "quoin/core/backend.hpp"
#include "quoin/core/loop.hpp"

namespace quoin::detail {

/// One L2 norm for each visit of `kept`, over the visits of `reduced`. Types: <T>, that of x.
struct NormProblem {
  enum : std::size_t { of_out, of_x };
  Origin out;
  Origin x;
  Loop<2> kept;  ///< Both loops are in the memory order of x.
  Loop<2> reduced;
  /// Whether `out` takes x / max(norm, epsilon) and not the norm. `out` may then be `x`.
  bool normalizes = false;
  double epsilon = 0;
};

}  // namespace quoin::detail
