// rms_norm, softmax, log_softmax, argmax and argmin: the operations that reduce each row.
#pragma once

#include "quoin/ops/norm.hpp"
#include "quoin/problems/rows.hpp"

namespace quoin {
namespace detail {

/// Inputs: x, and maybe a weight.
struct RmsNorm : LikeInput {
  static constexpr NameId id = id_of("rms_norm");
  using Options = RmsNormOptions;
  static constexpr Signature signature{Domain::real};
  template <class Out, class T, class...>
  using Needs = Types<Runs<RowProblem, T>, Moves<T>>;

  static void run(const Step& step, const Options& options);
};

QUOIN_PREBUILT void RmsNorm::run(const Step& step, const Options& options) {
  const char* const operation = step.operation;
  const View &out = step.out(), &x = step.input(0);
  const View* const weight = step.optional_input(1);
  const int first = resolve_axis(operation, options.axis, x.layout.rank());
  const Shape row_shape = std::span(x.shape().begin() + first, x.shape().end());
  check_epsilon(operation, options.epsilon);
  check_like_input(operation, out, x);
  if (weight != nullptr) check_input(operation, out, "weight", *weight);
  if (weight != nullptr && !broadcasts_to(weight->layout, row_shape))
    refuse(operation, "weight, ", weight->shape(), ", does not broadcast to ", row_shape);
  if (step.is_idle()) return;
  if (auto problem = row_problem(RowOperation::rms_norm, out, x, first, x.layout.rank(), weight)) {
    problem->epsilon = options.epsilon;
    return step.engine.submit(*problem, step, x.type);
  }
  const Operand dense = Operand(step, x).clone();
  weight == nullptr ? step.run<RmsNorm>(options, dense, dense)
                    : step.run<RmsNorm>(options, dense, dense,
                                        Operand(step, *weight).broadcast_to(row_shape).clone());
  copy_elements(operation, step.engine, out, dense);
}

QUOIN_PREBUILT void run_softmax(const Step& step, RowOperation which, Index given_axis) {
  const View &out = step.out(), &x = step.input(0);
  const int axis = resolve_axis(step.operation, given_axis, x.layout.rank());
  check_like_input(step.operation, out, x);
  if (!step.is_idle())
    step.engine.submit(*row_problem(which, out, x, axis, axis + 1), step, x.type);
}

template <RowOperation Which>
struct SoftmaxOf : LikeInput {
  static constexpr NameId id = id_of(Which == RowOperation::softmax ? "softmax" : "log_softmax");
  using Options = SoftmaxOptions;
  static constexpr Signature signature{Domain::real};
  template <class Out, class T>
  using Needs = Runs<RowProblem, T>;

  static void run(const Step& step, const Options& options) {
    run_softmax(step, Which, options.axis);
  }
};
using Softmax = SoftmaxOf<RowOperation::softmax>;
using LogSoftmax = SoftmaxOf<RowOperation::log_softmax>;

QUOIN_PREBUILT void find_extreme(const Step& step, RowOperation which,
                                 const ArgmaxOptions& options) {
  const char* const operation = step.operation;
  const View &out = step.out(), &x = step.input(0);
  const int axis = resolve_axis(operation, options.axis, x.layout.rank());
  if (x.shape()[axis] == 0)
    refuse(operation, "axis ", options.axis, " of ", x.shape(), " is empty");
  check_result_shape(operation, out, norm_shape(operation, x.shape(), {{axis}, options.keep_dims}));
  check_output(operation, out);
  check_input(operation, out, "x", x);
  if (step.is_idle()) return;
  const Layout kept = options.keep_dims ? out.layout : unsqueezed(out.layout, axis);
  step.engine.submit(*row_problem(which, out.with(kept), x, axis, axis + 1), step, x.type);
}

template <RowOperation Which>
struct PlaceOf {
  static constexpr NameId id = id_of(Which == RowOperation::argmax ? "argmax" : "argmin");
  using Options = ArgmaxOptions;
  static constexpr Signature signature{Domain::real, {Gives::index}};
  template <class Out, class T>
  using Needs = Runs<RowProblem, T>;

  static Layout result(const char* called, const Options& options, std::span<const View> in) {
    return L2Norm::result(called, {{options.axis}, options.keep_dims}, in);
  }
  static void run(const Step& step, const Options& options) { find_extreme(step, Which, options); }
};
using Argmax = PlaceOf<RowOperation::argmax>;
using Argmin = PlaceOf<RowOperation::argmin>;

}  // namespace detail

/// x / sqrt(mean(x^2) + epsilon), free of overflow and underflow. `out` may be `x`.
QUOIN_UNARY_OPERATION(rms_norm, RmsNorm, RmsNormOptions)
/// The same, times a `weight` that broadcasts to the axes of the mean.
QUOIN_BINARY_OPERATION(rms_norm, RmsNorm, RmsNormOptions, x, weight)

/// For these two, `out` may be `x`.
QUOIN_UNARY_OPERATION(softmax, Softmax, SoftmaxOptions)
QUOIN_UNARY_OPERATION(log_softmax, LogSoftmax, SoftmaxOptions)

/// The index of the first largest element along the axis. A NaN counts as the largest.
QUOIN_UNARY_OPERATION(argmax, Argmax, ArgmaxOptions)
/// The index of the first smallest element along the axis. A NaN counts as the smallest.
QUOIN_UNARY_OPERATION(argmin, Argmin, ArgmaxOptions)

}  // namespace quoin
