// Products of a few rows, which read b once, where it lies, at the speed of memory.
// `a` is already widened, and its rows and those of `sums` are contiguous.

/// How many rows of `length` elements on to prefetch. Short ones take less time than memory does.
template <class In>
QUOIN_INLINE Index rows_ahead(Index least, Index length) {
  return length * least >= 64 * per_line<In> ? least
                                             : 64 * per_line<In> / std::max<Index>(length, 1);
}

/// Adds `Depth` rows of b, weighted by each row of `a`, to that row of `sums`.
template <int Depth, class In>
void add_weighted_rows(Grid<Wide<In>> sums, Grid<const Wide<In>> a, Grid<const In> b, Index m,
                       Index n, Index ahead) {
  constexpr Index lanes = width<In>;
  Index j = 0;
  for (; j + 2 * lanes <= n; j += 2 * lanes) {
    Vector<In> rows[Depth][2];
    QUOIN_UNROLL
    for (int d = 0; d < Depth; ++d) {
      const In* const from = b.data + d * b.row_stride + j;
      QUOIN_UNROLL
      for (int v = 0; v < 2; ++v) {
        if (v * lanes % per_line<In> == 0) prefetch<false>(from, ahead + v * lanes);
        rows[d][v] = load(from + v * lanes);
      }
    }
    for (Index i = 0; i < m; ++i) {
      Wide<In>* const to = sums.row(i).data + j;
      Vector<In> left = load(to);
      Vector<In> right = load(to + lanes);
      QUOIN_UNROLL
      for (int d = 0; d < Depth; ++d) {
        const Vector<In> weight = splat(a.row(i).data[d]);
        left = multiply_add(weight, rows[d][0], left);
        right = multiply_add(weight, rows[d][1], right);
      }
      store(to, left);
      store(to + lanes, right);
    }
  }
  for (; j < n; j += lanes) {
    Vector<In> rows[Depth];
    QUOIN_UNROLL
    for (int d = 0; d < Depth; ++d) {
      prefetch(b.from(d, j).data, 4 * Depth * b.row_stride);
      rows[d] = load(Run<const In>{b.from(d, j).data, 1}, n - j);
    }
    for (Index i = 0; i < m; ++i) {
      Vector<In> total = load(sums.row(i).data + j);
      QUOIN_UNROLL
      for (int d = 0; d < Depth; ++d) total = multiply_add(splat(a.row(i).data[d]), rows[d], total);
      store(sums.row(i).data + j, total);
    }
  }
}

/// sums += a @ b, where b's rows are contiguous. Rows of `sums` are padded to whole vectors.
template <class In>
void add_product_by_rows(Grid<Wide<In>> sums, Grid<const Wide<In>> a, Grid<const In> b, Index m,
                         Index n, Index k) {
  constexpr int depth = registers / 4;
  const Index ahead = rows_ahead<In>(depth, n) * b.row_stride;
  Index at = 0;
  for (; at + depth <= k; at += depth) {
    add_weighted_rows<depth>(sums, a.from(0, at), b.from(at, 0), m, n, ahead);
  }
  for (; at < k; ++at) add_weighted_rows<1>(sums, a.from(0, at), b.from(at, 0), m, n, ahead);
}

/// Rows are padded to whole vectors.
template <class R>
void add_rows_to_first(Grid<R> x, Index rows, Index columns) {
  for (Index j = 0; j < columns; j += width<R>) {
    Vector<R> total = load(x.data + j);
    for (Index i = 1; i < rows; ++i) total = total + load(x.row(i).data + j);
    store(x.data + j, total);
  }
}

/// The sum of each vector's lanes, row by row. As many as a vector has lanes are added up at once.
template <class V, std::size_t Rows, std::size_t Columns>
QUOIN_INLINE void store_sums(Lane<V>* to, const V (&x)[Rows][Columns]) {
  constexpr std::size_t count = Rows * Columns, lanes = V::width;
  QUOIN_UNROLL
  for (std::size_t first = 0; first + lanes <= count; first += lanes) {
    V some[lanes];
    QUOIN_UNROLL
    for (std::size_t i = 0; i < lanes; ++i)
      some[i] = x[(first + i) / Columns][(first + i) % Columns];
    store(to + first, sum_each(some));
  }
  QUOIN_UNROLL
  for (std::size_t i = count / lanes * lanes; i < count; ++i)
    to[i] = sum_lanes(x[i / Columns][i % Columns]);
}

