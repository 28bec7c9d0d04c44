// Copies an operand into the form that the matrix units' loaders need.
#pragma once

#include "quoin/opencl/copy.hpp"
#include "quoin/opencl/gemm/product.hpp"
#include "quoin/opencl/kernels/gemm_repack.hpp"

namespace quoin::detail::opencl {

/// Points `operand` at the copy, which the returned buffer holds, laid out as [outer batch, plane,
/// inner batch, line, element]. A batch axis that the operand does not vary on is copied once.
[[nodiscard]] inline Buffer repack(Context& context, const Product& p, Operand& operand,
                                   bool along_k, Index planes) {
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
  Buffer buffer = context.temporary(outer_batch * planes * plane * bytes_of(operand.type));
  operand.memory = buffer.get();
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
    copy_elements(
        context,
        {{operand.memory, 0, operand.type}, {source.memory, from.offset, source.type}, lines});
    return buffer;
  }
  const Index line[] = {from.offset, length, step, plane};
  const Kernel& kernel =
      context.programs().fitted({kernels::gemm_repack,
                                 context.facts().usual_group(),
                                 {{"USES_DOUBLE", source.type == ElementType::float64},
                                  {"IN", source.type},
                                  {"PLANES", planes},
                                  {"IS_ALIGNED", source.is_whole_vectors(run)},
                                  {"DEPTH", depth_of(lines)}}});
  context.launch(kernel, ceil_div(lines.size() * ceil_div(length, run), kernel.group),
                 operand.memory, source.memory, nest_of(lines), line);
  return buffer;
}

}  // namespace quoin::detail::opencl
