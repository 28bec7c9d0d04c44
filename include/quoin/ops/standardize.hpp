// A layer_norm in formulas, which take any shape and any view, but read x twice.
#pragma once

#include "quoin/ops/reduce.hpp"
#include "quoin/problems/rows.hpp"

namespace quoin::detail {

/// What the last pass multiplies x by, so that its deviations and the factor that divides them both
/// stay in range.
inline constexpr double headroom = 0.125;

/// 1 / sqrt(variance + epsilon) / headroom, for the variance of values that `growth` restores.
QUOIN_PREBUILT Quantity standard_factor(Quantity variance, Quantity growth, double epsilon,
                                        ElementType type) {
  const double least = wide_of(type) == ElementType::float32 ? std::numeric_limits<float>::min()
                                                             : std::numeric_limits<double>::min();
  // A shrunk epsilon must still keep a row of equal values at zero.
  const double shrunk = std::max(epsilon * shrink_of(type) * shrink_of(type), least);
  const Quantity is_shrunk = 1 < growth;
  const Quantity floored = maximum(variance, 0);
  const Quantity root = (floored + where(is_shrunk, shrunk, epsilon)).then(Op::rsqrt);
  const Quantity factor = root * where(is_shrunk, shrink_of(type) / headroom, 1 / headroom);
  return where(variance.then(Op::isinf), not_a_number, factor);
}

/// Over the axes from `first`. The mean of an eighth is near enough for the variance to lose three
/// bits at most.
QUOIN_PREBUILT Moments moments_from(const Step& step, const View& x, int first) {
  Shape axes;
  int longest = first;
  for (int axis = first; axis < x.layout.rank(); ++axis) {
    axes.push_back(axis);
    if (x.shape()[axis] > x.shape()[longest]) longest = axis;
  }
  const Layout sample = sliced(x.layout, longest, 0, ceil_div(x.shape()[longest], 8), 1);
  return moments_of(step, x, x.with(sample), axes);
}

QUOIN_PREBUILT void standardize_by_rows(const Step& step, const StandardizeProblem& p) {
  const ElementType type = p.x.type;
  const Moments moments = moments_from(step, p.x, p.first);
  const std::initializer_list<View> three{moments.rough, moments.offset, moments.squares};
  evaluate(step, wide_of(type), three, three, [&](const Quantities& in) -> Quantities {
    const Quantity rough = in[0], offset = in[1], squares = in[2];
    const Quantity growth = growth_of(squares, type);
    const Quantity size = squares.then(Op::abs);
    return {rough * headroom, offset * (growth * headroom),
            standard_factor(size - offset * offset, growth, p.epsilon, type)};
  });
  const View inputs[] = {p.x,
                         moments.rough,
                         moments.offset,
                         moments.squares,
                         p.weight != nullptr ? *p.weight : p.x,
                         p.bias != nullptr ? *p.bias : p.x};
  const std::size_t count = p.bias != nullptr ? 6 : p.weight != nullptr ? 5 : 4;
  evaluate(step, type, {p.out}, {inputs, count}, [&](const Quantities& in) -> Quantities {
    const Quantity value = in[0], rough = in[1], offset = in[2], factor = in[3];
    Quantity result = (value * headroom - rough - offset) * factor;
    if (p.weight != nullptr) result = result * in[4];
    return {p.bias != nullptr ? result + in[5] : result};
  });
}

/// The variance of each group, from the moments of its channels, and half the distance from the
/// first channel's rough mean to the group's mean, which cannot overflow.
QUOIN_PREBUILT std::array<Operand, 2> group_moments(const Step& step, const Moments& channels,
                                                    ElementType type) {
  const Operand first = channels.rough.slice(2, 0, 1);
  const Operand variance(step, wide_of(type), first.shape());
  const Operand centre(step, wide_of(type), first.shape());
  evaluate(
      step, wide_of(type), {centre}, {channels.rough, channels.offset, channels.squares, first},
      [&](const Quantities& in) -> Quantities {
        const Quantity rough = in[0] * 0.5, offset = in[1], squares = in[2], base = in[3] * 0.5;
        const Quantity distance = rough - base;
        return {distance + offset * (growth_of(squares, type) * 0.5)};
      },
      folding_of(Reduction::mean, {{2}, true}));
  // Only a shrunk variance may be negative, so it may not be zero.
  const double least = wide_of(type) == ElementType::float32 ? 0x1p-103 : 0x1p-970;
  evaluate(
      step, type, {variance}, {channels.rough, channels.offset, channels.squares, first, centre},
      [&](const Quantities& in) -> Quantities {
        const Quantity unit = in[5], offset = in[1], squares = in[2];
        const Quantity rough = in[0] * unit, base = in[3] * unit, middle = in[4] * unit * 2;
        const Quantity scale = growth_of(squares, type) * unit;
        const Quantity distance = rough - base - middle;
        const Quantity within = squares.then(Op::abs) * scale * scale;
        const Quantity term = within + distance * (distance + 2 * (offset * scale));
        return {maximum(term, where(unit < 1, least, 0))};
      },
      mean_of_squares({2}));
  return {variance, centre};
}

/// For [batch, groups, channels, ...] with the channels last in memory. Every pass over x then has
/// one number for each channel, and so goes along all of a pixel's.
QUOIN_PREBUILT void standardize_by_channels(const Step& step, const StandardizeProblem& p) {
  const ElementType type = p.x.type;
  const Moments channels = moments_from(step, p.x, 3);
  const auto [variance, centre] = group_moments(step, channels, type);
  const Operand first = channels.rough.slice(2, 0, 1);
  const bool is_affine = p.weight != nullptr;
  const View inputs[] = {
      channels.rough,           first, centre, variance, is_affine ? *p.weight : p.x,
      is_affine ? *p.bias : p.x};
  const Operand &factors = channels.squares, &addends = channels.offset;  // which are spent
  evaluate(step, type, {factors, addends}, {inputs, is_affine ? 6U : 4U},
           [&](const Quantities& in) -> Quantities {
             const Quantity rough = in[0] * headroom, base = in[1] * headroom;
             const Quantity middle = in[2] * (2 * headroom), size = in[3].then(Op::abs);
             const Quantity plain = standard_factor(size, growth_of(in[3], type), p.epsilon, type);
             const Quantity factor = is_affine ? plain * in[4] : plain;
             const Quantity addend = (rough - base - middle) * factor;
             return {factor, is_affine ? addend + in[5] : addend};
           });
  evaluate(step, type, {p.out}, {p.x, channels.rough, factors, addends},
           [](const Quantities& in) -> Quantities {
             const Quantity value = in[0] * headroom, rough = in[1] * headroom;
             return {(value - rough) * in[2] + in[3]};
           });
}

}  // namespace quoin::detail