/// Adds the dot products of up to `Rows` rows of `a` with up to `Columns` columns of b.
template <int Rows, int Columns, class In>
QUOIN_NOINLINE void add_dot_products(Grid<Wide<In>> sums, Grid<const Wide<In>> a, Grid<const In> b,
                                     Index rows, Index columns, Index k, Index ahead) {
  using R = Wide<In>;
  const R* a_row[Rows];
  const In* b_column[Columns];
  Vector<R> dots[Rows][Columns];
  QUOIN_UNROLL
  for (int r = 0; r < Rows; ++r) {
    a_row[r] = a.row(std::min<Index>(r, rows - 1)).data;
    QUOIN_UNROLL
    for (int c = 0; c < Columns; ++c) {
      b_column[c] = b.from(0, std::min<Index>(c, columns - 1)).data;
      dots[r][c] = splat(R{0});
    }
  }
  Index at = 0;
  for (; at + width<R> <= k; at += width<R>) {
    Vector<R> loaded[Columns];
    QUOIN_UNROLL
    for (int c = 0; c < Columns; ++c) {
      prefetch<false>(b_column[c], ahead + at);
      loaded[c] = load(b_column[c] + at);
    }
    QUOIN_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const Vector<R> values = load(a_row[r] + at);
      QUOIN_UNROLL
      for (int c = 0; c < Columns; ++c) dots[r][c] = multiply_add(values, loaded[c], dots[r][c]);
    }
  }
  if (at < k) {
    QUOIN_UNROLL
    for (int c = 0; c < Columns; ++c) {
      const Vector<R> loaded = load_first(b_column[c] + at, k - at);
      QUOIN_UNROLL
      for (int r = 0; r < Rows; ++r)
        dots[r][c] = multiply_add(load_first(a_row[r] + at, k - at), loaded, dots[r][c]);
    }
  }
  R totals[Rows * Columns];
  store_sums(totals, dots);
  for (Index r = 0; r < rows; ++r) {
    for (Index c = 0; c < columns; ++c) sums.row(r).data[c] += totals[r * Columns + c];
  }
}

/// sums += a @ b, where b's columns are contiguous.
template <class In>
void add_product_by_columns(Grid<Wide<In>> sums, Grid<const Wide<In>> a, Grid<const In> b, Index m,
                            Index n, Index k) {
  constexpr int rows = 4;
  constexpr int columns = registers == 16 ? 3 : 4;
  const Index ahead = rows_ahead<In>(m == 1 ? 4 : columns, k) * b.column_stride;
  for (Index j = 0; j < n; j += m == 1 ? 4 : columns) {
    if (m == 1) {
      add_dot_products<1, 4>(sums.from(0, j), a, b.from(0, j), 1, std::min<Index>(4, n - j), k,
                             ahead);
      continue;
    }
    for (Index i = 0; i < m; i += rows) {
      add_dot_products<rows, columns>(sums.from(i, j), a.from(i, 0), b.from(0, j),
                                      std::min<Index>(rows, m - i), std::min<Index>(columns, n - j),
                                      k, ahead);
    }
  }
}

