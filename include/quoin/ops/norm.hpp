// l2norm and l2_normalize.
#pragma once

#include <cmath>

#include "quoin/ops/requirements.hpp"
#include "quoin/problems/norm.hpp"

namespace quoin {
namespace detail {

/// A bit for each axis that a norm runs over.
using AxisMask = unsigned;

inline AxisMask reduced_axes(const char* operation, const Shape& shape, const Shape& axes) {
  if (axes.empty()) return (1U << shape.rank()) - 1;
  AxisMask mask = 0;
  for (const Index axis : axes) {
    const AxisMask bit = 1U << resolve_axis(operation, axis, shape.rank());
    if ((mask & bit) != 0) refuse(operation, "axes ", axes, " name an axis of ", shape, " twice");
    mask |= bit;
  }
  return mask;
}

QUOIN_PREBUILT Shape norm_shape(const char* operation, const Shape& shape,
                                const NormOptions& options) {
  const AxisMask mask = reduced_axes(operation, shape, options.axes);
  Shape result;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if ((mask >> axis & 1U) == 0) {
      result.push_back(shape[axis]);
    } else if (options.keep_dims) {
      result.push_back(1);
    }
  }
  return result;
}

/// Complex operands are restated as real ones with one more reduced axis, of extent 2.
QUOIN_PREBUILT NormProblem norm_problem(const View& out, const View& x, AxisMask mask,
                                        ElementType part_type) {
  const Index x_parts = bytes_of(x.type) / bytes_of(part_type);
  const Index out_parts = out.type == x.type ? x_parts : 1;
  const bool keeps_axes = out.layout.rank() == x.layout.rank();
  NormProblem problem;
  problem.x = {x.memory, x.layout.offset * x_parts, part_type};
  problem.out = {out.memory, out.layout.offset * out_parts, out_parts == 2 ? part_type : out.type};
  for (int axis = 0, out_axis = 0; axis < x.layout.rank(); ++axis) {
    const bool reduced = (mask >> axis & 1U) != 0;
    Index out_stride = 0;
    if (keeps_axes || !reduced) {
      out_stride = out.layout.extent(out_axis) == 1 ? 0 : out.layout.stride(out_axis);
      ++out_axis;
    }
    (reduced ? problem.reduced : problem.kept)
        .add(x.layout.extent(axis), {out_stride * out_parts, x.layout.stride(axis) * x_parts});
  }
  problem.reduced.add(x_parts, {out_parts - 1, 1});
  problem.kept = problem.kept.in_memory_order_of(NormProblem::of_x);
  problem.reduced = problem.reduced.in_memory_order_of(NormProblem::of_x);
  return problem;
}

struct L2Norm {
  static constexpr NameId id = id_of("l2norm");
  using Options = NormOptions;
  static constexpr Signature signature{Domain::real_or_complex, {Gives::wide_part}};
  template <class Out, class T>
  using Needs = Runs<NormProblem, RealPart<T>>;

  static Layout result(const char* called, const Options& options, std::span<const View> in) {
    return dense_layout(called, norm_shape(called, in[0].shape(), options));
  }
  static void run(const Step& step, const Options& options);
};

QUOIN_PREBUILT void L2Norm::run(const Step& step, const Options& options) {
  const View &out = step.out(), &x = step.input(0);
  check_result_shape(step.operation, out, norm_shape(step.operation, x.shape(), options));
  check_output(step.operation, out);
  check_input(step.operation, out, "x", x);
  if (step.is_idle()) return;
  const AxisMask mask = reduced_axes(step.operation, x.shape(), options.axes);
  step.engine.submit(norm_problem(out, x, mask, part_of(x.type)), step, part_of(x.type));
}

struct L2Normalize : LikeInput {
  static constexpr NameId id = id_of("l2_normalize");
  using Options = NormalizeOptions;
  static constexpr Signature signature{Domain::real_or_complex};
  template <class Out, class T>
  using Needs = Runs<NormProblem, RealPart<T>>;

  static void run(const Step& step, const Options& options);
};

QUOIN_PREBUILT void L2Normalize::run(const Step& step, const Options& options) {
  const View &out = step.out(), &x = step.input(0);
  const AxisMask mask = 1U << resolve_axis(step.operation, options.axis, x.layout.rank());
  check_epsilon(step.operation, options.epsilon);
  check_like_input(step.operation, out, x);
  if (step.is_idle()) return;
  NormProblem problem = norm_problem(out, x, mask, part_of(x.type));
  problem.normalizes = true;
  problem.epsilon = options.epsilon;
  step.engine.submit(problem, step, part_of(x.type));
}

}  // namespace detail

/// The square root of the sum of squares over `options.axes`, free of overflow and underflow. For a
/// 16-bit `x`, `out` may be float. For a complex `x`, it is real.
QUOIN_UNARY_OPERATION(l2norm, L2Norm, NormOptions)

/// x / max(norm, epsilon) along `options.axis`. `out` may be `x`.
QUOIN_UNARY_OPERATION(l2_normalize, L2Normalize, NormalizeOptions)

template <class T, class Backend>
Tensor<detail::RealPart<T>, Backend> Tensor<T, Backend>::l2norm(const NormOptions& options) const {
  return quoin::l2norm(*this, options);
}

}  // namespace quoin
