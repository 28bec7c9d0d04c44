// Folds blocks of values into totals. A sum of floats loses nothing that shows by being in double;
// one of doubles is compensated.

template <Fold How, class V>
QUOIN_INLINE V folded(V a, V b) {
  if constexpr (How == Fold::sum) return pinned(a + b);
  return How == Fold::largest ? maximum(a, b) : minimum(a, b);
}

template <Fold How, class R>
QUOIN_INLINE Vector<R> load_terms(const R* from, Index left) {
  return left >= width<R> ? load(from)
                          : first_lanes(load_first(from, left), left, splat(identity_of<R>(How)));
}

/// `error` is only for a sum.
template <Fold How>
QUOIN_INLINE void fold_into(Doubles& total, Doubles& error, Doubles term) {
  const Doubles before = total;
  total = folded<How>(before, term);
  if constexpr (How == Fold::sum) {
    const Doubles taken = pinned(total - before);
    error = error + pinned(pinned(before - pinned(total - taken)) + pinned(term - taken));
  }
}

template <Fold How>
QUOIN_INLINE void fold_into(Doubles& total, Doubles& /*error*/, Floats terms) {
  total = folded<How>(total, folded<How>(widen_low(terms), widen_high(terms)));
}

/// Each lane has a total of its own. `errors` may be null.
template <Fold How>
QUOIN_INLINE void fold_lanes(double* totals, double* errors, Doubles terms) {
  if (How != Fold::sum || errors == nullptr) return store(totals, folded<How>(load(totals), terms));
  Doubles total = load(totals), error = load(errors);
  fold_into<How>(total, error, terms);
  store(totals, total);
  store(errors, error);
}

template <Fold How>
QUOIN_INLINE void fold_lanes(double* totals, double* /*errors*/, Floats terms) {
  fold_lanes<How>(totals, nullptr, widen_low(terms));
  fold_lanes<How>(totals + Doubles::width, nullptr, widen_high(terms));
}

/// Four terms are first folded in pairs, which is quicker, and loses one bit at most.
template <Fold How, class R>
QUOIN_INLINE Vector<R> fold_four(const R* a, const R* b, const R* c, const R* d) {
  return folded<How>(folded<How>(load(a), load(b)), folded<How>(load(c), load(d)));
}

/// Folds each column of the rows into a total, and meanwhile fetches what lies `ahead` of them. The
/// totals have a vector's room after them.
template <Fold How, class R>
void fold_down(FoldTotals to, const R* const* rows, Index row_count, Index count, Index ahead) {
  const Index whole = count / width<R> * width<R>;
  const Index grouped = row_count / 4 * 4;
  double* const errors = std::is_same_v<R, double> ? to.errors : nullptr;
  for (Index r = 0; r < grouped; r += 4) {
    const R* const own[4] = {rows[r], rows[r + 1], rows[r + 2], rows[r + 3]};
    for (Index i = 0; i < whole; i += width<R>) {
      QUOIN_UNROLL
      for (const R* const row : own) prefetch<false>(row, i + ahead);
      fold_lanes<How>(to.totals + i, errors == nullptr ? errors : errors + i,
                      fold_four<How>(own[0] + i, own[1] + i, own[2] + i, own[3] + i));
    }
  }
  for (Index r = whole < count ? 0 : grouped; r < row_count; ++r) {
    const R* const row = rows[r];
    for (Index i = r < grouped ? whole : 0; i < count; i += width<R>) {
      prefetch<false>(row, i + ahead);
      fold_lanes<How>(to.totals + i, errors == nullptr ? errors : errors + i,
                      load_terms<How>(row + i, count - i));
    }
  }
}

