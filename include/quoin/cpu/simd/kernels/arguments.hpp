// The types that the kernels of every instruction set share, and the headers they need.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "quoin/cpu/backend.hpp"
#include "quoin/cpu/runtime/context.hpp"
#include "quoin/cpu/simd/kernels/square_sum.hpp"

namespace quoin::detail::cpu {

/// Any 16 bits, which ride in the upper half of a float lane and come back unchanged.
struct UpperHalf {
  std::uint16_t bits;
};

template <class Value>
QUOIN_INLINE Value load_bits(const void* from) {
  Value value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class Value>
QUOIN_INLINE void store_bits(void* to, const Value& value) {
  std::memcpy(to, &value, sizeof value);
}

/// An address that need not exist, and is only for prefetching.
template <class T>
QUOIN_INLINE const T* beyond(const T* base, Index offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave an array
  return reinterpret_cast<const T*>(reinterpret_cast<std::intptr_t>(base) +
                                    offset * Index{sizeof(T)});
}

/// Asks for the line `offset` elements past `base`, in the nearest cache or in the next.
template <bool Nearest = true, class T>
QUOIN_INLINE void prefetch([[maybe_unused]] const T* base, [[maybe_unused]] Index offset) {
#if defined(__GNUC__)
  __builtin_prefetch(beyond(base, offset), 0, Nearest ? 3 : 2);
#endif
}

template <class T>
QUOIN_PER_LIBRARY inline constexpr Index per_line = cache_line / Index{sizeof(T)};

/// Evenly spaced elements.
template <class T>
struct Run {
  T* data;
  Index stride;

  T& operator[](Index i) const { return data[i * stride]; }
  Run from(Index i) const { return {data + i * stride, stride}; }

  /// Whether the first `count` elements are exactly some cache lines, as streaming stores need.
  bool fills_lines(Index count) const {
    return stride == 1 && reinterpret_cast<std::intptr_t>(data) % cache_line == 0 &&
           count % per_line<T> == 0;
  }
};

template <class T>
struct Grid {
  T* data;
  Index row_stride;
  Index column_stride;

  Run<T> row(Index i) const { return {data + i * row_stride, column_stride}; }
  Grid from(Index i, Index j) const {
    return {data + i * row_stride + j * column_stride, row_stride, column_stride};
  }
  Grid transposed() const { return {data, column_stride, row_stride}; }
  operator Grid<const T>() const { return {data, row_stride, column_stride}; }
};

/// Memory that will be needed next, to be fetched a few lines at a time between tiles.
struct Lookahead {
  const char* base = nullptr;
  Index run_stride = 0;  ///< All in bytes.
  Index run_length = 0;
  Index runs = 0;
  Index lines_per_step = 0;
  Index run = 0;
  Index at = 0;

  /// Covers a grid that is contiguous one way or the other in so many steps.
  template <class T>
  QUOIN_NOINLINE static Lookahead over(Grid<const T> grid, Index rows, Index columns, Index steps) {
    if (grid.column_stride != 1 && grid.row_stride != 1) return {};
    if (grid.column_stride != 1) {
      grid = grid.transposed();
      std::swap(rows, columns);
    }
    constexpr Index size = sizeof(T);
    const Index lines = columns / per_line<T> + 1;
    return {reinterpret_cast<const char*>(grid.data), grid.row_stride * size, lines * cache_line,
            rows, ceil_div(lines * rows, steps)};
  }

  QUOIN_INLINE void step() {
    for (Index i = 0; i < lines_per_step && run < runs; ++i) {
      prefetch<false>(base, run * run_stride + at);
      at += cache_line;
      if (at == run_length) {
        at = 0;
        ++run;
      }
    }
  }
};

/// out = alpha * a @ b + beta * addend. Rows of `out`, `addend` and `b` are contiguous, though b's
/// may be cut into panels, one tile wide and `panel_stride` apart.
template <class R>
struct TileProduct {
  Index m;
  Index n;
  Index k;
  Grid<const R> a;
  const R* b;
  Index b_row_stride;
  Index panel_stride;
  R* out;
  Index out_row_stride;
  const R* addend;  ///< May be null, or `out`.
  Index addend_row_stride;
  R alpha;
  R beta;
  Lookahead* lookahead;  ///< Null where all is likely to be in cache.
};

/// out[i] = alpha * (row i of the matrices, taken in turn) . (that matrix's vector). Rows and
/// vectors are contiguous.
template <class R>
struct VectorProducts {
  Run<R> out;
  Index count;  ///< Of rows, in all.
  Index m;
  Index k;
  const R* a;
  Index row_stride;
  Index matrix_stride;
  const R* b;
  Index vector_stride;
  R alpha;
};

/// Where a product's sums go, and what is done to them on the way. Of `out` and `wide_out`, one has
/// data; of the two forms of c, at most one. Only a narrow type uses the first of each.
template <class In>
struct Epilogue {
  Grid<In> out = {};
  Grid<Wide<In>> wide_out = {};
  Wide<In> alpha = 1;
  Wide<In> beta = 0;
  Activation activation = Activation::none;
  Grid<const In> c = {};
  Grid<const Wide<In>> wide_c = {};

  Epilogue from(Index i, Index j) const {
    return {Narrow<In> ? out.from(i, j) : out, wide_out.from(i, j), alpha, beta, activation,
            Narrow<In> ? c.from(i, j) : c,     wide_c.from(i, j)};
  }
};

/// What a complex b is multiplied by as it is packed. Without an imaginary part, nothing.
template <class R>
struct ComplexFactor {
  R real;
  R imag;
  bool conjugates_a;
  bool conjugates_b;
};

/// A softmax whose scores come a block at a time: the largest so far, and the sum of exp(score -
/// it).
template <class R>
struct RunningSoftmax {
  R largest = -infinite<R>();
  R total = 0;
};

/// The blocks of one step of a formula. Any of them may be the same.
template <class R>
struct BlockStep {
  R* to;
  const R* a;
  const R* b;
  const R* c;
  const R* d;
  const R* ahead;  ///< A block to fetch meanwhile, which need not exist.
  bool streams;
};

template <class R>
R identity_of(Fold how) {
  return how == Fold::largest    ? -infinite<R>()
         : how == Fold::smallest ? infinite<R>()
                                 : static_cast<R>(how == Fold::product);
}

struct FoldTotals {
  double* totals;
  double* errors;  ///< Of a sum of doubles. A product has its exponents here. Otherwise null.
};

template <class R>
struct FoldKernels {
  void (*down)(FoldTotals, const R* const*, Index, Index, Index);
  void (*down_totals)(FoldTotals, const double* const*, Index, Index, Index);
  void (*along)(FoldTotals, const R*, Index, Index, Index);
  void (*join_lanes)(FoldTotals, Index);
};

/// Stands for (x * unit - shift - offset) * factor.
template <class R>
struct Standardizing {
  R unit;
  R shift;
  R offset;
  R factor;
};

/// The most rows of a tensor that lie side by side in a panel.
inline constexpr Index max_tile_rows = 512;

/// Value i is in column i % period. The period is whole vectors, and so is the panel's room.
template <class R>
struct Panel {
  R* values;
  Index count;
  Index period;
  Lookahead* lookahead;
};

/// A value for each column of a panel, and a spare vector. It fills whole cache lines.
template <class Value>
using PerColumn = Value[max_tile_rows + 16];

struct ColumnSums {
  PerColumn<double> totals;
  PerColumn<double> errors;  ///< Only of doubles.
};

/// Stands for (x * prescale - shift - offset) * factor.
template <class R>
struct ColumnScales {
  PerColumn<R> prescales;
  PerColumn<R> shifts;
  PerColumn<R> offsets;
  PerColumn<R> factors;
};

/// Each column's largest value, and where in the panel that first is.
template <class R>
struct PanelMaxima {
  PerColumn<R> values;
  PerColumn<R> places;
  PerColumn<R> nan_places;  ///< Of the first NaN, or else infinity.
};

/// `out` has elements of T, or of the type that T works in.
template <class T>
void store_norm(const Origin& out, Index at, double norm) {
  if (out.type == element_type_of<T>()) {
    out.address<T>()[at] = convert<T>(norm);
  } else {
    out.address<Wide<T>>()[at] = convert<Wide<T>>(norm);
  }
}

/// How many neighbouring norms are summed in one pass.
inline constexpr Index max_norm_columns = 2048;

/// The taps that some results of a window share.
template <class T>
struct TapList {
  static constexpr Index most = 64;
  WindowOperation operation;
  Index count;
  const T* weights;     ///< Null but for a convolution.
  Index weight_stride;  ///< From one column of results to the next: 0 or 1.
  Wide<T> divisor;
  Index offsets[most];
  Index weight_offsets[most];
};

/// Heads that are evenly spaced, as are their rows of cosines and sines.
template <class T>
struct HeadRun {
  Grid<T> out;
  Grid<const T> x;
  const Wide<T>* cos;
  const Wide<T>* sin;
  Index table_stride;
  Index heads;
  Index pairs;
  Index head_size;
  /// The tables then have a value for each element, not each pair, and the sines are signed.
  bool interleaved;
  bool streams;
};

}  // namespace quoin::detail::cpu
