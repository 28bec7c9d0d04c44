// Runs linear or routed_linear: in one kernel where the backend takes it, and else as the
// operations that it stands for.
#pragma once

#include "quoin/ops/decode.hpp"
#include "quoin/ops/gemm.hpp"
#include "quoin/ops/linear_problem.hpp"
#include "quoin/ops/quantity.hpp"
#include "quoin/ops/routes.hpp"
#include "quoin/ops/rows.hpp"

namespace quoin::detail {

struct LinearSteps {
  /// Its arguments are checked, and its result has elements.
  static void run(const Step& step, const LinearOperands& given, const View& out, const View& x);
};

/// Operands that lie otherwise than the problem needs go through dense copies.
QUOIN_PREBUILT void multiply_quantized(const Step& step, LinearOperands given, const View& out,
                                       const View& x) {
  const auto run = [&](const LinearProblem& problem, const Call& call) {
    step.engine.submit(problem, call, x.type, Quantized{});
    return true;
  };
  if (with_linear_problem(given, out, x, run)) return;
  const Operand sums(step, ElementType::float32, out.shape());
  const View dense = sums;
  if (given.addend != nullptr) {
    sums.copy_from(Operand(step, *given.addend).broadcast_to(out.shape()));
    given.addend = &dense;
  }
  with_linear_problem(given, dense, with_aligned_rows(step, x), run);
  copy_elements(step.operation, step.engine, out, dense);
}

/// One product for each expert that has rows.
QUOIN_PREBUILT void multiply_by_experts(const Step& step, const LinearOperands& given,
                                        const View& out, const View& x) {
  const Shape& shape = out.shape();
  const Index rows = shape[0] * shape[1], repeats = x.layout.rank() == 2 ? shape[1] : 1;
  const Index experts = given.weight.layout.extent(0), depth = x.shape()[-1];
  std::vector<Index> choices(to_size(rows));
  read_elements(step.engine, *given.choices, choices.data());
  const Routes routes = routes_of(step.operation, choices, experts, repeats);
  const Operand inputs(step, x.type, {rows, depth}), results(step, out.type, {rows, shape[2]});
  step.run<Gather>({}, inputs, Operand(step, x).contiguous().reshape({rows / repeats, depth}),
                   Operand::indices(step, {rows}, routes.sources));
  for (Index expert = 0; expert < experts; ++expert) {
    const Index begin = routes.starts[to_size(expert)], end = routes.starts[to_size(expert + 1)];
    if (begin == end) continue;
    const Operand storage = Operand(step, given.weight.storage).select(0, expert);
    const LinearWeight own{storage, selected(step.operation, given.weight.layout, 0, expert),
                           given.weight.panels};
    LinearSteps::run(step, {step.operation, own, given.options}, results.slice(0, begin, end),
                     inputs.slice(0, begin, end));
  }
  step.run<Gather>({}, out, results, Operand::indices(step, {shape[0], shape[1]}, routes.places));
}

QUOIN_PREBUILT void multiply_routed(const Step& step, const LinearOperands& given, const View& out,
                                    const View& x) {
  if (step.engine.is_offered<LinearProblem>(x.type)) {
    const Operand dense(step, out.type, out.shape());
    if (try_linear(step, given, dense, with_aligned_rows(step, x)))
      return copy_elements(step.operation, step.engine, out, dense);
  }
  multiply_by_experts(step, given, out, x);
}

QUOIN_PREBUILT void apply_gates(const Step& step, Activation activation, const View& out,
                                const View& gates, const View& rest) {
  evaluate(step, out.type, {out}, {gates, rest}, [&](const Quantities& in) -> Quantities {
    return {in[1] * (activation == Activation::none ? in[0] : in[0].then(op_of(activation)))};
  });
}

QUOIN_PREBUILT void multiply_gated(const Step& step, LinearOperands given, const View& out,
                                   const View& x) {
  const Activation activation = std::exchange(given.options.activation, Activation::none);
  given.options.gated = false;
  const Operand both(step, out.type, ungated_shape(given, out.shape()));
  LinearSteps::run(step, given, both, x);
  const Index half_way = out.shape()[-1];
  apply_gates(step, activation, out, both.slice(-1, 0, half_way),
              both.slice(-1, half_way, 2 * half_way));
}

inline void multiply_plainly(const Step& step, const LinearOperands& given, const View& out,
                             const View& x) {
  const GemmOptions options{.activation = given.options.activation,
                            .precision = given.options.precision};
  const View& storage = given.weight.storage;
  const Layout turned = transposed(storage.layout, 0, 1);
  const View b = storage.packing != nullptr ? storage : storage.with(turned);
  given.addend != nullptr ? step.run<Gemm>(options, out, x, b, *given.addend)
                          : step.run<Gemm>(options, out, x, b);
}

QUOIN_NOINLINE inline void LinearSteps::run(const Step& step, const LinearOperands& given,
                                            const View& out, const View& x) {
  if (try_linear(step, given, out, x)) return;
  if (given.norm != nullptr) {
    const Operand normed(step, x.type, x.shape());
    step.run<RmsNorm>({.epsilon = given.epsilon}, normed, x, *given.norm);
    LinearOperands rest = given;
    rest.norm = nullptr;
    return LinearSteps::run(step, rest, out, normed);
  }
  if (given.options.gated) return multiply_gated(step, given, out, x);
  if (given.choices != nullptr) return multiply_routed(step, given, out, x);
  if (given.weight.panels.format != nullptr) return multiply_quantized(step, given, out, x);
  multiply_plainly(step, given, out, x);
}

}  // namespace quoin::detail
