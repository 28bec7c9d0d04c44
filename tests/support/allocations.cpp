#include "allocations.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

std::atomic<std::int64_t> allocations = 0;

void* allocate(std::size_t bytes, std::size_t alignment) noexcept {
  ++allocations;
  void* memory = nullptr;  // of the exact size, so that ASan sees the smallest overrun
  return posix_memalign(&memory, std::max(alignment, sizeof memory), bytes) == 0 ? memory : nullptr;
}

void* allocate_or_throw(std::size_t bytes, std::size_t alignment) {
  void* const memory = allocate(bytes, alignment);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

constexpr std::size_t usual = alignof(std::max_align_t);

}  // namespace

std::int64_t test::allocations_of_all_threads() { return allocations; }

// Every form is replaced, so that none is paired with a sanitizer's own.
using std::align_val_t, std::nothrow_t, std::size_t;

void* operator new(size_t bytes) { return allocate_or_throw(bytes, usual); }
void* operator new(size_t bytes, const nothrow_t&) noexcept { return allocate(bytes, usual); }
void* operator new(size_t bytes, align_val_t unit) {
  return allocate_or_throw(bytes, static_cast<size_t>(unit));
}
void* operator new(size_t bytes, align_val_t unit, const nothrow_t&) noexcept {
  return allocate(bytes, static_cast<size_t>(unit));
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
void operator delete(void* memory, const nothrow_t&) noexcept { std::free(memory); }
void operator delete(void* memory, align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, size_t, align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, align_val_t, const nothrow_t&) noexcept { std::free(memory); }
