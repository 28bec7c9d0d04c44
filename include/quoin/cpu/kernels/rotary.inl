// The cosines and sines of a position, and the turning of heads by them.

struct CosSin {
  Doubles cos;
  Doubles sin;
};

/// Taylor series at half the angle, where they converge fast, and then the double-angle rule.
template <int Terms>
QUOIN_INLINE CosSin cos_sin_of_double(Doubles half_angle) {
  constexpr double cos_series[] = {1.0,
                                   -1 / 2.0,
                                   1 / 24.0,
                                   -1 / 720.0,
                                   1 / 40320.0,
                                   -1 / 3628800.0,
                                   1 / 479001600.0,
                                   -1 / 87178291200.0,
                                   1 / 20922789888000.0,
                                   -1 / 6402373705728000.0,
                                   1 / 2432902008176640000.0};
  constexpr double sin_series[] = {1.0,
                                   -1 / 6.0,
                                   1 / 120.0,
                                   -1 / 5040.0,
                                   1 / 362880.0,
                                   -1 / 39916800.0,
                                   1 / 6227020800.0,
                                   -1 / 1307674368000.0,
                                   1 / 355687428096000.0,
                                   -1 / 121645100408832000.0,
                                   1 / 51090942171709440000.0};
  const Doubles square = half_angle * half_angle;
  const Doubles cos = polynomial(square, cos_series, Terms);
  const Doubles sin = polynomial(square, sin_series, Terms) * half_angle;
  return {(cos - sin) * (cos + sin), (sin + sin) * cos};
}

/// `rates` is as turn_rates() gives it.
template <class R>
void fill_angles(R* cos, R* sin, const std::uint64_t* rates, Index pairs, Index position,
                 double gain) {
  constexpr Index batch = 64;
  constexpr int terms = sizeof(R) == sizeof(float) ? 8 : 11;
  double phases[batch] = {};
  for (Index begin = 0; begin < pairs; begin += batch) {
    const Index count = std::min(batch, pairs - begin);
    for (Index i = 0; i < count; ++i) {
      phases[i] = static_cast<double>(
          static_cast<Index>(rates[begin + i] * static_cast<std::uint64_t>(position)));
    }
    for (Index i = 0; i < count; i += width<R>) {
      const Doubles to_half_angle = splat(3.141592653589793 * 0x1p-64);
      const Doubles scale = splat(gain);
      const CosSin low = cos_sin_of_double<terms>(load(phases + i) * to_half_angle);
      const Run<R> cos_at{cos + begin + i, 1};
      const Run<R> sin_at{sin + begin + i, 1};
      if constexpr (std::is_same_v<R, double>) {
        store(cos_at, low.cos * scale, count - i);
        store(sin_at, low.sin * scale, count - i);
      } else {
        const CosSin high =
            cos_sin_of_double<terms>(load(phases + i + Doubles::width) * to_half_angle);
        store(cos_at, narrow(low.cos * scale, high.cos * scale), count - i);
        store(sin_at, narrow(low.sin * scale, high.sin * scale), count - i);
      }
    }
  }
}

/// `Whole` promises contiguous heads of whole vectors, which lets the checks fold away.
template <bool Whole, class T>
QUOIN_INLINE void turn_head(const HeadRun<T>& run, Index head, Index ahead) {
  using V = Vector<T>;
  const Run<T> out{run.out.row(head).data, Whole ? 1 : run.out.column_stride};
  const Run<const T> x{run.x.row(head).data, Whole ? 1 : run.x.column_stride};
  const Run<const Wide<T>> cos{run.cos + head * run.table_stride, 1};
  const Run<const Wide<T>> sin{run.sin + head * run.table_stride, 1};
  const bool streams =
      Whole && run.streams && out.fills_lines(run.pairs) && out.fills_lines(run.head_size);
  if (run.interleaved) {
    for (Index i = 0; i < 2 * run.pairs; i += width<T>) {
      const Index left = Whole ? width<T> : 2 * run.pairs - i;
      prefetch(x.data, ahead + i);
      const V values = load(x.from(i), left);
      const V crossed = swap_neighbours(values) * load(sin.from(i), left);
      store(out.from(i), multiply_add(values, load(cos.from(i), left), crossed), left, streams);
    }
  } else {
    for (Index i = 0; i < run.pairs; i += width<T>) {
      const Index left = Whole ? width<T> : run.pairs - i;
      prefetch(x.data, ahead + 2 * i);
      prefetch(x.data, ahead + 2 * i + width<T>);
      const V a = load(x.from(i), left);
      const V b = load(x.from(run.pairs + i), left);
      const V c = load(cos.from(i), left);
      const V s = load(sin.from(i), left);
      store(out.from(i), a * c - b * s, left, streams);
      store(out.from(run.pairs + i), multiply_add(a, s, b * c), left, streams);
    }
  }
  if (out.data == x.data) return;
  const Index rest = run.head_size - 2 * run.pairs;
  if (rest > 0 && streams) {
    stream_bytes(&out[2 * run.pairs], &x[2 * run.pairs], rest * Index{sizeof(T)});
  } else {
    for (Index i = 2 * run.pairs; i < run.head_size; ++i) out[i] = x[i];
  }
}

template <class T>
void turn_heads(const HeadRun<T>& heads) {
  const HeadRun<T> run = heads;
  const bool whole =
      run.out.column_stride == 1 && run.x.column_stride == 1 && run.pairs % width<T> == 0;
  const Index ahead = (32 * per_line<T> / run.head_size + 1) * run.x.row_stride;
  for (Index head = 0; head < run.heads; ++head) {
    whole ? turn_head<true>(run, head, ahead) : turn_head<false>(run, head, ahead);
  }
}
