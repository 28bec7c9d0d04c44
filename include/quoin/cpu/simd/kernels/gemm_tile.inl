// The GEMM micro-kernel, which keeps one tile of the result in registers, and its packing.

template <class R>
QUOIN_PER_LIBRARY inline constexpr Index tile_columns = Index{tile_vectors} * width<R>;

template <int Rows, int Vectors, class R>
QUOIN_INLINE void store_tile(const TileProduct<R>& p, const Vector<R> (&sums)[Rows][Vectors],
                             Index i, Index j, Index rows, Index last_width) {
  const Vector<R> alpha = splat(p.alpha);
  const Vector<R> beta = splat(p.beta);
  const Index out_stride = p.out_row_stride;
  const Index addend_stride = p.addend_row_stride;
  R* const out = p.out + i * out_stride + j;
  const R* const addend = p.addend == nullptr ? nullptr : p.addend + i * addend_stride + j;
  QUOIN_UNROLL
  for (int r = 0; r < Rows; ++r) {
    if (r > 0 && r >= rows) break;
    Vector<R> row[Vectors];
    QUOIN_UNROLL
    for (int v = 0; v < Vectors; ++v) row[v] = sums[r][v] * alpha;
    if (addend != nullptr) {
      QUOIN_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const R* const from = addend + r * addend_stride + v * width<R>;
        row[v] =
            multiply_add(Vectors == 1 ? load_first(from, last_width) : load(from), beta, row[v]);
      }
    }
    QUOIN_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      R* const to = out + r * out_stride + v * width<R>;
      Vectors == 1 ? store_first(to, row[v], last_width) : store(to, row[v]);
    }
  }
}

template <int Rows, int Vectors, class R, class B>
QUOIN_INLINE void multiply_step(Vector<R> (&sums)[Rows][Vectors], const R* const (&a)[Rows],
                                Index a_at, const B* b, Index last_width) {
  Vector<R> b_row[Vectors];
  QUOIN_UNROLL
  for (int v = 0; v < Vectors; ++v)
    b_row[v] = Vectors == 1 ? load_first(b, last_width) : load(b + v * width<R>);
  QUOIN_UNROLL
  for (int r = 0; r < Rows; ++r) {
    const Vector<R> factor = splat(a[r][a_at]);
    QUOIN_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[r][v] = multiply_add(factor, b_row[v], sums[r][v]);
  }
}

/// NEON's micro-kernel: one load of each row of `a` serves as many steps of k as it has lanes.
template <int Rows, int Vectors, class R>
QUOIN_INLINE void multiply_steps_by_lane(Vector<R> (&sums)[Rows][Vectors],
                                         const R* const (&a)[Rows], Index a_at, const R* b,
                                         Index b_step) {
  Vector<R> factors[Rows];
  QUOIN_UNROLL
  for (int r = 0; r < Rows; ++r) factors[r] = load(a[r] + a_at);
  QUOIN_UNROLL
  for (int at = 0; at < width<R> * Vectors; ++at) {
    const int lane = at / Vectors;
    const int v = at % Vectors;
    const Vector<R> values = load(b + lane * b_step + v * width<R>);
    QUOIN_UNROLL
    for (int r = 0; r < Rows; ++r)
      sums[r][v] = multiply_add(splat(R{factors[r].lanes[lane]}), values, sums[r][v]);
  }
}

/// Works out the tile at (i, j). Only a tile of one vector may be cut short, to `last_width`.
/// Rows past the product's last repeat it, so that a few heights serve every remainder.
template <int Rows, int Vectors, class R>
QUOIN_INLINE void multiply_tile(const TileProduct<R>& p, Index i, Index j, const R* b,
                                Index last_width) {
  const Index rows = std::min<Index>(Rows, p.m - i);
  const R* a[Rows];
  Vector<R> sums[Rows][Vectors];
  QUOIN_UNROLL
  for (int r = 0; r < Rows; ++r) {
    a[r] = p.a.data + (i + std::min<Index>(r, rows - 1)) * p.a.row_stride;
    QUOIN_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[r][v] = splat(R{0});
  }
  const Index a_step = p.a.column_stride;
  const Index b_step = p.b_row_stride;
  Index step = 0;
  if constexpr (multiplies_by_lane && Vectors > 1) {
    for (; a_step == 1 && step + width<R> <= p.k; step += width<R>) {
      multiply_steps_by_lane<Rows, Vectors>(sums, a, step, b + step * b_step, b_step);
    }
  } else if constexpr (Rows == tile_rows && Vectors == tile_vectors && tile_rows > 4) {
    QUOIN_UNROLL_BY_4  // only here, where nearly all the work is, since it costs compile time
    for (; step < p.k; ++step) {
      multiply_step<Rows, Vectors>(sums, a, step * a_step, b + step * b_step, last_width);
    }
  }
  for (; step < p.k; ++step) {
    multiply_step<Rows, Vectors>(sums, a, step * a_step, b + step * b_step, last_width);
  }
  store_tile<Rows, Vectors>(p, sums, i, j, rows, last_width);
}

