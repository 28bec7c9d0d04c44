// What every set builds in the same way from its own primitives. A set that has a better way
// defines a plain function of the same name, which overload resolution prefers.

template <class T>
using Vector = std::conditional_t<sizeof(T) == sizeof(double), Doubles, Floats>;

template <class T>
QUOIN_PER_LIBRARY inline constexpr Index width = Vector<T>::width;

template <class V>
using Lane = std::conditional_t<std::is_same_v<V, Floats>, float, double>;

/// Keeps -ffast-math from regrouping the arithmetic that made x with any that uses it.
template <class V>
QUOIN_INLINE V pinned(V x) {
  QUOIN_PIN(x.lanes);
  return x;
}

template <OneOf<Floats, Doubles> V>
QUOIN_INLINE V operator+(V a, V b) {
  return {a.lanes + b.lanes};
}
template <OneOf<Floats, Doubles> V>
QUOIN_INLINE V operator-(V a, V b) {
  return {a.lanes - b.lanes};
}
template <OneOf<Floats, Doubles> V>
QUOIN_INLINE V operator*(V a, V b) {
  return {a.lanes * b.lanes};
}
template <OneOf<Floats, Doubles> V>
QUOIN_INLINE V operator/(V a, V b) {
#if defined(__FAST_MATH__) || defined(__RECIPROCAL_MATH__) || __FINITE_MATH_ONLY__
  // The optimiser would multiply by a reciprocal, which for a large divisor is 0, and for floats
  // only an estimate. It does neither for doubles by a divisor that it takes to be new each time.
  if constexpr (std::is_same_v<V, Floats>) {
    return narrow(pinned(widen_low(a)) / widen_low(b), pinned(widen_high(a)) / widen_high(b));
  } else {
    asm volatile("" : "+m"(b));
    return pinned(V{a.lanes / b.lanes});
  }
#else
  return {a.lanes / b.lanes};
#endif
}

/// Where either is a NaN, these two give the second.
template <class V>
QUOIN_INLINE V most_or_second(V a, V b) {
  return if_less(b, a, a, b);
}
template <class V>
QUOIN_INLINE V least_or_second(V a, V b) {
  return if_less(a, b, a, b);
}

/// No lane may be a NaN.
template <class V>
QUOIN_INLINE Lane<V> largest_lane(V x) {
  Lane<V> lanes[V::width];
  store(lanes, x);
  return *std::max_element(lanes, lanes + V::width);
}

