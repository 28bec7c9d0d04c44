// One tap of a pool or a depthwise convolution, for a run of results.

/// Only a convolution reads `weight`, which may have a stride of 0.
template <class T>
void add_tap(WindowOperation operation, Wide<T>* totals, Run<const T> x, Run<const T> weight,
             Index count) {
  const bool weighs = operation == WindowOperation::depthwise;
  const Vector<T> shared = splat(weighs ? Wide<T>{weight[0]} : 1);
  for (Index i = 0; i < count; i += width<T>) {
    const Vector<T> total = load(totals + i);
    const Vector<T> value = load(x.from(i), count - i);
    const Vector<T> factor =
        weighs && weight.stride != 0 ? load(weight.from(i), count - i) : shared;
    const Vector<T> next = operation == WindowOperation::max_pool
                               ? maximum(total, value)
                               : multiply_add(value, factor, total);
    store(totals + i, first_lanes(next, count - i, total));
  }
}