/// Starts at row `first`. The lanes of as many short dot products are added up at once.
template <bool AreOneVector, class R>
void multiply_vectors(VectorProducts<R> p, Index first) {
  const Index whole = AreOneVector ? 0 : (p.k - 1) / width<R> * width<R>;
  const Index rest = p.k - whole;
  const Index ahead = ceil_div(32 * per_line<R>, p.k) * (p.m == 1 ? p.matrix_stride : p.row_stride);
  Index a_at = first / p.m * p.matrix_stride + first % p.m * p.row_stride;
  Index b_at = first / p.m * p.vector_stride;
  Index in_matrix = std::min(p.m - first % p.m, p.count - first),
        later = p.count - first - in_matrix;
  Vector<R> b_rest = splat(R{0});
  if (first < p.count) b_rest = load_first(p.b + b_at + whole, rest);
  for (Index done = first; done < p.count; done += width<R>) {
    Vector<R> dots[width<R>];
    QUOIN_UNROLL
    for (Index i = 0; i < width<R>; ++i) {
      prefetch<false>(p.a, a_at + whole + ahead);
      dots[i] = load_first(p.a + a_at + whole, rest) * b_rest;
      for (Index at = 0; at < whole; at += width<R>) {
        prefetch<false>(p.a, a_at + at + ahead);
        dots[i] = multiply_add(load(p.a + a_at + at), load(p.b + b_at + at), dots[i]);
      }
      if (--in_matrix > 0) {
        a_at += p.row_stride;
      } else if (later > 0) {  // or else the last row stands in for those past it
        a_at += p.matrix_stride - (p.m - 1) * p.row_stride;
        b_at += p.vector_stride;
        b_rest = load_first(p.b + b_at + whole, rest);
        later -= in_matrix = std::min(p.m, later);
      }
    }
    store(p.out.from(done), sum_each(dots, p.k) * splat(p.alpha), p.count - done);
  }
}

/// Adds a tile's product with each of `Panels` panels. At each step it asks for the memory `ahead`
/// elements past a panel's start, and `pace` further for each step gone.
template <int Rows, int Panels, class In>
QUOIN_NOINLINE void add_panel_tiles(Grid<Wide<In>> sums, Grid<const Wide<In>> a, Grid<const In> b,
                                    Index rows, Index k, Index ahead, Index pace) {
  using R = Wide<In>;
  const R* a_row[Rows];
  Vector<R> tiles[Panels][Rows][tile_vectors];
  QUOIN_UNROLL
  for (int r = 0; r < Rows; ++r) {
    a_row[r] = a.row(std::min<Index>(r, rows - 1)).data;
    QUOIN_UNROLL
    for (int v = 0; v < Panels * tile_vectors; ++v)
      tiles[v / tile_vectors][r][v % tile_vectors] = splat(R{0});
  }
  QUOIN_UNROLL_BY_4
  for (Index step = 0; step < k; ++step, ahead += pace) {
    QUOIN_UNROLL
    for (int panel = 0; panel < Panels; ++panel) {
      const In* const start = b.from(0, panel * tile_columns<R>).data;
      prefetch_run<tile_columns<R>>(start, ahead);
      multiply_step<Rows, tile_vectors>(tiles[panel], a_row, step, start + step * tile_columns<R>,
                                        width<R>);
    }
  }
  QUOIN_UNROLL
  for (int r = 0; r < Rows; ++r) {
    if (r > 0 && r >= rows) break;
    QUOIN_UNROLL
    for (int v = 0; v < Panels * tile_vectors; ++v) {
      R* const to = sums.row(r).data + v * width<R>;
      store(to, load(to) + tiles[v / tile_vectors][r][v % tile_vectors]);
    }
  }
}

/// sums += a @ b, where b is packed into panels one tile wide, as are the rows of `sums`. The tiles
/// of one panel share the fetching of the next, so that memory and arithmetic both stay busy.
template <class In>
void add_product_by_panels(Grid<Wide<In>> sums, Grid<const Wide<In>> a, Grid<const In> b, Index m,
                           Index n, Index k) {
  constexpr Index columns = tile_columns<In>;
  constexpr int together = 8 / tile_vectors;
  constexpr Index short_reach = 32 * per_line<In>;
  Index j = 0;
  for (; m == 1 && j + together * columns <= n; j += together * columns)
    add_panel_tiles<1, together>(sums.from(0, j), a, b.from(0, j), 1, k, short_reach, columns);
  const Index pace = ceil_div(columns, ceil_div(m, tile_rows));
  for (; j < n; j += columns) {
    Index ahead = m <= tile_rows ? short_reach : columns * b.column_stride;
    for (Index i = 0; i < m; i += next_tile_rows(m - i), ahead += pace * k) {
      const Index rows = next_tile_rows(m - i);
      const auto add = rows == 2   ? add_panel_tiles<2, 1, In>
                       : rows == 4 ? add_panel_tiles<4, 1, In>
                                   : add_panel_tiles<tile_rows, 1, In>;
      add(sums.from(i, j), a.from(i, 0), b.from(0, j), std::min(rows, m - i), k, ahead, pace);
    }
  }
}
