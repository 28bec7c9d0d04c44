// An entry that is damaged or replaced gives the program that was stored, or nothing.
#include <quoin/opencl/runtime/disk_cache.hpp>

#include "fuzz.hpp"

void try_input(const std::string& input) {
  const quoin::detail::opencl::DiskCache cache(folder.path(), 1000);
  cache.store("key", "binary");
  const std::filesystem::path name = folder.files().at(0).filename();

  std::string damaged = test::contents_of(folder.path() / name);
  damaged.resize(input.size());
  for (std::size_t i = 0; i < input.size(); ++i)
    damaged[i] = static_cast<char>(damaged[i] ^ input[i]);
  folder.write(name.string(), damaged);
  const std::string loaded = cache.load("key");
  // libFuzzer sees the checksums that are compared, and so can forge a sound entry.
  if (loaded.empty() || loaded == "binary") return;
  cache.store("key", loaded);
  require(test::contents_of(folder.path() / name) == damaged);
}
