// Cuts the work on a triangle into general products, and small problems on the diagonal.
#pragma once

#include "quoin/blas/routine.hpp"

namespace quoin::detail {

/// A product's matrices, and those that follow each at even steps along a diagonal.
struct BlockBatch {
  Index count = 1;
  Loop<4>::Offsets strides = {};
};

/// out = alpha * a @ b + beta * c, for general matrices. `c` is `out` unless it is given.
QUOIN_NOINLINE inline void multiply_blocks(const BlasRoutine& routine, const BlasMatrix& out,
                                           const BlasMatrix& a, const BlasMatrix& b,
                                           std::complex<double> alpha, std::complex<double> beta,
                                           const BlockBatch& batch = {},
                                           const BlasMatrix* c = nullptr) {
  if (out.rows == 0 || out.columns == 0 || batch.count == 0) return;
  const auto operand = [](const BlasMatrix& x) {
    return Matrix{x.origin, x.rows > 1 ? x.row_stride : 0, x.columns > 1 ? x.column_stride : 0};
  };
  GemmProblem problem;
  problem.m = out.rows;
  problem.n = out.columns;
  problem.k = alpha == 0.0 ? 0 : a.columns;
  problem.out = operand(out);
  problem.a = operand(a);
  problem.b = operand(b);
  if (beta != 0.0) problem.c = operand(c != nullptr ? *c : out);
  problem.alpha = problem.k == 0 ? 0.0 : alpha;
  problem.beta = beta;
  problem.conjugate_a = a.is_conjugated;
  problem.conjugate_b = b.is_conjugated;
  problem.batch.add(batch.count, batch.strides);
  routine.run(problem);
}

/// y = alpha * a @ x + beta * y. A complex GEMM would first copy `a`.
inline void multiply_vector(const BlasRoutine& routine, const BlasMatrix& y, const BlasMatrix& a,
                            const BlasMatrix& x, std::complex<double> alpha,
                            std::complex<double> beta) {
  if (alpha == 0.0 || (a.region == Region::whole && !is_complex(routine.type)))
    return multiply_blocks(routine, y, a, x, alpha, beta);
  routine.run(MatrixVectorProblem{y, a, x, alpha, beta});
}

/// About half of `size`, in whole `unit`s.
inline Index first_half(Index size, Index unit) { return round_up(ceil_div(size, 2), unit); }

/// A triangle as two on its diagonal and the block between them, which takes the rows of `source`
/// to those of `target`.
struct Halves {
  Halves(const BlasMatrix& a, const BlasMatrix& b, Index unit) {
    const Index cut = first_half(a.rows, unit);
    const bool is_lower = a.region == Region::lower;
    const Index from = is_lower ? 0 : cut, sources = is_lower ? cut : a.rows - cut;
    const Index to = is_lower ? cut : 0, targets = a.rows - sources;
    source_triangle = a.diagonal_block(from, sources);
    target_triangle = a.diagonal_block(to, targets);
    between = a.block(to, targets, from, sources);
    source = b.row_block(from, sources);
    target = b.row_block(to, targets);
  }

