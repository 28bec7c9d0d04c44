// OpenBLAS, with as many threads as it chooses.
#include <cblas.h>

#include <cstring>

#include "library.hpp"

namespace bench {
namespace {

#define CBLAS(name) chosen<T>(cblas_s##name, cblas_d##name)

template <class T>
void run_as(const Job& job, T* a, T* b, T* c) {
  const int n = job.n;
  const CBLAS_TRANSPOSE op = job.transposes ? CblasTrans : CblasNoTrans;
  constexpr CBLAS_ORDER order = CblasColMajor;
  constexpr auto alpha = static_cast<T>(update_alpha);
  // clang-format off
  switch (job.routine) {
    case Routine::copy: return CBLAS(copy)(n, b, 1, c, 1);
    case Routine::scal: return CBLAS(scal)(n, -1, c, 1);
    case Routine::axpy: return CBLAS(axpy)(n, alpha, b, 1, c, 1);
    case Routine::swap: return CBLAS(swap)(n, a, 1, c, 1);
    case Routine::dot: *c = CBLAS(dot)(n, a, 1, b, 1); return;
    case Routine::nrm2: *c = CBLAS(nrm2)(n, b, 1); return;
    case Routine::asum: *c = CBLAS(asum)(n, b, 1); return;
    case Routine::gemv: return CBLAS(gemv)(order, op, n, n, 1, a, n, b, 1, 0, c, 1);
    case Routine::symv: return CBLAS(symv)(order, CblasLower, n, 1, a, n, b, 1, 0, c, 1);
    case Routine::trmv: return CBLAS(trmv)(order, CblasLower, op, CblasNonUnit, n, a, n, c, 1);
    case Routine::trsv: return CBLAS(trsv)(order, CblasLower, op, CblasNonUnit, n, a, n, c, 1);
    case Routine::ger: return CBLAS(ger)(order, n, n, alpha, b, 1, b, 1, c, n);
    case Routine::syr: return CBLAS(syr)(order, CblasLower, n, alpha, b, 1, c, n);
    case Routine::syr2: return CBLAS(syr2)(order, CblasLower, n, alpha, b, 1, b, 1, c, n);
    case Routine::gemm: return CBLAS(gemm)(order, op, CblasNoTrans, n, n, n, 1, a, n, b, n, 0, c, n);
    case Routine::symm: return CBLAS(symm)(order, CblasLeft, CblasLower, n, n, 1, a, n, b, n, 0, c, n);
    case Routine::syrk: return CBLAS(syrk)(order, CblasLower, op, n, n, 1, b, n, 0, c, n);
    case Routine::syr2k: return CBLAS(syr2k)(order, CblasLower, op, n, n, 1, a, n, b, n, 0, c, n);
    case Routine::trmm: return CBLAS(trmm)(order, CblasLeft, CblasLower, op, CblasNonUnit, n, n, 1, a, n, c, n);
    case Routine::trsm: return CBLAS(trsm)(order, CblasLeft, CblasLower, op, CblasNonUnit, n, n, 1, a, n, c, n);
    case Routine::iamax: break;
  }
  // clang-format on
  const auto index = static_cast<std::uint32_t>(chosen<T>(cblas_isamax, cblas_idamax)(n, b, 1));
  std::memcpy(c, &index, sizeof index);
}

void run(const Job& job, void* a, void* b, void* c) {
  job.is_double
      ? run_as(job, static_cast<double*>(a), static_cast<double*>(b), static_cast<double*>(c))
      : run_as(job, static_cast<float*>(a), static_cast<float*>(b), static_cast<float*>(c));
}

const Library& registered = blas_peers(false).emplace_back(Library{"OpenBLAS", nullptr, run});

}  // namespace
}  // namespace bench
