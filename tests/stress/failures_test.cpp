// Makes each OpenCL call fail in turn.
#include <thread>

#include "../support/catch.hpp"
#include "../support/opencl_variant.hpp"
#include "../support/scratch_folder.hpp"
#include "../support/workload.hpp"
#include "shim.hpp"

using namespace quoin;
using namespace test;

namespace {

/// Runs `attempt` with the shim set. Returns whether it failed, which it may do only by an
/// exception that names a call that failed, and its code.
template <class Attempt>
bool fails_clearly(const Shim& failure, const Attempt& attempt) {
  shim = failure;
  std::string text;
  try {
    attempt();
  } catch (const DeviceError& error) {
    text = error.what();
  } catch (const OutOfMemory& error) {
    text = error.what();
  }
  shim.calls_to_fail = 0;
  if (text.empty()) return false;
  INFO(text);
  CHECK(std::any_of(shim.failed.begin(), shim.failed.end(), [&](const std::string& call) {
    return text.find(call + " gave " + detail::opencl::code_name(failure.code)) !=
           std::string::npos;
  }));
  return true;
}

/// `scenario(failure)` returns whether it met an exception. Each of its calls fails in turn: alone,
/// and then with all that follow, as when a device is lost or full.
template <class Scenario>
void fail_each_call(const Scenario& scenario) {
  scenario(Shim{});
  for (Shim failure :
       {Shim{0, 1, CL_INVALID_OPERATION}, Shim{0, 1 << 30, CL_MEM_OBJECT_ALLOCATION_FAILURE}}) {
    int exceptions = 0;
    do {
      CAPTURE(failure.calls_to_pass, failure.code);
      const std::int64_t references = references_held;
      exceptions += scenario(failure) ? 1 : 0;
      // A driver's callback may still hold one.
      for (int waits = 0; references_held != references && waits < 1000; ++waits)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      CHECK(references_held == references);
      ++failure.calls_to_pass;
    } while (!shim.failed.empty());
    CHECK(exceptions > 0);
  }
}

/// A backend that has built and allocated nothing. It shares the driver's context, which is slow to
/// make.
OpenCL cold_backend(const std::filesystem::path& cache) {
  using namespace detail::opencl;
  static const Device device = chosen_device();
  Settings settings;
  settings.cache_folder = cache;
  settings.cache_bytes = 256 << 20;
  return backend_on(Context::make(device, settings, OpenCL().context(), OpenCL().queue()));
}

void fail_each_call_of(const Call<OpenCL>& call, bool builds_from_source) {
  CAPTURE(call.name);
  static const ScratchFolder shared_cache;
  const std::vector<float> input = workload_input(Cpu()).to_vector();
  const std::vector<float> want =
      call.run(workload_input(cold_backend(shared_cache.path()))).to_vector();
  fail_each_call([&](const Shim& failure) {
    const ScratchFolder empty_cache;
    const auto x =
        workload_input(cold_backend((builds_from_source ? empty_cache : shared_cache).path()));
    // Another kernel may take over from one that failed, and round differently.
    const auto check = [&](const std::vector<float>& got) {
      CHECK_PASSES(testing::compare(tensor<float>({got.size()}, got),
                                    tensor<float>({want.size()}, want),
                                    {.absolute = 1e-5, .relative = 0x1p-10}));
    };
    std::vector<float> got;
    const bool has_failed = fails_clearly(failure, [&] { got = call.run(x).to_vector(); });
    if (!has_failed) check(got);
    CHECK(x.to_vector() == input);
    check(call.run(x).to_vector());
    return has_failed;
  });
}

}  // namespace

TEST_CASE("any call may fail while a backend is made and used", "[quick]") {
  const auto use = [] {
    const OpenCL own{{.profile = true}};
    const OpenCL adopted(own.queue());
    const auto x = tensor<float>({2}, {2, 2}, own);
    const cl::Event filled(own.mark());
    adopted.wait_for(filled());
    const float got = borrow<float>(buffer_of(x), {1}, adopted).item();
    own.synchronize();
    return got;
  };
  fail_each_call([&](const Shim& failure) {
    float got = 2;
    const bool has_failed = fails_clearly(failure, [&] { got = use(); });
    CHECK(got == 2);
    CHECK(use() == 2);
    return has_failed;
  });
}

