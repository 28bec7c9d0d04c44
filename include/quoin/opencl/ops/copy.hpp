// Plans one copy or cast.
#pragma once

#include "quoin/core/copy.hpp"
#include "quoin/opencl/kernels/ops/copy.hpp"
#include "quoin/opencl/kernels/ops/transpose.hpp"
#include "quoin/opencl/ops/nest.hpp"

namespace quoin::detail::opencl {

inline KernelSpec cast_spec(const SourceFile& file, const CopyProblem& copy,
                            const DeviceFacts& facts) {
  const ElementType to = copy.to.type;
  const ElementType from = copy.from.type;
  const bool casts = to != from;  // plain moves of one size share a program
  return {file,
          facts.usual_group(),
          {{"USES_DOUBLE", casts && (facts.uses_double("as", to) || facts.uses_double("as", from))},
           {"TO", casts ? to : ElementType{}},
           {"FROM", casts ? from : ElementType{}},
           {"TO_BYTES", bytes_of(to)},
           {"FROM_BYTES", bytes_of(from)}}};
}

/// The axis along which the source is contiguous when the target is contiguous along another, so
/// that the copy is best done in tiles; -1 if there is none.
inline int transposed_axis(const Loop<2>& loop) {
  constexpr Index least_extent = 8, least_plane = 512;
  const Loop<2>::Axis inner = loop.innermost();
  if (inner.strides[CopyProblem::of_to] != 1 || inner.extent < least_extent) return -1;
  if (magnitude(inner.strides[CopyProblem::of_from]) <= 1) return -1;
  for (int axis = 0; axis + 1 < loop.rank(); ++axis) {
    if (loop[axis].strides[CopyProblem::of_from] == 1 && loop[axis].extent >= least_extent &&
        loop[axis].extent * inner.extent >= least_plane) {
      return axis;
    }
  }
  return -1;
}

inline void add_transpose(Plan& plan, const CopyProblem& copy, int axis, const DeviceFacts& facts) {
  Loop<2> planes = copy.loop;
  const Loop<2>::Axis across = planes.take_innermost();
  const Loop<2>::Axis down = planes.take(axis);
  const Index cell_bytes = std::max(4, bytes_of(copy.to.type));
  Index side = 64;
  while (side > 8 &&
         side * side / 8 * 9 * cell_bytes > std::min<Index>(facts.local_bytes, 20 << 10))
    side /= 2;
  // A narrow plane has long tiles, so that few work-items are idle.
  const Index height = down.extent < side
                           ? power_of_two_from(down.extent)
                           : side * side / std::min(power_of_two_from(across.extent), side);
  KernelSpec spec = cast_spec(kernels::transpose, copy, facts);
  spec.group = static_cast<int>(std::min<Index>(spec.group, side * side));
  spec.add({{"AREA", side * side}, {"DEPTH", depth_of(planes)}});
  plan.launch(spec, planes.size() * ceil_div(down.extent, height) *
                        ceil_div(across.extent, side * side / height))
      .with(copy.to.memory, copy.from.memory, Offsets{copy.to.offset, copy.from.offset},
            nest_of(planes),
            Plane{.rows = down.extent,
                  .columns = across.extent,
                  .to_row_stride = down.strides[CopyProblem::of_to],
                  .from_column_stride = across.strides[CopyProblem::of_from],
                  .height_bits = std::countr_zero(to_size(height))});
}

QUOIN_NOINLINE inline Index copy_vector(const CopyProblem& copy) {
  const Loop<2>::Axis inner = copy.loop.innermost();
  const bool moves = copy.to.type == copy.from.type;
  if (inner.strides != Loop<2>::Offsets{1, 1} ||
      !(moves || (is_real(copy.to.type) && is_real(copy.from.type)))) {
    return 1;
  }
  const Index limit = moves ? vector_bytes / bytes_of(copy.to.type)
                            : std::min(widest_vector(copy.to.type), widest_vector(copy.from.type));
  const bool is_aligned = Alignment()
                              .with(copy.to.offset, copy.from.offset, inner.extent)
                              .with_strides(copy.loop, CopyProblem::of_to, copy.loop.rank() - 1)
                              .with_strides(copy.loop, CopyProblem::of_from, copy.loop.rank() - 1)
                              .allows(limit);
  return is_aligned ? limit : 1;
}

QUOIN_NOINLINE inline void add_copy(Plan& plan, const CopyProblem& copy, const DeviceFacts& facts) {
  if (const int axis = transposed_axis(copy.loop); axis >= 0)
    return add_transpose(plan, copy, axis, facts);
  const Index vector = copy_vector(copy);
  if (const Index whole = before_tail(copy.loop); whole < copy.loop.size() && vector == 1) {
    CopyProblem part = copy;
    part.loop[0].extent = whole;
    if (copy_vector(part) > 1) {
      add_copy(plan, part, facts);
      part.loop[0].extent = copy.loop.size() - whole;
      part.to.offset += whole;
      part.from.offset += whole;
      return add_copy(plan, part, facts);
    }
  }
  const Loop<2> loop = in_vectors(copy.loop, vector);
  const Index iterations = iterations_for(vector * bytes_of(copy.from.type));
  KernelSpec spec = cast_spec(kernels::copy, copy, facts);
  spec.add({{"VECTOR", vector}, {"ITERATIONS", iterations}, {"DEPTH", depth_of(loop)}});
  plan.launch(spec, ceil_div(loop.size(), spec.group * iterations))
      .with(copy.to.memory, copy.from.memory, Offsets{copy.to.offset, copy.from.offset},
            nest_of(loop));
}

}  // namespace quoin::detail::opencl
