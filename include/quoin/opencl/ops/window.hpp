// Plans the pools and depthwise convolution.
#pragma once

#include "quoin/opencl/kernels/ops/window.hpp"
#include "quoin/opencl/ops/nest.hpp"
#include "quoin/problems/window.hpp"

namespace quoin::detail::opencl {

inline WindowArguments arguments_of(const WindowAxis& axis) {
  return {.input = axis.input,
          .output = axis.output,
          .taps = axis.taps,
          .stride = axis.stride,
          .dilation = axis.dilation,
          .before = axis.before,
          .after = axis.after};
}

inline Plan plan_of(const WindowProblem& p, const DeviceFacts& facts) {
  constexpr const char* names[] = {"max_pool", "average_pool", "conv"};
  Plan plan{names[static_cast<int>(p.operation)]};
  const auto& [depth, height, width] = p.window;
  SlidingArguments arguments{arguments_of(depth),
                             arguments_of(height),
                             arguments_of(width),
                             p.batch,
                             p.channels,
                             p.out.offset,
                             {},
                             p.x.offset,
                             {},
                             p.weight.offset,
                             p.bias.offset};
  Alignment alignment;
  alignment.with(p.channels, p.out.offset, p.x.offset, p.weight.offset, p.bias.offset);
  for (std::size_t axis = 0; axis < 5; ++axis) {
    arguments.out_strides[axis] = p.out_strides[axis];
    arguments.x_strides[axis] = p.x_strides[axis];
    if (axis != 1) alignment.with(p.out_strides[axis], p.x_strides[axis]);
  }
  const bool has_vectors = p.channels_are_nearer() && p.out_strides[1] == 1 &&
                           p.x_strides[1] == 1 && alignment.allows(widest_vector(p.x.type));
  const Index vector = has_vectors                                 ? widest_vector(p.x.type)
                       : p.channels_are_nearer() || p.channels < 3 ? 1
                                                                   : 4;
  // A convolution is bound by its arithmetic, so it takes the dearer sum only where it must.
  const Index taps = depth.taps * height.taps * width.taps;
  const KernelSpec spec(
      kernels::window, facts.usual_group(),
      {{"USES_DOUBLE", facts.uses_double(plan.operation, p.x.type)},
       {"TYPE", p.x.type},
       {"OPERATION", p.operation},
       {"VECTOR", vector},
       {"CHANNELS_ARE_NEARER", p.channels_are_nearer()},
       {"DILATES", std::max({depth.dilation, height.dilation, width.dilation}) > 1},
       {"IS_LONG", taps > 64},
       {"IS_STEADY", taps > (p.operation == WindowOperation::average_pool ? 64 : 8192)},
       {"COUNTS_PADDING", p.counts_padding},
       {"HAS_BIAS", p.bias.memory != nullptr},
       {"ACTIVATION", p.activation}});
  plan.launch(spec, ceil_div(p.batch * ceil_div(p.channels, vector) * depth.output * height.output *
                                 width.output,
                             spec.group))
      .with(p.out.memory, p.x.memory, p.weight.memory, p.bias.memory, arguments);
  return plan;
}

}  // namespace quoin::detail::opencl