/// Folds each of the rows, which follow one another, into a vector of totals.
template <Fold How, class R>
void fold_along(FoldTotals to, const R* values, Index rows, Index length, Index ahead) {
  constexpr Index lanes = width<R>;
  constexpr bool compensates = How == Fold::sum && std::is_same_v<R, double>;
  for (Index at = 0; at < rows * Doubles::width; at += Doubles::width, values += length) {
    Doubles total = load(to.totals + at);
    Doubles error = compensates ? load(to.errors + at) : total;
    Vector<R> extreme = splat(identity_of<R>(How));
    Index i = 0;
    for (; i + 4 * lanes <= length; i += 4 * lanes) {
      const R* const from = values + i;
      prefetch_run<4 * lanes>(from, ahead);
      const Vector<R> terms =
          fold_four<How>(from, from + lanes, from + 2 * lanes, from + 3 * lanes);
      How == Fold::sum ? fold_into<How>(total, error, terms)
                       : void(extreme = folded<How>(extreme, terms));
    }
    for (; i < length; i += lanes) {
      prefetch<false>(values, i + ahead);
      const Vector<R> terms = load_terms<How>(values + i, length - i);
      How == Fold::sum ? fold_into<How>(total, error, terms)
                       : void(extreme = folded<How>(extreme, terms));
    }
    if (How >= Fold::largest) fold_into<How>(total, error, extreme);
    store(to.totals + at, total);
    if (compensates) store(to.errors + at, error);
  }
}

/// The error of an infinite sum is NaN, and means nothing.
QUOIN_INLINE Doubles corrected(Doubles total, Doubles error) {
  return if_finite(total, pinned(total + error), total);
}

QUOIN_INLINE Doubles corrected(FoldTotals from, Index at) {
  const Doubles total = load(from.totals + at);
  return from.errors == nullptr ? total : corrected(total, load(from.errors + at));
}

/// Leaves one total for each of so many vectors of them, which are padded to a square.
template <Fold How>
void join_lanes(FoldTotals own, Index count) {
  constexpr Index side = Doubles::width;
  for (Index at = 0; at < count; at += side) {
    Doubles square[side];
    QUOIN_UNROLL
    for (Index i = 0; i < side; ++i) square[i] = corrected(own, (at + i) * side);
    transpose(square);
    Doubles error = splat(0.0);
    QUOIN_UNROLL
    for (Index i = 1; i < side; ++i) fold_into<How>(square[0], error, square[i]);
    store(own.totals + at, square[0]);
    if (own.errors != nullptr) store(own.errors + at, error);
  }
}

/// Works on whole vectors. Returns whether every total is finite.
template <class R>
bool round_totals(R* to, FoldTotals from, Index count, double divisor) {
  FiniteCheck<Doubles> check;
  check.clear();
  for (Index i = 0; i < count; i += width<R>) {
    Doubles parts[2];
    QUOIN_UNROLL
    for (Index part = 0; part < width<R> / Doubles::width; ++part) {
      const Index at = i + part * Doubles::width;
      parts[part] = corrected(from, at);
      check.add(first_lanes(parts[part], count - at, splat(0.0)));
      if (divisor != 1) parts[part] = parts[part] / splat(divisor);
    }
    if constexpr (std::is_same_v<R, float>) {
      store(to + i, narrow(parts[0], parts[1]));
    } else {
      store(to + i, parts[0]);
    }
  }
  return check.passed();
}

/// Replaces each value by the sum of its column so far, and takes the columns' totals from `before`
/// to `after`. Rows are whole vectors. Returns false if a sum of doubles may have overflowed.
template <class R>
bool scan_columns(FoldTotals after, FoldTotals before, R* values, Index rows, Index columns) {
  FiniteCheck<Doubles> check;
  check.clear();
  for (Index j = 0; j < columns; j += width<R>) {
    Doubles first = load(before.totals + j);
    if constexpr (std::is_same_v<R, float>) {
      Doubles second = load(before.totals + j + Doubles::width);
      for (R* at = values + j; at < values + rows * columns; at += columns) {
        first = pinned(first + widen_low(load(at)));
        second = pinned(second + widen_high(load(at)));
        store(at, narrow(first, second));
      }
      store(after.totals + j + Doubles::width, second);
    } else {
      Doubles error = load(before.errors + j);
      for (R* at = values + j; at < values + rows * columns; at += columns) {
        fold_into<Fold::sum>(first, error, load(at));
        store(at, pinned(first + error));
      }
      check.add(error);  // which any infinity on the way leaves a NaN
      store(after.errors + j, error);
    }
    store(after.totals + j, first);
  }
  return check.passed();
}

template <class R>
FoldKernels<R> fold_kernels(Fold how) {
#define QUOIN_CASE(How) \
  if (how == (How))     \
    return {fold_down<How, R>, fold_down<How, double>, fold_along<How, R>, join_lanes<How>};
  QUOIN_CASE(Fold::sum)
  QUOIN_CASE(Fold::largest)
  QUOIN_CASE(Fold::smallest)
#undef QUOIN_CASE
  return {};
}
