// The norms, softmax and argmax of one row, and the softmax inside attention.

QUOIN_INLINE Doubles exp_of_negative(Doubles x) { return exponential(x); }

/// The lanes of x before `left`, and the others of `rest`.
template <class V>
QUOIN_INLINE V first_lanes(V x, Index left, V rest) {
  return left >= V::width ? x
                          : if_less(lane_numbers<V>(), splat(static_cast<Lane<V>>(left)), x, rest);
}

/// Lanes past the run's end are minus infinity, which neither a largest value nor exp() notices.
template <class T>
QUOIN_INLINE Vector<T> load_scores(Run<const T> x, Index left, Wide<T> sign = 1) {
  return first_lanes(load(x, left) * splat(sign), left, splat(-infinite<Wide<T>>()));
}

template <class V>
QUOIN_INLINE V larger(V best, V x, V for_nan) {
  return most_or_second(least_or_second(x, for_nan), best);
}

/// Of the elements times `sign`. A NaN counts as infinity.
template <class T>
QUOIN_NOINLINE Wide<T> largest_of(Run<const T> x, Index count, Wide<T> sign) {
  using R = Wide<T>;
  const Vector<T> top = splat(infinite<R>());
  Vector<T> best[2] = {splat(-infinite<R>()), splat(-infinite<R>())};
  Index i = 0;
  for (; x.stride == 1 && i + 2 * width<T> <= count; i += 2 * width<T>) {
    prefetch_run<2 * width<T>>(x.data, i + 64 * per_line<T>);
    Vector<T> values[2];
    load_two(x.data + i, values[0], values[1]);
    best[0] = larger(best[0], values[0] * splat(sign), top);
    best[1] = larger(best[1], values[1] * splat(sign), top);
  }
  for (; i < count; i += width<T>)
    best[0] = larger(best[0], load_scores(x.from(i), count - i, sign), top);
  return largest_lane(most_or_second(best[0], best[1]));
}

/// Finds the block that has it, and then looks at that one again.
template <class T>
Index place_of_largest(Run<const T> x, Index count, Wide<T> sign) {
  using R = Wide<T>;
  constexpr Index block = 256;
  const R top = infinite<R>();
  Index first = 0;
  R best = -top;
  for (Index begin = 0; begin < count; begin += block) {
    const Index end = std::min(begin + block, count);
    const R largest = largest_of(x.from(begin), end - begin, sign);
    for (Index i = begin; largest >= top && i < end; ++i) {
      if (is_nan(R{x[i]})) return i;
    }
    first = largest > best ? begin : first;
    best = std::max(best, largest);
  }
  // Places are negated, so that the first is the largest.
  const Index length = std::min(block, count - first);
  Vector<T> here = splat(R{0}) - lane_numbers<Vector<T>>();
  Vector<T> place = splat(R{-block});
  for (Index i = 0; i < length; i += width<T>, here = here - splat(R{width<T>})) {
    const Vector<T> values = load_scores(x.from(first + i), length - i, sign);
    place = most_or_second(if_equal(values, splat(best), here, splat(R{-block})), place);
  }
  return first - static_cast<Index>(largest_lane(place));
}

/// terms = exp(x - shift), padded to whole vectors. Returns their sum.
template <class T>
QUOIN_NOINLINE double exponentiate(Wide<T>* terms, Run<const T> x, Index count, Wide<T> shift) {
  LaneTotals<Wide<T>> totals;
  totals.clear();
  Index i = 0;
  for (; x.stride == 1 && i + 2 * width<T> <= count; i += 2 * width<T>) {
    prefetch_run<2 * width<T>>(x.data, i + count);  // the next row, most often
    Vector<T> first;
    Vector<T> second;
    load_two(x.data + i, first, second);
    first = exp_of_negative(first - splat(shift));
    second = exp_of_negative(second - splat(shift));
    totals.add(first + second);
    store_two(terms + i, first, second, false);
  }
  for (; i < count; i += width<T>) {
    const Vector<T> rest = exp_of_negative(load_scores(x.from(i), count - i) - splat(shift));
    totals.add(rest);
    store(terms + i, rest);
  }
  const SquareSum total = totals.total();
  return total.sum + total.error;
}

template <class V>
QUOIN_INLINE V deviation_of(V x, V unit, V minus_shift) {
  return pinned(multiply_add(x, unit, minus_shift));
}

