#include <quoin/blas.hpp>
#include <quoin/opencl.hpp>

#include "support/backends.hpp"

using namespace quoin;

namespace {

cl::Buffer buffer_in(const OpenCL& backend, cl_mem_flags flags, std::size_t bytes) {
  cl::Buffer buffer(clCreateBuffer(backend.context(), flags, bytes, nullptr, nullptr));
  REQUIRE(buffer() != nullptr);
  return buffer;
}

}  // namespace

TEST_CASE("a backend works on the caller's queue and buffers, and retains them", "[context]") {
  Tensor<float, OpenCL> x;
  {
    const OpenCL theirs{OpenCLOptions{}};
    const OpenCL ours(theirs.queue());
    CHECK(ours.context() == theirs.context());
    CHECK(ours.device() == theirs.device());
    const cl::Buffer buffer = buffer_in(theirs, CL_MEM_READ_WRITE, 16);
    const float values[] = {1, 3, 1, 4};
    REQUIRE(clEnqueueWriteBuffer(theirs.queue(), buffer(), CL_TRUE, 0, sizeof values, values, 0,
                                 nullptr, nullptr) == CL_SUCCESS);
    x = borrow<float>(buffer(), {2}, {2}, 1, ours);
    CHECK(buffer_of(x) == buffer());
    CHECK(x.offset() == 1);
  }
  CHECK(l2norm(x).item() == 5);
}

TEST_CASE("queues and buffers that cannot serve are refused", "[context]") {
  const OpenCL gpu;
  const cl::Buffer buffer = buffer_in(gpu, CL_MEM_READ_ONLY, 4096);
  CHECK_NOTHROW(borrow<const float>(buffer(), {1024}, gpu));
  CHECK_REFUSED(borrow<const float>(buffer(), {1025}, gpu), "4100", "4096");
  CHECK_REFUSED(borrow<const float>(buffer(), {2}, {-1}, 0, gpu), "bytes -4");
  CHECK_REFUSED(borrow<float>(buffer(), {4}, gpu), "CL_MEM_READ_ONLY");
  CHECK_REFUSED(borrow<const float>(buffer(), {4}, OpenCL(OpenCLOptions{})),
                "another OpenCL context");
  CHECK_REFUSED(borrow<float>(cl_mem{}, {4}, gpu), "null");
  CHECK_REFUSED(OpenCL(cl_command_queue{}), "null");
  const cl::CommandQueue unordered(clCreateCommandQueue(
      gpu.context(), gpu.device(), CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, nullptr));
  if (unordered() != nullptr) CHECK_REFUSED(OpenCL(unordered()), "out of order");
}

TEST_CASE("a sub-buffer is seen to overlap its parent", "[context]") {
  const OpenCL gpu;
  const auto whole = zeros<float>({2, 1024}, gpu);
  const cl_buffer_region region{4096, 4096};
  const cl::Buffer part(
      clCreateSubBuffer(buffer_of(whole), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr));
  const auto second = borrow<float>(part(), {1, 1024}, gpu);
  second.copy_from(full<float>({1, 1024}, 1));
  CHECK(l2norm(whole, {.axes = {1}}).to_vector() == std::vector<float>{0, 32});
  CHECK_REFUSED(gemm_into(second, zeros<float>({1, 2}, gpu), whole), "overlaps b");
}

TEST_CASE("events order quoin's work with another queue's", "[events]") {
  const OpenCL gpu{OpenCLOptions{}};
  const auto x = full<float>({4}, 2, gpu);
  const auto norm = l2norm(x);
  const cl::Event gate(clCreateUserEvent(gpu.context(), nullptr));
  gpu.wait_for(gate());
  l2norm_into(norm, x.slice(0, 0, 1));
  const cl::Event done(gpu.mark());
  cl_int status = CL_COMPLETE;
  CHECK(clGetEventInfo(done(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                       nullptr) == CL_SUCCESS);
  CHECK(status > CL_COMPLETE);
  REQUIRE(clSetUserEventStatus(gate(), CL_COMPLETE) == CL_SUCCESS);
  const cl::CommandQueue other(clCreateCommandQueue(gpu.context(), gpu.device(), 0, nullptr));
  float value = 0;
  REQUIRE(clEnqueueReadBuffer(other(), buffer_of(norm), CL_TRUE, 0, sizeof value, &value, 1,
                              &done(), nullptr) == CL_SUCCESS);
  CHECK(value == 2);
}

TEST_CASE("a profile lists each operation's kernel and time", "[context]") {
  const OpenCL gpu{{.profile = true}};
  const auto x = full<float>({64, 64}, 1).to(gpu);
  l2norm(gemm(x, x));
  const std::vector<ProfileEntry> profile = gpu.take_profile();
  REQUIRE(profile.size() >= 2);
  CHECK(profile.front().operation == "gemm");
  CHECK(profile.front().kernel.starts_with("gemm_"));
  CHECK(profile.front().seconds > 0);
  CHECK(profile.back().operation == "l2norm");
  CHECK(gpu.take_profile().empty());
  CHECK_REFUSED(OpenCL().take_profile(), ".profile = true");
}

TEST_CASE("a write-only buffer is never read", "[context]") {
  const OpenCL gpu;
  const cl::Buffer buffer = buffer_in(gpu, CL_MEM_WRITE_ONLY, 16);
  const auto out = borrow<float>(buffer(), {2, 2}, gpu);
  const auto x = full<float>({2, 2}, 1, gpu);
  CHECK_REFUSED(gemm_into(out, x, x, out), "gemm_into", "CL_MEM_WRITE_ONLY");
  CHECK_REFUSED(relu(out), "CL_MEM_WRITE_ONLY");
  const auto blas_with = [&](float beta) {
    using namespace blas;
    gemm(gpu, Order::row_major, Op::none, Op::none, 2, 2, 2, 1, {buffer_of(x)}, 2, {buffer_of(x)},
         2, beta, Buffer<float>{buffer()}, 2);
  };
  CHECK_REFUSED(blas_with(1), "blas::gemm", "CL_MEM_WRITE_ONLY");
  blas_with(0);
  CHECK(out.to_vector().back() == 2);
}

TEST_CASE("a copy between devices returns before the source's work is done", "[events]") {
  const OpenCL source{OpenCLOptions{}};
  const OpenCL target{OpenCLOptions{}};
  const auto x = full<float>({1 << 20}, 2, source);
  const cl::Event gate(clCreateUserEvent(source.context(), nullptr));
  source.wait_for(gate());
  add_into(x, x, x);
  const auto there = x.to(target);  // which would never return if it waited
  const auto back = add(there, there).to(source);
  REQUIRE(clSetUserEventStatus(gate(), CL_COMPLETE) == CL_SUCCESS);
  CHECK(back.to_vector() == std::vector<float>(1 << 20, 8));
}
