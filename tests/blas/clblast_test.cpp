// What CLBlast's own test programs do not try. This is an ordinary client: it uses nothing of
// quoin.
#include "quoin/opencl/runtime/khronos.hpp"

#include <clblast.h>
#include <clblast_c.h>
#include <clblast_half.h>

#include <complex>
#include <vector>

#include "../support/catch.hpp"

namespace {

using clblast::Layout;
using clblast::StatusCode;
using clblast::Transpose;
using Floats = std::vector<float>;

struct Client {
  explicit Client(cl_command_queue_properties properties = 0)
      : context(cl::Device::getDefault()), owner(context, cl::Device::getDefault(), properties) {}

  template <class T>
  cl_mem buffer(std::vector<T> values) {
    return buffers.emplace_back(context, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(T),
                                values.data())();
  }

  template <class T>
  std::vector<T> read(cl_mem memory) const {
    const cl::Buffer held(memory, true);
    std::vector<T> values(held.getInfo<CL_MEM_SIZE>() / sizeof(T));
    REQUIRE(owner.enqueueReadBuffer(held, CL_TRUE, 0, values.size() * sizeof(T), values.data()) ==
            CL_SUCCESS);
    return values;
  }

  cl::Context context;
  cl::CommandQueue owner;
  cl_command_queue queue = owner();
  std::vector<cl::Buffer> buffers = {};
};

}  // namespace

// A call that blocked would hang here.
TEST_CASE("a call waits its turn on the queue, and gives its event", "[clblast]") {
  for (const int properties : {0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE}) {
    Client client(static_cast<cl_command_queue_properties>(properties));
    cl_mem a = client.buffer(Floats{2, -99, 1, 4}), x = client.buffer(Floats{0, 0});
    cl::UserEvent gate(client.context);
    const std::vector<cl::Event> gates{gate};
    const Floats late{2, 9};
    REQUIRE(client.owner.enqueueWriteBuffer(cl::Buffer(x, true), CL_FALSE, 0, 2 * sizeof(float),
                                            late.data(), &gates) == CL_SUCCESS);
    cl::Event done;
    const CLBlastStatusCode status =
        CLBlastStrsv(CLBlastLayoutRowMajor, CLBlastTriangleLower, CLBlastTransposeNo,
                     CLBlastDiagonalNonUnit, 2, a, 0, 2, x, 0, 1, &client.queue, &done());
    const cl_int progress = done.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
    gate.setStatus(CL_COMPLETE);
    REQUIRE(status == CLBlastSuccess);
    CHECK(progress > CL_COMPLETE);
    CHECK(done.getInfo<CL_EVENT_COMMAND_QUEUE>()() == client.queue);
    CHECK(done.wait() == CL_SUCCESS);
    CHECK(client.read<float>(x) == Floats{1, 2});
  }
}