TEST_CASE("any call may fail while a program is built", "[quick]") {
  fail_each_call_of(workload<OpenCL>().front(), true);
}

TEST_CASE("any call of a product may fail", "[quick]") {
  fail_each_call_of(workload<OpenCL>().at(1), false);
}

TEST_CASE("any call of any operation may fail", "[long]") {
  for (const Call<OpenCL>& call : workload<OpenCL>()) fail_each_call_of(call, false);
}

TEST_CASE("when memory runs out, the pool gives back what it holds and tries once more",
          "[quick]") {
  const OpenCL gpu = cold_backend({});
  const std::int64_t references = references_held;
  for (const int size : {1000, 2000, 3000}) empty<float>({size}, gpu);
  CHECK(references_held == references + 3);
  shim = {0, 1, CL_MEM_OBJECT_ALLOCATION_FAILURE};
  const auto x = tensor<float>({5000}, std::vector(5000, 7), gpu);
  CHECK(references_held == references + 1);
  CHECK(x.to_vector().back() == 7);

  shim = {0, 3, CL_MEM_OBJECT_ALLOCATION_FAILURE};
  CHECK_FAILS(OutOfMemory, empty<float>({1024}, gpu), "4096 bytes", gpu.name());
  CHECK(std::exchange(shim, {}).failed.size() == 2);
}

TEST_CASE("a bad index is still reported after a wait that failed", "[quick]") {
  const OpenCL gpu = cold_backend({});
  gather(workload_input(gpu), full<std::int64_t>({1}, 99, gpu));
  CHECK(fails_clearly({1, 1, CL_INVALID_OPERATION}, [&] { gpu.synchronize(); }));
  CHECK_REFUSED(gpu.synchronize(), "index 99");
  CHECK_NOTHROW(gpu.synchronize());
}

TEST_CASE("any call may fail while a tensor moves between devices", "[quick]") {
  fail_each_call([&](const Shim& failure) {
    const auto x = tensor<float>({2}, {2, 2}, cold_backend({}));
    const OpenCL other = cold_backend({});
    float got = 2;
    const bool has_failed = fails_clearly(failure, [&] { got = x.to(other).to_vector().back(); });
    CHECK(got == 2);
    return has_failed;
  });
}

TEST_CASE("a device that quoin cannot use is left out, and the reason given", "[quick]") {
  const std::pair<Claim, const char*> lacks[] = {
      {{CL_DEVICE_AVAILABLE, std::string(4, '\0')}, "is not available"},
      {{CL_DEVICE_COMPILER_AVAILABLE, std::string(4, '\0')}, "has no compiler"},
      {{CL_DEVICE_VERSION, "OpenCL 1.1 Mesa"}, "older than OpenCL 1.2"},
      {{CL_DEVICE_PROFILE, "EMBEDDED_PROFILE"}, "no 64-bit integers"}};
  for (const auto& [claim, reason] : lacks) {
    shim.claim = claim;
    CHECK(opencl_devices().empty());
    CHECK_FAILS(DeviceError, OpenCL(OpenCLOptions{}), reason);
  }
  shim = {};
}

TEST_CASE("PoCL is not taken for NVIDIA's driver, though it answers its queries", "[quick]") {
  if (!detail::opencl::chosen_device().facts.is_pocl()) {
    SUCCEED("this is another driver");
    return;
  }
  shim.claim = {CL_DEVICE_EXTENSIONS, "cl_nv_device_attribute_query"};
  CHECK(detail::opencl::chosen_device().facts.architecture == 0);
  shim = {};
}

TEST_CASE("a driver that fails has no devices", "[quick]") {
  shim = {2, 1 << 30, CL_OUT_OF_HOST_MEMORY};
  CHECK(opencl_devices().empty());
  shim = {};
}
