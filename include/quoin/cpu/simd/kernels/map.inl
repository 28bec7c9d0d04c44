// Every element-wise operation, over one run.

/// As load(), but quick for a stride of 0 too.
template <class T>
QUOIN_INLINE Vector<T> load_or_repeat(Run<const T> from, Index left) {
  return from.stride == 0 ? splat(static_cast<Wide<T>>(from[0])) : load(from, left);
}

template <class V>
QUOIN_INLINE V combine(V a, V b, MapOperation operation, Activation activation,
                       bool is_swiglu = false) {
  if (is_swiglu) return silu(a) * b;
  if (operation == MapOperation::add) return a + b;
  if (operation == MapOperation::subtract) return a - b;
  if (operation == MapOperation::multiply) return a * b;
  if (operation == MapOperation::divide) return a / b;
  const V activated = activate(a, activation);
  return operation == MapOperation::gate ? activated * b : activated;
}

/// Returns the count of elements that it did.
template <class T>
QUOIN_INLINE Index map_whole_vectors(T* out, const T* a, const T* b, Index count,
                                     MapOperation operation, Activation activation, bool is_swiglu,
                                     bool streams) {
  Index i = 0;
  for (; i + 2 * width<T> <= count; i += 2 * width<T>) {
    prefetch_run<2 * width<T>>(a, i + 32 * per_line<T>);
    prefetch_run<2 * width<T>>(b, i + 32 * per_line<T>);
    Vector<T> x[2];
    Vector<T> y[2];
    load_two(a + i, x[0], x[1]);
    load_two(b + i, y[0], y[1]);
    store_two(out + i, combine(x[0], y[0], operation, activation, is_swiglu),
              combine(x[1], y[1], operation, activation, is_swiglu), streams);
  }
  return i;
}

template <class T>
void map_run(Run<T> out, Run<const T> a, Run<const T> b, Index count, MapOperation operation,
             Activation activation, bool may_stream) {
  if (operation == MapOperation::slope) {
    for (Index i = 0; i < count; ++i) out[i] = convert<T>(slope_at(a[i], activation) * b[i]);
    return;
  }
  Index i = 0;
  if (out.stride == 1 && a.stride == 1 && b.stride == 1) {
    const bool streams = may_stream && out.fills_lines(count);
    // Inlined, swiglu's long chains of steps lie side by side, and overlap.
    i = operation == MapOperation::gate && activation == Activation::silu
            ? map_whole_vectors(out.data, a.data, b.data, count, operation, activation, true,
                                streams)
            : map_whole_vectors(out.data, a.data, b.data, count, operation, activation, false,
                                streams);
  }
  for (; i < count; i += width<T>) {
    const Vector<T> x = combine(load_or_repeat(a.from(i), count - i),
                                load_or_repeat(b.from(i), count - i), operation, activation);
    store(out.from(i), x, count - i);
  }
}
