// Remembers how self-checks and races came out: in the process, and on disk.
#pragma once

#include <map>
#include <mutex>

#include "quoin/opencl/runtime/context.hpp"

namespace quoin::detail::opencl {

/// That of one trial, on one device with one driver.
class Verdict {
 public:
  QUOIN_COLD Verdict(Context& context, const char* kind, const std::string& name)
      : folder_(context.settings().cache_folder),
        disk_(context.programs().disk()),
        key_(message("quoin ", kind, "\n", context.facts().name, "\n", context.facts().driver, "\n",
                     context.settings().build_options, context.settings().prelude, "\n", name,
                     "\n")) {}

  /// Empty if there is none yet.
  QUOIN_COLD std::string recall() const {
    const std::lock_guard lock(known().mutex);
    std::string& verdict = known().by_key[{folder_, key_}];
    if (verdict.empty()) verdict = disk_.load(key_);
    return verdict;
  }

  QUOIN_COLD void record(const char* verdict) const {
    const std::lock_guard lock(known().mutex);
    known().by_key[{folder_, key_}] = verdict;
    if (disk_.is_on()) disk_.store(key_, verdict);
  }

 private:
  /// The process's own copy of the verdicts in each cache folder, which also serves for none.
  struct Known {
    std::mutex mutex;
    std::map<std::pair<std::filesystem::path, std::string>, std::string> by_key;
  };

  static Known& known() {
    static Known& all = *new Known();
    return all;
  }

  const std::filesystem::path& folder_;
  const DiskCache& disk_;
  std::string key_;
};

}  // namespace quoin::detail::opencl
