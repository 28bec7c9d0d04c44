// The views of a tensor, for each kind of handle on one.
#pragma once

#include "quoin/core/layout.hpp"

namespace quoin::detail {

/// Self has `strided()`, which gives its layout, and `with(layout)`.
template <class Self>
class Views {
 public:
  /// One extent may be -1. Throws where the elements would have to be copied.
  Self reshape(const Shape& extents) const { return with(reshaped(layout(), extents)); }
  Self transpose(std::int64_t first, std::int64_t second) const {
    return with(transposed(layout(), first, second));
  }
  Self permute(const Shape& axes) const { return with(permuted(layout(), axes)); }
  Self slice(std::int64_t axis, std::int64_t begin, std::int64_t end, std::int64_t step = 1) const {
    return with(sliced(layout(), axis, begin, end, step));
  }
  /// Drops the axis. A negative index counts from the end.
  Self select(std::int64_t axis, std::int64_t index) const {
    return with(selected("select", layout(), axis, index));
  }
  /// Drops an axis of extent 1.
  Self squeeze(std::int64_t axis) const { return with(squeezed(layout(), axis)); }
  /// Adds an axis of extent 1, which is the result's `axis`.
  Self unsqueeze(std::int64_t axis) const { return with(unsqueezed(layout(), axis)); }
  Self broadcast_to(const Shape& extents) const {
    return with(broadcast("broadcast_to", layout(), extents));
  }

 private:
  const Layout& layout() const { return static_cast<const Self&>(*this).strided(); }
  Self with(const Layout& other) const { return static_cast<const Self&>(*this).with(other); }
};

}  // namespace quoin::detail
