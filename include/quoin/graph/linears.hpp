// Linears: several products of one input, which a backend may do in one launch.
#pragma once

#include "quoin/ops/linear.hpp"

namespace quoin::detail::graph {

/// Outputs: one for each weight. Inputs: x, the weights, then maybe a bias for each or the choices
/// for all, and then maybe a norm's weight. If it is gated, there are two weights, of which the
/// first gives the gates, and one output.
struct Linears {
  static constexpr NameId id = id_of("linears");

  struct Options {
    Linear::Options shared;
    std::size_t count;

    bool operator==(const Options&) const = default;
  };

  static void run(const Step& step, const Options& options) {
    const View& x = step.input(0);
    if (try_together(step, options)) return;
    std::optional<Operand> normed;
    if (options.shared.epsilon) {
      normed.emplace(step, x.type, x.shape());
      step.run<RmsNorm>({.epsilon = *options.shared.epsilon}, *normed, x, step.inputs().back());
    }
    const View input = normed ? *normed : x;
    Linear::Options own{options.shared.given, options.shared.third};
    const auto multiply = [&](std::size_t i, const View& out) {
      const bool has_third = own.third != Linear::Third::none;
      const View views[] = {out, input, step.input(1 + i),
                            has_third ? third_of(step, options, i) : input};
      Linear::run({{step.operation, std::span(views, has_third ? 4 : 3)}, step.engine}, own);
    };
    if (!own.given.gated) {
      for (std::size_t i = 0; i < options.count; ++i) multiply(i, step.operands[i]);
      return;
    }
    const Activation activation = std::exchange(own.given.activation, Activation::none);
    own.given.gated = false;
    const Operand gates(step, step.out().type, step.out().shape());
    multiply(0, gates);
    multiply(1, step.out());
    apply_gates(step, activation, step.out(), gates, step.out());
  }

 private:
  static const View& third_of(const Step& step, const Options& options, std::size_t i) {
    return step.input(1 + options.count + (options.shared.third == Linear::Third::bias ? i : 0));
  }

  static std::optional<LinearProblem> problem_of(const Step& step, const Options& options,
                                                 std::size_t i) {
    const Linear::Third third = options.shared.third;
    const View in[] = {step.input(0), step.input(1 + i),
                       third == Linear::Third::none ? step.input(0) : third_of(step, options, i),
                       step.inputs().back()};
    if (third == Linear::Third::choices && !in[2].layout.is_contiguous()) return std::nullopt;
    const LinearWeight weight = linear_weight(in[1]);
    return linear_problem(Linear::operands_of(step.operation, options.shared, in, weight),
                          step.operands[std::min(i, step.outputs - 1)], in[0]);
  }

  static bool try_together(const Step& step, const Options& options) {
    const ElementType type = step.input(0).type;
    if (!step.engine.is_offered<LinearProblem>(type)) return false;
    LinearProblem all[LinearProblem::most_together];
    for (std::size_t i = 0; i < options.count; ++i) {
      const std::optional<LinearProblem> problem = problem_of(step, options, i);
      if (!problem) return false;
      all[i] = *problem;
    }
    all[0].first_sibling = all + 1;
    all[0].sibling_count = options.count - 1;
    return step.engine.try_submit(all[0], step, type);
  }
};

}  // namespace quoin::detail::graph
