// cuBLAS, in its default mode, which uses no TF32.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include "library.hpp"

namespace bench {
namespace {

void check(int status) {
  if (status != 0) throw std::runtime_error("CUDA or cuBLAS gave status " + std::to_string(status));
}

class CudaBuffers final : public Buffers {
 public:
  explicit CudaBuffers(std::size_t bytes) {
    for (std::shared_ptr<void>& buffer : all_) {
      void* memory = nullptr;
      check(cudaMalloc(&memory, bytes));
      buffer = {memory, cudaFree};
    }
  }

  void* handle(Which which) const override { return all_[which].get(); }
  void write(Which which, std::size_t offset, const void* host, std::size_t bytes) override {
    check(cudaMemcpy(static_cast<char*>(handle(which)) + offset, host, bytes,
                     cudaMemcpyHostToDevice));
  }
  void read_result(void* host, std::size_t bytes) override {
    check(cudaMemcpy(host, handle(c), bytes, cudaMemcpyDeviceToHost));
  }
  void wait() override { check(cudaDeviceSynchronize()); }

 private:
  std::shared_ptr<void> all_[3];
};

#define CUBLAS(name) chosen<T>(cublasS##name##_v2, cublasD##name##_v2)

/// Its trmm, unlike the others', may write elsewhere; here it too works in place.
template <class T>
cublasStatus_t run_as(cublasHandle_t on, const Job& job, T* a, T* b, T* c) {
  const int n = job.n;
  const cublasOperation_t op = job.transposes ? CUBLAS_OP_T : CUBLAS_OP_N;
  constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
  constexpr cublasDiagType_t diag = CUBLAS_DIAG_NON_UNIT;
  const T alpha = static_cast<T>(update_alpha), zero = 0, one = 1, minus_one = -1;
  check(cublasSetPointerMode(
      on, gives_number(job.routine) ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST));
  // clang-format off
  switch (job.routine) {
    case Routine::copy: return CUBLAS(copy)(on, n, b, 1, c, 1);
    case Routine::scal: return CUBLAS(scal)(on, n, &minus_one, c, 1);
    case Routine::axpy: return CUBLAS(axpy)(on, n, &alpha, b, 1, c, 1);
    case Routine::swap: return CUBLAS(swap)(on, n, a, 1, c, 1);
    case Routine::dot: return CUBLAS(dot)(on, n, a, 1, b, 1, c);
    case Routine::nrm2: return CUBLAS(nrm2)(on, n, b, 1, c);
    case Routine::asum: return CUBLAS(asum)(on, n, b, 1, c);
    case Routine::iamax: return chosen<T>(cublasIsamax, cublasIdamax)(on, n, b, 1, reinterpret_cast<int*>(c));
    case Routine::gemv: return CUBLAS(gemv)(on, op, n, n, &one, a, n, b, 1, &zero, c, 1);
    case Routine::symv: return CUBLAS(symv)(on, lower, n, &one, a, n, b, 1, &zero, c, 1);
    case Routine::trmv: return CUBLAS(trmv)(on, lower, op, diag, n, a, n, c, 1);
    case Routine::trsv: return CUBLAS(trsv)(on, lower, op, diag, n, a, n, c, 1);
    case Routine::ger: return CUBLAS(ger)(on, n, n, &alpha, b, 1, b, 1, c, n);
    case Routine::syr: return CUBLAS(syr)(on, lower, n, &alpha, b, 1, c, n);
    case Routine::syr2: return CUBLAS(syr2)(on, lower, n, &alpha, b, 1, b, 1, c, n);
    case Routine::gemm: return CUBLAS(gemm)(on, op, CUBLAS_OP_N, n, n, n, &one, a, n, b, n, &zero, c, n);
    case Routine::symm: return CUBLAS(symm)(on, CUBLAS_SIDE_LEFT, lower, n, n, &one, a, n, b, n, &zero, c, n);
    case Routine::syrk: return CUBLAS(syrk)(on, lower, op, n, n, &one, b, n, &zero, c, n);
    case Routine::syr2k: return CUBLAS(syr2k)(on, lower, op, n, n, &one, a, n, b, n, &zero, c, n);
    case Routine::trmm: return CUBLAS(trmm)(on, CUBLAS_SIDE_LEFT, lower, op, diag, n, n, &one, a, n, c, n, c, n);
    case Routine::trsm: return CUBLAS(trsm)(on, CUBLAS_SIDE_LEFT, lower, op, diag, n, n, &one, a, n, c, n);
  }
  // clang-format on
  return CUBLAS_STATUS_NOT_SUPPORTED;
}

void run(const Job& job, void* a, void* b, void* c) {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) check(cublasCreate(&handle));
  check(job.is_double ? run_as(handle, job, static_cast<double*>(a), static_cast<double*>(b),
                               static_cast<double*>(c))
                      : run_as(handle, job, static_cast<float*>(a), static_cast<float*>(b),
                               static_cast<float*>(c)));
}

[[maybe_unused]] const bool has_device = [] {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) return false;
  const auto make_buffers = [](std::size_t bytes) -> std::unique_ptr<Buffers> {
    return std::make_unique<CudaBuffers>(bytes);
  };
  blas_peers(true).push_back({"cuBLAS", make_buffers, run, 1});
  return true;
}();

}  // namespace
}  // namespace bench
