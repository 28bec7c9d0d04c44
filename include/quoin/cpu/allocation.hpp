// Host memory: aligned blocks, and what each thread keeps between calls.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include "quoin/core/shape.hpp"

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace quoin::detail::cpu {

inline constexpr Index cache_line = 64;

struct FreeAligned {
  std::align_val_t alignment{};
  void operator()(void* memory) const { ::operator delete(memory, alignment); }
};

using AlignedBytes = std::unique_ptr<void, FreeAligned>;

inline constexpr Index huge_page = Index{2} << 20;

/// On huge pages, a block takes fewer faults and TLB entries, and spreads evenly over a cache.
inline AlignedBytes allocate_aligned(Index bytes, bool on_huge_pages) {
  const std::align_val_t alignment{to_size(on_huge_pages ? huge_page : cache_line)};
  void* const memory = ::operator new(to_size(bytes), alignment, std::nothrow);
  if (memory == nullptr) throw OutOfMemory(message("Cpu: cannot allocate ", bytes, " bytes"));
#if defined(MADV_HUGEPAGE)
  if (on_huge_pages) madvise(memory, to_size(bytes), MADV_HUGEPAGE);
#endif
  return {memory, {alignment}};
}

/// This thread's own T. Unlike a plain thread_local, it can still be used from destructors that
/// run after the thread's have: it is then made afresh and left to the system.
template <class T>
T& of_this_thread() {
  static thread_local T* instance = nullptr;
  struct Owner {
    ~Owner() { delete std::exchange(instance, nullptr); }
  };
  if (instance == nullptr) {
    static thread_local const Owner owner;
    instance = new T();
  }
  return *instance;
}

/// A thread has working memory for the task that it is doing, and for all the tasks of its call.
enum class Scope { task, call };

/// Valid until this thread asks again for the same scope.
QUOIN_NOINLINE inline void* scratch_bytes(Index bytes, Scope scope) {
  struct Scratch {
    AlignedBytes memory{nullptr, FreeAligned{}};
    Index capacity = 0;
  };
  Scratch& scratch = of_this_thread<std::array<Scratch, 2>>()[scope == Scope::task ? 0 : 1];
  if (bytes > scratch.capacity) {
    const bool is_large = bytes > huge_page / 16;
    const Index capacity = round_up(bytes, is_large ? huge_page : 4096);
    scratch.memory = allocate_aligned(capacity, is_large);
    scratch.capacity = capacity;
  }
  return scratch.memory.get();
}

template <class T>
T* scratch(Index count, Scope scope = Scope::task) {
  return static_cast<T*>(scratch_bytes(count * Index{sizeof(T)}, scope));
}

}  // namespace quoin::detail::cpu
