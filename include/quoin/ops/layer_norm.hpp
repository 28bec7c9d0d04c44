// layer_norm and group_norm: (x - mean) / sqrt(variance + epsilon) * weight + bias.
#pragma once

#include "quoin/ops/rows.hpp"
#include "quoin/ops/standardize.hpp"

namespace quoin {
namespace detail {

/// The weight and the bias, as far as they are given, must broadcast to `shape`.
QUOIN_PREBUILT void check_standardizing(const Step& step, const Shape& shape, double epsilon) {
  check_epsilon(step.operation, epsilon);
  check_like_input(step.operation, step.out(), step.input(0));
  for (const View& factor : step.inputs().subspan(1)) {
    const char* const name = &factor == &step.input(1) ? "weight" : "bias";
    check_input(step.operation, step.out(), name, factor);
    if (!broadcasts_to(factor.layout, shape))
      refuse(step.operation, name, ", ", factor.shape(), ", does not broadcast to ", shape);
  }
}

/// Returns whether a kernel took it: that for rows, or one of the backend's choice.
QUOIN_PREBUILT bool try_standardize(const Step& step, const StandardizeProblem& p) {
  std::optional<RowProblem> rows = row_problem(RowOperation::layer_norm, p.out, p.x, p.first,
                                               p.x.layout.rank(), p.weight, p.bias);
  if (!rows) return step.engine.try_submit(p, step, p.x.type);
  rows->epsilon = p.epsilon;
  step.engine.submit(*rows, step, p.x.type);
  return true;
}

/// Inputs: x, and maybe a weight and then a bias.
struct Standardizing : LikeInput {
  static constexpr Signature signature{Domain::real};
  template <class Out, class T, class...>
  using Needs = Types<Runs<RowProblem, T>, Offers<StandardizeProblem, T>, Formulas<T>>;
};

struct LayerNorm : Standardizing {
  static constexpr NameId id = id_of("layer_norm");
  using Options = LayerNormOptions;

  static void run(const Step& step, const Options& options);
};

QUOIN_PREBUILT void LayerNorm::run(const Step& step, const Options& options) {
  const View& x = step.input(0);
  const int first = resolve_axis(step.operation, options.axis, x.layout.rank());
  check_standardizing(step, std::span(x.shape().begin() + first, x.shape().end()), options.epsilon);
  const StandardizeProblem problem{
      step.out(), x, first, step.optional_input(1), step.optional_input(2), options.epsilon};
  if (!step.is_idle() && !try_standardize(step, problem)) standardize_by_rows(step, problem);
}

/// A layer_norm of [batch, groups, channels, ...], from the channels on.
struct GroupNorm : Standardizing {
  static constexpr NameId id = id_of("group_norm");

  struct Options {
    Index groups;
    double epsilon;

    bool operator==(const Options&) const = default;
  };

  static void run(const Step& step, const Options& options);
};

QUOIN_PREBUILT void GroupNorm::run(const Step& step, const Options& options) {
  const View &out = step.out(), &x = step.input(0);
  const Index groups = options.groups;
  if (x.layout.rank() < 2 || x.layout.rank() == max_rank)
    refuse(step.operation, "x is ", x.shape(),
           ", but must be [batch, channels] and up to five more axes");
  if (groups < 1 || x.shape()[1] % groups != 0)
    refuse(step.operation, "the channels of ", x.shape(), " do not divide into ", groups,
           " groups");
  check_standardizing(step, {x.shape()[1]}, options.epsilon);
  if (step.is_idle()) return;

  Shape shape{x.shape()[0], groups, x.shape()[1] / groups};
  for (int axis = 2; axis < x.layout.rank(); ++axis) shape.push_back(x.shape()[axis]);
  const auto by_channel = [&](const View& factor) {
    const Index stride = factor.layout.stride_from_end(0);
    Layout layout{{groups, shape[2]}, {shape[2] * stride, stride}, factor.layout.offset};
    while (layout.rank() + 1 < shape.rank()) layout = unsqueezed(layout, -1);
    return layout;
  };
  const bool is_affine = step.inputs().size() > 1;
  const View &weight = is_affine ? step.input(1) : x, &bias = is_affine ? step.input(2) : x;
  const Layout layouts[] = {reshaped(out.layout, shape), reshaped(x.layout, shape),
                            by_channel(weight), by_channel(bias)};
  const View factors[] = {weight.with(layouts[2]), bias.with(layouts[3])};
  const StandardizeProblem problem{out.with(layouts[0]),
                                   x.with(layouts[1]),
                                   2,
                                   is_affine ? factors : nullptr,
                                   is_affine ? factors + 1 : nullptr,
                                   options.epsilon};
  const Index pixels = x.layout.size() / x.shape()[0] / x.shape()[1];
  const bool has_channels_last = x.layout.stride(1) == 1 && pixels >= 16;
  if (try_standardize(step, problem)) return;
  has_channels_last ? standardize_by_channels(step, problem) : standardize_by_rows(step, problem);
}

}  // namespace detail

// In each `_into` form, `out` may be `x`.

QUOIN_UNARY_OPERATION(layer_norm, LayerNorm, LayerNormOptions)
QUOIN_BINARY_OPERATION(layer_norm, LayerNorm, LayerNormOptions, x, weight)
/// The weight and the bias broadcast to the axes of the mean.
QUOIN_TERNARY_OPERATION(layer_norm, LayerNorm, LayerNormOptions, x, weight, bias)

template <detail::Strided X>
auto group_norm(const X& x, std::int64_t groups, const GroupNormOptions& options = {}) {
  return detail::apply<detail::GroupNorm>("group_norm", {groups, options.epsilon}, x);
}

/// x is [batch, channels, ...]. The weight and the bias have a value for each channel.
template <detail::Strided X, detail::Strided W, detail::Strided B>
auto group_norm(const X& x, std::int64_t groups, const W& weight, const B& bias,
                const GroupNormOptions& options = {}) {
  return detail::apply<detail::GroupNorm>("group_norm", {groups, options.epsilon}, x, weight, bias);
}

template <detail::Strided Out, detail::Strided X>
void group_norm_into(const Out& out, const X& x, std::int64_t groups,
                     const GroupNormOptions& options = {}) {
  detail::apply_into<detail::GroupNorm>("group_norm_into", {groups, options.epsilon}, out, x);
}

template <detail::Strided Out, detail::Strided X, detail::Strided W, detail::Strided B>
void group_norm_into(const Out& out, const X& x, std::int64_t groups, const W& weight,
                     const B& bias, const GroupNormOptions& options = {}) {
  detail::apply_into<detail::GroupNorm>("group_norm_into", {groups, options.epsilon}, out, x,
                                        weight, bias);
}

}  // namespace quoin
