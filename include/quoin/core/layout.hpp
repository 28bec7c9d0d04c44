// Where a tensor's elements lie in its storage, and the views that rearrange them.
#pragma once

#include "quoin/core/shape.hpp"

namespace quoin::detail {

/// Keeps every byte count, and the sum of a few of them, inside 63 bits.
inline constexpr Index max_elements = Index{1} << 56;

struct Layout {
  Shape shape;
  Shape strides;
  Index offset = 0;

  int rank() const { return shape.rank(); }
  Index extent(int axis) const { return shape.begin()[axis]; }
  Index stride(int axis) const { return strides.begin()[axis]; }

  Index size() const {
    Index count = 1;
    for (const Index each : shape) count *= each;
    return count;
  }

  void add_axis(Index new_extent, Index new_stride) {
    shape.push_back(new_extent);
    strides.push_back(new_stride);
  }

  bool is_contiguous() const {
    Index expected = 1;
    for (int axis = rank() - 1; axis >= 0; --axis) {
      if (extent(axis) != 1 && stride(axis) != expected) return size() == 0;
      expected *= extent(axis);
    }
    return true;
  }

  /// The extent and stride of the axis `back` places before the last, as broadcasting sees them:
  /// a missing axis has extent 1, and an axis of extent 1 has stride 0.
  Index extent_from_end(int back) const { return back < rank() ? extent(rank() - 1 - back) : 1; }
  Index stride_from_end(int back) const {
    return extent_from_end(back) == 1 ? 0 : stride(rank() - 1 - back);
  }

  bool operator==(const Layout&) const = default;
};

inline Layout empty_layout() { return {{0}, {1}, 0}; }

QUOIN_PREBUILT void check_extents(const char* operation, const Shape& shape) {
  Index count = 1;
  for (const Index extent : shape) {
    if (extent < 0) refuse(operation, "shape ", shape, " has a negative extent");
    if (extent > max_elements / count) {
      refuse(operation, "shape ", shape, " is too large: the limit is 2^56 elements");
    }
    count *= std::max<Index>(extent, 1);
  }
}

QUOIN_PREBUILT Layout dense_layout(const char* operation, const Shape& shape) {
  check_extents(operation, shape);
  Layout layout{shape, shape, 0};
  Index stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    layout.strides[axis] = stride;
    stride *= std::max<Index>(shape[axis], 1);
  }
  return layout;
}

QUOIN_PREBUILT Layout strided_layout(const char* operation, const Shape& shape,
                                     const Shape& strides) {
  check_extents(operation, shape);
  if (strides.rank() != shape.rank()) {
    refuse(operation, "shape ", shape, " and strides ", strides, " differ in rank");
  }
  Index room = max_elements;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Index steps = std::max<Index>(shape[axis] - 1, 0);
    const Index limit = steps == 0 ? max_elements : room / steps;
    if (strides[axis] > limit || strides[axis] < -limit) {
      refuse(operation, "shape ", shape, " with strides ", strides, " spans over 2^56 elements");
    }
    room -= steps * magnitude(strides[axis]);
  }
  return {shape, strides, 0};
}

QUOIN_PREBUILT Layout permuted(const Layout& layout, const Shape& axes) {
  Layout result{{}, {}, layout.offset};
  unsigned seen = 0;
  for (const Index each : axes) {
    const int axis = resolve_axis("permute", each, layout.rank());
    seen |= 1U << axis;
    result.add_axis(layout.extent(axis), layout.stride(axis));
  }
  if (axes.rank() != layout.rank() || seen != (1U << layout.rank()) - 1) {
    refuse("permute", axes, " does not name each axis of ", layout.shape, " once");
  }
  return result;
}

QUOIN_PREBUILT Layout transposed(Layout layout, Index first, Index second) {
  const int i = resolve_axis("transpose", first, layout.rank());
  const int j = resolve_axis("transpose", second, layout.rank());
  std::swap(layout.shape[i], layout.shape[j]);
  std::swap(layout.strides[i], layout.strides[j]);
  return layout;
}

QUOIN_PREBUILT Layout sliced(Layout layout, Index which, Index begin, Index end, Index step) {
  const int axis = resolve_axis("slice", which, layout.rank());
  if (step < 1) refuse("slice", "step ", step, " must be positive");
  if (begin < 0 || begin > end || end > layout.extent(axis)) {
    refuse("slice", "[", begin, ", ", end, ") is out of range on axis ", which, " of ",
           layout.shape);
  }
  const Index count = begin == end ? 0 : (end - begin - 1) / step + 1;
  layout.shape[axis] = count;
  if (layout.size() > 0) layout.offset += begin * layout.stride(axis);
  if (count > 1) layout.strides[axis] *= step;
  return layout;
}

