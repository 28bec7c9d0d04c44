// One step of a formula over a block of values, and the folding of a block into totals.

template <class V>
QUOIN_INLINE V maximum(V a, V b) {
  return if_equal(a, a, most_or_second(a, b), a);
}

template <class V>
QUOIN_INLINE V minimum(V a, V b) {
  return if_equal(a, a, least_or_second(a, b), a);
}

#define QUOIN_STEP(name, ...)                                                      \
  case Op::name:                                                                   \
    for (Index i = 0; i < count; i += width<R>) {                                  \
      [[maybe_unused]] const Vector<R> a = load(step.a + i), b = load(step.b + i), \
                                       c = load(step.c + i);                       \
      prefetch<false>(step.ahead, i);                                              \
      store(step.to + i, __VA_ARGS__, step.streams);                               \
    }                                                                              \
    return true;

/// Works on whole vectors. Returns false for an operation that has no vector form.
template <class R>
bool step_on_vectors(Op op, BlockStep<R> step, Index count) {
  const Vector<R> zero = splat(R{0});
  const Vector<R> one = splat(R{1});
  switch (op) {
    QUOIN_STEP(add, a + b)
    QUOIN_STEP(subtract, a - b)
    QUOIN_STEP(multiply, a * b)
    QUOIN_STEP(divide, a / b)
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
    QUOIN_STEP(gelu, activate(a, Activation::gelu))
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

template <class V>
QUOIN_INLINE V folded(Fold fold, V a, V b) {
  return fold == Fold::sum       ? pinned(a + b)
         : fold == Fold::product ? a * b
         : fold == Fold::largest ? maximum(a, b)
                                 : minimum(a, b);
}

/// A sum of floats loses nothing that shows by being in double; one of doubles is compensated.
template <bool Compensates>
QUOIN_INLINE void fold_vector(Fold fold, double* totals, double* errors, Doubles term) {
  const Doubles before = load(totals);
  const Doubles after = folded(fold, before, term);
  store(totals, after);
  if (!Compensates || fold != Fold::sum) return;
  const Doubles taken = pinned(after - before);
  store(errors,
        load(errors) + pinned(pinned(before - pinned(after - taken)) + pinned(term - taken)));
}

/// Folds each of `rows` rows of `count` values into as many totals, and meanwhile fetches what lies
/// `ahead` of them. Returns how many of each row it did, which is whole vectors.
template <class R>
Index fold_vectors(Fold fold, double* totals, double* errors, const R* const* rows, Index row_count,
                   Index count, Index ahead) {
  const Index whole = count / width<R> * width<R>;
  for (Index r = 0; r < row_count;) {
    // Four rows are first folded in pairs, which is quicker, and loses one bit at most.
    const bool takes_four = r + 4 <= row_count && fold != Fold::product;
    const R* const own[4] = {rows[r], rows[r + takes_four], rows[r + 2 * takes_four],
                             rows[r + 3 * takes_four]};
    for (Index i = 0; i < whole; i += width<R>) {
      Vector<R> x = load(own[0] + i);
      QUOIN_UNROLL
      for (const R* const row : own) prefetch<false>(row, i + ahead);
      if (takes_four)
        x = folded(fold, folded(fold, x, load(own[1] + i)),
                   folded(fold, load(own[2] + i), load(own[3] + i)));
      if constexpr (std::is_same_v<R, float>) {
        fold_vector<false>(fold, totals + i, errors, widen_low(x));
        fold_vector<false>(fold, totals + i + Doubles::width, errors, widen_high(x));
      } else {
        fold_vector<true>(fold, totals + i, errors + i, x);
      }
    }
    r += takes_four ? 4 : 1;
  }
  return whole;
}
