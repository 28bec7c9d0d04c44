// Defines what recording.hpp declares.
#pragma once

#include "quoin/graph/fusion.hpp"
#include "quoin/graph/recording.hpp"

namespace quoin::detail::graph {

/// No memory lies at a negative address, or has such a handle.
inline constexpr Index first_address = -(Index{1} << 62);
/// Past so many, the pending operations run, so that a long loop neither piles up nor idles a
/// device.
inline constexpr std::size_t most_pending = 1024;

inline void make_storage(Value& value) {
  Deferred& cell = *value.cell;
  if (cell.maker == nullptr) return;
  cell.storage = value.engine->allocate(value.bytes);
  cell.address = cell.storage.get();
  cell.maker = nullptr;
}

/// A temporary has storage only from its first node to its last, so later ones share its memory.
inline void run_graph(Graph& graph, Node*& running) {
  for (Node& node : graph.nodes) {
    for (const Slot& slot : node.operands.first(node.is_dropped ? 0 : node.operands.size())) {
      if (slot.value != Slot::existing) graph.value_of(slot).last_user = &node;
    }
  }
  for (Value& value : graph.values) {
    if (value.escapes && value.writers == 0) make_storage(value);
  }
  for (Node& node : graph.nodes) {
    if (node.is_dropped) continue;
    running = &node;
    ShortList<View, 12> views(node.operands.size());
    for (const Slot& slot : node.operands) {
      if (slot.value != Slot::existing) make_storage(graph.value_of(slot));
      void* const memory =
          slot.value == Slot::existing ? slot.address : graph.value_of(slot).cell->address;
      views.push_back(
          {memory, slot.layout, slot.type, node.engine->device, nullptr, nullptr, slot.packing});
    }
    node.operation.run({{node.called, views, node.outputs}, *node.engine}, node.options);
    for (const Slot& slot : node.operands) {
      if (slot.value == Slot::existing) continue;
      Value& value = graph.value_of(slot);
      if (value.last_user == &node && !value.escapes) value.cell->storage = nullptr;
    }
  }
}

QUOIN_DEFINITION Recording::Recording() : next_address_(first_address) {
  constexpr std::size_t usual = 32;
  graph_.nodes.reserve(usual);
  graph_.values.reserve(usual);
  storages_.reserve(usual);
  current_recorder = this;
}

QUOIN_DEFINITION Recording::~Recording() { current_recorder = nullptr; }

QUOIN_DEFINITION const Engine* Recording::kept(const Engine& engine) {
  const void* const context = engine.calls->context(engine.backend);
  for (const Kept& known : backends_) {
    if (known.context == context) return &known.engine;
  }
  Kept& added = backends_.emplace_back(Kept{context, engine.calls->keep(engine.backend), engine});
  added.engine.backend = added.backend.get();
  added.engine.find = *engine.calls->all_kernels;
  return &added.engine;
}

QUOIN_DEFINITION Holding Recording::defer(const Engine& engine, Index bytes) {
  constexpr Index largest = Index{1} << 40;  // which keeps the addresses negative
  if (bytes > largest || next_address_ > -2 * largest) return {engine.allocate(bytes)};
  auto cell = std::make_shared<Deferred>();
  cell->address = reinterpret_cast<void*>(next_address_);  // NOLINT(performance-no-int-to-ptr)
  cell->maker = static_cast<Recorder*>(this);
  cell->number = graph_.values.size();
  next_address_ += round_up(bytes + 1, 64);
  Deferred* const deferred =
      graph_.values.emplace_back(Value{cell, kept(engine), bytes}).cell.get();
  return {.owner = std::move(cell), .deferred = deferred};
}

QUOIN_DEFINITION Slot Recording::slot_of(const View& view) {
  const Holding& holding = *view.holding;
  const bool is_pending = holding.deferred != nullptr && holding.deferred->maker != nullptr;
  if (!is_pending) storages_.push_back(holding.owner);
  const Packing* const packing =
      view.packing != nullptr ? std::construct_at(graph_.arena.room_for<Packing>(1), *view.packing)
                              : nullptr;
  return {holding.address(),
          is_pending ? static_cast<int>(holding.deferred->number) : Slot::existing, view.type,
          packing, view.layout};
}

/// Borrowed memory could change or go, and a watcher must see each write as it is made.
inline bool can_wait(const Step& step) {
  return *step.engine.calls->all_kernels != nullptr &&
         std::all_of(step.operands.begin(), step.operands.end(), [](const View& view) {
           return view.holding != nullptr && !view.holding->is_borrowed &&
                  view.holding->watcher == nullptr;
         });
}

/// Storage may have been made since the step's views were taken.
inline void run_afresh(const Operation& operation, const Step& step, const void* options,
                       bool is_dry) {
  const auto is_stale = [](const View& view) {
    return view.holding != nullptr && view.memory != view.holding->address();
  };
  if (std::none_of(step.operands.begin(), step.operands.end(), is_stale))
    return operation.run({step, step.engine, is_dry}, options);
  std::vector<View> views(step.operands.begin(), step.operands.end());
  for (View& view : views) view.memory = is_stale(view) ? view.holding->address() : view.memory;
  operation.run({{step.operation, views, step.outputs}, step.engine, is_dry}, options);
}

QUOIN_DEFINITION void Recording::record(const Operation& operation, const Step& step,
                                        const void* options) {
  if (!can_wait(step)) {
    const Eagerly eagerly;
    return run_afresh(operation, step, options, false);
  }
  run_afresh(operation, step, options, true);
  Slot* const operands = graph_.arena.room_for<Slot>(step.operands.size());
  for (std::size_t i = 0; i < step.operands.size(); ++i)
    std::construct_at(operands + i, slot_of(step.operands[i]));
  graph_.nodes.push_back({operation,
                          step.operation,
                          kept(step.engine),
                          graph_.arena.copy_bytes(options, operation.options_bytes),
                          {operands, step.operands.size()},
                          step.outputs});
  if (graph_.nodes.size() >= most_pending) run_pending();
}

QUOIN_DEFINITION std::size_t Recording::run_counting() {
  if (graph_.nodes.empty() && graph_.values.empty()) return 0;
  // Nothing that runs is recorded, so the graph stays as it is until the end.
  struct Pause {
    Recording& own;
    Recorder* before = std::exchange(current_recorder, nullptr);
    ~Pause() {
      own.graph_.clear();
      own.storages_.clear();
      own.next_address_ = first_address;
      current_recorder = before;
    }
  } const pause{*this};
  Node* running = nullptr;
  try {
    graph_.count_uses();
    fuse_graph(graph_);
    run_graph(graph_, running);
  } catch (...) {
    // As with plain calls, what follows a failure does not happen, and its results do not exist.
    for (Value& value : graph_.values) {
      const bool was_written =
          value.producer == nullptr || (running != nullptr && value.producer < running);
      if (!was_written || value.cell->maker != nullptr) value.cell->maker = value.cell.get();
    }
    throw;
  }
  return to_size(std::count_if(graph_.nodes.begin(), graph_.nodes.end(),
                               [](const Node& node) { return !node.is_dropped; }));
}

}  // namespace quoin::detail::graph