  BlasMatrix source_triangle, target_triangle, between, source, target;
};

/// b = alpha * inverse(a) @ b. No block is inverted, so this is as stable as plain substitution.
QUOIN_NOINLINE inline void solve_triangle(const BlasRoutine& routine, const BlasMatrix& b,
                                          const BlasMatrix& a, std::complex<double> alpha) {
  const bool is_vector = b.columns == 1;
  const Index most_rows = routine.is_on_host() ? (is_vector ? 32 : 64)
                          : is_vector && bytes_of(routine.type) <= 8
                              ? SolveProblem::most_rows_of_vector
                              : SolveProblem::most_rows;
  if (a.rows <= most_rows) return routine.run(SolveProblem{b, a, alpha});
  const Halves half(a, b, most_rows);
  solve_triangle(routine, half.source, half.source_triangle, alpha);
  if (is_vector) {
    multiply_vector(routine, half.target, half.between, half.source, -1, alpha);
  } else {
    multiply_blocks(routine, half.target, half.between, half.source, -1, alpha);
  }
  solve_triangle(routine, half.target, half.target_triangle, 1);
}

/// The block of `a` from (top, left), written out in full at the start of `room`.
inline BlasMatrix expand_block(const BlasRoutine& routine, const BlasMatrix& room,
                               const BlasMatrix& a, Index top, Index rows, Index left,
                               Index columns) {
  const BlasMatrix out = room.block(0, rows, 0, columns);
  if (a.lies_by_rows()) {
    routine.run(ExpandProblem{out, a, top, left});
  } else {
    routine.run(ExpandProblem{out.transposed(), a.transposed(), left, top});
  }
  return out;
}

/// The rows of a panel of `a` that is written out in full, which bound the memory that it takes.
inline Index panel_rows(const BlasRoutine& routine, const BlasMatrix& a) {
  const Index most_bytes = Index{routine.is_on_host() ? 16 : 256} << 20;
  const Index panels = ceil_div(a.rows * a.rows * bytes_of(routine.type), most_bytes);
  return std::min(a.rows, round_up(ceil_div(a.rows, panels), 256));
}

/// c = alpha * a @ b + beta * c, for a symmetric or Hermitian `a`.
QUOIN_NOINLINE inline void multiply_mirrored(const BlasRoutine& routine, const BlasMatrix& c,
                                             const BlasMatrix& a, const BlasMatrix& b,
                                             std::complex<double> alpha,
                                             std::complex<double> beta) {
  const Index height = panel_rows(routine, a);
  const BlasTemporary panel = routine.temporary(height, a.rows, a.lies_by_rows(), routine.type);
  for (Index top = 0; top < a.rows; top += height) {
    const Index rows = std::min(height, a.rows - top);
    multiply_blocks(routine, c.row_block(top, rows),
                    expand_block(routine, panel.matrix, a, top, rows, 0, a.rows), b, alpha, beta);
  }
}

/// b = alpha * a @ b, a panel of rows at a time, starting with those that no others need.
QUOIN_NOINLINE inline void multiply_triangle_by_panels(const BlasRoutine& routine,
                                                       const BlasMatrix& b, const BlasMatrix& a,
                                                       std::complex<double> alpha, Index height) {
  const bool is_lower = a.region == Region::lower;
  const BlasTemporary panel = routine.temporary(height, a.rows, a.lies_by_rows(), routine.type);
  const BlasTemporary results =
      routine.temporary(height, b.columns, b.lies_by_rows(), routine.type);
  const Index panels = ceil_div(a.rows, height);
  for (Index turn = 0; turn < panels; ++turn) {
    const Index top = (is_lower ? panels - 1 - turn : turn) * height;
    const Index rows = std::min(height, a.rows - top);
    const Index left = is_lower ? 0 : top;
    const Index columns = is_lower ? top + rows : a.rows - top;
    const BlasMatrix from = results.matrix.row_block(0, rows);
    multiply_blocks(routine, from, expand_block(routine, panel.matrix, a, top, rows, left, columns),
                    b.row_block(left, columns), alpha, 0);
    Loop<2> loop;
    loop.add(rows, {b.row_stride, from.row_stride});
    loop.add(b.columns, {b.column_stride, from.column_stride});
    const CopyProblem back{b.row_block(top, rows).origin, from.origin,
                           loop.in_memory_order_of(CopyProblem::of_to)};
    routine.run(Copies(&back, 1));
  }
}

/// b = alpha * a @ b. Halving wastes less than panels do, but rounds a 16-bit result several times,
/// and its small products would not fill a GPU.
QUOIN_NOINLINE inline void multiply_triangle(const BlasRoutine& routine, const BlasMatrix& b,
                                             const BlasMatrix& a, std::complex<double> alpha) {
  const Index height = routine.is_on_host() ? 96 : a.rows <= 1024 ? 1024 : 512;
  if (a.rows <= height || !routine.is_on_host() || bytes_of(routine.type) == 2)
    return multiply_triangle_by_panels(routine, b, a, alpha, std::min(height, a.rows));
  const Halves half(a, b, 32);
  multiply_triangle(routine, half.target, half.target_triangle, alpha);
  multiply_blocks(routine, half.target, half.between, half.source, alpha, 1);
  multiply_triangle(routine, half.source, half.source_triangle, alpha);
}

/// The stored part of c = alpha * left @ right + beta * c; and if `adds_mirror`, plus the transpose
/// of that product, conjugated for a Hermitian c.
class TriangleProduct {
 public:
  const BlasRoutine& routine;
  BlasMatrix c;
  BlasMatrix left;
  BlasMatrix right;
  std::complex<double> alpha;
  std::complex<double> beta;
  bool adds_mirror;

