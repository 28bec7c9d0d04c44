// Level 2 of the BLAS, for general, symmetric, Hermitian and triangular matrices.
#pragma once

#include "quoin/blas/blocks.hpp"

namespace quoin {
namespace detail {

/// As in reference BLAS, y stays as it is if x is empty.
QUOIN_NOINLINE inline void finish_gemv(BlasRoutine& routine, const Scalar& alpha,
                                       const BlasMatrix& a, const VectorArgument& given_x,
                                       const Scalar& beta, const VectorArgument& given_y) {
  routine.check_factors(alpha, beta);
  const BlasMatrix x = routine.vector(given_x, a.columns, read_if(alpha != 0 && a.rows > 0));
  const BlasMatrix y =
      routine.vector(given_y, a.rows, a.columns == 0 ? Use::skips : scaled_by_beta(beta));
  if (a.rows > 0 && a.columns > 0)
    multiply_vector(routine, y, a, x, value_of(alpha), value_of(beta));
}

QUOIN_NOINLINE inline void run_gemv(BlasRoutine&& routine, blas::Order order, blas::Op op, Index m,
                                    Index n, const Scalar& alpha, const MatrixArgument& a,
                                    const VectorArgument& x, const Scalar& beta,
                                    const VectorArgument& y) {
  routine.check_choices(order, op);
  routine.check_size("m", m);
  routine.check_size("n", n);
  if (op != blas::Op::none) std::swap(m, n);
  finish_gemv(routine, alpha, routine.matrix(a, order, m, n, read_if(alpha != 0), op), x, beta, y);
}

QUOIN_NOINLINE inline void run_symv(BlasRoutine&& routine, Structure structure, blas::Order order,
                                    blas::Uplo uplo, Index n, const Scalar& alpha,
                                    const MatrixArgument& a, const VectorArgument& x,
                                    const Scalar& beta, const VectorArgument& y) {
  routine.check_choices(order, uplo);
  routine.check_size("n", n);
  finish_gemv(routine, alpha, routine.triangle(a, order, uplo, structure, n, read_if(alpha != 0)),
              x, beta, y);
}

QUOIN_NOINLINE inline void run_trmv(BlasRoutine&& routine, bool solves, blas::Order order,
                                    blas::Uplo uplo, blas::Op op, blas::Diag diag, Index n,
                                    const MatrixArgument& given_a, const VectorArgument& given_x) {
  routine.check_choices(order, uplo, op, diag);
  routine.check_size("n", n);
  const BlasMatrix a =
      routine.triangle(given_a, order, uplo, triangular_with(diag), n, Use::reads, op);
  const BlasMatrix x = routine.vector(given_x, n, Use::updates);
  if (n > 0)
    solves ? solve_triangle(routine, x, a, 1) : routine.run(MatrixVectorProblem{x, a, x, 1, 0});
}

inline void update_rank(const BlasRoutine& routine, RankUpdateProblem p) {
  if (p.a.rows == 0 || p.a.columns == 0 || p.alpha == 0.0) return;
  if (!p.a.lies_by_rows()) std::swap(p.x, p.y);
  p.a = p.a.by_rows();
  routine.run(p);
}

QUOIN_NOINLINE inline void run_ger(BlasRoutine&& routine, bool conjugates, blas::Order order,
                                   Index m, Index n, const Scalar& alpha,
                                   const VectorArgument& given_x, const VectorArgument& given_y,
                                   const MatrixArgument& given_a) {
  routine.check_choices(order);
  routine.check_size("m", m);
  routine.check_size("n", n);
  routine.check_factors(alpha);
  const Use use = read_if(alpha != 0 && m > 0 && n > 0);
  const BlasMatrix x = routine.vector(given_x, m, use);
  const BlasMatrix y = routine.vector(given_y, n, use);
  update_rank(routine, {routine.matrix(given_a, order, m, n, Use::updates), x,
                        y.conjugated(conjugates), value_of(alpha), false});
}

/// Without `given_y`, the product is of x with itself.
QUOIN_NOINLINE inline void run_syr(BlasRoutine&& routine, Structure structure, blas::Order order,
                                   blas::Uplo uplo, Index n, const Scalar& alpha,
                                   const VectorArgument& given_x,
                                   const std::optional<VectorArgument>& given_y,
                                   const MatrixArgument& given_a) {
  routine.check_choices(order, uplo);
  routine.check_size("n", n);
  routine.check_factors(alpha);
  const BlasMatrix x = routine.vector(given_x, n, read_if(alpha != 0));
  const BlasMatrix y = given_y ? routine.vector(*given_y, n, read_if(alpha != 0)) : x;
  const BlasMatrix a = routine.triangle(given_a, order, uplo, structure, n, Use::updates);
  update_rank(routine,
              {a, x, y.conjugated(a.is_hermitian()), value_of(alpha), given_y.has_value()});
}

}  // namespace detail

namespace blas {

/// y = alpha * op(a) @ x + beta * y. `a` is m by n.
template <class Backend, class Y>
void gemv(const Backend& backend, Order order, Op op, std::int64_t m, std::int64_t n, Scalar alpha,
          detail::BlasInput<Y> a, std::int64_t lda, detail::BlasInput<Y> x, std::int64_t incx,
          Scalar beta, Y y, std::int64_t incy) {
  using namespace detail;
  run_gemv(writing_routine<Y, GemmProblem, MatrixVectorProblem>("blas::gemv", backend), order, op,
           m, n, alpha, matrix_a(a, lda), vector_x(x, incx), beta, vector_y(y, incy));
}

/// y = alpha * a @ x + beta * y, for a symmetric `a`.
template <class Backend, class Y>
void symv(const Backend& backend, Order order, Uplo uplo, std::int64_t n, Scalar alpha,
          detail::BlasInput<Y> a, std::int64_t lda, detail::BlasInput<Y> x, std::int64_t incx,
          Scalar beta, Y y, std::int64_t incy) {
  using namespace detail;
  run_symv(writing_routine<Y, GemmProblem, MatrixVectorProblem>("blas::symv", backend),
           Structure::symmetric, order, uplo, n, alpha, matrix_a(a, lda), vector_x(x, incx), beta,
           vector_y(y, incy));
}

/// As symv, for a Hermitian `a`.
template <class Backend, class Y>
void hemv(const Backend& backend, Order order, Uplo uplo, std::int64_t n, Scalar alpha,
          detail::BlasInput<Y> a, std::int64_t lda, detail::BlasInput<Y> x, std::int64_t incx,
          Scalar beta, Y y, std::int64_t incy) {
  using namespace detail;
  run_symv(writing_routine<Y, GemmProblem, MatrixVectorProblem>("blas::hemv", backend),
           Structure::hermitian, order, uplo, n, alpha, matrix_a(a, lda), vector_x(x, incx), beta,
           vector_y(y, incy));
}

/// x = op(a) @ x, for a triangular `a`.
template <class Backend, class X>
void trmv(const Backend& backend, Order order, Uplo uplo, Op op, Diag diag, std::int64_t n,
          detail::BlasInput<X> a, std::int64_t lda, X x, std::int64_t incx) {
  using namespace detail;
  run_trmv(writing_routine<X, MatrixVectorProblem>("blas::trmv", backend), false, order, uplo, op,
           diag, n, matrix_a(a, lda), vector_x(x, incx));
}

/// As trmv, with the inverse of op(a). A zero on the diagonal gives infinities or NaNs.
template <class Backend, class X>
void trsv(const Backend& backend, Order order, Uplo uplo, Op op, Diag diag, std::int64_t n,
          detail::BlasInput<X> a, std::int64_t lda, X x, std::int64_t incx) {
  using namespace detail;
  run_trmv(
      writing_routine<X, GemmProblem, MatrixVectorProblem, SolveProblem>("blas::trsv", backend),
      true, order, uplo, op, diag, n, matrix_a(a, lda), vector_x(x, incx));
}

/// a += alpha * x @ y', for real elements. `a` is m by n.
template <class Backend, class A>
void ger(const Backend& backend, Order order, std::int64_t m, std::int64_t n, Scalar alpha,
         detail::BlasInput<A> x, std::int64_t incx, detail::BlasInput<A> y, std::int64_t incy, A a,
         std::int64_t lda) {
  using namespace detail;
  real_elements<BlasValue<A>>();
  run_ger(writing_routine<A, RankUpdateProblem>("blas::ger", backend), false, order, m, n, alpha,
          vector_x(x, incx), vector_y(y, incy), matrix_a(a, lda));
}

/// As ger, for any elements.
template <class Backend, class A>
void geru(const Backend& backend, Order order, std::int64_t m, std::int64_t n, Scalar alpha,
          detail::BlasInput<A> x, std::int64_t incx, detail::BlasInput<A> y, std::int64_t incy, A a,
          std::int64_t lda) {
  using namespace detail;
  run_ger(writing_routine<A, RankUpdateProblem>("blas::geru", backend), false, order, m, n, alpha,
          vector_x(x, incx), vector_y(y, incy), matrix_a(a, lda));
}

/// As geru, with the conjugate of y.
template <class Backend, class A>
void gerc(const Backend& backend, Order order, std::int64_t m, std::int64_t n, Scalar alpha,
          detail::BlasInput<A> x, std::int64_t incx, detail::BlasInput<A> y, std::int64_t incy, A a,
          std::int64_t lda) {
  using namespace detail;
  run_ger(writing_routine<A, RankUpdateProblem>("blas::gerc", backend), true, order, m, n, alpha,
          vector_x(x, incx), vector_y(y, incy), matrix_a(a, lda));
}

/// a += alpha * x @ x'
template <class Backend, class A>
void syr(const Backend& backend, Order order, Uplo uplo, std::int64_t n, Scalar alpha,
         detail::BlasInput<A> x, std::int64_t incx, A a, std::int64_t lda) {
  using namespace detail;
  run_syr(writing_routine<A, RankUpdateProblem>("blas::syr", backend), Structure::symmetric, order,
          uplo, n, alpha, vector_x(x, incx), std::nullopt, matrix_a(a, lda));
}

/// As syr, with the conjugate transpose.
template <class Backend, class A>
void her(const Backend& backend, Order order, Uplo uplo, std::int64_t n, double alpha,
         detail::BlasInput<A> x, std::int64_t incx, A a, std::int64_t lda) {
  using namespace detail;
  run_syr(writing_routine<A, RankUpdateProblem>("blas::her", backend), Structure::hermitian, order,
          uplo, n, alpha, vector_x(x, incx), std::nullopt, matrix_a(a, lda));
}

/// a += alpha * x @ y' + its transpose.
template <class Backend, class A>
void syr2(const Backend& backend, Order order, Uplo uplo, std::int64_t n, Scalar alpha,
          detail::BlasInput<A> x, std::int64_t incx, detail::BlasInput<A> y, std::int64_t incy, A a,
          std::int64_t lda) {
  using namespace detail;
  run_syr(writing_routine<A, RankUpdateProblem>("blas::syr2", backend), Structure::symmetric, order,
          uplo, n, alpha, vector_x(x, incx), vector_y(y, incy), matrix_a(a, lda));
}

/// As syr2, with conjugate transposes.
template <class Backend, class A>
void her2(const Backend& backend, Order order, Uplo uplo, std::int64_t n, Scalar alpha,
          detail::BlasInput<A> x, std::int64_t incx, detail::BlasInput<A> y, std::int64_t incy, A a,
          std::int64_t lda) {
  using namespace detail;
  run_syr(writing_routine<A, RankUpdateProblem>("blas::her2", backend), Structure::hermitian, order,
          uplo, n, alpha, vector_x(x, incx), vector_y(y, incy), matrix_a(a, lda));
}

}  // namespace blas
}  // namespace quoin
