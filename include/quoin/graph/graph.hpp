// Recorded operations, in their order, and the means by which a rule reads and rewrites them.
#pragma once

#include <cstring>
#include <vector>

#include "quoin/core/operation.hpp"
#include "quoin/core/short_list.hpp"
#include "quoin/problems/packing.hpp"

namespace quoin::detail::graph {

/// Memory for objects that need no destructor, and that all go at once.
class Arena {
 public:
  // Written out, so that the first block is not filled with zeros.
  Arena() {}  // NOLINT(modernize-use-equals-default)
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() = default;

  void* copy_bytes(const void* from, std::size_t bytes) {
    return std::memcpy(take(bytes), from, bytes);
  }

  void clear() {
    blocks_.clear();
    next_ = first_block_;
    left_ = block_bytes;
  }

  template <class T>
  T* room_for(std::size_t count) {
    static_assert(std::is_trivially_destructible_v<T>);
    return static_cast<T*>(take(count * sizeof(T)));
  }

  template <class T>
  std::span<T> copy_of(std::span<const T> items) {
    T* const first = room_for<T>(items.size());
    return {first, std::uninitialized_copy(items.begin(), items.end(), first)};
  }

 private:
  static constexpr std::size_t block_bytes = 32768;

  void* take(std::size_t bytes) {
    bytes = to_size(round_up(static_cast<Index>(bytes), alignof(std::max_align_t)));
    if (bytes > left_) {
      left_ = std::max(bytes, block_bytes);
      next_ = blocks_.emplace_back(new std::byte[left_]).get();
    }
    left_ -= bytes;
    return std::exchange(next_, next_ + bytes);
  }

  std::vector<std::unique_ptr<std::byte[]>> blocks_;
  alignas(std::max_align_t) std::byte first_block_[block_bytes];
  std::byte* next_ = first_block_;
  std::size_t left_ = block_bytes;
};

inline bool same_layout(const Layout& a, const Layout& b) {
  if (a.offset != b.offset || a.shape != b.shape) return false;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.extent(axis) != 1 && a.stride(axis) != b.stride(axis)) return false;
  }
  return true;
}

/// An operand of a node.
struct Slot {
  /// The number of the graph's value that it views. Storages that exist already count down from -1.
  int storage;
  ElementType type;
  const Packing* packing;
  Layout layout;
  /// If not negative, the number of the Growth that its layout leaves out. See arguments.hpp.
  std::int16_t growth = -1;

  bool exists() const { return storage < 0; }
  const Shape& shape() const { return layout.shape; }
  Slot with(const Layout& other) const { return {storage, type, packing, other}; }

  friend bool operator==(const Slot& a, const Slot& b) {
    return a.storage == b.storage && a.type == b.type && a.packing == b.packing &&
           a.growth == b.growth && same_layout(a.layout, b.layout);
  }
};

struct Node {
  Operation operation;
  const char* called;
  const void* context;  ///< It tells backends apart.
  const void* options;
  std::span<Slot> operands;  ///< Those that are written come first.
  std::size_t outputs;
  bool is_dropped = false;
  bool must_round = false;  ///< Its result is that of an explicit cast.
  Node* call = nullptr;     ///< The recorded call whose options it has, unless a rule made them.
  /// Of a recorded call. If no rule read them, its plan suits any options.
  bool options_were_read = false;

  template <class Op>
  bool is() const {
    return operation.id == Op::id && !is_dropped;
  }
  template <class Op>
  const typename Op::Options& options_of() const {
    if (call != nullptr) call->options_were_read = true;
    return *static_cast<const typename Op::Options*>(options);
  }
  const Slot& out() const { return operands[0]; }
  std::span<const Slot> inputs() const { return operands.subspan(outputs); }
  const Slot& input(std::size_t i) const { return operands[outputs + i]; }
};

/// A result whose storage is not made yet.
struct Value {
  const void* context;
  Index bytes;
  int readers = 0;
  int writers = 0;
  Node* producer = nullptr;  ///< Its first writer, which writes all of it.
  Node* last_user = nullptr;
  bool escapes = false;  ///< Whether the program still has a tensor of it.

  bool operator==(const Value&) const = default;
};

class Graph {
 public:
  std::vector<Node> nodes;
  std::vector<Value> values;
  Arena arena;

  /// Called once all the nodes are there.
  void count_uses() {
    for (Node& node : nodes) add_uses(node);
  }

