// One step of a formula over a block of values.

template <class V>
QUOIN_INLINE V maximum(V a, V b) {
  return if_equal(a, a, most_or_second(a, b), a);
}

template <class V>
QUOIN_INLINE V minimum(V a, V b) {
  return if_equal(a, a, least_or_second(a, b), a);
}

/// The real part of (a + bi) / (c + di), by Smith's way, which squares nothing. All four are first
/// moved away from the ends of the range. A real or imaginary divisor, and so zero, simply divides.
template <class V>
QUOIN_INLINE V complex_quotient(V a, V b, V c, V d) {
  using R = Lane<V>;
  constexpr R high = std::numeric_limits<R>::max() / 2, room = 0x1p60;
  const V zero = splat(R{0}), one = splat(R{1});
  const V size_c = with_sign(c, one), size_d = with_sign(d, one);
  const V size = most_or_second(most_or_second(with_sign(a, one), with_sign(b, one)),
                                most_or_second(size_c, size_d));
  const V scale = if_less(size, splat(high / room), splat(room),
                          if_less(size, splat(high), one, splat(R{0.5})));
  const V greater = if_less(size_c, size_d, d, c), lesser = if_less(size_c, size_d, c, d);
  const V first = if_less(size_c, size_d, b, a), second = if_less(size_c, size_d, a, b);
  const V ratio = lesser / greater;
  const V dividend = multiply_add(pinned(second * scale), ratio, pinned(first * scale));
  const V divisor = multiply_add(pinned(lesser * scale), ratio, pinned(greater * scale));
  return if_equal(lesser, zero, first, dividend) / if_equal(lesser, zero, greater, divisor);
}

#define QUOIN_STEP(name, ...)                                                     \
  case Op::name:                                                                  \
    for (Index i = 0; i < count; i += width<R>) {                                 \
      [[maybe_unused]] const Vector<R> a = load(first + i), b = load(second + i), \
                                       c = load(third + i);                       \
      prefetch<false>(ahead, i);                                                  \
      store(to + i, __VA_ARGS__, streams);                                        \
    }                                                                             \
    return true;

/// Works on whole vectors. Returns false for an operation that has no vector form.
template <class R>
bool step_on_vectors(Op op, const BlockStep<R>& given, Index count) {
  // Field by field: a wider load of what was just stored would wait for every store before it.
  R* const to = given.to;
  const R *const first = given.a, *const second = given.b, *const third = given.c,
                 *const fourth = given.d, *const ahead = given.ahead;
  const bool streams = given.streams;
  const Vector<R> zero = splat(R{0});
  const Vector<R> one = splat(R{1});
  switch (op) {
    QUOIN_STEP(add, a + b)
    QUOIN_STEP(subtract, a - b)
    QUOIN_STEP(multiply, a * b)
    QUOIN_STEP(divide, a / b)
    QUOIN_STEP(quotient, complex_quotient(a, b, c, load(fourth + i)))
    QUOIN_STEP(negate, a * (zero - one))
    QUOIN_STEP(abs, with_sign(a, one))
    QUOIN_STEP(maximum, maximum(a, b))
    QUOIN_STEP(minimum, minimum(a, b))
    QUOIN_STEP(less, if_less(a, b, one, zero))
    QUOIN_STEP(less_equal, if_less(a, b, one, if_equal(a, b, one, zero)))
    QUOIN_STEP(equal, if_equal(a, b, one, zero))
    QUOIN_STEP(not_equal, if_equal(a, b, zero, one))
    QUOIN_STEP(where, if_less(zero, a, b, c))
    QUOIN_STEP(sign, if_less(a, zero, zero - one, if_less(zero, a, one, a)))
    QUOIN_STEP(sqrt, square_root(a))
    QUOIN_STEP(rsqrt, one / square_root(a))
    QUOIN_STEP(relu, if_less(a, zero, zero, a))
    QUOIN_STEP(gelu, gelu(a))
    QUOIN_STEP(gelu_tanh, activate(a, Activation::gelu_tanh))
    QUOIN_STEP(silu, silu(a))
    QUOIN_STEP(exp, exponential(a))
    QUOIN_STEP(tanh, hyperbolic_tangent(a))
    QUOIN_STEP(sigmoid, logistic(a))
    default:
      break;
  }
  if constexpr (std::is_same_v<R, float>) {
    switch (op) {
      QUOIN_STEP(expm1, if_less(a, splat(20.0F), moderate_expm1(a), exponential(a)))
      QUOIN_STEP(log, logarithm(a, zero))
      QUOIN_STEP(log1p, logarithm_of_one_plus(a))
      QUOIN_STEP(erf, error_function(a))
      QUOIN_STEP(round, nearest_integer(a))
      QUOIN_STEP(floor, nearest_integer(a) - if_less(a, nearest_integer(a), one, zero))
      QUOIN_STEP(ceil, with_sign(nearest_integer(a) + if_less(nearest_integer(a), a, one, zero), a))
      default:
        break;
    }
  }
  return false;
}

#undef QUOIN_STEP

template <class R>
void fill_vectors(R* to, R value, Index count) {
  for (Index i = 0; i < count; i += width<R>) store(to + i, splat(value));
}

/// Loops of a fixed length, on integers, which compilers turn into vectors unasked.
template <class To, class From>
void convert_truths(To* __restrict to, const From* __restrict from, Index count) {
  constexpr Index run = 32;
  Index at = 0;
  for (; at + run <= count; at += run) {
    for (Index i = 0; i < run; ++i)
      to[at + i] = static_cast<To>(static_cast<std::int32_t>(from[at + i]));
  }
  for (; at < count; ++at) to[at] = static_cast<To>(from[at]);
}

/// Likewise. `to` may be either source.
template <class Word>
void select_words(void* to, const std::uint8_t* truths, const void* then, const void* otherwise,
                  Index count) {
  constexpr Index run = 64;
  constexpr Index size = sizeof(Word);
  const auto* const first = static_cast<const char*>(then);
  const auto* const second = static_cast<const char*>(otherwise);
  Index at = 0;
  for (; at + run <= count; at += run) {
    prefetch_run<run * size>(first, at * size + 4096);
    prefetch_run<run * size>(second, at * size + 4096);
    Word chosen[run];
    for (Index i = 0; i < run; ++i) {
      const Word a = load_bits<Word>(first + (at + i) * size);
      const Word b = load_bits<Word>(second + (at + i) * size);
      chosen[i] = truths[at + i] != 0 ? a : b;
    }
    std::memcpy(static_cast<char*>(to) + at * size, chosen, sizeof chosen);
  }
  for (; at < count; ++at)
    store_bits(static_cast<char*>(to) + at * size,
               load_bits<Word>((truths[at] != 0 ? first : second) + at * size));
}
