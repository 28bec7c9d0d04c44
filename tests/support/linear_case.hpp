// Random quantised weights, and the reference for linear with all that may be fused into it.
#pragma once

#include <cstring>
#include <quoin/quantized.hpp>

#include "padded.hpp"

namespace test {

inline constexpr int64_t format_count = std::ssize(quoin::detail::quantized_formats);

inline int64_t block_of(quoin::Quantization format) {
  return quoin::detail::format_of("test", format).values;
}

/// Every code and scale, under factors that keep the weights within about 1.
inline std::vector<std::uint8_t> random_blocks(quoin::Quantization format, const Shape& shape,
                                               std::uint64_t seed) {
  const auto& own = quoin::detail::format_of("test", format);
  const int64_t blocks = count_of(shape) / own.values;
  auto bytes = quoin::uniform<std::uint8_t>({blocks, own.bytes}, 0, 256, seed).to_vector();
  const auto factors = quoin::uniform<float>({blocks, 2}, -1, 1, seed + 1);
  for (int64_t i = 0; i < blocks; ++i) {
    std::uint8_t* const block = bytes.data() + i * own.bytes;
    const quoin::half both[] = {
        std::ldexp(factors(i, 0), -own.scales.bits() - (own.has_table() ? 7 : own.codes.bits())),
        std::ldexp(factors(i, 1), -own.scales.bits())};
    if (own.scale_at < 0) block[0] = static_cast<std::uint8_t>(120 + block[0] % 5);
    if (own.scale_at >= 0) std::memcpy(block + own.scale_at, &both[0], 2);
    if (own.has_offsets()) std::memcpy(block + own.offset_at, &both[1], 2);
  }
  return bytes;
}

struct LinearReference {
  Values x;
  Values weight;
  quoin::LinearOptions options = {};
  Values bias = {};  ///< Each of these three is left out if it has no values.
  Values norm = {};
  std::vector<int64_t> choices = {};
  double epsilon = 1e-5;

  /// Roundings of the operands are independent, so they add up as a random walk does; five times
  /// its longest likely reach is allowed. A term that is dropped is far more.
  Expected expected(const Shape& shape, Rounding in, Rounding out) const {
    const int64_t k = x.shape[-1], rows = weight.shape[-2], n = shape[-1];
    const int64_t count = n == 0 ? 0 : count_of(shape) / n;
    const int64_t repeats = !choices.empty() && x.shape.rank() == 2 ? shape[1] : 1;
    Shape ungated = shape;
    ungated[-1] = rows;
    Expected want{{shape, {}}, {}};
    for (int64_t i = 0; i < count; ++i) {
      std::vector<double> row(x.at.begin() + i / repeats * k, x.at.begin() + (i / repeats + 1) * k);
      const double squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
      for (std::size_t s = 0; s < norm.at.size(); ++s)
        row[s] *= norm.at[s] / std::sqrt(squares / static_cast<double>(k) + epsilon);
      double largest = 0;
      for (const double value : row) largest = std::max(largest, std::abs(value));
      const int64_t expert =
          choices.empty() ? 0 : (choices.data()[i] + weight.shape[0]) % weight.shape[0];
      const auto sum_of = [&](int64_t j) {
        double sum = bias.at.empty()
                         ? 0
                         : bias.at.data()[broadcast_place(i * rows + j, ungated, bias.shape)];
        double sizes = std::abs(sum), walk = 0;
        for (int64_t s = 0; s < k; ++s) {
          const double w = weight.at.data()[(expert * rows + j) * k + s], term = row.data()[s] * w;
          sum += term;
          sizes += std::abs(term);
          walk += std::pow(
              std::abs(term) * in.epsilon +
                  (options.quantize_input ? largest * std::abs(w) / 254 + std::abs(term) / 256 : 0),
              2);
        }
        return std::pair(sum,
                         5 * std::sqrt(walk) +
                             sizes * in.work_epsilon * (8 + std::sqrt(static_cast<double>(k))) +
                             (options.gated ? std::abs(sum) * out.epsilon + out.smallest : 0));
      };
      for (int64_t j = 0; j < n; ++j) {
        const auto [gate, gate_error] = sum_of(j);
        const auto [rest, rest_error] = options.gated ? sum_of(n + j) : std::pair(1.0, 0.0);
        const double opened = activated(gate, options.activation);
        append(want, opened * rest,
               1.13 * gate_error * (std::abs(rest) + rest_error) + std::abs(opened) * rest_error,
               out);
      }
    }
    return want;
  }
};

}  // namespace test
