// Ends the process's use of OpenCL before the driver's own static objects are destroyed.
//
// A driver that is still compiling or running kernels by then may crash, as may one that is handed
// back a context afterwards. So exit waits for every queue, and what is left goes to the system.
#pragma once

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <set>
#include <system_error>
#include <thread>

#include "quoin/core/fork.hpp"
#include "quoin/opencl/api.hpp"

#if defined(__linux__)
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace quoin::detail::opencl {

/// Lists a queue as one that exit must wait for.
class ExitWatch {
 public:
  explicit ExitWatch(cl_command_queue queue) : queue_(queue) {
    [[maybe_unused]] static const int registered = std::atexit(wind_down);
    const std::lock_guard lock(all().mutex);
    all().watches.insert(this);
    all().forks = forks_;
  }
  ExitWatch(const ExitWatch&) = delete;
  ExitWatch& operator=(const ExitWatch&) = delete;
  ~ExitWatch() {
    const std::lock_guard lock(all().mutex);
    all().watches.erase(this);
  }

  /// Whether its handles must not be released: the process is ending, or is a forked child.
  bool is_abandoned() const { return all().is_ending || forks_ != fork_count(); }

  static void wind_down() {
    all().is_ending = true;
    if (all().forks != fork_count()) return;  // a thread of the parent's may hold the mutex
#if !defined(_WIN32)  // where a library that is being unloaded cannot wait for a thread
    try {
      // The driver's data for this thread may be destroyed by now.
      return std::thread(finish_all).join();
    } catch (const std::system_error&) {
      // The system allows no more threads.
    }
#endif
    finish_all();
  }

 private:
  static void finish_all() {
    const std::lock_guard lock(all().mutex);
    for (const ExitWatch* watch : all().watches) {
      if (watch->forks_ == fork_count()) clFinish(watch->queue_);
    }
  }

  struct All {
    std::mutex mutex;
    std::set<const ExitWatch*> watches;
    std::atomic<int> forks = -1;  ///< Of the newest watch.
    std::atomic<bool> is_ending = false;
  };

  static All& all() {
    static auto* const instance = new All();
    return *instance;
  }

  cl_command_queue queue_;
  int forks_ = fork_count();
};

#if defined(__linux__)
/// A driver makes static objects as it goes, and those are destroyed before an earlier atexit
/// handler runs. Only the main thread's own objects are sure to go first.
inline const bool winds_down_early = [] {
  struct AtThreadEnd {
    ~AtThreadEnd() { ExitWatch::wind_down(); }
  };
  if (syscall(SYS_gettid) != getpid()) return false;
  static thread_local const AtThreadEnd guard;
  return true;
}();
#endif

}  // namespace quoin::detail::opencl
