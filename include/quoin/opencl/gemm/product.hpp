// A product as the kernels take it: with at most two batch axes.
#pragma once

#include <compare>

#include "quoin/core/function_ref.hpp"
#include "quoin/opencl/kernels/gemm/gemm_common.hpp"
#include "quoin/opencl/ops/window.hpp"
#include "quoin/opencl/quantized/panels.hpp"

namespace quoin::detail::opencl {

/// The part of a product that the choice of a kernel rests on.
struct GemmCase {
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Index batch = 1;
  ElementType type = ElementType::float32;
  Precision precision = Precision::full;  ///< Always `full` but for float.
  bool a_along_k = true;
  bool b_along_k = false;
  /// Whether the matrix units' loaders can read the operand where it lies.
  bool a_is_aligned = true;
  bool b_is_aligned = true;
  bool has_blocks = false;
  bool is_listed = false;
  bool unfolds = false;
  const QuantizedFormat* format = nullptr;  ///< Of b, if that is quantised.

  friend auto operator<=>(const GemmCase&, const GemmCase&) = default;
};

/// For `a` and `b` alike, the columns are the steps of k.
struct Operand {
  void* memory;
  ElementType type;
  Index rows;
  Index columns;
  MatrixArguments at;
  Blocking blocks = {};      ///< All zeros unless the operand lies in blocks.
  Index listed_offsets = 0;  ///< Every bit that is set in the offset of some member of a list.
  const Unfolding* unfolding = nullptr;  ///< Set if it is images, whose strides are then 0.
  PanelLayout panels =
      {};  ///< Set if it is quantised. Its strides are then 0, and its offsets count bytes.
  Index first_step = 0;  ///< Of such images or panels.

  bool is_unfolded() const { return unfolding != nullptr; }
  /// Whether a kernel makes its elements on their way into local memory.
  bool is_made() const { return is_unfolded() || panels.format != nullptr; }
  bool is_blocked() const { return blocks.depth > 0; }

  /// Whether its elements lie nearer each other along a row than down a column.
  bool along_rows() const {
    if (is_made()) return true;
    if (is_blocked()) return blocks.step_stride == 1;
    if (at.column_stride == 1 || at.row_stride == 1) return at.column_stride == 1;
    return rows == 1 || magnitude(at.column_stride) <= magnitude(at.row_stride);
  }

  /// Of the contiguous direction, and of the other.
  Index inner_extent() const { return along_rows() ? columns : rows; }
  Index inner_stride() const { return along_rows() ? at.column_stride : at.row_stride; }
  Index outer_extent() const { return along_rows() ? rows : columns; }
  Index outer_stride() const { return along_rows() ? at.row_stride : at.column_stride; }

  bool lines_start_on(Index vector) const {
    return inner_stride() == 1 && Alignment()
                                      .with(at.offset, listed_offsets, outer_stride(),
                                            at.inner_batch_stride, at.outer_batch_stride)
                                      .allows(vector);
  }

  QUOIN_NOINLINE bool is_whole_vectors(Index vector) const {
    if (is_made()) return true;
    if (is_blocked()) {
      return Alignment()
          .with(at.offset, along_rows() ? blocks.depth : blocks.lines, inner_extent())
          .allows(vector);
    }
    return lines_start_on(vector) && inner_extent() % vector == 0;
  }

  /// The copy engine takes strides that are positive multiples of 16 bytes, below 2^40.
  bool suits_matrix_units() const {
    if (is_made()) return true;
    const Index strides = outer_stride() | at.inner_batch_stride | at.outer_batch_stride;
    return lines_start_on(vector_bytes / bytes_of(type)) && strides >> 36 == 0 &&
           (outer_extent() == 1 || outer_stride() >= inner_extent());
  }
};

struct Product {
  Operand out;
  Operand a;
  Operand b;
  Operand c;  ///< Its memory is null if there is none.
  Index inner_batch;
  Index outer_batch;
  double alpha;
  double beta;
  Activation activation;
  Precision precision;
  /// A list as kernels/gemm/gemm_member.cl has it, which replaces the batch's strides.
  void* members = nullptr;
  bool lists_only_b = false;  ///< Whether that list is one of kernels/linear/route.cl.

  /// Where floats are cut into pieces: the flag and the GUARD of kernels/gemm/gemm_common.cl.
  void* flag = nullptr;
  int guard = 0;

  bool is_double() const { return a.type == ElementType::float64; }
  Index m() const { return a.rows; }
  Index n() const { return b.rows; }
  Index k() const { return a.columns; }

  /// The UNFOLDS of kernels/gemm/gemm_unfold.cl.
  int image_axes() const {
    if (!a.is_unfolded()) return 0;
    const WindowAxis& depth = a.unfolding->window[0];
    return depth.input == 1 && depth.before + depth.after == 0 ? 2 : 3;
  }

  Index results() const { return m() * n() * inner_batch * outer_batch; }

  QUOIN_NOINLINE GemmCase as_case() const {
    return {m(),
            n(),
            k(),
            inner_batch * outer_batch,
            a.type,
            a.type == ElementType::float32 ? precision : Precision::full,
            a.along_rows(),
            b.along_rows(),
            a.suits_matrix_units(),
            b.suits_matrix_units(),
            a.is_blocked() || b.is_blocked(),
            members != nullptr,
            a.is_unfolded(),
            b.panels.format};
  }
};

/// Whether the product is better done as its transpose, b' @ a'.
inline bool prefers_transpose(const GemmProblem& p, bool needs_b_along_k) {
  constexpr Index few = 64;
  // With a short k, storing the result takes much of the time, and is fastest along its rows.
  const bool is_mostly_stores =
      p.n >= 8 && p.k <= (p.n >= 32 ? 16 * p.n : 16) && p.out.column_stride == 1;
  if (!is_mostly_stores && std::min(p.m, p.n) <= few && std::max(p.m, p.n) > 4 * std::min(p.m, p.n))
    return p.n < p.m;
  if (needs_b_along_k && (p.a.column_stride == 1) != (p.b.row_stride == 1))
    return p.a.column_stride == 1;
  return p.out.row_stride == 1 && p.out.column_stride != 1 && p.n > 1;
}

/// Calls `visit(product)` for each index of the batch axes that the kernels do not loop over.
QUOIN_NOINLINE inline void for_each_product(const GemmProblem& p,
                                            FunctionRef<void(const Product&)> visit) {
  Loop<4> rest = p.batch;
  const Loop<4>::Axis inner = rest.take_innermost();
  const Loop<4>::Axis outer = rest.take_innermost();
  for (Index number = 0; number < rest.size(); ++number) {
    const Loop<4>::Offsets offsets = rest.offsets(number);
    const auto operand = [&](const Matrix& matrix, std::size_t which, Index rows, Index columns) {
      return Operand{matrix.origin.memory,
                     matrix.origin.type,
                     rows,
                     columns,
                     {matrix.origin.offset + offsets[which], matrix.row_stride,
                      matrix.column_stride, inner.strides[which], outer.strides[which], 0},
                     matrix.blocking != nullptr ? *matrix.blocking : Blocking{}};
    };
    visit(Product{operand(p.out, GemmProblem::of_out, p.m, p.n),
                  operand(p.a, GemmProblem::of_a, p.m, p.k),
                  operand(p.b.transposed(), GemmProblem::of_b, p.n, p.k),
                  operand(p.c, GemmProblem::of_c, p.m, p.n), inner.extent, outer.extent,
                  p.alpha.real(), p.beta.real(), p.activation, p.precision});
  }
}

}  // namespace quoin::detail::opencl
