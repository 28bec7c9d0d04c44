// One thread's part of a product of few rows, which reads b once, where it lies.
#pragma once

#include "quoin/cpu/gemm/blocks.hpp"

namespace quoin::detail::cpu {

template <class In>
struct ThinMultiplier {
  using R = Wide<In>;

  Path path;
  GemmMethod method;
  AddProduct<In> add_by_panels;

  void multiply(const Product<In>& p) const {
    const bool by_rows = method == GemmMethod::by_rows;
    const bool by_panels = method == GemmMethod::by_panels;
    const auto add_product = by_panels ? add_by_panels
                             : by_rows ? QUOIN_CPU_KERNEL(path, add_product_by_rows<In>)
                                       : QUOIN_CPU_KERNEL(path, add_product_by_columns<In>);
    // Going by rows revisits the sums at every step, so they must fit the nearest cache.
    const Index most_columns = by_rows                ? 384 * per_line<R> / p.m
                               : by_panels && p.m > 8 ? 512
                                                      : 4096;
    const Index unit = (by_panels ? 8 : 2) * per_line<R>;
    const Index columns = round_up(even_block(p.n, most_columns, unit), unit);
    const Index depth = even_block(p.k, by_panels && p.m > 4 ? 256 : 4096, per_line<R>);
    const Index sums_size = p.m * padded_row<R>(columns);
    R* const memory = scratch<R>(sums_size + p.m * padded_row<R>(depth));
    const Grid<R> sums{memory, padded_row<R>(columns), 1};
    const Grid<R> a{memory + sums_size, padded_row<R>(depth), 1};
    for (Index j = 0; j < p.n; j += columns) {
      const Index width = std::min(columns, p.n - j);
      std::fill_n(sums.data, sums_size, R{0});
      for (Index at = 0; at < p.k; at += depth) {
        const Index count = std::min(depth, p.k - at);
        if (j == 0 || depth < p.k) {
          QUOIN_CPU_KERNEL(path, copy_grid<R, In>)
          (a.data, a.row_stride, p.a.from(0, at), p.m, count);
        }
        add_product(sums, a, p.b.from(at, j), p.m, width, count);
      }
      QUOIN_CPU_KERNEL(path, finish_rows<In>)(sums, p.m, width, p.epilogue.from(0, j));
    }
  }
};

}  // namespace quoin::detail::cpu
