// A nest of loops that steps through several operands together.
#pragma once

#include <array>

#include "quoin/core/shape.hpp"

namespace quoin::detail {

template <std::size_t Operands>
class Loop {
 public:
  using Offsets = std::array<Index, Operands>;

  struct Axis {
    Index extent;
    Offsets strides;
  };

  Loop() : axes_{} {}

  /// Leaves the unused axes unset. Clearing them would be a third of a tiny product's time.
  struct Uncleared {};
  explicit Loop(Uncleared /*tag*/) {}

  int rank() const { return rank_; }
  const Axis& operator[](int axis) const { return axes_[axis]; }
  Axis& operator[](int axis) { return axes_[axis]; }

  Index size() const {
    Index count = 1;
    for (int i = 0; i < rank_; ++i) count *= axes_[i].extent;
    return count;
  }

  void clear() { rank_ = 0; }

  /// Adds an innermost axis, joining it to the one before where every operand allows.
  void add(Index extent, const Offsets& strides) {
    if (extent == 1) return;
    bool joins = rank_ > 0;
    for (std::size_t i = 0; joins && i < Operands; ++i) {
      joins = axes_[rank_ - 1].strides[i] == strides[i] * extent;
    }
    if (joins) {
      axes_[rank_ - 1] = {axes_[rank_ - 1].extent * extent, strides};
    } else {
      axes_[rank_++] = {extent, strides};
    }
  }

  /// The same iterations, in the order that walks `operand` through memory.
  QUOIN_NOINLINE Loop in_memory_order_of(std::size_t operand) const {
    Loop rest = *this;
    Loop ordered;
    while (rest.rank_ > 0) {
      int widest = 0;
      for (int i = 1; i < rest.rank_; ++i) {
        if (magnitude(rest[i].strides[operand]) > magnitude(rest[widest].strides[operand])) {
          widest = i;
        }
      }
      const Axis axis = rest.take(widest);
      ordered.add(axis.extent, axis.strides);
    }
    return ordered;
  }

  Axis take(int axis) {
    const Axis taken = axes_[axis];
    for (--rank_; axis < rank_; ++axis) axes_[axis] = axes_[axis + 1];
    return taken;
  }

  /// An empty nest has one iteration, so its innermost axis has extent 1.
  Axis innermost() const { return rank_ <= 0 ? Axis{1, {}} : axes_[rank_ - 1]; }
  Axis take_innermost() { return rank_ <= 0 ? innermost() : axes_[--rank_]; }

  /// Each operand's offset at the iteration numbered `iteration`.
  Offsets offsets(Index iteration) const {
    Offsets result{};
    for (int axis = rank_ - 1; axis >= 0; --axis) {
      Index position = iteration;
      if (axis > 0) {
        position = iteration % axes_[axis].extent;
        iteration /= axes_[axis].extent;
      }
      for (std::size_t i = 0; i < Operands; ++i) result[i] += position * axes_[axis].strides[i];
    }
    return result;
  }

  /// Covers the iterations [begin, end) by calling `run(offsets, count)` along the innermost axis.
  template <class Run>
  void for_each_run(Index begin, Index end, const Run& run) const {
    const Index length = innermost().extent;
    for (Index start = begin % length; begin < end; start = 0) {
      const Index count = std::min(length - start, end - begin);
      run(offsets(begin), count);
      begin += count;
    }
  }

 private:
  Axis axes_[max_rank + 1];  // one more for a complex number's two parts
  int rank_ = 0;
};

}  // namespace quoin::detail