/// out = what `how` stands for * weight + bias. Either may have no data, and the bias is then
/// `one_bias`.
template <class T>
QUOIN_NOINLINE void standardize_row(Run<T> out, Run<const T> x, Run<const T> weight,
                                    Run<const T> bias, Index count,
                                    const Standardizing<Wide<T>>& how, Wide<T> one_bias,
                                    bool streams) {
  using R = Wide<T>;
  const Vector<T> unit = splat(how.unit);
  const Vector<T> back = splat(-how.shift);
  const Vector<T> offset = splat(how.offset);
  const Vector<T> factor = splat(how.factor);
  const Vector<T> addend = splat(one_bias);
  const bool is_contiguous = out.stride == 1 && x.stride == 1 &&
                             (weight.data == nullptr || weight.stride == 1) &&
                             (bias.data == nullptr || bias.stride == 1);
  Index i = 0;
  for (; is_contiguous && i + 2 * width<T> <= count; i += 2 * width<T>) {
    prefetch_run<2 * width<T>>(x.data, i + count);
    Vector<T> values[2];
    Vector<T> weights[2] = {splat(R{1}), splat(R{1})};
    Vector<T> biases[2] = {addend, addend};
    load_two(x.data + i, values[0], values[1]);
    if (weight.data != nullptr) load_two(weight.data + i, weights[0], weights[1]);
    if (bias.data != nullptr) load_two(bias.data + i, biases[0], biases[1]);
    store_two(out.data + i,
              multiply_add((deviation_of(values[0], unit, back) - offset) * factor, weights[0],
                           biases[0]),
              multiply_add((deviation_of(values[1], unit, back) - offset) * factor, weights[1],
                           biases[1]),
              streams);
  }
  for (; i < count; i += width<T>) {
    Vector<T> values = (deviation_of(load(x.from(i), count - i), unit, back) - offset) * factor;
    if (weight.data != nullptr) values = values * load(weight.from(i), count - i);
    values = values + (bias.data != nullptr ? load(bias.from(i), count - i) : addend);
    store(out.from(i), values, count - i, streams);
  }
}

/// The exponentials of a row too long to keep them for are made twice.
template <class T>
void softmax_row(Run<T> out, Run<const T> x, Index count, bool is_log, bool may_stream) {
  using R = Wide<T>;
  const Index block = Index{1} << (is_log ? 10 : 17);
  R* const terms = scratch<R>(round_up(std::min(block, count), width<T>));
  const R largest = largest_of(x, count, 1);
  double total = 0;
  for (Index at = 0; at < count; at += block)
    total += exponentiate(terms, x.from(at), std::min(block, count - at), largest);
  const bool streams = may_stream && out.fills_lines(count);
  if (is_log)
    return standardize_row<T>(out, x, {}, {}, count,
                              {1, largest, std::log(static_cast<R>(total)), 1}, 0, streams);
  const Vector<T> factor = splat(static_cast<R>(1 / total));
  for (Index at = 0; at < count; at += block) {
    const Index length = std::min(block, count - at);
    if (count > block) exponentiate(terms, x.from(at), length, largest);
    Index i = 0;
    for (; out.stride == 1 && i + 2 * width<T> <= length; i += 2 * width<T>)
      store_two(out.data + at + i, load(terms + i) * factor, load(terms + i + width<T>) * factor,
                streams);
    for (; i < length; i += width<T>) store(out.from(at + i), load(terms + i) * factor, length - i);
  }
}

/// In this order, since the two factors' own product may be out of range.
template <class V>
QUOIN_INLINE V scaled(V x, V prescale, V factor) {
  return pinned(pinned(x * prescale) * factor);
}

/// `weight` may have no data.
template <class T>
void rms_norm_row(Run<T> out, Run<const T> x, Run<const T> weight, Index count, double epsilon,
                  bool may_stream) {
  using R = Wide<T>;
  const auto length = static_cast<double>(count);
  SquareSum sum;
  add_squares(sum, x, count);
  sum.add(SquareSum{length * epsilon, 0, 0});
  const Divisor<R> by = sum.divisor<R>(0);
  const Vector<T> prescale = splat(by.prescale);
  const Vector<T> factor = splat(static_cast<R>(std::sqrt(length) / by.value));
  const bool streams = may_stream && out.fills_lines(count);
  const bool is_contiguous = out.stride == 1 && x.stride == 1 && weight.stride == 1;
  Index i = 0;
  for (; is_contiguous && i + 2 * width<T> <= count; i += 2 * width<T>) {
    prefetch_run<2 * width<T>>(x.data, i + count);
    Vector<T> values[2];
    Vector<T> weights[2];
    load_two(x.data + i, values[0], values[1]);
    load_two(weight.data + i, weights[0], weights[1]);
    store_two(out.data + i, scaled(values[0], prescale, factor) * weights[0],
              scaled(values[1], prescale, factor) * weights[1], streams);
  }
  for (; i < count; i += width<T>) {
    Vector<T> values = scaled(load(x.from(i), count - i), prescale, factor);
    if (weight.data != nullptr) values = values * load(weight.from(i), count - i);
    store(out.from(i), values, count - i, streams);
  }
}

