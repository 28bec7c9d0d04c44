#include "../support/backends.hpp"
#include "../support/blas_memory.hpp"
#include "cases.hpp"

using namespace quoin;
using namespace test;
using blas::Diag;
using blas::Op;
using blas::Order;
using blas::Side;
using blas::Uplo;
using blas_cases::Case;
using blas_cases::Number;
using blas_cases::Routine;
using blas_cases::Stored;

namespace {

template <class T, class Backend, class Memory>
void call(const Backend& on, const Case& t, Memory a, Memory b, Memory c) {
  const int64_t n = t.n, k = t.k, rows = t.rows(), columns = t.columns();
  const int64_t da = t.a.step, db = t.b.step, dc = t.c.step;
  const Number alpha = t.alpha, beta = t.beta;
  using enum Routine;
  // clang-format off
  switch (t.routine) {
    case swap: return blas::swap(on, n, a, da, c, dc);
    case scal: return blas::scal(on, n, alpha, c, dc);
    case copy: return blas::copy(on, n, a, da, c, dc);
    case axpy: return blas::axpy(on, n, alpha, a, da, c, dc);
    case rot: return blas::rot(on, n, a, da, c, dc, alpha.real(), beta.real());
    case dotu: return blas::dotu(on, n, a, da, b, db, c);
    case dotc: return blas::dotc(on, n, a, da, b, db, c);
    case gemv: return blas::gemv(on, t.order, t.op, rows, columns, alpha, a, da, b, db, beta, c, dc);
    case symv: return blas::symv(on, t.order, t.uplo, n, alpha, a, da, b, db, beta, c, dc);
    case hemv: return blas::hemv(on, t.order, t.uplo, n, alpha, a, da, b, db, beta, c, dc);
    case trmv: return blas::trmv(on, t.order, t.uplo, t.op, t.diag, n, a, da, c, dc);
    case geru: return blas::geru(on, t.order, rows, columns, alpha, a, da, b, db, c, dc);
    case gerc: return blas::gerc(on, t.order, rows, columns, alpha, a, da, b, db, c, dc);
    case syr: return blas::syr(on, t.order, t.uplo, n, alpha, a, da, c, dc);
    case her: return blas::her(on, t.order, t.uplo, n, alpha.real(), a, da, c, dc);
    case syr2: return blas::syr2(on, t.order, t.uplo, n, alpha, a, da, b, db, c, dc);
    case her2: return blas::her2(on, t.order, t.uplo, n, alpha, a, da, b, db, c, dc);
    case symm: return blas::symm(on, t.order, t.side, t.uplo, rows, columns, alpha, a, da, b, db, beta, c, dc);
    case hemm: return blas::hemm(on, t.order, t.side, t.uplo, rows, columns, alpha, a, da, b, db, beta, c, dc);
    case syrk: return blas::syrk(on, t.order, t.uplo, t.op, n, k, alpha, a, da, beta, c, dc);
    case herk: return blas::herk(on, t.order, t.uplo, t.op, n, k, alpha.real(), a, da, beta.real(), c, dc);
    case syr2k: return blas::syr2k(on, t.order, t.uplo, t.op, n, k, alpha, a, da, b, db, beta, c, dc);
    case her2k: return blas::her2k(on, t.order, t.uplo, t.op, n, k, alpha, a, da, b, db, beta.real(), c, dc);
    case trmm: return blas::trmm(on, t.order, t.side, t.uplo, t.op, t.diag, rows, columns, alpha, a, da, c, dc);
    case trsv: case trsm: break;
  }
  if constexpr (!detail::Narrow<T>) {
    if (t.routine == trsv) return blas::trsv(on, t.order, t.uplo, t.op, t.diag, n, a, da, c, dc);
    blas::trsm(on, t.order, t.side, t.uplo, t.op, t.diag, rows, columns, alpha, a, da, c, dc);
  }
  // clang-format on
}

template <class T>
T as_element(Number value) {
  if constexpr (detail::Complex<T>) {
    return detail::convert<T>(value);
  } else {
    return static_cast<T>(value.real());
  }
}

template <class T, class Backend>
Tensor<T, Backend> upload(const std::vector<Number>& cells, const Backend& backend) {
  const auto host = empty<T>({cells.size()});
  std::transform(cells.begin(), cells.end(), host.data(), as_element<T>);
  return host.to(backend);
}

bool is_same(double one, double other) {
  return one == other || (std::isnan(one) && std::isnan(other));
}

template <class T, class Backend>
std::string first_mismatch(const Tensor<T, Backend>& result, const Stored& wanted) {
  const auto host = result.to(Cpu());
  const T* const found = host.data();
  for (std::size_t i = 0; i < wanted.after.size(); ++i) {
    const auto one = detail::convert<Number>(found[i]);
    const auto other = detail::convert<Number>(as_element<T>(wanted.after[i]));
    if (!is_same(one.real(), other.real()) || !is_same(one.imag(), other.imag()))
      return detail::message("element ", i, " is ", one, ", not ", other);
  }
  return "";
}

template <class T, class Backend>
void check_case(const Backend& backend, Routine routine, int64_t n, int64_t k, unsigned seed) {
  if (detail::Narrow<T> && (routine == Routine::trsv || routine == Routine::trsm)) return;
  const Case t(routine, detail::Complex<T>, n, k, seed * 100 + static_cast<unsigned>(routine));
  INFO(t.describe());
  const auto a = upload<T>(t.a.before, backend), b = upload<T>(t.b.before, backend),
             c = upload<T>(t.c.before, backend);
  call<T>(backend, t, memory_of(a, t.a.offset), memory_of(b, t.b.offset), memory_of(c, t.c.offset));
  CHECK_MATCH(first_mismatch(a, t.a) + first_mismatch(b, t.b) + first_mismatch(c, t.c));
}

struct Sizes {
  int64_t n;
  int64_t k;
  unsigned seeds;
  Routine first = Routine::swap;
  Routine last = Routine::trsm;
};

template <class T, class Backend>
void check_cases(const Backend& backend, std::initializer_list<Sizes> all) {
  unsigned seed = 0;
  for (const Sizes& sizes : all) {
    for (unsigned turn = 0; turn < sizes.seeds; ++turn, ++seed) {
      for (int routine = static_cast<int>(sizes.first); routine <= static_cast<int>(sizes.last);
           ++routine)
        check_case<T>(backend, static_cast<Routine>(routine), sizes.n, sizes.k, seed);
    }
  }
}

/// Each new shape may build kernels, so a device gets one, which has several tiles and blocks.
template <class T, class Backend>
void routines_are_exact(const Backend& backend) {
  check_cases<T>(backend, {{267, 21, 2}});
}

template <class T, class Backend>
void routines_are_exact_at_edges(const Backend& backend) {
  check_cases<T>(backend, {{1, 1, 4},
                           {1, 9, 3},
                           {7, 1, 3},
                           {33, 140, 4},
                           {128, 32, 3},
                           {129, 3, 3},
                           {3, 40'000, 4, Routine::gemv, Routine::gemv}});
}

/// Several panels and several levels of blocks, on any backend.
template <class T, class Backend>
void large_routines_are_exact(const Backend& backend) {
  check_cases<T>(backend, {{2112, 40, 1}, {1100, 24, 3, Routine::symm}});
}

#define CASES_ON_TYPES(function, tags)                                                          \
  CASES_ON_BACKENDS(function<float>, #function ", float", tags "[float]")                       \
  CASES_ON_BACKENDS(function<double>, #function ", double", tags "[double]")                    \
  CASES_ON_BACKENDS(function<bfloat16>, #function ", bfloat16", tags "[bfloat16]")              \
  CASES_ON_BACKENDS(function<half>, #function ", half", tags "[half]")                          \
  CASES_ON_BACKENDS(function<std::complex<float>>, #function ", complex64", tags "[complex64]") \
  CASES_ON_BACKENDS(function<Number>, #function ", complex128", tags "[complex128]")

}  // namespace

CASES_ON_TYPES(routines_are_exact, "[routines]")
CASES_ON_TYPES(routines_are_exact_at_edges, "[edges]")
CASES_ON_TYPES(large_routines_are_exact, "[large]")

TEST_ON_BACKENDS(extremes_are_the_first_of_their_kind, "[rules]") {
  constexpr int64_t length = 300'001;
  const auto host = full<float>({length}, 3.0F);
  float* const values = host.data();
  values[5] = values[70'000] = std::nanf("");
  values[70'001] = values[250'000] = -7;
  values[123'456] = values[length - 1] = 0.5F;
  const auto x = host.to(backend);
  CHECK(blas::iamax(backend, length, memory_of(x), 1) == 70'001);
  CHECK(blas::iamin(backend, length, memory_of(x), 1) == 123'456);
  CHECK(blas::iamin(backend, length - 200'000, memory_of(x, 200'000), 1) == 100'000);
  CHECK(blas::iamax(backend, length / 2, memory_of(x), 2) == 125'000);
  CHECK(blas::iamax(backend, 100'000, memory_of(x, 5), 1) == 0);
  CHECK(blas::iamax(backend, 0, memory_of(x), 1) == 0);
  CHECK(blas::iamax(backend, length, memory_of(x), -1) == 0);
  const auto places = full<std::uint32_t>({3}, 9, backend);
  blas::iamax(backend, length, memory_of(x), 1, memory_of(places, 1));
  CHECK(places.to_vector() == std::vector<std::uint32_t>{9, 70'001, 9});

  // By the modulus, the other would win.
  const auto complex = full<std::complex<float>>({5000}, {1, -1});
  complex.data()[1500] = {0, 5};
  complex.data()[2500] = {-3, 3};
  const auto z = complex.to(backend);
  CHECK(blas::iamax(backend, 5000, memory_of(z), 1) == 2500);
  CHECK(blas::asum(backend, 5000, memory_of(z), 1) == 10'007);
}

TEST_ON_BACKENDS(vectors_may_be_empty_repeated_or_shared, "[rules]") {
  const auto x = tensor<float>({4}, {1, -2, 3, 4}, backend);
  CHECK(blas::dot(backend, 3, memory_of(x, 3), 0, memory_of(x), 1) == 8);
  CHECK(blas::dot(backend, -1, memory_of(x), 1, memory_of(x), 1) == 0);
  CHECK(blas::asum(backend, 4, memory_of(x), -1) == 0);
  blas::scal(backend, 4, 9, memory_of(x), -1);
  blas::axpy(backend, 4, 2, memory_of(x), 1, memory_of(x), 1);
  blas::swap(backend, 2, memory_of(x), 2, memory_of(x, 1), 2);
  CHECK(x.to_vector() == std::vector<float>{-6, 3, 12, 9});
}

TEST_ON_BACKENDS(an_infinity_stays_out_of_rows_that_do_not_use_it, "[rules]") {
  const float infinity = std::numeric_limits<float>::infinity();
  const auto a = full<float>({3, 3}, 1, backend);
  for (const Order order : {Order::row_major, Order::column_major}) {
    for (const bool solves : {false, true}) {
      const auto x = tensor<float>({3}, {1, 2, infinity}, backend);
      if (solves) {
        blas::trsv(backend, order, Uplo::lower, Op::none, Diag::non_unit, 3, memory_of(a), 3,
                   memory_of(x), 1);
      } else {
        blas::trmv(backend, order, Uplo::lower, Op::none, Diag::non_unit, 3, memory_of(a), 3,
                   memory_of(x), 1);
      }
      CHECK(x.to_vector() == std::vector<float>{1, solves ? 1.0F : 3.0F, infinity});
    }
  }
}

// The corner is 257 + 1. Rounding 257 first would give 256.
TEST_CASE("the two products of syr2k are rounded once", "[cpu][rules]") {
  constexpr int64_t n = 300;
  std::vector<bfloat16> a(2 * n), b(2 * n), c(n * n);
  a[2 * n - 2] = b[0] = bfloat16(16.0F);
  a[2 * n - 1] = b[1] = a[0] = b[2 * n - 2] = bfloat16(1.0F);
  blas::syr2k(cpu(), Order::row_major, Uplo::lower, Op::none, n, 2, 1, a.data(), 2, b.data(), 2, 0,
              c.data(), n);
  CHECK(static_cast<float>(c[(n - 1) * n]) == 258);
}

// A random triangle's inverse is huge, so a solver that inverts its blocks leaves a large residual.
TEST_ON_BACKENDS(a_solution_has_a_small_residual_however_ill_the_triangle, "[rules]") {
  constexpr int64_t n = 267, k = 21;
  const auto a = tril(uniform<double>({n, n}, -1, 1, 1));
  const auto b = gemm(a, uniform<double>({n, k}, -1, 1, 2));
  const auto on_a = a.to(backend), on_x = b.clone().to(backend);
  blas::trsm(backend, Order::row_major, Side::left, Uplo::lower, Op::none, Diag::non_unit, n, k, 1,
             memory_of(on_a), n, memory_of(on_x), k);
  const auto x = on_x.to(Cpu());
  CHECK(amax(abs(gemm(a, x) - b) / gemm(abs(a), abs(x))).item() < n * 0x1p-52);
}

TEST_ON_BACKENDS(bad_arguments_are_named_and_change_nothing, "[rules]") {
  constexpr Order rows = Order::row_major;
  const auto one = full<float>({16}, 1, backend), other = full<float>({16}, 2, backend);
  const auto a = memory_of(one), x = memory_of(other), y = memory_of(other, 8);
  const auto complex = zeros<Number>({8}, backend);
  CHECK_REFUSED(blas::gemv(backend, rows, Op::none, 2, 4, 1, a, 3, x, 1, 0, y, 1),
                "blas::gemv: lda is 3, but must be at least 4");
  CHECK_REFUSED(blas::symv(backend, rows, Uplo::lower, 4, 1, a, 4, x, 0, 0, y, 1), "incx is 0");
  CHECK_REFUSED(blas::axpy(backend, 4, 1, x, 1, y, 0), "incy is 0");
  CHECK_REFUSED(blas::axpy(backend, 4, 1, x, 1, memory_of(other, 1), 1), "y overlaps x");
  CHECK_REFUSED(blas::dot(backend, 4, x, 1, y, 1, x), "result overlaps x");
  CHECK_REFUSED(blas::scal(backend, 4, Number(1, 1), x, 1), "must be real");
  CHECK_REFUSED(blas::ger(backend, rows, 4, 4, 1, x, 1, a, 1, a, 4), "a overlaps y");
  CHECK_REFUSED(
      blas::trmv(backend, rows, Uplo::lower, Op::none, static_cast<Diag>(2), 4, a, 4, x, 1),
      "diag is 2, which is no Diag");
  CHECK_REFUSED(blas::trsm(backend, rows, Side::left, Uplo::lower, Op::none, Diag::unit, -1, 4, 1,
                           a, 4, x, 4),
                "m is -1");
  CHECK_REFUSED(blas::symm(backend, rows, Side::left, Uplo::lower, 2, 2, 1, {}, 2, x, 2, 0, y, 2),
                "a is null");
  CHECK_REFUSED(blas::herk(backend, rows, Uplo::lower, Op::transpose, 2, 2, 1, memory_of(complex),
                           2, 0, memory_of(complex, 4), 2),
                "op must be none or conjugate_transpose");
  if constexpr (!std::is_same_v<Backend, Cpu>)
    CHECK_REFUSED(blas::copy(backend, 4, x, 1, memory_of(one, 1 << 20), 1), "y needs bytes");
  CHECK(one.to_vector() == std::vector<float>(16, 1));
  CHECK(other.to_vector() == std::vector<float>(16, 2));
}
