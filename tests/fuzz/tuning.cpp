// Any file is either refused with a FileError, or keeps its entries when the tuner adds one.
#include <quoin/opencl/gemm/tuning_file.hpp>

#include "fuzz.hpp"

using namespace quoin::detail::opencl;

void try_input(const std::string& input) {
  const std::filesystem::path path = folder.write("tuning.txt", input);
  TuningEntries before;
  try {
    before = read_tuning(path);
  } catch (const quoin::FileError&) {
    return;
  }
  const std::string key = tuning_key("a \"new\" device", GemmCase{});
  store_tuning(path, key, before[key] = {"kernel", 2});

  const TuningEntries after = read_tuning(path);
  require(after.size() == before.size());
  for (const auto& [start, choice] : before)
    require(after.at(start).config == choice.config && after.at(start).splits == choice.splits);
}
