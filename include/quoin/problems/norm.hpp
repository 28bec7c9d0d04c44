// The problem of l2norm and l2_normalize.
#pragma once

#include "quoin/problems/rows.hpp"

namespace quoin::detail {

/// One L2 norm for each iteration of `kept`, over the iterations of `reduced`. Types: <T>, that of
/// x.
struct NormProblem {
  static constexpr NameId id = id_of("norm");
  enum : std::size_t { of_out, of_x };
  Origin out;
  Origin x;
  Loop<2> kept;  ///< Both loops are in the memory order of x.
  Loop<2> reduced;
  /// Whether `out` takes x / max(norm, epsilon) and not the norm. `out` may then be `x`.
  bool normalizes = false;
  double epsilon = 0;

  bool is_of_rows() const { return reduced.rank() == 1 && reduced.size() > 0; }
  RowProblem as_rows() const {
    const auto [length, strides] = reduced.innermost();
    return {normalizes ? RowOperation::l2_normalize : RowOperation::l2norm,
            out,
            x,
            {},
            {},
            kept,
            {length, {strides[of_out], strides[of_x]}},
            epsilon};
  }
};

}  // namespace quoin::detail
