// The passes of cpu/rows/ over a panel, whose lanes each belong to one row of a tensor.

/// Calls the statement for each vector `at` of a panel, and the block of its values from `first`
/// to `end`, which lie `period` apart. A block is short, so that a sum over it hardly rounds.
#define QUOIN_EACH_BLOCK(periods)                                                              \
  for (Index top = 0; top < panel.count; top += (periods)*panel.period)                        \
    for (Index at = 0, end = std::min(top + (periods)*panel.period, panel.count), first = top; \
         at < panel.period && first < end;                                                     \
         at += width<R>, first += width<R>, panel.lookahead->step())

/// Raises each maximum to its column's largest value. A NaN counts as infinity.
template <class R>
void raise_maxima(Panel<R> panel, R* maxima) {
  const Vector<R> most = splat(infinite<R>());
  const Vector<R> least = splat(-infinite<R>());
  QUOIN_EACH_BLOCK(8) {
    Vector<R> best = load(maxima + at);
    for (Index i = first; i < end; i += panel.period)
      best = larger(best, first_lanes(load(panel.values + i), end - i, least), most);
    store(maxima + at, best);
  }
}

/// Sums exp(value - shift), which replaces the value if `keeps`.
template <class R>
void add_exponentials(Panel<R> panel, const R* shifts, ColumnSums& sums, bool keeps) {
  QUOIN_EACH_BLOCK(8) {
    const Vector<R> shift = load(shifts + at);
    Vector<R> sum = splat(R{0});
    for (Index i = first; i < end; i += panel.period) {
      const Vector<R> term = exp_of_negative(load(panel.values + i) - shift);
      if (keeps) store(panel.values + i, term);
      sum = sum + first_lanes(term, end - i, splat(R{0}));
    }
    fold_lanes<Fold::sum>(sums.totals + at, sums.errors + at, sum);
  }
}

template <class R>
void add_panel_squares(Panel<R> panel, ColumnSums& squares) {
  QUOIN_EACH_BLOCK(4) {
    Vector<R> sum = splat(R{0});
    for (Index i = first; i < end; i += panel.period) {
      const Vector<R> term = first_lanes(load(panel.values + i), end - i, splat(R{0}));
      sum = multiply_add(term, term, sum);
    }
    fold_lanes<Fold::sum>(squares.totals + at, squares.errors + at, sum);
  }
}

/// Sums value - shift, and its square.
template <class R>
void add_deviations(Panel<R> panel, const R* shifts, ColumnSums& deviations, ColumnSums& squares) {
  QUOIN_EACH_BLOCK(4) {
    const Vector<R> shift = load(shifts + at);
    Vector<R> sum = splat(R{0});
    Vector<R> square_sum = splat(R{0});
    for (Index i = first; i < end; i += panel.period) {
      const Vector<R> term =
          first_lanes(pinned(load(panel.values + i) - shift), end - i, splat(R{0}));
      square_sum = multiply_add(term, term, square_sum);
      sum = sum + term;
    }
    fold_lanes<Fold::sum>(squares.totals + at, squares.errors + at, square_sum);
    fold_lanes<Fold::sum>(deviations.totals + at, deviations.errors + at, sum);
  }
}

/// Finds the maxima of the values times `sign`.
template <class R>
void find_largest(Panel<R> panel, PanelMaxima<R>& maxima, R sign) {
  const Vector<R> most = splat(infinite<R>());
  const Vector<R> least = splat(-infinite<R>());
  QUOIN_EACH_BLOCK(16) {
    Vector<R> here = lane_numbers<Vector<R>>() + splat(static_cast<R>(first));
    Vector<R> best = top == 0 ? least : load(maxima.values + at);
    Vector<R> place = top == 0 ? here : load(maxima.places + at);
    Vector<R> nan_place = top == 0 ? most : load(maxima.nan_places + at);
    for (Index i = first; i < end; i += panel.period) {
      const Vector<R> x = first_lanes(load(panel.values + i) * splat(sign), end - i, least);
      nan_place = least_or_second(nan_place, if_equal(x, x, most, here));
      place = if_less(best, x, here, place);
      best = most_or_second(x, best);
      here = here + splat(static_cast<R>(panel.period));
    }
    store(maxima.values + at, best);
    store(maxima.places + at, place);
    store(maxima.nan_places + at, nan_place);
  }
}

/// value = (value * prescale - shift - offset) * factor * weight + bias. The last two may be null.
template <class R>
void scale_columns(Panel<R> panel, const ColumnScales<R>& scales, const R* weights,
                   const R* biases) {
  QUOIN_EACH_BLOCK(8) {
    const Vector<R> prescale = load(scales.prescales + at);
    const Vector<R> shift = load(scales.shifts + at);
    const Vector<R> offset = load(scales.offsets + at);
    const Vector<R> factor = load(scales.factors + at);
    for (Index i = first; i < end; i += panel.period) {
      Vector<R> x = (pinned(pinned(load(panel.values + i) * prescale) - shift) - offset) * factor;
      if (weights != nullptr) x = pinned(x) * load(weights + i);
      if (biases != nullptr) x = x + load(biases + i);
      store(panel.values + i, x);
    }
  }
}

