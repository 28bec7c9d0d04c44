// The arguments of the BLAS routines, and the tensors that they stand for.
#pragma once

#include <cstdint>

#include "quoin/quoin.hpp"

struct _cl_mem;

namespace quoin {
class AnyBackend;
}

namespace quoin {
namespace blas {

enum class Order { row_major, column_major };

/// BLAS's N, T and C.
enum class Op { none, transpose, conjugate_transpose };

/// Elements of type T in a cl_mem of the backend's context.
template <class T>
struct Buffer {
  _cl_mem* memory = nullptr;
  std::int64_t offset = 0;
};

}  // namespace blas

namespace detail {

/// What a routine learns from the type of its output.
template <class Memory>
struct BlasMemory;

template <class T>
struct BlasMemory<T*> {
  using Value = Plain<T>;
  using Input = const T*;
  static constexpr bool is_host = true;
};

template <class T>
struct BlasMemory<blas::Buffer<T>> {
  using Value = T;
  using Input = blas::Buffer<T>;
  static constexpr bool is_host = false;
};

template <class Memory>
using BlasValue = typename BlasMemory<Memory>::Value;
template <class Memory>
using BlasInput = typename BlasMemory<Memory>::Input;

/// `layout.offset` counts from the start of `memory`.
template <class Backend, class Array>
Tensor<BlasValue<Array>, Backend> blas_tensor(const char* operation, const char* name,
                                              const Backend& backend, Array array, Layout layout,
                                              bool writes) {
  using T = BlasValue<Array>;
  static_assert(
      OneOf<Backend, AnyBackend> || BlasMemory<Array>::is_host == Memory<Backend>::is_host,
      "quoin: a Cpu takes pointers, and an OpenCL takes blas::Buffer");
  if (BlasMemory<Array>::is_host != (Memory<Backend>::device(backend) == nullptr))
    refuse(operation, "a Cpu takes pointers, and an OpenCL takes blas::Buffer");
  if (layout.offset < 0 || layout.offset > max_elements)
    refuse(operation, name, " has an offset of ", layout.offset);
  std::shared_ptr<void> memory;
  if constexpr (BlasMemory<Array>::is_host) {
    memory = Memory<Backend>::borrow(operation, name, backend, array, layout, element_type_of<T>(),
                                     writes);
  } else {
    if (array.offset < 0 || array.offset > max_elements)
      refuse(operation, name, " has an offset of ", array.offset);
    layout.offset += array.offset;
    memory = Memory<Backend>::borrow(operation, name, backend, array.memory, layout,
                                     element_type_of<T>(), writes);
  }
  return Access::make<T>(backend, std::move(memory), layout);
}

inline void check_not_negative(const char* operation, const char* name, Index value) {
  if (value < 0) refuse(operation, name, " is ", value, ", but must not be negative");
}

inline void check_array(const char* operation, const char* name, const void* array, Index count) {
  if (array == nullptr && count > 0) refuse(operation, name, " is null");
}

}  // namespace detail
}  // namespace quoin
