// Host memory: aligned blocks, and what each thread keeps between calls.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>

#include "quoin/core/per_thread.hpp"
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
QUOIN_NOINLINE inline AlignedBytes allocate_aligned(Index bytes, bool on_huge_pages) {
  const std::align_val_t alignment{to_size(on_huge_pages ? huge_page : cache_line)};
  void* const memory = ::operator new(to_size(bytes), alignment, std::nothrow);
  if (memory == nullptr) throw OutOfMemory(message("Cpu: cannot allocate ", bytes, " bytes"));
#if defined(MADV_HUGEPAGE)
  if (on_huge_pages) madvise(memory, to_size(bytes), MADV_HUGEPAGE);
#endif
  return {memory, {alignment}};
}

/// A thread has working memory for the task that it is doing, for the totals of a long sum that is
/// done as several, and for all the tasks of its call.
enum class Scope { task, totals, call };

/// Valid until this thread asks again for the same scope.
QUOIN_NOINLINE inline void* scratch_bytes(Index bytes, Scope scope) {
  struct Scratch {
    AlignedBytes memory{nullptr, FreeAligned{}};
    Index capacity = 0;
  };
  Scratch& scratch = of_this_thread<std::array<Scratch, 3>>()[static_cast<std::size_t>(scope)];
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