  /// The node that alone wrote what a slot views, if it could as well run in the place of `user`.
  Node* source_of(const Slot& slot, const Node& user) {
    if (slot.exists() || value_of(slot).writers != 1 || slot.packing != nullptr) return nullptr;
    Node* const producer = value_of(slot).producer;
    const bool fits = producer->outputs == 1 && producer->context == user.context &&
                      producer < &user && slot.layout.size() > 0 &&
                      stay_unwritten(producer->inputs(), *producer, user);
    return fits ? producer : nullptr;
  }

  /// Likewise, where the slot is all of that node's result, as it was written.
  Node* maker_of(const Slot& slot, const Node& user) {
    Node* const producer = source_of(slot, user);
    return producer != nullptr && producer->out() == slot ? producer : nullptr;
  }

  /// Likewise, where nothing else needs the result, and `user` writes nothing that the node reads.
  Node* sole_maker_of(const Slot& slot, const Node& user) {
    Node* const producer = is_only_for(slot, user) ? maker_of(slot, user) : nullptr;
    return producer != nullptr && !touches(producer->inputs(), user.out()) ? producer : nullptr;
  }

  bool is_only_for(const Slot& slot, const Node& user) {
    if (slot.exists() || value_of(slot).escapes) return false;
    return value_of(slot).readers ==
           std::count_if(user.inputs().begin(), user.inputs().end(),
                         [&](const Slot& input) { return input.storage == slot.storage; });
  }

  static bool touches(std::span<const Slot> operands, const Slot& other) {
    return std::any_of(operands.begin(), operands.end(),
                       [&](const Slot& slot) { return slot.storage == other.storage; });
  }

  /// Whether no node between the two writes to the storages of these slots.
  static bool stay_unwritten(std::span<const Slot> read, const Node& first, const Node& last) {
    if (&last - &first > reach) return false;
    for (const Node* node = &first + 1; node < &last; ++node) {
      for (const Slot& written : node->operands.first(node->is_dropped ? 0 : node->outputs)) {
        if (touches(read, written)) return false;
      }
    }
    return true;
  }

  /// Puts another operation in a node's place. A node whose result then has no reader goes.
  void replace(Node& node, const Operation& operation, const void* options,
               std::span<const Slot> operands, std::size_t outputs = 1) {
    const Node before = node;
    node.operation = operation;
    node.options = arena.copy_bytes(options, operation.options_bytes);
    node.operands = arena.copy_of(operands);
    node.outputs = outputs;
    node.call = nullptr;
    add_uses(node);
    remove_uses(before);
  }

  template <class Op>
  void replace(Node& node, const typename Op::Options& options, std::span<const Slot> operands,
               std::size_t outputs = 1) {
    replace(node, operation_of<Op>(), &options, operands, outputs);
  }
  template <class Op>
  void replace(Node& node, const typename Op::Options& options,
               std::initializer_list<Slot> operands) {
    replace<Op>(node, options, std::span(operands));
  }

  /// Puts the operation of `other` in a node's place, with its options unread.
  void replace(Node& node, const Node& other, std::span<const Slot> operands) {
    replace(node, other.operation, other.options, operands);
    node.call = other.call;
  }

  /// For a node whose work another has taken over.
  void drop(Node& node) {
    if (!std::exchange(node.is_dropped, true)) remove_uses(node);
  }

  Value& value_of(const Slot& slot) { return values[to_size(slot.storage)]; }

  /// How many nodes apart a rule looks, which keeps fusion linear in their count.
  static constexpr std::ptrdiff_t reach = 64;

 private:
  void add_uses(Node& node) {
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      if (node.operands[i].exists()) continue;
      Value& value = value_of(node.operands[i]);
      ++(i < node.outputs ? value.writers : value.readers);
      if (i < node.outputs && (value.producer == nullptr || &node < value.producer))
        value.producer = &node;
    }
  }

  void remove_uses(const Node& node) {
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      if (node.operands[i].exists()) continue;
      Value& value = value_of(node.operands[i]);
      --(i < node.outputs ? value.writers : value.readers);
      const bool is_unread = i >= node.outputs && value.readers == 0 && !value.escapes;
      if (is_unread && value.writers == 1 && value.producer->outputs == 1) drop(*value.producer);
    }
  }
};

/// The operands of a node that a rule is putting together.
using Slots = ShortList<Slot, 20>;

/// Those of `producer`, with another result.
inline Slots operands_into(const Slot& out, const Node& producer) {
  Slots operands(producer.operands);
  operands[0] = out;
  return operands;
}

}  // namespace quoin::detail::graph
