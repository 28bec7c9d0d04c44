// The vector loops of the BLAS, included once for each instruction set. A complex number is two
// neighbouring lanes, and every count and pitch here is of such parts.

template <class R>
QUOIN_INLINE Vector<R> alternating(R even, R odd) {
  R lanes[width<R>];
  QUOIN_UNROLL
  for (Index lane = 0; lane < width<R>; ++lane) lanes[lane] = lane % 2 == 0 ? even : odd;
  return load(lanes);
}

/// A number, ready to multiply vectors.
template <class T>
struct Factor {
  using R = Wide<RealPart<T>>;

  Vector<R> real;
  Vector<R> signed_imag;
};

template <class T>
QUOIN_INLINE Factor<T> factor_of(Wide<T> number) {
  using R = Wide<RealPart<T>>;
  if constexpr (Complex<T>) {
    return {splat(number.real()), splat(number.imag()) * alternating<R>(-1, 1)};
  } else {
    return {splat(number), splat(R{0})};
  }
}

template <class T, class V>
QUOIN_INLINE V add_multiple(V sum, const Factor<T>& factor, V x) {
  if constexpr (Complex<T>) sum = multiply_add(factor.signed_imag, swap_neighbours(x), sum);
  return multiply_add(factor.real, x, sum);
}

template <bool IsWhole, class P>
QUOIN_INLINE Vector<P> load_some(const P* from, Index count) {
  return IsWhole ? load(from) : load_first(from, count);
}

template <bool IsWhole, class P>
QUOIN_INLINE void store_some(P* to, Vector<P> x, Index count) {
  IsWhole ? store(to, x) : store_first(to, x, count);
}

template <bool IsWhole, class T, int Rows, class V>
QUOIN_INLINE void sum_strip_step(const StripSums<T>& strip, Index at,
                                 const Factor<T> (&factors)[Rows], V (&straight)[Rows],
                                 V (&crossed)[Rows]) {
  const Index count = strip.length - at;
  V rows[Rows];
  QUOIN_UNROLL
  for (int r = 0; r < Rows; ++r) {
    prefetch<false>(strip.a, r * strip.pitch + at + 16 * per_line<RealPart<T>>);
    rows[r] = load_some<IsWhole>(strip.a + r * strip.pitch + at, count);
  }
  if (strip.x_across != nullptr) {
    const V x = load_some<IsWhole>(strip.x_across + at, count);
    QUOIN_UNROLL
    for (int r = 0; r < Rows; ++r) {
      straight[r] = multiply_add(rows[r], x, straight[r]);
      if constexpr (Complex<T>) crossed[r] = multiply_add(rows[r], swap_neighbours(x), crossed[r]);
    }
  }
  if (strip.x_down != nullptr) {
    V sums = load_some<IsWhole>(strip.column_sums + at, count);
    QUOIN_UNROLL
    for (int r = 0; r < Rows; ++r) sums = add_multiple(sums, factors[r], rows[r]);
    store_some<IsWhole>(strip.column_sums + at, sums, count);
  }
}

template <class T, int Rows>
void sum_strip(StripSums<T> strip) {
  using R = Wide<RealPart<T>>;
  Factor<T> factors[Rows];
  Vector<R> straight[Rows], crossed[Rows];
  QUOIN_UNROLL
  for (int r = 0; r < Rows; ++r) {
    factors[r] = factor_of<T>(strip.x_down != nullptr ? strip.x_down[r] : 0);
    straight[r] = crossed[r] = splat(R{0});
  }
  Index at = 0;
  for (; at + width<R> <= strip.length; at += width<R>)
    sum_strip_step<true>(strip, at, factors, straight, crossed);
  if (at < strip.length) sum_strip_step<false>(strip, at, factors, straight, crossed);
  if (strip.x_across == nullptr) return;
  QUOIN_UNROLL
  for (int r = 0; r < Rows; ++r) {
    if constexpr (Complex<T>) {
      strip.row_sums[r] += T(sum_lanes(straight[r] * alternating<R>(1, -1)), sum_lanes(crossed[r]));
    } else {
      strip.row_sums[r] += sum_lanes(straight[r]);
    }
  }
}

