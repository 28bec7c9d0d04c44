// What every CLBlast routine does around its work: checks, the queue, the event and the status.
#pragma once

#include <quoin/blas.hpp>
#include <quoin/opencl.hpp>

#include <clblast.h>

namespace quoin::clblast_api {

using clblast::StatusCode;

/// The codes with which CLBlast blames one operand.
struct Blame {
  StatusCode bad_step;  ///< Its leading dimension or its increment.
  StatusCode bad_buffer;
  StatusCode small_buffer;
};

// clang-format off
inline constexpr Blame of_a{StatusCode::kInvalidLeadDimA, StatusCode::kInvalidMatrixA, StatusCode::kInsufficientMemoryA};
inline constexpr Blame of_b{StatusCode::kInvalidLeadDimB, StatusCode::kInvalidMatrixB, StatusCode::kInsufficientMemoryB};
inline constexpr Blame of_c{StatusCode::kInvalidLeadDimC, StatusCode::kInvalidMatrixC, StatusCode::kInsufficientMemoryC};
inline constexpr Blame of_x{StatusCode::kInvalidIncrementX, StatusCode::kInvalidVectorX, StatusCode::kInsufficientMemoryX};
inline constexpr Blame of_y{StatusCode::kInvalidIncrementY, StatusCode::kInvalidVectorY, StatusCode::kInsufficientMemoryY};
inline constexpr Blame of_result{StatusCode::kInvalidValue, StatusCode::kInvalidVectorScalar, StatusCode::kInsufficientMemoryScalar};
// clang-format on

/// So many lines of so many elements, `step` apart. A vector's lines are its elements.
struct Operand {
  const Blame& blame;
  cl_mem buffer;
  std::size_t offset;
  std::size_t step;
  std::size_t lines;
  std::size_t length = 1;
  std::size_t element_bytes = 0;  ///< If not those of the routine's type.
  std::size_t members = 1;        ///< Of a batch, which are `stride` apart.
  std::size_t stride = 0;
};

/// Whether op(matrix) is `rows` by `columns` with its rows contiguous decides what its lines are.
inline Operand matrix(const Blame& blame, cl_mem buffer, std::size_t offset, std::size_t leading,
                      clblast::Layout layout, std::size_t rows, std::size_t columns,
                      clblast::Transpose op = clblast::Transpose::kNo) {
  const bool by_rows = (layout == clblast::Layout::kRowMajor) == (op == clblast::Transpose::kNo);
  return {blame, buffer, offset, leading, by_rows ? rows : columns, by_rows ? columns : rows};
}

/// Checks the operands as CLBlast does, and queues the work on the caller's queue.
StatusCode call(detail::ElementType type, std::initializer_list<Operand> operands,
                cl_command_queue* queue, cl_event* event,
                detail::FunctionRef<void(const OpenCL&)> work) noexcept;

/// Lets go of every queue, with its kernels and its spare memory.
StatusCode forget_queues() noexcept;

}  // namespace quoin::clblast_api
