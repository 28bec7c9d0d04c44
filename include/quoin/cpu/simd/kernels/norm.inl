// Sums of squares, and division by a norm.
//
// Only a few squares are ever added in the element's own precision, which bounds the error however
// long the input is. Their sums go into a LaneTotals.

template <class R>
struct LaneTotals;

template <>
struct LaneTotals<float> {
  Doubles low;
  Doubles high;

  QUOIN_INLINE void clear() { low = high = splat(0.0); }
  QUOIN_INLINE void add(Floats terms) {
    low = low + widen_low(terms);
    high = high + widen_high(terms);
  }
  QUOIN_INLINE Doubles lanes() const { return low + high; }
  QUOIN_INLINE SquareSum total() const { return {sum_lanes(lanes()), 0, 0}; }
  QUOIN_INLINE SquareSum lane(Index i) const {
    return {load_bits<double>(reinterpret_cast<const double*>(this) + i), 0, 0};
  }
};

template <>
struct LaneTotals<double> {
  Doubles sums;
  Doubles errors;

  QUOIN_INLINE void clear() { sums = errors = splat(0.0); }
  QUOIN_INLINE void add(Doubles terms) {
    const Doubles next = pinned(sums + terms);
    const Doubles taken = pinned(next - sums);
    errors = errors + (pinned(sums - pinned(next - taken)) + pinned(terms - taken));
    sums = next;
  }
  QUOIN_INLINE Doubles lanes() const { return sums + errors; }
  QUOIN_INLINE SquareSum total() const {
    SquareSum result = lane(0);
    for (Index i = 1; i < Doubles::width; ++i) result.add(lane(i));
    return result;
  }
  QUOIN_INLINE SquareSum lane(Index i) const {
    return {load_bits<double>(reinterpret_cast<const double*>(&sums) + i),
            load_bits<double>(reinterpret_cast<const double*>(&errors) + i), 0};
  }
};

/// The sums of four squares each, for two neighbouring vectors of four runs `stride` apart.
template <class T>
QUOIN_INLINE void four_squares(const T* x, Index stride, Vector<T> (&sums)[2]) {
  Vector<T> values[2][4];
  QUOIN_UNROLL
  for (int i = 0; i < 4; ++i) load_two(x + i * stride, values[0][i], values[1][i]);
  QUOIN_UNROLL
  for (int v = 0; v < 2; ++v) {
    sums[v] = multiply_add(values[v][0], values[v][0], values[v][1] * values[v][1]) +
              multiply_add(values[v][2], values[v][2], values[v][3] * values[v][3]);
  }
}

/// For values whose plain sum of squares, `untrusted`, left the safe range.
template <class T>
QUOIN_NOINLINE SquareSum rescaled_squares(Run<const T> x, Index count, double untrusted) {
  using R = Wide<T>;
  const int exponent = untrusted < 1 ? -SquareLimits<R>::grow : SquareLimits<R>::shrink;
  const Vector<R> scale = splat(std::ldexp(R{1}, -exponent));
  LaneTotals<R> totals;
  totals.clear();
  for (Index i = 0; i < count; i += width<T>) {
    const Vector<R> values = pinned(load(x.from(i), count - i) * scale);
    totals.add(values * values);
  }
  SquareSum result = totals.total();
  result.exponent = exponent;
  return result;
}

template <class T>
QUOIN_INLINE SquareSum trusted(const SquareSum& plain, Run<const T> x, Index count) {
  using Limits = SquareLimits<Wide<T>>;
  const bool is_safe = plain.sum > Limits::low && plain.sum < Limits::high;
  return is_safe ? plain : rescaled_squares(x, count, plain.sum);
}

/// Meanwhile it fetches what lies `ahead`.
template <class T>
QUOIN_INLINE void add_few_squares(LaneTotals<Wide<T>>& totals, Run<const T> x, Index count,
                                  Index ahead) {
  for (Index at = 0; at < count;) {
    Vector<T> sum = splat(Wide<T>{0});
    for (const Index end = std::min(at + 4 * width<T>, count); at < end; at += width<T>) {
      prefetch<false>(x.data, at + ahead);
      const Vector<T> values = load(x.from(at), count - at);
      sum = multiply_add(values, values, sum);
    }
    totals.add(sum);
  }
}

template <class T>
QUOIN_NOINLINE void add_squares(SquareSum& sum, Run<const T> x, Index count) {
  constexpr Index block = 256 * per_line<T>;  // small enough that a second look finds it in cache
  constexpr Index step = 8 * width<T>;
  for (Index begin = 0; begin < count; begin += block) {
    const Index end = std::min(begin + block, count);
    LaneTotals<Wide<T>> totals;
    totals.clear();
    // Two streams, one in each half of the block, draw more from memory than one does.
    const Index half_length = x.stride == 1 ? (end - begin) / (2 * step) * step : 0;
    for (Index at = begin; at < begin + half_length; at += step) {
      QUOIN_UNROLL
      for (int stream = 0; stream < 2; ++stream) {
        const T* const from = x.data + at + stream * half_length;
        prefetch_run<step>(from, 2 * half_length);
        Vector<T> squares[2];
        four_squares(from, 2 * width<T>, squares);
        totals.add(squares[0] + squares[1]);
      }
    }
    const Index done = begin + 2 * half_length;
    add_few_squares(totals, x.from(done), end - done, 32 * per_line<T>);
    sum.add(trusted(totals.total(), x.from(begin), end - begin));
  }
}