template <bool IsWhole, class T>
QUOIN_INLINE void update_row_step(const RowUpdate<T>& update, Index at,
                                  const Factor<T> (&factors)[2]) {
  const Index count = update.length - at;
  auto sums = add_multiple(load_some<IsWhole>(update.row + at, count), factors[0],
                           load_some<IsWhole>(update.lines[0] + at, count));
  if (update.lines[1] != nullptr)
    sums = add_multiple(sums, factors[1], load_some<IsWhole>(update.lines[1] + at, count));
  store_some<IsWhole>(update.row + at, sums, count);
}

template <class T>
void update_row(RowUpdate<T> update) {
  constexpr Index lanes = width<RealPart<T>>;
  const Factor<T> factors[] = {factor_of<T>(update.factors[0]), factor_of<T>(update.factors[1])};
  Index at = 0;
  for (; at + lanes <= update.length; at += lanes) {
    prefetch<false>(update.row, at + 32 * per_line<RealPart<T>>);
    update_row_step<true>(update, at, factors);
  }
  if (at < update.length) update_row_step<false>(update, at, factors);
}

/// Substitution on rows of so many vectors. `steps` is a lower triangle of `rows` rows, one
/// straight after another: each has its elements negated, and ends with a real scale, and the
/// reciprocal of its diagonal times that.
template <class T, int Vectors>
void substitute(RealPart<T>* x, Index pitch, const T* steps, Index rows) {
  using R = RealPart<T>;
  for (Index i = 0; i < rows; ++i) {
    Vector<R> sums[Vectors];
    QUOIN_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[v] = load(x + i * pitch + v * width<R>);
    for (Index j = 0; j < i; ++j) {
      const Factor<T> factor = factor_of<T>(*steps++);
      QUOIN_UNROLL
      for (int v = 0; v < Vectors; ++v)
        sums[v] = add_multiple(sums[v], factor, load(x + j * pitch + v * width<R>));
    }
    const Vector<R> scale = splat(std::real(*steps++));
    const Factor<T> reciprocal = factor_of<T>(*steps++);
    QUOIN_UNROLL
    for (int v = 0; v < Vectors; ++v)
      store(x + i * pitch + v * width<R>,
            add_multiple(splat(R{0}), reciprocal, pinned(sums[v] * scale)));
  }
}

/// The largest key in a contiguous run of whole vectors, NaNs apart. A key is `sign` times a
/// number, or times its magnitude if `mirror` is -1 and not 1.
template <class T>
Wide<RealPart<T>> largest_key(const RealPart<T>* x, Index length, Wide<RealPart<T>> mirror,
                              Wide<RealPart<T>> sign) {
  using R = Wide<RealPart<T>>;
  constexpr int together = 4;
  Vector<R> best[together];
  QUOIN_UNROLL
  for (Vector<R>& each : best) each = splat(-infinite<R>());
  for (Index at = 0; at < length; at += together * width<R>) {
    prefetch_run<together * width<R>>(x, at + 32 * per_line<RealPart<T>>);
    QUOIN_UNROLL
    for (int v = 0; v < together; ++v) {
      const Vector<R> parts = load(x + at + v * width<R>);
      Vector<R> keys = if_less(parts, splat(R{0}), parts * splat(mirror), parts);
      if constexpr (Complex<T>) keys = keys + swap_neighbours(keys);
      keys = keys * splat(sign);
      best[v] = if_less(best[v], keys, keys, best[v]);
    }
  }
  R lanes[width<R>];
  QUOIN_UNROLL
  for (int v = 1; v < together; ++v) best[0] = if_less(best[0], best[v], best[v], best[0]);
  store(lanes, best[0]);
  for (Index lane = 1; lane < width<R>; ++lane)
    lanes[0] = lanes[0] < lanes[lane] ? lanes[lane] : lanes[0];
  return lanes[0];
}
