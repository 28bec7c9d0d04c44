// The taps of a pool or a depthwise convolution, for a grid of results.

/// Four rows of one vector, whose sums do not wait for each other.
template <bool Adds, bool IsWhole, class T>
QUOIN_INLINE void fold_tile_of_taps(Vector<T> (&totals)[4], Run<const T> x, const Index (&rows)[4],
                                    const TapList<T>& taps, Index column, Index left) {
  using R = Wide<T>;
  for (Index tap = 0; tap < taps.count; ++tap) {
    const Index weight = taps.weight_offsets[tap];
    const Vector<T> factor = !Adds || taps.weights == nullptr ? splat(R{1})
                             : taps.weight_stride == 0        ? splat(R{taps.weights[weight]})
                             : IsWhole                        ? load(taps.weights + weight + column)
                                       : load_first(taps.weights + weight + column, left);
    QUOIN_UNROLL
    for (int i = 0; i < 4; ++i) {
      const T* const from = x.data + (rows[i] + taps.offsets[tap]);
      const Vector<T> value = IsWhole ? load(from) : load(Run<const T>{from, x.stride}, left);
      totals[i] = Adds ? multiply_add(value, factor, totals[i]) : maximum(totals[i], value);
    }
  }
}

/// Writes whole vectors. The taps' offsets count from `first`, which alone may lie outside x.
/// Returns false if an average may have overflowed.
template <class T>
bool fold_taps(Grid<Wide<T>> out, Grid<const T> x, Index first, const TapList<T>& taps, Index rows,
               Index columns) {
  using R = Wide<T>;
  const bool adds = taps.operation != WindowOperation::max_pool;
  const bool averages = taps.operation == WindowOperation::average_pool;
  FiniteCheck<Vector<T>> check;
  check.clear();
  for (Index top = 0; top < rows; top += 4) {
    for (Index j = 0; j < columns; j += width<T>) {
      const Index left = std::min(columns - j, width<T>);
      Index starts[4];
      Vector<T> totals[4];
      QUOIN_UNROLL
      for (int i = 0; i < 4; ++i) {
        starts[i] = first + std::min(top + i, rows - 1) * x.row_stride + j * x.column_stride;
        // The last tap is the first to come to each element.
        if (taps.count > 0)
          prefetch(x.data, starts[i] + taps.offsets[taps.count - 1] + 8 * x.row_stride);
        totals[i] = splat(adds ? R{0} : -infinite<R>());
      }
      const Run<const T> run{x.data, x.column_stride};
      if (left == width<T> && x.column_stride == 1) {
        adds ? fold_tile_of_taps<true, true>(totals, run, starts, taps, j, left)
             : fold_tile_of_taps<false, true>(totals, run, starts, taps, j, left);
      } else {
        adds ? fold_tile_of_taps<true, false>(totals, run, starts, taps, j, left)
             : fold_tile_of_taps<false, false>(totals, run, starts, taps, j, left);
      }
      if (averages) check.add((totals[0] + totals[1]) + (totals[2] + totals[3]));
      QUOIN_UNROLL
      for (int i = 0; i < 4; ++i)
        store(out.row(std::min(top + i, rows - 1)).data + j,
              taps.divisor == 1 ? totals[i] : totals[i] / splat(taps.divisor));
    }
  }
  return check.passed();
}
