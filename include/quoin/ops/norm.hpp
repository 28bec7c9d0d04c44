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

template <class Out, class T, class Backend>
QUOIN_NOINLINE void run_l2norm(const char* operation, const Tensor<Out, Backend>& out,
                               const Tensor<T, Backend>& x, const NormOptions& options) {
  check_output(operation, view_of(out));
  check_input(operation, view_of(out), "x", view_of(x));
  const AxisMask mask = reduced_axes(operation, x.shape(), options.axes);
  submit_call(operation, out.backend(),
              norm_problem(view_of(out), view_of(x), mask, element_type_of<RealPart<T>>()),
              Types<RealPart<T>>{}, view_of(out), view_of(x));
}

template <class T, class Backend>
QUOIN_NOINLINE void run_l2_normalize(const char* operation, const Tensor<Plain<T>, Backend>& out,
                                     const Tensor<T, Backend>& x, const NormalizeOptions& options) {
  const AxisMask mask = 1U << resolve_axis(operation, options.axis, x.rank());
  check_epsilon(operation, options.epsilon);
  check_like_input(operation, view_of(out), view_of(x));
  NormProblem problem =
      norm_problem(view_of(out), view_of(x), mask, element_type_of<RealPart<T>>());
  problem.normalizes = true;
  problem.epsilon = options.epsilon;
  submit_call(operation, out.backend(), problem, Types<RealPart<T>>{}, view_of(out), view_of(x));
}

}  // namespace detail

/// For a 16-bit `x`, `out` may be float. For a complex `x`, it is real.
template <class Out, class Backend, class T, class BackendX>
void l2norm_into(const Tensor<Out, Backend>& out, const Tensor<T, BackendX>& x,
                 const NormOptions& options = {}) {
  using namespace detail;
  if constexpr (one_backend<Backend, BackendX>() && real_or_complex_elements<T>() &&
                writable<Out>() && same_or_wide<RealPart<T>, Out>()) {
    check_result_shape("l2norm_into", view_of(out), norm_shape("l2norm_into", x.shape(), options));
    run_l2norm("l2norm_into", out, x, options);
  }
}

/// The square root of the sum of squares over `options.axes`, free of overflow and underflow.
template <class T, class Backend>
Tensor<detail::RealPart<T>, Backend> l2norm(const Tensor<T, Backend>& x,
                                            const NormOptions& options = {}) {
  using namespace detail;
  auto out = allocate<RealPart<T>>("l2norm", norm_shape("l2norm", x.shape(), options), x.backend());
  if constexpr (real_or_complex_elements<T>()) run_l2norm("l2norm", out, x, options);
  return out;
}

/// `out` may be `x`.
template <class Out, class Backend, class T, class BackendX>
void l2_normalize_into(const Tensor<Out, Backend>& out, const Tensor<T, BackendX>& x,
                       const NormalizeOptions& options = {}) {
  using namespace detail;
  if constexpr (one_backend<Backend, BackendX>() && real_or_complex_elements<T>() &&
                writable<Out>() && one_element_type<T, Out>()) {
    run_l2_normalize("l2_normalize_into", out, x, options);
  }
}

/// x / max(norm, epsilon) along `options.axis`.
template <class T, class Backend>
Tensor<detail::Plain<T>, Backend> l2_normalize(const Tensor<T, Backend>& x,
                                               const NormalizeOptions& options = {}) {
  using namespace detail;
  auto out = allocate<Plain<T>>("l2_normalize", x.shape(), x.backend());
  if constexpr (real_or_complex_elements<T>()) run_l2_normalize("l2_normalize", out, x, options);
  return out;
}

template <class T, class Backend>
Tensor<detail::RealPart<T>, Backend> Tensor<T, Backend>::l2norm(const NormOptions& options) const {
  return quoin::l2norm(*this, options);
}

}  // namespace quoin
