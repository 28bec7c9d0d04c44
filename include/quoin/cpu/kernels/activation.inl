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

QUOIN_INLINE Floats activate(Floats x, Activation activation) {
  if (activation == Activation::relu) return if_less(x, splat(0.0F), splat(0.0F), x);
  Floats gate = x;
  if (activation == Activation::gelu_tanh) {
    gate = x * multiply_add(x * x, splat(0.0713548163F), splat(1.59576912F));
  }
  gate = activation == Activation::gelu ? normal_distribution(x) : sigmoid(gate);
  return if_less(x, splat(-1e30F), splat(0.0F), x * gate);
}

inline double activate(double x, Activation activation) {
  if (x < (activation == Activation::relu ? 0 : -1e30)) return 0;
  if (activation == Activation::relu) return x;
  if (activation == Activation::gelu) return 0.5 * x * std::erfc(x * -0.7071067811865476);
  const double gate =
      activation == Activation::silu ? x : 1.5957691216057308 * (x + 0.044715 * x * x * x);
  return x / (1 + std::exp(-gate));
}

QUOIN_INLINE Doubles activate(Doubles x, Activation activation) {
  double lanes[Doubles::width];
  store(lanes, x);
  for (double& lane : lanes) lane = activate(lane, activation);
  return load(lanes);
}

/// out = activation(alpha * sums + beta * c). `out` may be `c`, or `sums`, whose rows are
/// contiguous.
template <class Out, class In>
void finish_rows(Grid<Out> out, Grid<const Wide<In>> sums, Index m, Index n,
                 const Epilogue<In>& epilogue) {
  const Epilogue<In> how = epilogue;
  for (Index i = 0; i < m; ++i) {
    const bool only_scales = how.activation == Activation::none && how.c.data == nullptr &&
                             how.wide_c.data == nullptr && out.column_stride == 1;
    Index j = 0;
    for (; only_scales && j + 2 * width<In> <= n; j += 2 * width<In>) {
      const Wide<In>* const from = sums.row(i).data + j;
      store_two(out.row(i).data + j, load(from) * splat(how.alpha),
                load(from + width<In>) * splat(how.alpha), false);
    }
    for (; j < n; j += width<In>) {
      Vector<In> x = load(sums.row(i).from(j), n - j) * splat(how.alpha);
      if (how.wide_c.data != nullptr) {
        x = multiply_add(load(how.wide_c.row(i).from(j), n - j), splat(how.beta), x);
      } else if (Float16<In> && how.c.data != nullptr) {
        x = multiply_add(load(how.c.row(i).from(j), n - j), splat(how.beta), x);
      }
      if (how.activation != Activation::none) x = activate(x, how.activation);
      store(out.row(i).from(j), x, n - j);
    }
  }
}
