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
#include "quoin/opencl/runtime/api.hpp"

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
    const std::lock_guard lock(all_.mutex);
    all_.watches.insert(this);
    if (all_.newest.has_forked()) all_.newest = fork_;
    all_.is_used = true;
  }
  ExitWatch(const ExitWatch&) = delete;
  ExitWatch& operator=(const ExitWatch&) = delete;
  ~ExitWatch() {
    const std::lock_guard lock(all_.mutex);
    all_.watches.erase(this);
  }

  /// Whether its handles must not be released: the process is ending, or is a forked child.
  bool is_abandoned() const { return all_.is_ending || fork_.has_forked(); }

  static void wind_down() {
    all().is_ending = true;
    if (!all().is_used || all().newest.has_forked())
      return;         // a thread of the parent's may hold the mutex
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
      if (!watch->fork_.has_forked()) clFinish(watch->queue_);
    }
  }

  struct All {
    std::mutex mutex;
    std::set<const ExitWatch*> watches;
    ForkWatch newest;
    std::atomic<bool> is_used = false;
    std::atomic<bool> is_ending = false;
  };

  static All& all() {
    static auto* const instance = new All();
    return *instance;
  }

  cl_command_queue queue_;
  All& all_ = all();  // each shared library may have its own
  ForkWatch fork_;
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
