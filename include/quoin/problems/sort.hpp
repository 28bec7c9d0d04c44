// The problem of sort and top_k.
#pragma once

#include "quoin/core/backend.hpp"
#include "quoin/core/loop.hpp"

namespace quoin::detail {

/// Writes the first `keep` elements of each sorted row, and their indices. Types: <an unsigned word
/// of 32 or 64 bits that holds an element>.
///
/// Backends sort by an unsigned key. An integer's is its bits with the sign turned over. A real
/// number's is the sign bit plus or minus its magnitude, so that both zeros have one; a NaN's is
/// all ones. To descend, keys are turned over. Equal keys go by index.
struct SortProblem {
  static constexpr NameId id = id_of("sort");
  enum : std::size_t { of_values, of_indices, of_x };
  const char* name;
  Origin values;
  Origin indices;
  Origin x;
  Loop<3> rows;
  Loop<3>::Axis along;
  Index keep;
  bool descends;
  std::uint64_t infinity;  ///< Its bits, or 0 for integers.

  std::uint64_t sign() const {
    return format_of(x.type).kind == Kind::natural ? 0
                                                   : std::uint64_t{1} << (8 * bytes_of(x.type) - 1);
  }

  /// Whether 32 bits hold a key, and 32 an index.
  bool is_narrow() const { return bytes_of(x.type) <= 4 && along.extent < Index{1} << 32; }
};

}  // namespace quoin::detail
