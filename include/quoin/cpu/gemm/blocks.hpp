// One thread's part of a product: cuts it into blocks that fit the caches, and feeds the kernels.
#pragma once

#include "quoin/cpu/gemm/schedule.hpp"
#include "quoin/cpu/simd/sets.hpp"

namespace quoin::detail::cpu {

/// Reads an operand that is no grid. A line is a row of `a` or a column of b.
template <class In, class To = Wide<In>>
class Reader {
 public:
  /// Sets to(i, s) to step `at + s` of line `line + i`. `to` is a strip of `a`, or a panel of b.
  virtual void read(Grid<To> to, const In* operand, Index line, Index lines, Index at,
                    Index depth) const = 0;

 protected:
  ~Reader() = default;
};

template <class In>
using AddProduct = void (*)(Grid<Wide<In>> sums, Grid<const Wide<In>> a, Grid<const In> b, Index m,
                            Index n, Index k);

/// What only some products use, given by pointer so that others do not compile it.
template <class In>
struct Extensions {
  const Reader<In>* a = nullptr;  ///< An operand with a reader has strides of 0.
  const Reader<In>* b = nullptr;
  AddProduct<In> add_by_panels = nullptr;
  const Reader<In, In>* narrow_a = nullptr;  ///< For matrix units, which need no widening.
};

template <class In>
struct Product {
  Index m;
  Index n;
  Index k;
  Grid<const In> a;
  Grid<const In> b;
  Epilogue<In> epilogue;
  Index first_row = 0;  ///< In the whole product, as are the next two.
  Index first_column = 0;
  Index first_step = 0;

  Product part(Index i, Index rows, Index j, Index columns) const {
    return {rows,          columns,          k,
            a.from(i, 0),  b.from(0, j),     epilogue.from(i, j),
            first_row + i, first_column + j, first_step};
  }

  /// The plain sums over some of k.
  Product range(Index at, Index steps, Grid<Wide<In>> sums) const {
    return {m,
            n,
            steps,
            a.from(0, at),
            b.from(at, 0),
            {.wide_out = sums},
            first_row,
            first_column,
            first_step + at};
  }
};

template <class R>
TileShape tile_shape(Path path) {
  return {*QUOIN_CPU_KERNEL(path, tile_rows), *QUOIN_CPU_KERNEL(path, tile_columns<R>),
          *QUOIN_CPU_KERNEL(path, width<R>)};
}

/// The size of equal blocks, none over `limit`, that cover `count`.
QUOIN_NOINLINE inline Index even_block(Index count, Index limit, Index unit) {
  return count <= limit ? count : round_up(ceil_div(count, ceil_div(count, limit)), unit);
}

/// A row length that keeps rows aligned, and out of each other's cache sets.
template <class R>
Index padded_row(Index length) {
  return (ceil_div(length, per_line<R>) | 1) * per_line<R>;
}

/// Whether the micro-kernel can sum straight into `out`.
template <class In>
bool sums_in_place(const Product<In>& p) {
  const Grid<const Wide<In>>& c = p.epilogue.wide_c;
  return p.epilogue.out.data == nullptr && p.epilogue.c.data == nullptr &&
         (p.n == 1 ||
          (p.epilogue.wide_out.column_stride == 1 && (c.data == nullptr || c.column_stride == 1)));
}

template <class In>
class TiledMultiplier {
 public:
  TiledMultiplier(Path path, const GemmSchedule& schedule, const Extensions<In>& readers,
                  const Product<In>& whole)
      : path_(path),
        readers_(readers),
        tile_(tile_shape<R>(path)),
        depth_(even_block(whole.k, schedule.block_depth, per_line<R>)),
        columns_(even_block(whole.n,
                            schedule.block_columns * (depth_ * 2 <= schedule.block_depth ? 2 : 1),
                            tile_.columns)),
        in_place_(sums_in_place(whole)),
        rows_(in_place_ || depth_ == whole.k ? whole.m
                                             : even_block(whole.m, max_staged_rows, tile_.rows)),
        packs_a_(
            Narrow<In> || readers.a != nullptr ||
            (whole.a.column_stride != 1 && !is_small(depth_ * magnitude(whole.a.column_stride)))),
        packs_b_(Narrow<In> || readers.b != nullptr ||
                 (whole.b.column_stride != 1 && whole.n > 1) ||
                 !is_small(depth_ * magnitude(whole.b.row_stride))) {
    const Index panel_size = packs_b_ ? depth_ * round_up(columns_, tile_.columns) : 0;
    const Index strip_size = packs_a_ ? strip_rows() * padded_row<R>(depth_) : 0;
    const Index staged_rows = depth_ == whole.k ? strip_rows() : rows_;
    const Index sums_size = in_place_ ? 0 : staged_rows * padded_row<R>(columns_);
    if (panel_size + strip_size + sums_size == 0) return;
    strip_ = scratch<R>(strip_size + sums_size + panel_size);
    sums_ = strip_ + strip_size;
    panels_ = sums_ + sums_size;
  }

