// Copies an operand into the form that the matrix units' loaders need.
#pragma once

#include "quoin/opencl/gemm/product.hpp"
#include "quoin/opencl/kernels/gemm/gemm_repack.hpp"
#include "quoin/opencl/ops/copy.hpp"

namespace quoin::detail::opencl {

/// Points `operand` at the copy, laid out as [outer batch, plane, inner batch, line, element].
/// A batch axis that the operand does not vary on is copied once.
QUOIN_NOINLINE inline void add_repack(Plan& plan, const Product& p, Operand& operand, bool along_k,
                                      Index planes, const DeviceFacts& facts) {
  const Operand source = operand;
  const MatrixArguments& from = source.at;
  const Index length = along_k ? source.columns : source.rows;
  const Index line_count = along_k ? source.rows : source.columns;
  const Index inner_batch = from.inner_batch_stride == 0 ? 1 : p.inner_batch;
  const Index outer_batch = from.outer_batch_stride == 0 ? 1 : p.outer_batch;
  operand.type = planes == 3 ? ElementType::bfloat16 : source.type;
  const Index run = vector_bytes / bytes_of(operand.type);
  const Index pitch = round_up(length, 8 * run);  // whole lines of the cache
  const Index plane = inner_batch * line_count * pitch;
  operand.memory = plan.temporary(outer_batch * planes * plane * bytes_of(operand.type));

  operand.at = {0,
                along_k ? pitch : 1,
                along_k ? 1 : pitch,
                inner_batch == 1 ? 0 : line_count * pitch,
                outer_batch == 1 ? 0 : planes * plane,
                plane};

  Loop<2> lines;
  lines.add(outer_batch, {planes * plane, from.outer_batch_stride});
  lines.add(inner_batch, {line_count * pitch, from.inner_batch_stride});
  lines.add(line_count, {pitch, along_k ? from.row_stride : from.column_stride});
  const Index step = along_k ? from.column_stride : from.row_stride;
  if (along_k != source.along_rows()) {
    lines.add(length, {1, step});
    return add_copy(
        plan, {{operand.memory, 0, operand.type}, {source.memory, from.offset, source.type}, lines},
        facts);
  }
  const KernelSpec spec(kernels::gemm_repack, facts.usual_group(),
                        {{"USES_DOUBLE", source.type == ElementType::float64},
                         {"IN", source.type},
                         {"PLANES", planes},
                         {"IS_ALIGNED", source.is_whole_vectors(run)},
                         {"DEPTH", depth_of(lines)}});
  plan.launch(spec, ceil_div(lines.size() * ceil_div(length, run), spec.group))
      .with(operand.memory, source.memory, nest_of(lines),
            RepackLine{from.offset, length, step, plane}, p.flag, Argument::serial);
}

}  // namespace quoin::detail::opencl