QUOIN_PREBUILT Layout selected(const char* operation, const Layout& layout, Index which,
                               Index index) {
  const int dropped = resolve_axis(operation, which, layout.rank());
  const Index extent = layout.extent(dropped);
  if (index < -extent || index >= extent)
    refuse(operation, "index ", index, " is out of range for axis ", which, " of ", layout.shape);
  Layout result{{}, {}, layout.offset};
  if (layout.size() > 0)
    result.offset += (index < 0 ? index + extent : index) * layout.stride(dropped);
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (axis != dropped) result.add_axis(layout.extent(axis), layout.stride(axis));
  }
  return result;
}

QUOIN_PREBUILT Layout squeezed(const Layout& layout, Index axis) {
  if (layout.extent(resolve_axis("squeeze", axis, layout.rank())) != 1)
    refuse("squeeze", "axis ", axis, " of ", layout.shape, " does not have extent 1");
  return selected("squeeze", layout, axis, 0);
}

QUOIN_PREBUILT Layout unsqueezed(const Layout& layout, Index which) {
  const int added = resolve_axis("unsqueeze", which, layout.rank() + 1);
  if (layout.rank() == max_rank) refuse("unsqueeze", "the rank is limited to ", int{max_rank});
  Layout result{{}, {}, layout.offset};
  for (int axis = 0; axis <= layout.rank(); ++axis) {
    if (axis == added)
      result.add_axis(1, axis == layout.rank() ? 1 : layout.extent(axis) * layout.stride(axis));
    if (axis < layout.rank()) result.add_axis(layout.extent(axis), layout.stride(axis));
  }
  return result;
}

inline bool broadcasts_to(const Layout& layout, const Shape& shape) {
  if (layout.rank() > shape.rank()) return false;
  for (int back = 0; back < layout.rank(); ++back) {
    const Index extent = layout.extent_from_end(back);
    if (extent != 1 && extent != shape[-1 - back]) return false;
  }
  return true;
}

QUOIN_PREBUILT Layout broadcast(const char* operation, const Layout& layout, const Shape& shape) {
  check_extents(operation, shape);
  if (!broadcasts_to(layout, shape)) {
    refuse(operation, layout.shape, " does not broadcast to ", shape);
  }
  Layout result{shape, shape, layout.offset};
  for (int back = 0; back < shape.rank(); ++back) {
    result.strides[-1 - back] = layout.stride_from_end(back);
  }
  return result;
}

/// `wanted`, with its one -1, if any, worked out from the layout's size.
QUOIN_PREBUILT Shape complete_shape(const Layout& layout, const Shape& wanted) {
  Shape shape = wanted;
  const auto unknown = std::find(wanted.begin(), wanted.end(), -1) - wanted.begin();
  if (std::count(wanted.begin(), wanted.end(), -1) > 1) {
    refuse("reshape", wanted, " has more than one -1");
  }
  if (unknown < shape.rank()) shape[unknown] = 1;
  Index count = dense_layout("reshape", shape).size();
  if (unknown < shape.rank()) {
    if (count == 0) refuse("reshape", "the -1 in ", wanted, " could be any extent");
    shape[unknown] = layout.size() / count;
    count *= shape[unknown];
  }
  if (count != layout.size()) {
    refuse("reshape", layout.shape, " has ", layout.size(), " elements, which do not fill ",
           wanted);
  }
  return shape;
}

QUOIN_PREBUILT Layout reshaped(const Layout& layout, const Shape& wanted) {
  Layout result = dense_layout("reshape", complete_shape(layout, wanted));
  result.offset = layout.offset;
  if (layout.is_contiguous()) return result;

  // From the last axis, new axes are cut out of a run of evenly spaced elements, which grows by
  // one old axis whenever the next cut does not divide it.
  int old_axis = layout.rank() - 1;
  Index run = 1;
  Index step = 1;
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    for (; run % result.extent(axis) != 0; --old_axis) {
      if (layout.extent(old_axis) == 1) continue;
      if (run == 1) step = layout.stride(old_axis);
      if (layout.stride(old_axis) != run * step) {
        refuse("reshape", layout.shape, " with strides ", layout.strides, " cannot be viewed as ",
               result.shape, " without a copy; call contiguous() first");
      }
      run *= layout.extent(old_axis);
    }
    result.strides[axis] = step;
    step *= result.extent(axis);
    run /= result.extent(axis);
  }
  return result;
}

}  // namespace quoin::detail
