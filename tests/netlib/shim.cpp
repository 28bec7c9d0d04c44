// Fortran's sgemm, dgemm, cgemm and zgemm on quoin::blas, to be preloaded into Netlib's testers.
// QUOIN_SHIM_BACKEND is "cpu" or "opencl".
#include <cctype>
#include <iostream>
#include <quoin/blas.hpp>

#include "../support/blas_memory.hpp"

using namespace quoin;

extern "C" void xerbla_(const char* routine, const int* argument, std::size_t routine_length);

namespace {

/// Lets the test see that the calls came here, and not to the system's BLAS.
struct CallCount {
  long calls = 0;
  ~CallCount() { std::cout << "quoin took " << calls << " calls\n"; }
} call_count;

blas::Op op_of(char letter) {
  return static_cast<blas::Op>(
      std::string_view("NTC").find(static_cast<char>(std::toupper(letter))));
}

/// The place among Fortran's arguments of the one that a refusal names.
int place_named_in(std::string_view refusal) {
  constexpr std::string_view names[] = {"op_a", "op_b", "m",   "n",    "k", "alpha", "a",
                                        "lda",  "b",    "ldb", "beta", "c", "ldc"};
  refusal.remove_prefix(refusal.find(' ') + 1);
  return 1 + static_cast<int>(std::find(std::begin(names), std::end(names),
                                        refusal.substr(0, refusal.find(' '))) -
                              names);
}

template <class T, class Backend>
void multiply(const Backend& backend, blas::Op op_a, blas::Op op_b, int m, int n, int k, T alpha,
              const T* a, int lda, const T* b, int ldb, T beta, T* c, int ldc) {
  // The padding goes too, so that the tester would see a write to it.
  const auto span = [](auto* data, int leading, int columns) {
    return borrow(const_cast<T*>(data), {std::max(leading, 0) * std::max(columns, 0)});
  };
  const auto on_a = span(a, lda, op_a == blas::Op::none ? k : m).to(backend);
  const auto on_b = span(b, ldb, op_b == blas::Op::none ? n : k).to(backend);
  const auto on_c = span(c, ldc, n).to(backend);
  blas::gemm(backend, blas::Order::column_major, op_a, op_b, m, n, k, alpha, test::memory_of(on_a),
             lda, test::memory_of(on_b), ldb, beta, test::memory_of(on_c), ldc);
  span(c, ldc, n).copy_from(on_c);
}

template <class... Arguments>
void fortran_gemm(std::string_view routine, Arguments... arguments) {
  static const bool on_cpu = std::getenv("QUOIN_SHIM_BACKEND") == std::string("cpu");
  ++call_count.calls;
  try {
    on_cpu ? multiply(Cpu(), arguments...) : multiply(OpenCL(), arguments...);
  } catch (const InvalidArgument& refusal) {
    const int place = place_named_in(refusal.what());
    xerbla_(routine.data(), &place, routine.size());
  }
}

}  // namespace

#define FORTRAN_GEMM(symbol, routine, T)                                                           \
  extern "C" void symbol(const char* op_a, const char* op_b, const int* m, const int* n,           \
                         const int* k, const T* alpha, const T* a, const int* lda, const T* b,     \
                         const int* ldb, const T* beta, T* c, const int* ldc) {                    \
    fortran_gemm(routine, op_of(*op_a), op_of(*op_b), *m, *n, *k, *alpha, a, *lda, b, *ldb, *beta, \
                 c, *ldc);                                                                         \
  }

FORTRAN_GEMM(sgemm_, "SGEMM ", float)
FORTRAN_GEMM(dgemm_, "DGEMM ", double)
FORTRAN_GEMM(cgemm_, "CGEMM ", std::complex<float>)
FORTRAN_GEMM(zgemm_, "ZGEMM ", std::complex<double>)
