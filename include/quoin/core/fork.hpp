// Tells a forked child from its parent.
#pragma once

#include <atomic>

#if defined(__unix__) || defined(__APPLE__)
#include <pthread.h>
#endif

namespace quoin::detail {

/// Changes in the child of a fork, which has none of its parent's threads, nor its driver's.
inline int fork_count() {
  static std::atomic<int> count{0};
#if defined(__unix__) || defined(__APPLE__)
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++count; });
#endif
  return count.load(std::memory_order_relaxed);
}

}  // namespace quoin::detail
