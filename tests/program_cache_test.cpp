#include <thread>

#include "support/catch.hpp"
#include "support/opencl_variant.hpp"
#include "support/scratch_folder.hpp"

using namespace quoin;
using namespace test;
using detail::opencl::DiskCache;
namespace fs = std::filesystem;

namespace {

/// The programs that a new context, which shares only the disk with others, builds for a product.
std::int64_t builds_for_gemm(const fs::path& cache, const std::string& driver = "") {
  const OpenCL gpu = opencl_variant([&](DeviceFacts& facts, Settings& settings) {
    facts.driver += driver;
    settings.cache_folder = cache;
    settings.cache_bytes = 64 << 20;
  });
  const auto x = full<bfloat16>({8, 8}, 1).to(gpu);
  CHECK(gemm(x, x).to_vector().back() == 8);
  return builds_of(gpu);
}

}  // namespace

TEST_CASE("a second start builds nothing, until the driver changes or the entry is damaged",
          "[cache]") {
  const ScratchFolder folder;
  const std::int64_t first = builds_for_gemm(folder.path());
  CHECK(first > 0);
  CHECK(builds_for_gemm(folder.path()) == 0);
  for (const fs::path& entry : folder.files()) fs::resize_file(entry, fs::file_size(entry) - 100);
  CHECK(builds_for_gemm(folder.path()) == first);
  CHECK(builds_for_gemm(folder.path()) == 0);
  CHECK(builds_for_gemm(folder.path(), " newer") == first);
  CHECK(builds_for_gemm(folder.write("file", "") / "cannot be made") == first);
}

TEST_CASE("any damage to an entry is noticed", "[cache]") {
  const ScratchFolder folder;
  const DiskCache cache(folder.path(), 1000);
  cache.store("key", "binary");
  CHECK(cache.load("key") == "binary");
  const std::string name = folder.files().at(0).filename().string();
  const std::string whole = contents_of(folder / name);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    folder.write(name, whole.substr(0, i));
    CHECK(cache.load("key").empty());
    folder.write(name, std::string(whole).replace(i, 1, "?"));
    CHECK(cache.load("key").empty());
  }
}

TEST_CASE("the cache keeps to its limit, clears a killed writer's draft, and spares other files",
          "[cache]") {
  const ScratchFolder folder;
  const DiskCache cache(folder.path(), 1000);
  const std::string binary(400, 'x');
  folder.write("notes.program", std::string(2000, 'x'));
  folder.write("quoin-1-2.part", "half an entry");
  cache.store("used", binary);
  cache.store("unused", binary);
  for (const fs::path& file : folder.files())
    fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(2));
  CHECK(cache.load("used") == binary);
  cache.store("new", binary);
  CHECK(cache.load("unused").empty());
  CHECK(cache.load("used") == binary);
  CHECK(cache.load("new") == binary);
  CHECK(fs::exists(folder / "notes.program"));
  CHECK_FALSE(fs::exists(folder / "quoin-1-2.part"));
}

TEST_CASE("a reader never sees half of what other writers store", "[cache]") {
  const ScratchFolder folder;
  const auto store = [&](char letter) {
    for (int i = 0; i < 100; ++i)
      DiskCache(folder.path(), 1 << 20).store("key", std::string(50000, letter));
  };
  store('a');
  std::thread first(store, 'a');
  std::thread second(store, 'b');
  int whole = 0;
  for (int i = 0; i < 200; ++i)
    whole += DiskCache(folder.path(), 1 << 20).load("key").size() == 50000 ? 1 : 0;
  first.join();
  second.join();
  CHECK(whole == 200);
}

TEST_CASE("a self-check that has passed is remembered on disk", "[cache]") {
  const ScratchFolder folder;
  builds_for_gemm(folder.path(), " that has not been checked");

  // The same entries, for a driver that would fail, are believed.
  for (const fs::path& file : folder.files()) {
    std::string key = contents_of(file);
    if (!key.starts_with("quoin self-check")) continue;
    key.erase(key.rfind("passed"));
    key.insert(key.find("checked\n") + 8, "-Dlocal=private");
    DiskCache(folder.path(), 64 << 20).store(key, "passed");
  }
  const OpenCL gpu = opencl_variant([&](DeviceFacts& facts, Settings& settings) {
    facts.driver += " that has not been checked";
    settings = {folder.path(), 64 << 20, {}, {}, false, false, "-Dlocal=private"};
  });
  CHECK(relu(full<float>({1}, 3, gpu)).item() == 3);
}
