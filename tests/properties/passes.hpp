// A random case of each operation that passes over its elements once or twice. Each gives its
// mismatch with the reference, if any.
#pragma once

#include <numeric>

#include "draw.hpp"

namespace test {

using quoin::detail::to_size;

/// The elements before an axis, along it, and after it.
inline Shape around(const Shape& shape, int64_t axis) {
  const auto* const at = shape.begin() + (axis < 0 ? axis + shape.rank() : axis);
  return {count_of(std::span(shape.begin(), at)), *at, count_of(std::span(at + 1, shape.end()))};
}

template <class T, class Backend>
std::string random_cast(Draw<Backend>& draw) {
  const auto from = [&]<class From>(From /*any*/) {
    const Values x = draw.template values<From>(draw.shape());
    return draw.template mismatch_of<T>(exactly(rounded<T>(x)), [&](const auto& out) {
      out.copy_from(draw.template operand<From>(x).template as<T>());
    });
  };
  return has_doubles(draw.backend) ? from(0.0) : from(0.0F);
}

template <class T, class Backend>
std::string random_concat(Draw<Backend>& draw) {
  Shape shape = draw.shape();
  const auto axis = static_cast<int>(draw.below(shape.rank()));
  std::vector<Values> values;
  std::vector<quoin::Tensor<T, Backend>> parts;
  for (int64_t left = draw.below(6); left >= 0; --left) {
    parts.push_back(draw.template operand<T>(values.emplace_back(draw.template values<T>(shape))));
    shape[axis] = draw.below(shape[axis] + 2);
  }
  return draw.template mismatch_of<T>(exactly(reference_concat(values, axis)),
                                      [&](const auto& out) { concat_into(out, parts, axis); });
}

template <class T, class Backend>
std::string random_gather(Draw<Backend>& draw) {
  const Values table = draw.template values<T>(draw.batch_of({draw.extent(), draw.extent()}));
  const int64_t axis = draw.axis_of(table.shape);
  const Shape sizes = around(table.shape, axis);
  const auto choices = static_cast<double>(sizes[1]);
  const Values indices = draw.template values<int64_t>({draw.below(9)}, -choices, choices);
  Values want{table.shape, {}};
  want.shape[axis] = indices.shape[0];
  for (int64_t before = 0; before < sizes[0]; ++before) {
    for (const double index : indices.at) {
      const int64_t slice = before * sizes[1] + static_cast<int64_t>(index + choices) % sizes[1];
      std::copy_n(table.at.begin() + slice * sizes[2], sizes[2], std::back_inserter(want.at));
    }
  }
  return draw.template mismatch_of<T>(exactly(want), [&](const auto& out) {
    gather_into(out, draw.template operand<T>(table),
                quoin::tensor<int64_t>(indices.shape, indices.at, draw.backend), {axis});
  });
}

template <class T, class Backend>
std::string random_l2norm(Draw<Backend>& draw) {
  const Values x = draw.template far_values<T>(draw.shape());
  quoin::NormOptions options{.keep_dims = draw.one_in(2)};
  for (int axis = 0; axis < x.shape.rank(); ++axis) {
    if (draw.one_in(2)) options.axes.push_back(axis);
  }
  draw.note("axes ", options.axes);
  return draw.template mismatch_of<T>(
      reference_l2norm(x, options, rounding_of<T>()),
      [&](const auto& out) { l2norm_into(out, draw.template operand<T>(x), options); });
}

template <class T, class Backend>
std::string random_l2_normalize(Draw<Backend>& draw) {
  const Values x = draw.template far_values<T>(draw.shape());
  const quoin::NormalizeOptions options{draw.axis_of(x.shape), draw.one_in(2) ? 1e-300 : 1e-3};
  draw.note("axis ", options.axis, ", epsilon ", options.epsilon);
  return draw.template mismatch_from<T>(
      x, reference_l2_normalize(x, options, rounding_of<T>()),
      [&](const auto& out, const auto& in) { l2_normalize_into(out, in, options); });
}

template <class T, class Backend>
std::string random_rms_norm(Draw<Backend>& draw) {
  const Values x = draw.template far_values<T>(draw.shape());
  const quoin::RmsNormOptions options{draw.axis_of(x.shape), draw.one_in(2) ? 0 : 1e-5};
  const Values weight = draw.template values<T>(draw.part_of({x.shape[-1]}), 0.5, 2);
  draw.note("axis ", options.axis, ", epsilon ", options.epsilon);
  return draw.template mismatch_from<T>(x, reference_rms_norm(x, weight, options, rounding_of<T>()),
                                        [&](const auto& out, const auto& in) {
                                          rms_norm_into(out, in, draw.template operand<T>(weight),
                                                        options);
                                        });
}

template <class T, class Backend>
std::string random_softmax(Draw<Backend>& draw) {
  const Values x = draw.template values<T>(draw.shape(), -40, draw.one_in(2) ? -30 : 40);
  const quoin::SoftmaxOptions options{draw.axis_of(x.shape)};
  draw.note("axis ", options.axis);
  return draw.template mismatch_from<T>(
      x, reference_softmax(x, options, rounding_of<T>()),
      [&](const auto& out, const auto& in) { softmax_into(out, in, options); });
}

template <class T, class Backend>
std::string random_argmax(Draw<Backend>& draw) {
  const Values x =
      draw.template values<std::int8_t>(draw.batch_of({draw.extent(), draw.extent()}), -60, 0);
  const int64_t axis = draw.axis_of(x.shape);
  const Shape sizes = around(x.shape, axis);
  Values want{x.shape, {}};
  want.shape[axis] = 1;
  for (int64_t row = 0; row < sizes[0] * sizes[2]; ++row) {
    const double* const first = x.at.data() + row / sizes[2] * sizes[1] * sizes[2] + row % sizes[2];
    int64_t best = 0;
    for (int64_t i = 0; i < sizes[1]; ++i)
      best = first[i * sizes[2]] > first[best * sizes[2]] ? i : best;
    want.at.push_back(static_cast<double>(best));
  }
  return mismatch(values_of(argmax(draw.template operand<T>(x), {axis, true})), exactly(want));
}

template <class T, class Backend>
std::string random_rotary(Draw<Backend>& draw) {
  const int64_t pairs = draw.extent();
  const Values x = draw.template values<T>(
      draw.batch_of({draw.extent(), 2 * pairs + (draw.one_in(3) ? draw.extent() : 0)}));
  quoin::RotaryOptions options{.base = draw.one_in(2) ? 1e4 : 5e5,
                               .dims = 2 * pairs,
                               .interleaved = draw.one_in(2),
                               .sequence_axis = draw.below(x.shape.rank() - 1)};
  Values positions = draw.template values<int64_t>({x.shape[options.sequence_axis]}, 0, 1e6);
  const bool has_positions = draw.one_in(2);
  if (!has_positions) {
    options.offset = draw.below(1000000);
    std::iota(positions.at.begin(), positions.at.end(), static_cast<double>(options.offset));
  }
  const Tables tables = reference_tables(positions, plain_frequencies(pairs, options.base));
  return draw.template mismatch_from<T>(
      x, reference_rotary(x, tables, options, rounding_of<T>()),
      [&](const auto& out, const auto& in) {
        if (!has_positions) return rotary_embedding_into(out, in, options);
        rotary_embedding_into(
            out, in, quoin::tensor<int64_t>(positions.shape, positions.at, draw.backend), options);
      });
}

template <class T, class Backend>
std::string random_elementwise(Draw<Backend>& draw) {
  using Operand = const quoin::Tensor<T, Backend>&;
  using enum quoin::Activation;
  struct Operation {
    void (*into)(Operand out, Operand a, Operand b);
    double (*exact)(double a, double b);
    double roundings;  ///< Of the result's size and of that of `a`.
  };
  constexpr Operation operations[] = {
      {[](Operand out, Operand a, Operand b) { add_into(out, a, b); },
       [](double a, double b) { return a + b; }, 0.5},
      {[](Operand out, Operand a, Operand b) { subtract_into(out, a, b); },
       [](double a, double b) { return a - b; }, 0.5},
      {[](Operand out, Operand a, Operand b) { multiply_into(out, a, b); },
       [](double a, double b) { return a * b; }, 0.5},
      {[](Operand out, Operand a, Operand b) { divide_into(out, a, b); },
       [](double a, double b) { return a / b; }, 2.5},
      {[](Operand out, Operand a, Operand b) { swiglu_into(out, a, b); },
       [](double a, double b) { return activated(a, silu) * b; }, 8},
      {[](Operand out, Operand a, Operand b) {
         fuse_into(
             out, [](auto x, auto y, auto limit) { return where(x < limit, 2 - x, y); }, a, b, 0.5);
       },
       [](double a, double b) { return a < 0.5 ? 2 - a : b; }, 0.5},
      {[](Operand out, Operand a, Operand) { gelu_into(out, a); },
       [](double a, double) { return activated(a, gelu); }, 8},
  };
  const Operation& operation = operations[draw.below(std::ssize(operations))];
  draw.note("operation ", &operation - operations);
  const Values a = draw.template values<T>(draw.shape(), -6, 6);
  const Values b = draw.template values<T>(draw.part_of(a.shape), 0.5, 2);
  Expected want{{a.shape, {}}, {}};
  for (int64_t i = 0; i < count_of(a.shape); ++i) {
    const double x = a.at[to_size(i)];
    const double value = operation.exact(x, b.at[to_size(broadcast_place(i, a.shape, b.shape))]);
    append(want, value,
           operation.roundings * rounding_of<T>().work_epsilon * (std::abs(value) + std::abs(x)),
           rounding_of<T>());
  }
  return draw.template mismatch_from<T>(a, want, [&](Operand out, Operand in) {
    operation.into(out, in, draw.template operand<T>(b));
  });
}

/// Of whole numbers, so that a sum is exact in any order.
template <class T, class Backend>
std::string random_reduction(Draw<Backend>& draw) {
  using quoin::Reduction;
  Values a = draw.template values<T>(draw.shape(), -3, 4);
  Values b = draw.template values<T>(draw.part_of(a.shape), -3, 4);
  for (Values* each : {&a, &b}) {
    for (double& value : each->at) value = std::floor(value);
  }
  const Reduction reduction = a.at.empty() || draw.one_in(2) ? Reduction::sum : Reduction::max;
  quoin::ReduceOptions options{.keep_dims = draw.one_in(2)};
  Shape kept = a.shape;
  Expected want;
  for (int axis = 0; axis < a.shape.rank(); ++axis) {
    const bool reduces = draw.one_in(2) || (options.axes.empty() && axis + 1 == a.shape.rank());
    if (reduces) options.axes.push_back(axis);
    if (reduces) kept[axis] = 1;
    if (!reduces || options.keep_dims) want.values.shape.push_back(kept[axis]);
  }
  draw.note("axes ", options.axes, ", reduction ", static_cast<int>(reduction));
  std::vector<double> totals(to_size(count_of(kept)), reduction == Reduction::sum ? 0 : -100);
  for (int64_t i = 0; i < count_of(a.shape); ++i) {
    const double term = a.at[to_size(i)] * b.at[to_size(broadcast_place(i, a.shape, b.shape))];
    double& total = totals[to_size(broadcast_place(i, a.shape, kept))];
    total = reduction == Reduction::sum ? total + term : std::max(total, term);
  }
  for (const double total : totals) append(want, total, 0, rounding_of<T>());
  return draw.template mismatch_of<T>(want, [&](const auto& out) {
    const auto first = draw.template operand<T>(a);
    fuse_reduce_into(
        out, reduction, options, [](auto x, auto y) { return x * y; }, first,
        draw.template operand<T>(b));
  });
}

}  // namespace test
