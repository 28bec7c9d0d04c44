// The self-check that linear for a few rows must pass on matrix units.
#pragma once

#include "quoin/opencl/linear/thin.hpp"
#include "quoin/opencl/runtime/test_values.hpp"

namespace quoin::detail::opencl {

/// One panel of q8_0, with scales of 1.
QUOIN_COLD inline SelfCheck linear_self_check(ElementType type, const DeviceFacts& facts) {
  constexpr Index m = 8, n = PanelLayout::rows, k = 224;
  const auto weight_at = [](Index row, Index step) { return scattered_sign((m + row) * k + step); };
  std::string panel =
      encoded(ElementType::float16, k / 32 * n, [](Index /*place*/) { return Index{1}; });
  const PanelLayout layout(format_of("self-check", Quantization::q8_0), k);
  panel.resize(to_size(layout.codes_at));
  for (Index i = 0; i < n * k; ++i)
    panel += static_cast<char>(weight_at(i / 4 % n, i / (4 * n) * 4 + i % 4));
  SelfCheck check;
  const Matrix out{{check.plan.temporary(m * n * bytes_of(type)), 0, type}, n, 1};
  const Matrix x{
      {encoded_constant(check.plan, type, m * k, [](Index i) { return scattered_sign(i); }), 0,
       type},
      k,
      1};
  add_thin_linear(
      check.plan,
      {m, n, k, out, x, {{check.plan.constant(panel.data(), panel.size()), 0, type}}, layout},
      facts);
  check.expected = encoded(type, m * n, [&](Index i) {
    Index sum = 0;
    for (Index step = 0; step < k; ++step)
      sum += scattered_sign(i / n * k + step) * weight_at(i % n, step);
    return sum;
  });
  return check;
}

inline std::shared_ptr<const Variant> variant_on_mma(ElementType type) {
  return std::make_shared<Variant>(
      Variant{linear_on_mma, linear_on_mma, std::string(linear_on_mma) + name_of(type),
              [type](const DeviceFacts& device) { return linear_self_check(type, device); }});
}

}  // namespace quoin::detail::opencl
