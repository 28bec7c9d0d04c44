// The problem of every element-wise operation and every reduction: a formula, and where to walk.
#pragma once

#include "quoin/core/backend.hpp"
#include "quoin/core/loop.hpp"

// clang-format off
/// What the backends compute. A truth is 0 or 1, in the type that the formula works in.
/// `quotient` is the real part of (a + bi) / (c + di).
#define QUOIN_OPS(OP)                                                                         \
  OP(add) OP(subtract) OP(multiply) OP(divide) OP(negate) OP(abs) OP(maximum) OP(minimum)     \
  OP(less) OP(less_equal) OP(equal) OP(not_equal) OP(where)                                   \
  OP(sign) OP(sqrt) OP(rsqrt) OP(exp) OP(expm1) OP(log) OP(log1p) OP(sin) OP(cos) OP(tanh)    \
  OP(erf) OP(sigmoid) OP(floor) OP(ceil) OP(round) OP(pow) OP(hypot) OP(quotient)             \
  OP(relu) OP(gelu) OP(gelu_tanh) OP(silu)
// clang-format on

namespace quoin::detail {

#define QUOIN_OP(name) name,
enum class Op : std::uint8_t {
  QUOIN_OPS(QUOIN_OP)
  // ops/trace.hpp writes these in terms of the others.
  greater,
  greater_equal,
  logical_not,
  isnan,
  isinf,
  clip,
  swiglu,
};
#undef QUOIN_OP

/// Of one that the backends compute.
constexpr int operand_count(Op op) {
  if (op == Op::quotient) return 4;
  if (op == Op::where) return 3;
  const bool is_binary = op <= Op::not_equal || op == Op::pow || op == Op::hypot;
  return is_binary && op != Op::negate && op != Op::abs ? 2 : 1;
}

/// kernels/ops/reduce.cl uses the same numbers. A running sum has a result for each term,
/// and its formula is just its input.
enum class Fold : std::uint8_t { none, sum, product, largest, smallest, running_sum };

/// A sum that overflows is worked out again, from values that were first multiplied by this. It
/// leaves room to add up the squares of any differences. kernels/ops/range.cl has the same numbers.
template <class R>
constexpr R shrink() {
  return static_cast<R>(sizeof(R) == sizeof(float) ? 0x1p-90 : 0x1p-600);
}

/// Values are numbered: the inputs, then the numbers, and then the result of each step.
struct Formula {
  static constexpr int max_operands = 8;
  static constexpr int max_numbers = 32;
  static constexpr int max_steps = 200;
  static constexpr int first_number = max_operands;
  static constexpr int first_step = first_number + max_numbers;

  struct Step {
    Op op;
    std::uint8_t a, b, c, d;

    bool operator==(const Step&) const = default;
  };

  /// Real, and then it works in what that sums in; or an integer, at whose width each step wraps.
  ElementType type;
  int inputs = 0;
  int outputs = 0;
  int number_count = 0;
  int step_count = 0;
  std::uint8_t results[max_operands];  ///< The value that each output takes.
  Step steps[max_steps];
  std::int64_t numbers[max_numbers];  ///< Integers, or the bits of doubles.

  int operands() const { return inputs + outputs; }

  bool operator==(const Formula& other) const {
    return type == other.type && inputs == other.inputs &&
           std::equal(results, results + outputs, other.results, other.results + other.outputs) &&
           std::equal(steps, steps + step_count, other.steps, other.steps + other.step_count) &&
           std::equal(numbers, numbers + number_count, other.numbers,
                      other.numbers + other.number_count);
  }
};

using OperandLoop = Loop<Formula::max_operands>;

/// An output of an element-wise formula may be an input. Types: <float, double or int64>.
struct FormulaProblem {
  static constexpr NameId id = id_of("formula");
  const char* name;
  Formula formula;
  Origin operands[Formula::max_operands];  ///< The inputs, and then the outputs.
  OperandLoop kept{OperandLoop::Uncleared{}};
  OperandLoop reduced{OperandLoop::Uncleared{}};  ///< Never empty of iterations.
  Fold fold = Fold::none;
  double divisor = 1;  ///< Of a real sum.
  /// If set, the first number is a unit, which is 1. The last result grows with its square, and any
  /// other in step with it. Where the last overflows, the unit becomes shrink(); the results then
  /// stay shrunk, and the last is negated to say so.
  bool sums_squares = false;

  /// Whether a result's terms are best taken together, and not one term of many results.
  bool walks_along() const {
    return kept.rank() == 0 || (reduced.rank() > 0 && magnitude(reduced.innermost().strides[0]) <
                                                          magnitude(kept.innermost().strides[0]));
  }

  QUOIN_NOINLINE OperandLoop whole_nest(bool along) const {
    OperandLoop all = along ? kept : reduced;
    const OperandLoop& inner = along ? reduced : kept;
    for (int axis = 0; axis < inner.rank(); ++axis)
      all.add(inner[axis].extent, inner[axis].strides);
    return all;
  }
};

/// Gives `own` one operand's part of a loop, whose axes may then join.
inline void add_operand_axes(Loop<1>& own, const OperandLoop& loop, int operand) {
  for (int axis = 0; axis < loop.rank(); ++axis)
    own.add(loop[axis].extent, {loop[axis].strides[to_size(operand)]});
}

}  // namespace quoin::detail
