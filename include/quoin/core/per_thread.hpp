// What each thread keeps between calls.
#pragma once

#include <utility>

#include "quoin/core/fork.hpp"

namespace quoin::detail {

/// Unlike a plain thread_local, it can still be used from destructors that run after the thread's
/// have: it is then made afresh and left to the system. Nor does it keep a plugin from unloading.
template <class T>
QUOIN_PER_LIBRARY T& of_this_thread() {
  static thread_local T* instance = nullptr;
  if (instance != nullptr) return *instance;
  instance = new T();
  static constexpr auto release = [](void* /*same*/) { delete std::exchange(instance, nullptr); };
#if defined(QUOIN_POSIX)
  static std::atomic<bool> has_key = false;
  static const struct Key {
    pthread_key_t key{};
    Key() { has_key = pthread_key_create(&key, release) == 0; }
    ~Key() {
      if (has_key.exchange(false)) pthread_key_delete(key);
      release(nullptr);
    }
  } owner;
  if (has_key) pthread_setspecific(owner.key, instance);
#else
  static thread_local const struct Owner {
    ~Owner() { release(nullptr); }
  } owner;
#endif
  return *instance;
}

}  // namespace quoin::detail
