// What the operating system says about processors and caches.
#pragma once

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>

#include "quoin/core/shape.hpp"
#include "quoin/cpu/features.hpp"

#if defined(__linux__)
#include <sched.h>
#include <unistd.h>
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

/// The processors' worth of time that the control group in `folder` allows; max_index if any.
QUOIN_COLD inline Index group_quota(const std::string& folder) {
  Index quota = 0;
  Index period = 0;
  const auto open = [&](const char* name) {
    std::ifstream file(folder + name);
    file.imbue(std::locale::classic());
    return file;
  };
  if (!(open("/cpu.max") >> quota >> period)) {  // version 2, else version 1
    open("/cpu.cfs_quota_us") >> quota;
    open("/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? ceil_div(quota, period) : max_index;
}

/// The tightest quota of the groups listed in `membership` and of their parents.
QUOIN_COLD inline Index cpu_quota(const std::string& membership, const std::string& mount) {
  Index least = max_index;
  std::ifstream groups(membership);
  for (std::string line; std::getline(groups, line);) {
    const bool is_version_2 = line.starts_with("0::");
    if (!is_version_2 && line.find("cpu,") == std::string::npos &&
        line.find("cpu:") == std::string::npos) {
      continue;
    }
    const std::string root = is_version_2 ? mount : mount + "/cpu";
    for (line.erase(0, line.find('/'));; line.erase(line.rfind('/'))) {
      least = std::min(least, group_quota(root + line));
      if (line.empty()) break;
    }
  }
  return least;
}

QUOIN_COLD inline int usable_processors() {
  Index count = std::thread::hardware_concurrency();
#if defined(__linux__)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) count = CPU_COUNT(&allowed);
  count = std::min(count, cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
#endif
  return static_cast<int>(std::max<Index>(count, 1));
}

}  // namespace quoin::detail::cpu
