// What a number becomes beside elements that are narrower than their formula's arithmetic.
#pragma once

#include "quoin/ops/trace.hpp"

namespace quoin::detail {

/// `type` is one of 16 bits.
inline double rounded_to(ElementType type, double value) {
  return type == ElementType::float16 ? float{half(value)} : float{bfloat16(value)};
}

inline double number_at(const Formula& formula, int place) {
  return std::bit_cast<double>(formula.numbers[place - Formula::first_number]);
}

/// Whether the type holds the term's every value: an element, or a choice among such.
inline bool needs_no_rounding(const Formula& formula, ElementType type, Term term) {
  bool is_held[Formula::first_step + Formula::max_steps] = {};
  std::fill_n(is_held, Formula::first_number, true);
  for (int i = Formula::first_number; i < Formula::first_number + formula.number_count; ++i)
    is_held[i] = rounded_to(type, number_at(formula, i)) == number_at(formula, i);
  for (int i = 0; i < formula.step_count; ++i) {
    const auto [op, a, b, c, d] = formula.steps[i];
    bool& result = is_held[Formula::first_step + i];
    if (op == Op::negate || op == Op::abs || op == Op::relu) result = is_held[a];
    if (op == Op::maximum || op == Op::minimum) result = is_held[a] && is_held[b];
    if (op == Op::where) result = is_held[b] && is_held[c];
  }
  return is_held[term.real];
}

/// One side of a comparison of a 16-bit type. A number is rounded to that type if the other side
/// is; beside a result that is still a float, it stays one too. A number that `is_shared` with
/// other steps must keep its value for them.
QUOIN_NOINLINE inline Term compared_side(Trace& trace, ElementType type, Term side, bool is_shared,
                                         Term other) {
  Formula& formula = trace.problem.formula;
  const bool is_number = side.real >= Formula::first_number && side.real < Formula::first_step;
  if (!is_number || !needs_no_rounding(formula, type, other)) return side;
  const double rounded = rounded_to(type, number_at(formula, side.real));
  if (is_shared) return trace_number(trace, rounded);
  formula.numbers[side.real - Formula::first_number] = std::bit_cast<std::int64_t>(rounded);
  return side;
}

/// A formula holds truths as 0 and 1, and its steps would misread any other number.
template <class X>
void check_truth(const char* operation, const X& operand) {
  if constexpr (RealNumber<X>) {
    const auto number = convert<double>(operand);
    if (is_nan(number) || (number != 0 && number != 1))
      refuse(operation, "bool cannot hold the number ", number);
  }
}

}  // namespace quoin::detail
