// Tells a forked child from its parent.
#pragma once

#include <atomic>

#include "quoin/core/compiler.hpp"

#if defined(__unix__) || defined(__APPLE__)
#define QUOIN_POSIX 1
#include <pthread.h>
#endif

namespace quoin::detail {

/// The child of a fork has none of its parent's threads, nor its driver's.
class ForkWatch {
 public:
  /// Whether this was made by an ancestor of this process.
  bool has_forked() const { return *count_ != seen_; }

 private:
  QUOIN_PER_LIBRARY static const std::atomic<int>* counter() {
    static std::atomic<int> count{0};
#if defined(QUOIN_POSIX)
    [[maybe_unused]] static const int registered =
        pthread_atfork(nullptr, nullptr, [] { ++count; });
#endif
    return &count;
  }

  const std::atomic<int>* count_ = counter();
  int seen_ = *count_;
};

}  // namespace quoin::detail
