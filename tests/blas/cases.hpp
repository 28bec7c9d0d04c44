// Random calls of the BLAS routines, with what they must leave in memory.
//
// All numbers are small integers, so every result is exact before it is rounded to its type. What
// a routine must neither read nor write is NaN.
#pragma once

#include <algorithm>
#include <quoin/blas.hpp>
#include <random>

namespace blas_cases {

using namespace quoin;
using Number = std::complex<double>;
using Dense = Tensor<Number>;

// clang-format off
#define BLAS_ROUTINES(EACH)                                                           \
  EACH(swap) EACH(scal) EACH(copy) EACH(axpy) EACH(rot) EACH(dotu) EACH(dotc)         \
  EACH(gemv) EACH(symv) EACH(hemv) EACH(trmv) EACH(trsv)                              \
  EACH(geru) EACH(gerc) EACH(syr) EACH(her) EACH(syr2) EACH(her2)                     \
  EACH(symm) EACH(hemm) EACH(syrk) EACH(herk) EACH(syr2k) EACH(her2k) EACH(trmm) EACH(trsm)
// clang-format on

#define BLAS_NAME(name) name,
enum class Routine { BLAS_ROUTINES(BLAS_NAME) };
#undef BLAS_NAME

inline const char* name_of(Routine routine) {
#define BLAS_NAME(name) #name,
  constexpr const char* names[] = {BLAS_ROUTINES(BLAS_NAME)};
#undef BLAS_NAME
  return names[static_cast<int>(routine)];
}

inline constexpr Number missing{detail::not_a_number, detail::not_a_number};

/// A matrix or a vector, somewhere in a longer run of memory.
struct Stored {
  std::vector<Number> before = {};
  std::vector<Number> after = {};
  int64_t offset = 0;
  int64_t step = 1;  ///< The leading dimension, or the increment.
  int64_t first = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 0;

  std::size_t place(int64_t i, int64_t j) const {
    return static_cast<std::size_t>(first + i * row_stride + j * column_stride);
  }
};

class Case {
 public:
  /// `side_length` is that of the square matrix or the vector, and `other` any second size.
  Case(Routine which, bool complex, int64_t side_length, int64_t other, unsigned seed)
      : routine(which), n(side_length), k(other), is_complex_(complex), random_(seed) {
    using enum Routine;
    is_hermitian_ = is(hemv) || is(her) || is(her2) || is(hemm) || is(herk) || is(her2k);
    order = static_cast<blas::Order>(below(2));
    side = static_cast<blas::Side>(below(2));
    uplo = static_cast<blas::Uplo>(below(2));
    diag = static_cast<blas::Diag>(below(2));
    op = static_cast<blas::Op>(below(3));
    is_aligned_ = below(2) == 0;
    alpha = below(8) == 0 ? 0 : nonzero();
    beta = below(3) == 0 ? 0 : nonzero();
    routine <= dotc ? make_level_1() : routine <= her2 ? make_level_2() : make_level_3();
  }

  int64_t rows() const { return side == blas::Side::left ? n : k; }
  int64_t columns() const { return side == blas::Side::left ? k : n; }

  std::string describe() const {
    const auto number = [](auto choice) { return static_cast<int>(choice); };
    return detail::message(name_of(routine), ": n ", n, ", k ", k, ", order ", number(order),
                           ", side ", number(side), ", uplo ", number(uplo), ", op ", number(op),
                           ", diag ", number(diag), ", alpha ", alpha, ", beta ", beta, ", steps ",
                           a.step, " ", b.step, " ", c.step);
  }

  Routine routine;
  int64_t n, k;
  blas::Order order;
  blas::Side side;
  blas::Uplo uplo;
  blas::Diag diag;
  blas::Op op;
  Number alpha, beta;
  Stored a, b, c;  ///< The result is c.

 private:
  enum class Part { all, triangle, hermitian, triangular };

  bool is(Routine other) const { return routine == other; }
  int below(unsigned limit) { return static_cast<int>(random_() % limit); }
  Number any() { return {below(5) - 2.0, is_complex_ ? below(5) - 2.0 : 0}; }

