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
  QUOIN_INLINE SquareSum total() const { return {sum_lanes(low + high), 0, 0}; }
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
    const Doubles next = sums + terms;
    const Doubles taken = next - sums;
    errors = errors + ((sums - (next - taken)) + (terms - taken));
    sums = next;
  }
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

/// The squares of four vectors, `stride` elements apart.
template <class T>
QUOIN_INLINE Vector<T> four_squares(const T* x, Index stride) {
  Vector<T> values[4];
  QUOIN_UNROLL
  for (int i = 0; i < 4; ++i) values[i] = load(x + i * stride);
  return multiply_add(values[0], values[0], values[1] * values[1]) +
         multiply_add(values[2], values[2], values[3] * values[3]);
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
    const Vector<R> values = load(x.from(i), count - i) * scale;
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

template <class T>
void add_squares(SquareSum& sum, Run<const T> x, Index count) {
  constexpr Index block = 4096;  // small enough that a second look finds it in cache
  constexpr Index step = 8 * width<T>;
  for (Index begin = 0; begin < count; begin += block) {
    const Index end = std::min(begin + block, count);
    LaneTotals<Wide<T>> totals;
    totals.clear();
    Index i = begin;
    for (; x.stride == 1 && i + step <= end; i += step) {
      QUOIN_UNROLL
      for (Index at = 0; at < step; at += per_line<T>) prefetch(x.data, i + at + 48 * per_line<T>);
      totals.add(four_squares(x.data + i, width<T>) +
                 four_squares(x.data + i + step / 2, width<T>));
    }
    for (; i < end; i += width<T>) {
      const Vector<T> values = load(x.from(i), end - i);
      totals.add(values * values);
    }
    sum.add(trusted(totals.total(), x.from(begin), end - begin));
  }
}

/// Adds each column's squares to its own sum. There are at most `max_norm_columns`, contiguous.
template <class T>
void add_column_squares(SquareSum* sums, Grid<const T> x, Index rows, Index columns) {
  constexpr Index block = 512;
  LaneTotals<Wide<T>> totals[max_norm_columns / width<T>];
  const Index whole = columns / width<T>;
  const Index vectors = ceil_div(columns, width<T>);
  for (Index begin = 0; begin < rows; begin += block) {
    const Index end = std::min(begin + block, rows);
    for (Index v = 0; v < vectors; ++v) totals[v].clear();
    for (Index i = begin; i < end; i += 4) {
      Index v = 0;
      for (; i + 4 <= end && v < whole; ++v) {
        const T* const top = x.row(i).data + v * width<T>;
        if (v * width<T> % per_line<T> == 0) {
          QUOIN_UNROLL
          for (int r = 4; r < 8; ++r) prefetch<false>(top, r * x.row_stride);
        }
        totals[v].add(four_squares(top, x.row_stride));
      }
      for (; v < vectors; ++v) {
        for (Index r = i; r < std::min(i + 4, end); ++r) {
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
  const Vector<T> factor = splat(Float16<T> ? 1 / by.value : by.value);
  Index i = 0;
  for (; x.stride == 1 && out.stride == 1 && i + width<T> <= count; i += width<T>) {
    prefetch<false>(x.data, i + count);  // the next row, most often, so that memory never idles
    const Vector<T> values = load(x.data + i) * prescale;
    store(out.data + i, Float16<T> ? values * factor : values / factor, streams);
  }
  for (; i < count; i += width<T>) {
    const Vector<T> values = load(x.from(i), count - i) * prescale;
    store(out.from(i), Float16<T> ? values * factor : values / factor, count - i);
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
      const Vector<T> values = load(x.row(i).from(j), columns - j) * load(prescales + j);
      store(out.row(i).from(j), values / load(divisors + j), columns - j, streams);
    }
  }
}
