// The operation that works out a formula: checks its operands, and states its problem.
#pragma once

#include "quoin/ops/norm.hpp"
#include "quoin/problems/formula.hpp"

namespace quoin::detail {

/// The number of a value in a formula, or of each part of a complex one.
struct Term {
  static constexpr std::uint8_t absent = 255;
  std::uint8_t real = 0;
  std::uint8_t imag = absent;
  ElementType type = {};  ///< Kept only where no C++ type says it.

  bool operator==(const Term&) const = default;
};

/// What a formula's values are reduced by, if they are.
struct Folding {
  Fold fold = Fold::none;
  NormOptions over = {};
  bool averages = false;
  bool sums_squares = false;  ///< As in FormulaProblem.

  bool keeps_shape() const { return fold == Fold::none || fold == Fold::running_sum; }

  bool operator==(const Folding&) const = default;
};

/// A formula without its tensors.
struct Recipe {
  const char* name;
  Folding how;
  Term results[Formula::max_operands / 2];
  Formula formula;  ///< It has no outputs yet.

  bool operator==(const Recipe&) const = default;
};

/// The parts of a complex tensor are two operands.
constexpr int parts_of(ElementType type) { return is_complex(type) ? 2 : 1; }

inline void check_operand_count(const char* operation, int count) {
  if (count > Formula::max_operands) {
    refuse(operation, "a formula has at most ", int{Formula::max_operands},
           " tensors, counting its result, and a complex one as two");
  }
}

QUOIN_PREBUILT Shape broadcast_shape(const char* operation, std::span<const View> inputs) {
  Shape shape = inputs[0].shape();
  for (const View& view : inputs.subspan(1)) {
    if (view.shape() == shape) continue;
    const Layout before{std::exchange(shape, {}), {}, 0};
    for (int back = std::max(before.rank(), view.layout.rank()) - 1; back >= 0; --back) {
      const Index so_far = before.extent_from_end(back);
      const Index own = view.layout.extent_from_end(back);
      if (so_far != own && so_far != 1 && own != 1)
        refuse(operation, before.shape, " and ", view.shape(), " do not broadcast");
      shape.push_back(so_far == 1 ? own : so_far);
    }
  }
  return shape;
}

inline Shape folded_shape(const char* operation, const Shape& shape, const Folding& how) {
  return how.keeps_shape() ? shape : norm_shape(operation, shape, how.over);
}

/// Returns the shape that the inputs broadcast to.
QUOIN_PREBUILT Shape check_formula(const Call& call, const Recipe& recipe) {
  constexpr const char* names[] = {"the first operand", "the second operand", "the third operand",
                                   "a later operand"};
  const Folding& how = recipe.how;
  const std::span<const View> inputs = call.operands.subspan(call.outputs);
  const Shape shape = broadcast_shape(call.operation, inputs);
  int count = recipe.formula.inputs;
  for (const View& out : call.operands.first(call.outputs)) {
    how.keeps_shape()
        ? check_result_shape(call.operation, out, shape)
        : check_result_shape(call.operation, out, folded_shape(call.operation, shape, how));
    check_output(call.operation, out);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      check_input(call.operation, out, names[std::min<std::size_t>(i, 3)], inputs[i],
                  how.keeps_shape() ? InPlace::allowed : InPlace::refused);
    }
    check_operand_count(call.operation, count += parts_of(out.type));
  }
  if (how.fold == Fold::none) return shape;
  const AxisMask mask = reduced_axes(call.operation, shape, how.over.axes);
  const bool needs_a_term = !how.keeps_shape() && how.fold >= Fold::largest &&
                            call.operands[0].type != ElementType::boolean;
  for (int axis = 0; needs_a_term && axis < shape.rank(); ++axis) {
    if ((mask >> axis & 1U) != 0 && shape[axis] == 0)
      refuse(call.operation, "an axis of ", shape, " that it is taken over is empty");
  }
  return shape;
}

/// With nothing to reduce, each result is a number.
QUOIN_COLD inline void fold_nothing(FormulaProblem& p, const Folding& how) {
  Formula& formula = p.formula;
  const int neutral = how.fold == Fold::product || how.fold == Fold::smallest ? 1 : 0;
  formula.step_count = 0;
  formula.number_count = 1;
  formula.numbers[0] = is_real(formula.type)
                           ? std::bit_cast<std::int64_t>(how.averages ? not_a_number : neutral)
                           : neutral;
  std::fill_n(formula.results, formula.outputs, Formula::first_number);
  // The inputs go, so that nothing reads them.
  for (int i = 0; i < formula.outputs; ++i) {
    p.operands[i] = p.operands[formula.inputs + i];
    for (int axis = 0; axis < p.kept.rank(); ++axis)
      p.kept[axis].strides[to_size(i)] = p.kept[axis].strides[to_size(formula.inputs + i)];
  }
  formula.inputs = 0;
  p.fold = Fold::none;
  p.reduced = {};
}

