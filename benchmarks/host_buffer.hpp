// Memory for a peer's result, aligned and paged just as quoin's own tensors are.
#pragma once

#include <memory>
#include <quoin/cpu/runtime/allocation.hpp>

namespace bench {

template <class T>
std::shared_ptr<T> host_buffer(std::size_t bytes) {
  using namespace quoin::detail;
  const auto size = static_cast<Index>(bytes);
  return std::static_pointer_cast<T>(
      std::shared_ptr<void>(cpu::allocate_aligned(size, size >= 2 * cpu::huge_page)));
}

}  // namespace bench
