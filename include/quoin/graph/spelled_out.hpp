// The rules that find a softmax, a norm or attention among the simple operations that spell it out.
#pragma once

#include "quoin/graph/masked_attention.hpp"
#include "quoin/graph/patterns.hpp"
#include "quoin/ops/gemm.hpp"
#include "quoin/ops/layer_norm.hpp"

namespace quoin::detail::graph {

/// Looks back from one node. What it finds was made of inputs that are still as they were.
class Finder {
 public:
  Finder(Graph& graph, Node& root) : graph_(graph), root_(root) {}

  const Node* maker(const Slot& slot) const { return graph_.maker_of(slot, root_); }

  /// A reduction of x over some axes.
  struct Reduced {
    const Slot* x;
    AxisMask axes;
  };

  /// The slot must broadcast back to x, as a result with keep_dims does.
  std::optional<Reduced> reduction(const Slot& slot, Fold fold, bool averages = false) const {
    const Node* const node = graph_.source_of(slot, root_);
    if (node == nullptr || !node->is<Reduce>()) return std::nullopt;
    const Folding& how = node->options_of<Reduce>().how;
    return how.fold == fold && how.averages == averages ? over(how.over.axes, slot, *node)
                                                        : std::nullopt;
  }

  std::optional<Reduced> variance(const Slot& slot) const {
    const Node* const node = graph_.source_of(slot, root_);
    if (node == nullptr || !node->is<Variance>() || node->options_of<Variance>().correction != 0)
      return std::nullopt;
    return over(node->options_of<Variance>().axes, slot, *node);
  }

  /// Where the slot is x less such a reduction of x.
  std::optional<Reduced> centred(const Slot& slot, Fold fold, bool averages) const {
    const auto parts = tensors_if(Op::subtract, maker(slot));
    const auto centre = parts ? reduction(*(*parts)[1], fold, averages) : std::nullopt;
    return centre && *centre->x == *(*parts)[0] ? centre : std::nullopt;
  }

  /// Whether the root may write its result as it reads x, which has that shape.
  bool may_take(const Slot& x) const {
    return x.type == root_.out().type && x.shape() == root_.out().shape() &&
           (x.storage != root_.out().storage || x == root_.out());
  }

 private:
  static std::optional<Reduced> over(const Shape& axes, const Slot& slot, const Node& node) {
    const Slot& x = node.input(0);
    if (!slot.layout.is_contiguous() || slot.layout.offset != 0 || x.layout.size() == 0 ||
        x.layout.rank() == 0 || slot.shape() != norm_shape(node.called, x.shape(), {axes, true}))
      return std::nullopt;
    return Reduced{&x, reduced_axes(node.called, x.shape(), axes)};
  }

