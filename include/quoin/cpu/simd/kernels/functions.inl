// Elementary functions over their whole range. docs/arrays.md has their errors.

/// In two steps, so that the exponent may be twice as far out as one power of two allows.
template <class V>
QUOIN_INLINE V times_power_of_two(V x, V exponent) {
  const V half = nearest_integer(exponent * splat(Lane<V>{0.5}));
  return pinned(x * power_of_two(half)) * power_of_two(exponent - half);
}

/// With x = twos * log(2) + rest, returns exp(rest) - 1.
QUOIN_INLINE Floats expm1_of_rest(Floats x, Floats& twos) {
  constexpr float taylor[] = {1.0F / 2,   1.0F / 6,    1.0F / 24,   1.0F / 120,
                              1.0F / 720, 1.0F / 5040, 1.0F / 40320};
  twos = nearest_integer(x * splat(1.44269504F));
  const Floats rest = pinned(multiply_add(twos, splat(2.12194440e-4F),
                                          pinned(multiply_add(twos, splat(-0.693359375F), x))));
  return pinned(multiply_add(rest * rest, polynomial(rest, taylor), rest));
}

QUOIN_INLINE Doubles expm1_of_rest(Doubles x, Doubles& twos) {
  constexpr double taylor[] = {1.0 / 2,       1.0 / 6,        1.0 / 24,        1.0 / 120,
                               1.0 / 720,     1.0 / 5040,     1.0 / 40320,     1.0 / 362880,
                               1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800};
  twos = nearest_integer(x * splat(1.4426950408889634));
  const Doubles rest = pinned(multiply_add(twos, splat(-1.9082149292705877e-10),
                                           pinned(multiply_add(twos, splat(-0x1.62E42FEEp-1), x))));
  return pinned(multiply_add(rest * rest, polynomial(rest, taylor), rest));
}

/// A NaN stays one.
template <class V>
QUOIN_INLINE V clamped(V x, Lane<V> low, Lane<V> high) {
  return least_or_second(splat(high), most_or_second(splat(low), x));
}

template <class V>
QUOIN_INLINE V exponential(V x) {
  V twos;
  const V part =
      expm1_of_rest(OneOf<V, Floats> ? clamped(x, -105, 89) : clamped(x, -746, 710), twos);
  return times_power_of_two(pinned(part + splat(Lane<V>{1})), twos);
}

/// For x up to 80.
template <class V>
QUOIN_INLINE V moderate_expm1(V x) {
  V twos;
  const V part = expm1_of_rest(clamped(x, OneOf<V, Floats> ? -20 : -40, 80), twos);
  const V power = power_of_two(twos);
  return with_sign(multiply_add(part, power, pinned(power - splat(Lane<V>{1}))), x);
}

template <class V>
QUOIN_INLINE V hyperbolic_tangent(V x) {
  const V grown = moderate_expm1(with_sign(x + x, splat(Lane<V>{1})));
  return with_sign(grown / pinned(grown + splat(Lane<V>{2})), x);
}

/// Unlike the activations' sigmoid, it gives subnormals too.
template <class V>
QUOIN_INLINE V logistic(V x) {
  const V one = splat(Lane<V>{1});
  const V decay = exponential(with_sign(x, splat(Lane<V>{-1})));
  return if_less(x, splat(Lane<V>{0}), decay, one) / (one + decay);
}

/// log(x) + addend. With x = 2^twos * (1 + f) and s = f / (2 + f), the series is that of 2
/// atanh(s).
QUOIN_INLINE Floats logarithm(Floats x, Floats addend) {
  constexpr float series[] = {2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9};
  const Floats lift = if_less(x, splat(0x1p-100F), splat(32.0F), splat(0.0F));
  const Floats normal = pinned(x * power_of_two(lift));
  Floats twos = exponent_of(normal * splat(0.707106781F)) + splat(1.0F);
  const Floats f = pinned(times_power_of_two(normal, splat(0.0F) - twos) - splat(1.0F));
  const Floats s = f / pinned(f + splat(2.0F));
  twos = twos - lift;
  const Floats rest = pinned(multiply_add(s, pinned(s * s * polynomial(s * s, series) - f),
                                          multiply_add(twos, splat(-2.12194440e-4F), addend)));
  const Floats result = multiply_add(twos, splat(0.693359375F), pinned(f + rest));
  const Floats top = splat(infinite<float>());
  const Floats unusual = if_equal(x, splat(0.0F), splat(-infinite<float>()), square_root(x));
  return if_less(splat(0.0F), x, if_less(x, top, result, top), unusual);
}

/// What adding 1 rounds away is put back by the logarithm's slope.
QUOIN_INLINE Floats logarithm_of_one_plus(Floats x) {
  const Floats sum = pinned(x + splat(1.0F));
  return if_equal(sum, splat(1.0F), x, logarithm(sum, (x - pinned(sum - splat(1.0F))) / sum));
}
