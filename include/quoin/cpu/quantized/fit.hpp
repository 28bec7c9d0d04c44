// Chooses a block's factors, scales and codes, for the least squared error.
#pragma once

#include <algorithm>
#include <cmath>

#include "quoin/core/blocks.hpp"
#include "quoin/core/floats.hpp"

namespace quoin::detail::cpu {

/// One group's values, and the evenly spaced levels that they may take.
class GroupFit {
 public:
  struct Line {
    float scale = 0;
    float offset = 0;
  };

  /// Some readers of q8_0 negate its levels, so -128 is left out.
  GroupFit(const QuantizedFormat& format, const float* values)
      : format_(format),
        values_(values),
        least_(std::max(format.codes.least(), -127)),
        span_(static_cast<float>(format.codes.most() - least_)) {}

  /// The line on which the values' range is `stretch` levels more than there is room for.
  Line spanning(float stretch) const {
    const auto [low, high] = std::minmax_element(values_, values_ + format_.group);
    if (!format_.has_offsets())
      return {(-*low > *high ? *low : *high) / (static_cast<float>(least_) - stretch)};
    const float offset = subtracts() ? std::min(*low, 0.0F) : *low;
    return {(*high - offset) / (span_ + stretch), offset};
  }

  /// Of some such lines, each then fitted by least squares to the levels that it gives.
  Line best_line() const {
    const Line plain = spanning(0);
    const float reach = format_.has_offsets() ? span_ : static_cast<float>(-least_);
    Line best = plain;
    double least_error = error_of(plain);
    for (int step = -12; step <= 8; ++step) {
      const Line line{plain.scale / (1 + static_cast<float>(step) * 0.12F / std::min(reach, 24.0F)),
                      plain.offset};
      double error = 0;
      const Line fitted = refitted(line, error);
      if (error < least_error) {
        least_error = error;
        best = fitted;
      }
    }
    double unused = 0;
    return refitted(best, unused);
  }

  double error_of(Line line) const { return sums_on(line).errors; }

  void encode(Line line, std::uint8_t* codes) const {
    const float inverse = inverse_of(line);
    for (int i = 0; i < format_.group; ++i)
      codes[i] = static_cast<std::uint8_t>(level_of(values_[i] - line.offset, inverse) +
                                           format_.codes.zero);
  }

 private:
  /// Over the values, of their levels q and of what is left of them, r.
  struct Sums {
    double q = 0;
    double qq = 0;
    double r = 0;
    double qr = 0;
    double errors = 0;
  };

  bool subtracts() const { return format_.scales.bits() > 0; }
  static float inverse_of(Line line) { return std::abs(line.scale) < 1e-30F ? 0 : 1 / line.scale; }

  int level_of(float value, float inverse) const {
    const float above = value * inverse - static_cast<float>(least_);
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is not negative
    return least_ + static_cast<int>(std::min(std::max(above, 0.0F), span_) + 0.5F);
  }

  /// In lanes, which compilers turn into vectors.
  Sums sums_on(Line line) const {
    constexpr int lanes = 4;
    const float inverse = inverse_of(line);
    float parts[5][lanes] = {};
    for (int first = 0; first < format_.group; first += lanes) {
      for (int i = 0; i < lanes; ++i) {
        const float value = values_[first + i] - line.offset;
        const auto level = static_cast<float>(level_of(value, inverse));
        const float rest = value - level * line.scale;
        parts[0][i] += level;
        parts[1][i] += level * level;
        parts[2][i] += rest;
        parts[3][i] += level * rest;
        parts[4][i] += rest * rest;
      }
    }
    const auto total = [&](int i) {
      return double{parts[i][0] + parts[i][1] + parts[i][2] + parts[i][3]};
    };
    return {total(0), total(1), total(2), total(3), total(4)};
  }

