// Recording: takes a thread's operations while it lasts, and runs them fused.
#pragma once

#include <list>

#include "quoin/graph/graph.hpp"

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

  /// Returns how many operations were left after fusion.
  std::size_t run_counting();

 private:
  /// A backend that pending operations run on, with all its kernels.
  struct Kept {
    const void* context;
    std::shared_ptr<const void> backend;
    Engine engine;
  };

  const Engine* kept(const Engine& engine);
  Slot slot_of(const View& view);

  Graph graph_;
  std::list<Kept> backends_;
  std::vector<std::shared_ptr<void>> storages_;  ///< Of the pending operations' existing tensors.
  Index next_address_;
};

}  // namespace quoin::detail::graph
