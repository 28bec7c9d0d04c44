// Proves one setting of a fast path on a small product. No specification promises that it works at
// all.
#pragma once

#include <numeric>

#include "quoin/core/blocks.hpp"
#include "quoin/opencl/gemm/launch.hpp"
#include "quoin/opencl/runtime/test_values.hpp"

namespace quoin::detail::opencl {

/// Panels whose weights are small whole numbers, to which `values` is set.
QUOIN_COLD inline void* whole_panels(Plan& plan, const PanelLayout& layout, Index rows, Index depth,
                                     std::int8_t* values) {
  const QuantizedFormat& format = *layout.format;
  std::vector<std::uint8_t> panels(to_size(ceil_div(rows, PanelLayout::rows) * layout.bytes));
  for (Index first = 0; first < rows * depth; first += format.values) {
    Block block{{}, {}, {1.0F, -1.0F}};
    std::fill_n(block.scales, std::size(block.scales),
                static_cast<std::uint8_t>(format.factors() == 0 ? 128 : 1 + format.scales.zero));
    for (Index i = 0; i < format.values; ++i)
      block.codes[i] = static_cast<std::uint8_t>((format.has_table() ? 7 : format.codes.zero) + 1 +
                                                 scattered_sign(first + i));
    float decoded[256];
    decode_block(format, block, decoded);
    std::transform(decoded, decoded + format.values, values + first,
                   [](float x) { return static_cast<std::int8_t>(x); });
    map_panel_block(layout, panels.data(), first / depth, first % depth / format.values, block);
  }
  return plan.constant(panels.data(), panels.size());
}

/// Small whole numbers, which every type sums exactly. The product has edges, and goes round the
/// deepest ring of stages.
QUOIN_COLD inline SelfCheck gemm_self_check(const GemmCase& like, const GemmChoice& choice,
                                            const DeviceFacts& facts) {
  constexpr Index m = 136;
  constexpr Index n = 264;
  const Index k = like.format != nullptr ? round_up(648, like.format->values) : 648;
  // The rows of `a`, and then the columns of b.
  std::vector<std::int8_t> lines(to_size((m + n) * k));
  const Index least = least_exact_operand(facts);
  for (std::size_t i = 0; i < lines.size(); ++i)
    lines[i] = static_cast<std::int8_t>(std::max(scattered_sign(static_cast<Index>(i)), least));
  // If it unfolds, `a` is the windows of 3 by 3 over an image of 8 by 17. Their middles are the
  // image.
  constexpr Index channels = 648 / 9;
  constexpr Unfolding unfolding{
      {WindowAxis{}, {8, 8, 3, 1, 1, 1, 1}, {17, 17, 3, 1, 1, 1, 1}}, channels, channels};
  const auto pixel_value = [&](Index i) {
    return lines[to_size(i / channels * k + 4 * channels + i % channels)];
  };
  for (Index i = 0; like.unfolds && i < m * k; ++i) {
    const Index row = i / k / 17 + i % k / channels / 3 - 1;
    const Index column = i / k % 17 + i % k / channels % 3 - 1;
    const bool is_inside =
        unfolding.window[1].is_inside(row) && unfolding.window[2].is_inside(column);
    lines[to_size(i)] =
        is_inside ? pixel_value((row * 17 + column) * channels + i % channels) : std::int8_t{0};
  }
  SelfCheck check;
  const auto operand = [&](Index first, Index count, bool along_k) {
    void* const memory = encoded_constant(check.plan, like.type, count * k, [&](Index i) {
      return Index{lines[to_size(first * k + (along_k ? i : i % count * k + i / count))]};
    });
    return Operand{memory, like.type, count, k, {0, along_k ? k : 1, along_k ? 1 : count, 0, 0, 0}};
  };
  const Operand out{
      check.plan.temporary(m * n * bytes_of(like.type)), like.type, m, n, {0, n, 1, 0, 0, 0}};
  Product product{out,
                  operand(0, m, like.a_along_k),
                  operand(m, n, like.b_along_k),
                  {},
                  1,
                  1,
                  1,
                  0,
                  Activation::none,
                  like.precision};
  if (like.unfolds) {
    void* const image = encoded_constant(check.plan, like.type, m * channels,
                                         [&](Index i) { return Index{pixel_value(i)}; });
    product.a = {.memory = image,
                 .type = like.type,
                 .rows = m,
                 .columns = k,
                 .at = {},
                 .unfolding = &unfolding};
  }
  if (like.format != nullptr) {
    const PanelLayout layout(*like.format, k);
    product.b = {.memory = whole_panels(check.plan, layout, n, k, &lines[to_size(m * k)]),
                 .type = like.type,
                 .rows = n,
                 .columns = k,
                 .at = {},
                 .panels = layout};
  }
  product.flag = check.plan.temporary(sizeof(Index));
  add_product(check.plan, product, {choice.kernel, choice.row}, facts);
  check.expected = encoded(like.type, m * n, [&](Index i) {
    return std::inner_product(&lines[to_size(i / n * k)], &lines[to_size(i / n * k)] + k,
                              &lines[to_size((m + i % n) * k)], Index{0});
  });
  return check;
}

}  // namespace quoin::detail::opencl
