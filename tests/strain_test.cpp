// Many threads, several devices, other locales, and long runs.
#include <atomic>
#include <clocale>
#include <quoin/io.hpp>
#include <quoin/layers.hpp>
#include <quoin/tuning.hpp>
#include <thread>

#include "support/backends.hpp"
#include "support/opencl_variant.hpp"
#include "support/scratch_folder.hpp"
#include "support/workload.hpp"

using namespace quoin;
using namespace test;

namespace {

/// Sixteen threads start together, on backends that have done nothing yet.
template <class Backend>
void check_sixteen_threads(const std::vector<Backend>& backends) {
  std::vector<std::vector<float>> results(16);
  std::vector<std::thread> threads;
  for (std::size_t i = 0; i < results.size(); ++i) {
    threads.emplace_back([&, i] {
      for (int round = 0; round < 4; ++round) {
        const std::vector<float> got =
            run_workload(backends[(i + detail::to_size(round)) % backends.size()]);
        results[i].insert(results[i].end(), got.begin(), got.end());
      }
    });
  }
  for (std::thread& thread : threads) thread.join();

  const std::vector<float> alone = run_workload(backends[0]);
  const auto want = tensor<float>({alone.size()}, alone).broadcast_to({4, alone.size()});
  for (const std::vector<float>& got : results) CHECK((got == want.to_vector()));
}

struct DecimalComma : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

/// The environment's locale for C, and German numbers for C++.
struct ForeignLocale {
  ForeignLocale() { std::setlocale(LC_ALL, ""); }
  ~ForeignLocale() { std::locale::global(before); }
  std::locale before = std::locale::global({std::locale::classic(), new DecimalComma});
};

}  // namespace

TEST_CASE("16 threads share one context, or several", "[threads]") {
  check_sixteen_threads<OpenCL>({fresh_opencl()});
  check_sixteen_threads<OpenCL>({OpenCL(), fresh_opencl(), fresh_opencl()});
  check_sixteen_threads<Cpu>({Cpu{{.threads = 4}}});
  check_sixteen_threads<Cpu>({Cpu(), Cpu{{.threads = 2}}, Cpu{{.threads = 5}}});
}

TEST_CASE("threads that share a context keep their own values", "[threads]") {
  std::atomic<int> right = 0;
  std::vector<std::thread> threads;
  for (int number = 1; number <= 8; ++number) {
    threads.emplace_back([&right, value = static_cast<float>(number)] {
      for (int i = 0; i < 25; ++i)
        right += l2norm(full<float>({16}, value, OpenCL())).item() == 4 * value ? 1 : 0;
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(right == 200);
}

TEST_CASE("a tensor moves through every device of the process", "[devices]") {
  const std::size_t count = opencl_devices().size();
  REQUIRE(count >= 2);
  std::vector<Tensor<float, OpenCL>> steps{full<float>({64, 64}, 1, OpenCL())};
  for (std::size_t index = 0; index < count; ++index) {
    const auto x = steps.back().to(OpenCL{{.device = index}});
    steps.push_back(add(x, x));
  }
  for (std::size_t i = 0; i < steps.size(); ++i)
    CHECK(steps[i].to_vector().back() == static_cast<float>(1 << i));
}

TEST_CASE("the caller's context may have several devices", "[devices]") {
  using namespace detail::opencl;
  const std::vector<Device> devices = list_devices().devices;
  const auto pair =
      std::adjacent_find(devices.begin(), devices.end(),
                         [](const Device& a, const Device& b) { return a.platform == b.platform; });
  REQUIRE(pair != devices.end());
  const cl_device_id ids[] = {pair[0].id, pair[1].id};
  const cl::Context both(clCreateContext(nullptr, 2, ids, nullptr, nullptr, nullptr));
  const ScratchFolder cache;
  Settings settings;
  settings.cache_folder = cache.path();
  settings.cache_bytes = 64 << 20;
  for (const Device& device : {pair[1], pair[0], pair[1]}) {
    const cl::CommandQueue queue(clCreateCommandQueue(both(), device.id, 0, nullptr));
    const OpenCL gpu = backend_on(Context::make(device, settings, both(), queue()));
    CHECK(l2norm(tensor<float>({2}, {3, 4}, gpu)).item() == 5);
  }
  CHECK_FALSE(cache.files().empty());
}

TEST_CASE("a locale with a decimal comma changes no result and no file", "[locale]") {
  const ScratchFolder folder;
  const auto results = [&] {
    const OpenCL gpu = opencl_variant(
        [&](DeviceFacts&, Settings& settings) { settings.tuning_file = folder / "tuning.txt"; });
    const auto x = uniform<float>({1200, 24}, -1, 1, 1, gpu);
    std::vector<float> all = gemm(x, workload_input(gpu), x).to_vector();
    tune_gemm(x, workload_input(gpu), {.max_trials = 1});
    const auto layer = layers::create_layer("rmsnorm", {"epsilon=0.5", "input_shape=1:1200:24"});
    layer->finalize();
    save_npy(
        folder / "x.npy",
        layer->forward({rotary_embedding(x, {.base = 1234.5}).reshape({1, 1, 1200, 24})})[0].to(
            Cpu()));
    for (const float value : load_npy<float>(folder / "x.npy").to_vector()) all.push_back(value);
    return std::pair(all, contents_of(folder / "x.npy") + contents_of(folder / "tuning.txt"));
  };
  const auto foreign = [&] {
    const ForeignLocale locale;
    CHECK_REFUSED(zeros<float>({1234}).reshape({5}), "1234 elements");
    return results();
  }();
  std::setlocale(LC_ALL, "C");
  CHECK((foreign == results()));
}

#if defined(__linux__)
TEST_ON_BACKENDS(memory_stays_flat_over_100000_changing_shapes, "[.][memory]") {
  std::mt19937 random(1);
  // Odd extents keep to a few programs, which are all built early.
  const auto extent = [&](unsigned limit) {
    return 1 + 2 * static_cast<std::int64_t>(random() % limit);
  };
  const auto resident_bytes_after = [&](int calls) {
    for (int i = 0; i < calls; i += 4) {
      const auto a = full<float>({extent(20), extent(60)}, 1, backend);
      const auto b = empty<float>({a.shape()[1] + 2 * (i % 1000), extent(20)}, backend)
                         .slice(0, 0, a.shape()[1]);
      b.copy_from(full<float>(b.shape(), 1, backend));
      const auto product = gemm(a, b);
      const auto turned = rotary_embedding(concat({product, product}, 1), {.base = 1e4 + i});
      if (!(l2norm(turned).item() > 0)) FAIL("call " << i << " gave no norm");
    }
    std::int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * sysconf(_SC_PAGESIZE);
  };
  const std::int64_t warm = resident_bytes_after(40000);
  const std::int64_t growth = resident_bytes_after(100000) - warm;
  WARN(backend.name() << ": resident memory grew by " << growth << " bytes, from " << warm);
  CHECK(growth < 2 << 20);
}
#endif
