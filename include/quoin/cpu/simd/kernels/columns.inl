// The passes of cpu/ops/bands.hpp over a panel, whose lanes each belong to one row of a tensor.

/// Calls the statement for each vector `at` of a panel, and the block of its values from `first`
/// to `end`, which lie `period` apart. A block is short, so that a sum over it hardly rounds.
#define QUOIN_EACH_BLOCK(periods)                                                              \
  for (Index top = 0; top < panel.count; top += (periods)*panel.period)                        \
    for (Index at = 0, end = std::min(top + (periods)*panel.period, panel.count), first = top; \
         at < panel.period && first < end;                                                     \
         at += width<R>, first += width<R>, panel.lookahead->step())

/// Raises each pivot to its column's largest value. A NaN counts as infinity.
template <class R>
void raise_pivots(Panel<R> panel, Columns<R>& columns) {
  const Vector<R> most = splat(infinite<R>());
  const Vector<R> least = splat(-infinite<R>());
  QUOIN_EACH_BLOCK(8) {
    Vector<R> best = load(columns.pivots + at);
    for (Index i = first; i < end; i += panel.period)
      best = larger(best, first_lanes(load(panel.values + i), end - i, least), most);
    store(columns.pivots + at, best);
  }
}

/// Sums exp(value - pivot), which replaces the value if `keeps`.
template <class R>
void add_exponentials(Panel<R> panel, Columns<R>& columns, bool keeps) {
  QUOIN_EACH_BLOCK(8) {
    const Vector<R> pivot = load(columns.pivots + at);
    Vector<R> sum = splat(R{0});
    for (Index i = first; i < end; i += panel.period) {
      const Vector<R> term = exp_of_negative(load(panel.values + i) - pivot);
      if (keeps) store(panel.values + i, term);
      sum = sum + first_lanes(term, end - i, splat(R{0}));
    }
    fold_lanes<Fold::sum>(columns.totals[0] + at, columns.errors[0] + at, sum);
  }
}

/// Sums the square of value - pivot, and then, if it `centres`, that itself.
template <class R>
void add_deviations(Panel<R> panel, Columns<R>& columns, bool centres) {
  QUOIN_EACH_BLOCK(4) {
    const Vector<R> pivot = load(columns.pivots + at);
    Vector<R> sums[2] = {splat(R{0}), splat(R{0})};
    for (Index i = first; i < end; i += panel.period) {
      const Vector<R> term =
          first_lanes(pinned(load(panel.values + i) - pivot), end - i, splat(R{0}));
      sums[0] = multiply_add(term, term, sums[0]);
      sums[1] = sums[1] + term;
    }
    fold_lanes<Fold::sum>(columns.totals[0] + at, columns.errors[0] + at, sums[0]);
    if (centres) fold_lanes<Fold::sum>(columns.totals[1] + at, columns.errors[1] + at, sums[1]);
  }
}

/// Sets each pivot to its column's largest value times `sign`, and each offset to where in the
/// panel that first is. Each shift becomes the place of the first NaN, or else infinity.
template <class R>
void find_largest(Panel<R> panel, Columns<R>& columns, R sign) {
  const Vector<R> most = splat(infinite<R>());
  const Vector<R> least = splat(-infinite<R>());
  QUOIN_EACH_BLOCK(16) {
    Vector<R> here = lane_numbers<Vector<R>>() + splat(static_cast<R>(first));
    Vector<R> best = top == 0 ? least : load(columns.pivots + at);
    Vector<R> place = top == 0 ? here : load(columns.offsets + at);
    Vector<R> nan_place = top == 0 ? most : load(columns.shifts + at);
    for (Index i = first; i < end; i += panel.period) {
      const Vector<R> x = first_lanes(load(panel.values + i) * splat(sign), end - i, least);
      nan_place = least_or_second(nan_place, if_equal(x, x, most, here));
      place = if_less(best, x, here, place);
      best = most_or_second(x, best);
      here = here + splat(static_cast<R>(panel.period));
    }
    store(columns.pivots + at, best);
    store(columns.offsets + at, place);
    store(columns.shifts + at, nan_place);
  }
}

/// value = (value * prescale - shift - offset) * factor * weight + bias. The last two may be null.
template <class R>
void scale_columns(Panel<R> panel, const Columns<R>& columns, const R* weights, const R* biases) {
  QUOIN_EACH_BLOCK(8) {
    const Vector<R> prescale = load(columns.prescales + at);
    const Vector<R> shift = load(columns.shifts + at);
    const Vector<R> offset = load(columns.offsets + at);
    const Vector<R> factor = load(columns.factors + at);
    for (Index i = first; i < end; i += panel.period) {
      Vector<R> x = (pinned(pinned(load(panel.values + i) * prescale) - shift) - offset) * factor;
      if (weights != nullptr) x = pinned(x) * load(weights + i);
      if (biases != nullptr) x = x + load(biases + i);
      store(panel.values + i, x);
    }
  }
}

#undef QUOIN_EACH_BLOCK

/// Sets what scale_columns needs, from the totals of rows of `length`; for l2norm, the factors
/// are the norms. Returns whether every total is surely within the limits for sums of squares.
template <class R>
bool set_scales(RowOperation operation, Columns<R>& columns, Index count, double length,
                double epsilon) {
  const Doubles zero = splat(0.0);
  const Doubles one = splat(1.0);
  const Doubles share = splat(1 / length);
  const bool is_log = operation == RowOperation::log_softmax;
  const bool centres = operation == RowOperation::layer_norm;
  Doubles doubts = zero;
  for (Index at = 0; at < count; at += width<R>) {
    Doubles offsets[2] = {zero, zero};
    Doubles factors[2] = {one, one};
    for (Index half = 0; half < width<R> / Doubles::width; ++half) {
      const Doubles total = load(columns.totals[0] + at + half * Doubles::width);
      const Doubles doubt =
          if_less(splat(SquareLimits<R>::low), total,
                  if_less(total, splat(SquareLimits<R>::high / 2), zero, one), one);
      doubts = doubts + first_lanes(doubt, count - at - half * Doubles::width, zero);
      Doubles divisor = total;
      if (centres) {
        offsets[half] = load(columns.totals[1] + at + half * Doubles::width) * share;
        const Doubles variance =
            most_or_second(zero, total * share - offsets[half] * offsets[half]);
        divisor = if_less(total, splat(infinite<double>()), square_root(variance + splat(epsilon)),
                          splat(not_a_number));
      } else if (operation == RowOperation::rms_norm) {
        divisor = square_root(total * share + splat(epsilon));
      } else if (operation == RowOperation::l2_normalize) {
        divisor = most_or_second(splat(epsilon), square_root(total));
      }
      is_log                              ? offsets[half] = total
      : operation == RowOperation::l2norm ? factors[half] = square_root(total)
                                          : factors[half] = one / divisor;
    }
    store(columns.prescales + at, splat(R{1}));
    store(columns.shifts + at, is_log || centres ? load(columns.pivots + at) : splat(R{0}));
    if constexpr (std::is_same_v<R, float>) {
      const Floats offset = narrow(offsets[0], offsets[1]);
      store(columns.offsets + at, is_log ? logarithm(offset, splat(0.0F)) : offset);
      store(columns.factors + at, narrow(factors[0], factors[1]));
    } else {
      store(columns.offsets + at, offsets[0]);
      store(columns.factors + at, factors[0]);
      for (Index i = at; is_log && i < at + width<R>; ++i)
        columns.offsets[i] = std::log(columns.offsets[i]);
    }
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
