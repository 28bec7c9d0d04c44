#include "support/gemm_case.hpp"
#include "support/opencl_variant.hpp"

using namespace quoin;
using namespace test;
using detail::opencl::context_of;

TEST_CASE("a device is chosen by index, by name or by merit", "[context]") {
  const auto device = [](const char* name, bool is_gpu, bool is_integrated) {
    return detail::opencl::Device{
        nullptr,
        nullptr,
        {.name = name, .driver = "", .is_gpu = is_gpu, .shares_host_memory = is_integrated}};
  };
  const std::vector devices{device("Some CPU", false, true), device("Iris Xe", true, true),
                            device("RTX 4090", true, false)};
  const auto pick = [&](const char* wanted, bool require_gpu = false) {
    return detail::opencl::pick_device({devices}, wanted, require_gpu);
  };
  CHECK(pick("") == 2);
  CHECK(pick("0") == 0);
  CHECK(pick("iris") == 1);
  CHECK(pick("4090") == 2);
  CHECK_REFUSED(pick("3"), "\"3\"", "0 (Some CPU), 1 (Iris Xe)");
  CHECK_FAILS(DeviceError, pick("cpu", true), "GPU is required", "Some CPU");
  CHECK_FAILS(DeviceError, detail::opencl::pick_device({}, "", false), "no device");
  CHECK(OpenCL({.device = 0}).name() == opencl_devices().at(0));
  CHECK_REFUSED(OpenCL({.device = "no such chip"}), "no such chip", opencl_devices().at(0));
}

TEST_CASE("the faster GPU is the default, whatever memory the other claims", "[context]") {
  const auto beats = [](const DeviceFacts& better, const DeviceFacts& worse) {
    return detail::opencl::pick_device({{{nullptr, nullptr, worse}, {nullptr, nullptr, better}}},
                                       "", false) == 1;
  };
  constexpr int64_t gb = 1 << 30;
  // A Radeon and a Ryzen, as ROCm before 6.1 has them.
  const DeviceFacts radeon{.name = "gfx1032", .compute_units = 16, .global_bytes = 8 * gb};
  CHECK(beats(radeon, {.name = "gfx1036", .compute_units = 1, .global_bytes = 32 * gb}));
  // The same Radeon on Mesa, which counts its units singly.
  CHECK(beats(radeon,
              {.name = "AMD Radeon RX 6600 XT", .compute_units = 32, .global_bytes = 8 * gb}));
  // Intel's own driver, and OpenCLOn12.
  CHECK(beats({.shares_host_memory = true, .compute_units = 96, .global_bytes = 6 * gb},
              {.shares_host_memory = true, .compute_units = 1, .global_bytes = 8 * gb}));
}

TEST_CASE("a fill sets its own elements, of any size, and no others", "[context]") {
  const auto check = []<class T>(T value) {
    for (const int64_t count : {1, 5, 16, 4099, 70001}) {
      std::vector<T> want(static_cast<std::size_t>(count + 9));
      const auto all = tensor<T>({count + 9}, want, OpenCL());
      detail::Memory<OpenCL>::fill(OpenCL(), detail::view_of(all.slice(0, 3, 3 + count)), &value);
      std::fill_n(want.begin() + 3, count, value);
      CHECK(all.to_vector() == want);
    }
  };
  check(std::uint8_t{0x81});
  check(std::int16_t{-0x1234});
  check(0.1F);
  check(std::int64_t{-0x0123456789ABCDEF});
  check(std::complex(0.1, -0.7));
}

TEST_CASE("a driver that fills wrongly is refused", "[context]") {
  const OpenCL gpu = opencl_variant([](DeviceFacts&, Settings& settings) {
    settings.prelude =
        "#if ITERATIONS == 4 && !defined(VECTOR)\n#undef ITERATIONS\n#define ITERATIONS "
        "3\n#endif\n";
  });
  CHECK_FAILS(DeviceError, zeros<float>({2}, gpu), "self-check", "a fill");
}

TEST_CASE("operands of two contexts are refused, but can be moved", "[context]") {
  const auto x = tensor<float>({2}, {3, 4}, OpenCL());
  const auto y = x.to(fresh_opencl());  // which outlives its handle
  CHECK_REFUSED(gemm(x, y), "gemm", "different device contexts");
  CHECK_REFUSED(concat({x, y}, 0), "concat", "different device contexts");
  CHECK(y.to_vector() == x.to_vector());
}

TEST_CASE("a warm call builds and allocates nothing, even for a new shape", "[context]") {
  const OpenCL gpu = fresh_opencl();
  const auto norm_of_ones = [&](int64_t count) {
    return l2norm(full<float>({count}, 1, gpu)).item();
  };
  CHECK(builds_of(gpu) == 0);
  CHECK(norm_of_ones(196) == 14);
  const int64_t allocations = context_of(gpu).pool().allocations();
  CHECK(norm_of_ones(144) == 12);
  CHECK(builds_of(gpu) == 2);  // the fill and the norm
  CHECK(context_of(gpu).pool().allocations() == allocations);
}

