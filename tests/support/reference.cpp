#include "reference.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>

namespace test {
namespace {

using quoin::detail::message;
using quoin::detail::to_size;

/// The place in a tensor of shape `own` that broadcasts to place `flat` of `shape`.
int64_t broadcast_place(int64_t flat, const Shape& shape, const Shape& own) {
  int64_t place = 0;
  int64_t stride = 1;
  for (int back = 1; back <= own.rank(); ++back) {
    place += flat % shape[-back] % own[-back] * stride;
    flat /= shape[-back];
    stride *= own[-back];
  }
  return place;
}

Shape leading_axes(const Shape& shape) { return std::vector(shape.begin(), shape.end() - 2); }

double activated(double x, quoin::Activation activation) {
  using enum quoin::Activation;
  if (activation == none || std::isnan(x)) return x;
  if (x == -std::numeric_limits<double>::infinity()) return 0;
  if (activation == relu) return std::max(x, 0.0);
  if (activation == gelu) return x / 2 * (1 + std::erf(x / std::sqrt(2.0)));
  if (activation == silu) return x / (1 + std::exp(-x));
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::acos(-1.0)) * (x + 0.044715 * x * x * x)));
}

void append(Expected& result, double value, double work_error, Rounding rounding) {
  const bool overflows = std::abs(value) > rounding.largest * (1 + rounding.epsilon / 4);
  result.values.at.push_back(overflows ? value * std::numeric_limits<double>::infinity() : value);
  result.bounds.push_back(work_error + (std::abs(value) + work_error) * rounding.epsilon / 2 +
                          rounding.smallest);
}

/// In long double, with the largest value scaled to 1 and with Kahan's compensation.
std::vector<long double> norms_of(const Values& x, const Shape& kept) {
  const bool is_whole = count_of(kept) == 1;
  const auto place_of = [&](std::size_t i) {
    return is_whole ? 0 : to_size(broadcast_place(static_cast<int64_t>(i), x.shape, kept));
  };
  std::vector<long double> largest(to_size(count_of(kept)),
                                   std::numeric_limits<double>::denorm_min());
  std::vector<long double> sums(largest.size());
  std::vector<long double> lost(largest.size());
  for (std::size_t i = 0; i < x.at.size(); ++i) {
    if (std::isfinite(x.at[i]))
      largest[place_of(i)] = std::max<long double>(largest[place_of(i)], std::abs(x.at[i]));
  }
  for (std::size_t i = 0; i < x.at.size(); ++i) {
    const std::size_t place = place_of(i);
    const long double ratio = x.at[i] / largest[place];
    const long double term = ratio * ratio - lost[place];
    const long double sum = sums[place] + term;
    lost[place] = std::isfinite(sum) ? (sum - sums[place]) - term : 0;
    sums[place] = sum;
  }
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = std::sqrt(sums[i]) * largest[i];
  return sums;
}

}  // namespace

