// The self-checks of the kernels that decode quantised weights, but for GEMM's.
#pragma once

#include "quoin/opencl/linear/thin.hpp"
#include "quoin/opencl/quantized/test_panels.hpp"

namespace quoin::detail::opencl {

/// One panel of the format. x has one size throughout, which rounding to 8 bits keeps as it is.
QUOIN_COLD inline SelfCheck linear_self_check(const QuantizedFormat& format, ElementType type,
                                              Index m, bool rounds, const DeviceFacts& facts) {
  constexpr Index n = PanelLayout::rows;
  const Index k = round_up(224, format.values);
  const auto x_at = [](Index i) { return 127 * scattered_sign(i); };
  SelfCheck check;
  Plan& plan = check.plan;
  const Matrix out{{plan.temporary(m * n * 4), 0, ElementType::float32}, n, 1};
  const Matrix x{{encoded_constant(plan, type, m * k, x_at), 0, type}, k, 1};
  const PanelLayout layout(format, k);
  std::vector<std::int8_t> weights(to_size(n * k));
  const Matrix weight{{whole_panels(plan, layout, n, k, weights.data()), 0, type}};
  add_thin_linear(plan, {m, n, k, out, x, weight, layout, {}, {.quantize_input = rounds}}, facts);
  check.expected = encoded(ElementType::float32, m * n, [&](Index i) {
    Index sum = 0;
    for (Index step = 0; step < k; ++step)
      sum += x_at(i / n * k + step) * weights[to_size(i % n * k + step)];
    return sum;
  });
  return check;
}

/// For the launch that add_thin_linear made of a problem with quantised weights. This runs at each
/// call, so its names are short enough to need no memory of their own.
inline std::shared_ptr<const Variant> thin_variant(const LinearProblem& p, const Launch& launch) {
  const bool uses_mma = launch.program.first == &kernels::linear_mma;
  const bool rounds = !uses_mma && p.options.quantize_input;
  const ElementType type = uses_mma ? p.x.origin.type : ElementType::float16;
  const char* const name = uses_mma ? linear_on_mma : "";
  return std::make_shared<Variant>(
      Variant{name, name,
              std::string(p.panels.format->name) + " " +
                  (uses_mma ? name_of(type)
                   : rounds ? "by bytes"
                            : "by rows"),
              [format = p.panels.format, type, uses_mma, rounds](const DeviceFacts& device) {
                return linear_self_check(*format, type, uses_mma ? 8 : 2, rounds, device);
              }});
}

}  // namespace quoin::detail::opencl
