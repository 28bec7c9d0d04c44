// The rules of fusion, in their order. A rule looks at one node, and may put another in its place.
#pragma once

#include "quoin/graph/copies.hpp"
#include "quoin/graph/formulas.hpp"
#include "quoin/graph/products.hpp"
#include "quoin/graph/spelled_out.hpp"

namespace quoin::detail::graph {

using Rewrite = bool (*)(Graph& graph, Node& node);

inline void run_pass(Graph& graph, std::initializer_list<Rewrite> rules) {
  for (Node& node : graph.nodes) {
    const auto applies = [&](Rewrite rule) { return rule(graph, node); };
    while (!node.is_dropped && std::any_of(rules.begin(), rules.end(), applies)) {
    }
  }
}

/// A pass comes before those that would hide its patterns.
inline void fuse_graph(Graph& graph) {
  for (Node& node : graph.nodes)
    node.must_round =
        node.is<Copy>() && is_narrow(node.out().type) && node.input(0).type != node.out().type;
  run_pass(graph, {find_softmax, find_norm, add_factor_to_norm, find_attention, restate_as_linear});
  run_pass(graph, {add_addend, add_activation, add_gates, write_in_place_early, join_formulas});
  run_pass(graph, {join_products, add_norm, add_cache_write});
  run_pass(graph, {write_in_place});
}

}  // namespace quoin::detail::graph
