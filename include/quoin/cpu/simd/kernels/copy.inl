// Copies, casts between the real types, and transposes.

/// Unlike memcpy, it fetches what follows the source, and may write around the caches.
QUOIN_NOINLINE inline void copy_bytes(void* target, const void* source, Index bytes, bool streams) {
  auto* const to = static_cast<char*>(target);
  const auto* const from = static_cast<const char*>(source);
  Index done = std::min(-reinterpret_cast<std::intptr_t>(to) & (cache_line - 1), bytes);
  if (done > 0) std::memcpy(to, from, to_size(done));
  for (; done + cache_line <= bytes; done += cache_line) {
    prefetch<false>(from, done + 8192);
    QUOIN_UNROLL
    for (Index i = 0; i < cache_line; i += Index{sizeof(Floats)}) {
      store(reinterpret_cast<float*>(to + done + i),
            load(reinterpret_cast<const float*>(from + done + i)), streams);
    }
  }
  if (done < bytes) std::memcpy(to + done, from + done, to_size(bytes - done));
}

/// Casts contiguous elements. Double goes only to and from float, since 16 bits would round twice.
template <class To, class From>
void convert_run(To* to, const From* from, Index count, bool may_stream) {
  const bool streams = may_stream && Run<To>{to, 1}.fills_lines(0);
  Index i = 0;
  if constexpr (Narrow<To> || Narrow<From>) {
    for (; i + 2 * Floats::width <= count; i += 2 * Floats::width) {
      prefetch_run<2 * Floats::width>(from, i + 64 * per_line<From>);
      Floats first;
      Floats second;
      load_two(from + i, first, second);
      store_two(to + i, first, second, streams);
    }
  }
  for (; i + Floats::width <= count; i += Floats::width) {
    prefetch(from, i + 32 * per_line<From>);
    if constexpr (std::is_same_v<From, double> && std::is_same_v<To, double>) {
      store_two(to + i, load(from + i), load(from + i + Doubles::width), streams);
    } else if constexpr (std::is_same_v<From, double>) {
      store(to + i, narrow(load(from + i), load(from + i + Doubles::width)), streams);
    } else if constexpr (std::is_same_v<To, double>) {
      store(to + i, widen_low(load(from + i)), streams);
      store(to + i + Doubles::width, widen_high(load(from + i)), streams);
    } else {
      store(to + i, load(from + i), streams);
    }
  }
  if constexpr (Narrow<To> || Narrow<From>) {
    if (i < count) store_first(to + i, load_first(from + i, count - i), count - i);
  } else {
    for (; i < count; ++i) to[i] = convert<To>(from[i]);
  }
}

template <class To, class From>
QUOIN_NOINLINE void transpose_square(To* to, Index to_stride, const From* from, Index from_stride) {
  Vector<From> square[width<From>];
  QUOIN_UNROLL
  for (Index i = 0; i < width<From>; ++i) square[i] = load(from + i * from_stride);
  transpose(square);
  QUOIN_UNROLL
  for (Index i = 0; i < width<From>; ++i) store(to + i * to_stride, square[i]);
}

/// Moves the part of a square that exists, through a whole one.
template <class To, class From>
QUOIN_NOINLINE void transpose_corner(To* to, Index to_stride, Grid<const From> from, Index rows,
                                     Index columns) {
  constexpr Index side = width<From>;
  using R = Lane<Vector<From>>;
  alignas(cache_line) R square[side * side];
  for (Index j = 0; j < side; ++j) {
    store(square + j * side,
          j < columns ? load(Run<const From>{from.from(0, j).data, 1}, rows) : splat(R{0}));
  }
  transpose_square(square, side, square, side);
  for (Index i = 0; i < rows; ++i)
    store_first(to + i * to_stride, load(square + i * side), columns);
}

/// Copies any grid to one whose rows are contiguous, widening 16-bit types if To is float.
template <class To, class From>
QUOIN_NOINLINE void copy_grid(To* to, Index to_stride, Grid<const From> from, Index rows,
                              Index columns) {
  constexpr Index side = width<From>;
  if (from.row_stride != 1 || from.column_stride == 1 || rows == 1) {
    for (Index i = 0; i < rows; ++i) {
      if (rows > 1 && columns <= 2 * side) prefetch(from.data, (i + 32) * from.row_stride);
      for (Index j = 0; j < columns; j += side) {
        store(Run<To>{to + i * to_stride + j, 1}, load(from.row(i).from(j), columns - j),
              columns - j);
      }
    }
    return;
  }
  for (Index j = 0; j < columns; j += side) {
    for (Index i = 0; i < rows; i += side) {
      To* const corner = to + i * to_stride + j;
      const Grid<const From> source = from.from(i, j);
      if (i % per_line<From> == 0 && j + side < columns) {
        for (Index next = side; next < 2 * side; ++next) {
          prefetch<false>(source.data, next * from.column_stride);
        }
      }
      if (i + side <= rows && j + side <= columns) {
        transpose_square(corner, to_stride, source.data, from.column_stride);
      } else {
        transpose_corner(corner, to_stride, source, std::min(side, rows - i),
                         std::min(side, columns - j));
      }
    }
  }
}

/// Has at least a square. The last squares overlap the ones before, so as to be whole.
template <class T>
void transpose_lines(const Transposition& tile) {
  constexpr Index side = width<T>;
  const Index rows = tile.rows, columns = tile.columns;
  for (Index j = 0; j < columns; j += side) {
    const Index left = std::min(j, columns - side);
    const Index* const sources = tile.column_offsets + left;
    // The next columns are fetched meanwhile; or if there are few, what follows the first.
    const Index next = std::min(side, columns - left - side);
    const Index* const fetched = next > 0 ? sources + side : tile.column_offsets;
    const Index fetches = next > 0 ? next : columns <= 64 ? side : 0, ahead = next > 0 ? 0 : rows;
    for (Index i = 0; i < rows; i += side) {
      const Index top = std::min(i, rows - side);
      const T* const from = static_cast<const T*>(tile.from) + top;
      T* const to = static_cast<T*>(tile.to) + left;
      const Index* const targets = tile.row_offsets + top;
      for (Index c = 0; i % per_line<T> == 0 && c < fetches; ++c)
        prefetch<false>(from, fetched[c] + ahead);
      Vector<T> square[side];
      QUOIN_UNROLL
      for (Index c = 0; c < side; ++c) square[c] = load(from + sources[c]);
      transpose(square);
      QUOIN_UNROLL
      for (Index r = 0; r < side; ++r) store(to + targets[r], square[r]);
    }
  }
}

inline void end_streaming() { finish_streaming(); }
