// Elements on the host in fp64, and what is expected of them.
#pragma once

#include <cmath>
#include <complex>
#include <limits>
#include <vector>

#include "quoin/quoin.hpp"

namespace quoin::detail::reference {

/// Holds any T exactly, but for integers past 2^53.
template <class T>
using Exact = std::conditional_t<Complex<T>, std::complex<double>, double>;

template <class W>
struct ValuesOf {
  Shape shape;
  std::vector<W> at;  ///< In row-major order.
};

template <class W>
struct ExpectedOf {
  ValuesOf<W> values;
  std::vector<double> bounds;
  /// If not empty: what the root mean square of each error stays under, for random operands.
  std::vector<double> typical = {};
};

using Values = ValuesOf<double>;
using Expected = ExpectedOf<double>;

template <class T, class Backend>
ValuesOf<Exact<T>> values_of(const Tensor<T, Backend>& x) {
  ValuesOf<Exact<T>> values{x.shape(), {}};
  for (const Plain<T> value : x.to_vector()) values.at.push_back(convert<Exact<T>>(value));
  return values;
}

/// How an operation rounds: in the type that it works in, and in the type that it stores.
struct Rounding {
  double work_epsilon;
  double epsilon;
  double smallest;  ///< The spacing of subnormals.
  double largest;
};

template <class T>
constexpr Rounding rounding_of() {
  if constexpr (OneOf<T, half>) {
    return {0x1p-23, 0x1p-10, 0x1p-24, 65504};
  } else if constexpr (OneOf<T, bfloat16>) {
    return {0x1p-23, 0x1p-7, 0x1p-133, 0x1.FEp127};
  } else if constexpr (std::is_integral_v<T>) {
    return {0, 0, 1, std::numeric_limits<double>::max()};
  } else {
    using Limits = std::numeric_limits<RealPart<T>>;
    return {Limits::epsilon(), Limits::epsilon(), Limits::denorm_min(), Limits::max()};
  }
}

/// The gap between neighbouring values of this size.
inline double last_place(double size, Rounding rounding) {
  return std::max(size > 0 ? std::ldexp(rounding.epsilon, std::ilogb(size)) : 0, rounding.smallest);
}

/// The distance to the nearest value that the type holds.
inline double rounding_error(double value, Rounding rounding) {
  return std::abs(std::remainder(value, last_place(std::abs(value), rounding)));
}

inline double rounding_error(std::complex<double> value, Rounding rounding) {
  return std::hypot(rounding_error(value.real(), rounding), rounding_error(value.imag(), rounding));
}

inline Index count_of(const Shape& shape) {
  Index count = 1;
  for (const Index extent : shape) count *= extent;
  return count;
}

/// The place in a tensor of shape `own` that broadcasts to place `flat` of `shape`.
inline Index broadcast_place(Index flat, const Shape& shape, const Shape& own) {
  Index place = 0;
  Index stride = 1;
  for (int back = 1; back <= own.rank(); ++back) {
    place += flat % shape[-back] % own[-back] * stride;
    flat /= shape[-back];
    stride *= own[-back];
  }
  return place;
}

/// Adds a value that is worked out to within `work_error`, and then rounded once.
template <class W>
void append(ExpectedOf<W>& result, W value, double work_error, Rounding rounding) {
  const double size = std::abs(value);
  const bool overflows = !Complex<W> && size > rounding.largest * (1 + rounding.epsilon / 4);
  result.values.at.push_back(overflows ? value * infinite<double>() : value);
  result.bounds.push_back(work_error + (size + work_error) * rounding.epsilon / 2 +
                          rounding.smallest);
}

}  // namespace quoin::detail::reference