template <int Rows, class R>
QUOIN_NOINLINE void multiply_tile_row(const TileProduct<R>& p, Index i) {
  const R* b = p.b;
  for (Index j = 0; j + tile_columns<R> <= p.n; j += tile_columns<R>, b += p.panel_stride) {
    if (p.lookahead != nullptr) {
      p.lookahead->step();
      for (int r = 0; r < Rows; ++r)
        prefetch_run<tile_columns<R>>(p.out, (i + r) * p.out_row_stride + j + per_line<R> - 1);
    }
    multiply_tile<Rows, tile_vectors>(p, i, j, b, width<R>);
  }
}

/// Columns that fill no tile. Taller tiles keep as many sums in flight as the multipliers need.
template <int Vectors, class R>
QUOIN_NOINLINE void multiply_narrow_columns(const TileProduct<R>& p, Index j, const R* b) {
  const Index last_width = std::min(width<R>, p.n - j);
  Index i = 0;
  if constexpr (tile_rows > 4) {
    for (; p.m - i > 4; i += 8) multiply_tile<8, Vectors>(p, i, j, b, last_width);
  }
  for (; i < p.m; i += 4) multiply_tile<4, Vectors>(p, i, j, b, last_width);
}

/// Two tiles of four rows keep the multipliers busier than a full one and a stub.
constexpr Index next_tile_rows(Index left) {
  return left <= 2 ? 2 : left <= 4 || (left > tile_rows && left <= 8) ? 4 : tile_rows;
}

/// Goes along each row of tiles, so that a's rows stay near and `out` is written in order.
template <class R>
void multiply_tiles(const TileProduct<R>& p) {
  const Index panels = p.n / tile_columns<R>;
  for (Index i = 0; panels > 0 && i < p.m; i += next_tile_rows(p.m - i)) {
    const Index rows = next_tile_rows(p.m - i);
    rows == 2   ? multiply_tile_row<2>(p, i)
    : rows == 4 ? multiply_tile_row<4>(p, i)
                : multiply_tile_row<tile_rows>(p, i);
  }
  Index j = panels * tile_columns<R>;
  if (j == p.n) return;
  const R* b = p.b + panels * p.panel_stride;
  if constexpr (tile_vectors > 2) {
    if (j + 2 * width<R> <= p.n) {
      multiply_narrow_columns<2>(p, j, b);
      j += 2 * width<R>;
      b += 2 * width<R>;
    }
  }
  for (; j < p.n; j += width<R>, b += width<R>) multiply_narrow_columns<1>(p, j, b);
}

/// Cuts b into panels one tile wide, each of `k` contiguous rows.
template <class In>
void pack_panels(Wide<In>* panels, Grid<const In> b, Index k, Index n) {
  constexpr Index columns = tile_columns<In>;
  Index packed = 0;
  if (b.column_stride == 1) {
    // A few rows at a time, so that reading runs along b and writing fills whole lines.
    constexpr Index strip_rows = 8;
    packed = n / columns * columns;
    for (Index top = 0; top < k; top += strip_rows) {
      const Index rows = std::min(strip_rows, k - top);
      for (Index j = 0; j < packed; j += columns) {
        const In* from = b.from(top, j).data;
        Wide<In>* to = panels + j * k + top * columns;
        for (Index r = 0; r < rows; ++r, from += b.row_stride, to += columns) {
          QUOIN_UNROLL
          for (Index at = 0; at < columns; at += width<In>) {
            if (at % per_line<In> == 0) prefetch<false>(from, strip_rows * b.row_stride + at);
            store(to + at, load(from + at));
          }
        }
      }
    }
  }
  for (Index j = packed; j < n; j += columns) {
    copy_grid(panels + j * k, columns, b.from(0, j), k, std::min(columns, n - j));
  }
}

/// Each even row of a panel holds complex numbers. Multiplies them by the factor, and writes below
/// each what the imaginary part of an element of `a` multiplies: i times it.
template <class R>
void expand_complex_rows(R* panel, Index pairs, const ComplexFactor<R>& how) {
  R signs[3][width<R>];
  for (Index lane = 0; lane < width<R>; ++lane) {
    const R real_part_is_negative = lane % 2 == 0 ? -1 : 1;
    signs[0][lane] = how.conjugates_b ? -real_part_is_negative : 1;
    signs[1][lane] = real_part_is_negative * how.imag;
    signs[2][lane] = how.conjugates_a ? -real_part_is_negative : real_part_is_negative;
  }
  const Vector<R> conjugation = load(signs[0]);
  const Vector<R> real = splat(how.real);
  const Vector<R> imag = load(signs[1]);
  const Vector<R> swapped_signs = load(signs[2]);
  const bool scales = how.imag != 0;
  for (Index i = 0; i < pairs; ++i, panel += 2 * tile_columns<R>) {
    QUOIN_UNROLL
    for (Index at = 0; at < tile_columns<R>; at += width<R>) {
      Vector<R> x = load(panel + at) * conjugation;
      if (scales) x = multiply_add(x, real, swap_neighbours(x) * imag);
      store(panel + at, x);
      store(panel + tile_columns<R> + at, swap_neighbours(x) * swapped_signs);
    }
  }
}
