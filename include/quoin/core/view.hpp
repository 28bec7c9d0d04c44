// A tensor without its C++ type or its ownership, which is all that checking arguments needs.
#pragma once

#include <cstdint>

#include "quoin/core/element.hpp"
#include "quoin/core/holding.hpp"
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

/// Where the elements of a packed matrix lie. A line is a row of `a` or a column of b, and a step
/// is a place along k. Blocks of `lines` by `depth` come in groups that cover the same steps.
struct Blocking {
  Index lines = 0;
  Index depth = 0;
  Index group = 0;
  Index line_stride = 0;  ///< Within a block, as is the next.
  Index step_stride = 0;
  Index block_stride = 0;  ///< Within a group.
  Index depth_stride = 0;  ///< To the group with the next steps.
  Index group_stride = 0;  ///< To the group with the next lines.

  Index line_offset(Index line) const {
    const Index block = line / lines;
    return block / group * group_stride + block % group * block_stride + line % lines * line_stride;
  }
  Index step_offset(Index step) const {
    return step / depth * depth_stride + step % depth * step_stride;
  }

  friend bool operator==(const Blocking&, const Blocking&) = default;
};

class DeviceMemory;

struct Packing;

struct View {
  void* memory;
  const Layout& layout;
  ElementType type;
  /// The device context that owns `memory`; null for host memory.
  DeviceMemory* device;
  /// Set for a matrix that strides cannot describe; those of its last two axes are then 0.
  const Blocking* blocking = nullptr;
  const Holding* holding = nullptr;  ///< Set for a caller's tensor, as an operation is given it.
  /// Set for a packed or a quantised matrix. The view is then of the storage that it lies in.
  const Packing* packing = nullptr;
  /// Unless set, `memory` is the start of a storage of quoin's, which no other storage overlaps.
  bool may_be_borrowed = true;

  void announce_write() const {
    if (holding != nullptr && holding->watcher != nullptr) holding->watcher->before_write(memory);
  }
  const Shape& shape() const { return layout.shape; }
  Origin origin() const { return {memory, layout.offset, type}; }
  View with(const Layout& other) const {
    return {memory, other, type, device, nullptr, nullptr, nullptr, may_be_borrowed};
  }
};

}  // namespace quoin::detail
