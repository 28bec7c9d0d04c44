// The norms that follow from a sum of squares, on tiles of rows.
#pragma once

#include "quoin/cpu/rows/passes.hpp"

namespace quoin::detail::cpu {

template <class R, class Operation>
void sum_tile_squares(RowTile<R>& tile, Share steps, Operation& own, const Operation& /*whole*/) {
  clear_sums(tile, own.squares);
  tile.for_each_chunk(steps, [&](const auto& chunk) {
    QUOIN_CPU_KERNEL(tile.path(), add_panel_squares<R>)(chunk.panel, own.squares);
  });
}

/// Calls `redo(row, sum)` with a careful sum for each row whose plain one, with `extra` added, may
/// have overflowed or underflowed.
template <class R>
void redo_doubtful_rows(const RowTile<R>& tile, const ColumnSums& squares, double extra,
                        FunctionRef<void(Index, const SquareSum&)> redo) {
  const bool is_usual = tile.problem().epsilon < 1;
  if (is_usual && QUOIN_CPU_KERNEL(tile.path(), are_safe_squares<R>)(squares, tile.rows())) return;
  for (Index j = 0; j < tile.rows(); ++j) {
    const double total = squares.totals[j] + extra;
    if (is_usual && total > SquareLimits<R>::low && total < SquareLimits<R>::high) continue;
    SquareSum sum = tile.careful_squares(j);
    sum.add(SquareSum{extra});
    redo(j, sum);
  }
}

template <class R>
struct TiledL2Norm {
  ColumnSums squares;
  PerColumn<R> norms;

  static void write(RowTile<R>& tile, TiledL2Norm* parts) {
    join_sums(tile, parts, &TiledL2Norm::squares);
    TiledL2Norm& whole = parts[0];
    QUOIN_CPU_KERNEL(tile.path(), set_roots<R>)(whole.norms, whole.squares, tile.rows());
    redo_doubtful_rows(tile, whole.squares, 0, [&](Index j, const SquareSum& sum) {
      whole.norms[j] = convert<R>(sum.root());
    });
    tile.write_results(whole.norms);
  }

  static constexpr Pass<R, TiledL2Norm> passes[] = {{sum_tile_squares, write}};
};

template <class R>
struct TiledL2Normalize {
  ColumnSums squares;
  ColumnScales<R> scales;

  static void set_scales(RowTile<R>& tile, TiledL2Normalize* parts) {
    join_sums(tile, parts, &TiledL2Normalize::squares);
    TiledL2Normalize& whole = parts[0];
    const double epsilon = tile.problem().epsilon;
    const auto set = QUOIN_CPU_KERNEL(tile.path(), set_l2_normalize_scales<R>);
    set(whole.scales, whole.squares, tile.rows(), epsilon);
    redo_doubtful_rows(tile, whole.squares, 0, [&](Index j, const SquareSum& sum) {
      const Divisor<R> by = sum.divisor<R>(epsilon);
      whole.scales.prescales[j] = by.prescale;
      whole.scales.factors[j] = static_cast<R>(1.0 / by.value);
    });
    tile.repeat(whole.scales);
  }

  static constexpr Pass<R, TiledL2Normalize> passes[] = {{sum_tile_squares, set_scales},
                                                         {write_scaled, nullptr}};
};

template <class R>
struct TiledRmsNorm {
  ColumnSums squares;
  ColumnScales<R> scales;

  static void set_scales(RowTile<R>& tile, TiledRmsNorm* parts) {
    join_sums(tile, parts, &TiledRmsNorm::squares);
    TiledRmsNorm& whole = parts[0];
    const auto length = static_cast<double>(tile.length());
    const double epsilon = tile.problem().epsilon;
    const auto set = QUOIN_CPU_KERNEL(tile.path(), set_rms_norm_scales<R>);
    set(whole.scales, whole.squares, tile.rows(), length, epsilon);
    redo_doubtful_rows(tile, whole.squares, length * epsilon, [&](Index j, const SquareSum& sum) {
      const Divisor<R> by = sum.divisor<R>(0);
      whole.scales.prescales[j] = by.prescale;
      whole.scales.factors[j] = static_cast<R>(std::sqrt(length) / by.value);
    });
    tile.repeat(whole.scales);
  }

  static constexpr Pass<R, TiledRmsNorm> passes[] = {{sum_tile_squares, set_scales},
                                                     {write_scaled, nullptr}};
};

}  // namespace quoin::detail::cpu
