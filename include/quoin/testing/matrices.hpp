// Seeded fills, and matrices that are given as BLAS takes them.
#pragma once

#include <vector>

#include "quoin/blas/arguments.hpp"
#include "quoin/testing/compare.hpp"

namespace quoin::testing {

/// Matrices of one size in the host's memory: one, a strided batch, or an array of pointers. Only
/// their elements are ever touched, and not the padding between.
template <class T>
class Matrices {
 public:
  Matrices(blas::Order order, std::int64_t rows, std::int64_t columns, T* data,
           std::int64_t leading, std::int64_t stride = 0, std::int64_t count = 1)
      : Matrices(order, rows, columns, leading, count) {
    for (std::int64_t i = 0; i < count; ++i)
      members_.push_back(borrow(data + i * stride, {rows, columns}, strides_));
  }

  Matrices(blas::Order order, std::int64_t rows, std::int64_t columns, T* const* pointers,
           std::int64_t leading, std::int64_t count)
      : Matrices(order, rows, columns, leading, count) {
    detail::check_array("Matrices", "pointers", pointers, count);
    for (std::int64_t i = 0; i < count; ++i)
      members_.push_back(borrow(pointers[i], {rows, columns}, strides_));
  }

  /// [count, rows, columns]
  const Shape& shape() const { return shape_; }

  /// A copy, of shape().
  Tensor<detail::Plain<T>> to_tensor() const {
    auto result = empty<detail::Plain<T>>(shape_);
    for (std::size_t i = 0; i < members_.size(); ++i) member_of(result, i).copy_from(members_[i]);
    return result;
  }

  void copy_from(const Tensor<const detail::Plain<T>>& source) const {
    if (source.shape() != shape_)
      detail::refuse("copy_from", "the source is ", source.shape(), ", but the matrices are ",
                     shape_);
    for (std::size_t i = 0; i < members_.size(); ++i) members_[i].copy_from(member_of(source, i));
  }

 private:
  Matrices(blas::Order order, std::int64_t rows, std::int64_t columns, std::int64_t leading,
           std::int64_t count)
      : shape_{count, rows, columns},
        strides_(order == blas::Order::row_major ? Shape{leading, 1} : Shape{1, leading}) {
    detail::check_extents("Matrices", shape_);
    const std::int64_t least = order == blas::Order::row_major ? columns : rows;
    if (leading < least)
      detail::refuse("Matrices", "the leading dimension is ", leading, ", but must be at least ",
                     least);
  }

  template <class U>
  Tensor<U> member_of(const Tensor<U>& stack, std::size_t i) const {
    const auto at = static_cast<std::int64_t>(i);
    return stack.slice(0, at, at + 1).reshape({shape_[1], shape_[2]});
  }

  Shape shape_;
  Shape strides_;
  std::vector<Tensor<T>> members_;
};

/// Sets any view to the values that `uniform` gives for its shape.
template <class T, class Backend>
void fill_uniform(const Tensor<T, Backend>& x, double low, double high, std::uint64_t seed) {
  x.copy_from(uniform<T>(x.shape(), low, high, seed));
}

template <class T>
void fill_uniform(const Matrices<T>& x, double low, double high, std::uint64_t seed) {
  x.copy_from(uniform<T>(x.shape(), low, high, seed));
}

/// An index in the result is [member, row, column].
template <class T, class U>
Comparison compare(const Matrices<T>& got, const Matrices<U>& wanted,
                   const Tolerance& tolerance = {}) {
  return compare(got.to_tensor(), wanted.to_tensor(), tolerance);
}

}  // namespace quoin::testing
