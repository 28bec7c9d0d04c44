// Cuts rows that are short, strided, or too few for the threads into tiles.
//
// A tile of neighbouring rows is copied, a chunk of steps at a time, into a panel that has the same
// step of each row side by side. So a vector's lanes never need joining, whatever the layout. A
// narrow tile's rows each take several of the panel's columns.
#pragma once

#include <numeric>

#include "quoin/cpu/simd/sets.hpp"

namespace quoin::detail::cpu {

/// How a problem is cut. Step s of a tile's row j is at s * pitch + j in a panel.
struct RowTiling {
  Index width;  ///< The rows of a tile.
  Index pitch;
  Index period;  ///< The panel's columns: a multiple of the pitch, and whole vectors.
  Index steps;   ///< That a panel holds.
  Index parts;   ///< Of a tile's steps, each for one thread.

  QUOIN_NOINLINE RowTiling(const RowProblem& p, int threads) {
    constexpr Index in_first_cache = 4096;
    constexpr Index in_second_cache = Index{1} << 18;
    const Index length = p.along.extent;
    const Index rows = p.rows.size();
    const Loop<2>::Offsets across = p.rows.innermost().strides;
    const auto lies_along = [&](std::size_t operand) {
      return magnitude(p.along.strides[operand]) <= magnitude(across[operand]);
    };
    const bool stays_in_cache =
        p.writes_rows() && length * std::min<Index>(rows, 64) <= in_second_cache;
    width =
        std::min(rows, stays_in_cache || lies_along(RowProblem::of_x)
                           ? std::clamp<Index>(in_first_cache / length / 16 * 16, 64, max_tile_rows)
                           : max_tile_rows);
    if (length >= 512 && lies_along(RowProblem::of_x) &&
        (!p.writes_rows() || lies_along(RowProblem::of_out)))
      width = 1;
    // A wider tile would take a few elements from each of many places.
    if (const Index side_by_side = p.rows.innermost().extent;
        side_by_side < 32 && length * side_by_side >= in_first_cache / 2 &&
        !lies_along(RowProblem::of_x))
      width = side_by_side;
    const bool is_narrow = width < 32 && length >= 64;
    pitch = is_narrow ? width : (ceil_div(width, 16) | 1) * 16;
    period = std::lcm(pitch, Index{16});
    while (is_narrow && period < 64) period *= 2;
    const Index tiles = ceil_div(rows, width);
    parts =
        threads == 1 || tiles >= 2 * threads
            ? 1
            : std::min(ceil_div(2 * threads, tiles), ceil_div(length * width, 4 * in_first_cache));
    // A part's passes are apart in time, so nothing would come of holding all its steps.
    const Index held = stays_in_cache && parts == 1 ? length : ceil_div(4 * in_first_cache, pitch);
    steps = round_up(std::min(length, held), std::lcm(period / pitch, Index{16}));
  }
};

}  // namespace quoin::detail::cpu
