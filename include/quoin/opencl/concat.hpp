// Runs a set of copies on OpenCL, the parts of a concat several to a launch.
#pragma once

#include "quoin/opencl/copy.hpp"
#include "quoin/opencl/kernels/concat.hpp"

namespace quoin::detail {
namespace opencl {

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
  const auto lock = context.lock(copies.size() > 1 ? "concat" : "copy");
  opencl::ConcatBatch batch(context);
  for (const CopyProblem& copy : copies) {
    if (copies.size() == 1 || !batch.accepts(copy)) opencl::copy_elements(context, copy);
  }
  batch.launch();
}

}  // namespace quoin::detail
