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

/// Heads of any size and stride.
template <class T>
void turn_any_head(Run<T> out, Run<const T> x, const Wide<T>* cos, const Wide<T>* sin, Index pairs,
                   bool interleaved) {
  const Index count = interleaved ? 2 * pairs : pairs;
  for (Index i = 0; i < count; i += width<T>) {
    const Vector<T> a = load(x.from(i), count - i);
    const Vector<T> c = load_first(cos + i, std::min(width<T>, count - i));
    const Vector<T> s = load_first(sin + i, std::min(width<T>, count - i));
    if (interleaved) {
      store(out.from(i), multiply_add(a, c, swap_neighbours(a) * s), count - i);
    } else {
      const Vector<T> b = load(x.from(pairs + i), count - i);
      store(out.from(i), a * c - b * s, count - i);
      store(out.from(pairs + i), multiply_add(a, s, b * c), count - i);
    }
  }
}

/// Contiguous heads, in which the pairs fill an even count of vectors.
template <class T>
QUOIN_INLINE void turn_whole_head(T* out, const T* x, const Wide<T>* cos, const Wide<T>* sin,
                                  Index pairs, bool interleaved, Index ahead, bool streams) {
  constexpr Index lanes = width<T>;
  Vector<T> a[2];
  Vector<T> b[2];
  for (Index i = 0; interleaved && i < 2 * pairs; i += 2 * lanes) {
    prefetch_run<2 * lanes>(x, ahead + i);
    load_two(x + i, a[0], a[1]);
    store_two(
        out + i, multiply_add(a[0], load(cos + i), swap_neighbours(a[0]) * load(sin + i)),
        multiply_add(a[1], load(cos + i + lanes), swap_neighbours(a[1]) * load(sin + i + lanes)),
        streams);
  }
  for (Index i = 0; !interleaved && i < pairs; i += 2 * lanes) {
    prefetch_run<4 * lanes>(x, ahead + 2 * i);
    load_two(x + i, a[0], a[1]);
    load_two(x + pairs + i, b[0], b[1]);
    const Vector<T> c[2] = {load(cos + i), load(cos + i + lanes)};
    const Vector<T> s[2] = {load(sin + i), load(sin + i + lanes)};
    store_two(out + i, a[0] * c[0] - b[0] * s[0], a[1] * c[1] - b[1] * s[1], streams);
    store_two(out + pairs + i, multiply_add(a[0], s[0], b[0] * c[0]),
              multiply_add(a[1], s[1], b[1] * c[1]), streams);
  }
}

template <class T>
void turn_heads(const HeadRun<T>& heads) {
  const HeadRun<T> run = heads;
  const bool whole =
      run.out.column_stride == 1 && run.x.column_stride == 1 && run.pairs % (2 * width<T>) == 0;
  const bool streams = whole && run.streams &&
                       run.out.row(0).fills_lines(run.pairs | run.head_size | run.out.row_stride);
  const Index turned = 2 * run.pairs;
  const Index ahead = (64 * per_line<T> / run.head_size + 1) * run.x.row_stride;
  for (Index head = 0; head < run.heads; ++head) {
    const Run<T> out = run.out.row(head);
    const Run<const T> x = run.x.row(head);
    const Index row = head * run.table_stride;
    if (whole) {
      turn_whole_head(out.data, x.data, run.cos + row, run.sin + row, run.pairs, run.interleaved,
                      ahead, streams);
    } else {
      turn_any_head(out, x, run.cos + row, run.sin + row, run.pairs, run.interleaved);
    }
    if (out.data == x.data || turned == run.head_size) continue;
    if (streams) {
      copy_bytes(&out[turned], &x[turned], (run.head_size - turned) * Index{sizeof(T)}, true);
    } else {
      for (Index i = turned; i < run.head_size; ++i) out[i] = x[i];
    }
  }
}
