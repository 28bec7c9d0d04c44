// argmax and argmin, on tiles of rows.
#pragma once

#include "quoin/cpu/rows/passes.hpp"

namespace quoin::detail::cpu {

/// argmin is the argmax of -x. A NaN beats every number, and of equals the first wins.
template <class R>
struct TiledArgmax {
  PanelMaxima<R> of_chunk;
  PerColumn<double> best;
  PerColumn<Index> places;  ///< Of the best, as in a panel of all the steps; -1 if there is none.
  PerColumn<Index> results;

  static void search(RowTile<R>& tile, Share steps, TiledArgmax& own,
                     const TiledArgmax& /*whole*/) {
    const R sign = tile.problem().operation == RowOperation::argmax ? 1 : -1;
    tile.fill(own.places, Index{-1});
    tile.for_each_chunk(steps, [&](const auto& chunk) {
      QUOIN_CPU_KERNEL(tile.path(), find_largest<R>)(chunk.panel, own.of_chunk, sign);
      own.take_chunk(chunk.first * tile.pitch(), std::min(chunk.panel.count, chunk.panel.period));
    });
  }

  void take_chunk(Index first_place, Index columns) {
    const R nowhere = infinite<R>();
    for (Index j = 0; j < columns; ++j) {
      const bool has_nan = of_chunk.nan_places[j] < nowhere;
      const bool is_better =
          places[j] < 0 || (!is_nan(best[j]) && (has_nan || of_chunk.values[j] > best[j]));
      if (!is_better) continue;
      const R place = has_nan ? of_chunk.nan_places[j] : of_chunk.places[j];
      best[j] = has_nan ? not_a_number : of_chunk.values[j];
      places[j] = first_place + static_cast<Index>(place);
    }
  }

  void take_columns(const TiledArgmax& other, Index first_column, Index rows) {
    for (Index j = 0; j < rows; ++j) {
      const Index place = other.places[first_column + j];
      if (place < 0) continue;
      const double own = best[j], theirs = other.best[first_column + j];
      const bool is_earlier = place < places[j];
      const bool is_better = is_nan(own)
                                 ? is_nan(theirs) && is_earlier
                                 : is_nan(theirs) || theirs > own || (theirs == own && is_earlier);
      if (!is_better) continue;
      best[j] = theirs;
      places[j] = place;
    }
  }

  static void write(RowTile<R>& tile, TiledArgmax* parts) {
    TiledArgmax& whole = parts[0];
    const Index rows = tile.rows();
    tile.for_each_other_set(
        [&](Index part, Index column) { whole.take_columns(parts[part], column, rows); });
    // A division for each row would cost more than all the rest.
    const double per_pitch = 1 / static_cast<double>(tile.pitch());
    for (Index j = 0; j < rows; ++j) {
      const auto whole_steps = static_cast<double>(whole.places[j] - j);
      whole.results[j] = static_cast<Index>(std::fabs(whole_steps * per_pitch) + 0.25);
    }
    tile.write_results(whole.results);
  }

  static constexpr Pass<R, TiledArgmax> passes[] = {{search, write}};
};

}  // namespace quoin::detail::cpu