#undef QUOIN_EACH_BLOCK

/// Rounds to R. Floats are stored twice over, so a loop must go forwards.
template <class R>
QUOIN_INLINE void store_rounded(R* to, Doubles values) {
  if constexpr (std::is_same_v<R, float>) {
    store(to, narrow(values, values));
  } else {
    store(to, values);
  }
}

/// Makes the scales of some columns a plain division.
template <class R>
QUOIN_INLINE void set_divisors(ColumnScales<R>& scales, Index at, Doubles divisors) {
  store(scales.prescales + at, splat(R{1}));
  store(scales.shifts + at, splat(R{0}));
  store(scales.offsets + at, splat(R{0}));
  store_rounded(scales.factors + at, splat(1.0) / divisors);
}

template <class R>
void set_softmax_scales(ColumnScales<R>& scales, const ColumnSums& exponentials, Index count) {
  for (Index at = 0; at < count; at += Doubles::width)
    set_divisors(scales, at, load(exponentials.totals + at));
}

template <class R>
void set_log_softmax_scales(ColumnScales<R>& scales, const R* maxima,
                            const ColumnSums& exponentials, Index count) {
  for (Index at = 0; at < count; at += width<R>) {
    const double* const totals = exponentials.totals + at;
    store(scales.prescales + at, splat(R{1}));
    store(scales.shifts + at, load(maxima + at));
    store(scales.factors + at, splat(R{1}));
    if constexpr (std::is_same_v<R, float>) {
      const Floats rounded = narrow(load(totals), load(totals + Doubles::width));
      store(scales.offsets + at, logarithm(rounded, splat(0.0F)));
    } else {
      // In place, so that a compiler which has a vector logarithm can use it.
      store(scales.offsets + at, load(totals));
      for (Index i = at; i < at + width<R>; ++i) scales.offsets[i] = std::log(scales.offsets[i]);
    }
  }
}

template <class R>
void set_roots(R* roots, const ColumnSums& squares, Index count) {
  for (Index at = 0; at < count; at += Doubles::width)
    store_rounded(roots + at, square_root(load(squares.totals + at)));
}

template <class R>
void set_l2_normalize_scales(ColumnScales<R>& scales, const ColumnSums& squares, Index count,
                             double epsilon) {
  for (Index at = 0; at < count; at += Doubles::width) {
    const Doubles norm = square_root(load(squares.totals + at));
    set_divisors(scales, at, most_or_second(splat(epsilon), norm));
  }
}

template <class R>
void set_rms_norm_scales(ColumnScales<R>& scales, const ColumnSums& squares, Index count,
                         double length, double epsilon) {
  const Doubles share = splat(1 / length);
  for (Index at = 0; at < count; at += Doubles::width)
    set_divisors(scales, at, square_root(load(squares.totals + at) * share + splat(epsilon)));
}

/// The sums are about the scales' shifts, which stay as they are.
template <class R>
void set_layer_norm_scales(ColumnScales<R>& scales, const ColumnSums& deviations,
                           const ColumnSums& squares, Index count, double length, double epsilon) {
  const Doubles share = splat(1 / length);
  for (Index at = 0; at < count; at += Doubles::width) {
    const Doubles total = load(squares.totals + at);
    const Doubles offset = load(deviations.totals + at) * share;
    const Doubles variance = most_or_second(splat(0.0), total * share - offset * offset);
    const Doubles divisor = if_less(total, splat(infinite<double>()),
                                    square_root(variance + splat(epsilon)), splat(not_a_number));
    store(scales.prescales + at, splat(R{1}));
    store_rounded(scales.offsets + at, offset);
    store_rounded(scales.factors + at, splat(1.0) / divisor);
  }
}

/// Whether every total is surely within the limits for sums of squares.
template <class R>
bool are_safe_squares(const ColumnSums& squares, Index count) {
  const Doubles zero = splat(0.0);
  const Doubles one = splat(1.0);
  Doubles doubts = zero;
  for (Index at = 0; at < count; at += Doubles::width) {
    const Doubles total = load(squares.totals + at);
    const Doubles is_high = if_less(total, splat(SquareLimits<R>::high / 2), zero, one);
    const Doubles doubt = if_less(splat(SquareLimits<R>::low), total, is_high, one);
    doubts = doubts + first_lanes(doubt, count - at, zero);
  }
  return sum_lanes(doubts) == 0;
}

/// Transposes in whole squares, so both sides need room past their ends. What a row of `to` spills
/// into the next is overwritten later.
template <class R>
void transpose_loosely(R* to, Index to_stride, const R* from, Index from_stride, Index rows,
                       Index columns) {
  for (Index i = 0; i < rows; i += width<R>) {
    for (Index j = round_up(columns, width<R>) - width<R>; j >= 0; j -= width<R>)
      transpose_square(to + i * to_stride + j, to_stride, from + j * from_stride + i, from_stride);
  }
}
