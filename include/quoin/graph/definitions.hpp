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
inline constexpr std::size_t usual_pending = 32;

QUOIN_DEFINITION Recording::Recording() : next_address_(first_address) {
  cells_.reserve(usual_pending);
  addresses_.reserve(usual_pending);
  owners_.reserve(usual_pending);
  current_recorder = this;
}

QUOIN_DEFINITION Recording::~Recording() { current_recorder = nullptr; }

QUOIN_DEFINITION const void* Recording::keep(const Engine& engine) {
  const void* const context = engine.calls->context(engine.backend);
  for (const Kept& known : backends_) {
    if (known.context == context) return context;
  }
  Kept& added = backends_.emplace_back(Kept{context, engine.calls->keep(engine.backend), engine});
  added.engine.backend = added.backend.get();
  added.engine.find = *engine.calls->all_kernels;
  return context;
}

QUOIN_DEFINITION const Engine& Recording::engine_for(const void* context) const {
  auto known = backends_.begin();
  while (known->context != context) ++known;
  return known->engine;
}

QUOIN_DEFINITION Plan& Recording::draft() {
  if (draft_ == nullptr) {
    draft_.reset(new Plan);  // NOLINT(modernize-make-shared): that would clear its arena
    draft_->calls.reserve(usual_pending);
    draft_->results.reserve(usual_pending);
  }
  return *draft_;
}

QUOIN_DEFINITION Holding Recording::defer(const Engine& engine, Index bytes) {
  constexpr Index largest = Index{1} << 40;  // which keeps the addresses negative
  if (bytes > largest || next_address_ > -2 * largest) return {engine.allocate(bytes)};
  auto cell = std::make_shared<Deferred>();
  cell->address = reinterpret_cast<void*>(next_address_);  // NOLINT(performance-no-int-to-ptr)
  cell->maker = static_cast<Recorder*>(this);
  cell->number = cells_.size();
  next_address_ += round_up(bytes + 1, 64);
  draft().results.push_back({keep(engine), bytes});
  Deferred* const deferred = cells_.emplace_back(cell).get();
  return {.owner = std::move(cell), .deferred = deferred};
}

QUOIN_DEFINITION Slot Recording::slot_of(const View& view) {
  const Holding& holding = *view.holding;
  const Packing* const packing =
      view.packing != nullptr ? draft().fused.arena.copy_of(std::span(view.packing, 1)).data()
                              : nullptr;
  if (holding.deferred != nullptr && holding.deferred->maker != nullptr)
    return {static_cast<int>(holding.deferred->number), view.type, packing, view.layout};
  const auto number =
      std::find(addresses_.begin(), addresses_.end(), holding.address()) - addresses_.begin();
  if (number == std::ssize(addresses_)) {
    owners_.push_back(holding.owner);
    addresses_.push_back(holding.address());
  }
  return {-1 - static_cast<int>(number), view.type, packing, view.layout};
}

QUOIN_DEFINITION bool Recording::follow_plan() {
  const std::ptrdiff_t earlier = std::ssize(draft_->calls) - 1;
  if (followed_ != nullptr ? !begins_like(*followed_, *draft_, earlier) : earlier == 0) {
    followed_ = of_this_thread<Plans>().find(
        [&](const Plan& plan) { return &plan != followed_.get() && begins_like(plan, *draft_); });
  }
  return followed_ != nullptr;
}

QUOIN_DEFINITION std::shared_ptr<Plan> Recording::finished_plan() const {
  const auto ends_alike = [&](const Plan& plan) {
    return plan.calls.size() == draft_->calls.size() && plan.results == draft_->results;
  };
  if (followed_ == nullptr || ends_alike(*followed_)) return followed_;
  return of_this_thread<Plans>().find(
      [&](const Plan& plan) { return ends_alike(plan) && begins_like(plan, *draft_); });
}

/// Makes the storage of a value that has none yet.
QUOIN_DEFINITION void* Recording::address_of(const Graph& graph, int storage) {
  if (storage < 0) return addresses_[to_size(-1 - storage)];
  Deferred& cell = *cells_[to_size(storage)];
  if (cell.maker != nullptr) {
    const Value& value = graph.values[to_size(storage)];
    cell.storage = engine_for(value.context).allocate(value.bytes);
    cell.address = cell.storage.get();
    cell.maker = nullptr;
  }
  return cell.address;
}

