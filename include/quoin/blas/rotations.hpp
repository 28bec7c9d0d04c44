// Givens rotations, plain and modified. The numbers that describe one are on the host.
#pragma once

#include <cmath>

#include "quoin/blas/level1.hpp"

namespace quoin {
namespace detail {

/// Each pair (x, y) becomes h @ (x, y), with `h` given by rows.
QUOIN_NOINLINE inline void run_rot(BlasRoutine&& routine, Index n, const VectorArgument& given_x,
                                   const VectorArgument& given_y, const std::array<double, 4>& h) {
  VectorFormula formula(routine, true, 2);
  const Term x = formula.input(routine.any_vector(given_x, n, Use::updates));
  const Term y = formula.input(routine.any_vector(given_y, n, Use::updates));
  const auto mixed = [&](double of_x, double of_y) {
    const Term first = formula.times(of_x, x);
    return formula.step(Op::add, first, formula.times(of_y, y));
  };
  formula.update({mixed(h[0], h[1]), mixed(h[2], h[3])});
}

/// The first of rotm's five numbers, which says which of the other four are implied.
struct RotationFlag {
  static constexpr int identity = -2;
  static constexpr int full = -1;
  static constexpr int unit_diagonal = 0;
  static constexpr int unit_off_diagonal = 1;
};

/// Brings a weight of rotmg within 2^-24 to 2^24, and returns what its row of h is scaled by.
template <class R>
R rescale_weight(R& weight) {
  R scale = 1;
  while (weight != 0 && is_finite(weight) &&
         (std::abs(weight) <= R(0x1p-24) || std::abs(weight) >= R(0x1p24))) {
    const R step = std::abs(weight) < 1 ? R(0x1p-12) : R(0x1p12);
    weight /= step * step;
    scale *= step;
  }
  return scale;
}

}  // namespace detail

namespace blas {

/// (x, y) = (c * x + s * y, c * y - s * x)
template <class Backend, class X>
void rot(const Backend& backend, std::int64_t n, X x, std::int64_t incx, X y, std::int64_t incy,
         double c, double s) {
  using namespace detail;
  run_rot(writing_routine<X, FormulaProblem>("blas::rot", backend), n, vector_x(x, incx),
          vector_y(y, incy), {c, s, -s, c});
}

/// Applies what rotmg made: a flag, and then a matrix by columns.
template <class Backend, class X>
void rotm(const Backend& backend, std::int64_t n, X x, std::int64_t incx, X y, std::int64_t incy,
          const detail::Wide<detail::RealPart<detail::BlasValue<X>>>* param) {
  using namespace detail;
  check_array("blas::rotm", "param", param, 5);
  if (param[0] == RotationFlag::identity) return;
  const bool has_diagonal = param[0] != RotationFlag::unit_diagonal;
  const bool has_off_diagonal = param[0] <= RotationFlag::unit_diagonal;
  run_rot(writing_routine<X, FormulaProblem>("blas::rotm", backend), n, vector_x(x, incx),
          vector_y(y, incy),
          {has_diagonal ? param[1] : 1, has_off_diagonal ? param[3] : 1,
           has_off_diagonal ? param[2] : -1, has_diagonal ? param[4] : 1});
}

/// Makes the rotation that takes (a, b) to (r, 0). `a` becomes r; a real b becomes the one number
/// from which BLAS's convention recovers c and s.
template <class Backend, detail::OneOf<float, double, std::complex<float>, std::complex<double>> T>
void rotg(const Backend& /*backend*/, T* a, T* b, detail::RealPart<T>* c, T* s) {
  using namespace detail;
  using R = RealPart<T>;
  if (a == nullptr || b == nullptr || c == nullptr || s == nullptr)
    refuse("blas::rotg", "a pointer is null");
  const R size_a = std::abs(*a);
  const R size_b = std::abs(*b);
  if (size_b == 0) {
    *c = 1;
    *s = 0;
    return;
  }
  const R size = std::hypot(size_a, size_b);
  if constexpr (Complex<T>) {
    const T phase = size_a == 0 ? T{1} : *a / size_a;
    *c = size_a / size;
    *s = phase * (std::conj(*b) / size);
    *a = phase * size;
  } else {
    const R r = std::copysign(size, size_a > size_b ? *a : *b);
    *c = *a / r;
    *s = *b / r;
    *a = r;
    *b = size_a > size_b ? *s : *c != 0 ? 1 / *c : 1;
  }
}

/// Makes the modified rotation that zeroes the second of (sqrt(d1) * x1, sqrt(d2) * y1), and
/// updates d1, d2 and x1.
template <class Backend, detail::OneOf<float, double> R>
void rotmg(const Backend& /*backend*/, R* d1, R* d2, R* x1, std::type_identity_t<R> y1, R* param) {
  using namespace detail;
  if (d1 == nullptr || d2 == nullptr || x1 == nullptr || param == nullptr)
    refuse("blas::rotmg", "a pointer is null");
  const R weighted_x = *d1 * *x1;
  const R weighted_y = *d2 * y1;
  if (*d1 >= 0 && weighted_y == 0) {
    param[0] = RotationFlag::identity;
    return;
  }
  const bool keeps_order = std::abs(weighted_x * *x1) > std::abs(weighted_y * y1);
  // By columns.
  std::array<R, 4> h = keeps_order ? std::array<R, 4>{1, -y1 / *x1, weighted_y / weighted_x, 1}
                                   : std::array<R, 4>{weighted_x / weighted_y, -1, 1, *x1 / y1};
  const R determinant = h[0] * h[3] - h[1] * h[2];
  if (*d1 < 0 || (keeps_order ? !(determinant > 0) : weighted_y * y1 < 0)) {
    *d1 = *d2 = *x1 = param[1] = param[2] = param[3] = param[4] = 0;
    param[0] = RotationFlag::full;
    return;
  }
  if (!keeps_order) std::swap(*d1, *d2);
  *d1 /= determinant;
  *d2 /= determinant;
  const R scales[] = {rescale_weight(*d1), rescale_weight(*d2)};
  *x1 = (keeps_order ? *x1 : y1) * determinant * scales[0];
  const bool is_full = scales[0] != 1 || scales[1] != 1;
  param[0] = static_cast<R>(is_full       ? RotationFlag::full
                            : keeps_order ? RotationFlag::unit_diagonal
                                          : RotationFlag::unit_off_diagonal);
  for (std::size_t i = 0; i < 4; ++i) {
    if (is_full || keeps_order == (i == 1 || i == 2)) param[1 + i] = h[i] * scales[i % 2];
  }
}

}  // namespace blas
}  // namespace quoin
