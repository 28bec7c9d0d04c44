// One tap of a pool or a depthwise convolution, for a grid of results.

/// Only a convolution reads `weight`, which serves every row, and has a stride of 0 or 1.
template <class T>
void add_tap(WindowOperation operation, Grid<Wide<T>> totals, Grid<const T> x, Run<const T> weight,
             Index rows, Index columns) {
  const bool adds = operation != WindowOperation::max_pool;
  const bool weighs = operation == WindowOperation::depthwise;
  const bool shares_factor = !weighs || weight.stride == 0;
  const Vector<T> shared = splat(weighs ? Wide<T>{weight[0]} : 1);
  const Index whole = x.column_stride == 1 ? columns / width<T> * width<T> : 0;
  for (Index i = 0; i < rows; ++i) {
    Wide<T>* const sums = totals.row(i).data;
    const Run<const T> line = x.row(i);
    for (Index j = 0; j < whole; j += width<T>) {
      const Vector<T> total = load(sums + j), value = load(line.data + j);
      const Vector<T> factor = shares_factor ? shared : load(weight.data + j);
      store(sums + j, adds ? multiply_add(value, factor, total) : maximum(total, value));
    }
    for (Index j = whole; j < columns; j += width<T>) {
      const Index left = columns - j;
      const Vector<T> total = load(sums + j), value = load(line.from(j), left);
      const Vector<T> factor = shares_factor ? shared : load(weight.from(j), left);
      const Vector<T> next = adds ? multiply_add(value, factor, total) : maximum(total, value);
      store(sums + j, first_lanes(next, left, total));
    }
  }
}

/// Works on whole vectors.
template <class R>
void divide_by_products(R* totals, const R* each, R shared, Index count) {
  for (Index i = 0; i < count; i += width<R>)
    store(totals + i, load(totals + i) / (load(each + i) * splat(shared)));
}
