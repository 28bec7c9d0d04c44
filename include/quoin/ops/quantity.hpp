// Quantity: a real value in a formula that an operation writes for itself.
#pragma once

#include "quoin/core/function_ref.hpp"
#include "quoin/ops/trace.hpp"

namespace quoin::detail {

/// Unlike a Symbol, it has no C++ element type, so such a formula is compiled once.
class Quantity {
 public:
  Quantity(double number = 0) : number_(number) {}
  Quantity(Trace& trace, Term term) : trace_(&trace), term_(term) {}

  Term term() const { return term_; }

  friend Quantity operator+(Quantity a, Quantity b) { return step(Op::add, {a, b}); }
  friend Quantity operator-(Quantity a, Quantity b) { return step(Op::subtract, {a, b}); }
  friend Quantity operator*(Quantity a, Quantity b) { return step(Op::multiply, {a, b}); }
  friend Quantity operator<(Quantity a, Quantity b) { return step(Op::less, {a, b}); }
  friend Quantity maximum(Quantity a, Quantity b) { return step(Op::maximum, {a, b}); }
  friend Quantity where(Quantity a, Quantity b, Quantity c) { return step(Op::where, {a, b, c}); }
  Quantity then(Op op) const { return step(op, {*this}); }

 private:
  /// One of the operands, at least, is no number.
  static Quantity step(Op op, std::initializer_list<Quantity> operands);

  Trace* trace_ = nullptr;
  Term term_ = {};
  double number_ = 0;
};

QUOIN_PREBUILT Quantity Quantity::step(Op op, std::initializer_list<Quantity> operands) {
  Trace* trace = nullptr;
  for (const Quantity& each : operands) trace = each.trace_ != nullptr ? each.trace_ : trace;
  Term terms[3];
  Term* term = terms;
  for (const Quantity& each : operands)
    *term++ = each.trace_ != nullptr ? each.term_ : trace_number(*trace, each.number_);
  return {*trace, trace_op(*trace, op, terms[0], terms[1], terms[2])};
}

using Quantities = std::array<Quantity, Formula::max_operands>;

/// Runs a formula on elements of `type`, and of the type that it works in, as a part of a step.
/// `function` takes a quantity for each input, and gives one for each output. Where the folding
/// sums squares, its unit follows the inputs.
QUOIN_PREBUILT void evaluate(const Step& step, ElementType type,
                             std::initializer_list<View> outputs, std::span<const View> inputs,
                             FunctionRef<Quantities(const Quantities&)> function,
                             const Folding& how = {}) {
  Trace trace(step.operation, step.operation, type, static_cast<int>(outputs.size()));
  Quantities given;
  for (std::size_t i = 0; i < inputs.size(); ++i) given[i] = {trace, trace_input(trace, inputs[i])};
  if (how.sums_squares) given[inputs.size()] = {trace, trace_number(trace, 1)};
  const Quantities results = function(given);
  for (int i = 0; i < trace.results; ++i)
    trace.set_output(i, outputs.begin()[i], results[to_size(i)].term());
  trace.recipe.how = how;
  Evaluate::run({trace.call(), step.engine, step.is_dry}, trace.recipe);
}

inline void evaluate(const Step& step, ElementType type, std::initializer_list<View> outputs,
                     std::initializer_list<View> inputs,
                     FunctionRef<Quantities(const Quantities&)> function, const Folding& how = {}) {
  evaluate(step, type, outputs, std::span(inputs), function, how);
}

constexpr Op op_of(Activation activation) {
  return activation == Activation::relu   ? Op::relu
         : activation == Activation::gelu ? Op::gelu
         : activation == Activation::silu ? Op::silu
                                          : Op::gelu_tanh;
}

}  // namespace quoin::detail