/// Adds each column's squares to its own sum. There are at most `max_norm_columns`, contiguous.
template <class T>
void add_column_squares(SquareSum* sums, Grid<const T> x, Index rows, Index columns) {
  constexpr Index block = 1024;
  constexpr int pairs = (per_line<T>) > 2 * width<T> ? 2 : 1;
  LaneTotals<Wide<T>> totals[max_norm_columns / width<T>];
  const Index whole = columns / width<T>;
  const Index vectors = ceil_div(columns, width<T>);
  for (Index begin = 0; begin < rows; begin += block) {
    const Index end = std::min(begin + block, rows);
    for (Index v = 0; v < vectors; ++v) totals[v].clear();
    for (Index i = begin; i < end; i += 8) {
      Index v = 0;
      for (; i + 8 <= end && v + 2 * pairs <= whole; v += 2 * pairs) {
        // Whole lines of four rows at a time, since rows may all compete for one cache set.
        Vector<T> squares[2][pairs][2];
        QUOIN_UNROLL
        for (int part = 0; part < 2 * pairs; ++part) {
          const T* const from =
              x.row(i + part / pairs * 4).data + (v + part % pairs * 2) * width<T>;
          four_squares(from, x.row_stride, squares[part / pairs][part % pairs]);
        }
        QUOIN_UNROLL
        for (int at = 0; at < 2 * pairs; ++at)
          totals[v + at].add(squares[0][at / 2][at % 2] + squares[1][at / 2][at % 2]);
        QUOIN_UNROLL
        for (int r = 8; r < 16; ++r)
          prefetch_run<2 * pairs * width<T>>(x.data, (i + r) * x.row_stride + v * width<T>);
      }
      for (; v < vectors; ++v) {
        for (Index r = i; r < std::min(i + 8, end); ++r) {
          const Vector<T> values = load(x.row(r).from(v * width<T>), columns - v * width<T>);
          totals[v].add(values * values);
        }
      }
    }
    for (Index j = 0; j < columns; ++j) {
      sums[j].add(trusted(totals[j / width<T>].lane(j % width<T>),
                          x.from(begin, 0).transposed().row(j), end - begin));
    }
  }
}

/// With 16 bits to round to, a reciprocal's extra error does not show.
template <class T>
void divide_run(Run<T> out, Run<const T> x, Index count, Divisor<Wide<T>> by, bool may_stream) {
  const bool streams = may_stream && out.fills_lines(count);
  const Vector<T> prescale = splat(by.prescale);
  const Vector<T> factor = splat(Narrow<T> ? 1 / by.value : by.value);
  Index i = 0;
  for (; x.stride == 1 && out.stride == 1 && by.prescale == 1 && i + 2 * width<T> <= count;
       i += 2 * width<T>) {
    // The next row, most often, so memory never idles.
    prefetch_run<2 * width<T>>(x.data, i + count);
    Vector<T> first;
    Vector<T> second;
    load_two(x.data + i, first, second);
    store_two(out.data + i, Narrow<T> ? first * factor : first / factor,
              Narrow<T> ? second * factor : second / factor, streams);
  }
  for (; i < count; i += width<T>) {
    const Vector<T> values = pinned(load(x.from(i), count - i) * prescale);
    store(out.from(i), Narrow<T> ? values * factor : values / factor, count - i);
  }
}

/// The divisors come as two arrays, padded to whole vectors.
template <class T>
void divide_columns(Grid<T> out, Grid<const T> x, Index rows, Index columns,
                    const Wide<T>* prescales, const Wide<T>* divisors, bool may_stream) {
  for (Index i = 0; i < rows; ++i) {
    const bool streams = may_stream && out.row(i).fills_lines(columns);
    for (Index j = 0; j < columns; j += width<T>) {
      prefetch<false>(x.data, (i + 2) * x.row_stride + j);
      const Vector<T> values = pinned(load(x.row(i).from(j), columns - j) * load(prescales + j));
      store(out.row(i).from(j), values / load(divisors + j), columns - j, streams);
    }
  }
}

/// Short contiguous rows, whose lanes are added up and whose roots are taken together. It writes
/// their norms, or if `out` has data, divides by them. Rows whose squares need care it only lists
/// in `left`, and returns how many.
template <class T>
Index norm_short_rows(Wide<T>* norms, Index* left, Grid<T> out, Grid<const T> x, Index rows,
                      Index length, double epsilon) {
  Index left_count = 0;
  using R = Wide<T>;
  constexpr Index side = Doubles::width;
  for (Index top = 0; top < rows; top += side) {
    Doubles square[side];
    for (Index i = 0; i < side; ++i) {
      LaneTotals<R> totals;
      totals.clear();
      add_few_squares<T>(totals, {x.row(std::min(top + i, rows - 1)).data, 1}, length,
                         2 * side * x.row_stride);
      square[i] = totals.lanes();
    }
    const Doubles totals = sum_each(square), root = square_root(totals);
    double sums[side], results[side];
    store(sums, totals);
    store(results, out.data == nullptr ? root : splat(1.0) / most_or_second(splat(epsilon), root));
    for (Index i = top; i < std::min(top + side, rows); ++i) {
      const double sum = sums[i - top];
      if (!(is_finite(sum) && sum > SquareLimits<R>::low && sum < SquareLimits<R>::high)) {
        norms[left[left_count++] = i] = 0;
        continue;
      }
      const auto result = static_cast<R>(results[i - top]);
      if (out.data == nullptr) norms[i] = result;
      for (Index at = 0; out.data != nullptr && at < length; at += width<R>)
        store(Run<T>{out.row(i).data + at, 1},
              load(Run<const T>{x.row(i).data + at, 1}, length - at) * splat(result), length - at);
    }
  }
  return left_count;
}
