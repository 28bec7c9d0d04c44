// The rule that joins chains of element-wise operations, their casts and their reductions.
#pragma once

#include "quoin/graph/graph.hpp"
#include "quoin/ops/reduce.hpp"

namespace quoin::detail::graph {

inline bool works_in_float(ElementType type) {
  return is_real(type) && wide_of(type) == ElementType::float32;
}

/// A cast that a formula does as it loads or stores.
inline bool is_plain_cast(const Node& node) {
  if (!node.is<Copy>() || !works_in_float(node.out().type)) return false;
  return node.input(0).type != node.out().type &&
         (works_in_float(node.input(0).type) || node.input(0).type == ElementType::boolean);
}

inline bool is_formula(const Node& node) {
  return node.is<Evaluate>() || node.is<Reduce>() || is_plain_cast(node);
}

/// `spare` holds the recipe of a node that has none of its own.
inline const Recipe& recipe_of(const Node& node, Recipe& spare) {
  if (node.is<Evaluate>()) return node.options_of<Evaluate>();
  const ElementType input = node.input(0).type;
  spare.name = "as";
  spare.formula.type = node.out().type;
  spare.formula.inputs = parts_of(input);
  spare.results[0] = {0, is_complex(input) ? std::uint8_t{1} : Term::absent};
  if (node.is<Reduce>()) {
    const Reduce::Options& options = node.options_of<Reduce>();
    spare.name = options.name;
    spare.how = options.how;
    spare.formula.type = part_of(options.type_for(input));
  }
  return spare;
}

/// Whether a value that came from these inputs meets a step that a last bit could tip over.
inline bool reaches_a_threshold(const Formula& formula, unsigned inputs) {
  bool follows[Formula::first_step + Formula::max_steps] = {};
  for (int i = 0; i < formula.inputs; ++i) follows[i] = (inputs >> i & 1U) != 0;
  for (int i = 0; i < formula.step_count; ++i) {
    const auto [op, a, b, c, d] = formula.steps[i];
    const int count = operand_count(op);
    const bool own = follows[a] || (count > 1 && follows[b]) || (count > 2 && follows[c]) ||
                     (count > 3 && follows[d]);
    const bool has_threshold = (op >= Op::less && op <= Op::not_equal) || op == Op::sign ||
                               (op >= Op::floor && op <= Op::round);
    if (own && has_threshold) return true;
    follows[Formula::first_step + i] = own;
  }
  return false;
}

/// What an input of a formula must be for it to give `view` of its result.
inline std::optional<Slot> seen_through(const Slot& view, const Slot& out, const Slot& input) {
  if (view == out) return input;
  if (input.layout.size() == 1) return input.with({{}, {}, input.layout.offset});
  if (!same_layout({input.shape(), input.layout.strides, out.layout.offset}, out.layout))
    return std::nullopt;
  return input.with({view.shape(), view.layout.strides, view.layout.offset + input.layout.offset});
}

/// Writes one formula from several, with each tensor an input once.
class Joiner {
 public:
  /// The values of one formula, as the joined one numbers them.
  using Places = std::array<std::uint8_t, 256>;

  Joiner(const Node& user, const Recipe& own)
      : operands(user.operands.first(user.outputs)), outputs_(user.outputs) {
    recipe.name = own.how.fold == Fold::none ? "fuse" : "fuse_reduce";
    recipe.how = own.how;
    recipe.formula.type = own.formula.type;
  }

  /// Returns the place of its first part.
  int add_input(const Slot& input) {
    int place = 0;
    for (const Slot& known : std::span(operands).subspan(outputs_)) {
      if (known == input) return place;
      place += parts_of(known.type);
    }
    operands.push_back(input);
    recipe.formula.inputs += parts_of(input.type);
    return place;
  }

  /// `places` has those of the inputs, and gets those of the numbers and the steps.
  void add_steps(const Formula& from, Places& places) {
    Formula& to = recipe.formula;
    for (int i = 0; i < from.number_count; ++i) {
      places[to_size(Formula::first_number + i)] =
          static_cast<std::uint8_t>(Formula::first_number + to.number_count);
      to.numbers[to.number_count++] = from.numbers[i];
    }
    for (int i = 0; i < from.step_count; ++i) {
      const auto [op, a, b, c, d] = from.steps[i];
      const auto place = [&, count = operand_count(op)](int which, std::uint8_t value) {
        return which < count ? places[value] : std::uint8_t{0};
      };
      places[to_size(Formula::first_step + i)] =
          static_cast<std::uint8_t>(Formula::first_step + to.step_count);
      to.steps[to.step_count++] = {op, place(0, a), place(1, b), place(2, c), place(3, d)};
    }
    places[Term::absent] = Term::absent;
  }

