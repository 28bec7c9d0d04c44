// Tolerances, and the comparison of results with what is wanted.
#pragma once

#include <iomanip>
#include <ostream>
#include <string>

#include "quoin/testing/values.hpp"

namespace quoin {
namespace testing {

/// An element matches if its error is within the sum of the first four. The default is exact.
/// A NaN matches only a NaN, and an infinity only itself.
struct Tolerance {
  double absolute = 0;
  double relative = 0;  ///< To the wanted value.
  double ulps = 0;      ///< Units in the last place of the wanted value, in the result's type.
  /// For the norm of n elements: allows n * eps * wanted, or n * eps where that is 0.
  std::int64_t norm_length = 0;
  double mismatch_share = 0;  ///< Of the elements, from 0 to 1, that may fail to match.
};

struct Comparison {
  bool passed = true;
  std::int64_t mismatches = 0;
  /// Of the element whose error is furthest past its tolerance, or nearest to it.
  Shape worst_index = {};
  std::complex<double> worst_got = 0;
  std::complex<double> worst_wanted = 0;
  double worst_error = 0;
  std::string report = {};  ///< For people to read.

  explicit operator bool() const { return passed; }
  friend std::ostream& operator<<(std::ostream& stream, const Comparison& comparison) {
    return stream << comparison.report;
  }
};

}  // namespace testing

namespace detail::reference {

inline double error_between(double got, double wanted) {
  if (is_nan(got) || is_nan(wanted)) return is_nan(got) && is_nan(wanted) ? 0 : infinite<double>();
  return got == wanted ? 0 : std::abs(got - wanted);
}

inline double error_between(std::complex<double> got, std::complex<double> wanted) {
  return std::hypot(error_between(got.real(), wanted.real()),
                    error_between(got.imag(), wanted.imag()));
}

inline Shape index_of(Index place, Shape shape) {
  for (int axis = shape.rank() - 1; axis >= 0; --axis)
    place /= std::exchange(shape[axis], place % shape[axis]);
  return shape;
}

template <class W>
testing::Comparison compare_within(const ValuesOf<W>& got, const ExpectedOf<W>& want,
                                   double mismatch_share = 0) {
  testing::Comparison result;
  if (got.shape != want.values.shape) {
    return {.passed = false,
            .report = message("the shape is ", got.shape, ", not ", want.values.shape)};
  }
  if (got.at.empty()) return {.report = "there are no elements"};
  std::size_t worst = 0;
  std::pair<double, double> worst_rank{-1, 0};
  double squares = 0;
  for (std::size_t i = 0; i < got.at.size(); ++i) {
    const double error = error_between(got.at[i], want.values.at.at(i));
    const bool matches = error == 0 || (is_finite(error) && error <= want.bounds.at(i));
    const double share = error == 0 ? 0 : error / want.bounds.at(i);
    const std::pair rank(is_nan(share) ? infinite<double>() : share, error);
    result.mismatches += matches ? 0 : 1;
    if (matches && error > 0 && !want.typical.empty())
      squares += std::pow(error / want.typical[i], 2);
    if (rank > worst_rank) std::tie(worst, worst_rank) = std::pair(i, rank);
  }
  result.passed =
      static_cast<double>(result.mismatches) <= mismatch_share * static_cast<double>(got.at.size());
  result.worst_index = index_of(static_cast<Index>(worst), got.shape);
  result.worst_got = got.at[worst];
  result.worst_wanted = want.values.at[worst];
  result.worst_error = worst_rank.second;
  result.report = message(result.mismatches, " of ", got.at.size(),
                          " elements mismatch; the worst, at ", result.worst_index, ", is ",
                          std::setprecision(17), got.at[worst], " where ", want.values.at[worst],
                          " is wanted, within ", std::setprecision(3), want.bounds[worst]);
  const auto count = static_cast<double>(got.at.size());
  if (const double excess = std::sqrt(squares / count) / (1 + 2 / std::sqrt(count)); excess > 1) {
    result.passed = false;
    result.report +=
        message("; the root mean square of the errors is ", excess, " times its bound");
  }
  return result;
}

template <class W>
testing::Comparison compare_values(const ValuesOf<W>& got, ValuesOf<W> wanted,
                                   const testing::Tolerance& tolerance, Rounding rounding) {
  const auto length = static_cast<double>(tolerance.norm_length);
  for (const double part : {tolerance.absolute, tolerance.relative, tolerance.ulps, length,
                            tolerance.mismatch_share, 1 - tolerance.mismatch_share}) {
    if (!(part >= 0) || !is_finite(part))
      refuse("compare", "a tolerance must be finite and not negative, and a share at most 1");
  }
  ExpectedOf<W> want{std::move(wanted), {}};
  for (const W value : want.values.at) {
    const double size = is_finite(std::abs(value)) ? std::abs(value) : 0;
    want.bounds.push_back(tolerance.absolute + tolerance.relative * size +
                          tolerance.ulps * last_place(size, rounding) +
                          length * rounding.epsilon * (size == 0 ? 1 : size));
  }
  return compare_within(got, want, tolerance.mismatch_share);
}

}  // namespace detail::reference

namespace testing {

/// The tensors may be on any backends, and of any types that are both real or both complex.
template <class T, class Backend, class U, class BackendU>
Comparison compare(const Tensor<T, Backend>& got, const Tensor<U, BackendU>& wanted,
                   const Tolerance& tolerance = {}) {
  using namespace detail::reference;
  static_assert(detail::Complex<T> == detail::Complex<U>,
                "quoin: compare takes two real tensors, or two complex ones");
  auto got_values = values_of(got);
  auto wanted_values = values_of(wanted);
  if constexpr (std::is_integral_v<T> && sizeof(T) == 8 && detail::OneOf<U, detail::Plain<T>>) {
    // Integers that differ may round to one double.
    const auto left = got.to_vector();
    const auto right = wanted.to_vector();
    for (std::size_t i = 0; i < std::min(left.size(), right.size()); ++i) {
      double& value = got_values.at[i];
      if (left[i] != right[i] && value == wanted_values.at[i]) value = std::nextafter(value, 0.0);
    }
  }
  return compare_values(got_values, std::move(wanted_values), tolerance, rounding_of<T>());
}

}  // namespace testing
}  // namespace quoin
