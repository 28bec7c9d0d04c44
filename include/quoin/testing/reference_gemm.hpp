// gemm in fp64, written for plainness and apart from the kernels.
#pragma once

#include "quoin/testing/values.hpp"

namespace quoin::detail::reference {

inline Shape leading_axes(const Shape& shape) { return std::span(shape.begin(), shape.end() - 2); }

inline double activated(double x, Activation activation) {
  using enum Activation;
  if (activation == none || is_nan(x)) return x;
  if (x == -infinite<double>()) return 0;
  if (activation == relu) return std::max(x, 0.0);
  if (activation == gelu) return x / 2 * (1 + std::erf(x / std::sqrt(2.0)));
  if (activation == silu) return x / (1 + std::exp(-x));
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::acos(-1.0)) * (x + 0.044715 * x * x * x)));
}

inline std::complex<double> activated(std::complex<double> x, Activation /*none*/) { return x; }

inline double conjugate_if(bool /*conjugates*/, double x) { return x; }
inline std::complex<double> conjugate_if(bool conjugates, std::complex<double> x) {
  return conjugates ? std::conj(x) : x;
}

template <class W>
W scalar_as(const Scalar& scalar) {
  if constexpr (Complex<W>) {
    return value_of(scalar);
  } else {
    return scalar.real();
  }
}

/// Small enough for every type and precision to hold.
template <class W>
bool is_small_integer(W value) {
  return std::abs(value) <= 256 &&
         value ==
             scalar_as<W>(std::complex(std::round(std::real(value)), std::round(std::imag(value))));
}

/// `c` may be null. The operands have rank 2 or more.
template <class W = double>
ExpectedOf<W> reference_gemm(const ValuesOf<W>& a, const ValuesOf<W>& b,
                             const std::type_identity_t<ValuesOf<W>>* c, const GemmOptions& options,
                             Rounding rounding) {
  const std::size_t m = to_size(a.shape[-2]);
  const std::size_t n = to_size(b.shape[-1]);
  const std::size_t k = to_size(a.shape[-1]);
  Shape batch = leading_axes(a.shape.rank() > b.shape.rank() ? a.shape : b.shape);
  for (const Shape& own : {leading_axes(a.shape), leading_axes(b.shape)}) {
    for (int back = 1; back <= own.rank(); ++back)
      batch[-back] = own[-back] == 1 ? batch[-back] : own[-back];
  }
  ExpectedOf<W> result{{batch, {}}, {}};
  result.values.shape.push_back(m);
  result.values.shape.push_back(n);
  const W alpha = scalar_as<W>(options.alpha);
  const W beta = c == nullptr ? W() : scalar_as<W>(options.beta);
  constexpr int parts = Complex<W> ? 2 : 1;
  const double operand_error = options.precision == Precision::tf32 ? 0x1p-10 : 0;
  const auto all_integers = [](const ValuesOf<W>& x) {
    return std::all_of(x.at.begin(), x.at.end(), is_small_integer<W>);
  };
  const bool is_whole = options.activation <= Activation::relu && is_small_integer(4.0 * alpha) &&
                        is_small_integer(4.0 * beta) && all_integers(a) && all_integers(b) &&
                        (c == nullptr || all_integers(*c));
  // Rounding errors add up as a random walk does, but matrix units truncate once in 16 steps.
  const auto steps = static_cast<double>(parts * k);
  const double typical_roundings = 2 + std::sqrt(steps) + steps / 16;
  for (Index member = 0; member < count_of(batch); ++member) {
    const W* const left =
        a.at.data() + to_size(broadcast_place(member, batch, leading_axes(a.shape))) * m * k;
    const W* const right =
        b.at.data() + to_size(broadcast_place(member, batch, leading_axes(b.shape))) * k * n;
    std::vector<double> column_squares(n);
    for (std::size_t i = 0; i < k * n && alpha != W(); ++i)
      column_squares[i % n] += std::norm(right[i]);
    for (std::size_t i = 0; i < m; ++i) {
      std::vector<W> sums(n);
      double row_squares = 0;
      for (std::size_t step = 0; step < k && alpha != W(); ++step) {
        const W factor = conjugate_if(options.conjugate_a, left[i * k + step]);
        row_squares += std::norm(factor);
        for (std::size_t j = 0; j < n; ++j)
          sums[j] += factor * conjugate_if(options.conjugate_b, right[step * n + j]);
      }
      for (std::size_t j = 0; j < n; ++j) {
        const auto place = static_cast<Index>(result.bounds.size());
        const W addend =
            beta == W()
                ? W()
                : beta * c->at[to_size(broadcast_place(place, result.values.shape, c->shape))];
        // The sum of the products' magnitudes is at most the product of the two norms. No
        // activation has a slope over 1.13, and each may add a few roundings of its argument's
        // size.
        const double size = std::abs(alpha) * std::sqrt(row_squares * column_squares[j]);
        const W value = alpha * sums[j] + addend;
        double error = size * (static_cast<double>(parts * (k + 2)) * rounding.work_epsilon +
                               parts * operand_error) +
                       2 * parts * rounding.work_epsilon * std::abs(addend);
        const double spread = size / std::sqrt(std::max(static_cast<double>(k), 1.0));
        double typical = rounding.work_epsilon *
                             (std::max(spread, std::abs(alpha * sums[j])) * typical_roundings / 2 +
                              std::abs(addend)) +
                         spread * operand_error;
        if (options.activation != Activation::none) {
          error = 1.13 * error + 8 * rounding.work_epsilon * std::abs(value);
          typical = 1.13 * typical + 8 * rounding.work_epsilon * std::abs(value);
        }
        const W wanted = activated(value, options.activation);
        append(result, wanted, is_finite(error) ? error : 0, rounding);
        result.typical.push_back(typical + std::abs(wanted) * rounding.epsilon / 2 +
                                 rounding.smallest);
        // Quarters under 2^22 add up exactly in any order, which leaves only the last rounding.
        if (is_whole && parts * (size + std::abs(addend)) < 0x1p22)
          result.bounds.back() = rounding_error(wanted, rounding);
      }
    }
  }
  return result;
}

}  // namespace quoin::detail::reference