/// The means of x * unit - shift, and of its square.
template <class T>
QUOIN_NOINLINE std::array<double, 2> mean_deviations(Run<const T> x, Index count, Wide<T> unit,
                                                     Wide<T> shift) {
  using R = Wide<T>;
  const Vector<T> units = splat(unit), back = splat(-shift);
  LaneTotals<R> totals[2];
  totals[0].clear();
  totals[1].clear();
  for (Index i = 0; i < count;) {
    const Index end = std::min(i + 16 * width<T>, count);
    Vector<T> sums = splat(R{0});
    Vector<T> squares = sums;
    for (; x.stride == 1 && i + 2 * width<T> <= end; i += 2 * width<T>) {
      Vector<T> first;
      Vector<T> second;
      load_two(x.data + i, first, second);
      first = deviation_of(first, units, back);
      second = deviation_of(second, units, back);
      sums = sums + (first + second);
      squares = squares + multiply_add(first, first, second * second);
    }
    for (; i < end; i += width<T>) {
      const Vector<T> rest =
          first_lanes(deviation_of(load(x.from(i), end - i), units, back), end - i, splat(R{0}));
      sums = sums + rest;
      squares = multiply_add(rest, rest, squares);
    }
    totals[0].add(sums);
    totals[1].add(squares);
  }
  const SquareSum sum = totals[0].total();
  const SquareSum square = totals[1].total();
  const double share = 1 / static_cast<double>(count);
  return {(sum.sum + sum.error) * share, (square.sum + square.error) * share};
}

/// Deviations are taken from the mean of the row's first eighth. That is near enough to the whole
/// mean for the variance to lose three bits at most. If their squares overflow, x is shrunk.
template <class T>
Standardizing<Wide<T>> standardizing_of(Run<const T> x, Index count, double epsilon) {
  using R = Wide<T>;
  const Index sampled = std::min(round_up(count / 8 + 1, 32), count);
  for (R unit = 1;; unit = shrink<R>()) {
    R rough = pinned_number(R{x[0]} * unit);
    if (count > 8) rough += static_cast<R>(mean_deviations(x, sampled, unit, rough)[0]);
    const auto [mean, square] = mean_deviations(x, count, unit, rough);
    if (unit == 1 && !is_finite(square)) continue;
    const double variance = is_finite(square) ? std::max(square - mean * mean, 0.0) : not_a_number;
    const double scale = 1 / std::sqrt(variance + pinned_number(epsilon * unit) * unit);
    return {unit, rough, static_cast<R>(mean), static_cast<R>(scale)};
  }
}

/// `weight` and `bias` may have no data, and have a value for each element, or if `channel_size` is
/// not 0 for each run of so many.
template <class T>
void layer_norm_row(Run<T> out, Run<const T> x, Run<const T> weight, Run<const T> bias, Index count,
                    Index channel_size, double epsilon, bool may_stream) {
  using R = Wide<T>;
  const Standardizing<R> how = standardizing_of(x, count, epsilon);
  if (channel_size == 0)
    return standardize_row(out, x, weight, bias, count, how, 0,
                           may_stream && out.fills_lines(count));
  for (Index at = 0, channel = 0; at < count; at += channel_size, ++channel) {
    standardize_row<T>(out.from(at), x.from(at), {}, {}, channel_size,
                       {how.unit, how.shift, how.offset, how.factor * R{weight[channel]}},
                       R{bias[channel]}, may_stream && out.from(at).fills_lines(channel_size));
  }
}

template <class R>
void cap_scores(R* scores, Index count, R cap) {
  if constexpr (std::is_same_v<R, double>) {
    for (Index i = 0; i < count; ++i) scores[i] = cap * std::tanh(scores[i] / cap);
  } else {
    for (Index i = 0; i < count; i += width<R>) {
      const Floats half_way = sigmoid(load(scores + i) * splat(2 / cap));
      store(scores + i, multiply_add(half_way, splat(2 * cap), splat(-cap)));
    }
  }
}

/// Turns a block of scores, padded to whole vectors with minus infinity, into weights. `sums` has
/// the values weighted so far, and is rescaled to suit.
template <class R>
void weigh_scores(R* scores, Index count, RunningSoftmax<R>& running, R* sums, Index sums_count) {
  Vector<R> best = splat(-infinite<R>());
  for (Index i = 0; i < count; i += 2 * width<R>)
    best = most_or_second(
        most_or_second(load(scores + i), load(scores + std::min(i + width<R>, count - width<R>))),
        best);
  const R largest = std::max(running.largest, largest_lane(best));
  const Vector<R> shift = splat(largest == -infinite<R>() ? 0 : largest);
  if (largest != running.largest && running.total != 0) {
    const R factor = std::exp(running.largest - largest);
    running.total *= factor;
    for (Index i = 0; i < sums_count; i += width<R>)
      store(sums + i, load(sums + i) * splat(factor));
  }
  Vector<R> total = splat(R{0});
  for (Index i = 0; i < count; i += width<R>) {
    const Vector<R> weights = exp_of_negative(load(scores + i) - shift);
    total = total + weights;
    store(scores + i, weights);
  }
  running = {largest, running.total + sum_lanes(total)};
}
