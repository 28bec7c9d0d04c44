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

/// Whether the symmetric or triangular matrix is the left factor or the right.
enum class Side { left, right };

/// The triangle that is stored. The other is neither read nor written.
enum class Uplo { upper, lower };

/// A unit diagonal is taken to be all ones, and is not read.
enum class Diag { non_unit, unit };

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

/// A pointer or a Buffer, without its type.
struct BlasPointer {
  BlasPointer(const void* address) : memory(address) {}
  template <class T>
  BlasPointer(blas::Buffer<T> buffer) : memory(buffer.memory), offset(buffer.offset) {}

  /// Makes a layout count from the start of the memory.
  void place(const char* operation, const char* name, Layout& layout) const {
    if (offset < 0 || offset > max_elements) refuse(operation, name, " has an offset of ", offset);
    layout.offset += offset;
  }

  const void* memory;
  Index offset = 0;
};

template <class Array, class Backend>
void check_blas_memory(const char* operation, const Backend& backend) {
  static_assert(
      OneOf<Backend, AnyBackend> || BlasMemory<Array>::is_host == Memory<Backend>::is_host,
      "quoin: a Cpu takes pointers, and an OpenCL takes blas::Buffer");
  if (BlasMemory<Array>::is_host != (Memory<Backend>::device(backend) == nullptr))
    refuse(operation, "a Cpu takes pointers, and an OpenCL takes blas::Buffer");
}

/// `layout.offset` counts from the start of `memory`.
template <class Backend, class Array>
Tensor<BlasValue<Array>, Backend> blas_tensor(const char* operation, const char* name,
                                              const Backend& backend, Array array, Layout layout,
                                              bool writes) {
  using T = BlasValue<Array>;
  check_blas_memory<Array>(operation, backend);
  if (layout.offset < 0 || layout.offset > max_elements)
    refuse(operation, name, " has an offset of ", layout.offset);
  const BlasPointer pointer = array;
  pointer.place(operation, name, layout);
  std::shared_ptr<void> memory = Memory<Backend>::borrow(operation, name, backend, pointer.memory,
                                                         layout, element_type_of<T>(), writes);
  return Access::borrowed<T>(backend, std::move(memory), layout);
}

inline void check_not_negative(const char* operation, const char* name, Index value) {
  if (value < 0) refuse(operation, name, " is ", value, ", but must not be negative");
}

/// Of an enumeration that ends with `last`.
template <class Choice>
void check_choice(const char* operation, const char* name, Choice value, Choice last,
                  const char* type) {
  if (value < Choice{} || value > last)
    refuse(operation, name, " is ", static_cast<int>(value), ", which is no ", type);
}

inline void check_choice(const char* operation, blas::Order order) {
  check_choice(operation, "order", order, blas::Order::column_major, "Order");
}

inline void check_choice(const char* operation, blas::Op op, const char* name = "op") {
  check_choice(operation, name, op, blas::Op::conjugate_transpose, "Op");
}

inline void check_choice(const char* operation, blas::Side side) {
  check_choice(operation, "side", side, blas::Side::right, "Side");
}

inline void check_choice(const char* operation, blas::Uplo uplo) {
  check_choice(operation, "uplo", uplo, blas::Uplo::lower, "Uplo");
}

inline void check_choice(const char* operation, blas::Diag diag) {
  check_choice(operation, "diag", diag, blas::Diag::unit, "Diag");
}

inline void check_leading(const char* operation, const char* name, Index leading, Index line) {
  const Index least = std::max<Index>(line, 1);
  if (leading < least) refuse(operation, name, " is ", leading, ", but must be at least ", least);
}

inline void check_array(const char* operation, const char* name, const void* array, Index count) {
  if (array == nullptr && count > 0) refuse(operation, name, " is null");
}

}  // namespace detail
}  // namespace quoin
