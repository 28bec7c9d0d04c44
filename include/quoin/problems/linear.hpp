// The problems of linear, where it is more than a GEMM; and those of quantised matrices.
#pragma once

#include "quoin/core/quantization.hpp"
#include "quoin/problems/gemm.hpp"

namespace quoin::detail {

/// out = activation(x @ weight' + addend). Types: <T, Quantized>; `out` and the addend have that
/// type, or float. One that has a norm, gates, choices or siblings is only offered.
struct LinearProblem {
  static constexpr NameId id = id_of("linear");
  Index m = 0;
  Index n = 0;  ///< Of `out`. With gates, the weight has twice as many rows, the gates' first.
  Index k = 0;
  Matrix out = {};
  Matrix x = {};       ///< Its rows are contiguous, and start on 16 bytes.
  Matrix weight = {};  ///< If it is quantised, its offset and `expert_stride` count bytes.
  PanelLayout panels = {};
  Matrix addend = {};
  LinearOptions options = {};
  Origin norm =
      {};  ///< If set, the weight of an rms_norm that x goes through. It lies as a row of x.
  double epsilon = 0;
  Origin choices = {};  ///< If set, the expert of each row: dense int64.
  Index experts = 1;
  Index expert_stride = 0;
  Index repeats = 1;  ///< The rows of `out` for each of x.
  /// More products of the same x, which differ in `n`, `out`, the weight and the addend. With
  /// gates, there is one: this weight then has only the gates, and that one the rest.
  const LinearProblem* first_sibling = nullptr;
  std::size_t sibling_count = 0;
  static constexpr std::size_t most_together = 3;

  auto siblings() const { return std::span(first_sibling, sibling_count); }
  bool is_quantized() const { return panels.format != nullptr; }
  bool is_routed() const { return choices.memory != nullptr; }
  bool has_norm() const { return norm.memory != nullptr; }

  /// Without the norm, the gates and the choices. A quantised b has strides of 0.
  GemmProblem as_gemm() const {
    return {.m = m,
            .n = n,
            .k = k,
            .out = out,
            .a = x,
            .b = weight.transposed(),
            .c = addend,
            .beta = addend.origin.memory != nullptr ? 1.0 : 0.0,
            .activation = options.activation};
  }
};

/// Decodes `count` rows into a dense `out` that starts on 16 bytes. Types: <T>.
struct DecodeProblem {
  static constexpr NameId id = id_of("decode");
  Origin out;
  Origin matrices;
  PanelLayout panels;
  Index rows;  ///< Of each matrix.
  Index depth;
  Index count;
  Origin indices;  ///< If set, the rows to take: dense int64.

  /// Of a row, among those that pad each matrix to whole panels.
  Index padded(Index row) const {
    return row / rows * round_up(rows, PanelLayout::rows) + row % rows;
  }
};

/// Fills panels from a file's blocks or from floats, or those blocks from panels. Only for the CPU.
struct RepackProblem {
  enum class Step { from_blocks, from_floats, to_blocks };

  Step step;
  void* to;  ///< Blocks start as zeros.
  const void* from;
  PanelLayout panels;
  Index matrices;
  Index rows;
  Index depth;
};

}  // namespace quoin::detail
