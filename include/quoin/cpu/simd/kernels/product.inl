// The kernels of fold.inl, for a product. Each total has an exponent of its own, so that nothing
// overflows or underflows on the way.

/// Moves a power of two from x to `exponent`, which leaves a normal x between 1/2 and 8.
QUOIN_INLINE Doubles without_exponent(Doubles x, Doubles& exponent) {
  std::uint64_t bits[Doubles::width], inverses[Doubles::width];
  store(reinterpret_cast<double*>(bits), x);
  for (int i = 0; i < Doubles::width; ++i) {
    // With its last two bits fixed, the field stays off both ends, so that the inverse is normal.
    const std::uint64_t field = (bits[i] & 0x7FC0000000000000U) | 0x0020000000000000U;
    inverses[i] = 0x7FF0000000000000U - field;
    bits[i] = field >> 52 | std::bit_cast<std::uint64_t>(0x1p52);
  }
  exponent = exponent + pinned(load(reinterpret_cast<double*>(bits)) - splat(0x1p52 + 1024));
  return pinned(x * load(reinterpret_cast<double*>(inverses)));
}

/// The lane by lane product of up to four vectors of terms, which a double always has room for.
template <class R>
struct FewFactors {
  static constexpr Index parts = width<R> / Doubles::width;

  Doubles products[parts];
  Doubles exponent;  ///< Stays 0 for floats.

  QUOIN_INLINE void clear() {
    for (Doubles& each : products) each = splat(1.0);
    exponent = splat(0.0);
  }
  QUOIN_INLINE void add(Vector<R> terms) {
    if constexpr (std::is_same_v<R, float>) {
      products[0] = products[0] * widen_low(terms);
      products[1] = products[1] * widen_high(terms);
    } else {
      products[0] = products[0] * without_exponent(terms, exponent);
    }
  }
};

template <int Rows, class R>
QUOIN_INLINE void multiply_rows(FoldTotals to, const R* const* rows, Index count, Index ahead) {
  const R* own[Rows];
  std::copy_n(rows, Rows, own);
  for (Index i = 0; i < count; i += width<R>) {
    FewFactors<R> few;
    few.clear();
    QUOIN_UNROLL
    for (const R* const row : own) {
      prefetch<false>(row, i + ahead);
      few.add(load_terms<Fold::product>(row + i, count - i));
    }
    QUOIN_UNROLL
    for (Index part = 0; part < FewFactors<R>::parts; ++part) {
      const Index at = i + part * Doubles::width;
      Doubles exponent = load(to.errors + at) + few.exponent;
      store(to.totals + at, without_exponent(load(to.totals + at) * few.products[part], exponent));
      store(to.errors + at, exponent);
    }
  }
}

template <class R>
void multiply_down(FoldTotals to, const R* const* rows, Index row_count, Index count, Index ahead) {
  Index r = 0;
  for (; r + 4 <= row_count; r += 4) multiply_rows<4>(to, rows + r, count, ahead);
  for (; r < row_count; ++r) multiply_rows<1>(to, rows + r, count, ahead);
}

template <class R>
void multiply_along(FoldTotals to, const R* values, Index rows, Index length, Index ahead) {
  for (Index at = 0; at < rows * Doubles::width; at += Doubles::width, values += length) {
    Doubles total = load(to.totals + at), exponent = load(to.errors + at);
    for (Index first = 0; first < length; first += 4 * width<R>) {
      prefetch_run<4 * width<R>>(values, first + ahead);
      FewFactors<R> few;
      few.clear();
      QUOIN_UNROLL
      for (Index step = 0; step < 4; ++step) {
        const Index i = first + step * width<R>;
        if (i < length) few.add(load_terms<Fold::product>(values + i, length - i));
      }
      Doubles product = few.products[0];
      if constexpr (std::is_same_v<R, float>)
        product = without_exponent(product, few.exponent) * few.products[1];
      total = without_exponent(total * product, few.exponent);
      exponent = exponent + few.exponent;
    }
    store(to.totals + at, total);
    store(to.errors + at, exponent);
  }
}

inline void multiply_lanes(FoldTotals own, Index count) {
  constexpr Index side = Doubles::width;
  for (Index at = 0; at < count; at += side) {
    Doubles totals[side], exponents[side];
    QUOIN_UNROLL
    for (Index i = 0; i < side; ++i) {
      totals[i] = load(own.totals + (at + i) * side);
      exponents[i] = load(own.errors + (at + i) * side);
    }
    transpose(totals);
    transpose(exponents);
    QUOIN_UNROLL
    for (Index i = 1; i < side; ++i) {
      totals[0] = totals[0] * totals[i];
      exponents[0] = exponents[0] + exponents[i];
    }
    store(own.totals + at, totals[0]);
    store(own.errors + at, exponents[0]);
  }
}

QUOIN_INLINE Doubles within(Doubles x, double limit) {
  return least_or_second(most_or_second(x, splat(-limit)), splat(limit));
}

/// Gives each total its exponent back, in two steps of which only the second rounds.
inline void apply_exponents(FoldTotals own, Index count) {
  for (Index at = 0; at < count; at += Doubles::width) {
    const Doubles exponent = load(own.errors + at), most = within(exponent, 1000);
    const Doubles rest = pinned(within(exponent - most, 200));
    store(own.totals + at, pinned(load(own.totals + at) * power_of_two(rest)) * power_of_two(most));
  }
}

template <class R>
FoldKernels<R> product_kernels() {
  return {multiply_down<R>, multiply_down<double>, multiply_along<R>, multiply_lanes};
}
