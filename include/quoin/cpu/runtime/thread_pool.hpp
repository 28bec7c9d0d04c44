// Runs numbered tasks on several threads.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "quoin/core/fork.hpp"
#include "quoin/core/function_ref.hpp"
#include "quoin/cpu/runtime/machine.hpp"

namespace quoin::detail::cpu {

inline void pause_briefly() {
#if defined(QUOIN_X86)
  __builtin_ia32_pause();
#elif defined(QUOIN_NEON)
  asm volatile("yield");
#endif
}

using Tasks = FunctionRef<void(Index task)>;

/// Whether tasks go to any thread that is free, or each waits for a thread of its own.
enum class WorkSplit : bool { stealing, fixed };

/// The threads of a pool. Worker 0 is whichever thread calls run(); one at a time may.
class ThreadTeam {
 public:
  QUOIN_COLD explicit ThreadTeam(int size) : workers_(new Worker[to_size(size)]) {
    try {
      for (; size_ < size; ++size_)
        worker(size_).thread = std::thread(&ThreadTeam::serve, this, size_);
    } catch (const std::system_error&) {
      // The system allows no more threads, so the work is shared among those it gave.
    }
  }

  ThreadTeam(const ThreadTeam&) = delete;
  ThreadTeam& operator=(const ThreadTeam&) = delete;

  QUOIN_COLD ~ThreadTeam() {
    for (int i = 1; i < size_; ++i) worker(i).state = State::stopped;
    wake_sleepers();
    for (int i = 1; i < size_; ++i) worker(i).thread.join();
  }

  /// Each worker starts on its own share, so that a repeated call finds its data in the same
  /// core's cache, and then helps with the others'. Nobody waits for a thread that is slow to wake.
  void run(int wanted, Index tasks, Tasks task, WorkSplit split) {
    const int active = std::min(wanted, size_);
    job_ = {&task, active, split};
    for (int i = 0; i < active; ++i) {
      worker(i).next.store(tasks * i / active, std::memory_order_relaxed);
      worker(i).end = tasks * (i + 1) / active;
    }
    for (int i = 1; i < active; ++i)
      worker(i).state.store(State::called, std::memory_order_release);
    if (sleepers_.fetch_add(0) > 0) wake_sleepers();  // a write, to order it after the calls
    work(0);
    for (int i = 1; i < active; ++i) cancel_or_await(worker(i));
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  enum class State { idle, called, working, stopped };

  struct alignas(128) Worker {
    std::atomic<State> state{State::idle};
    std::atomic<Index> next{0};
    Index end = 0;
    std::thread thread;
  };

  struct Job {
    const Tasks* tasks;
    int active;
    WorkSplit split;
  };

  Worker& worker(int number) { return workers_[to_size(number)]; }

  void wake_sleepers() {
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }

  void cancel_or_await(Worker& other) const {
    State called = State::called;
    if (job_.split == WorkSplit::stealing && other.state.load() == called &&
        other.state.compare_exchange_strong(called, State::idle)) {
      return;
    }
    for (Index spins = 0; other.state.load() != State::idle; ++spins) {
      spins < 4096 ? pause_briefly() : std::this_thread::yield();
    }
  }

  void work(int self) noexcept {
    try {
      for (int i = 0; i < (job_.split == WorkSplit::stealing ? job_.active : 1); ++i) {
        Worker& owner = worker((self + i) % job_.active);
        while (owner.next.load(std::memory_order_relaxed) < owner.end) {
          const Index task = owner.next.fetch_add(1, std::memory_order_relaxed);
          if (task < owner.end) (*job_.tasks)(task);
        }
      }
    } catch (...) {
      const std::lock_guard lock(mutex_);
      failure_ = std::current_exception();
    }
  }

  /// Spins for about as long as a few wake-ups would take, and then sleeps.
  void await_call(const Worker& self) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
    do {
      for (int spins = 0; spins < 64; ++spins) {
        if (self.state.load() != State::idle) return;
        pause_briefly();
      }
    } while (std::chrono::steady_clock::now() < deadline);
    std::unique_lock lock(mutex_);
    ++sleepers_;
    if (self.state.load() == State::idle) wake_.wait(lock);
    --sleepers_;
  }

  void serve(int number) {
    affinity_.apply_to_this_thread();
    Worker& self = worker(number);
    for (;;) {
      await_call(self);
      State seen = State::called;
      if (self.state.compare_exchange_strong(seen, State::working)) {
        work(number);
        self.state.store(State::idle, std::memory_order_release);
      } else if (seen == State::stopped) {
        return;
      }
    }
  }

  Affinity affinity_;
  std::unique_ptr<Worker[]> workers_;
  int size_ = 1;
  Job job_{};
  std::atomic<int> sleepers_{0};
  std::mutex mutex_;
  std::condition_variable wake_;
  std::exception_ptr failure_;
};

class ThreadPool {
 public:
  explicit ThreadPool(int size) : size_(size) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() { abandon_team_after_fork(); }

  int size() const { return size_; }
  bool has_started() const { return team_ != nullptr; }

  /// The threads worth using where each should get at least `grain` of the work.
  int threads_for(Index work, Index grain) const {
    return static_cast<int>(std::clamp<Index>(work / grain, 1, size_));
  }

  /// Calls `body(task)` for each task in [0, tasks). While the pool serves another caller, this one
  /// does its tasks alone; they are the same tasks, so the result has the same bits.
  QUOIN_NOINLINE void run(int threads, Index tasks, Tasks body,
                          WorkSplit split = WorkSplit::stealing) {
    if (threads < 2 || tasks < 2 || busy_.exchange(true, std::memory_order_acquire)) {
      for (Index i = 0; i < tasks; ++i) body(i);
      return;
    }
    const struct Claim {
      std::atomic<bool>& busy;
      ~Claim() { busy.store(false, std::memory_order_release); }
    } claim{busy_};
    abandon_team_after_fork();
    if (team_ == nullptr) team_ = std::make_unique<ThreadTeam>(size_);
    team_->run(static_cast<int>(std::min<Index>(threads, tasks)), tasks, body, split);
  }

  /// Ends the threads, once any call that has them is done. Later callers work alone.
  QUOIN_COLD void shut_down() {
#if !defined(_WIN32)  // where a library that is being unloaded cannot wait for a thread
    if (fork_.has_forked()) return;
    while (busy_.exchange(true)) std::this_thread::yield();
    team_.reset();
#endif
  }

 private:
  /// A forked child can neither use nor join the parent's threads.
  void abandon_team_after_fork() {
    if (!fork_.has_forked()) return;
    fork_ = {};
    static_cast<void>(team_.release());
  }

  int size_;
  ForkWatch fork_;
  std::atomic<bool> busy_{false};
  std::unique_ptr<ThreadTeam> team_;
};

/// The part numbered `part` when `count` things are divided evenly, in whole multiples of `unit`.
struct Share {
  Index begin;
  Index end;

  explicit Share(Index count) : begin(0), end(count) {}
  QUOIN_NOINLINE Share(Index count, Index parts, Index part, Index unit = 1) {
    const Index units = ceil_div(count, unit);
    const auto edge = [&](Index at) {
      return std::min((units / parts * at + units % parts * at / parts) * unit, count);
    };
    begin = edge(part);
    end = edge(part + 1);
  }

  Index size() const { return end - begin; }
};

}  // namespace quoin::detail::cpu
