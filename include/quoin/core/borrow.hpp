// Cpu tensors on the caller's memory, which must outlive them. mdspan and Eigen are known by their
// members, so that neither header is needed.
#pragma once

#include <span>
#include <type_traits>

#include "quoin/core/tensor.hpp"

namespace quoin {
namespace detail {

template <class View>
concept StridedMdspan = View::is_always_strided() &&
    std::is_same_v<typename View::data_handle_type, typename View::element_type*> &&
    std::is_same_v<typename View::reference, typename View::element_type&>;

template <class Dense>
concept EigenInMemory = requires(Dense& x) {
  x.data();
  x.rowStride();
  x.colStride();
};

}  // namespace detail

/// Strides count elements.
template <class T, detail::IsBackend Backend = Cpu>
Tensor<T, Backend> borrow(T* data, const Shape& shape, const Shape& strides,
                          const Backend& backend = Backend()) {
  static_assert(detail::Memory<Backend>::is_host,
                "quoin: borrow makes a Cpu tensor; then call to()");
  detail::Layout layout = detail::strided_layout("borrow", shape, strides);
  return detail::Access::borrowed<T>(
      backend,
      detail::Memory<Backend>::borrow("borrow", "the pointer", backend, data, layout,
                                      detail::element_type_of<T>(), !std::is_const_v<T>),
      layout);
}

template <class T, detail::IsBackend Backend = Cpu>
Tensor<T, Backend> borrow(T* data, const Shape& shape, const Backend& backend = Backend()) {
  return borrow(data, shape, detail::dense_layout("borrow", shape).strides, backend);
}

/// The shape must hold just the span's elements.
template <class T, std::size_t Extent, detail::IsBackend Backend = Cpu>
Tensor<T, Backend> borrow(std::span<T, Extent> values, const Shape& shape,
                          const Backend& backend = Backend()) {
  const std::int64_t count = detail::dense_layout("borrow", shape).size();
  if (detail::to_size(count) != values.size()) {
    detail::refuse("borrow", "shape ", shape, " has ", count, " elements, but the span has ",
                   values.size());
  }
  return borrow(values.data(), shape, backend);
}

template <class T, std::size_t Extent, detail::IsBackend Backend = Cpu>
Tensor<T, Backend> borrow(std::span<T, Extent> values, const Backend& backend = Backend()) {
  return borrow(values.data(), Shape{values.size()}, backend);
}

template <detail::StridedMdspan View, detail::IsBackend Backend = Cpu>
Tensor<typename View::element_type, Backend> borrow(const View& view,
                                                    const Backend& backend = Backend()) {
  Shape shape;
  Shape strides;
  if constexpr (View::rank() > 0) {
    for (std::size_t axis = 0; axis < View::rank(); ++axis) {
      shape.push_back(view.extent(axis));
      strides.push_back(view.stride(axis));
    }
  }
  return borrow(view.data_handle(), shape, strides, backend);
}

/// A map, a block or a matrix. One whose type makes it a vector has rank 1.
template <detail::EigenInMemory Dense, detail::IsBackend Backend = Cpu>
auto borrow(Dense&& x, const Backend& backend = Backend()) {
  using Type = std::remove_cvref_t<Dense>;
  static_assert(std::is_reference_v<Dense> || !std::is_same_v<Type, typename Type::PlainObject>,
                "quoin: a temporary matrix would not outlive the tensor that borrows it");
  if constexpr (static_cast<bool>(Type::IsVectorAtCompileTime)) {
    return borrow(x.data(), Shape{x.size()}, Shape{x.innerStride()}, backend);
  } else {
    return borrow(x.data(), Shape{x.rows(), x.cols()}, Shape{x.rowStride(), x.colStride()},
                  backend);
  }
}

}  // namespace quoin
