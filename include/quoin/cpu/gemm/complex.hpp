// Complex products, on the real kernels. problems/complex_gemm.hpp has the method.
#pragma once

#include "quoin/cpu/gemm/batch.hpp"
#include "quoin/problems/complex_gemm.hpp"

namespace quoin::detail::cpu {

/// Copies complex numbers, given as the strides of their real parts, to rows of parts side by side.
template <class R>
void copy_complex_grid(Path path, R* to, Index to_stride, Grid<const R> from, Index rows,
                       Index columns) {
  if (from.column_stride == 2) {
    QUOIN_CPU_KERNEL(path, copy_grid<R, R>)
    (to, to_stride, {from.data, from.row_stride, 1}, rows, 2 * columns);
  } else if constexpr (std::is_same_v<R, float>) {
    QUOIN_CPU_KERNEL(path, copy_grid<double, double>)
    (reinterpret_cast<double*>(to), to_stride / 2,
     {reinterpret_cast<const double*>(from.data), from.row_stride / 2, from.column_stride / 2},
     rows, columns);
  } else {
    constexpr Index strip_rows = per_line<R> / 2;
    for (Index top = 0; top < rows; top += strip_rows) {
      for (Index j = 0; j < columns; ++j) {
        for (Index i = top; i < std::min(top + strip_rows, rows); ++i)
          std::memcpy(to + i * to_stride + 2 * j, from.from(i, j).data, 2 * sizeof(R));
      }
    }
  }
}

template <class R>
class ComplexRowReader final : public Reader<R> {
 public:
  ComplexRowReader(Path path, const Matrix& a) : path_(path), a_(a) {}

  void read(Grid<R> to, const R* operand, Index line, Index lines, Index at,
            Index depth) const override {
    const Grid<const R> from{operand, 2 * a_.row_stride, 2 * a_.column_stride};
    copy_complex_grid(path_, to.data, to.row_stride, from.from(line, at / 2), lines, depth / 2);
  }

 private:
  Path path_;
  const Matrix& a_;
};

template <class R>
class ExpandingReader final : public Reader<R> {
 public:
  ExpandingReader(Path path, const GemmProblem& problem)
      : path_(path),
        b_(problem.b),
        factor_{static_cast<R>(problem.alpha.real()), static_cast<R>(problem.alpha.imag()),
                problem.conjugate_a, problem.conjugate_b} {}

  void read(Grid<R> to, const R* operand, Index line, Index lines, Index at,
            Index depth) const override {
    const Grid<const R> from{operand, 2 * b_.row_stride, 2 * b_.column_stride};
    copy_complex_grid(path_, to.data, 2 * to.column_stride, from.from(at / 2, line / 2), depth / 2,
                      lines / 2);
    QUOIN_CPU_KERNEL(path_, expand_complex_rows<R>)(to.data, depth / 2, factor_);
  }

 private:
  Path path_;
  const Matrix& b_;
  ComplexFactor<R> factor_;
};

/// out = beta * c
template <class T>
void scale_c(Context& context, const GemmProblem& p) {
  const T beta = convert<T>(p.beta);
  const Index rows = p.batch.size() * p.m;
  const int threads = context.threads_for_bytes(rows * p.n * Index{sizeof(T)});
  context.pool.run(threads, threads, [&](Index task) {
    const Share share(rows, threads, task);
    for (Index row = share.begin; row < share.end; ++row) {
      const Loop<4>::Offsets at = p.batch.offsets(row / p.m);
      const Run<T> out = grid_of<T>(p.out, at[GemmProblem::of_out]).row(row % p.m);
      const Run<const T> c = grid_of<const T>(p.c, at[GemmProblem::of_c]).row(row % p.m);
      for (Index j = 0; j < p.n; ++j) out[j] = beta.imag() == 0 ? beta.real() * c[j] : beta * c[j];
    }
  });
}

template <class T>
void multiply_complex(Context& context, const GemmProblem& given) {
  using R = RealPart<T>;
  const GemmProblem p = with_contiguous_rows(given);
  if (scales_c_first(p)) scale_c<T>(context, p);
  const ComplexRowReader<R> a(context.path, p.a);
  const ExpandingReader<R> b(context.path, p);
  multiply_batch<R>(context, as_real_product(p), GemmMethod::tiles,
                    {a_is_real_matrix(p) ? nullptr : &a, &b});
}

}  // namespace quoin::detail::cpu
