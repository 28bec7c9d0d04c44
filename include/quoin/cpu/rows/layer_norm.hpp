// layer_norm, on tiles of rows.
#pragma once

#include "quoin/cpu/rows/passes.hpp"

namespace quoin::detail::cpu {

/// Sums the deviations from a shift, and their squares. The shift is near the mean, so that little
/// cancels: it is a row's first value, and then the mean of a sample.
template <class R>
struct TiledLayerNorm {
  ColumnSums deviations;
  ColumnSums squares;
  ColumnScales<R> scales;

  /// The mean of an eighth is near enough for a variance about it to lose three bits at most.
  static Index sample_size(Index length) { return length > 8 ? length / 8 + 1 : 0; }

  static void sample(RowTile<R>& tile, Share steps, TiledLayerNorm& own,
                     const TiledLayerNorm& /*whole*/) {
    tile.read_first_step(own.scales.shifts);
    tile.repeat(own.scales.shifts);
    const Index size = sample_size(tile.length());
    if (size == 0) return;
    steps.end = std::min(steps.end, size);
    sum(tile, steps, own, own);
  }

  static void set_shifts(RowTile<R>& tile, TiledLayerNorm* parts) {
    const Index size = sample_size(tile.length());
    if (size == 0) return;
    join_sums(tile, parts, &TiledLayerNorm::deviations);
    TiledLayerNorm& whole = parts[0];
    const double share = 1 / static_cast<double>(size);
    for (Index j = 0; j < tile.rows(); ++j)
      whole.scales.shifts[j] += static_cast<R>(whole.deviations.totals[j] * share);
    tile.repeat(whole.scales.shifts);
  }

  static void sum(RowTile<R>& tile, Share steps, TiledLayerNorm& own, const TiledLayerNorm& whole) {
    const auto add = QUOIN_CPU_KERNEL(tile.path(), add_deviations<R>);
    clear_sums(tile, own.deviations);
    clear_sums(tile, own.squares);
    tile.for_each_chunk(steps, [&](const auto& chunk) {
      add(chunk.panel, whole.scales.shifts, own.deviations, own.squares);
    });
  }

  static void set_scales(RowTile<R>& tile, TiledLayerNorm* parts) {
    join_sums(tile, parts, &TiledLayerNorm::deviations);
    join_sums(tile, parts, &TiledLayerNorm::squares);
    TiledLayerNorm& whole = parts[0];
    const auto set = QUOIN_CPU_KERNEL(tile.path(), set_layer_norm_scales<R>);
    set(whole.scales, whole.deviations, whole.squares, tile.rows(),
        static_cast<double>(tile.length()), tile.problem().epsilon);
    if (!QUOIN_CPU_KERNEL(tile.path(), are_safe_squares<R>)(whole.squares, tile.rows()))
      whole.redo_overflowed_rows(tile);
    tile.repeat(whole.scales);
  }

  void redo_overflowed_rows(const RowTile<R>& tile) {
    for (Index j = 0; j < tile.rows(); ++j) {
      if (is_finite(squares.totals[j])) continue;
      const Standardizing<R> how = tile.careful_standardizing(j);
      scales.prescales[j] = how.unit;
      scales.shifts[j] = how.shift;
      scales.offsets[j] = how.offset;
      scales.factors[j] = how.factor;
    }
  }

  static constexpr Pass<R, TiledLayerNorm> passes[] = {
      {sample, set_shifts}, {sum, set_scales}, {write_scaled, nullptr}};
};

}  // namespace quoin::detail::cpu
