// Recording: takes a thread's operations while it lasts, and runs them fused.
#pragma once

#include <list>

#include "quoin/graph/arguments.hpp"
#include "quoin/graph/plans.hpp"

namespace quoin::detail::graph {

class Recording final : public Recorder {
 public:
  Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  Holding defer(const Engine& engine, Index bytes) override;
  void record(const Operation& operation, const Step& step, const void* options) override;
  void run_pending() override { run_counting(); }

  struct Outcome {
    std::size_t operations = 0;  ///< After fusion.
    bool reused_plan = false;
  };
  Outcome run_counting();

 private:
  /// A backend that pending operations run on, with all its kernels.
  struct Kept {
    const void* context;
    std::shared_ptr<const void> backend;
    Engine engine;
  };

  /// Keeps the backend, and returns its context.
  const void* keep(const Engine& engine);
  const Engine& engine_for(const void* context) const;
  Plan& draft();
  /// The same call in a plan that began with the draft's calls, up to the one just added; or null.
  const Node* follow_plan();
  /// The kept plan that is the draft's whole, or null.
  std::shared_ptr<Plan> finished_plan() const;
  void* storage_for(const Graph& graph, int number);
  void run(Plan& plan, const Node*& running);

  std::shared_ptr<Plan> draft_;
  std::shared_ptr<Plan> followed_;
  std::list<Kept> backends_;
  std::vector<std::shared_ptr<Deferred>> cells_;  ///< One for each of the draft's results.
  Arguments arguments_;
  Index next_address_;
};

}  // namespace quoin::detail::graph
