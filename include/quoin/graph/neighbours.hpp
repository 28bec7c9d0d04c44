// Products of one input whose weights lie side by side in memory, which are one wider product.
#pragma once

#include <optional>

#include "quoin/graph/graph.hpp"
#include "quoin/ops/linear.hpp"
#include "quoin/ops/packed.hpp"

namespace quoin::detail::graph {

/// Two weights, or two biases, as one, if the rows of `next` start where those of `first` end.
inline std::optional<Slot> joined_rows(Graph& graph, const Slot& first, const Slot& next) {
  if (first.storage != next.storage || first.type != next.type || first.layout.rank() == 0 ||
      first.layout.strides != next.layout.strides ||
      (first.packing == nullptr) != (next.packing == nullptr))
    return std::nullopt;
  Slot both = next;
  both.layout.shape[0] = first.layout.extent(0);
  both.layout.offset -= first.layout.extent(0) * first.layout.stride(0);
  if (!same_layout(both.layout, first.layout)) return std::nullopt;
  both.layout.shape[0] += next.layout.extent(0);
  if (first.packing == nullptr) return both;
  const std::optional<Packing> packing = joined_packing(*first.packing, *next.packing);
  if (!packing) return std::nullopt;
  both.packing = std::construct_at(graph.arena.room_for<Packing>(1), *packing);
  return both;
}

/// Where a dense result with rows of `width` lies among the columns of a wider one.
struct Columns {
  Index width;
  Index first;
  Index whole_width;

  /// Gives nothing for a view that runs on from the end of one row into the next.
  std::optional<Layout> moved(Layout view) const {
    Index low = view.offset % width, high = low;
    view.offset = view.offset / width * whole_width + first + low;
    for (int axis = 0; axis < view.rank(); ++axis) {
      const Index stride = view.stride(axis);
      if (stride % width == 0) {
        view.strides[axis] = stride / width * whole_width;
      } else {
        (stride < 0 ? low : high) += (view.extent(axis) - 1) * stride;
      }
    }
    return view.size() > 0 && low >= 0 && high < width ? std::optional(view) : std::nullopt;
  }
};

/// Calls `visit` with each slot that reads a product's result, while it returns true.
template <class Visit>
bool for_each_reader(Graph& graph, Node& product, const Visit& visit) {
  const int value = product.out().storage;
  int left = graph.value_of(product.out()).readers;
  for (Node* node = &product + 1; left > 0 && node - &product < Graph::reach; ++node) {
    for (Slot& slot : node->operands.first(node->is_dropped ? 0 : node->operands.size())) {
      if (slot.storage != value) continue;
      // A packed matrix is read as dense storage, whatever its view says.
      if (node->is<Pack>() || slot.packing != nullptr || !visit(slot)) return false;
      --left;
    }
  }
  return left == 0;
}

inline bool can_move_result(Graph& graph, Node& product) {
  const Slot& out = product.out();
  const Columns anywhere{out.shape()[-1], 0, out.shape()[-1]};
  return !graph.value_of(out).escapes && out.layout.is_contiguous() &&
         for_each_reader(graph, product,
                         [&](const Slot& slot) { return anywhere.moved(slot.layout).has_value(); });
}

/// Takes the products from the first on, for as long as each lies beside the last. They share
/// their input and their options, and each has a new result.
inline bool join_neighbours(Graph& graph, std::span<Node* const> products) {
  Node& first = *products[0];
  const bool has_bias = first.options_of<Linear>().third == Linear::Third::bias;
  const auto has_own_biases = [](const Node& node) {
    return node.input(2).shape() == Shape{node.out().shape()[-1]};
  };
  Slots operands(first.operands);
  Slot &out = operands[0], &weight = operands[2];
  std::size_t count = 1;
  for (Node* next : products.subspan(1)) {
    const std::optional<Slot> wider = joined_rows(graph, weight, next->input(1));
    if (!wider || !can_move_result(graph, *next)) break;
    if (has_bias) {
      const std::optional<Slot> biases = joined_rows(graph, operands[3], next->input(2));
      if (!biases || !has_own_biases(first) || !has_own_biases(*next)) break;
      operands[3] = *biases;
    }
    weight = *wider;
    out.layout.shape[-1] += next->out().shape()[-1];
    ++count;
  }
  if (count == 1 || !can_move_result(graph, first)) return false;

  out.layout = dense_layout(first.called, out.shape());
  Value& whole = graph.value_of(out);
  whole.bytes = out.layout.size() * bytes_of(out.type);
  Columns columns{0, 0, out.shape()[-1]};
  for (Node* product : products.first(count)) {
    columns.first += std::exchange(columns.width, product->out().shape()[-1]);
    for_each_reader(graph, *product, [&](Slot& slot) {
      slot = out.with(*columns.moved(slot.layout));
      return true;
    });
    if (product == &first) continue;
    whole.readers += std::exchange(graph.value_of(product->out()).readers, 0);
  }
  graph.replace<Linear>(first, first.options_of<Linear>(), operands);
  for (Node* product : products.subspan(1, count - 1)) graph.drop(*product);
  return true;
}

}  // namespace quoin::detail::graph
