// Reads a node as one simple operation, for the rules that look for a shape among them.
#pragma once

#include "quoin/graph/graph.hpp"
#include "quoin/ops/reduce.hpp"

namespace quoin::detail::graph {

/// An operand of a simple operation: a tensor, or a number.
struct Given {
  const Slot* slot = nullptr;
  double number = 0;
};

/// The formula of an element-wise node whose tensors all have one real type, or else null.
inline const Formula* real_formula(const Node* node) {
  if (node == nullptr || !node->is<Evaluate>() || node->outputs != 1 || node->must_round)
    return nullptr;
  const Recipe& recipe = node->options_of<Evaluate>();
  const ElementType type = node->out().type;
  const bool has_one_type = std::all_of(node->inputs().begin(), node->inputs().end(),
                                        [&](const Slot& input) { return input.type == type; });
  const bool gives_last_step =
      recipe.results[0].real == Formula::first_step + recipe.formula.step_count - 1;
  return recipe.how.fold == Fold::none && is_real(type) && has_one_type && gives_last_step &&
                 recipe.formula.step_count > 0
             ? &recipe.formula
             : nullptr;
}

/// The operands of a node that is one step of `op`, and no more.
inline std::optional<std::array<Given, 2>> operands_if(Op op, const Node* node) {
  const Formula* const formula = real_formula(node);
  if (formula == nullptr || formula->step_count != 1 || formula->steps[0].op != op)
    return std::nullopt;
  const std::uint8_t places[] = {formula->steps[0].a, formula->steps[0].b};
  std::array<Given, 2> operands;
  unsigned used = 0;
  for (std::size_t i = 0; i < to_size(operand_count(op)); ++i) {
    if (places[i] >= Formula::first_number) {
      operands[i].number = number_at(*formula, places[i]);
    } else {
      operands[i].slot = &node->input(places[i]);
      used |= 1U << places[i];
    }
  }
  return used == (1U << formula->inputs) - 1 ? std::optional(operands) : std::nullopt;
}

/// Likewise, where all the operands are tensors.
inline std::optional<std::array<const Slot*, 2>> tensors_if(Op op, const Node* node) {
  const auto operands = operands_if(op, node);
  if (!operands || (*operands)[0].slot == nullptr ||
      (operand_count(op) > 1 && (*operands)[1].slot == nullptr))
    return std::nullopt;
  return std::array{(*operands)[0].slot, (*operands)[1].slot};
}

/// Whether `match(a, b)` holds for the two tensors of a sum or a product, in either order.
template <class Match>
bool in_either_order(Op op, const Node* node, const Match& match) {
  const auto both = tensors_if(op, node);
  return both && (match(*(*both)[0], *(*both)[1]) || match(*(*both)[1], *(*both)[0]));
}

/// The tensor and the number of a sum or a product of the two.
inline std::optional<Given> tensor_and_number_if(Op op, const Node* node) {
  const auto operands = operands_if(op, node);
  if (!operands) return std::nullopt;
  const auto [a, b] = *operands;
  if ((a.slot == nullptr) == (b.slot == nullptr)) return std::nullopt;
  return a.slot != nullptr ? Given{a.slot, b.number} : Given{b.slot, a.number};
}

inline Activation activation_of(Op op) {
  for (const Activation each :
       {Activation::relu, Activation::gelu, Activation::gelu_tanh, Activation::silu}) {
    if (op_of(each) == op) return each;
  }
  return Activation::none;
}

}  // namespace quoin::detail::graph
