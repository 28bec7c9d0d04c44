

#include "support/backends.hpp"
#include "support/workload.hpp"

using namespace quoin;

TEST_CASE("AnyBackend gives the bits of the backend that it holds", "[any]") {
  const auto bits_on = [](const auto& backend) {
    const auto x = test::workload_input(backend);
    const auto out = empty<float>(x.shape(), backend);
    plan_gemm(x, pack_rhs(x)).run(out, x, pack_rhs(x));
    return softmax(out).to_vector();
  };
  CHECK(bits_on(AnyBackend("cpu")) == bits_on(Cpu()));
  CHECK(bits_on(AnyBackend(" OpenCL ")) == bits_on(OpenCL()));
  CHECK(AnyBackend().name() == (OpenCL().is_gpu() || std::getenv("QUOIN_DEVICE") != nullptr
                                    ? OpenCL().name()
                                    : Cpu().name()));
  CHECK(AnyBackend(OpenCL()).opencl()->queue() == OpenCL().queue());
  CHECK_FALSE(AnyBackend(Cpu()).opencl());
  CHECK_REFUSED(AnyBackend("cuda"), "cuda", "cpu opencl auto");
}

TEST_CASE("to() shares storage where the device is the same, and operands on two are refused",
          "[any]") {
  const auto x = zeros<float>({2, 3}, AnyBackend("cpu"));
  x.to(Cpu())(1, 2) = 5;
  const auto y = x.to(AnyBackend("opencl"));
  CHECK(y.to_vector().back() == 5);
  y.to(OpenCL()).copy_from(full<float>({2, 3}, 7));
  CHECK(y.to_vector().back() == 7);
  CHECK(x.to_vector().back() == 5);
  CHECK_REFUSED(add(x, y), "different device contexts");
  CHECK_REFUSED(blas::nrm2(y.backend(), 1, x.to(Cpu()).data(), 1), "an OpenCL takes blas::Buffer");
}
