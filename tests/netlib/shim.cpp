// Fortran's dense BLAS on quoin::blas, to be preloaded into Netlib's testers.
// QUOIN_SHIM_BACKEND is "cpu" or "opencl".
#include <cctype>
#include <iostream>
#include <map>
#include <quoin/blas.hpp>
#include <quoin/opencl.hpp>

using namespace quoin;

extern "C" void xerbla_(const char* routine, const int* argument, std::size_t routine_length);

namespace {

using Letter = const char*;
using Size = const int*;
using Complex64 = std::complex<float>;
using Complex128 = std::complex<double>;
constexpr blas::Order columns = blas::Order::column_major;

/// Lets the test see that the calls came here, and not to the system's BLAS.
struct CallCounts : std::map<std::string, long> {
  ~CallCounts() {
    for (const auto& [routine, calls] : *this)
      std::cout << "quoin took " << routine << ' ' << calls << " times\n";
  }
} call_counts;

int index_in(std::string_view letters, Letter letter) {
  return static_cast<int>(letters.find(static_cast<char>(std::toupper(*letter))));
}

blas::Op op_of(Letter letter) { return static_cast<blas::Op>(index_in("NTC", letter)); }
blas::Side side_of(Letter letter) { return static_cast<blas::Side>(index_in("LR", letter)); }
blas::Uplo uplo_of(Letter letter) { return static_cast<blas::Uplo>(index_in("UL", letter)); }
blas::Diag diag_of(Letter letter) { return static_cast<blas::Diag>(index_in("NU", letter)); }
Size by_op(Letter op, Size plain, Size other) {
  return op_of(op) == blas::Op::none ? plain : other;
}
Size by_side(Letter side, Size left, Size right) {
  return side_of(side) == blas::Side::left ? left : right;
}

struct OnHost {
  Cpu backend;

  template <class T>
  T* place(T* data, int /*count*/) const {
    return data;
  }
  void copy_back() const {}
};

struct OnDevice {
  OpenCL backend;
  std::vector<std::pair<Tensor<char>, Tensor<char, OpenCL>>> results = {};
  std::vector<Tensor<char, OpenCL>> copies = {};

  cl_mem upload(const void* data, std::int64_t bytes, bool is_result) {
    const Tensor<char> host = borrow(static_cast<char*>(const_cast<void*>(data)), {bytes});
    copies.push_back(host.to(backend));
    if (is_result) results.emplace_back(host, copies.back());
    return buffer_of(copies.back());
  }

  template <class T>
  blas::Buffer<std::remove_const_t<T>> place(T* data, int count) {
    return {upload(data, count * std::int64_t{sizeof(T)}, !std::is_const_v<T>)};
  }

  void copy_back() const {
    for (const auto& [host, copy] : results) host.copy_from(copy);
  }
};

/// Tells Fortran's error handler which of the parameters a refusal names.
void report(std::string routine, std::string_view parameters, std::string_view refusal) {
  refusal.remove_prefix(refusal.find(' ') + 1);
  const std::string listed = std::string(parameters.substr(0, parameters.size() - 1)) + ",";
  const std::string before =
      listed.substr(0, listed.find(" " + std::string(refusal.substr(0, refusal.find(' '))) + ","));
  const int place = 1 + static_cast<int>(std::count(before.begin(), before.end(), ','));
  routine.resize(6, ' ');
  xerbla_(routine.data(), &place, routine.size());
}

void serve(std::string routine, const char* parameters, detail::FunctionRef<void(OnHost&)> on_host,
           detail::FunctionRef<void(OnDevice&)> on_device) {
  static const bool wants_cpu = std::getenv("QUOIN_SHIM_BACKEND") == std::string("cpu");
  for (char& letter : routine) letter = static_cast<char>(std::toupper(letter));
  ++call_counts[routine];
  const auto run = [](auto on, const auto& body) {
    body(on);
    on.copy_back();
  };
  try {
    wants_cpu ? run(OnHost(), on_host) : run(OnDevice(), on_device);
  } catch (const InvalidArgument& refusal) {
    report(routine, parameters, refusal.what());
  }
}

/// A complex number, as a function with C's linkage may return one.
template <class T>
struct Parts {
  detail::RealPart<T> real, imag;
};
template struct Parts<Complex64>;
template struct Parts<Complex128>;

}  // namespace