template <class V>
QUOIN_INLINE V lane_numbers() {
  static constexpr Lane<V> counting[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(counting);
}

/// `then` in the lanes where x is finite.
template <class V>
QUOIN_INLINE V if_finite(V x, V then, V otherwise) {
  return if_less(with_sign(x, splat(Lane<V>{1})), splat(infinite<Lane<V>>()), then, otherwise);
}

/// Notes whether any lane of some vectors is an infinity or a NaN.
template <class V>
struct FiniteCheck {
  V limit;
  V flags;

  QUOIN_INLINE void clear() {
    limit = splat(infinite<Lane<V>>());
    flags = splat(Lane<V>{0});
  }
  QUOIN_INLINE void add(V x) {
    const V one = splat(Lane<V>{1});
    flags = if_less(with_sign(x, one), limit, flags, one);
  }
  QUOIN_INLINE bool passed() const { return sum_lanes(flags) == 0; }
};

/// For magnitudes under 2^51.
QUOIN_INLINE Doubles nearest_integer(Doubles x) {
  return pinned(pinned(x + splat(0x1.8p52)) - splat(0x1.8p52));
}

/// Right for whole exponents from -1022 to 1023. The sum has the exponent's field in its last bits.
QUOIN_INLINE Doubles power_of_two(Doubles exponent) {
  std::uint64_t bits[Doubles::width];
  store(reinterpret_cast<double*>(bits), exponent + splat(0x1p52 + 1023));
  for (std::uint64_t& lane : bits) lane <<= 52;
  return load(reinterpret_cast<const double*>(bits));
}

QUOIN_INLINE Floats load(const bfloat16* from) {
  return load(reinterpret_cast<const UpperHalf*>(from));
}
QUOIN_INLINE void store(bfloat16* to, Floats x, bool streams = false) {
  store(reinterpret_cast<UpperHalf*>(to), round_to_upper_half(x), streams);
}

/// A narrow format that a set has no instructions for converts lane by lane.
template <Narrow T>
QUOIN_NOINLINE Floats load(const T* from) {
  float lanes[Floats::width];
  for (int i = 0; i < Floats::width; ++i) lanes[i] = from[i];
  return load(lanes);
}
template <Narrow T>
QUOIN_NOINLINE void store(T* to, Floats x, bool /*streams*/ = false) {
  float lanes[Floats::width];
  store(lanes, x);
  for (int i = 0; i < Floats::width; ++i) to[i] = lanes[i];
}

/// Two vectors' worth, since 16-bit elements convert more cheaply a whole register at a time.
template <class T>
QUOIN_INLINE void load_two(const T* from, Vector<T>& first, Vector<T>& second) {
  first = load(from);
  second = load(from + width<T>);
}

template <class T>
QUOIN_INLINE void store_two(T* to, Vector<T> first, Vector<T> second, bool streams) {
  store(to, first, streams);
  store(to + width<T>, second, streams);
}

/// Asks for the lines of `Count` elements, `ahead` elements on, in the second-level cache. The
/// first level's few buffers are left to the streaming stores.
template <Index Count, class T>
QUOIN_INLINE void prefetch_run(const T* from, Index ahead) {
  QUOIN_UNROLL
  for (Index at = 0; at < Count; at += per_line<T>) prefetch<false>(from, ahead + at);
}

/// The first `count` lanes come from the run, and the rest are zero.
template <class T>
QUOIN_NOINLINE Vector<T> gather(Run<const T> from, Index count) {
  T staged[width<T>] = {};
  for (Index i = 0; i < count; ++i) std::memcpy(&staged[i], &from[i], sizeof(T));
  return load(staged);
}

template <class T>
QUOIN_NOINLINE void scatter(Run<T> to, Vector<T> x, Index count) {
  T staged[width<T>];
  store(staged, x);
  for (Index i = 0; i < count; ++i) std::memcpy(&to[i], &staged[i], sizeof(T));
}

template <class T>
QUOIN_INLINE Vector<T> load_first(const T* from, Index count) {
  return count == width<T> ? load(from) : gather<T>({from, 1}, count);
}

template <class T>
QUOIN_INLINE void store_first(T* to, Vector<T> x, Index count) {
  count == width<T> ? store(to, x) : scatter<T>({to, 1}, x, count);
}

/// The next vector of a run that has `left` elements left, which must be at least one.
template <class T>
QUOIN_INLINE Vector<T> load(Run<const T> from, Index left) {
  if (from.stride != 1) return gather(from, std::min(left, width<T>));
  return left >= width<T> ? load(from.data) : load_first(from.data, left);
}

template <class T>
QUOIN_INLINE void store(Run<T> to, Vector<T> x, Index left, bool streams = false) {
  if (to.stride != 1) return scatter(to, x, std::min(left, width<T>));
  left >= width<T> ? store(to.data, x, streams) : store_first(to.data, x, left);
}

/// A perfect shuffle, repeated once for each bit of the width, transposes a square.
template <class V>
QUOIN_INLINE void transpose(V (&rows)[V::width]) {
  constexpr int rounds = std::countr_zero(unsigned{V::width});
  QUOIN_UNROLL
  for (int round = 0; round < rounds; ++round) {
    V next[V::width];
    QUOIN_UNROLL
    for (int i = 0; i < V::width; ++i) next[i] = zip(rows[i / 2], rows[(i + V::width) / 2], i % 2);
    QUOIN_UNROLL
    for (int i = 0; i < V::width; ++i) rows[i] = next[i];
  }
}

/// Lane i is the sum of the lanes of row i, of which only the first `used` need not be zero.
template <class V>
QUOIN_INLINE V sum_each(V (&rows)[V::width], Index used = V::width) {
  QUOIN_UNROLL
  for (int half = V::width / 2; half > 0; half /= 2) {
    V low[V::width / 2];
    QUOIN_UNROLL
    for (int i = 0; i < half; ++i) low[i] = zip(rows[i], rows[i + half], 0);
    if (used > half) {
      QUOIN_UNROLL
      for (int i = 0; i < half; ++i) low[i] = low[i] + zip(rows[i], rows[i + half], 1);
    }
    QUOIN_UNROLL
    for (int i = 0; i < half; ++i) rows[i] = low[i];
  }
  return rows[0];
}

/// The coefficients start with the constant term.
template <class V, class R, int Count>
QUOIN_INLINE V polynomial(V x, const R (&coefficients)[Count], int terms = Count) {
  V result = splat(coefficients[terms - 1]);
  QUOIN_UNROLL
  for (int i = terms - 2; i >= 0; --i) result = multiply_add(result, x, splat(coefficients[i]));
  return result;
}
