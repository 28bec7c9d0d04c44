// rotary_embedding in fp64, written for plainness and apart from the kernels.
#pragma once

#include "quoin/testing/values.hpp"

namespace quoin::detail::reference {

/// Cosines and sines, [B, S, pairs] or [S, pairs], with a bound on the error of their angles.
struct Tables {
  Values cos;
  Values sin;
  double angle_error = 0;
};

inline std::vector<long double> plain_frequencies(Index pairs, double base) {
  std::vector<long double> frequencies;
  for (Index i = 0; i < pairs; ++i) {
    frequencies.push_back(1 /
                          std::pow(static_cast<long double>(base),
                                   static_cast<long double>(i) / static_cast<long double>(pairs)));
  }
  return frequencies;
}

QUOIN_PREBUILT Tables reference_tables(const Values& positions,
                                       const std::vector<long double>& frequencies,
                                       double gain = 1) {
  Tables tables{{positions.shape, {}}, {positions.shape, {}}};
  tables.cos.shape.push_back(frequencies.size());
  tables.sin.shape.push_back(frequencies.size());
  for (const double position : positions.at) {
    // Rates are kept to 2^-64 of a turn, and worked out in long double.
    const auto per_position =
        static_cast<double>(0x1p-61L + 8 * std::numeric_limits<long double>::epsilon());
    tables.angle_error = std::max(tables.angle_error, std::abs(position) * per_position);
    for (const long double frequency : frequencies) {
      tables.cos.at.push_back(gain * static_cast<double>(std::cos(position * frequency)));
      tables.sin.at.push_back(gain * static_cast<double>(std::sin(position * frequency)));
    }
  }
  return tables;
}

QUOIN_PREBUILT Expected reference_rotary(const Values& x, const Tables& tables,
                                         const RotaryOptions& options, Rounding rounding) {
  const Index size = x.shape[-1];
  const Index pairs = tables.cos.shape[-1];
  Shape tokens = std::vector<Index>(x.shape.size(), 1);
  if (tables.cos.shape.rank() == 3) tokens[0] = tables.cos.shape[0];
  tokens[options.sequence_axis] = tables.cos.shape[-2];
  Expected result{{x.shape, {}}, {}};
  for (Index i = 0; i < count_of(x.shape); ++i) {
    const Index within = i % size;
    if (within >= 2 * pairs) {
      result.values.at.push_back(x.at[to_size(i)]);
      result.bounds.push_back(0);
      continue;
    }
    const bool is_second = options.interleaved ? within % 2 == 1 : within >= pairs;
    const Index gap = options.interleaved ? 1 : pairs;
    const std::size_t place = to_size(broadcast_place(i, x.shape, tokens) * pairs +
                                      (options.interleaved ? within / 2 : within % pairs));
    const double own = x.at[to_size(i)];
    const double other = is_second ? x.at[to_size(i - gap)] : -x.at[to_size(i + gap)];
    const double reach =
        (std::abs(own) + std::abs(other)) * std::hypot(tables.cos.at[place], tables.sin.at[place]);
    append(result, own * tables.cos.at[place] + other * tables.sin.at[place],
           reach * (4 * rounding.work_epsilon + tables.angle_error), rounding);
  }
  return result;
}

}  // namespace quoin::detail::reference
