// Tensors on the caller's buffers, and the buffers of tensors.
#pragma once

#include "quoin/core/tensor.hpp"
#include "quoin/opencl/backend.hpp"

namespace quoin {

/// A view of a buffer of the backend's context, which it retains. Strides and offset count
/// elements.
template <class T>
Tensor<T, OpenCL> borrow(cl_mem buffer, const Shape& shape, const Shape& strides,
                         std::int64_t offset, const OpenCL& backend) {
  using namespace detail;
  Layout layout = strided_layout("borrow", shape, strides);
  layout.offset = offset;
  auto memory = Memory<OpenCL>::borrow("borrow", "the view", backend, buffer, layout,
                                       element_type_of<T>(), !std::is_const_v<T>);
  return Access::borrowed<T>(backend, std::move(memory), layout);
}

template <class T>
Tensor<T, OpenCL> borrow(cl_mem buffer, const Shape& shape, const OpenCL& backend) {
  return borrow<T>(buffer, shape, detail::dense_layout("borrow", shape).strides, 0, backend);
}

/// Where the elements lie, at `x.offset()` and `x.strides()`. It is the tensor's for as long as a
/// view of it lives, and null if it has no storage.
template <class T>
cl_mem buffer_of(const Tensor<T, OpenCL>& x) {
  return static_cast<cl_mem>(detail::view_of(x).memory);
}

}  // namespace quoin
