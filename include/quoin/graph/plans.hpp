// The plans that a thread made last. Calls that repeat a plan's are neither checked nor fused
// again.
#pragma once

#include "quoin/core/per_thread.hpp"
#include "quoin/graph/graph.hpp"

namespace quoin::detail::graph {

/// Calls as they were recorded, and what they were fused into. It holds no tensor, and serves any
/// that lie and overlap alike.
struct Plan {
  std::vector<Node> calls;
  std::vector<Value> results;
  Graph fused;  ///< Its arena has the calls' operands and options too.
};

inline bool same_operand(const Slot& a, const Slot& b) {
  return a.storage == b.storage && a.type == b.type && a.growth == b.growth &&
         a.layout == b.layout &&
         (a.packing != nullptr && b.packing != nullptr ? *a.packing == *b.packing
                                                       : a.packing == b.packing);
}

inline bool have_same_options(const Node& now, const Node& before) {
  return now.operation.same_options(now.options, before.options);
}

/// Nothing that `before` points to in a library is used unless `now` does too: it may be unloaded.
inline bool fuses_alike(const Node& now, const Node& before) {
  return now.operation.id == before.operation.id && now.operation.run == before.operation.run &&
         now.called == before.called && now.context == before.context &&
         now.outputs == before.outputs &&
         std::equal(now.operands.begin(), now.operands.end(), before.operands.begin(),
                    before.operands.end(), same_operand) &&
         (!before.options_were_read || have_same_options(now, before));
}

/// Whether a plan began with these calls, of which the first `known` need no look.
inline bool begins_like(const Plan& plan, std::span<const Node> calls, std::ptrdiff_t known = 0) {
  return plan.calls.size() >= calls.size() &&
         std::equal(calls.begin() + known, calls.end(), plan.calls.begin() + known, fuses_alike);
}

class Plans {
 public:
  /// Null if none suits.
  template <class Suits>
  std::shared_ptr<Plan> find(const Suits& suits) const {
    for (const std::shared_ptr<Plan>& plan : plans_) {
      if (plan != nullptr && suits(*plan)) return plan;
    }
    return nullptr;
  }

  /// If it is new, the plan that has gone unused longest makes way.
  void put_first(const std::shared_ptr<Plan>& plan) {
    const auto place = std::find(plans_.begin(), plans_.end() - 1, plan);
    *place = plan;
    std::rotate(plans_.begin(), place, place + 1);
  }

  std::shared_ptr<Plan> blank() {
    if (spare_ != nullptr) return std::move(spare_);
    return std::shared_ptr<Plan>(new Plan);  // make_shared would clear its arena
  }

  /// Takes back a draft that was never fused, since to allocate one costs as much as a few calls.
  void recycle(std::shared_ptr<Plan> draft) {
    draft->calls.clear();
    draft->results.clear();
    draft->fused.arena.clear();
    spare_ = std::move(draft);
  }

 private:
  std::array<std::shared_ptr<Plan>, 8> plans_;
  std::shared_ptr<Plan> spare_;
};

}  // namespace quoin::detail::graph