TEST_CASE("bad arguments give CLBlast's codes, and change nothing", "[clblast]") {
  Client client;
  cl_mem a = client.buffer(Floats(6, 1)), x = client.buffer(Floats(3, 1)),
         y = client.buffer(Floats(2, 7));
  const auto gemv = [&](size_t m, cl_mem matrix, size_t offset, size_t lda, size_t incx,
                        size_t incy) {
    return clblast::Gemv<float>(Layout::kRowMajor, Transpose::kNo, m, 3, 1, matrix, offset, lda, x,
                                0, incx, 0, y, 0, incy, &client.queue);
  };
  CHECK(gemv(0, a, 0, 3, 1, 1) == StatusCode::kInvalidDimension);
  CHECK(gemv(2, a, 0, 2, 1, 1) == StatusCode::kInvalidLeadDimA);
  CHECK(gemv(2, nullptr, 0, 3, 1, 1) == StatusCode::kInvalidMatrixA);
  CHECK(gemv(2, a, 1, 3, 1, 1) == StatusCode::kInsufficientMemoryA);
  CHECK(gemv(2, a, SIZE_MAX, 3, 1, 1) == StatusCode::kInsufficientMemoryA);
  CHECK(gemv(2, a, 0, 3, 0, 1) == StatusCode::kInvalidIncrementX);
  CHECK(gemv(2, a, 0, 3, SIZE_MAX / 2 + 1, 1) == StatusCode::kInsufficientMemoryX);
  CHECK(gemv(2, a, 0, 3, 1, 2) == StatusCode::kInsufficientMemoryY);
  CHECK(CLBlastSdot(2, y, 2, x, 0, 1, x, 0, 1, &client.queue, nullptr) ==
        CLBlastInsufficientMemoryScalar);
  CHECK(CLBlastSaxpy(2, 1, x, 0, 1, x, 1, 1, &client.queue, nullptr) == CLBlastInvalidValue);
  CHECK(CLBlastSscal(2, 2, y, 0, 1, nullptr, nullptr) == CLBlastInvalidCommandQueue);
  CHECK(CLBlastSgemmStridedBatched(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, 1,
                                   1, 1, 1, a, 0, 1, 1, x, 0, 1, 1, 0, y, 0, 1, 1, 3, &client.queue,
                                   nullptr) == CLBlastInsufficientMemoryC);
  CHECK(CLBlastSspr(CLBlastLayoutRowMajor, CLBlastTriangleLower, 2, 1, x, 0, 1, a, 0, &client.queue,
                    nullptr) == CLBlastNotImplemented);
  CHECK(client.read<float>(x) == Floats(3, 1));
  CHECK(client.read<float>(y) == Floats(2, 7));
}

TEST_CASE("indices are 32 bits, and count elements from the vector's start", "[clblast]") {
  Client client;
  cl_mem x = client.buffer(Floats{99, 3, 99, -8, 99, 1, 99, 5});
  cl_mem places = client.buffer(std::vector<unsigned>(5, 9));
  CHECK(CLBlastiSamax(4, places, 0, x, 1, 2, &client.queue, nullptr) == CLBlastSuccess);
  CHECK(CLBlastiSamin(4, places, 1, x, 1, 2, &client.queue, nullptr) == CLBlastSuccess);
  CHECK(CLBlastClearCache() == CLBlastSuccess);
  CHECK(CLBlastiSmax(4, places, 2, x, 1, 2, &client.queue, nullptr) == CLBlastSuccess);
  CHECK(CLBlastiSmin(4, places, 3, x, 1, 2, &client.queue, nullptr) == CLBlastSuccess);
  CHECK(client.read<unsigned>(places) == std::vector<unsigned>{1, 2, 3, 1, 9});
}

TEST_CASE("a complex vector has a complex sum, and a real sum of magnitudes", "[clblast]") {
  Client client;
  cl_mem x = client.buffer(Floats{1, -2, -3, 4}), sums = client.buffer(Floats(4, 9));
  CHECK(CLBlastCscal(2, {{0, 1}}, x, 0, 1, &client.queue, nullptr) == CLBlastSuccess);
  CHECK(CLBlastScsum(2, sums, 0, x, 0, 1, &client.queue, nullptr) == CLBlastSuccess);
  CHECK(CLBlastScasum(2, sums, 1, x, 0, 1, &client.queue, nullptr) == CLBlastSuccess);
  CHECK(client.read<float>(sums) == Floats{-2, -2, 10, 9});
}

TEST_CASE("half needs nothing of the device, and takes batches", "[clblast]") {
  Client client;
  const auto halves = [](const Floats& values) {
    std::vector<cl_half> bits;
    for (const float value : values) bits.push_back(FloatToHalf(value));
    return bits;
  };
  cl_mem a = client.buffer(halves({1, 2, 3, 4})), c = client.buffer(halves({10, 20}));
  const size_t inputs[] = {0, 2}, outputs[] = {1, 0};
  CHECK(CLBlastHgemmBatched(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeYes, 1, 1, 2,
                            halves({1, 0.5}).data(), a, inputs, 2, a, inputs, 2,
                            halves({2, 0}).data(), c, outputs, 1, 2, &client.queue,
                            nullptr) == CLBlastSuccess);
  CHECK(client.read<cl_half>(c) == halves({12.5, 45}));
}