/// Splits the axes of `shape` between the problem's two loops.
QUOIN_PREBUILT void add_loops(FormulaProblem& p, const Call& call, const Shape& shape,
                              const Folding& how) {
  const AxisMask mask =
      how.fold == Fold::none ? 0 : reduced_axes(call.operation, shape, how.over.axes);
  int out_back = call.operands[0].layout.rank();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool is_reduced = (mask >> axis & 1U) != 0;
    const bool is_in_result = !is_reduced || how.keeps_shape();
    if (is_in_result || how.over.keep_dims) --out_back;
    OperandLoop::Offsets strides{};
    std::size_t operand = 0;
    const auto add_stride = [&](const View& view, Index stride) {
      if (is_complex(view.type)) strides[operand++] = stride *= 2;
      strides[operand++] = stride;
    };
    for (const View& input : call.operands.subspan(call.outputs))
      add_stride(input, input.layout.stride_from_end(shape.rank() - 1 - axis));
    for (const View& out : call.operands.first(is_in_result ? call.outputs : 0))
      add_stride(out, out.layout.stride_from_end(out_back));
    (is_reduced ? p.reduced : p.kept).add(shape.begin()[axis], strides);
  }
  if (p.kept.rank() > 1)
    p.kept = p.kept.in_memory_order_of(how.fold == Fold::none ? to_size(p.formula.inputs) : 0);
  if (p.reduced.rank() > 1) p.reduced = p.reduced.in_memory_order_of(0);
}

/// `shape` is what check_formula gave.
QUOIN_PREBUILT void state_formula(FormulaProblem& p, const Call& call, const Shape& shape,
                                  const Recipe& recipe) {
  const Folding& how = recipe.how;
  Formula& formula = p.formula;
  p.name = recipe.name;
  formula.type = recipe.formula.type;
  formula.step_count = recipe.formula.step_count;
  formula.number_count = recipe.formula.number_count;
  std::copy_n(recipe.formula.steps, formula.step_count, formula.steps);
  std::copy_n(recipe.formula.numbers, formula.number_count, formula.numbers);
  const auto add_operand = [&](const View& view, int& count) {
    const int parts = parts_of(view.type);
    for (int part = 0; part < parts; ++part, ++count)
      p.operands[formula.operands()] = {view.memory, view.layout.offset * parts + part,
                                        part_of(view.type)};
  };
  for (const View& input : call.operands.subspan(call.outputs)) add_operand(input, formula.inputs);
  for (std::size_t i = 0; i < call.outputs; ++i) {
    formula.results[formula.outputs] = recipe.results[i].real;
    formula.results[formula.outputs + 1] = recipe.results[i].imag;
    add_operand(call.operands[i], formula.outputs);
  }

  // Dense operands of one shape are one run, and seeing that early speeds up a tiny call.
  const auto is_dense = [&](const View& view) {
    return view.shape() == shape && view.layout.is_contiguous();
  };
  if (how.fold == Fold::none && to_size(formula.operands()) == call.operands.size() &&
      std::all_of(call.operands.begin(), call.operands.end(), is_dense))
    return p.kept.add(call.operands[0].layout.size(), {1, 1, 1, 1, 1, 1, 1, 1});
  add_loops(p, call, shape, how);
  p.fold = how.fold;
  p.sums_squares = how.sums_squares;
  if (how.averages) p.divisor = static_cast<double>(p.reduced.size());
  if (p.reduced.size() == 0 && !how.keeps_shape()) fold_nothing(p, how);
}

template <class T>
using Formulas = Runs<FormulaProblem, TypeOf<working_of(element_type_of<T>())>>;

/// Every element-wise operation, and fuse. Its callers check the types, step by step.
struct Evaluate {
  static constexpr NameId id = id_of("evaluate");
  using Options = Recipe;

  static Layout result(const char* called, const Recipe& recipe, std::span<const View> in) {
    return dense_layout(called, folded_shape(called, broadcast_shape(called, in), recipe.how));
  }
  static void run(const Step& step, const Recipe& recipe);
};

QUOIN_PREBUILT void Evaluate::run(const Step& step, const Recipe& recipe) {
  const Shape shape = check_formula(step, recipe);
  if (step.is_idle()) return;
  FormulaProblem problem;
  state_formula(problem, step, shape, recipe);
  step.engine.submit(problem, step, working_of(recipe.formula.type));
}

}  // namespace quoin::detail
