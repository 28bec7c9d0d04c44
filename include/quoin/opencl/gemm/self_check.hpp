// Proves one setting on a small product. No specification promises that a fast path works at all,
// and compilers are known to get the decoding of quantised weights wrong.
#pragma once

#include <numeric>

#include "quoin/opencl/gemm/launch.hpp"
#include "quoin/opencl/quantized/test_panels.hpp"

namespace quoin::detail::opencl {

/// Small whole numbers, which every type sums exactly. The product has edges, and goes round the
/// deepest ring of stages.
QUOIN_COLD inline SelfCheck gemm_self_check(const GemmCase& like, const GemmChoice& choice,
                                            const DeviceFacts& facts) {
  // The device's own self-check has covered all of a portable kernel but its decoding.
  const bool is_brief = like.format != nullptr && choice.kernel->is_portable();
  const Index m = is_brief ? 8 : 136;
  const Index n = is_brief ? 24 : 264;
  const Index k = round_up(is_brief ? 64 : 648, like.format != nullptr ? like.format->values : 1);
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
