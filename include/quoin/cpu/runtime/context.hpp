// The processor's features and caches, and the threads that work on it.
#pragma once

#include "quoin/cpu/runtime/allocation.hpp"
#include "quoin/cpu/runtime/thread_pool.hpp"

namespace quoin::detail::cpu {

struct Context {
  QUOIN_COLD explicit Context(int threads) : pool(threads == 0 ? usable_processors() : threads) {}

  /// Whether an output is so large that writing it around the caches is faster.
  bool streams(Index bytes) const { return bytes > std::min(caches.level3 / 2, Index{32} << 20); }

  /// The threads worth using for a pass over so many bytes.
  int threads_for_bytes(Index bytes) const { return pool.threads_for(bytes, Index{128} << 10); }

  Path path = chosen_path();
  bool multiplies_bytes = has_byte_dots(path);
  Caches caches = cache_sizes();
  ThreadPool pool;
};

/// Never destroyed, so that static tensors and calls at exit stay safe. Its threads do end, at exit
/// or when a plugin is unloaded, since their code is about to go.
QUOIN_PER_LIBRARY QUOIN_NOINLINE inline Context& default_context() {
  static auto* const context = new Context(0);
  static const struct Owner {
    Owner() {
      scratch_bytes(0, Scope::task);
    }  // so that what frees the threads' memory outlives them
    ~Owner() { context->pool.shut_down(); }
  } owner;
  return *context;
}

}  // namespace quoin::detail::cpu
