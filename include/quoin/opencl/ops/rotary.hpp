// Plans rotary_embedding.
#pragma once

#include "quoin/opencl/kernels/ops/rotary.hpp"
#include "quoin/opencl/ops/nest.hpp"
#include "quoin/problems/rotary.hpp"

namespace quoin::detail::opencl {

inline Index rotary_vector(const RotaryProblem& p) {
  const Index limit = widest_vector(p.x.type);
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

inline Plan plan_of(const RotaryProblem& p, const DeviceFacts& facts) {
  constexpr Index heads_per_item = 4;
  Plan plan{"rotary_embedding"};
  const bool is_double = facts.uses_double(plan.operation, p.x.type);
  const Index vector = rotary_vector(p);
  const KernelSpec spec(kernels::rotary, facts.usual_group(),
                        {{"USES_DOUBLE", is_double},
                         {"TYPE", p.x.type},
                         {"TABLE", p.has_tables ? static_cast<int>(p.cos.origin.type) : -1},
                         {"INTERLEAVED", p.interleaved},
                         {"VECTOR", vector},
                         {"HEADS", heads_per_item},
                         {"DEPTH", depth_of(p.heads)}});

  const auto steps = [](const Loop<5>::Offsets& of) {
    return TokenOffsets{.out = of[0], .x = of[1], .position = of[2], .cos = of[3], .sin = of[4]};
  };
  const Loop<5>::Axis inner = p.tokens.innermost();
  const bool in_place = p.out.memory == p.x.memory && p.out.offset == p.x.offset;
  const bool looks_up = p.has_positions && p.has_tables;
  const Index pairs = p.frequencies.pairs;
  const RotaryArguments arguments{
      .origin = {p.out.offset, p.x.offset, p.has_positions ? p.positions.offset : p.first_position,
                 p.cos.origin.offset, p.sin.origin.offset},
      .inner_step = steps(inner.strides),
      .outer_step = p.tokens.rank() == 2 ? steps(p.tokens[0].strides) : TokenOffsets{},
      .element_step = {p.out_stride, p.x_stride, 0, p.cos.column_stride, p.sin.column_stride},
      .inner_tokens = inner.extent,
      .tokens = p.tokens.size(),
      .tokens_are_nearer = magnitude(inner.strides[RotaryProblem::of_x]) <
                           magnitude(p.heads.innermost().strides[RotaryProblem::of_x]),
      .pairs = pairs,
      .slots = (in_place ? pairs : p.head_size - pairs) / vector,
      .has_positions = p.has_positions,
      .table_rows = looks_up ? p.table_rows : -1,
      .cos_row_stride = p.cos.row_stride,
      .sin_row_stride = p.sin.row_stride};
  void* const rates = p.has_tables ? nullptr
                                   : plan.constant(cached_turn_rates(p.frequencies)->data(),
                                                   to_size(pairs) * sizeof(std::uint64_t));
  const Index items = arguments.slots * arguments.tokens * ceil_div(p.heads.size(), heads_per_item);
  Launch& launch = plan.launch(spec, ceil_div(items, spec.group))
                       .with(p.out.memory, p.x.memory, p.positions.memory, p.cos.origin.memory,
                             p.sin.origin.memory, rates, nest_of(p.heads), arguments,
                             RealArgument{rotary_gain(p.frequencies.scaling), is_double});
  looks_up ? launch.with(Argument::fault_log, Argument::fault_slot)
           : launch.with(nullptr, Index{0});
  if (looks_up) plan.explain_fault = bad_position;
  return plan;
}

}  // namespace quoin::detail::opencl
