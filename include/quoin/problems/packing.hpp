// How a packed or a quantised matrix lies in its storage.
#pragma once

#include "quoin/core/quantization.hpp"
#include "quoin/problems/gemm.hpp"

namespace quoin::detail {

struct Packing {
  Side side = Side::left;
  bool has_layout = false;  ///< Whether it is the caller's, and not the backend's own.
  PackedForm form;
  Blocking blocking;
  Layout layout;  ///< Of the unpacked matrices. Its last two strides are 0 if `is_blocked`.
  bool is_blocked = false;
  Shape storage_shape;
  PanelLayout panels = {};  ///< A quantised matrix has only these and `layout`.

  bool is_quantized() const { return panels.format != nullptr; }

  int line_axis() const { return side == Side::left ? -2 : -1; }
  Index lines() const { return layout.shape[line_axis()]; }
  Index steps() const { return layout.shape[-3 - line_axis()]; }
  Index matrices() const {
    Index count = 1;
    for (int axis = 0; axis + 2 < layout.rank(); ++axis) count *= layout.extent(axis);
    return count;
  }
  Index padded_lines() const { return storage_shape[-2] * form.group * form.lines; }
  Index padded_steps() const { return storage_shape[-1] / (form.group * form.lines); }
  bool is_transposed() const { return form.steps_are_nearer == (side == Side::right); }

  /// The storage as [matrix, group, block, line, block of steps, step].
  Layout blocks() const {
    const Blocking& b = blocking;
    return {{matrices(), storage_shape[-2], b.group, b.lines, padded_steps() / b.depth, b.depth},
            {storage_shape[-2] * b.group_stride, b.group_stride, b.block_stride, b.line_stride,
             b.depth_stride, b.step_stride},
            0};
  }

  bool operator==(const Packing&) const = default;
};

/// The matrices that an operand stands for, packed or not.
inline View as_matrices(const View& operand) {
  const Packing* const packing = operand.packing;
  if (packing == nullptr) return operand;
  return {operand.memory, packing->layout, operand.type, operand.device,
          packing->is_blocked ? &packing->blocking : nullptr};
}

inline bool is_quantized(const View& operand) {
  return operand.packing != nullptr && operand.packing->is_quantized();
}

}  // namespace quoin::detail
