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

/// The blocks of the tensors that a thread freed last. The C library would hand them back to the
/// system, and then every layer of a model would take its page faults again.
class FreedBlocks {
 public:
  static constexpr Index smallest = Index{64} << 10;
  static constexpr Index most_bytes = Index{64} << 20;

  /// Null if there is none of that size.
  AlignedBytes take(Index bytes) {
    for (std::size_t i = count_; i-- > 0;) {
      if (blocks_[i].bytes == bytes) return remove(i);
    }
    return {};
  }

  void keep(AlignedBytes memory, Index bytes) {
    while (count_ == blocks_.size() || bytes_ + bytes > most_bytes) remove(0);
    blocks_[count_++] = {std::move(memory), bytes};
    bytes_ += bytes;
  }

 private:
  struct Block {
    AlignedBytes memory;
    Index bytes;
  };

  AlignedBytes remove(std::size_t i) {
    AlignedBytes memory = std::move(blocks_[i].memory);
    bytes_ -= blocks_[i].bytes;
    for (--count_; i < count_; ++i) blocks_[i] = std::move(blocks_[i + 1]);
    return memory;
  }

  std::array<Block, 16> blocks_{};  // the oldest first
  std::size_t count_ = 0;
  Index bytes_ = 0;
};

inline std::shared_ptr<void> allocate_storage(Index bytes) {
  // Asking the system for an aligned block would take a third of a tiny operation's time.
  if (bytes <= 256) {
    // With GCC, std::make_shared would keep a plugin from unloading.
    const std::shared_ptr<char[]> block(new char[256 + cache_line]);
    return {block,
            block.get() + (-reinterpret_cast<std::intptr_t>(block.get()) & (cache_line - 1))};
  }
  const bool is_kept = bytes >= FreedBlocks::smallest && bytes <= FreedBlocks::most_bytes / 2;
  AlignedBytes memory = is_kept ? of_this_thread<FreedBlocks>().take(bytes) : nullptr;
  if (!memory) memory = allocate_aligned(bytes, bytes >= 2 * huge_page);
  if (!is_kept) return memory;
  const FreeAligned deleter = memory.get_deleter();
  return {memory.release(), [=](void* freed) {
            of_this_thread<FreedBlocks>().keep({freed, deleter}, bytes);
          }};
}

/// A thread has working memory for the task that it is doing, for what lasts through several steps
/// of it, such as the totals of a long sum, and for all the tasks of its call.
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
