// rotary_embedding on OpenCL.
#pragma once

#include "quoin/core/recent.hpp"
#include "quoin/core/rotary_rates.hpp"
#include "quoin/opencl/backend.hpp"
#include "quoin/opencl/faults.hpp"
#include "quoin/opencl/kernels/rotary.hpp"
#include "quoin/opencl/nest.hpp"

namespace quoin::detail {
namespace opencl {

/// Matches Launch in kernels/rotary.cl.
struct RotaryLaunch {
  Loop<5>::Offsets origin;
  Loop<5>::Offsets inner_step;
  Loop<5>::Offsets outer_step;
  Loop<5>::Offsets element_step;
  Index inner_tokens;
  Index tokens;
  Index tokens_are_nearer;
  Index pairs;
  Index slots;
  Index has_positions;
  Index table_rows;
  Index cos_row_stride;
  Index sin_row_stride;
};

class RotaryState {
 public:
  explicit RotaryState(Context& context) : context_(context) {}

  cl::Buffer rates(const RotaryFrequencies& spec) {
    return rates_.get(spec, [&] {
      return context_.lasting_buffer(turn_rates(spec).data(),
                                     spec.pairs * Index{sizeof(std::uint64_t)});
    });
  }

 private:
  Context& context_;
  RecentValues<RotaryFrequencies, cl::Buffer, 16> rates_;
};

inline Index rotary_vector(const RotaryProblem& p) {
  const Index limit = vector_bytes / bytes_of(p.x.type);
  bool is_contiguous = p.out_stride == 1 && p.x_stride == 1;
  Alignment alignment;
  alignment.with(p.out.offset, p.x.offset, p.frequencies.pairs, p.head_size);
  for (const std::size_t operand : {RotaryProblem::of_out, RotaryProblem::of_x}) {
    alignment.with_strides(p.tokens, operand, p.tokens.rank())
        .with_strides(p.heads, operand, p.heads.rank());
  }
  if (p.has_tables) {
    is_contiguous = is_contiguous && p.cos.column_stride == 1 && p.sin.column_stride == 1;
    alignment.with(p.cos.origin.offset, p.sin.origin.offset, p.cos.row_stride, p.sin.row_stride)
        .with_strides(p.tokens, RotaryProblem::of_cos, p.tokens.rank())
        .with_strides(p.tokens, RotaryProblem::of_sin, p.tokens.rank());
  }
  return is_contiguous && alignment.allows(limit) ? limit : 1;
}

inline RotaryLaunch rotary_launch(const RotaryProblem& p, Index vector) {
  const Loop<5>::Axis inner = p.tokens.innermost();
  const bool in_place = p.out.memory == p.x.memory && p.out.offset == p.x.offset;
  const Index pairs = p.frequencies.pairs;
  return {{p.out.offset, p.x.offset, p.has_positions ? p.positions.offset : p.first_position,
           p.cos.origin.offset, p.sin.origin.offset},
          inner.strides,
          p.tokens.rank() == 2 ? p.tokens[0].strides : Loop<5>::Offsets{},
          {p.out_stride, p.x_stride, 0, p.cos.column_stride, p.sin.column_stride},
          inner.extent,
          p.tokens.size(),
          magnitude(inner.strides[RotaryProblem::of_x]) <
                  magnitude(p.heads.innermost().strides[RotaryProblem::of_x])
              ? 1
              : 0,
          pairs,
          (in_place ? pairs : p.head_size - pairs) / vector,
          p.has_positions ? 1 : 0,
          p.has_positions && p.has_tables ? p.table_rows : -1,
          p.cos.row_stride,
          p.sin.row_stride};
}

}  // namespace opencl

inline void run(const OpenCL& backend, const RotaryProblem& problem, AnyTypes /*types*/) {
  using namespace opencl;
  constexpr Index heads_per_item = 4;
  Context& context = context_of(backend);
  context.require_support("rotary_embedding", problem.x.type);
  const bool is_double = problem.x.type == ElementType::float64;
  const Index vector = rotary_vector(problem);
  const RotaryLaunch launch = rotary_launch(problem, vector);

  const auto lock = context.lock("rotary_embedding");
  const Kernel& kernel = context.programs().fitted(
      {kernels::rotary,
       context.facts().usual_group(),
       {{"USES_DOUBLE", is_double},
        {"TYPE", problem.x.type},
        {"TABLE", problem.has_tables ? static_cast<int>(problem.cos.origin.type) : -1},
        {"INTERLEAVED", problem.interleaved},
        {"VECTOR", vector},
        {"HEADS", heads_per_item},
        {"DEPTH", depth_of(problem.heads)}}});
  auto& state = context.state<RotaryState>();
  const cl::Buffer rates = problem.has_tables ? cl::Buffer() : state.rates(problem.frequencies);
  cl_mem fault = launch.table_rows >= 0 ? context.state<Faults>().watched() : nullptr;
  const Index items = launch.slots * launch.tokens * ceil_div(problem.heads.size(), heads_per_item);
  context.launch(kernel, ceil_div(items, kernel.group), problem.out.memory, problem.x.memory,
                 problem.positions.memory, problem.cos.origin.memory, problem.sin.origin.memory,
                 rates(), fault, nest_of(problem.heads), launch,
                 RealArgument{rotary_gain(problem.frequencies.scaling), is_double});
}

}  // namespace quoin::detail
