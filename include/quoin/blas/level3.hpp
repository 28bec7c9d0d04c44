// Level 3 of the BLAS, but for GEMM: products with a symmetric, Hermitian or triangular matrix.
#pragma once

#include "quoin/blas/blocks.hpp"

namespace quoin {
namespace detail {

/// With the special matrix on the right, a routine is done as its transpose.
inline BlasMatrix as_if_left(blas::Side side, const BlasMatrix& matrix) {
  return side == blas::Side::left ? matrix : matrix.transposed();
}

QUOIN_NOINLINE inline void run_symm(BlasRoutine&& routine, Structure structure, blas::Order order,
                                    blas::Side side, blas::Uplo uplo, Index m, Index n,
                                    const Scalar& alpha, const MatrixArgument& given_a,
                                    const MatrixArgument& given_b, const Scalar& beta,
                                    const MatrixArgument& given_c) {
  routine.check_choices(order, side, uplo);
  routine.check_size("m", m);
  routine.check_size("n", n);
  routine.check_factors(alpha, beta);
  const Use use = read_if(alpha != 0 && m > 0 && n > 0);
  const BlasMatrix a = as_if_left(side, routine.triangle(given_a, order, uplo, structure,
                                                         side == blas::Side::left ? m : n, use));
  const BlasMatrix b = as_if_left(side, routine.matrix(given_b, order, m, n, use));
  const BlasMatrix c = as_if_left(side, routine.matrix(given_c, order, m, n, scaled_by_beta(beta)));
  if (use == Use::skips) return multiply_blocks(routine, c, a, b, 0, value_of(beta));
  multiply_mirrored(routine, c, a, b, value_of(alpha), value_of(beta));
}

/// Without `given_b`, the product is of `a` with itself.
QUOIN_NOINLINE inline void run_syrk(BlasRoutine&& routine, Structure structure, blas::Order order,
                                    blas::Uplo uplo, blas::Op op, Index n, Index k,
                                    const Scalar& alpha, const MatrixArgument& given_a,
                                    const std::optional<MatrixArgument>& given_b,
                                    const Scalar& beta, const MatrixArgument& given_c) {
  routine.check_choices(order, uplo, op);
  const bool conjugates = structure == Structure::hermitian && is_complex(routine.type);
  if (is_complex(routine.type) &&
      op == (conjugates ? blas::Op::transpose : blas::Op::conjugate_transpose))
    refuse(routine.operation, "op must be none or ",
           conjugates ? "conjugate_transpose" : "transpose", " for complex elements");
  routine.check_size("n", n);
  routine.check_size("k", k);
  routine.check_factors(alpha, beta);
  const Use use = read_if(alpha != 0);
  const BlasMatrix a = routine.matrix(given_a, order, n, k, use, op);
  const BlasMatrix b = given_b ? routine.matrix(*given_b, order, n, k, use, op) : a;
  const BlasMatrix c =
      routine.triangle(given_c, order, uplo, conjugates ? structure : Structure::symmetric, n,
                       given_b ? Use::updates : scaled_by_beta(beta));
  if (n == 0 || (beta == 1 && (alpha == 0 || k == 0))) return;
  TriangleProduct{
      routine, c, a, b.transposed(conjugates), value_of(alpha), value_of(beta), given_b.has_value()}
      .run();
}

using TriangleAlgorithm = void (*)(const BlasRoutine& routine, const BlasMatrix& b,
                                   const BlasMatrix& a, std::complex<double> alpha);

/// trmm and trsm differ only in their algorithm.
QUOIN_NOINLINE inline void run_trmm(BlasRoutine&& routine, TriangleAlgorithm algorithm,
                                    blas::Order order, blas::Side side, blas::Uplo uplo,
                                    blas::Op op, blas::Diag diag, Index m, Index n,
                                    const Scalar& alpha, const MatrixArgument& given_a,
                                    const MatrixArgument& given_b) {
  routine.check_choices(order, side, uplo, op, diag);
  routine.check_size("m", m);
  routine.check_size("n", n);
  routine.check_factors(alpha);
  const Use use = read_if(alpha != 0 && m > 0 && n > 0);
  const BlasMatrix a =
      as_if_left(side, routine.triangle(given_a, order, uplo, triangular_with(diag),
                                        side == blas::Side::left ? m : n, use, op));
  const BlasMatrix b =
      as_if_left(side, routine.matrix(given_b, order, m, n, scaled_by_beta(alpha)));
  if (use == Use::skips) return multiply_blocks(routine, b, a, b, 0, 0);
  algorithm(routine, b, a, value_of(alpha));
}

}  // namespace detail

namespace blas {

/// c = alpha * a @ b + beta * c, or with b @ a on the right side. b and c are m by n.
template <class Backend, class C>
void symm(const Backend& backend, Order order, Side side, Uplo uplo, std::int64_t m, std::int64_t n,
          Scalar alpha, detail::BlasInput<C> a, std::int64_t lda, detail::BlasInput<C> b,
          std::int64_t ldb, Scalar beta, C c, std::int64_t ldc) {
  using namespace detail;
  run_symm(writing_routine<C, GemmProblem, ExpandProblem>("blas::symm", backend),
           Structure::symmetric, order, side, uplo, m, n, alpha, matrix_a(a, lda), matrix_b(b, ldb),
           beta, matrix_c(c, ldc));
}

/// As symm, for a Hermitian `a`.
template <class Backend, class C>
void hemm(const Backend& backend, Order order, Side side, Uplo uplo, std::int64_t m, std::int64_t n,
          Scalar alpha, detail::BlasInput<C> a, std::int64_t lda, detail::BlasInput<C> b,
          std::int64_t ldb, Scalar beta, C c, std::int64_t ldc) {
  using namespace detail;
  run_symm(writing_routine<C, GemmProblem, ExpandProblem>("blas::hemm", backend),
           Structure::hermitian, order, side, uplo, m, n, alpha, matrix_a(a, lda), matrix_b(b, ldb),
           beta, matrix_c(c, ldc));
}

/// c = alpha * op(a) @ op(a)' + beta * c. op(a) is n by k.
template <class Backend, class C>
void syrk(const Backend& backend, Order order, Uplo uplo, Op op, std::int64_t n, std::int64_t k,
          Scalar alpha, detail::BlasInput<C> a, std::int64_t lda, Scalar beta, C c,
          std::int64_t ldc) {
  using namespace detail;
  run_syrk(writing_routine<C, GemmProblem, MergeProblem>("blas::syrk", backend),
           Structure::symmetric, order, uplo, op, n, k, alpha, matrix_a(a, lda), std::nullopt, beta,
           matrix_c(c, ldc));
}

/// As syrk, with the conjugate transpose.
template <class Backend, class C>
void herk(const Backend& backend, Order order, Uplo uplo, Op op, std::int64_t n, std::int64_t k,
          double alpha, detail::BlasInput<C> a, std::int64_t lda, double beta, C c,
          std::int64_t ldc) {
  using namespace detail;
  run_syrk(writing_routine<C, GemmProblem, MergeProblem>("blas::herk", backend),
           Structure::hermitian, order, uplo, op, n, k, alpha, matrix_a(a, lda), std::nullopt, beta,
           matrix_c(c, ldc));
}

/// c = alpha * op(a) @ op(b)' + its transpose + beta * c. op(a) and op(b) are n by k.
template <class Backend, class C>
void syr2k(const Backend& backend, Order order, Uplo uplo, Op op, std::int64_t n, std::int64_t k,
           Scalar alpha, detail::BlasInput<C> a, std::int64_t lda, detail::BlasInput<C> b,
           std::int64_t ldb, Scalar beta, C c, std::int64_t ldc) {
  using namespace detail;
  run_syrk(writing_routine<C, GemmProblem, MergeProblem>("blas::syr2k", backend),
           Structure::symmetric, order, uplo, op, n, k, alpha, matrix_a(a, lda), matrix_b(b, ldb),
           beta, matrix_c(c, ldc));
}

/// As syr2k, with conjugate transposes.
template <class Backend, class C>
void her2k(const Backend& backend, Order order, Uplo uplo, Op op, std::int64_t n, std::int64_t k,
           Scalar alpha, detail::BlasInput<C> a, std::int64_t lda, detail::BlasInput<C> b,
           std::int64_t ldb, double beta, C c, std::int64_t ldc) {
  using namespace detail;
  run_syrk(writing_routine<C, GemmProblem, MergeProblem>("blas::her2k", backend),
           Structure::hermitian, order, uplo, op, n, k, alpha, matrix_a(a, lda), matrix_b(b, ldb),
           beta, matrix_c(c, ldc));
}

/// b = alpha * op(a) @ b, or b @ op(a) on the right side. b is m by n.
template <class Backend, class B>
void trmm(const Backend& backend, Order order, Side side, Uplo uplo, Op op, Diag diag,
          std::int64_t m, std::int64_t n, Scalar alpha, detail::BlasInput<B> a, std::int64_t lda,
          B b, std::int64_t ldb) {
  using namespace detail;
  run_trmm(writing_routine<B, GemmProblem, ExpandProblem, Copies>("blas::trmm", backend),
           multiply_triangle, order, side, uplo, op, diag, m, n, alpha, matrix_a(a, lda),
           matrix_b(b, ldb));
}

/// As trmm, with the inverse of op(a). A zero on the diagonal gives infinities or NaNs.
template <class Backend, class B>
void trsm(const Backend& backend, Order order, Side side, Uplo uplo, Op op, Diag diag,
          std::int64_t m, std::int64_t n, Scalar alpha, detail::BlasInput<B> a, std::int64_t lda,
          B b, std::int64_t ldb) {
  using namespace detail;
  run_trmm(
      writing_routine<B, GemmProblem, MatrixVectorProblem, SolveProblem>("blas::trsm", backend),
      solve_triangle, order, side, uplo, op, diag, m, n, alpha, matrix_a(a, lda), matrix_b(b, ldb));
}

}  // namespace blas
}  // namespace quoin
