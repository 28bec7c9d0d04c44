// Checks the arguments of linear and routed_linear, and states their problem.
#pragma once

#include <optional>

#include "quoin/core/function_ref.hpp"
#include "quoin/ops/gemm_problem.hpp"
#include "quoin/problems/linear.hpp"
#include "quoin/problems/packing.hpp"

namespace quoin::detail {

/// A weight of any kind.
struct LinearWeight {
  View storage;
  Layout layout;  ///< [out, in], or [experts, out, in]. Strides that cannot describe it are 0.
  PanelLayout panels = {};
};

QUOIN_PREBUILT LinearWeight linear_weight(const View& weight) {
  const Packing* const packing = weight.packing;
  if (packing == nullptr) return {weight, weight.layout};
  if (packing->is_quantized()) return {weight, packing->layout, packing->panels};
  if (packing->layout.rank() != 2 || packing->side != Side::right)
    refuse("linear", "a packed weight must be pack_rhs(weight.transpose(0, 1)), of one matrix");
  return {weight, transposed(packing->layout, 0, 1)};
}

struct LinearOperands {
  const char* operation;
  const LinearWeight& weight;
  LinearOptions options;
  const View* addend = nullptr;
  const View* choices = nullptr;
  const View* norm = nullptr;
  double epsilon = 0;
};

QUOIN_PREBUILT Shape linear_shape(const LinearOperands& given, Shape x) {
  const Shape& weight = given.weight.layout.shape;
  if (given.choices == nullptr) {
    if (weight.rank() != 2 || x.rank() == 0 || x[-1] != weight[1])
      refuse(given.operation, "x is ", x, " and weight is ", weight,
             ", but they must be [..., in] and [out, in]");
  } else {
    const Shape& choices = given.choices->shape();
    if (weight.rank() != 3 || choices.rank() != 2 ||
        (x != Shape{choices[0], weight[2]} && x != Shape{choices[0], choices[1], weight[2]}))
      refuse(
          given.operation, "x is ", x, ", the experts are ", weight, " and the choices are ",
          choices,
          ", but they must be [tokens, in] or [tokens, k, in], [experts, out, in] and [tokens, k]");
    if (weight[0] == 0 && given.choices->layout.size() > 0)
      refuse(given.operation, "there is no expert to choose");
    x = {choices[0], choices[1], 0};
  }
  if (given.options.gated && weight[-2] % 2 != 0)
    refuse(given.operation, "a gated weight has an even count of rows, but this is ", weight);
  x[-1] = weight[-2] / (given.options.gated ? 2 : 1);
  return x;
}

/// The result's shape before its gates are applied, to which the addend broadcasts.
inline Shape ungated_shape(const LinearOperands& given, Shape result) {
  result[-1] = given.weight.layout.shape[-2];
  return result;
}

QUOIN_PREBUILT void check_linear(const LinearOperands& given, const View& out, const View& x) {
  const char* const operation = given.operation;
  check_gemm_options(operation, x.type,
                     {.activation = given.options.activation, .precision = given.options.precision},
                     false);
  check_result_shape(operation, out, linear_shape(given, x.shape()));
  check_output(operation, out);
  check_input(operation, out, "x", x);
  check_input(operation, out, "weight", given.weight.storage);
  if (given.choices != nullptr) check_input(operation, out, "the choices", *given.choices);
  if (given.norm != nullptr) check_input(operation, out, "the norm's weight", *given.norm);
  if (given.addend == nullptr) return;
  if (const Shape sums = ungated_shape(given, out.shape());
      !broadcasts_to(given.addend->layout, sums))
    refuse(operation, "bias, ", given.addend->shape(), ", does not broadcast to the result, ",
           sums);
  check_input(operation, out, "bias", *given.addend,
              given.options.gated ? InPlace::refused : InPlace::allowed);
}

/// Gives nothing unless the operands lie as LinearProblem needs.
QUOIN_PREBUILT std::optional<LinearProblem> linear_problem(const LinearOperands& given,
                                                           const View& out, const View& x) {
  bool suits = true;
  const auto matrix_of = [&](const View& view, const Layout& whole) {
    Loop<1> rows{Loop<1>::Uncleared{}};
    for (int back = whole.rank() - 1; back > 0; --back)
      rows.add(whole.extent_from_end(back), {view.layout.stride_from_end(back)});
    suits = suits && rows.rank() <= 1;
    return Matrix{view.origin(), rows.innermost().strides[0], view.layout.stride_from_end(0)};
  };
  const auto vectors_of = [&](const View& view) {
    const Matrix matrix = matrix_of(view, view.layout);
    suits = suits && (matrix.column_stride == 1 || x.shape()[-1] <= 1) &&
            (matrix.origin.offset | matrix.row_stride) * bytes_of(view.type) % 16 == 0;
    return matrix;
  };
  const Layout& weight = given.weight.layout;
  LinearProblem p{.m = out.layout.size() / out.shape()[-1],
                  .n = out.shape()[-1],
                  .k = x.shape()[-1],
                  .out = matrix_of(out, out.layout),
                  .x = vectors_of(x),
                  .weight = {given.weight.storage.origin(), weight.stride_from_end(1),
                             weight.stride_from_end(0)},
                  .panels = given.weight.panels,
                  .options = given.options,
                  .epsilon = given.epsilon};
  if (given.addend != nullptr) p.addend = matrix_of(*given.addend, out.layout);
  if (given.norm != nullptr) {
    p.norm = vectors_of(*given.norm).origin;
    suits = suits && p.k > 0;
  }
  if (given.choices != nullptr) {
    p.choices = given.choices->origin();
    p.experts = weight.extent(0);
    p.expert_stride = weight.stride_from_end(2);
    p.repeats = x.layout.rank() == 2 ? out.shape()[1] : 1;
  }
  return suits ? std::optional(p) : std::nullopt;
}

/// Hands the problem to `run`, if the operands lie as it needs.
QUOIN_PREBUILT bool with_linear_problem(const LinearOperands& given, const View& out, const View& x,
                                        FunctionRef<bool(const LinearProblem&, const Call&)> run) {
  const std::optional<LinearProblem> problem = linear_problem(given, out, x);
  const auto or_x = [&](const View* view) { return view != nullptr ? *view : x; };
  const View operands[] = {
      out, x, given.weight.storage, or_x(given.addend), or_x(given.choices), or_x(given.norm)};
  return problem && run(*problem, Call{given.operation, operands});
}

QUOIN_PREBUILT bool try_linear(const Step& step, const LinearOperands& given, const View& out,
                               const View& x) {
  return is_real(x.type) && step.engine.is_offered<LinearProblem>(x.type) &&
         with_linear_problem(given, out, x, [&](const LinearProblem& problem, const Call& call) {
           return step.engine.try_submit(problem, call, x.type);
         });
}

/// A copy whose rows each start on 16 bytes.
QUOIN_PREBUILT Operand with_aligned_rows(const Step& step, const View& x) {
  Shape shape = x.shape();
  shape[-1] = round_up(std::max<Index>(shape[-1], 1), 8);
  const Operand copy = Operand(step, x.type, shape).slice(-1, 0, x.shape()[-1]);
  copy.copy_from(x);
  return copy;
}

}  // namespace quoin::detail