TEST_CASE("the pool keeps to the device's limits", "[context]") {
  const OpenCL gpu = opencl_variant([](DeviceFacts& facts, Settings&) {
    facts.max_allocation = 1 << 20;
    facts.global_bytes = 8 << 20;
  });
  CHECK_FAILS(OutOfMemory, empty<float>({1 << 20}, gpu), "4194304", "1048576", gpu.name());
  for (const int size : {600000, 700000, 800000}) empty<char>({size}, gpu);
  CHECK(context_of(gpu).pool().releases() == 2);
}

TEST_CASE("a scatter whose tallies would not fit in one buffer goes in rounds", "[context]") {
  const auto scattered = [](const auto& backend, bool adds) {
    const auto places = testing::small_integers<float>({1000}, 1, backend);
    auto out = zeros<float>({700}, backend);
    scatter_into(out, (places * 50).template as<std::int64_t>(),
                 testing::small_integers<float>({1000}, 2, backend), {.add = adds});
    return out;
  };
  const OpenCL tight = opencl_variant([](DeviceFacts& facts, Settings&) {
    facts.max_allocation = 8192;
    facts.local_bytes = 256;
  });
  for (const bool adds : {false, true})
    CHECK_PASSES(testing::compare(scattered(tight, adds), scattered(Cpu(), adds), {.ulps = 0}));
}

TEST_CASE("without fp64, double is a clear error and the rest works", "[context]") {
  const OpenCL gpu =
      opencl_variant([](DeviceFacts& facts, Settings&) { facts.extensions = "cl_khr_fp64_not"; });
  const auto x = zeros<double>({2, 2}, gpu);
  CHECK_FAILS(DeviceError, gemm(x, x), "gemm", "fp64", gpu.name());
  CHECK_FAILS(DeviceError, l2norm(x), "l2norm", "fp64");
  CHECK_FAILS(DeviceError, rotary_embedding(x), "rotary_embedding", "fp64");
  CHECK_FAILS(DeviceError, x.as<float>(), "fp64");
  CHECK(l2norm(tensor<float>({2}, {3, 4}, gpu)).item() == 5);
}

TEST_CASE("subnormals count on a device that flushes them", "[context]") {
  const OpenCL gpu = opencl_variant(
      [](DeviceFacts&, Settings& settings) { settings.build_options = "-cl-denorms-are-zero"; });
  const auto x = tensor<float>({2}, {0x3p-145F, -0x4p-145F}, gpu);
  CHECK(l2norm(x).item() == 0x5p-145F);
  CHECK(l2_normalize(x, {.epsilon = 0}).to_vector() == std::vector{0.6F, -0.8F});
}

TEST_CASE("kernels keep inside a small device's limits", "[context]") {
  const OpenCL gpu = opencl_variant([](DeviceFacts& facts, Settings&) {
    facts.max_group = 64;
    facts.local_bytes = 16 << 10;
    facts.architecture = 0;
  });
  check_gemm<float>(gpu, sized(70, 90, 50, Spacing::odd));
  const auto x = uniform<float>({90, 70}, -1, 1, 1);
  CHECK(x.to(gpu).transpose(0, 1).to_vector() == x.transpose(0, 1).to_vector());
  CHECK_MATCH(mismatch(values_of(l2norm(x.to(gpu))),
                       reference_l2norm(values_of(x), {}, rounding_of<float>())));
}

TEST_CASE("a failed build names the device, the code and the log", "[context]") {
  const OpenCL gpu =
      opencl_variant([](DeviceFacts&, Settings& settings) { settings.build_options = "-DWalk=+"; });
  CHECK_FAILS(DeviceError, l2norm(zeros<float>({400}, gpu)), "norm", gpu.name(),
              "CL_BUILD_PROGRAM_FAILURE", "error");
}

TEST_CASE("a driver that gets the portable kernels wrong is refused by name", "[context]") {
  const OpenCL gpu = opencl_variant([](DeviceFacts& facts, Settings& settings) {
    facts.driver = "a careless driver";
    settings.build_options = "-Dlocal=private";  // so that work-items share nothing
  });
  const auto x = empty<float>({2, 2}, gpu);
  CHECK_FAILS(DeviceError, gemm(x, x), "self-check", gpu.name(), "a careless driver");
  CHECK_FAILS(DeviceError, add(x, x), "self-check");
}

TEST_CASE("declaring a tensor opens no device", "[.][unopened]") {
  CHECK_NOTHROW(Tensor<float, OpenCL>().size() + Tensor<float, AnyBackend>().size());
  CHECK(PackedMatrix<float, OpenCL>().shape() == Shape{0});
  CHECK_REFUSED(OpenCL(), "no such chip");
}

TEST_CASE("a trace has each launch", "[.][trace]") {
  CHECK(l2norm(full<float>({400}, 1, OpenCL())).item() == 20);
}