  /// Whether it is within a formula's limits, and its inputs still span the shape that it had.
  bool is_whole(const Shape& shape) const {
    int parts = 0;
    for (const Slot& slot : operands) parts += parts_of(slot.type);
    return parts <= Formula::max_operands &&
           shape_of(std::span(operands).subspan(outputs_)) == shape;
  }

  static Shape shape_of(std::span<const Slot> inputs) {
    Shape shape;
    for (const Slot& input : inputs) {
      const Layout so_far{shape, shape};
      const View both[] = {{nullptr, so_far, {}, nullptr}, {nullptr, input.layout, {}, nullptr}};
      shape = broadcast_shape("lazily", both);
    }
    return shape;
  }

  Recipe recipe;
  Slots operands;

 private:
  std::size_t outputs_;
};

/// Whether a formula may write its results while it reads this, which it did not read before.
inline bool may_read(const Node& user, const Folding& how, const Slot& input) {
  return std::all_of(user.operands.data(), user.operands.data() + user.outputs,
                     [&](const Slot& out) {
                       return out.storage != input.storage ||
                              (how.fold == Fold::none && user.outputs == 1 && out == input);
                     });
}

inline bool have_one_arithmetic(const Formula& a, const Formula& b) {
  return a.type == b.type || (works_in_float(a.type) && works_in_float(b.type));
}

/// Works `maker`'s formula out inside `user`'s, in the place of the input `view`.
inline bool inline_formula(Graph& graph, Node& user, const Slot& view, const Node& maker) {
  Recipe spares[2];
  const Recipe &own = recipe_of(user, spares[0]), &inner = recipe_of(maker, spares[1]);
  const Shape shape = Joiner::shape_of(user.inputs());
  // A running sum reads its one input itself, and works out no steps.
  if (inner.how.fold != Fold::none || own.how.fold == Fold::running_sum ||
      !have_one_arithmetic(own.formula, inner.formula) ||
      view.layout.size() != Layout{shape, {}}.size() ||
      view.layout.size() > maker.out().layout.size() ||
      own.formula.step_count + inner.formula.step_count > Formula::max_steps ||
      own.formula.number_count + inner.formula.number_count > Formula::max_numbers)
    return false;

  Joiner joined(user, own);
  Joiner::Places of_maker{}, of_user{};
  const auto add_input = [&](const Slot& input, Joiner::Places& places, int& part) {
    const int first = joined.add_input(input);
    for (int i = 0; i < parts_of(input.type); ++i)
      places[to_size(part++)] = static_cast<std::uint8_t>(first + i);
  };
  int part = 0;
  for (const Slot& input : maker.inputs()) {
    const std::optional<Slot> seen = seen_through(view, maker.out(), input);
    if (!seen || !may_read(user, own.how, *seen)) return false;
    add_input(*seen, of_maker, part);
  }
  joined.add_steps(inner.formula, of_maker);
  unsigned replaced = 0;
  part = 0;
  for (const Slot& input : user.inputs()) {
    if (input.storage != view.storage) {
      add_input(input, of_user, part);
      continue;
    }
    if (!(input == view)) return false;
    replaced |= 1U << part;
    of_user[to_size(part++)] = of_maker[inner.results[0].real];
    if (is_complex(view.type)) of_user[to_size(part++)] = of_maker[inner.results[0].imag];
  }
  joined.add_steps(own.formula, of_user);
  for (std::size_t i = 0; i < user.outputs; ++i)
    joined.recipe.results[i] = {of_user[own.results[i].real], of_user[own.results[i].imag]};

  const bool needs_rounding = is_plain_cast(user) || reaches_a_threshold(own.formula, replaced);
  if (!joined.is_whole(shape) || (is_narrow(view.type) && needs_rounding)) return false;
  graph.replace<Evaluate>(user, joined.recipe, joined.operands, user.outputs);
  return true;
}

inline bool join_formulas(Graph& graph, Node& user) {
  if (user.outputs > 1 || !is_formula(user)) return false;
  for (const Slot& input : user.inputs()) {
    const Node* const maker =
        graph.is_only_for(input, user) ? graph.source_of(input, user) : nullptr;
    if (maker != nullptr && is_formula(*maker) && !maker->must_round &&
        inline_formula(graph, user, input, *maker))
      return true;
  }
  return false;
}

}  // namespace quoin::detail::graph
