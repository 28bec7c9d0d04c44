// Hands tensors to other libraries, and takes theirs, with no copy. Needs DLPack's own header.
#pragma once

#include <dlpack/dlpack.h>

#include <memory>
#include <span>

#include "quoin/quoin.hpp"

struct _cl_mem;

namespace quoin {
namespace detail {

template <class T>
constexpr DLDataType dlpack_type_of() {
  constexpr int boolean = 6;  // kDLBool, which DLPack's header has only from version 0.8
  const int code = OneOf<T, bool>        ? boolean
                   : OneOf<T, bfloat16>  ? int{kDLBfloat}
                   : Complex<T>          ? int{kDLComplex}
                   : Real<T>             ? int{kDLFloat}
                   : std::is_signed_v<T> ? int{kDLInt}
                                         : int{kDLUInt};
  return {static_cast<std::uint8_t>(code), 8 * sizeof(T), 1};
}

template <class Backend>
inline constexpr DLDeviceType dlpack_device = Memory<Backend>::is_host ? kDLCPU : kDLOpenCL;

template <class T, class Backend>
Layout dlpack_layout(const DLTensor& theirs) {
  constexpr const char* operation = "from_dlpack";
  constexpr DLDataType wanted = dlpack_type_of<T>();
  const DLDataType type = theirs.dtype;
  if (theirs.device.device_type != dlpack_device<Backend>) {
    refuse(operation, "the device type is ", int{theirs.device.device_type},
           ", but this backend's is ", int{dlpack_device<Backend>});
  }
  if (type.code != wanted.code || type.bits != wanted.bits || type.lanes != 1) {
    refuse(operation, "elements of code ", +type.code, ", ", +type.bits, " bits and ", type.lanes,
           " lanes are not ", name_of(element_type_of<T>()));
  }
  if (theirs.ndim < 0 || theirs.ndim > max_rank)
    refuse(operation, "the rank is ", theirs.ndim, ", but the limit is ", max_rank);
  const Shape shape = std::span(theirs.shape, to_size(theirs.ndim));
  return theirs.strides == nullptr
             ? dense_layout(operation, shape)
             : strided_layout(operation, shape, std::span(theirs.strides, shape.size()));
}

}  // namespace detail

/// Shares the elements, once the backend's queued work is done. The receiver calls the deleter.
template <class T, class Backend>
[[nodiscard]] DLManagedTensor* to_dlpack(const Tensor<T, Backend>& x) {
  static_assert(!std::is_const_v<T>,
                "quoin: DLPack cannot keep a Tensor<const T> read-only; call clone() first");
  struct Export {
    Tensor<T, Backend> tensor;
    Shape shape;
    Shape strides;
    DLManagedTensor managed;
  };
  x.backend().synchronize();
  auto* const held = new Export{x, x.shape(), x.strides(), {}};
  DLTensor& ours = held->managed.dl_tensor;
  ours.device = {detail::dlpack_device<Backend>, 0};
  ours.ndim = x.rank();
  ours.dtype = detail::dlpack_type_of<T>();
  ours.shape = const_cast<std::int64_t*>(held->shape.begin());
  ours.strides = const_cast<std::int64_t*>(held->strides.begin());
  if constexpr (detail::Memory<Backend>::is_host) {
    ours.data = x.data();
  } else {
    ours.data = detail::view_of(x).memory;
    ours.byte_offset = static_cast<std::uint64_t>(x.offset()) * sizeof(T);
  }
  held->managed.manager_ctx = held;
  held->managed.deleter = [](DLManagedTensor* self) {
    delete static_cast<Export*>(self->manager_ctx);
  };
  return &held->managed;
}

/// Shares the elements, and calls the deleter when the last view of them goes. If it refuses the
/// tensor, that stays the caller's. An OpenCL buffer must be of the backend's context.
template <class T, class Backend = Cpu>
Tensor<T, Backend> from_dlpack(DLManagedTensor* managed, const Backend& backend = Backend()) {
  using namespace detail;
  constexpr const char* operation = "from_dlpack";
  constexpr bool is_host = Memory<Backend>::is_host;
  if (managed == nullptr) refuse(operation, "the tensor is null");
  const DLTensor& theirs = managed->dl_tensor;
  Layout layout = dlpack_layout<T, Backend>(theirs);
  const std::uint64_t first =
      theirs.byte_offset + (is_host ? reinterpret_cast<std::uintptr_t>(theirs.data) : 0);
  if (first % (is_host ? alignof(T) : sizeof(T)) != 0)
    refuse(operation, "the elements are not aligned");

  struct Import {
    Backend backend;
    std::shared_ptr<void> memory;
    DLManagedTensor* managed;
    ~Import() {
      Memory<Backend>::drain(backend);  // their owner may reuse the elements at once
      if (managed != nullptr && managed->deleter != nullptr) managed->deleter(managed);
    }
  };
  const std::shared_ptr<Import> held(new Import{backend, {}, nullptr});
  if constexpr (is_host) {
    held->memory = Memory<Backend>::borrow(operation, "the data", backend,
                                           static_cast<char*>(theirs.data) + theirs.byte_offset,
                                           layout, element_type_of<T>(), !std::is_const_v<T>);
  } else {
    layout.offset = static_cast<Index>(first / sizeof(T));
    held->memory =
        Memory<Backend>::borrow(operation, "the data", backend, static_cast<_cl_mem*>(theirs.data),
                                layout, element_type_of<T>(), !std::is_const_v<T>);
  }
  held->managed = managed;
  return Access::make<T>(backend, {held, held->memory.get()}, layout);
}

}  // namespace quoin
