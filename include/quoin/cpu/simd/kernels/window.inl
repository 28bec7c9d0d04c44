// One tap of a pool or a depthwise convolution, for a grid of results.

/// Only a convolution reads `weight`, which serves every row, and may have a stride of 0.
template <class T>
void add_tap(WindowOperation operation, Grid<Wide<T>> totals, Grid<const T> x, Run<const T> weight,
             Index rows, Index columns) {
  const bool weighs = operation == WindowOperation::depthwise;
  for (Index j = 0; j < columns; j += width<T>) {
    const Index left = columns - j;
    const Vector<T> factor = !weighs              ? splat(Wide<T>{1})
                             : weight.stride == 0 ? splat(Wide<T>{weight[0]})
                                                  : load(weight.from(j), left);
    for (Index i = 0; i < rows; ++i) {
      Wide<T>* const place = totals.row(i).data + j;
      const Vector<T> total = load(place);
      const Vector<T> value = load(x.row(i).from(j), left);
      const Vector<T> next = operation == WindowOperation::max_pool
                                 ? maximum(total, value)
                                 : multiply_add(value, factor, total);
      store(place, first_lanes(next, left, total));
    }
  }
}

/// Works on whole vectors.
template <class R>
void divide_by_products(R* totals, const R* each, R shared, Index count) {
  for (Index i = 0; i < count; i += width<R>)
    store(totals + i, load(totals + i) / (load(each + i) * splat(shared)));
}
