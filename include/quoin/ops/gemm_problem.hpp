// Checks the arguments of a product, and states it for a backend.
#pragma once

#include "quoin/ops/requirements.hpp"
#include "quoin/problems/complex_gemm.hpp"

namespace quoin::detail {

/// The sizes of a product. A vector operand lacks an axis, and so does the result.
struct ProductSizes {
  Index m;
  Index n;
  Index k;
  bool has_rows;
  bool has_columns;
  int batch_rank;

  int rank() const { return batch_rank + (has_rows ? 1 : 0) + (has_columns ? 1 : 0); }
};

QUOIN_INLINE ProductSizes product_sizes(const char* operation, const Layout& a, const Layout& b) {
  if (a.rank() == 0 || b.rank() == 0) {
    refuse(operation, "cannot multiply ", a.shape, " by ", b.shape, ": an operand has rank 0");
  }
  const bool has_columns = b.rank() > 1;
  const ProductSizes sizes{a.extent_from_end(1), has_columns ? b.extent_from_end(0) : 1,
                           a.extent_from_end(0), a.rank() > 1,
                           has_columns,          std::max(std::max(a.rank(), b.rank()) - 2, 0)};
  const Index b_rows = b.extent_from_end(has_columns ? 1 : 0);
  if (sizes.k != b_rows) {
    refuse(operation, "cannot multiply ", a.shape, " by ", b.shape, ": the inner sizes ", sizes.k,
           " and ", b_rows, " differ");
  }
  return sizes;
}

/// The extent of the batch axis `back` places before the last batch axis.
inline Index batch_extent(const char* operation, const Layout& a, const Layout& b, int back) {
  const Index of_a = a.extent_from_end(back + 2);
  const Index of_b = b.extent_from_end(back + 2);
  if (of_a != of_b && of_a != 1 && of_b != 1) {
    refuse(operation, "cannot multiply ", a.shape, " by ", b.shape, ": the leading extents ", of_a,
           " and ", of_b, " do not broadcast");
  }
  return of_a == 1 ? of_b : of_a;
}

QUOIN_PREBUILT Shape product_shape(const char* operation, const Layout& a, const Layout& b) {
  const ProductSizes sizes = product_sizes(operation, a, b);
  Shape shape;
  for (int back = sizes.batch_rank - 1; back >= 0; --back) {
    shape.push_back(batch_extent(operation, a, b, back));
  }
  if (sizes.has_rows) shape.push_back(sizes.m);
  if (sizes.has_columns) shape.push_back(sizes.n);
  return shape;
}

inline std::complex<double> value_of(const Scalar& scalar) {
  return {scalar.real(), scalar.imag()};
}

QUOIN_INLINE void check_scalars(const char* operation, ElementType type, std::complex<double> alpha,
                                std::complex<double> beta) {
  if ((alpha.imag() != 0 || beta.imag() != 0) && !is_complex(type)) {
    refuse(operation,
           "alpha and beta must be real for real elements, but their imaginary parts are ",
           alpha.imag(), " and ", beta.imag());
  }
}

QUOIN_INLINE void check_gemm_options(const char* operation, ElementType type,
                                     const GemmOptions& options, bool has_c) {
  if (!has_c && options.beta.is_given()) {
    refuse(operation, "beta ", options.beta.real(), " scales c, but no c was given");
  }
  check_scalars(operation, type, value_of(options.alpha), value_of(options.beta));
  if (options.activation != Activation::none) {
    if (options.activation < Activation::none || options.activation > Activation::silu)
      refuse(operation, "unknown activation ", static_cast<int>(options.activation));
    if (is_complex(type)) refuse(operation, "a complex product takes no activation");
  }
  if (options.precision < Precision::full || options.precision > Precision::tf32) {
    refuse(operation, "unknown precision ", static_cast<int>(options.precision));
  }
}

/// Where a batch shares one b and its rows are evenly spaced, it is one taller product.
inline void fold_batch_into_rows(GemmProblem& problem) {
  const Loop<4>::Axis axis = problem.batch.innermost();
  if (axis.strides[GemmProblem::of_b] != 0) return;
  Loop<4> rows;
  rows.add(axis.extent, axis.strides);
  rows.add(problem.m, {problem.out.row_stride, problem.a.row_stride, 0, problem.c.row_stride});
  if (rows.rank() != 1) return;
  problem.batch.take_innermost();
  problem.m = rows[0].extent;
  problem.out.row_stride = rows[0].strides[GemmProblem::of_out];
  problem.a.row_stride = rows[0].strides[GemmProblem::of_a];
  problem.c.row_stride = rows[0].strides[GemmProblem::of_c];
}

QUOIN_INLINE void take_options(GemmProblem& problem, Index k, const GemmOptions& options,
                               bool has_c) {
  problem.k = options.alpha == 0 ? 0 : k;
  problem.alpha = problem.k == 0 ? 0.0 : value_of(options.alpha);
  problem.beta = has_c ? value_of(options.beta) : 0.0;
  problem.activation = options.activation;
  problem.precision = options.precision;
  problem.conjugate_a = options.conjugate_a;
  problem.conjugate_b = options.conjugate_b;
}

QUOIN_INLINE void check_gemm_memory(const char* operation, const View& out, const View& a,
                                    const View& b, const View* c) {
  check_input(operation, out, "a", a);
  check_input(operation, out, "b", b);
  if (c != nullptr) check_input(operation, out, "c", *c, InPlace::allowed);
}

QUOIN_PREBUILT GemmProblem gemm_problem(const char* operation, const View& out, const View& a,
                                        const View& b, const View* c, const GemmOptions& options) {
  const ProductSizes sizes = product_sizes(operation, a.layout, b.layout);
  const int matrix_rank = sizes.rank() - sizes.batch_rank;
  const auto like_result = [&](const View& view) {
    return Matrix{view.origin(), sizes.has_rows ? view.layout.stride_from_end(matrix_rank - 1) : 0,
                  sizes.has_columns ? view.layout.stride_from_end(0) : 0};
  };
  check_gemm_options(operation, a.type, options, c != nullptr);

  GemmProblem problem;
  problem.m = sizes.m;
  problem.n = sizes.n;
  take_options(problem, sizes.k, options, c != nullptr);
  problem.out = like_result(out);
  problem.a = {a.origin(), a.layout.stride_from_end(1), a.layout.stride_from_end(0), a.blocking};
  problem.b = {b.origin(), b.layout.stride_from_end(1), b.layout.stride_from_end(0), b.blocking};
  if (!sizes.has_columns) problem.b = problem.b.transposed();
  const bool reads_c = c != nullptr && problem.has_c();
  if (reads_c) problem.c = like_result(*c);

  bool fits = out.layout.rank() == sizes.rank() &&
              (!sizes.has_rows || out.layout.extent_from_end(matrix_rank - 1) == sizes.m) &&
              (!sizes.has_columns || out.layout.extent_from_end(0) == sizes.n);
  for (int back = sizes.batch_rank - 1; fits && back >= 0; --back) {
    const Index extent = batch_extent(operation, a.layout, b.layout, back);
    fits = out.layout.extent_from_end(back + matrix_rank) == extent;
    problem.batch.add(
        extent, {out.layout.stride_from_end(back + matrix_rank), a.layout.stride_from_end(back + 2),
                 b.layout.stride_from_end(back + 2),
                 reads_c ? c->layout.stride_from_end(back + matrix_rank) : 0});
  }
  if (!fits) {
    refuse(operation, a.shape(), " times ", b.shape(), " gives ",
           product_shape(operation, a.layout, b.layout), ", but out is ", out.shape());
  }
  check_output(operation, out);
  if (c != nullptr && !broadcasts_to(c->layout, out.shape())) {
    refuse(operation, "c, ", c->shape(), ", does not broadcast to the result, ", out.shape());
  }
  check_gemm_memory(operation, out, a, b, c);
  if (problem.batch.rank() > 0 && a.blocking == nullptr) fold_batch_into_rows(problem);
  return problem;
}

/// Dense matrices that lie apart need few checks, which halves the time of a tiny product.
QUOIN_INLINE bool is_plainest_product(const View& out, const View& a, const View& b) {
  const auto is_dense = [](const Layout& x, Index rows, Index columns) {
    return x.rank() == 2 && x.extent(0) == rows && x.extent(1) == columns &&
           x.stride(0) == columns && x.stride(1) == 1;
  };
  const Index m = a.layout.extent(0);
  const Index k = a.layout.extent(1);
  const Index n = b.layout.extent(1);
  if (!is_dense(a.layout, m, k) || !is_dense(b.layout, k, n) || !is_dense(out.layout, m, n) ||
      std::min({m, n, k}) < 2)
    return false;
  const auto lies_apart = [&](const View& input, Index size) {
    const Index gap = first_byte(input) - first_byte(out);
    return input.device == out.device &&
           (gap >= m * n * bytes_of(out.type) || -gap >= size * bytes_of(input.type) ||
            (out.device != nullptr && input.memory != out.memory));
  };
  return lies_apart(a, m * k) && lies_apart(b, k * n);
}

QUOIN_INLINE GemmProblem plainest_product(const char* operation, const View& out, const View& a,
                                          const View& b, const GemmOptions& options) {
  check_gemm_options(operation, a.type, options, false);
  const Index n = b.layout.extent(1);
  const Index k = a.layout.extent(1);
  GemmProblem problem;
  problem.m = a.layout.extent(0);
  problem.n = n;
  problem.out = {out.origin(), n, 1};
  problem.a = {a.origin(), k, 1};
  problem.b = {b.origin(), n, 1};
  take_options(problem, k, options, false);
  return problem;
}

}  // namespace quoin::detail
