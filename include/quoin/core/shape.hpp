// Short lists of 64-bit integers: shapes, strides and axes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <ostream>
#include <type_traits>

#include "quoin/core/element.hpp"
#include "quoin/core/errors.hpp"

namespace quoin {
namespace detail {

using Index = std::int64_t;
inline constexpr int max_rank = 8;
inline constexpr Index max_index = std::numeric_limits<Index>::max();

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index multiple) {
  return ceil_div(value, multiple) * multiple;
}
constexpr Index magnitude(Index value) { return value < 0 ? -value : value; }
constexpr std::size_t to_size(Index value) { return static_cast<std::size_t>(value); }

template <class Range>
using RangeValue = std::remove_cvref_t<decltype(*std::begin(std::declval<const Range&>()))>;

/// The axis in [0, rank) that `axis` names, a negative one counting from the end.
inline int resolve_axis(const char* operation, Index axis, int rank) {
  if (axis < -rank || axis >= rank) {
    refuse(operation, "axis ", axis, " is out of range for rank ", rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace detail

/// Up to eight integers: a tensor's extents, its strides, or a choice of axes.
class Shape {
 public:
  using value_type = std::int64_t;

  Shape() = default;

  template <class... Integers>
  requires(sizeof...(Integers) > 0 && (detail::BareInteger<Integers> && ...))
      Shape(Integers... values) {
    (push_back(values), ...);
  }

  template <class Range>
  requires std::is_integral_v<detail::RangeValue<Range>> Shape(const Range& values) {
    for (const auto value : values) push_back(value);
  }

  int rank() const { return rank_; }
  std::size_t size() const { return detail::to_size(rank_); }
  bool empty() const { return rank_ == 0; }
  const std::int64_t* begin() const { return values_; }
  const std::int64_t* end() const { return values_ + rank_; }

  /// A negative axis counts from the end.
  template <class Integer>
  std::int64_t operator[](Integer axis) const {
    return values_[detail::resolve_axis("Shape", static_cast<std::int64_t>(axis), rank_)];
  }
  template <class Integer>
  std::int64_t& operator[](Integer axis) {
    return values_[detail::resolve_axis("Shape", static_cast<std::int64_t>(axis), rank_)];
  }

  template <class Integer>
  requires std::is_integral_v<Integer>
  void push_back(Integer value) {
    if (rank_ == detail::max_rank) {
      detail::refuse("Shape", "the rank is limited to ", detail::max_rank);
    }
    if constexpr (std::is_unsigned_v<Integer> && sizeof(Integer) >= 8) {
      if (value > static_cast<Integer>(detail::max_index)) {
        detail::refuse("Shape", value, " does not fit in 63 bits");
      }
    }
    values_[rank_++] = static_cast<std::int64_t>(value);
  }

  friend bool operator==(const Shape& left, const Shape& right) {
    if (left.rank_ != right.rank_) return false;
    for (int axis = 0; axis < left.rank_; ++axis) {
      if (left.values_[axis] != right.values_[axis]) return false;
    }
    return true;
  }

  friend std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
    stream << '[';
    for (int axis = 0; axis < shape.rank_; ++axis) {
      stream << (axis == 0 ? "" : ", ") << shape.values_[axis];
    }
    return stream << ']';
  }

 private:
  std::int64_t values_[detail::max_rank] = {};
  int rank_ = 0;
};

}  // namespace quoin