  /// The squares on the diagonal are worked out whole, aside. Between each two of them lies a
  /// general block, between each two of those pairs a larger one, and so on; blocks of one size are
  /// one batch.
  QUOIN_NOINLINE void run() const {
    if (!c.lies_by_rows()) {
      return TriangleProduct{routine, c.transposed(), right.transposed(), left.transposed(),
                             alpha,   beta,           adds_mirror}
          .run();
    }
    const Index n = c.rows;
    const Index side = std::min(n, square_side());
    const BlasTemporary sums = routine.temporary(n, side, true, wide());
    add_squares(sums.matrix, 0, side, n / side);
    add_squares(sums.matrix, n - n % side, n % side, 1);
    routine.run(MergeProblem{c, sums.matrix, beta, adds_mirror});
    for (Index size = side; size < n; size *= 2) {
      const Index rest = n % (2 * size);
      add_blocks(0, size, size, n / (2 * size));
      if (rest > size) add_blocks(n - rest, size, rest - size, 1);
    }
  }

 private:
  ElementType wide() const { return format_of(routine.type).sums_in; }

  /// Half of each square is wasted, unless its mirror image is added to it.
  Index square_side() const {
    if (routine.is_on_host()) return adds_mirror ? 256 : 64;
    return adds_mirror ? 2048 : c.rows <= 1024 ? 1024 : 256;
  }

  void add_squares(const BlasMatrix& sums, Index first, Index side, Index count) const {
    multiply_blocks(
        routine, sums.block(first, side, 0, side), left.row_block(first, side),
        right.block(0, right.rows, first, side), alpha, 0,
        {count, {side * sums.row_stride, side * left.row_stride, side * right.column_stride, 0}});
  }

  /// The blocks between squares of `size` and `next_size`, in so many pairs from `first`.
  QUOIN_NOINLINE void add_blocks(Index first, Index size, Index next_size, Index count) const {
    if (count == 0) return;
    const bool is_lower = c.region == Region::lower;
    const Index top = is_lower ? first + size : first, rows = is_lower ? next_size : size;
    const Index start = is_lower ? first : first + size, columns = is_lower ? size : next_size;
    const BlasMatrix out = c.block(top, rows, start, columns);
    const Index out_step = 2 * size * (c.row_stride + 1);

    // A 16-bit result is rounded once, so the first of two products goes to floats.
    const bool stages = adds_mirror && wide() != routine.type;
    const BlasTemporary staging =
        stages ? routine.temporary(count * rows, columns, true, wide()) : BlasTemporary{};
    const BlasMatrix partial = stages ? staging.matrix.row_block(0, rows) : out;
    const Index partial_step = stages ? rows * partial.row_stride : out_step;
    multiply_blocks(routine, partial, left.row_block(top, rows),
                    right.block(0, right.rows, start, columns), alpha, beta,
                    {count,
                     {partial_step, 2 * size * left.row_stride, 2 * size * right.column_stride,
                      beta == 0.0 ? 0 : out_step}},
                    &out);
    if (!adds_mirror) return;
    const bool conjugates = c.is_hermitian();
    multiply_blocks(
        routine, out, right.transposed(conjugates).row_block(top, rows),
        left.transposed(conjugates).block(0, left.columns, start, columns),
        conjugates ? std::conj(alpha) : alpha, 1,
        {count,
         {out_step, 2 * size * right.column_stride, 2 * size * left.row_stride, partial_step}},
        &partial);
  }
};

}  // namespace quoin::detail
