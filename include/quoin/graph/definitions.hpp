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
  if (draft_ == nullptr) draft_ = of_this_thread<Plans>().blank();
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

QUOIN_DEFINITION const Node* Recording::follow_plan() {
  const std::ptrdiff_t earlier = std::ssize(draft_->calls) - 1;
  if (followed_ != nullptr ? !begins_like(*followed_, draft_->calls, earlier) : earlier == 0) {
    followed_ = of_this_thread<Plans>().find([&](const Plan& plan) {
      return &plan != followed_.get() && begins_like(plan, draft_->calls);
    });
  }
  return followed_ != nullptr ? &followed_->calls[to_size(earlier)] : nullptr;
}

QUOIN_DEFINITION std::shared_ptr<Plan> Recording::finished_plan() const {
  const auto ends_alike = [&](const Plan& plan) {
    return plan.calls.size() == draft_->calls.size() && plan.results == draft_->results;
  };
  if (followed_ == nullptr || ends_alike(*followed_)) return followed_;
  return of_this_thread<Plans>().find(
      [&](const Plan& plan) { return ends_alike(plan) && begins_like(plan, draft_->calls); });
}

/// Makes the storage of a value that has none yet.
QUOIN_DEFINITION void* Recording::storage_for(const Graph& graph, int number) {
  Deferred& cell = *cells_[to_size(number)];
  if (cell.maker != nullptr) {
    const Value& value = graph.values[to_size(number)];
    cell.storage = engine_for(value.context).allocate(value.bytes);
    cell.address = cell.storage.get();
    cell.maker = nullptr;
  }
  return cell.address;
}

/// A temporary has storage only from its first node to its last, so later ones share its memory.
QUOIN_DEFINITION void Recording::run(Plan& plan, const Node*& running) {
  Graph& graph = plan.fused;
  for (int number = 0; const Value& value : graph.values) {
    if (value.escapes && value.writers == 0) storage_for(graph, number);
    ++number;
  }
  for (const Node& node : graph.nodes) {
    if (node.is_dropped) continue;
    running = &node;
    const Engine& engine = engine_for(node.context);
    ShortList<View, 12> views(node.operands.size());
    ShortList<Layout, 12> layouts(node.operands.size());
    for (const Slot& slot : node.operands) {
      const bool is_moved = arguments_.is_moved(slot);
      if (is_moved) layouts.push_back(arguments_.own_layout(slot));
      views.push_back(
          {slot.exists() ? arguments_.address_of(slot) : storage_for(graph, slot.storage),
           is_moved ? layouts.end()[-1] : slot.layout, slot.type, engine.device, nullptr, nullptr,
           slot.packing, false});
    }
    const Node& given =
        node.call != nullptr ? draft_->calls[to_size(node.call - plan.calls.data())] : node;
    node.operation.run({{node.called, views, node.outputs}, engine}, given.options);
    for (const Slot& slot : node.operands) {
      if (slot.exists()) continue;
      const Value& value = graph.value_of(slot);
      if (value.last_user == &node && !value.escapes)
        cells_[to_size(slot.storage)]->storage = nullptr;
    }
  }
}

inline void copy_arguments(Node& call, Arena& arena) {
  call.options = arena.copy_bytes(call.options, call.operation.options_bytes);
  call.operands = arena.copy_of<Slot>(call.operands);
  for (Slot& slot : call.operands) {
    if (slot.packing != nullptr) slot.packing = arena.copy_of(std::span(slot.packing, 1)).data();
  }
}

inline void fuse_calls(Plan& plan) {
  Graph& graph = plan.fused;
  graph.values = plan.results;
  for (Node& call : plan.calls) {
    copy_arguments(call, graph.arena);  // which may be another plan's
    call.options_were_read = false;
    Node& node = graph.nodes.emplace_back(call);
    node.operands = graph.arena.copy_of<Slot>(call.operands);  // since rules rewrite them in place
    node.call = &call;
  }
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
  const OtherTokens tokens(operation, step.operands, options);
  ShortList<Slot, 12> operands(step.operands.size());
  bool needs_checks = tokens.exist();  // since no slot says how many
  for (const View& view : step.operands) {
    const std::size_t i = operands.size();
    operands.push_back({0, view.type, view.packing, view.layout});
    const std::optional<Growth> growth = tokens.trim(operands[i].layout, i);
    if (const Deferred* cell = view.holding->deferred; cell != nullptr && cell->maker != nullptr) {
      operands[i].storage = static_cast<int>(cell->number);
    } else {
      arguments_.take(operands[i], *view.holding, growth);
    }
    needs_checks = needs_checks || view.device != step.engine.device;  // nor on which device
  }
  Node& call = draft().calls.emplace_back(
      Node{operation, step.operation, keep(step.engine), tokens.options(), operands, step.outputs});
  try {
    const Node* const planned = follow_plan();
    // To follow the plan, options that a rule read were compared already.
    if (planned != nullptr && (planned->options_were_read || have_same_options(call, *planned))) {
      call = *planned;  // whose plan is kept until the draft has run
    } else {
      copy_arguments(call, draft_->fused.arena);
      needs_checks = true;
    }
    if (needs_checks) run_afresh(operation, step, options, true);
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
      own.arguments_.clear();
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
    run(*plan, running);
  } catch (...) {
    // As with plain calls, what follows a failure does not happen, and its results do not exist.
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      const bool was_written = running != nullptr && (graph.values[i].producer == nullptr ||
                                                      graph.values[i].producer < running);
      if (!was_written || cells_[i]->maker != nullptr) cells_[i]->maker = cells_[i].get();
    }
    throw;
  }
  if (known != nullptr) of_this_thread<Plans>().recycle(std::move(draft_));
  return {to_size(std::count_if(graph.nodes.begin(), graph.nodes.end(),
                                [](const Node& node) { return !node.is_dropped; })),
          known != nullptr};
}

}  // namespace quoin::detail::graph
