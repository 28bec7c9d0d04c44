// Copies, casts and concat on OpenCL.
#pragma once

#include "quoin/core/copy.hpp"
#include "quoin/opencl/backend.hpp"
#include "quoin/opencl/kernels/concat.hpp"
#include "quoin/opencl/kernels/copy.hpp"
#include "quoin/opencl/kernels/transpose.hpp"
#include "quoin/opencl/nest.hpp"

namespace quoin::detail {
namespace opencl {

inline bool is_real(ElementType type) { return type <= ElementType::bfloat16; }

inline KernelSpec cast_spec(const Context& context, const SourceFile& file,
                            const CopyProblem& copy) {
  const ElementType to = copy.to.type;
  const ElementType from = copy.from.type;
  const bool casts = to != from;
  const auto is_double = [](ElementType type) {
    return type == ElementType::float64 || type == ElementType::complex128;
  };
  if (casts) {
    context.require_support("as", to);
    context.require_support("as", from);
  }
  // Plain moves of one size share a program.
  return {file,
          context.facts().usual_group(),
          {{"USES_DOUBLE", casts && (is_double(to) || is_double(from))},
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
  const Index widest = Alignment()
                           .with(copy.to.offset, copy.from.offset, inner.extent)
                           .with_strides(copy.loop, CopyProblem::of_to, copy.loop.rank() - 1)
                           .with_strides(copy.loop, CopyProblem::of_from, copy.loop.rank() - 1)
                           .widest(limit);
  return widest == limit ? limit : 1;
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

/// Gathers the parts of a concat that are plain matrices, so that one launch copies several.
class ConcatBatch {
 public:
  explicit ConcatBatch(Context& context) : context_(context) {}

  bool accepts(const CopyProblem& copy) {
    if (copy.loop.rank() > 2 || transposed_axis(copy.loop) >= 0) return false;
    const Index vector = copy_vector(copy);
    if (count_ == capacity || vector != vector_) launch();
    const Nest nest = nest_of(in_vectors(copy.loop, vector));
    to_ = copy.to;
    vector_ = vector;
    sources_[count_] = copy.from.memory;
    parts_[count_++] = {0,
                        nest.size,
                        nest.extent[0],
                        {copy.to.offset, copy.from.offset},
                        {nest.to_stride[0], nest.from_stride[0]},
                        {nest.to_stride[1], nest.from_stride[1]}};
    return true;
  }

  void launch() {
    if (count_ == 0) return;
    const Index visits = visits_for(vector_ * bytes_of(to_.type));
    const Kernel& kernel = context_.programs().fitted({kernels::concat,
                                                       context_.facts().usual_group(),
                                                       {{"USES_DOUBLE", 0},
                                                        {"SIZE", bytes_of(to_.type)},
                                                        {"VECTOR", vector_},
                                                        {"VISITS", visits}}});
    Index groups = 0;
    for (int i = 0; i < capacity; ++i) {
      parts_[i].first_group = groups;
      if (i < count_) groups += ceil_div(parts_[i].size, kernel.group * visits);
    }
    count_ = 0;
    context_.launch(kernel, groups, to_.memory, sources_[0], sources_[1], sources_[2], sources_[3],
                    parts_);
  }

 private:
  /// These two match kernels/concat.cl.
  static constexpr int capacity = 4;
  struct Part {
    Index first_group;
    Index size;
    Index columns;
    Offsets origin;
    Offsets column_step;
    Offsets row_step;
  };

  Context& context_;
  Origin to_;
  Index vector_ = 0;
  int count_ = 0;
  void* sources_[capacity] = {};
  Part parts_[capacity] = {};
};

}  // namespace opencl

inline void run(const OpenCL& backend, Copies copies, AnyTypes /*types*/) {
  opencl::Context& context = opencl::context_of(backend);
  const auto lock = context.lock();
  opencl::ConcatBatch batch(context);
  for (const CopyProblem& copy : copies) {
    if (copies.size() == 1 || !batch.accepts(copy)) opencl::copy_elements(context, copy);
  }
  batch.launch();
}

}  // namespace quoin::detail
