// Tells kernels of quantised weights, and plans their decoding.
#pragma once

#include "quoin/opencl/kernels/quantized/decode_rows.hpp"
#include "quoin/opencl/quantized/test_panels.hpp"
#include "quoin/problems/gather.hpp"
#include "quoin/problems/linear.hpp"

namespace quoin::detail::opencl {

/// The macros of kernels/quantized/panels.cl.
QUOIN_NOINLINE inline void add_format(KernelSpec& spec, const QuantizedFormat* format) {
  if (format == nullptr) return;
  const auto table = std::bit_cast<std::array<std::int32_t, 4>>(format->table);
  spec.add({{"BITS", format->codes.bits()},
            {"CODE_ZERO", format->codes.zero},
            {"SCALE_GROUP", format->group},
            {"BLOCK_VALUES", format->values},
            {"FACTORS", format->factors()},
            {"SCALE_BYTES", format->scale_bytes()},
            {"SCALE_ZERO", format->scales.zero},
            {"HAS_TABLE", format->has_table()},
            {"TABLE_0", table[0]},
            {"TABLE_1", table[1]},
            {"TABLE_2", table[2]},
            {"TABLE_3", table[3]}});
}

inline PanelArguments arguments_of(const PanelLayout& panels, Index first_step = 0) {
  return {.bytes = panels.bytes,
          .scales_at = panels.scales_at,
          .codes_at = panels.codes_at,
          .first_step = first_step};
}

/// Gives the launch its last two arguments, through which it reports a bad index if it has any.
inline void add_fault_log(Plan& plan, Launch& launch, bool has_indices) {
  has_indices ? launch.with(Argument::fault_log, Argument::fault_slot)
              : launch.with(nullptr, Index{0});
  if (has_indices) plan.explain_fault = bad_index;
}

inline void add_decoding(Plan& plan, const DecodeProblem& p, const DeviceFacts& facts) {
  const bool picks = p.indices.memory != nullptr;
  KernelSpec spec(kernels::decode_rows, facts.usual_group(),
                  {{"USES_DOUBLE", facts.uses_double(plan.operation, p.out.type)},
                   {"TYPE", p.out.type},
                   {"PICKS", picks}});
  add_format(spec, p.panels.format);
  add_fault_log(plan,
                plan.launch(spec, ceil_div(p.count * p.depth / 8, spec.group))
                    .with(p.out.memory, p.matrices.memory, p.indices.memory,
                          DecodeArguments{p.out.offset, p.matrices.offset, p.indices.offset, p.rows,
                                          p.depth, p.count},
                          arguments_of(p.panels)),
                picks);
}

QUOIN_COLD inline SelfCheck decoding_self_check(const QuantizedFormat& format,
                                                const DeviceFacts& facts) {
  constexpr ElementType type = ElementType::float32;
  constexpr Index rows = 20, depth = 256;
  SelfCheck check;
  const Origin out{check.plan.temporary(rows * depth * bytes_of(type)), 0, type};
  const PanelLayout layout(format, depth);
  std::vector<std::int8_t> weights(rows * depth);
  void* const panels = whole_panels(check.plan, layout, rows, depth, weights.data());
  add_decoding(check.plan, {out, {panels, 0, type}, layout, rows, depth, rows, {}}, facts);
  check.expected = encoded(type, rows * depth, [&](Index i) { return Index{weights[to_size(i)]}; });
  return check;
}

inline Plan plan_of(const DecodeProblem& p, const DeviceFacts& facts) {
  Plan plan{p.indices.memory != nullptr ? "gather" : "dequantize"};
  add_decoding(plan, p, facts);
  plan.launches.back().variant = std::make_shared<Variant>(
      Variant{"", "", p.panels.format->name, [format = p.panels.format](const DeviceFacts& device) {
                return decoding_self_check(*format, device);
              }});
  return plan;
}

}  // namespace quoin::detail::opencl
