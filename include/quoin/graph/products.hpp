// The rules that take a bias, an activation, gates or a norm into a product, and join products.
#pragma once

#include "quoin/graph/linears.hpp"
#include "quoin/graph/neighbours.hpp"
#include "quoin/graph/patterns.hpp"
#include "quoin/ops/conv.hpp"

namespace quoin::detail::graph {

/// The bias of a convolution, if the slot has one value for each channel of `result`.
inline std::optional<Slot> as_channel_bias(const Slot& slot, const Shape& result) {
  const int back = result.rank() - 2;
  if (slot.layout.size() != result[1] || slot.layout.extent_from_end(back) != result[1])
    return std::nullopt;
  return slot.with({{result[1]}, {slot.layout.stride_from_end(back)}, slot.layout.offset});
}

inline bool add_addend(Graph& graph, Node& root, const Slot& result, const Slot& addend) {
  const Node* const product = graph.sole_maker_of(result, root);
  if (product == nullptr || product->must_round || addend.storage == result.storage ||
      result.shape() != root.out().shape())
    return false;
  Slots operands = operands_into(root.out(), *product);
  if (product->is<Gemm>() && operands.size() == 3) {
    if (product->options_of<Gemm>().activation != Activation::none) return false;
    operands.push_back(addend);
    graph.replace<Gemm>(root, product->options_of<Gemm>(), operands);
  } else if (product->is<Linear>()) {
    Linear::Options options = product->options_of<Linear>();
    if (options.third != Linear::Third::none || options.given.gated ||
        options.given.activation != Activation::none)
      return false;
    options.third = Linear::Third::bias;
    operands.push_back(addend);
    std::rotate(operands.begin() + 3, operands.end() - 1, operands.end());
    graph.replace<Linear>(root, options, operands);
  } else if (product->is<Conv>() && operands.size() == 3 && addend.storage != root.out().storage) {
    const ConvOptions& options = product->options_of<Conv>();
    const std::optional<Slot> bias = as_channel_bias(addend, result.shape());
    // A residual would cost a depthwise convolution its own kernel.
    const bool is_residual =
        addend.shape() == result.shape() &&
        !is_depthwise(result.shape(), product->input(0).shape(), options.groups);
    if ((!bias && !is_residual) || options.activation != Activation::none) return false;
    operands.push_back(bias.value_or(addend));
    graph.replace<Conv>(root, options, operands);
  } else {
    return false;
  }
  return true;
}

/// A bias or a residual.
inline bool add_addend(Graph& graph, Node& root) {
  return in_either_order(
      Op::add, &root, [&](const Slot& a, const Slot& b) { return add_addend(graph, root, a, b); });
}

inline bool add_activation(Graph& graph, Node& root) {
  const Formula* const formula = real_formula(&root);
  const Activation activation =
      formula != nullptr ? activation_of(formula->steps[0].op) : Activation::none;
  const auto operands =
      activation != Activation::none ? tensors_if(op_of(activation), &root) : std::nullopt;
  const Node* const product = operands ? graph.sole_maker_of(*(*operands)[0], root) : nullptr;
  if (product == nullptr || product->must_round) return false;
  const auto take = [&](auto options, Activation& (*place)(decltype(options)&)) {
    if (std::exchange(place(options), activation) != Activation::none) return false;
    graph.replace(root, product->operation, &options, operands_into(root.out(), *product));
    return true;
  };
  const auto own = [](auto& options) -> Activation& { return options.activation; };
  if (product->is<Gemm>()) return take(product->options_of<Gemm>(), own);
  if (product->is<Conv>()) return take(product->options_of<Conv>(), own);
  return product->is<Linear>() && !product->options_of<Linear>().given.gated &&
         take(product->options_of<Linear>(),
              [](auto& options) -> Activation& { return options.given.activation; });
}

/// Whether two linear nodes could share a launch, but for their activations.
inline bool share_input(const Node& a, const Node& b) {
  if (!a.is<Linear>() || !b.is<Linear>() || a.context != b.context || !(a.input(0) == b.input(0)))
    return false;
  const Linear::Options &first = a.options_of<Linear>(), &second = b.options_of<Linear>();
  return is_real(a.out().type) && a.out().type == b.out().type && a.out().layout.size() > 0 &&
         b.out().layout.size() > 0 && !first.given.gated && !second.given.gated &&
         first.given.precision == second.given.precision &&
         first.given.quantize_input == second.given.quantize_input && first.third == second.third &&
         first.epsilon == second.epsilon &&
         (first.third != Linear::Third::choices || a.input(2) == b.input(2)) &&
         (!first.epsilon || a.inputs().back() == b.inputs().back());
}

/// The inputs of Linears, after its outputs.
inline void add_inputs(Slots& operands, std::span<const Node* const> products) {
  const Node& first = *products[0];
  const Linear::Options& options = first.options_of<Linear>();
  operands.push_back(first.input(0));
  for (const Node* product : products) operands.push_back(product->input(1));
  if (options.third == Linear::Third::choices) operands.push_back(first.input(2));
  for (const Node* product :
       products.first(options.third == Linear::Third::bias ? products.size() : 0))
    operands.push_back(product->input(2));
  if (options.epsilon) operands.push_back(first.inputs().back());
}

/// `activation` is still to be applied to the gates, or is none.
inline bool add_gates(Graph& graph, Node& root, const Slot& gates, const Slot& rest,
                      Activation activation) {
  if (gates.shape() != root.out().shape() || rest.shape() != gates.shape() ||
      !graph.is_only_for(gates, root))
    return false;
  const Node* const first = graph.source_of(gates, root);
  if (first == nullptr || !first->is<Linear>() || first->must_round ||
      Graph::touches(first->inputs(), root.out()))
    return false;
  Linear::Options options = first->options_of<Linear>();
  const bool has_activation = options.given.activation != Activation::none;
  if (options.given.gated ||
      (has_activation && (activation != Activation::none || gates.storage == rest.storage)))
    return false;
  if (!has_activation) options.given.activation = activation;
  options.given.gated = true;

  if (gates.storage == rest.storage) {
    const Layout& both = first->out().layout;
    const Index half_way = gates.shape().empty() ? 0 : gates.shape()[-1];
    if (both.shape[-1] != 2 * half_way ||
        !same_layout(gates.layout, sliced(both, -1, 0, half_way, 1)) ||
        !same_layout(rest.layout, sliced(both, -1, half_way, 2 * half_way, 1)))
      return false;
    graph.replace<Linear>(root, options, operands_into(root.out(), *first));
    return true;
  }
  const Node* const second = graph.sole_maker_of(rest, root);
  if (second == nullptr || !(first->out() == gates) || !share_input(*first, *second) ||
      second->must_round || options.third == Linear::Third::bias ||
      second->options_of<Linear>().given.activation != Activation::none)
    return false;
  if (options.third == Linear::Third::none) {
    if (const std::optional<Slot> both = joined_rows(graph, first->input(1), second->input(1))) {
      Slots operands = operands_into(root.out(), *first);
      operands[2] = *both;
      graph.replace<Linear>(root, options, operands);
      return true;
    }
  }
  Slots operands{root.out()};
  add_inputs(operands, std::array{first, second});
  graph.replace<Linears>(root, {options, 2}, operands);
  return true;
}

/// activation(gates) * rest, of two products or of the halves of one.
inline bool add_gates(Graph& graph, Node& root) {
  const Formula* const formula = real_formula(&root);
  if (formula == nullptr || formula->inputs != 2 || formula->step_count > 2) return false;
  if (formula->step_count == 1) {
    return in_either_order(Op::multiply, &root, [&](const Slot& gates, const Slot& rest) {
      return add_gates(graph, root, gates, rest, Activation::none);
    });
  }
  const Formula::Step &opening = formula->steps[0], &product = formula->steps[1];
  const Activation activation = activation_of(opening.op);
  const std::uint8_t rest = std::min(product.a, product.b);
  return activation != Activation::none && product.op == Op::multiply && opening.a + rest == 1 &&
         std::max(product.a, product.b) == Formula::first_step &&
         add_gates(graph, root, root.input(opening.a), root.input(rest), activation);
}

/// Brings the later products of a node's input up to it.
inline bool join_products(Graph& graph, Node& first) {
  if (!first.is<Linear>() || first.options_of<Linear>().third == Linear::Third::choices)
    return false;
  const auto is_new = [&](const Node& node) {
    return !node.out().exists() && graph.value_of(node.out()).writers == 1;
  };
  ShortList<Node*, LinearProblem::most_together> products{&first};
  Node* const end = std::min(&first + Graph::reach, graph.nodes.data() + graph.nodes.size());
  for (Node* node = &first + 1;
       is_new(first) && node < end && products.size() < LinearProblem::most_together; ++node) {
    if (share_input(first, *node) && is_new(*node) &&
        node->options_of<Linear>().given.activation ==
            first.options_of<Linear>().given.activation &&
        !Graph::touches(node->inputs(), first.out()) &&
        Graph::stay_unwritten(node->inputs(), first, *node))
      products.push_back(node);
  }
  if (products.size() == 1) return false;
  if (join_neighbours(graph, products)) return true;
  Slots operands;
  for (const Node* product : products) operands.push_back(product->out());
  add_inputs(operands, {products.begin(), products.size()});
  graph.replace<Linears>(first, {first.options_of<Linear>(), products.size()}, operands,
                         products.size());
  for (Node* product : std::span(products).subspan(1)) graph.drop(*product);
  return true;
}

/// A product with one matrix is a linear, which the other rules know more about.
inline bool restate_as_linear(Graph& graph, Node& root) {
  if (!root.is<Gemm>() || root.inputs().size() != 2 || !is_real(root.out().type)) return false;
  const GemmOptions& options = root.options_of<Gemm>();
  const Slot &a = root.input(0), &b = root.input(1);
  const Node* const norm = graph.maker_of(a, root);
  if (norm == nullptr || !norm->is<RmsNorm>() || b.packing != nullptr || b.layout.rank() != 2 ||
      !(options.alpha == 1))
    return false;
  graph.replace<Linear>(root, {{options.activation, options.precision}},
                        {root.out(), a, b.with(transposed(b.layout, 0, 1))});
  return true;
}

/// An rms_norm over the last axis, before the one node that multiplies it.
inline bool add_norm(Graph& graph, Node& root) {
  if (!root.is<Linear>() && !root.is<Linears>()) return false;
  Linears::Options options = root.is<Linear>() ? Linears::Options{root.options_of<Linear>(), 1}
                                               : root.options_of<Linears>();
  const Slot& x = root.input(0);
  const Node* const norm = graph.sole_maker_of(x, root);
  if (options.shared.epsilon || norm == nullptr || !norm->is<RmsNorm>() ||
      norm->inputs().size() != 2 || graph.value_of(x).readers != 1 ||
      norm->input(1).shape() != Shape{x.shape()[-1]})
    return false;
  const RmsNormOptions& how = norm->options_of<RmsNorm>();
  if (resolve_axis(norm->called, how.axis, x.layout.rank()) != x.layout.rank() - 1) return false;
  options.shared.epsilon = how.epsilon;
  Slots operands(root.operands);
  operands[root.outputs] = norm->input(0);
  operands.push_back(norm->input(1));
  root.is<Linear>() ? graph.replace<Linear>(root, options.shared, operands)
                    : graph.replace<Linears>(root, options, operands, root.outputs);
  return true;
}

}  // namespace quoin::detail::graph
