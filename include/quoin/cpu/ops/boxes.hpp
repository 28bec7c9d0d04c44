// Cuts loops into boxes: smaller loops, whose iterations may be run in any order.
#pragma once

#include <algorithm>
#include <utility>

#include "quoin/core/loop.hpp"

namespace quoin::detail::cpu {

/// The axis to cut first: that which spans the most memory on the side where it spans less.
template <std::size_t Operands>
int widest_axis(const Loop<Operands>& loop, std::size_t one, std::size_t other) {
  int widest = 0;
  Index most = -1;
  for (int axis = 0; axis < loop.rank(); ++axis) {
    const Index a = magnitude(loop[axis].strides[one]), b = magnitude(loop[axis].strides[other]);
    const Index span = (loop[axis].extent - 1) * (a == 0 || b == 0 ? a + b : std::min(a, b));
    if (loop[axis].extent > 1 && span > most) {
      most = span;
      widest = axis;
    }
  }
  return widest;
}

inline Index first_half(Index extent) { return round_up(extent / 2, extent >= 64 ? 32 : 1); }

/// The axis along which an operand's elements are nearest each other, or else the innermost.
template <std::size_t Operands>
int nearest_axis(const Loop<Operands>& loop, std::size_t operand) {
  int nearest = loop.rank() - 1;
  for (int axis = nearest - 1; axis >= 0; --axis) {
    const Index stride = magnitude(loop[axis].strides[operand]);
    if (stride > 0 && stride < magnitude(loop[nearest].strides[operand])) nearest = axis;
  }
  return nearest;
}

/// Covers the iterations [begin, end) with a few boxes, calling `work(offsets, box, done)` on each.
template <std::size_t Operands, class Work>
void for_each_box(const Loop<Operands>& loop, Index begin, Index end, const Work& work) {
  Loop<Operands> box{typename Loop<Operands>::Uncleared{}};
  if (loop.rank() == 0 && begin < end) return work(loop.offsets(0), box, Index{0});
  for (Index at = begin; at < end; at += box.size()) {
    int axis = loop.rank() - 1;
    Index place = at, unit = 1;
    for (; axis > 0 && unit * loop[axis].extent <= end - at && place % loop[axis].extent == 0;
         --axis) {
      unit *= loop[axis].extent;
      place /= loop[axis].extent;
    }
    const Index room = loop[axis].extent - (axis == 0 ? place : place % loop[axis].extent);
    box.clear();
    box.add(std::min(room, (end - at) / unit), loop[axis].strides);
    while (++axis < loop.rank()) box.add(loop[axis].extent, loop[axis].strides);
    work(loop.offsets(at), box, at - begin);
  }
}

/// The best axis for an inner loop: the longest, or of those long enough, the one whose steps are
/// shortest. -1 if there is none but the one left out.
template <std::size_t Operands>
int handiest_axis(const Loop<Operands>& box, int left_out = -1) {
  int best = -1;
  Index longest = 0, shortest_steps = 0;
  for (int axis = 0; axis < box.rank(); ++axis) {
    Index steps = 0;
    for (const Index stride : box[axis].strides) steps += magnitude(stride);
    // Not as pairs, whose comparison has a symbol that keeps a plugin from being unloaded.
    const Index length = std::min<Index>(box[axis].extent, 16);
    if (axis == left_out || length < longest || (length == longest && steps > shortest_steps))
      continue;
    best = axis;
    longest = length;
    shortest_steps = steps;
  }
  return best;
}

/// Calls `work(offsets, box[down])` for each iteration of all but two axes. An axis of -1 is none.
template <std::size_t Operands, class Work>
void for_each_grid(const Loop<Operands>& box, int down, int across, const Work& work) {
  Loop<Operands> rest{typename Loop<Operands>::Uncleared{}};
  for (int axis = 0; axis < box.rank(); ++axis) {
    if (axis != down && axis != across) rest.add(box[axis].extent, box[axis].strides);
  }
  for (Index i = 0, count = rest.size(); i < count; ++i)
    work(rest.offsets(i), down < 0 ? typename Loop<Operands>::Axis{1, {}} : box[down]);
}

/// Cuts a loop into tiles that each touch memory in long runs, for two operands that lie along
/// different axes.
template <std::size_t Operands>
class Tiles {
 public:
  using Offsets = typename Loop<Operands>::Offsets;

  Tiles(const Loop<Operands>& loop, std::size_t target, std::size_t source, Index area)
      : whole_(loop), sides_(loop), down_(nearest_axis(loop, source)) {
    while (sides_.size() > area) {
      // The target's rows are spared while they are short, since each costs time to start.
      Loop<Operands> cut = sides_;
      if (cut.innermost().extent <= 256 && cut.innermost().extent < area) cut.take_innermost();
      Index& side = sides_[widest_axis(cut, target, source)].extent;
      side = first_half(side);
    }
  }

  Index count() const {
    Index tiles = 1;
    for (int axis = 0; axis < whole_.rank(); ++axis) tiles *= count_along(axis);
    return tiles;
  }

  bool cuts_rows() const { return count_along(whole_.rank() - 1) > 1; }

  /// The next tile goes on along the source. A tile has all of the loop's axes, however short.
  Offsets tile(Index number, Loop<Operands>& box) const {
    Offsets corner{};
    const auto place_along = [&](int axis) {
      const Index first = number % count_along(axis) * sides_[axis].extent;
      number /= count_along(axis);
      box[axis].extent = std::min(sides_[axis].extent, whole_[axis].extent - first);
      for (std::size_t i = 0; i < Operands; ++i) corner[i] += first * whole_[axis].strides[i];
    };
    box = whole_;
    place_along(down_);
    for (int axis = whole_.rank() - 1; axis >= 0; --axis) {
      if (axis != down_) place_along(axis);
    }
    return corner;
  }

  struct Buffer {
    std::array<Index, max_rank + 1> strides;
    Index size;
  };

  /// What is whole stays dense. Parts are spaced so as to spread over the cache's sets.
  Buffer buffer_for(const Loop<Operands>& tile) const {
    Buffer buffer{{}, 1};
    for (int axis = tile.rank() - 1; axis >= 0; --axis) {
      buffer.strides[to_size(axis)] = buffer.size;
      buffer.size *= tile[axis].extent;
      if (count_along(axis) > 1 && buffer.size >= 64)
        buffer.size = (ceil_div(buffer.size, 32) | 1) * 32;
    }
    return buffer;
  }

 private:
  Index count_along(int axis) const { return ceil_div(whole_[axis].extent, sides_[axis].extent); }

  Loop<Operands> whole_;
  Loop<Operands> sides_;
  int down_;
};

}  // namespace quoin::detail::cpu
