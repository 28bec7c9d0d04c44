// What the operating system says about processors and caches.
#pragma once

#include <algorithm>
#include <cstdio>
#include <string>
#include <thread>

#include "quoin/core/shape.hpp"
#include "quoin/cpu/runtime/features.hpp"

#if defined(__linux__)
#include <sched.h>
#include <unistd.h>

// Null unless the program has OpenMP. Under other names, so as not to clash with <omp.h>.
extern "C" {
__attribute__((weak)) int quoin_omp_binding() __asm__("omp_get_proc_bind");
__attribute__((weak)) int quoin_omp_places() __asm__("omp_get_num_places");
__attribute__((weak)) int quoin_omp_place_size(int) __asm__("omp_get_place_num_procs");
__attribute__((weak)) void quoin_omp_place(int, int*) __asm__("omp_get_place_proc_ids");
}
#endif

namespace quoin::detail::cpu {

struct Caches {
  Index level2 = Index{512} << 10;
  Index level3 = Index{16} << 20;
  bool has_fast_level3 = false;
};

inline Caches cache_sizes() {
  Caches caches;
#if defined(_SC_LEVEL2_CACHE_SIZE)
  if (const Index bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) caches.level2 = bytes;
  if (const Index bytes = sysconf(_SC_LEVEL3_CACHE_SIZE); bytes > 0) caches.level3 = bytes;
#endif
  caches.level2 = std::clamp(caches.level2, Index{256} << 10, Index{2} << 20);
#if defined(QUOIN_X86)
  __builtin_cpu_init();
  caches.has_fast_level3 = __builtin_cpu_is("amd") && caches.level3 >= Index{16} << 20;
#endif
  return caches;
}

/// The start of a small file; empty if it cannot be read.
QUOIN_COLD inline std::string text_of(const std::string& path) {
  std::string text(8192, '\0');
  std::FILE* const file = std::fopen(path.c_str(), "r");
  text.resize(file == nullptr ? 0 : std::fread(text.data(), 1, text.size(), file));
  if (file != nullptr) std::fclose(file);
  return text;
}

/// The processors' worth of time that the control group in `folder` allows; max_index if any.
QUOIN_COLD inline Index group_quota(const std::string& folder) {
  std::string limits;
  for (const char* name :
       {"/cpu.max", "/cpu.cfs_quota_us", "/cpu.cfs_period_us"})  // of version 2 or 1
    limits += text_of(message(folder, name));
  char* rest = nullptr;
  const Index quota = std::strtoll(limits.c_str(), &rest, 10);
  const Index period = std::strtoll(rest, nullptr, 10);
  return quota > 0 && period > 0 ? ceil_div(quota, period) : max_index;
}

/// The tightest quota of the groups listed in `membership` and of their parents.
QUOIN_COLD inline Index cpu_quota(const std::string& membership, const std::string& mount) {
  Index least = max_index;
  std::istringstream groups(text_of(membership));
  for (std::string line; std::getline(groups, line);) {
    const bool is_version_2 = line.starts_with("0::");
    if (!is_version_2 && line.find("cpu,") == std::string::npos &&
        line.find("cpu:") == std::string::npos)
      continue;
    for (line.erase(0, line.find('/'));; line.erase(line.rfind('/'))) {
      least = std::min(least, group_quota(message(mount, is_version_2 ? "" : "/cpu", line)));
      if (line.empty()) break;
    }
  }
  return least;
}

/// The processors that this thread may run on. OpenMP may have bound it to one of the process's,
/// and then they are all of those.
class Affinity {
#if defined(__linux__)
 public:
  QUOIN_COLD Affinity() {
    sched_getaffinity(0, sizeof set_, &set_);
    is_widened_ = quoin_omp_place != nullptr && quoin_omp_binding() != 0;
    for (int place = 0; is_widened_ && place < quoin_omp_places(); ++place) {
      int ids[CPU_SETSIZE];
      const int size = quoin_omp_place_size(place);
      if (size > CPU_SETSIZE) continue;
      quoin_omp_place(place, ids);
      for (int i = 0; i < size; ++i) CPU_SET(to_size(ids[i]), &set_);
    }
  }

  /// 0 if unknown.
  Index count() const {
    return std::min<Index>(CPU_COUNT(&set_), cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
  }

  /// A new thread starts with the binding of the one that made it.
  void apply_to_this_thread() const {
    if (is_widened_) sched_setaffinity(0, sizeof set_, &set_);
  }

 private:
  cpu_set_t set_{};
  bool is_widened_;
#else
 public:
  Index count() const { return 0; }
  void apply_to_this_thread() const {}
#endif
};

QUOIN_COLD inline int usable_processors() {
  const Index count = Affinity().count();
  return static_cast<int>(count > 0 ? count : std::max(std::thread::hardware_concurrency(), 1U));
}

}  // namespace quoin::detail::cpu
