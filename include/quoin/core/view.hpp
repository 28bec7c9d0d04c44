// A tensor without its C++ type or its ownership, which is all that checking arguments needs.
#pragma once

#include <cstdint>

#include "quoin/core/element.hpp"
#include "quoin/core/layout.hpp"

namespace quoin::detail {

/// The first element of an operand. `memory` is an address on the host and a handle on a device.
struct Origin {
  void* memory = nullptr;
  Index offset = 0;
  ElementType type = ElementType::float32;

  template <class T>
  T* address() const {
    return static_cast<T*>(memory) + offset;
  }
};

struct View {
  void* memory;
  const Layout& layout;
  ElementType type;
  /// The device context that owns `memory`; null for host memory.
  const void* device;

  const Shape& shape() const { return layout.shape; }
  Origin origin() const { return {memory, layout.offset, type}; }
  View with(const Layout& other) const { return {memory, other, type, device}; }
};

}  // namespace quoin::detail
