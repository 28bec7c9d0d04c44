// An element-wise function as a value: the types that it takes, and its step in a formula.
#pragma once

#include "quoin/ops/trace.hpp"

namespace quoin::detail {

/// The element types that a function takes, and the type that it gives.
enum class Rule { real, real_test, ordered, comparison, arithmetic, product, size, logic, choice };

/// A product takes truths, unless all that they multiply is a number.
constexpr Domain domain_of(Rule rule, bool has_number) {
  switch (rule) {
    case Rule::real:
    case Rule::real_test:
      return Domain::real;
    case Rule::ordered:
    case Rule::comparison:
      return Domain::compared;
    case Rule::product:
      return has_number ? Domain::number : Domain::any;
    case Rule::logic:
      return Domain::logic;
    case Rule::choice:
      return Domain::any;
    default:
      return Domain::number;
  }
}

constexpr ElementType result_type(Rule rule, ElementType value) {
  if (rule == Rule::real_test || rule == Rule::comparison) return ElementType::boolean;
  return rule == Rule::size ? part_of(value) : value;
}

struct Function {
  const char* called;  ///< Errors name this,
  const char* name;    ///< and a profile this.
  Op op;
  Rule rule;
};

/// A value of the formula, or a number that is not yet in it.
struct FormulaArgument {
  FormulaArgument(Term given) : term(given) {}

  template <class X>
  requires(std::is_arithmetic_v<X> || Narrow<X> || Complex<X>) FormulaArgument(X number)
      : is_number(true), value(convert<std::complex<double>>(number)) {
    term.type = Complex<X>              ? ElementType::complex64
                : OneOf<X, bool>        ? ElementType::boolean
                : std::is_integral_v<X> ? ElementType::int64
                                        : ElementType::float32;
    if constexpr (std::is_integral_v<X>) whole = static_cast<std::uint64_t>(+number);
  }

  Term term = {};  ///< A number has only the type, which is the default one of its kind.
  bool is_number = false;
  std::complex<double> value = 0;
  std::uint64_t whole = 0;  ///< Every bit of an integer.
};

/// A number takes `type`, which is complex or not as the function's other operands are.
QUOIN_PREBUILT Term term_of(Trace& trace, const FormulaArgument& given, ElementType type) {
  if (!given.is_number) return given.term;
  const Term real = trace_number(trace, given.value.real(),
                                 is_integral(given.term.type) ? &given.whole : nullptr);
  const std::uint8_t imag =
      is_complex(type) ? trace_number(trace, given.value.imag()).real : Term::absent;
  return {real.real, imag, type};
}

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
  Formula& formula = trace.recipe.formula;
  const bool is_number = side.real >= Formula::first_number && side.real < Formula::first_step;
  if (!is_number || !needs_no_rounding(formula, type, other)) return side;
  const double rounded = rounded_to(type, number_at(formula, side.real));
  if (is_shared) return trace_number(trace, rounded);
  formula.numbers[side.real - Formula::first_number] = std::bit_cast<std::int64_t>(rounded);
  return side;
}

/// `type` is that of the operands, but for the mask of a choice and the truths of a product.
QUOIN_PREBUILT Term trace_function(Trace& trace, const Function& function, ElementType type,
                                   std::span<const FormulaArgument> arguments) {
  Term terms[3];
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    // A formula holds truths as 0 and 1, and its steps would misread any other number.
    const double number = arguments[i].value.real();
    if (type == ElementType::boolean && function.rule != Rule::comparison &&
        (is_nan(number) || (number != 0 && number != 1)))
      refuse(function.called, "bool cannot hold the number ", number);
    terms[i] = term_of(trace, arguments[i], type);
    if (function.rule == Rule::product && is_complex(type) && terms[i].imag == Term::absent)
      terms[i].imag = trace_number(trace, 0).real;
  }
  if (function.rule == Rule::comparison && is_narrow(type)) {
    for (const std::size_t side : {0U, 1U})
      terms[side] =
          compared_side(trace, type, terms[side], !arguments[side].is_number, terms[1 - side]);
  }
  Term result = trace_op(trace, function.op, terms[0], terms[1], terms[2]);
  result.type = result_type(function.rule, type);
  return result;
}

}  // namespace quoin::detail
