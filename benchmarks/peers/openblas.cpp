// OpenBLAS. Set OPENBLAS_THREAD_TIMEOUT=22, or its idle threads spin into the next contestant's
// round.
#include <cblas.h>

#include <complex>
#include <memory>

#include "../host_buffer.hpp"
#include "../product.hpp"

namespace bench {
namespace {

template <class T, class Gemm>
Contestant enter_as(const Product& p, Gemm gemm) {
  const std::shared_ptr<T> out = host_buffer<T>(p.out_bytes());
  const auto narrow = [](std::int64_t size) { return static_cast<blasint>(size); };
  openblas_set_num_threads(p.threads);
  return {"OpenBLAS",
          [=] {
            for (std::int64_t i = 0; i < p.batch; ++i) {
              gemm(CblasRowMajor, p.a_transposed ? CblasTrans : CblasNoTrans,
                   p.b_transposed ? CblasTrans : CblasNoTrans, narrow(p.m), narrow(p.n),
                   narrow(p.k), 1, static_cast<const T*>(p.a) + i * p.m * p.k,
                   narrow(p.a_leading()), static_cast<const T*>(p.b) + i * p.k * p.n,
                   narrow(p.b_leading()), 0, out.get() + i * p.m * p.n, narrow(p.n));
            }
          },
          [] {}, [=] { return p.error_of(out.get()); }};
}

/// The complex routines take their scalars by address.
template <class T, class Gemm>
Contestant enter_complex(const Product& p, Gemm gemm) {
  return enter_as<T>(p, [gemm](CBLAS_ORDER order, CBLAS_TRANSPOSE op_a, CBLAS_TRANSPOSE op_b,
                               blasint m, blasint n, blasint k, T alpha, const T* a, blasint lda,
                               const T* b, blasint ldb, T beta, T* c, blasint ldc) {
    gemm(order, op_a, op_b, m, n, k, &alpha, a, lda, b, ldb, &beta, c, ldc);
  });
}

std::optional<Contestant> enter(const Product& p) {
  if (p.type == Type::f32) return enter_as<float>(p, cblas_sgemm);
  if (p.type == Type::f64) return enter_as<double>(p, cblas_dgemm);
  if (p.type == Type::c32) return enter_complex<std::complex<float>>(p, cblas_cgemm);
  if (p.type == Type::c64) return enter_complex<std::complex<double>>(p, cblas_zgemm);
  return std::nullopt;
}

const Peer& registered =
    cpu_peers().emplace_back(Peer{[] { return std::string(openblas_get_config()); }, enter,
                                  [](const float* values, std::int64_t count) {
                                    return cblas_snrm2(static_cast<blasint>(count), values, 1);
                                  }});

}  // namespace
}  // namespace bench
