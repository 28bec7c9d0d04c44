// CLBlast as it is shipped, on quoin's own device and queue.
#include <quoin/opencl.hpp>
// After quoin, which chooses the version of the OpenCL headers.
#include <clblast_c.h>

#include "../product.hpp"

namespace bench {
namespace {

template <class T, class Number = T, class Gemm, class BatchedGemm>
Contestant enter_as(const Product& p, Gemm gemm, BatchedGemm batched_gemm) {
  using namespace quoin::detail;
  const quoin::OpenCL gpu;
  const auto a = quoin::borrow(static_cast<const T*>(p.a), {p.batch * p.m * p.k}).to(gpu);
  const auto b = quoin::borrow(static_cast<const T*>(p.b), {p.batch * p.k * p.n})
                     .to(gpu)
                     .broadcast_to({p.b_copies, p.batch * p.k * p.n})
                     .contiguous();
  const auto out = quoin::zeros<T>({p.batch * p.m * p.n}, gpu);
  const auto run = [=, turn = Index{0}]() mutable {
    const auto one = std::bit_cast<Number>(T(1));
    const Number zero{};
    const auto layout = [](bool transposed) {
      return transposed ? CLBlastTransposeYes : CLBlastTransposeNo;
    };
    const std::size_t m = to_size(p.m);
    const std::size_t n = to_size(p.n);
    const std::size_t k = to_size(p.k);
    const std::size_t b_offset = to_size(turn++ % p.b_copies * b.shape()[1]);
    cl_command_queue queue = gpu.queue();
    const CLBlastStatusCode status =
        p.batch == 1
            ? gemm(CLBlastLayoutRowMajor, layout(p.a_transposed), layout(p.b_transposed), m, n, k,
                   one, buffer_of(a), 0, to_size(p.a_leading()), buffer_of(b), b_offset,
                   to_size(p.b_leading()), zero, buffer_of(out), 0, n, &queue, nullptr)
            : batched_gemm(CLBlastLayoutRowMajor, layout(p.a_transposed), layout(p.b_transposed), m,
                           n, k, one, buffer_of(a), 0, to_size(p.a_leading()), m * k, buffer_of(b),
                           b_offset, to_size(p.b_leading()), k * n, zero, buffer_of(out), 0, n,
                           m * n, to_size(p.batch), &queue, nullptr);
    if (status != CLBlastSuccess) throw std::runtime_error(message("CLBlast gave status ", status));
  };
  return {"CLBlast", run, [gpu] { gpu.synchronize(); },
          [=] { return p.error_of(out.to(quoin::Cpu()).data()); }};
}

std::optional<Contestant> enter(const Product& p) {
  if (p.type == Type::f32 && !p.allows_tf32)
    return enter_as<float>(p, CLBlastSgemm, CLBlastSgemmStridedBatched);
  if (p.type == Type::f64) return enter_as<double>(p, CLBlastDgemm, CLBlastDgemmStridedBatched);
  if (p.type == Type::c32)
    return enter_as<std::complex<float>, cl_float2>(p, CLBlastCgemm, CLBlastCgemmStridedBatched);
  if (p.type == Type::c64)
    return enter_as<std::complex<double>, cl_double2>(p, CLBlastZgemm, CLBlastZgemmStridedBatched);
  return std::nullopt;
}

const Peer& registered =
    gpu_peers().emplace_back(Peer{[] { return std::string("CLBlast"); }, enter});

}  // namespace
}  // namespace bench
