// The operations in fp64 or wider, written for plainness and apart from the library's code.
// Each result comes with a bound that follows from the arithmetic, not from what happens to pass.
#pragma once

#include <cstdint>
#include <limits>
#include <quoin/core/options.hpp>
#include <string>
#include <vector>

namespace test {

using quoin::Shape;
using std::int64_t;

struct Values {
  Shape shape;
  std::vector<double> at;  ///< In row-major order.
};

struct Expected {
  Values values;
  std::vector<double> bounds;
};

/// How an operation rounds: in the type that it works in, and in the type that it stores.
struct Rounding {
  double work_epsilon;
  double epsilon;
  double smallest;  ///< The spacing of subnormals.
  double largest;
};

template <class T>
constexpr Rounding rounding_of() {
  if constexpr (std::is_same_v<T, quoin::half>) {
    return {0x1p-23, 0x1p-10, 0x1p-24, 65504};
  } else if constexpr (std::is_same_v<T, quoin::bfloat16>) {
    return {0x1p-23, 0x1p-7, 0x1p-133, 0x1.FEp127};
  } else {
    using Limits = std::numeric_limits<T>;
    return {Limits::epsilon(), Limits::epsilon(), Limits::denorm_min(), Limits::max()};
  }
}

int64_t count_of(const Shape& shape);

/// Empty if all is within bounds; else the count and the first offender. NaN matches only NaN.
std::string mismatch(const Values& got, const Expected& want);
Expected exactly(const Values& values);

/// `c` may be null. The operands have rank 2 or more.
Expected reference_gemm(const Values& a, const Values& b, const Values* c,
                        const quoin::GemmOptions& options, Rounding rounding);
Values reference_concat(const std::vector<Values>& parts, int axis);
Expected reference_l2norm(const Values& x, const quoin::NormOptions& options, Rounding rounding);
Expected reference_l2_normalize(const Values& x, const quoin::NormalizeOptions& options,
                                Rounding rounding);

/// Cosines and sines, [B, S, pairs] or [S, pairs], with a bound on the error of their angles.
struct Tables {
  Values cos;
  Values sin;
  double angle_error = 0;
};

std::vector<long double> plain_frequencies(int64_t pairs, double base);
Tables reference_tables(const Values& positions, const std::vector<long double>& frequencies,
                        double gain = 1);
Expected reference_rotary(const Values& x, const Tables& tables,
                          const quoin::RotaryOptions& options, Rounding rounding);

}  // namespace test
