// linear for a few rows, in one launch.
#pragma once

#include "quoin/opencl/kernels/linear/linear_mma.hpp"
#include "quoin/opencl/kernels/linear/linear_thin.hpp"
#include "quoin/opencl/ops/nest.hpp"
#include "quoin/opencl/quantized/panels.hpp"

namespace quoin::detail::opencl {

inline constexpr const char* linear_on_mma = "few rows on mma";

inline void add_thin_linear(Plan& plan, const LinearProblem& p, const DeviceFacts& facts) {
  const bool is_gated = p.options.gated;
  // Up to four rows, bytes are as fast. Before its division, a norm's result may not fit in 16
  // bits.
  const bool uses_mma = p.is_quantized() && p.m > (p.options.quantize_input ? 4 : 2) &&
                        bytes_of(p.x.origin.type) == 2 && !p.has_norm() && !p.is_routed() &&
                        facts.takes_ptx() && facts.capability() >= 80 &&
                        !facts.unusable.contains(linear_on_mma);
  // On a GPU, only an instruction for them makes bytes faster than floats.
  const bool rounds = !uses_mma && p.is_quantized() && p.options.quantize_input &&
                      (!facts.is_gpu || facts.byte_products() != Dialect::none);
  const Index outputs = p.is_quantized() ? PanelLayout::rows : 4;
  const Index slots = outputs / 4 * (is_gated ? 2 : 1);
  const Index runs = p.k / (p.is_quantized() ? 32 : widest_vector(p.x.origin.type));
  Index groups = ceil_div(p.n, outputs);
  for (const LinearProblem& sibling : p.siblings())
    groups += is_gated ? 0 : ceil_div(sibling.n, outputs);
  // Where the work-groups are few, each needs more loads in flight.
  const bool is_short_of_groups = groups < 4 * facts.compute_units;
  const Index in_flight = uses_mma ? 4 : rounds && p.m <= 2 && is_short_of_groups ? 2 : 1;
  const Index least_runs = p.is_quantized() ? in_flight : 2;
  const Index group =
      uses_mma ? (is_short_of_groups ? 256 : 128)
               : std::min<Index>(std::max<Index>(power_of_two_from(runs * slots / least_runs), 32),
                                 facts.usual_group());
  if (group < 4 * slots)
    throw DeviceError(message("linear: on ", facts.name, ", the work-groups are too small"));
  Index rows = p.is_routed() ? 1 : std::min(power_of_two_from(p.m), group / outputs);
  while (rows > 1 &&
         group * 32 + rows * (group * 5 + (rounds ? 48 * in_flight * group / slots : 0)) >
             facts.local_bytes)
    rows /= 2;
  KernelSpec spec(
      kernels::linear_thin, static_cast<int>(group),
      {{"USES_DOUBLE", 0},
       {"IN", p.x.origin.type},
       {"OUT", p.out.origin.type},
       {"ADDEND", p.addend.origin.memory == nullptr ? -1 : static_cast<int>(p.addend.origin.type)},
       {"ACTIVATION", p.options.activation},
       {"GATED", is_gated},
       {"SIBLINGS", std::ssize(p.siblings())},
       {"NORMS", p.has_norm()},
       {"ROUTED", p.is_routed()},
       {"ROUNDS_INPUT", rounds},
       {"USES_MMA", uses_mma},
       {"ROWS", rows},
       {"IN_FLIGHT", in_flight}});
  add_format(spec, p.panels.format);
  if (uses_mma) spec.first = &kernels::linear_mma;
  const LinearArguments arguments{.m = p.m,
                                  .n = p.n,
                                  .k = p.k,
                                  .groups = groups,
                                  .out_origin = p.out.origin.offset,
                                  .out_row_stride = p.out.row_stride,
                                  .out_column_stride = p.out.column_stride,
                                  .c_origin = p.addend.origin.offset,
                                  .c_row_stride = p.addend.row_stride,
                                  .c_column_stride = p.addend.column_stride,
                                  .x_origin = p.x.origin.offset,
                                  .x_row_stride = p.x.row_stride,
                                  .norm_origin = p.norm.offset,
                                  .weight_origin = p.weight.origin.offset,
                                  .weight_row_stride = p.weight.row_stride,
                                  .choices_origin = p.choices.offset,
                                  .experts = p.experts,
                                  .expert_stride = p.expert_stride,
                                  .repeats = p.repeats,
                                  .panels = arguments_of(p.panels)};
  Launch& launch = plan.launch(spec, ceil_div(p.m, rows) * groups)
                       .with(p.out.origin.memory, p.x.origin.memory, p.weight.origin.memory,
                             p.addend.origin.memory, p.norm.memory, p.choices.memory, arguments,
                             RealArgument{p.epsilon, false});
  for (const LinearProblem& other : p.siblings()) {
    launch.with(
        other.out.origin.memory, other.weight.origin.memory, other.addend.origin.memory,
        Sibling{other.n, other.out.origin.offset, other.out.row_stride, other.addend.origin.offset,
                other.addend.row_stride, other.weight.origin.offset});
  }
  add_fault_log(plan, launch, p.is_routed());
}

}  // namespace quoin::detail::opencl