  /// Its reciprocal is exact.
  Number nonzero() {
    constexpr Number choices[] = {1, -1, 2, -2, {0, 1}, {1, -1}, {2, 2}};
    return choices[below(is_complex_ ? 7 : 4)];
  }

  template <class Value>
  static Dense matrix_of(int64_t height, int64_t width, const Value& value) {
    Dense x = empty<Number>({height, width});
    Number* next = x.data();
    for (int64_t i = 0; i < height; ++i) {
      for (int64_t j = 0; j < width; ++j) *next++ = value(i, j);
    }
    return x;
  }

  static Dense transposed(const Dense& x, bool conjugates) {
    return matrix_of(x.shape()[1], x.shape()[0],
                     [from = x.data(), width = x.shape()[1], conjugates](int64_t i, int64_t j) {
                       return conjugates ? std::conj(from[j * width + i]) : from[j * width + i];
                     });
  }

  Dense with_op(const Dense& x) const {
    return op == blas::Op::none ? x : transposed(x, op == blas::Op::conjugate_transpose);
  }

  Dense drawn(int64_t height, int64_t width) {
    return matrix_of(height, width, [&](int64_t /*i*/, int64_t /*j*/) { return any(); });
  }

  Dense mirrored() {
    const Dense half = drawn(n, n);
    return half + transposed(half, is_hermitian_);
  }

  bool is_in_triangle(int64_t i, int64_t j) const {
    return uplo == blas::Uplo::lower ? j <= i : j >= i;
  }

  Dense triangular() {
    return matrix_of(n, n, [&](int64_t i, int64_t j) -> Number {
      if (i == j) return diag == blas::Diag::unit ? 1 : nonzero();
      return is_in_triangle(i, j) ? any() : 0;
    });
  }

  void write(std::vector<Number>& cells, const Stored& at, const Dense& x, Part part) const {
    const Number* next = x.data();
    for (int64_t i = 0, height = x.shape()[0], width = x.shape()[1]; i < height; ++i) {
      for (int64_t j = 0; j < width; ++j, ++next) {
        if (part != Part::all && !is_in_triangle(i, j)) continue;
        if (i == j && part == Part::triangular && diag == blas::Diag::unit) continue;
        cells[at.place(i, j)] = *next;
        if (i == j && part == Part::hermitian && is_complex_)
          cells[at.place(i, j)].imag(missing.imag());
      }
    }
  }

  void lay_out(Stored& at, const Dense& x, int64_t span, bool is_read, Part part) {
    at.offset = is_aligned_ ? 8 : 1 + below(4);
    at.first += at.offset;
    at.before.assign(static_cast<std::size_t>(at.offset + span + 3), missing);
    if (is_read) write(at.before, at, x, part);
    at.after = at.before;
  }

  void store(Stored& at, const Dense& x, bool is_read, Part part = Part::all) {
    const bool by_rows = order == blas::Order::row_major;
    const int64_t line = x.shape()[by_rows ? 1 : 0];
    at.step = is_aligned_ ? (line + 7) / 8 * 8 : line + below(3);
    at.row_stride = by_rows ? at.step : 1;
    at.column_stride = by_rows ? 1 : at.step;
    lay_out(at, x, at.step * x.shape()[by_rows ? 0 : 1], is_read, part);
  }

  Dense store_vector(Stored& at, const Dense& x, bool is_read) {
    constexpr int64_t increments[] = {1, 2, -1, -3};
    const int64_t last = x.shape()[0] - 1;
    at.step = at.row_stride = is_aligned_ ? 1 : increments[below(is(Routine::scal) ? 2 : 4)];
    at.first = at.step < 0 ? -last * at.step : 0;
    lay_out(at, x, last * std::abs(at.step) + 1, is_read, Part::all);
    return x;
  }

  Part mirrored_part() const { return is_hermitian_ ? Part::hermitian : Part::triangle; }
  void expect(const Dense& x, Part part = Part::all) { write(c.after, c, x, part); }