  Graph& graph_;
  Node& root_;
};

/// e / sum(e), for e = exp(x - amax(x)).
inline bool find_softmax(Graph& graph, Node& root) {
  const Finder find(graph, root);
  const auto quotient = tensors_if(Op::divide, &root);
  const auto total = quotient ? find.reduction(*(*quotient)[1], Fold::sum) : std::nullopt;
  if (!total || !(*total->x == *(*quotient)[0]) || !std::has_single_bit(total->axes)) return false;
  const auto power = tensors_if(Op::exp, find.maker(*total->x));
  const auto shifted = power ? find.centred(*(*power)[0], Fold::largest, false) : std::nullopt;
  if (!shifted || shifted->axes != total->axes || !find.may_take(*shifted->x)) return false;
  graph.replace<Softmax>(root, {std::countr_zero(total->axes)}, {root.out(), *shifted->x});
  return true;
}

/// Whether the slot is x * x.
inline bool is_square(const Finder& find, const Slot& slot, const Slot& x) {
  const Node* const node = find.maker(slot);
  if (const auto factors = tensors_if(Op::multiply, node))
    return *(*factors)[0] == x && *(*factors)[1] == x;
  const auto power = operands_if(Op::pow, node);
  return power && (*power)[0].slot != nullptr && *(*power)[0].slot == x &&
         (*power)[1].slot == nullptr && (*power)[1].number == 2;
}

/// `scale` is `root_op(spread + epsilon)`. The spread is the mean of x * x; or, where x is centred,
/// the variance of what it was.
inline bool find_norm_of(Graph& graph, Node& root, const Slot& x, const Slot& scale, Op root_op) {
  const Finder find(graph, root);
  const auto under = tensors_if(root_op, find.maker(scale));
  const auto padded =
      under ? tensor_and_number_if(Op::add, find.maker(*(*under)[0])) : std::nullopt;
  if (!padded || !is_finite(padded->number) || padded->number < 0x1p-100) return false;
  const auto centre = find.centred(x, Fold::sum, true);
  auto spread = find.reduction(*padded->slot, Fold::sum, true);
  if (spread && !is_square(find, *spread->x, x)) return false;
  if (!spread) {
    spread = find.variance(*padded->slot);
    if (!spread || !centre || !(*spread->x == *centre->x) || spread->axes != centre->axes)
      return false;
  }
  const int first = std::countr_zero(spread->axes);
  const bool is_standardized = centre && centre->axes == spread->axes;
  const Slot& source = is_standardized ? *centre->x : x;
  if (spread->axes != (1U << x.layout.rank()) - (1U << first) || !find.may_take(source))
    return false;
  is_standardized ? graph.replace<LayerNorm>(root, {first, padded->number}, {root.out(), source})
                  : graph.replace<RmsNorm>(root, {first, padded->number}, {root.out(), source});
  return true;
}

inline bool find_norm(Graph& graph, Node& root) {
  if (const auto quotient = tensors_if(Op::divide, &root))
    return find_norm_of(graph, root, *(*quotient)[0], *(*quotient)[1], Op::sqrt);
  return in_either_order(Op::multiply, &root, [&](const Slot& x, const Slot& scale) {
    return find_norm_of(graph, root, x, scale, Op::rsqrt);
  });
}

/// A norm times a weight, or a layer_norm with a weight plus a bias.
inline bool add_factor_to_norm(Graph& graph, Node& root) {
  const auto takes = [&](std::size_t inputs, const Slot& normed, const Slot& factor) {
    const Node* const norm = graph.sole_maker_of(normed, root);
    if (norm == nullptr || norm->inputs().size() != inputs || factor.storage == normed.storage ||
        factor.storage == root.out().storage ||
        !(norm->is<LayerNorm>() || (norm->is<RmsNorm>() && inputs == 1)))
      return false;
    const Shape& shape = normed.shape();
    const Index axis =
        norm->is<RmsNorm>() ? norm->options_of<RmsNorm>().axis : norm->options_of<LayerNorm>().axis;
    const int first = resolve_axis(norm->called, axis, shape.rank());
    if (!broadcasts_to(factor.layout, std::span(shape.begin() + first, shape.end()))) return false;
    Slots operands = operands_into(root.out(), *norm);
    operands.push_back(factor);
    graph.replace(root, *norm, operands);
    return true;
  };
  return in_either_order(Op::multiply, &root,
                         [&](const Slot& a, const Slot& b) { return takes(1, a, b); }) ||
         in_either_order(Op::add, &root,
                         [&](const Slot& a, const Slot& b) { return takes(2, a, b); });
}

/// A real product of two plain matrices, which only alpha scales.
inline bool is_bare_product(const Node* node) {
  if (node == nullptr || !node->is<Gemm>() || node->inputs().size() != 2) return false;
  const int rank = node->out().layout.rank();
  const auto is_plain = [&](const Slot& x) {
    return x.packing == nullptr && x.type == node->out().type && x.layout.rank() == rank &&
           x.layout.size() > 0 &&
           std::equal(x.shape().begin(), x.shape().end() - 2, node->out().shape().begin());
  };
  return is_real(node->out().type) && node->options_of<Gemm>().activation == Activation::none &&
         rank >= 2 && rank <= 4 && is_plain(node->input(0)) && is_plain(node->input(1));
}

struct Scores {
  const Node* product;
  double scale;
};

/// gemm(q, k'), maybe times or over a number.
inline std::optional<Scores> scores_of(Graph& graph, Node& root, const Slot& slot) {
  const auto maker = [&](const Slot& made) {
    const bool has_one_use =
        !made.exists() && graph.value_of(made).readers == 1 && !graph.value_of(made).escapes;
    return has_one_use ? graph.maker_of(made, root) : nullptr;
  };
  Scores scores{maker(slot), 1};
  if (const auto scaled = tensor_and_number_if(Op::multiply, scores.product)) {
    scores = {maker(*scaled->slot), scaled->number};
  } else if (const auto over = operands_if(Op::divide, scores.product);
             over && (*over)[1].slot == nullptr) {
    scores = {maker(*(*over)[0].slot), 1 / (*over)[1].number};
  }
  if (!is_bare_product(scores.product)) return std::nullopt;
  scores.scale *= scores.product->options_of<Gemm>().alpha.real();
  return is_finite(scores.scale) && scores.scale != 0 ? std::optional(scores) : std::nullopt;
}

inline Slot with_heads(Slot slot) {
  while (slot.layout.rank() < 4) slot.layout = unsqueezed(slot.layout, 0);
  return slot;
}

/// gemm(softmax(scores + mask), v), where the mask may be left out.
inline bool find_attention(Graph& graph, Node& root) {
  if (!is_bare_product(&root) || !(root.options_of<Gemm>().alpha == 1)) return false;
  const Slot &weights = root.input(0), &v = root.input(1);
  const Node* const softmax = graph.sole_maker_of(weights, root);
  if (softmax == nullptr || !softmax->is<Softmax>() || v.storage == weights.storage) return false;
  const int rank = weights.layout.rank();
  if (resolve_axis(root.called, softmax->options_of<Softmax>().axis, rank) != rank - 1)
    return false;

  const Slot* mask = nullptr;
  std::optional<Scores> scores = scores_of(graph, root, softmax->input(0));
  if (!scores && graph.is_only_for(softmax->input(0), *softmax)) {
    in_either_order(Op::add, graph.maker_of(softmax->input(0), root),
                    [&](const Slot& plain, const Slot& added) {
                      mask = &added;
                      return plain.shape() == weights.shape() &&
                             (scores = scores_of(graph, root, plain));
                    });
  }
  if (!scores) return false;
  const Slot &q = scores->product->input(0), &turned = scores->product->input(1);
  Slots operands{with_heads(root.out()), with_heads(q),
                 with_heads(turned.with(transposed(turned.layout, -1, -2))), with_heads(v)};
  if (mask != nullptr) operands.push_back(with_heads(*mask));
  if (Graph::touches(std::span(operands).subspan(1), root.out())) return false;
  const AttentionOptions options{.scale = scores->scale};
  mask != nullptr ? graph.replace<MaskedAttention>(root, options, operands)
                  : graph.replace<Attention>(root, options, operands);
  return true;
}

}  // namespace quoin::detail::graph