  Line refitted(Line line, double& error) const {
    const Sums s = sums_on(line);
    const double count = format_.group;
    const double determinant = count * s.qq - s.q * s.q;
    double shift =
        format_.has_offsets() && determinant > 0 ? (s.qq * s.r - s.q * s.qr) / determinant : 0;
    if (subtracts()) shift = std::min<double>(shift, -line.offset);
    const double tilt = s.qq > 0 ? (s.qr - shift * s.q) / s.qq : 0;
    error = s.errors - 2 * shift * s.r + count * shift * shift - tilt * tilt * s.qq;
    return {static_cast<float>(line.scale + tilt), static_cast<float>(line.offset + shift)};
  }

  const QuantizedFormat& format_;
  const float* values_;
  int least_;
  float span_;
};

inline half checked_factor(const QuantizedFormat& format, float value) {
  if (!is_finite(half(value))) refuse("quantize", "a weight is too large for ", format.name);
  return value;
}

/// With one group, whose line is the factors themselves.
inline void fit_plain_block(const QuantizedFormat& format, const float* values, Block& block) {
  const GroupFit fit(format, values);
  const auto rounded = [&](GroupFit::Line line) {
    return GroupFit::Line{checked_factor(format, line.scale), checked_factor(format, line.offset)};
  };
  const GroupFit::Line plain = rounded(fit.spanning(0));
  const GroupFit::Line searched = rounded(fit.best_line());
  const GroupFit::Line best = fit.error_of(searched) < fit.error_of(plain) ? searched : plain;
  block.factors[0] = best.scale;
  block.factors[1] = best.offset;
  fit.encode(best, block.codes);
}

/// The factors follow from the groups' most extreme lines. Each group then tries the integers
/// around its own.
inline void fit_scaled_block(const QuantizedFormat& format, const float* values, Block& block) {
  const Integers& scales = format.scales;
  const Index groups = format.groups();
  GroupFit::Line lines[16];
  GroupFit::Line extreme;
  for (Index group = 0; group < groups; ++group) {
    lines[group] = GroupFit(format, values + group * format.group).best_line();
    if (std::abs(lines[group].scale) > std::abs(extreme.scale)) extreme.scale = lines[group].scale;
    extreme.offset = std::min(extreme.offset, lines[group].offset);
  }
  const auto furthest = static_cast<float>(scales.least() < 0 ? scales.least() : scales.most());
  const float factor = block.factors[0] = checked_factor(format, extreme.scale / furthest);
  const float lowering = block.factors[1] = checked_factor(format, -extreme.offset / furthest);
  const auto nearest_multiple = [&](float value, float unit, int step) {
    const float ratio = unit == 0 ? 0 : std::round(value / unit) + static_cast<float>(step);
    return static_cast<int>(
        std::clamp(ratio, static_cast<float>(scales.least()), static_cast<float>(scales.most())));
  };
  for (Index group = 0; group < groups; ++group) {
    const GroupFit fit(format, values + group * format.group);
    GroupFit::Line best;
    double least_error = -1;
    for (int trial = 0; trial < (format.has_offsets() ? 9 : 3); ++trial) {
      const int scale = nearest_multiple(lines[group].scale, factor, trial % 3 - 1);
      const int offset = nearest_multiple(-lines[group].offset, lowering, trial / 3 - 1);
      const GroupFit::Line line{factor * static_cast<float>(scale),
                                -lowering * static_cast<float>(offset)};
      const double error = fit.error_of(line);
      if (least_error >= 0 && error >= least_error) continue;
      least_error = error;
      best = line;
      block.scales[group] = static_cast<std::uint8_t>(scale + scales.zero);
      block.scales[groups + group] = static_cast<std::uint8_t>(offset);
    }
    fit.encode(best, block.codes + group * format.group);
  }
}

inline void fit_block(const QuantizedFormat& format, const float* values, Block& block) {
  for (int i = 0; i < format.values; ++i) {
    if (!is_finite(values[i])) refuse("quantize", "a weight is ", values[i]);
    if (std::abs(values[i]) > 1e12F) refuse("quantize", "a weight is too large for ", format.name);
  }
  (format.scales.bits() == 0 ? fit_plain_block : fit_scaled_block)(format, values, block);
}

}  // namespace quoin::detail::cpu
