// softmax and log_softmax, on tiles of rows.
#pragma once

#include "quoin/cpu/rows/passes.hpp"

namespace quoin::detail::cpu {

template <class R, class Operation>
void find_maxima(RowTile<R>& tile, Share steps, Operation& own, const Operation& /*whole*/) {
  tile.fill(own.maxima, -infinite<R>());
  tile.for_each_chunk(steps, [&](const auto& chunk) {
    QUOIN_CPU_KERNEL(tile.path(), raise_maxima<R>)(chunk.panel, own.maxima);
  });
}

template <class R, class Operation>
void join_maxima(RowTile<R>& tile, Operation* parts) {
  PerColumn<R>& maxima = parts[0].maxima;
  tile.for_each_other_set([&](Index part, Index column) {
    for (Index j = 0; j < tile.rows(); ++j)
      maxima[j] = std::max(maxima[j], parts[part].maxima[column + j]);
  });
  tile.repeat(maxima);
}

template <class R>
struct TiledSoftmax {
  PerColumn<R> maxima;
  ColumnSums exponentials;
  ColumnScales<R> scales;  ///< Of the exponentials.

  /// Leaves the exponentials in the panel, since it may be there still when they are written.
  static void sum(RowTile<R>& tile, Share steps, TiledSoftmax& own, const TiledSoftmax& whole) {
    const auto exponentiate = QUOIN_CPU_KERNEL(tile.path(), add_exponentials<R>);
    clear_sums(tile, own.exponentials);
    tile.for_each_chunk(steps, [&](const auto& chunk) {
      exponentiate(chunk.panel, whole.maxima, own.exponentials, /*keeps=*/true);
    });
  }

  static void set_scales(RowTile<R>& tile, TiledSoftmax* parts) {
    join_sums(tile, parts, &TiledSoftmax::exponentials);
    const auto set = QUOIN_CPU_KERNEL(tile.path(), set_softmax_scales<R>);
    set(parts[0].scales, parts[0].exponentials, tile.rows());
    tile.repeat(parts[0].scales);
  }

  static void write(RowTile<R>& tile, Share steps, TiledSoftmax& own, const TiledSoftmax& whole) {
    const auto exponentiate = QUOIN_CPU_KERNEL(tile.path(), add_exponentials<R>);
    tile.for_each_chunk(steps, [&](const auto& chunk) {
      // The sums that this adds to are not read again.
      if (chunk.is_fresh) exponentiate(chunk.panel, whole.maxima, own.exponentials, /*keeps=*/true);
      tile.write(chunk, whole.scales);
    });
  }

  static constexpr Pass<R, TiledSoftmax> passes[] = {
      {find_maxima, join_maxima}, {sum, set_scales}, {write, nullptr}};
};

template <class R>
struct TiledLogSoftmax {
  PerColumn<R> maxima;
  ColumnSums exponentials;
  ColumnScales<R> scales;

  static void sum(RowTile<R>& tile, Share steps, TiledLogSoftmax& own,
                  const TiledLogSoftmax& whole) {
    const auto add = QUOIN_CPU_KERNEL(tile.path(), add_exponentials<R>);
    clear_sums(tile, own.exponentials);
    tile.for_each_chunk(steps, [&](const auto& chunk) {
      add(chunk.panel, whole.maxima, own.exponentials, /*keeps=*/false);
    });
  }

  static void set_scales(RowTile<R>& tile, TiledLogSoftmax* parts) {
    join_sums(tile, parts, &TiledLogSoftmax::exponentials);
    const auto set = QUOIN_CPU_KERNEL(tile.path(), set_log_softmax_scales<R>);
    set(parts[0].scales, parts[0].maxima, parts[0].exponentials, tile.rows());
    tile.repeat(parts[0].scales);
  }

  static constexpr Pass<R, TiledLogSoftmax> passes[] = {
      {find_maxima, join_maxima}, {sum, set_scales}, {write_scaled, nullptr}};
};

}  // namespace quoin::detail::cpu