int64_t count_of(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

std::string mismatch(const Values& got, const Expected& want) {
  if (got.shape != want.values.shape)
    return message("shape ", got.shape, ", not ", want.values.shape);
  std::string first;
  int64_t count = 0;
  for (std::size_t i = 0; i < want.values.at.size(); ++i) {
    const double value = got.at.at(i);
    const double wanted = want.values.at[i];
    const bool matches = std::isfinite(wanted)
                             ? std::abs(value - wanted) <= want.bounds[i]
                             : value == wanted || (std::isnan(value) && std::isnan(wanted));
    if (!matches && count++ == 0) {
      first = message(std::setprecision(17), "at ", i, " of ", got.shape, ", ", value,
                      " is not within ", want.bounds[i], " of ", wanted);
    }
  }
  return count == 0 ? "" : message(count, " wrong; ", first);
}

Expected exactly(const Values& values) { return {values, std::vector<double>(values.at.size())}; }

Expected reference_gemm(const Values& a, const Values& b, const Values* c,
                        const quoin::GemmOptions& options, Rounding rounding) {
  const std::size_t m = to_size(a.shape[-2]);
  const std::size_t n = to_size(b.shape[-1]);
  const std::size_t k = to_size(a.shape[-1]);
  Shape batch = leading_axes(a.shape.rank() > b.shape.rank() ? a.shape : b.shape);
  for (const Shape& own : {leading_axes(a.shape), leading_axes(b.shape)}) {
    for (int back = 1; back <= own.rank(); ++back)
      batch[-back] = own[-back] == 1 ? batch[-back] : own[-back];
  }
  Expected result{{batch, {}}, {}};
  result.values.shape.push_back(m);
  result.values.shape.push_back(n);
  const double alpha = options.alpha.real();
  const double beta = c == nullptr ? 0 : options.beta.real();
  const double operand_error = options.precision == quoin::Precision::tf32 ? 0x1p-10 : 0;
  for (int64_t member = 0; member < count_of(batch); ++member) {
    const double* const left =
        a.at.data() + to_size(broadcast_place(member, batch, leading_axes(a.shape))) * m * k;
    const double* const right =
        b.at.data() + to_size(broadcast_place(member, batch, leading_axes(b.shape))) * k * n;
    std::vector<double> column_squares(n);
    for (std::size_t i = 0; i < k * n && alpha != 0; ++i)
      column_squares[i % n] += right[i] * right[i];
    for (std::size_t i = 0; i < m; ++i) {
      std::vector<double> sums(n);
      double row_squares = 0;
      for (std::size_t step = 0; step < k && alpha != 0; ++step) {
        const double factor = left[i * k + step];
        row_squares += factor * factor;
        for (std::size_t j = 0; j < n; ++j) sums[j] += factor * right[step * n + j];
      }
      for (std::size_t j = 0; j < n; ++j) {
        const auto place = static_cast<int64_t>(result.bounds.size());
        const double addend =
            beta == 0
                ? 0
                : beta * c->at[to_size(broadcast_place(place, result.values.shape, c->shape))];
        // The sum of the products' magnitudes is at most the product of the two norms. No
        // activation has a slope over 1.13, and each may add a few roundings of its argument's
        // size.
        const double size = std::abs(alpha) * std::sqrt(row_squares * column_squares[j]);
        const double value = alpha * sums[j] + addend;
        double error = size * (static_cast<double>(k + 2) * rounding.work_epsilon + operand_error) +
                       2 * rounding.work_epsilon * std::abs(addend);
        if (options.activation != quoin::Activation::none)
          error = 1.13 * error + 8 * rounding.work_epsilon * std::abs(value);
        append(result, activated(value, options.activation), std::isfinite(error) ? error : 0,
               rounding);
      }
    }
  }
  return result;
}

Values reference_concat(const std::vector<Values>& parts, int axis) {
  Values result{parts.front().shape, {}};
  const int64_t rows = count_of(std::vector(result.shape.begin(), result.shape.begin() + axis));
  result.shape[axis] = 0;
  for (const Values& part : parts) result.shape[axis] += part.shape[axis];
  for (int64_t row = 0; row < rows; ++row) {
    for (const Values& part : parts) {
      const int64_t length = count_of(part.shape) / rows;
      result.at.insert(result.at.end(), part.at.begin() + row * length,
                       part.at.begin() + (row + 1) * length);
    }
  }
  return result;
}

Expected reference_l2norm(const Values& x, const quoin::NormOptions& options, Rounding rounding) {
  Shape kept = x.shape;
  Expected result;
  for (int axis = 0; axis < kept.rank(); ++axis) {
    const auto names_it = [&](int64_t named) {
      return named == axis || named == axis - kept.rank();
    };
    const bool reduced =
        options.axes.empty() || std::any_of(options.axes.begin(), options.axes.end(), names_it);
    if (reduced) kept[axis] = 1;
    if (!reduced || options.keep_dims) result.values.shape.push_back(kept[axis]);
  }
  for (const long double norm : norms_of(x, kept)) {
    const auto value = static_cast<double>(norm);
    append(result, value, 0, rounding);
    // The promise is four units in the last place.
    result.bounds.back() =
        value > 0 ? 4 * std::max(std::ldexp(rounding.epsilon, std::ilogb(value)), rounding.smallest)
                  : 0;
  }
  return result;
}

Expected reference_l2_normalize(const Values& x, const quoin::NormalizeOptions& options,
                                Rounding rounding) {
  Shape kept = x.shape;
  kept[options.axis] = 1;
  const std::vector<long double> norms = norms_of(x, kept);
  Expected result{{x.shape, {}}, {}};
  for (int64_t i = 0; i < count_of(x.shape); ++i) {
    const long double norm = norms[to_size(broadcast_place(i, x.shape, kept))];
    const auto value =
        static_cast<double>(x.at[to_size(i)] / (norm < options.epsilon ? options.epsilon : norm));
    append(result, value, 5 * rounding.work_epsilon * std::abs(value),
           rounding);  // the norm's 4, and a division
  }
  return result;
}

std::vector<long double> plain_frequencies(int64_t pairs, double base) {
  std::vector<long double> frequencies;
  for (int64_t i = 0; i < pairs; ++i) {
    frequencies.push_back(1 /
                          std::pow(static_cast<long double>(base),
                                   static_cast<long double>(i) / static_cast<long double>(pairs)));
  }
  return frequencies;
}

Tables reference_tables(const Values& positions, const std::vector<long double>& frequencies,
                        double gain) {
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

Expected reference_rotary(const Values& x, const Tables& tables,
                          const quoin::RotaryOptions& options, Rounding rounding) {
  const int64_t size = x.shape[-1];
  const int64_t pairs = tables.cos.shape[-1];
  Shape tokens = std::vector<int64_t>(x.shape.size(), 1);
  if (tables.cos.shape.rank() == 3) tokens[0] = tables.cos.shape[0];
  tokens[options.sequence_axis] = tables.cos.shape[-2];
  Expected result{{x.shape, {}}, {}};
  for (int64_t i = 0; i < count_of(x.shape); ++i) {
    const int64_t within = i % size;
    if (within >= 2 * pairs) {
      result.values.at.push_back(x.at[to_size(i)]);
      result.bounds.push_back(0);
      continue;
    }
    const bool is_second = options.interleaved ? within % 2 == 1 : within >= pairs;
    const int64_t gap = options.interleaved ? 1 : pairs;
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

}  // namespace test