// The padding goes to the device too, so that the tester would see a write to it.
#define MATRIX(data, width) \
  on.place(data, std::max(*ld##data, 0) * std::max(*(width), 0)), *ld##data
#define VECTOR(data, length) \
  on.place(data, *(length) > 0 ? 1 + (*(length)-1) * std::abs(*inc##data) : 0), *inc##data

#define SERVE(symbol, parameters, ...)              \
  const auto body = [&](auto& on) { __VA_ARGS__; }; \
  serve(#symbol, #parameters, body, body);
#define ROUTINE(symbol, name, parameters, ...)                     \
  extern "C" void symbol##_ parameters {                           \
    SERVE(symbol, parameters, blas::name(on.backend, __VA_ARGS__)) \
  }
#define FUNCTION(Result, symbol, parameters, ...)                          \
  extern "C" Result symbol##_ parameters {                                 \
    Result result{};                                                       \
    SERVE(symbol, parameters, result = std::bit_cast<Result>(__VA_ARGS__)) \
    return result;                                                         \
  }

// clang-format off
#define DOT(symbol, name, T, Result) \
  FUNCTION(Result, symbol, (Size n, const T* x, Size incx, const T* y, Size incy), blas::name(on.backend, *n, VECTOR(x, n), VECTOR(y, n)))
#define NORM(symbol, name, T) \
  FUNCTION(detail::RealPart<T>, symbol, (Size n, const T* x, Size incx), blas::name(on.backend, *n, VECTOR(x, n)))
#define SCAL(symbol, T, Alpha) \
  ROUTINE(symbol, scal, (Size n, const Alpha* alpha, T* x, Size incx), *n, *alpha, VECTOR(x, n))
#define SYMV(p, name, T) \
  ROUTINE(p##name, name, (Letter uplo, Size n, const T* alpha, const T* a, Size lda, const T* x, Size incx, const T* beta, T* y, Size incy), \
          columns, uplo_of(uplo), *n, *alpha, MATRIX(a, n), VECTOR(x, n), *beta, VECTOR(y, n))
#define TRMV(p, name, T) \
  ROUTINE(p##name, name, (Letter uplo, Letter op, Letter diag, Size n, const T* a, Size lda, T* x, Size incx), \
          columns, uplo_of(uplo), op_of(op), diag_of(diag), *n, MATRIX(a, n), VECTOR(x, n))
#define GER(p, name, T) \
  ROUTINE(p##name, name, (Size m, Size n, const T* alpha, const T* x, Size incx, const T* y, Size incy, T* a, Size lda), \
          columns, *m, *n, *alpha, VECTOR(x, m), VECTOR(y, n), MATRIX(a, n))
#define SYR(p, name, T) \
  ROUTINE(p##name, name, (Letter uplo, Size n, const detail::RealPart<T>* alpha, const T* x, Size incx, T* a, Size lda), \
          columns, uplo_of(uplo), *n, *alpha, VECTOR(x, n), MATRIX(a, n)) \
  ROUTINE(p##name##2, name##2, (Letter uplo, Size n, const T* alpha, const T* x, Size incx, const T* y, Size incy, T* a, Size lda), \
          columns, uplo_of(uplo), *n, *alpha, VECTOR(x, n), VECTOR(y, n), MATRIX(a, n))
#define SYMM(p, name, T) \
  ROUTINE(p##name, name, (Letter side, Letter uplo, Size m, Size n, const T* alpha, const T* a, Size lda, const T* b, Size ldb, const T* beta, T* c, Size ldc), \
          columns, side_of(side), uplo_of(uplo), *m, *n, *alpha, MATRIX(a, by_side(side, m, n)), MATRIX(b, n), *beta, MATRIX(c, n))
#define SYRK(p, name, twice, T, Factor) \
  ROUTINE(p##name, name, (Letter uplo, Letter op, Size n, Size k, const Factor* alpha, const T* a, Size lda, const Factor* beta, T* c, Size ldc), \
          columns, uplo_of(uplo), op_of(op), *n, *k, *alpha, MATRIX(a, by_op(op, k, n)), *beta, MATRIX(c, n)) \
  ROUTINE(p##twice, twice, (Letter uplo, Letter op, Size n, Size k, const T* alpha, const T* a, Size lda, const T* b, Size ldb, const Factor* beta, T* c, Size ldc), \
          columns, uplo_of(uplo), op_of(op), *n, *k, *alpha, MATRIX(a, by_op(op, k, n)), MATRIX(b, by_op(op, k, n)), *beta, MATRIX(c, n))
#define TRMM(p, name, T) \
  ROUTINE(p##name, name, (Letter side, Letter uplo, Letter op, Letter diag, Size m, Size n, const T* alpha, const T* a, Size lda, T* b, Size ldb), \
          columns, side_of(side), uplo_of(uplo), op_of(op), diag_of(diag), *m, *n, *alpha, MATRIX(a, by_side(side, m, n)), MATRIX(b, n))

#define FOR_ALL_TYPES(p, T) \
  ROUTINE(p##swap, swap, (Size n, T* x, Size incx, T* y, Size incy), *n, VECTOR(x, n), VECTOR(y, n)) \
  ROUTINE(p##copy, copy, (Size n, const T* x, Size incx, T* y, Size incy), *n, VECTOR(x, n), VECTOR(y, n)) \
  ROUTINE(p##axpy, axpy, (Size n, const T* alpha, const T* x, Size incx, T* y, Size incy), *n, *alpha, VECTOR(x, n), VECTOR(y, n)) \
  FUNCTION(int, i##p##amax, (Size n, const T* x, Size incx), static_cast<int>(blas::iamax(on.backend, *n, VECTOR(x, n)) + (*n > 0 ? 1 : 0))) \
  ROUTINE(p##gemv, gemv, (Letter op, Size m, Size n, const T* alpha, const T* a, Size lda, const T* x, Size incx, const T* beta, T* y, Size incy), \
          columns, op_of(op), *m, *n, *alpha, MATRIX(a, n), VECTOR(x, by_op(op, n, m)), *beta, VECTOR(y, by_op(op, m, n))) \
  ROUTINE(p##gemm, gemm, (Letter op_a, Letter op_b, Size m, Size n, Size k, const T* alpha, const T* a, Size lda, const T* b, Size ldb, const T* beta, T* c, Size ldc), \
          columns, op_of(op_a), op_of(op_b), *m, *n, *k, *alpha, MATRIX(a, by_op(op_a, k, m)), MATRIX(b, by_op(op_b, n, k)), *beta, MATRIX(c, n)) \
  SCAL(p##scal, T, T) TRMV(p, trmv, T) TRMV(p, trsv, T) SYMM(p, symm, T) SYRK(p, syrk, syr2k, T, T) TRMM(p, trmm, T) TRMM(p, trsm, T)

#define FOR_REAL(p, T) \
  FOR_ALL_TYPES(p, T) \
  ROUTINE(p##rot, rot, (Size n, T* x, Size incx, T* y, Size incy, const T* c, const T* s), *n, VECTOR(x, n), VECTOR(y, n), *c, *s) \
  ROUTINE(p##rotm, rotm, (Size n, T* x, Size incx, T* y, Size incy, const T* param), *n, VECTOR(x, n), VECTOR(y, n), param) \
  ROUTINE(p##rotg, rotg, (T* a, T* b, T* c, T* s), a, b, c, s) \
  ROUTINE(p##rotmg, rotmg, (T* d1, T* d2, T* x1, const T* y1, T* param), d1, d2, x1, *y1, param) \
  DOT(p##dot, dot, T, T) NORM(p##nrm2, nrm2, T) NORM(p##asum, asum, T) SYMV(p, symv, T) GER(p, ger, T) SYR(p, syr, T)

#define FOR_COMPLEX(p, T, r, R) \
  FOR_ALL_TYPES(p, T) \
  DOT(p##dotu, dotu, T, Parts<T>) DOT(p##dotc, dotc, T, Parts<T>) NORM(r##p##nrm2, nrm2, T) NORM(r##p##asum, asum, T) SCAL(p##r##scal, T, R) \
  SYMV(p, hemv, T) GER(p, geru, T) GER(p, gerc, T) SYR(p, her, T) SYMM(p, hemm, T) SYRK(p, herk, her2k, T, R)

FOR_REAL(s, float)
FOR_REAL(d, double)
FOR_COMPLEX(c, Complex64, s, float)
FOR_COMPLEX(z, Complex128, d, double)
// clang-format on
