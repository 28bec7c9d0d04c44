// gemm: activation(alpha * a @ b + beta * c), with NumPy's matmul shapes.
#pragma once

#include "quoin/ops/requirements.hpp"

namespace quoin {
namespace detail {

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

inline Shape product_shape(const char* operation, const Layout& a, const Layout& b) {
  const ProductSizes sizes = product_sizes(operation, a, b);
  Shape shape;
  for (int back = sizes.batch_rank - 1; back >= 0; --back) {
    shape.push_back(batch_extent(operation, a, b, back));
  }
  if (sizes.has_rows) shape.push_back(sizes.m);
  if (sizes.has_columns) shape.push_back(sizes.n);
  return shape;
}

QUOIN_INLINE void check_gemm_options(const char* operation, const GemmOptions& options,
                                     bool has_c) {
  if (!has_c && options.beta.is_given()) {
    refuse(operation, "beta ", options.beta.real(), " scales c, but no c was given");
  }
  if (options.alpha.imag() != 0 || options.beta.imag() != 0) {
    refuse(operation,
           "alpha and beta must be real for real tensors, but their imaginary parts are ",
           options.alpha.imag(), " and ", options.beta.imag());
  }
  if (options.activation < Activation::none || options.activation > Activation::silu) {
    refuse(operation, "unknown activation ", static_cast<int>(options.activation));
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

QUOIN_INLINE GemmProblem state_gemm(const char* operation, const View& out, const View& a,
                                    const View& b, const View* c, const GemmOptions& options) {
  const ProductSizes sizes = product_sizes(operation, a.layout, b.layout);
  const int matrix_rank = sizes.rank() - sizes.batch_rank;
  const auto like_result = [&](const View& view) {
    return Matrix{view.origin(), sizes.has_rows ? view.layout.stride_from_end(matrix_rank - 1) : 0,
                  sizes.has_columns ? view.layout.stride_from_end(0) : 0};
  };
  check_gemm_options(operation, options, c != nullptr);

  GemmProblem problem;
  problem.m = sizes.m;
  problem.n = sizes.n;
  problem.k = options.alpha == 0 ? 0 : sizes.k;
  problem.alpha = problem.k == 0 ? 0 : options.alpha.real();
  problem.beta = c == nullptr ? 0 : options.beta.real();
  problem.activation = options.activation;
  problem.precision = options.precision;
  problem.out = like_result(out);
  problem.a = {a.origin(), a.layout.stride_from_end(1), a.layout.stride_from_end(0)};
  problem.b = {b.origin(), b.layout.stride_from_end(1), b.layout.stride_from_end(0)};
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
  check_input(operation, out, "a", a);
  check_input(operation, out, "b", b);
  if (c != nullptr) {
    if (!broadcasts_to(c->layout, out.shape())) {
      refuse(operation, "c, ", c->shape(), ", does not broadcast to the result, ", out.shape());
    }
    check_input(operation, out, "c", *c, InPlace::allowed);
  }
  if (problem.batch.rank() > 0) fold_batch_into_rows(problem);
  return problem;
}

/// The two branches are the same code. In the first, the compiler knows the ranks and folds every
/// loop over axes away, which halves the time of a tiny product.
QUOIN_NOINLINE inline GemmProblem gemm_problem(const char* operation, const View& out,
                                               const View& a, const View& b, const View* c,
                                               const GemmOptions& options) {
  if (c == nullptr && out.layout.rank() == 2 && a.layout.rank() == 2 && b.layout.rank() == 2) {
    return state_gemm(operation, out, a, b, nullptr, options);
  }
  return state_gemm(operation, out, a, b, c, options);
}

template <class Out, class A, class B, class C>
constexpr bool gemm_elements() {
  // Not one condition, which would report a wrong `a` a second time as a mismatch.
  if constexpr (real_elements<A>()) {
    return one_element_type<A, B>() && writable<Out>() && same_or_wide<A, Out>() &&
           same_or_wide<A, C>();
  }
  return false;
}

template <class In, class Out, class Backend>
void run_gemm(const char* operation, const Tensor<Out, Backend>& out, const View& a, const View& b,
              const View* c, const GemmOptions& options) {
  const GemmProblem problem = gemm_problem(operation, view_of(out), a, b, c, options);
  if (out.size() > 0) run(out.backend(), problem, Types<Out, Plain<In>>{});
}

template <class T, class Backend>
Tensor<Plain<T>, Backend> new_product(const Tensor<T, Backend>& a, const View& b, const View* c,
                                      const GemmOptions& options) {
  const Shape shape = product_shape("gemm", view_of(a).layout, b.layout);
  auto out = allocate<Plain<T>>("gemm", shape, a.backend());
  run_gemm<T>("gemm", out, view_of(a), b, c, options);
  return out;
}

}  // namespace detail

/// out = activation(alpha * a @ b). For 16-bit operands, `out` may be float.
template <class Out, class Backend, class A, class BackendA, class B, class BackendB>
void gemm_into(const Tensor<Out, Backend>& out, const Tensor<A, BackendA>& a,
               const Tensor<B, BackendB>& b, const GemmOptions& options = {}) {
  using namespace detail;
  if constexpr (one_backend<Backend, BackendA, BackendB>() && gemm_elements<Out, A, B, A>()) {
    run_gemm<A>("gemm_into", out, view_of(a), view_of(b), nullptr, options);
  }
}

/// out = activation(alpha * a @ b + beta * c). `c` broadcasts to `out`, and may be `out`.
template <class Out, class Backend, class A, class BackendA, class B, class BackendB, class C,
          class BackendC>
void gemm_into(const Tensor<Out, Backend>& out, const Tensor<A, BackendA>& a,
               const Tensor<B, BackendB>& b, const Tensor<C, BackendC>& c,
               const GemmOptions& options = {}) {
  using namespace detail;
  if constexpr (one_backend<Backend, BackendA, BackendB, BackendC>() &&
                gemm_elements<Out, A, B, C>()) {
    const View addend = view_of(c);
    run_gemm<A>("gemm_into", out, view_of(a), view_of(b), &addend, options);
  }
}

template <class A, class Backend, class B, class BackendB>
Tensor<detail::Plain<A>, Backend> gemm(const Tensor<A, Backend>& a, const Tensor<B, BackendB>& b,
                                       const GemmOptions& options = {}) {
  using namespace detail;
  if constexpr (one_backend<Backend, BackendB>() && gemm_elements<Plain<A>, A, B, A>()) {
    return new_product(a, view_of(b), nullptr, options);
  } else {
    return {};
  }
}

template <class A, class Backend, class B, class BackendB, class C, class BackendC>
Tensor<detail::Plain<A>, Backend> gemm(const Tensor<A, Backend>& a, const Tensor<B, BackendB>& b,
                                       const Tensor<C, BackendC>& c,
                                       const GemmOptions& options = {}) {
  using namespace detail;
  if constexpr (one_backend<Backend, BackendB, BackendC>() && gemm_elements<Plain<A>, A, B, C>()) {
    const View addend = view_of(c);
    return new_product(a, view_of(b), &addend, options);
  } else {
    return {};
  }
}

template <class T, class Backend>
template <class B, class BackendB>
auto Tensor<T, Backend>::gemm(const Tensor<B, BackendB>& b, const GemmOptions& options) const
    -> Tensor<Value, Backend> {
  return quoin::gemm(*this, b, options);
}

template <class T, class Backend>
template <class B, class BackendB, class C, class BackendC>
auto Tensor<T, Backend>::gemm(const Tensor<B, BackendB>& b, const Tensor<C, BackendC>& c,
                              const GemmOptions& options) const -> Tensor<Value, Backend> {
  return quoin::gemm(*this, b, c, options);
}

}  // namespace quoin
