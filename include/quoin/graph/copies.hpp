// The rules that save copies: a result goes straight to its place, and a cache's write into
// attention.
#pragma once

#include "quoin/graph/graph.hpp"
#include "quoin/ops/cached_attention.hpp"
#include "quoin/ops/linear.hpp"

namespace quoin::detail::graph {

/// Where `view` is `whole` with its axes in another order: `target`, with them in the first order.
inline std::optional<Layout> with_axes_of(const Layout& whole, const Layout& view,
                                          const Layout& target) {
  if (view.size() != whole.size() || view.offset != whole.offset) return std::nullopt;
  Layout result{whole.shape, whole.strides, target.offset};
  for (int axis = 0; axis < whole.rank(); ++axis) {
    if (whole.extent(axis) == 1) continue;
    int match = 0;
    while (match < view.rank() &&
           (view.extent(match) != whole.extent(axis) || view.stride(match) != whole.stride(axis)))
      ++match;
    if (match == view.rank()) return std::nullopt;
    result.strides[axis] = target.stride(match);
  }
  return result;
}

/// A product of 16-bit operands can also write floats, and quantised weights decode to any real
/// type.
inline bool write_in_place(Graph& graph, Node& copy) {
  if (!copy.is<Copy>() || !graph.is_only_for(copy.input(0), copy)) return false;
  const Slot &from = copy.input(0), &to = copy.out();
  const Node* const maker = graph.source_of(from, copy);
  if (maker == nullptr || maker->is<Fill>() || maker->is<Pack>() ||
      Graph::touches(maker->inputs(), to))
    return false;
  const bool widens = is_narrow(from.type) && to.type == wide_of(from.type) &&
                      (maker->is<Gemm>() || maker->is<Linear>());
  const bool decodes = maker->is<Decode>() && from.type == ElementType::float32 && is_real(to.type);
  const std::optional<Layout> layout = with_axes_of(maker->out().layout, from.layout, to.layout);
  if (!layout || (from.type != to.type && !widens && !decodes)) return false;
  copy.must_round = copy.must_round || maker->must_round;
  graph.replace(copy, *maker, operands_into(to.with(*layout), *maker));
  return true;
}

/// Until attention has taken its cache's writes, a product's copy may be one of them.
inline bool write_in_place_early(Graph& graph, Node& copy) {
  const Node* const maker = copy.is<Copy>() ? graph.source_of(copy.input(0), copy) : nullptr;
  return maker != nullptr && (!maker->is<Linear>() || copy.out().layout.rank() != 4) &&
         write_in_place(graph, copy);
}

/// The last node before `attention` that wrote the newest tokens of a cache.
inline Node* writer_of_last(Graph& graph, Node& attention, const Slot& cache) {
  const Index end = cache.shape()[2], tokens = attention.input(0).shape()[2];
  if (tokens > end || repeats_elements(cache.layout)) return nullptr;
  const Slot last = cache.with(sliced(cache.layout, 2, end - tokens, end, 1));
  for (Node* node = &attention; node != graph.nodes.data() && &attention - node < Graph::reach;) {
    --node;
    if (!node->is_dropped && node->out() == last && node->context == attention.context) return node;
  }
  return nullptr;
}

inline bool is_plain_copy(const Node& node) {
  return node.is<Copy>() && node.input(0).type == node.out().type;
}

/// Whether it turns whole heads by tables of [tokens, head size / 2].
inline bool turns_by_tables(const Node* node) {
  if (node == nullptr || !node->is<Rotary>() || node->inputs().size() != 3) return false;
  const Shape& x = node->out().shape();
  return x[3] % 2 == 0 && node->input(1).shape() == Shape{x[2], x[3] / 2} &&
         resolve_axis(node->called, node->options_of<Rotary>().sequence_axis, 4) == 2;
}

/// Whether the two writers can wait until `attention`.
inline bool can_wait(const std::array<Node*, 2>& writers, const Node& attention) {
  const std::span<const Slot> cache = attention.inputs().subspan(1);
  for (const Node* writer : writers) {
    if (!Graph::stay_unwritten(writer->inputs(), *writer, attention)) return false;
    for (const Node* node = writer + 1; node < &attention; ++node) {
      const bool is_other = !node->is_dropped && node != writers[0] && node != writers[1];
      if (is_other &&
          (Graph::touches(node->operands, cache[0]) || Graph::touches(node->operands, cache[1])))
        return false;
    }
  }
  return true;
}

/// Causal attention, after k and v were put at the end of its cache, and maybe q and k turned.
inline bool add_cache_write(Graph& graph, Node& root) {
  if (!root.is<Attention>() || root.inputs().size() != 3 || root.out().layout.size() == 0)
    return false;
  const AttentionOptions& given = root.options_of<Attention>();
  if (!given.causal || given.query_offset) return false;
  const Slot &keys = root.input(1), &values = root.input(2);
  Node *const of_keys = writer_of_last(graph, root, keys), *const of_values =
                                                               writer_of_last(graph, root, values);
  if (of_keys == nullptr || of_values == nullptr || !is_plain_copy(*of_values) ||
      (keys.storage == values.storage &&
       share_elements({nullptr, keys.layout, keys.type, nullptr},
                      {nullptr, values.layout, values.type, nullptr})) ||
      !can_wait({of_keys, of_values}, root))
    return false;

  CachedAttentionOptions options{false, given.scale, given.softcap, given.window};
  Slots operands{root.out(), keys, values, root.input(0), of_keys->input(0), of_values->input(0)};
  if (!is_plain_copy(*of_keys)) {
    const Node* const of_queries = graph.sole_maker_of(root.input(0), root);
    if (!turns_by_tables(of_keys) || !turns_by_tables(of_queries) ||
        !(of_keys->input(1) == of_queries->input(1)) ||
        !(of_keys->input(2) == of_queries->input(2)))
      return false;
    options.interleaved = of_keys->options_of<Rotary>().interleaved;
    if (options.interleaved != of_queries->options_of<Rotary>().interleaved) return false;
    operands[3] = of_queries->input(0);
    for (const Slot& table : of_keys->inputs().subspan(1)) operands.push_back(table);
  }
  for (const Slot& written : std::span(operands).first(3)) {
    if (Graph::touches(std::span(operands).subspan(3), written)) return false;
  }
  graph.replace<CachedAttention>(root, options, operands, 3);
  graph.drop(*of_keys);
  graph.drop(*of_values);
  return true;
}

}  // namespace quoin::detail::graph
