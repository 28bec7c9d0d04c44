// cuBLAS, called directly, with float sums and with TF32 only where the product allows it.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <memory>

#include "../product.hpp"

namespace bench {
namespace {

void check(int status, const char* call) {
  if (status != 0)
    throw std::runtime_error(std::string(call) + " gave status " + std::to_string(status));
}

bool has_device() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
}

std::shared_ptr<void> on_device(const void* host, std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), "cudaMalloc");
  if (host != nullptr) check(cudaMemcpy(memory, host, bytes, cudaMemcpyHostToDevice), "cudaMemcpy");
  return {memory, cudaFree};
}

cublasHandle_t shared_handle() {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) check(cublasCreate(&handle), "cublasCreate");
  return handle;
}

/// cuBLAS is column-major, so it is asked for out' = b' @ a'.
void multiply(const Product& p, const void* a, const void* b, void* out) {
  constexpr cudaDataType types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_16BF};
  constexpr float floats[] = {1, 0};
  constexpr double doubles[] = {1, 0};
  const bool is_double = p.type == Type::f64;
  const void* const one = is_double ? static_cast<const void*>(&doubles[0]) : &floats[0];
  const void* const zero = is_double ? static_cast<const void*>(&doubles[1]) : &floats[1];
  const cudaDataType type = types[static_cast<int>(p.type)];
  const cublasComputeType_t sums = is_double       ? CUBLAS_COMPUTE_64F
                                   : p.allows_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                   : CUBLAS_COMPUTE_32F;
  const auto layout = [](bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
  const auto narrow = [](std::int64_t size) { return static_cast<int>(size); };
  if (p.batch == 1) {
    check(cublasGemmEx(shared_handle(), layout(p.b_transposed), layout(p.a_transposed), narrow(p.n),
                       narrow(p.m), narrow(p.k), one, b, type, narrow(p.b_leading()), a, type,
                       narrow(p.a_leading()), zero, out, type, narrow(p.n), sums,
                       CUBLAS_GEMM_DEFAULT),
          "cublasGemmEx");
    return;
  }
  check(cublasGemmStridedBatchedEx(shared_handle(), layout(p.b_transposed), layout(p.a_transposed),
                                   narrow(p.n), narrow(p.m), narrow(p.k), one, b, type,
                                   narrow(p.b_leading()), p.k * p.n, a, type, narrow(p.a_leading()),
                                   p.m * p.k, zero, out, type, narrow(p.n), p.m * p.n,
                                   narrow(p.batch), sums, CUBLAS_GEMM_DEFAULT),
        "cublasGemmStridedBatchedEx");
}

std::optional<Contestant> enter(const Product& p) {
  if (!has_device() || p.type >= Type::c32) return std::nullopt;
  const auto a = on_device(p.a, p.a_bytes());
  const auto out = on_device(nullptr, p.out_bytes());
  std::vector<std::shared_ptr<void>> b(static_cast<std::size_t>(p.b_copies));
  for (auto& copy : b) copy = on_device(p.b, p.b_bytes());
  return Contestant{
      "cuBLAS",
      [=, turn = std::size_t{0}]() mutable {
        multiply(p, a.get(), b[turn++ % b.size()].get(), out.get());
      },
      [] { check(cudaDeviceSynchronize(), "cudaDeviceSynchronize"); },
      [=] {
        std::vector<char> result(p.out_bytes());
        check(cudaMemcpy(result.data(), out.get(), result.size(), cudaMemcpyDeviceToHost),
              "cudaMemcpy");
        return p.error_of(result.data());
      }};
}

std::string description() {
  if (!has_device()) return "cuBLAS, which finds no device";
  int version = 0;
  check(cublasGetVersion(shared_handle(), &version), "cublasGetVersion");
  return "cuBLAS " + std::to_string(version);
}

const Peer& registered = gpu_peers().emplace_back(Peer{description, enter});

}  // namespace
}  // namespace bench
