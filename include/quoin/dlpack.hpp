// Hands tensors to other libraries, and takes theirs, with no copy. Needs DLPack's own header.
#pragma once

#include "quoin/core/hide_macros.inl"

#include <dlpack/dlpack.h>

#include <memory>
#include <span>

#include "quoin/quoin.hpp"

namespace quoin {
namespace detail {

inline DLDataType dlpack_type_of(ElementType type) {
  return {static_cast<std::uint8_t>(format_of(type).dlpack_code),
          static_cast<std::uint8_t>(8 * bytes_of(type)), 1};
}

inline Layout dlpack_layout(const DLTensor& theirs, ElementType element, bool is_host) {
  constexpr const char* operation = "from_dlpack";
  const DLDataType wanted = dlpack_type_of(element);
  const DLDataType type = theirs.dtype;
  const DLDeviceType device = is_host ? kDLCPU : kDLOpenCL;
  if (theirs.device.device_type != device) {
    refuse(operation, "the device type is ", int{theirs.device.device_type},
           ", but this backend's is ", int{device});
  }
  if (type.code != wanted.code || type.bits != wanted.bits || type.lanes != 1) {
    refuse(operation, "elements of code ", +type.code, ", ", +type.bits, " bits and ", type.lanes,
           " lanes are not ", name_of(element));
  }
  if (theirs.ndim < 0 || theirs.ndim > max_rank)
    refuse(operation, "the rank is ", theirs.ndim, ", but the limit is ", max_rank);
  const Shape shape = std::span(theirs.shape, to_size(theirs.ndim));
  return theirs.strides == nullptr
             ? dense_layout(operation, shape)
             : strided_layout(operation, shape, std::span(theirs.strides, shape.size()));
}

template <class Managed, class T, class Backend>
Managed* exported(const Tensor<T, Backend>& x) {
  struct Export {
    Tensor<T, Backend> tensor;
    Managed managed;
  };
  const View view = view_of(x);
  x.backend().synchronize();
  if (view.device != nullptr) view.device->check(view);
  auto* const held = new Export{x, {}};
  DLTensor& ours = held->managed.dl_tensor;
  ours.device = {view.device == nullptr ? kDLCPU : kDLOpenCL, 0};
  ours.ndim = x.rank();
  ours.dtype = dlpack_type_of(view.type);
  ours.shape = const_cast<std::int64_t*>(held->tensor.shape().begin());
  ours.strides = const_cast<std::int64_t*>(held->tensor.strides().begin());
  ours.data = view.device == nullptr ? view.origin().address<Plain<T>>() : view.memory;
  ours.byte_offset =
      view.device == nullptr ? 0 : static_cast<std::uint64_t>(x.offset()) * sizeof(T);
  held->managed.manager_ctx = held;
  held->managed.deleter = [](Managed* self) { delete static_cast<Export*>(self->manager_ctx); };
  return &held->managed;
}

template <class T, class Managed, class Backend>
Tensor<T, Backend> imported(Managed* managed, const Backend& backend) {
  constexpr const char* operation = "from_dlpack";
  const bool is_host = Memory<Backend>::device(backend) == nullptr;
  if (managed == nullptr) refuse(operation, "the tensor is null");
  const DLTensor& theirs = managed->dl_tensor;
  Layout layout = dlpack_layout(theirs, element_type_of<T>(), is_host);
  const std::uint64_t first =
      theirs.byte_offset + (is_host ? reinterpret_cast<std::uintptr_t>(theirs.data) : 0);
  if (first % (is_host ? alignof(T) : sizeof(T)) != 0)
    refuse(operation, "the elements are not aligned");

  struct Import {
    Backend backend;
    std::shared_ptr<void> memory;
    Managed* managed;
    ~Import() {
      // Their owner may reuse the elements at once.
      if (const DeviceMemory* const device = Memory<Backend>::device(backend)) device->drain();
      if (managed != nullptr && managed->deleter != nullptr) managed->deleter(managed);
    }
  };
  const std::shared_ptr<Import> held(new Import{backend, {}, nullptr});
  if (!is_host) layout.offset = static_cast<Index>(first / sizeof(T));
  held->memory =
      Memory<Backend>::borrow(operation, "the data", backend,
                              static_cast<char*>(theirs.data) + (is_host ? theirs.byte_offset : 0),
                              layout, element_type_of<T>(), !std::is_const_v<T>);
  held->managed = managed;
  return Access::borrowed<T>(backend, {held, held->memory.get()}, layout);
}

}  // namespace detail

/// Shares the elements, once the backend's queued work is done. The receiver calls the deleter.
template <class T, class Backend>
[[nodiscard]] DLManagedTensor* to_dlpack(const Tensor<T, Backend>& x) {
  static_assert(!std::is_const_v<T>,
                "quoin: to_dlpack cannot keep a Tensor<const T> read-only; call clone(), or "
                "to_dlpack_versioned");
  return detail::exported<DLManagedTensor>(x);
}

/// Shares the elements, and calls the deleter when the last view of them goes. If it refuses the
/// tensor, that stays the caller's. An OpenCL buffer must be of the backend's context.
template <class T, class Backend = Cpu>
Tensor<T, Backend> from_dlpack(DLManagedTensor* managed, const Backend& backend = Backend()) {
  return detail::imported<T>(managed, backend);
}

#if defined(DLPACK_MAJOR_VERSION)
/// A Tensor<const T> is flagged as read-only.
template <class T, class Backend>
[[nodiscard]] DLManagedTensorVersioned* to_dlpack_versioned(const Tensor<T, Backend>& x) {
  auto* const managed = detail::exported<DLManagedTensorVersioned>(x);
  managed->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  managed->flags = std::is_const_v<T> ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
  return managed;
}

/// One that is flagged as read-only needs a const T. It is a template so that a null stays the
/// other's.
template <class T, class Backend = Cpu, detail::OneOf<DLManagedTensorVersioned> Managed>
Tensor<T, Backend> from_dlpack(Managed* managed, const Backend& backend = Backend()) {
  if (managed != nullptr && managed->version.major != DLPACK_MAJOR_VERSION)
    detail::refuse("from_dlpack", "the major version is ", managed->version.major, ", not ",
                   DLPACK_MAJOR_VERSION);
  if (managed != nullptr && (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0 &&
      !std::is_const_v<T>)
    detail::refuse("from_dlpack", "the tensor is read-only; ask for const elements");
  return detail::imported<T>(managed, backend);
}
#endif

}  // namespace quoin

#include "quoin/core/restore_macros.inl"