/// A temporary has storage only from its first node to its last, so later ones share its memory.
QUOIN_DEFINITION void Recording::run(Graph& graph, const Node*& running) {
  for (int number = 0; const Value& value : graph.values) {
    if (value.escapes && value.writers == 0) address_of(graph, number);
    ++number;
  }
  for (const Node& node : graph.nodes) {
    if (node.is_dropped) continue;
    running = &node;
    const Engine& engine = engine_for(node.context);
    ShortList<View, 12> views(node.operands.size());
    for (const Slot& slot : node.operands) {
      views.push_back({address_of(graph, slot.storage), slot.layout, slot.type, engine.device,
                       nullptr, nullptr, slot.packing});
    }
    node.operation.run({{node.called, views, node.outputs}, engine}, node.options);
    for (const Slot& slot : node.operands) {
      if (slot.exists()) continue;
      const Value& value = graph.value_of(slot);
      if (value.last_user == &node && !value.escapes)
        cells_[to_size(slot.storage)]->storage = nullptr;
    }
  }
}

/// Rules rewrite operands in place, so they get copies.
inline void fuse_calls(Plan& plan) {
  Graph& graph = plan.fused;
  graph.nodes = plan.calls;
  graph.values = plan.results;
  for (Node& node : graph.nodes) node.operands = graph.arena.copy_of<Slot>(node.operands);
  graph.count_uses();
  fuse_graph(graph);
  for (Node& node : graph.nodes) {
    for (const Slot& slot : node.operands.first(node.is_dropped ? 0 : node.operands.size())) {
      if (!slot.exists()) graph.value_of(slot).last_user = &node;
    }
  }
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
  Arena& arena = draft().fused.arena;
  Slot* const operands = arena.room_for<Slot>(step.operands.size());
  bool has_one_device = true;  // which a slot does not say
  for (std::size_t i = 0; i < step.operands.size(); ++i) {
    new (operands + i) Slot(slot_of(step.operands[i]));
    has_one_device = has_one_device && step.operands[i].device == step.engine.device;
  }
  draft_->calls.push_back({operation,
                           step.operation,
                           keep(step.engine),
                           arena.copy_bytes(options, operation.options_bytes),
                           {operands, step.operands.size()},
                           step.outputs});
  try {
    if (!follow_plan() || !has_one_device) run_afresh(operation, step, options, true);
  } catch (...) {
    draft_->calls.pop_back();
    throw;
  }
  if (draft_->calls.size() >= most_pending) run_pending();
}

QUOIN_DEFINITION Recording::Outcome Recording::run_counting() {
  if (draft_ == nullptr) return {};
  // Nothing that runs is recorded, so the draft stays as it is until the end.
  struct Pause {
    Recording& own;
    Recorder* before = std::exchange(current_recorder, nullptr);
    ~Pause() {
      own.draft_ = own.followed_ = nullptr;
      own.cells_.clear();
      own.addresses_.clear();
      own.owners_.clear();
      own.next_address_ = first_address;
      current_recorder = before;
    }
  } const pause{*this};
  for (std::size_t i = 0; i < cells_.size(); ++i)
    draft_->results[i].escapes = cells_[i].use_count() > 1;
  const std::shared_ptr<Plan> known = finished_plan(), plan = known != nullptr ? known : draft_;
  Graph& graph = plan->fused;
  const Node* running = nullptr;
  try {
    if (known == nullptr) fuse_calls(*plan);
    of_this_thread<Plans>().put_first(plan);
    run(graph, running);
  } catch (...) {
    // As with plain calls, what follows a failure does not happen, and its results do not exist.
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      const bool was_written = running != nullptr && (graph.values[i].producer == nullptr ||
                                                      graph.values[i].producer < running);
      if (!was_written || cells_[i]->maker != nullptr) cells_[i]->maker = cells_[i].get();
    }
    throw;
  }
  return {to_size(std::count_if(graph.nodes.begin(), graph.nodes.end(),
                                [](const Node& node) { return !node.is_dropped; })),
          known != nullptr};
}

}  // namespace quoin::detail::graph