  void make_level_1() {
    using enum Routine;
    if (is(rot)) alpha = alpha.real(), beta = beta.real();
    const Dense x = store_vector(a, drawn(n, 1), !is(axpy) || alpha != 0.0);
    if (is(dotu) || is(dotc)) {
      const Dense y = store_vector(b, drawn(n, 1), true);
      return expect(store_vector(c, gemm(transposed(x, is(dotc)), y), false));
    }
    const Dense y = store_vector(c, drawn(n, 1), !is(copy));
    if (is(swap) || is(rot)) write(a.after, a, is(swap) ? y : alpha * x + beta * y, Part::all);
    expect(is(scal) ? alpha * y : is(axpy) ? alpha * x + y : is(rot) ? alpha * y - beta * x : x);
  }

  void make_level_2() {
    using enum Routine;
    if (is(trmv) || is(trsv)) {
      const Dense matrix = triangular(), x = drawn(n, 1), product = gemm(with_op(matrix), x);
      store(a, matrix, true, Part::triangular);
      store_vector(c, is(trmv) ? x : product, true);
      return expect(is(trmv) ? product : x);
    }
    if (routine >= geru) return make_rank_update();
    if (!is(gemv)) op = blas::Op::none;
    const Dense matrix = is(gemv) ? drawn(rows(), columns()) : mirrored(), factor = with_op(matrix);
    store(a, matrix, alpha != 0.0, is(gemv) ? Part::all : mirrored_part());
    const Dense x = store_vector(b, drawn(factor.shape()[1], 1), alpha != 0.0);
    const Dense y = store_vector(c, drawn(factor.shape()[0], 1), beta != 0.0);
    expect(alpha * gemm(factor, x) + beta * y);
  }

  void make_rank_update() {
    using enum Routine;
    if (is(her)) alpha = alpha.real();
    const bool is_general = routine <= gerc;
    const Dense matrix = is_general ? drawn(rows(), columns()) : mirrored();
    store(c, matrix, true, is_general ? Part::all : mirrored_part());
    const Dense x = store_vector(a, drawn(matrix.shape()[0], 1), alpha != 0.0);
    const Dense y =
        is(syr) || is(her) ? x : store_vector(b, drawn(matrix.shape()[1], 1), alpha != 0.0);
    Dense update = alpha * gemm(x, transposed(y, is_hermitian_ || is(gerc)));
    if (routine >= syr2) update += transposed(update, is_hermitian_);
    if (alpha != 0.0) expect(matrix + update, is_general ? Part::all : Part::triangle);
  }

  void make_level_3() {
    using enum Routine;
    if (routine >= syrk && routine <= her2k) return make_rank_k_update();
    const bool is_triangular = routine >= trmm;
    if (!is_triangular) op = blas::Op::none;
    const Dense matrix = is_triangular ? triangular() : mirrored(), x = drawn(rows(), columns());
    const Dense product =
        side == blas::Side::left ? gemm(with_op(matrix), x) : gemm(x, with_op(matrix));
    store(a, matrix, alpha != 0.0, is_triangular ? Part::triangular : mirrored_part());
    store(is_triangular ? c : b, is(trsm) ? product : x, alpha != 0.0);
    if (is_triangular) return expect(alpha * (is(trsm) ? x : product));
    const Dense addend = drawn(rows(), columns());
    store(c, addend, beta != 0.0);
    expect(alpha * product + beta * addend);
  }

  void make_rank_k_update() {
    using enum Routine;
    if (is(herk)) alpha = alpha.real();
    if (is_hermitian_) beta = beta.real();
    const bool is_plain = op == blas::Op::none;
    if (!is_plain && is_complex_)
      op = is_hermitian_ ? blas::Op::conjugate_transpose : blas::Op::transpose;
    const Dense x = drawn(is_plain ? n : k, is_plain ? k : n), addend = mirrored();
    const Dense y = routine >= syr2k ? drawn(x.shape()[0], x.shape()[1]) : x;
    store(a, x, alpha != 0.0);
    store(b, y, alpha != 0.0);
    store(c, addend, beta != 0.0, mirrored_part());
    Dense update = alpha * gemm(with_op(x), transposed(with_op(y), is_hermitian_));
    if (routine >= syr2k) update += transposed(update, is_hermitian_);
    if (alpha != 0.0 || beta != 1.0) expect(update + beta * addend, Part::triangle);
  }

  bool is_complex_;
  bool is_hermitian_;
  bool is_aligned_;
  std::mt19937 random_;
};

}  // namespace blas_cases
