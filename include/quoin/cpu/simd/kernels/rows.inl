// rms_norm, softmax and argmax of one row, and the softmax inside attention.

template <OneOf<Doubles> V>
QUOIN_INLINE V exp_of_negative(V x) {
  double lanes[Doubles::width];
  store(lanes, x);
  for (double& lane : lanes) lane = std::exp(lane);
  return load(lanes);
}

/// Lanes past the run's end are minus infinity, which neither a largest value nor exp() notices.
template <class T>
QUOIN_INLINE Vector<T> load_scores(Run<const T> x, Index left) {
  using R = Wide<T>;
  constexpr R counting[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const Vector<T> values = load(x, left);
  return left >= width<T>
             ? values
             : if_less(load(counting), splat(static_cast<R>(left)), values, splat(-infinite<R>()));
}

template <class V>
QUOIN_INLINE V larger(V best, V x, V for_nan) {
  x = if_less(x, for_nan, x, for_nan);
  return if_less(best, x, x, best);
}

/// A NaN counts as infinity.
template <class T>
QUOIN_NOINLINE Wide<T> largest_of(Run<const T> x, Index count) {
  using R = Wide<T>;
  const Vector<T> top = splat(infinite<R>());
  Vector<T> best[2] = {splat(-infinite<R>()), splat(-infinite<R>())};
  Index i = 0;
  for (; x.stride == 1 && i + 2 * width<T> <= count; i += 2 * width<T>) {
    Vector<T> values[2];
    load_two(x.data + i, values[0], values[1]);
    best[0] = larger(best[0], values[0], top);
    best[1] = larger(best[1], values[1], top);
  }
  for (; i < count; i += width<T>)
    best[0] = larger(best[0], load_scores(x.from(i), count - i), top);
  R lanes[width<T>];
  store(lanes, if_less(best[0], best[1], best[1], best[0]));
  R largest = lanes[0];
  for (const R lane : lanes) largest = largest < lane ? lane : largest;
  return largest;
}

template <class T>
Index place_of_largest(Run<const T> x, Index count) {
  constexpr Index block = 512;
  Index place = 0;
  Wide<T> best = -infinite<Wide<T>>();
  for (Index begin = 0; begin < count; begin += block) {
    const Index end = std::min(begin + block, count);
    const Wide<T> largest = largest_of(x.from(begin), end - begin);
    if (largest <= best && largest < infinite<Wide<T>>()) continue;
    for (Index i = begin; i < end; ++i) {
      const Wide<T> value = x[i];
      if (is_nan(value)) return i;
      if (value > best) {
        best = value;
        place = i;
      }
    }
  }
  return place;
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

/// The exponentials of a row too long to keep them for are made twice.
template <class T>
void softmax_row(Run<T> out, Run<const T> x, Index count, bool may_stream) {
  using R = Wide<T>;
  constexpr Index block = Index{1} << 17;
  R* const terms = scratch<R>(round_up(std::min(block, count), width<T>));
  const R largest = largest_of(x, count);
  double total = 0;
  for (Index at = 0; at < count; at += block)
    total += exponentiate(terms, x.from(at), std::min(block, count - at), largest);
  const Vector<T> factor = splat(static_cast<R>(1 / total));
  const bool streams = may_stream && out.fills_lines(count);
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
  const R largest = std::max(running.largest, largest_of<R>({scores, 1}, count));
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
