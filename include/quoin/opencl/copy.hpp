// One copy or cast on OpenCL.
#pragma once

#include "quoin/core/copy.hpp"
#include "quoin/opencl/backend.hpp"
#include "quoin/opencl/kernels/copy.hpp"
#include "quoin/opencl/kernels/transpose.hpp"
#include "quoin/opencl/nest.hpp"

namespace quoin::detail::opencl {

inline bool is_real(ElementType type) { return type <= ElementType::bfloat16; }

inline KernelSpec cast_spec(const Context& context, const SourceFile& file,
                            const CopyProblem& copy) {
  const ElementType to = copy.to.type;
  const ElementType from = copy.from.type;
  const bool casts = to != from;
  if (casts) {
    context.require_support("as", to);
    context.require_support("as", from);
  }
  // Plain moves of one size share a program.
  return {file,
          context.facts().usual_group(),
          {{"USES_DOUBLE", casts && (needs_fp64(to) || needs_fp64(from))},
           {"TO", casts ? to : ElementType{}},
           {"FROM", casts ? from : ElementType{}},
           {"TO_BYTES", bytes_of(to)},
           {"FROM_BYTES", bytes_of(from)}}};
}

inline void copy_transposed(Context& context, const CopyProblem& copy, int axis) {
  Loop<2> planes = copy.loop;
  const Loop<2>::Axis across = planes.take_innermost();
  const Loop<2>::Axis down = planes.take(axis);
  const Index plane[] = {down.extent, across.extent, down.strides[CopyProblem::of_to],
                         across.strides[CopyProblem::of_from]};
  const Index cell_bytes = std::max(4, bytes_of(copy.to.type));
  Index side = 64;
  while (side * (side + 1) * cell_bytes > std::min<Index>(context.facts().local_bytes, 20 << 10))
    side /= 2;
  KernelSpec spec = cast_spec(context, kernels::transpose, copy);
  spec.group = static_cast<int>(std::min<Index>(spec.group, side * side));
  spec.add({{"SIDE", side}, {"DEPTH", depth_of(planes)}});
  context.launch(context.programs().fitted(spec),
                 planes.size() * ceil_div(down.extent, side) * ceil_div(across.extent, side),
                 copy.to.memory, copy.from.memory, Offsets{copy.to.offset, copy.from.offset},
                 nest_of(planes), plane);
}

inline Index copy_vector(const CopyProblem& copy) {
  const Loop<2>::Axis inner = copy.loop.innermost();
  const bool moves = copy.to.type == copy.from.type;
  if (inner.strides != Loop<2>::Offsets{1, 1} ||
      !(moves || (is_real(copy.to.type) && is_real(copy.from.type)))) {
    return 1;
  }
  const Index limit = vector_bytes / std::max(bytes_of(copy.to.type), bytes_of(copy.from.type));
  const bool is_aligned = Alignment()
                              .with(copy.to.offset, copy.from.offset, inner.extent)
                              .with_strides(copy.loop, CopyProblem::of_to, copy.loop.rank() - 1)
                              .with_strides(copy.loop, CopyProblem::of_from, copy.loop.rank() - 1)
                              .allows(limit);
  return is_aligned ? limit : 1;
}

/// Narrow loads keep memory busy only if each work-item has several in flight.
constexpr Index visits_for(Index load_bytes) { return load_bytes == vector_bytes ? 2 : 4; }

inline void copy_elements(Context& context, const CopyProblem& copy) {
  if (const int axis = transposed_axis(copy.loop); axis >= 0)
    return copy_transposed(context, copy, axis);
  const Index vector = copy_vector(copy);
  const Loop<2> loop = in_vectors(copy.loop, vector);
  const Index visits = visits_for(vector * bytes_of(copy.from.type));
  KernelSpec spec = cast_spec(context, kernels::copy, copy);
  spec.add({{"VECTOR", vector}, {"VISITS", visits}, {"DEPTH", depth_of(loop)}});
  const Kernel& kernel = context.programs().fitted(spec);
  context.launch(kernel, ceil_div(loop.size(), kernel.group * visits), copy.to.memory,
                 copy.from.memory, Offsets{copy.to.offset, copy.from.offset}, nest_of(loop));
}

}  // namespace quoin::detail::opencl
