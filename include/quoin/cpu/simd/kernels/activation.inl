// The activations. Each passes NaN on, and gives 0 for minus infinity.

/// For x <= 0. Results too small to be normal floats become 0.
QUOIN_INLINE Floats exp_of_negative(Floats x) {
  constexpr float taylor[] = {1,         1,          1.0F / 2,   1.0F / 6,
                              1.0F / 24, 1.0F / 120, 1.0F / 720, 1.0F / 5040};
  // The logarithm of 2 in two parts, the first short enough that its product is exact.
  const Floats twos = nearest_integer(x * splat(1.44269504F));
  Floats rest = pinned(multiply_add(twos, splat(-0.693359375F), x));
  rest = multiply_add(twos, splat(2.12194440e-4F), rest);
  return if_less(x, splat(-87.0F), splat(0.0F), polynomial(rest, taylor) * power_of_two(twos));
}

QUOIN_INLINE Floats absolute(Floats x) { return if_less(x, splat(0.0F), splat(0.0F) - x, x); }

QUOIN_INLINE Floats sigmoid(Floats x) {
  const Floats decay = exp_of_negative(splat(0.0F) - absolute(x));
  return if_less(x, splat(0.0F), decay, splat(1.0F)) / (splat(1.0F) + decay);
}

/// The tail beyond z is t * exp(-z^2 / 2) * P(t), with t = 1 / (1 + z / 4). P is a minimax fit on
/// z in [0, 14.5], with a relative error of 6.3e-8.
QUOIN_INLINE Floats normal_distribution(Floats x) {
  constexpr float fit[] = {0.0997928543F, 0.0985929135F, 0.103220316F,  0.0349325521F, 0.197154558F,
                           -0.199241499F, 0.290492619F,  -0.150121273F, 0.0251769272F};
  const Floats t = splat(1.0F) / multiply_add(absolute(x), splat(0.25F), splat(1.0F));
  const Floats tail = t * exp_of_negative(x * x * splat(-0.5F)) * polynomial(t, fit);
  return if_less(x, splat(0.0F), tail, splat(1.0F) - tail);
}

QUOIN_INLINE Floats gated(Floats x, Floats gate) {
  return if_less(x, splat(-1e30F), splat(0.0F), x * gate);
}

QUOIN_INLINE Floats silu(Floats x) { return gated(x, sigmoid(x)); }

QUOIN_NOINLINE inline Floats activate_smoothly(Floats x, Activation activation) {
  if (activation == Activation::gelu) return gated(x, normal_distribution(x));
  const Floats cubic = x * multiply_add(x * x, splat(0.0713548163F), splat(1.59576912F));
  return gated(x, sigmoid(activation == Activation::silu ? x : cubic));
}

QUOIN_INLINE Floats activate(Floats x, Activation activation) {
  return activation == Activation::relu ? if_less(x, splat(0.0F), splat(0.0F), x)
                                        : activate_smoothly(x, activation);
}

inline double activate(double x, Activation activation) {
  if (x < (activation == Activation::relu ? 0 : -1e30)) return 0;
  if (activation == Activation::relu) return x;
  if (activation == Activation::gelu) return 0.5 * x * std::erfc(x * -0.7071067811865476);
  const double gate =
      activation == Activation::silu ? x : 1.5957691216057308 * (x + 0.044715 * x * x * x);
  return x / (1 + std::exp(-gate));
}

QUOIN_NOINLINE inline Doubles activate(Doubles x, Activation activation) {
  double lanes[Doubles::width];
  store(lanes, x);
  for (double& lane : lanes) lane = activate(lane, activation);
  return load(lanes);
}

template <class Out, class R>
QUOIN_INLINE Index scale_whole_vectors(Run<Out> out, const R* sums, Index n, R alpha) {
  Index j = 0;
  for (; out.stride == 1 && j + 2 * width<R> <= n; j += 2 * width<R>)
    store_two(out.data + j, load(sums + j) * splat(alpha), load(sums + j + width<R>) * splat(alpha),
              false);
  return j;
}

/// out = activation(alpha * sums + beta * c). `out` may be `c`, or `sums`, whose rows are
/// contiguous.
template <class In>
void finish_rows(Grid<const Wide<In>> sums, Index m, Index n, const Epilogue<In>& epilogue) {
  const Epilogue<In> how = epilogue;
  const bool narrows = Narrow<In> && how.out.data != nullptr;
  const bool only_scales =
      how.activation == Activation::none && how.c.data == nullptr && how.wide_c.data == nullptr;
  for (Index i = 0; i < m; ++i) {
    const Wide<In>* const row = sums.row(i).data;
    Index j = !only_scales ? 0
              : narrows    ? scale_whole_vectors(how.out.row(i), row, n, how.alpha)
                           : scale_whole_vectors(how.wide_out.row(i), row, n, how.alpha);
    for (; j < n; j += width<In>) {
      Vector<In> x =
          (n - j >= width<In> ? load(row + j) : load_first(row + j, n - j)) * splat(how.alpha);
      if (how.wide_c.data != nullptr) {
        x = multiply_add(load(how.wide_c.row(i).from(j), n - j), splat(how.beta), x);
      } else if (Narrow<In> && how.c.data != nullptr) {
        x = multiply_add(load(how.c.row(i).from(j), n - j), splat(how.beta), x);
      }
      if (how.activation != Activation::none) x = activate(x, how.activation);
      narrows ? store(how.out.row(i).from(j), x, n - j)
              : store(how.wide_out.row(i).from(j), x, n - j);
    }
  }
}