  void multiply(const Product<In>& whole) const {
    for (Index i = 0; i < whole.m; i += rows_) {
      for (Index j = 0; j < whole.n; j += columns_) {
        const Product<In> p =
            whole.part(i, std::min(rows_, whole.m - i), j, std::min(columns_, whole.n - j));
        Index at = 0;
        do {
          multiply_block(p, at, std::min(depth_, p.k - at));
          at += depth_;
        } while (at < p.k);
      }
    }
  }

 private:
  using R = Wide<In>;

  /// Bounds the float sums that wait for a 16-bit or strided `out`.
  static constexpr Index max_staged_rows = 768;

  static bool is_small(Index elements) {
    return elements * Index{sizeof(R)} <= small_operand_bytes;
  }

  /// Whole tiles, and on x86 whole cache lines of a transposed `a`.
  Index strip_rows() const { return tile_.rows * 8; }

  QUOIN_NOINLINE void multiply_block(const Product<In>& p, Index at, Index depth) const {
    TileProduct<R> tiles{};
    tiles.n = p.n;
    tiles.k = depth;
    if (packs_b_) {
      pack_b(p, at, depth);
      tiles.b = panels_;
      tiles.b_row_stride = tile_.columns;
      tiles.panel_stride = tile_.columns * depth;
    } else if constexpr (!Narrow<In>) {
      tiles.b = p.b.from(at, 0).data;
      tiles.b_row_stride = p.b.row_stride;
      tiles.panel_stride = tile_.columns;
    }
    Lookahead next_strip;
    if (packs_b_ && p.k >= 128) tiles.lookahead = &next_strip;
    const Index steps = strip_rows() / tile_.rows * std::max<Index>(p.n / tile_.columns, 1);
    for (Index i = 0; i < p.m; i += strip_rows()) {
      tiles.m = std::min(strip_rows(), p.m - i);
      const Index next_rows = std::min(strip_rows(), p.m - i - tiles.m);
      next_strip = next_rows > 0
                       ? Lookahead::over(p.a.from(i + tiles.m, at), next_rows, depth, steps)
                       : Lookahead{};
      const Product<In> strip = p.part(i, tiles.m, 0, p.n);
      tiles.a = strip_of_a(strip, at, depth);
      multiply_strip(tiles, strip, depth == p.k ? 0 : i, at);
    }
  }

  void pack_b(const Product<In>& p, Index at, Index depth) const {
    if (readers_.b == nullptr)
      return QUOIN_CPU_KERNEL(path_, pack_panels<In>)(panels_, p.b.from(at, 0), depth, p.n);
    for (Index j = 0; j < p.n; j += tile_.columns) {
      readers_.b->read({panels_ + j * depth, 1, tile_.columns}, p.b.data, p.first_column + j,
                       std::min(tile_.columns, p.n - j), p.first_step + at, depth);
    }
  }

  Grid<const R> strip_of_a(const Product<In>& p, Index at, Index depth) const {
    if constexpr (!Narrow<In>) {
      if (!packs_a_) return p.a.from(0, at);
    }
    const Grid<R> strip{strip_, padded_row<R>(depth), 1};
    if (readers_.a != nullptr) {
      readers_.a->read(strip, p.a.data, p.first_row, p.m, p.first_step + at, depth);
    } else {
      QUOIN_CPU_KERNEL(path_, copy_grid<R, In>)
      (strip_, strip.row_stride, p.a.from(0, at), p.m, depth);
    }
    return strip;
  }

  void multiply_strip(TileProduct<R>& tiles, const Product<In>& p, Index staged_row,
                      Index at) const {
    Epilogue<In> epilogue = p.epilogue;
    tiles.alpha = tiles.beta = 1;
    tiles.addend = nullptr;
    if (!in_place_) {
      tiles.out_row_stride = padded_row<R>(columns_);
      tiles.out = sums_ + staged_row * tiles.out_row_stride;
    } else {
      tiles.out = epilogue.wide_out.data;
      tiles.out_row_stride = epilogue.wide_out.row_stride;
      tiles.addend = epilogue.wide_c.data;
      tiles.addend_row_stride = epilogue.wide_c.row_stride;
      tiles.alpha = epilogue.alpha;
      if (at == 0) tiles.beta = epilogue.beta;
      epilogue = {.wide_out = epilogue.wide_out, .activation = epilogue.activation};
    }
    if (at > 0) {
      tiles.addend = tiles.out;
      tiles.addend_row_stride = tiles.out_row_stride;
    }
    QUOIN_CPU_KERNEL(path_, multiply_tiles<R>)(tiles);
    if (at + tiles.k == p.k && (!in_place_ || epilogue.activation != Activation::none)) {
      QUOIN_CPU_KERNEL(path_, finish_rows<In>)
      ({tiles.out, tiles.out_row_stride, 1}, p.m, p.n, epilogue);
    }
  }

  Path path_;
  Extensions<In> readers_;
  TileShape tile_;
  Index depth_;
  Index columns_;
  bool in_place_;
  Index rows_;
  bool packs_a_;
  bool packs_b_;
  R* strip_ = nullptr;
  R* sums_ = nullptr;
  R* panels_ = nullptr;
};

}  // namespace quoin::detail::cpu
