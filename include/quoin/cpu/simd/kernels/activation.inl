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

QUOIN_INLINE Floats error_function(Floats x) {
  constexpr float taylor[] = {1.12837917F,    -0.376126389F,   0.112837917F,   -0.0268661706F,
                              0.00522397763F, -8.54832702e-4F, 1.20553330e-4F, -1.49256504e-5F,
                              1.64621144e-6F, -1.63658447e-7F, 1.48071928e-8F};
  const Floats tail = normal_distribution(with_sign(x, splat(-1.0F)) * splat(1.41421356F));
  return if_less(x * x, splat(1.0F), x * polynomial(x * x, taylor),
                 with_sign(multiply_add(tail, splat(-2.0F), splat(1.0F)), x));
}

QUOIN_INLINE Doubles sigmoid(Doubles x) { return logistic(x); }

/// As for floats. P is a fit on z in [0, 39], in 2t - 1, with a relative error of 1.1e-16.
QUOIN_INLINE Doubles normal_distribution(Doubles x) {
  constexpr double fit[] = {0.18882128260393788,     0.15197416049297294,    0.09678435018555472,
                            0.04663046448992354,     0.015099143722674867,   0.0018850472413982648,
                            -0.0008699230905606333,  -0.0004077046104725899, 3.333606350476228e-05,
                            5.777370457984405e-05,   -4.769666329153394e-07, -8.786045289440243e-06,
                            1.7875139898040247e-07,  1.479723182940809e-06,  -1.56283026011967e-07,
                            -2.549512129533793e-07,  6.592062144101906e-08,  3.856580134192769e-08,
                            -1.9095205133726126e-08, -3.644648336759115e-09, 3.4810059983754273e-09,
                            -1.8173863697566723e-11, -2.413356355057126e-10};
  const Doubles one = splat(1.0);
  const Doubles t = one / multiply_add(with_sign(x, one), splat(0.25), one);
  const Doubles tail = t * polynomial(t + t - one, fit) * exponential(x * x * splat(-0.5));
  return if_less(x, splat(0.0), tail, one - tail);
}

template <class V>
QUOIN_INLINE V gated(V x, V gate) {
  return if_less(x, splat(static_cast<Lane<V>>(-1e30)), splat(Lane<V>{0}), x * gate);
}

template <class V>
QUOIN_INLINE V silu(V x) {
  return gated(x, sigmoid(x));
}

template <class V>
QUOIN_INLINE V gelu(V x) {
  return gated(x, normal_distribution(x));
}

template <class V>
QUOIN_NOINLINE V activate_smoothly(V x, Activation activation) {
  if (activation == Activation::gelu) return gelu(x);
  const V cubic = x * multiply_add(x * x, splat(static_cast<Lane<V>>(0.07135481627260025)),
                                   splat(static_cast<Lane<V>>(1.5957691216057308)));
  return gated(x, sigmoid(activation == Activation::silu ? x : cubic));
}

template <class V>
QUOIN_INLINE V activate(V x, Activation activation) {
  const V zero = splat(Lane<V>{0});
  return activation == Activation::relu ? if_less(x, zero, zero, x)
                                        : activate_smoothly(x, activation);
}

template <class Out, class R>
QUOIN_INLINE void scale_rows(Grid<Out> out, Grid<const R> sums, Index m, Index n, R alpha) {
  const Vector<R> factor = splat(alpha);
  const Index pairs = n / (2 * width<R>)*(2 * width<R>), whole = n / width<R> * width<R>;
  for (Index i = 0; i < m; ++i) {
    Out* const to = out.row(i).data;
    const R* const row = sums.row(i).data;
    for (Index j = 0; j < pairs; j += 2 * width<R>)
      store_two(to + j, load(row + j) * factor, load(row + j + width<R>) * factor, false);
    if (pairs < whole) store(to + pairs, load(row + pairs) * factor);
    if (whole < n) store_first(to + whole, load_first(row + whole, n - whole) * factor, n - whole);
  }
}

/// out = activation(alpha * sums + beta * c). `out` may be `c`, or `sums`, whose rows are
/// contiguous.
template <class In>
void finish_rows(Grid<const Wide<In>> sums, Index m, Index n, const Epilogue<In>& epilogue) {
  const Epilogue<In> how = epilogue;
  const bool narrows = Narrow<In> && how.out.data != nullptr;
  const bool only_scales =
      how.activation == Activation::none && how.c.data == nullptr && how.wide_c.data == nullptr;
  if (only_scales && (narrows ? how.out.column_stride : how.wide_out.column_stride) == 1)
    return narrows ? scale_rows(how.out, sums, m, n, how.alpha)
                   : scale_rows(how.wide_out, sums, m, n, how.alpha);
  for (Index i = 0; i < m; ++i) {
    const Wide<In>* const row = sums.row(i).data;
    for (Index j = 0; j < n; j += width<In>) {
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
