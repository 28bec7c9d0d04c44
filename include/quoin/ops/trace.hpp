// Writes down a formula step by step. It has no templates.
#pragma once

#include <memory>

#include "quoin/ops/formula.hpp"

namespace quoin::detail {

struct Trace {
  /// `called` is the function that errors name, and `name` what a profile calls it.
  Trace(const char* called, const char* name, ElementType type, int result_count = 1)
      : operation(called), results(result_count), view_count(result_count) {
    recipe.name = name;
    recipe.formula.type = part_of(type);
  }
  Trace(const Trace&) = delete;

  void set_output(int which, const View& out, Term value) {
    std::construct_at(views + which, out);
    recipe.results[which] = value;
  }
  std::span<const View> inputs() const { return {views + results, views + view_count}; }
  Call call() const { return {operation, {views, to_size(view_count)}, to_size(results)}; }

  const char* operation;
  Recipe recipe;
  int results;
  int view_count;
  union {
    View views[2 * Formula::max_operands];  ///< The results, and then the inputs.
  };
};

QUOIN_PREBUILT Term trace_input(Trace& trace, const View& view) {
  int& count = trace.recipe.formula.inputs;
  const auto first = static_cast<std::uint8_t>(count);
  check_operand_count(trace.operation, count += parts_of(view.type));
  std::construct_at(trace.views + trace.view_count++, view);
  return {first, is_complex(view.type) ? static_cast<std::uint8_t>(first + 1) : Term::absent,
          view.type};
}

inline Term trace_bits(Trace& trace, std::int64_t bits) {
  Formula& formula = trace.recipe.formula;
  if (formula.number_count == Formula::max_numbers)
    refuse(trace.operation, "a formula has at most ", int{Formula::max_numbers}, " numbers");
  formula.numbers[formula.number_count] = bits;
  return {static_cast<std::uint8_t>(Formula::first_number + formula.number_count++)};
}

/// `whole` has every bit of an integer, which `value` may have rounded.
QUOIN_PREBUILT Term trace_number(Trace& trace, double value, const std::uint64_t* whole = nullptr) {
  const Format& format = format_of(trace.recipe.formula.type);
  if (format.kind == Kind::real) return trace_bits(trace, std::bit_cast<std::int64_t>(value));
  const bool is_signed = format.kind == Kind::integer;
  const std::uint64_t highest = ~std::uint64_t{0} >> (64 - 8 * format.bytes + (is_signed ? 1 : 0));
  const bool is_whole = whole != nullptr || (is_finite(value) && value == std::floor(value) &&
                                             value >= -0x1p63 && value < 0x1p64);
  const std::uint64_t bits = whole != nullptr ? *whole
                             : value < 0 ? static_cast<std::uint64_t>(saturate<std::int64_t>(value))
                                         : saturate<std::uint64_t>(value);
  if (!is_whole || (value < 0 ? !is_signed || ~bits > highest : bits > highest))
    refuse(trace.operation, format.name, " cannot hold the number ", value);
  return trace_bits(trace, static_cast<std::int64_t>(bits));
}

inline Term trace_step(Trace& trace, Op op, Term a, Term b, Term c, Term d = {}) {
  Formula& formula = trace.recipe.formula;
  if (formula.step_count == Formula::max_steps)
    refuse(trace.operation, "a formula has at most ", int{Formula::max_steps}, " steps");
  formula.steps[formula.step_count] = {op, a.real, b.real, c.real, d.real};
  return {static_cast<std::uint8_t>(Formula::first_step + formula.step_count++)};
}

/// Each statement has one step, so that their order does not depend on the compiler.
QUOIN_COLD inline Term trace_complex(Trace& trace, Op op, Term x, Term y, Term z) {
  const auto step = [&](Op what, Term a, Term b = {}, Term c = {}) {
    return trace_step(trace, what, a, b, c);
  };
  const auto pair = [](std::array<Term, 2> parts) { return Term{parts[0].real, parts[1].real}; };
  const Term a{x.real}, b{x.imag}, c{y.real}, d{y.imag};
  if (op == Op::abs) return step(Op::hypot, a, b);
  if (op == Op::negate) return pair({step(op, a), step(op, b)});
  if (op == Op::where) return pair({step(op, x, c, z), step(op, x, d, {z.imag})});
  if (op == Op::add || op == Op::subtract) return pair({step(op, a, c), step(op, b, d)});
  if (op == Op::multiply) {
    const Term terms[] = {step(op, a, c), step(op, b, d), step(op, a, d), step(op, b, c)};
    return pair({step(Op::subtract, terms[0], terms[1]), step(Op::add, terms[2], terms[3])});
  }
  const Term turned = step(Op::negate, a);
  return pair({trace_step(trace, Op::quotient, a, b, c, d),
               trace_step(trace, Op::quotient, b, turned, c, d)});
}

QUOIN_PREBUILT Term trace_op(Trace& trace, Op op, Term a, Term b = {}, Term c = {}) {
  if ((op == Op::where ? b : a).imag != Term::absent) return trace_complex(trace, op, a, b, c);
  const auto step = [&](Op what, Term x, Term y = {}) { return trace_step(trace, what, x, y, {}); };
  if (op == Op::greater) return step(Op::less, b, a);
  if (op == Op::greater_equal) return step(Op::less_equal, b, a);
  if (op == Op::logical_not) return step(Op::equal, a, trace_number(trace, 0));
  if (op == Op::isnan) return step(Op::not_equal, a, a);
  if (op == Op::isinf)
    return step(Op::equal, step(Op::abs, a), trace_number(trace, infinite<double>()));
  if (op == Op::clip) return step(Op::minimum, step(Op::maximum, a, b), c);
  if (op == Op::swiglu) return step(Op::multiply, step(Op::silu, a), b);
  return trace_step(trace, op, a, b, c);
}

}  // namespace quoin::detail
