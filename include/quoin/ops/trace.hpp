// Records a formula step by step, checks its operands, and states its problem. It has no templates.
#pragma once

#include <memory>

#include "quoin/ops/norm.hpp"
#include "quoin/problems/formula.hpp"

namespace quoin::detail {

/// The number of a value in a formula, or of each part of a complex one.
struct Term {
  static constexpr std::uint8_t absent = 255;
  std::uint8_t real = 0;
  std::uint8_t imag = absent;
};

constexpr ElementType part_of(ElementType type) {
  return type == ElementType::complex64    ? ElementType::float32
         : type == ElementType::complex128 ? ElementType::float64
                                           : type;
}

struct Trace {
  /// `called` is the function that errors name, and `name` what a profile calls it.
  Trace(const char* called, const char* name, ElementType type, int result_count = 1)
      : operation(called), results(result_count), view_count(result_count) {
    problem.name = name;
    problem.formula.type = part_of(type);
  }
  Trace(const Trace&) = delete;

  const char* operation;
  FormulaProblem problem;
  Shape shape;  ///< That the inputs broadcast to.
  int results;
  int view_count;
  union {
    View views[2 * Formula::max_operands];  ///< The results, and then the inputs.
  };
};

/// The parts of a complex tensor are two operands.
inline Term add_operand(Trace& trace, const View& view, int& count) {
  const int first = trace.problem.formula.operands();
  const int parts = is_complex(view.type) ? 2 : 1;
  if (first + parts > Formula::max_operands) {
    refuse(trace.operation, "a formula has at most ", int{Formula::max_operands},
           " tensors, counting its result, and a complex one as two");
  }
  for (int part = 0; part < parts; ++part)
    trace.problem.operands[first + part] = {view.memory, view.layout.offset * parts + part,
                                            part_of(view.type)};
  count += parts;
  return {static_cast<std::uint8_t>(first),
          parts == 2 ? static_cast<std::uint8_t>(first + 1) : Term::absent};
}

QUOIN_PREBUILT Term trace_input(Trace& trace, const View& view) {
  const Term term = add_operand(trace, view, trace.problem.formula.inputs);
  std::construct_at(trace.views + trace.view_count++, view);
  if (term.real == 0 || view.shape() == trace.shape) {
    trace.shape = view.shape();
    return term;
  }
  const Layout before{std::exchange(trace.shape, {}), {}, 0};
  for (int back = std::max(before.rank(), view.layout.rank()) - 1; back >= 0; --back) {
    const Index so_far = before.extent_from_end(back);
    const Index own = view.layout.extent_from_end(back);
    if (so_far != own && so_far != 1 && own != 1)
      refuse(trace.operation, before.shape, " and ", view.shape(), " do not broadcast");
    trace.shape.push_back(so_far == 1 ? own : so_far);
  }
  return term;
}

inline Term trace_bits(Trace& trace, std::int64_t bits) {
  Formula& formula = trace.problem.formula;
  if (formula.number_count == Formula::max_numbers)
    refuse(trace.operation, "a formula has at most ", int{Formula::max_numbers}, " numbers");
  formula.numbers[formula.number_count] = bits;
  return {static_cast<std::uint8_t>(Formula::first_number + formula.number_count++)};
}

/// `whole` has every bit of an integer, which `value` may have rounded.
QUOIN_PREBUILT Term trace_number(Trace& trace, double value, const std::uint64_t* whole = nullptr) {
  const Format& format = format_of(trace.problem.formula.type);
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
  Formula& formula = trace.problem.formula;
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

/// What a formula's values are reduced by, if they are.
struct Folding {
  Fold fold = Fold::none;
  const NormOptions* over = nullptr;
  bool averages = false;

  bool keeps_shape() const { return fold == Fold::none || fold == Fold::running_sum; }
};

inline Shape result_shape(const Trace& trace, const Folding& how) {
  return how.keeps_shape() ? trace.shape : norm_shape(trace.operation, trace.shape, *how.over);
}

/// With nothing to reduce, each result is a number.
QUOIN_COLD inline void fold_nothing(Trace& trace, const Folding& how) {
  if (how.fold >= Fold::largest && trace.views[0].type != ElementType::boolean)
    refuse(trace.operation, "an axis of ", trace.shape, " that it is taken over is empty");
  Formula& formula = trace.problem.formula;
  formula.step_count = formula.number_count = 0;
  const Term term =
      trace_number(trace, how.averages                                              ? not_a_number
                          : how.fold == Fold::product || how.fold == Fold::smallest ? 1
                                                                                    : 0);
  std::fill_n(formula.results, formula.outputs, term.real);
  // The inputs go, so that nothing reads them.
  for (int i = 0; i < formula.outputs; ++i) {
    trace.problem.operands[i] = trace.problem.operands[formula.inputs + i];
    for (int axis = 0; axis < trace.problem.kept.rank(); ++axis)
      trace.problem.kept[axis].strides[to_size(i)] =
          trace.problem.kept[axis].strides[to_size(formula.inputs + i)];
  }
  formula.inputs = 0;
  trace.problem.fold = Fold::none;
  trace.problem.reduced = {};
}

/// Completes the problem. The results are in the trace's first views, and have one shape.
QUOIN_PREBUILT void finish_trace(Trace& trace, const Term* results, const Folding& how) {
  constexpr const char* names[] = {"the first operand", "the second operand", "the third operand",
                                   "a later operand"};
  FormulaProblem& p = trace.problem;
  for (int i = 0; i < trace.results; ++i) {
    const View& out = trace.views[i];
    how.keeps_shape() ? check_result_shape(trace.operation, out, trace.shape)
                      : check_result_shape(trace.operation, out, result_shape(trace, how));
    check_output(trace.operation, out);
    for (int input = trace.results; input < trace.view_count; ++input) {
      check_input(trace.operation, out, names[std::min(input - trace.results, 3)],
                  trace.views[input], how.keeps_shape() ? InPlace::allowed : InPlace::refused);
    }
    p.formula.results[p.formula.outputs] = results[i].real;
    p.formula.results[p.formula.outputs + 1] = results[i].imag;
    add_operand(trace, out, p.formula.outputs);
  }

  // Dense operands of one shape are one run, and seeing that early speeds up a tiny call.
  const auto is_dense = [&](const View& view) {
    return view.shape() == trace.shape && view.layout.is_contiguous();
  };
  if (how.fold == Fold::none && p.formula.operands() == trace.view_count &&
      std::all_of(trace.views, trace.views + trace.view_count, is_dense))
    return p.kept.add(trace.views[0].layout.size(), {1, 1, 1, 1, 1, 1, 1, 1});

  const AxisMask mask =
      how.over == nullptr ? 0 : reduced_axes(trace.operation, trace.shape, how.over->axes);
  int out_back = trace.views[0].layout.rank();
  for (int axis = 0; axis < trace.shape.rank(); ++axis) {
    const bool is_reduced = (mask >> axis & 1U) != 0;
    const bool is_in_result = !is_reduced || how.keeps_shape();
    if (is_in_result || how.over->keep_dims) --out_back;
    OperandLoop::Offsets strides{};
    std::size_t operand = 0;
    const auto add_stride = [&](const View& view, Index stride) {
      if (is_complex(view.type)) strides[operand++] = stride *= 2;
      strides[operand++] = stride;
    };
    for (int i = trace.results; i < trace.view_count; ++i)
      add_stride(trace.views[i],
                 trace.views[i].layout.stride_from_end(trace.shape.rank() - 1 - axis));
    for (int i = 0; i < trace.results && is_in_result; ++i)
      add_stride(trace.views[i], trace.views[i].layout.stride_from_end(out_back));
    (is_reduced ? p.reduced : p.kept).add(trace.shape.begin()[axis], strides);
  }
  if (p.kept.rank() > 1)
    p.kept = p.kept.in_memory_order_of(how.fold == Fold::none ? to_size(p.formula.inputs) : 0);
  if (p.reduced.rank() > 1) p.reduced = p.reduced.in_memory_order_of(0);
  p.fold = how.fold;
  if (how.averages) p.divisor = static_cast<double>(p.reduced.size());
  if (p.reduced.size() == 0 && !how.keeps_shape()) fold_nothing(trace, how);
}

}  // namespace quoin::detail
