// Every element-wise operation, over one run.

/// As load(), but quick for a stride of 0 too.
template <class T>
QUOIN_INLINE Vector<T> load_or_repeat(Run<const T> from, Index left) {
  return from.stride == 0 ? splat(static_cast<Wide<T>>(from[0])) : load(from, left);
}

template <class V>
QUOIN_INLINE V combine(V a, V b, MapOperation operation, Activation activation) {
  if (operation == MapOperation::add) return a + b;
  if (operation == MapOperation::subtract) return a - b;
  if (operation == MapOperation::multiply) return a * b;
  if (operation == MapOperation::divide) return a / b;
  const V activated = activate(a, activation);
  return operation == MapOperation::gate ? activated * b : activated;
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
    for (; i + width<T> <= count; i += width<T>) {
      prefetch<false>(a.data, i + 32 * per_line<T>);
      prefetch<false>(b.data, i + 32 * per_line<T>);
      store(out.data + i, combine(load(a.data + i), load(b.data + i), operation, activation),
            streams);
    }
  }
  for (; i < count; i += width<T>) {
    const Vector<T> x = combine(load_or_repeat(a.from(i), count - i),
                                load_or_repeat(b.from(i), count - i), operation, activation);
    store(out.from(i), x, count - i);
  }
}
