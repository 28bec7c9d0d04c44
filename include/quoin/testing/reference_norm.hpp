// The norms in long double, written for plainness and apart from the kernels.
#pragma once

#include "quoin/testing/values.hpp"

namespace quoin::detail::reference {

/// In long double, with the largest value scaled to 1 and with Kahan's compensation.
QUOIN_PREBUILT std::vector<long double> norms_of(const Values& x, const Shape& kept) {
  const bool is_whole = count_of(kept) == 1;
  const auto place_of = [&](std::size_t i) {
    return is_whole ? 0 : to_size(broadcast_place(static_cast<Index>(i), x.shape, kept));
  };
  std::vector<long double> largest(to_size(count_of(kept)),
                                   std::numeric_limits<double>::denorm_min());
  std::vector<long double> sums(largest.size());
  std::vector<long double> lost(largest.size());
  for (std::size_t i = 0; i < x.at.size(); ++i) {
    if (is_finite(x.at[i]))
      largest[place_of(i)] = std::max<long double>(largest[place_of(i)], std::abs(x.at[i]));
  }
  for (std::size_t i = 0; i < x.at.size(); ++i) {
    const std::size_t place = place_of(i);
    const long double ratio = x.at[i] / largest[place];
    const long double term = ratio * ratio - lost[place];
    const long double sum = sums[place] + term;
    lost[place] = is_finite(static_cast<double>(sum)) ? (sum - sums[place]) - term : 0;
    sums[place] = sum;
  }
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = std::sqrt(sums[i]) * largest[i];
  return sums;
}

QUOIN_PREBUILT Expected reference_l2norm(const Values& x, const NormOptions& options,
                                         Rounding rounding) {
  Shape kept = x.shape;
  Expected result;
  for (int axis = 0; axis < kept.rank(); ++axis) {
    const auto names_it = [&](Index named) { return named == axis || named == axis - kept.rank(); };
    const bool reduced =
        options.axes.empty() || std::any_of(options.axes.begin(), options.axes.end(), names_it);
    if (reduced) kept[axis] = 1;
    if (!reduced || options.keep_dims) result.values.shape.push_back(kept[axis]);
  }
  for (const long double norm : norms_of(x, kept)) {
    const auto value = static_cast<double>(norm);
    append(result, value, 0, rounding);
    // The promise is four units in the last place.
    result.bounds.back() = value > 0 ? 4 * last_place(value, rounding) : 0;
  }
  return result;
}

QUOIN_PREBUILT Expected reference_l2_normalize(const Values& x, const NormalizeOptions& options,
                                               Rounding rounding) {
  Shape kept = x.shape;
  kept[options.axis] = 1;
  const std::vector<long double> norms = norms_of(x, kept);
  Expected result{{x.shape, {}}, {}};
  for (Index i = 0; i < count_of(x.shape); ++i) {
    const long double norm = norms[to_size(broadcast_place(i, x.shape, kept))];
    const auto value =
        static_cast<double>(x.at[to_size(i)] / (norm < options.epsilon ? options.epsilon : norm));
    // The norm's 4, and a division.
    append(result, value, 5 * rounding.work_epsilon * std::abs(value), rounding);
  }
  return result;
}

}  // namespace quoin::detail::reference
