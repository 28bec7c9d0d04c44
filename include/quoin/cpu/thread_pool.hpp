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
#include "quoin/core/shape.hpp"
#include "quoin/cpu/features.hpp"

namespace quoin::detail::cpu {

inline void pause_briefly() {
#if defined(QUOIN_X86)
  __builtin_ia32_pause();
#elif defined(QUOIN_NEON)
  asm volatile("yield");
#endif
}

/// A reference to a callable that takes a task's number.
struct TaskRef {
  void (*call)(const void* body, Index task);
  const void* body;
};

/// Whether tasks go to any thread that is free, or each waits for a thread of its own.
enum class Dealing : bool { to_any, one_each };

/// The threads of a pool. Member 0 is whichever thread calls run(); one at a time may.
class Crew {
 public:
  QUOIN_COLD explicit Crew(int size) : members_(new Member[to_size(size)]) {
    try {
      for (; size_ < size; ++size_) member(size_).thread = std::thread(&Crew::serve, this, size_);
    } catch (const std::system_error&) {
      // The system allows no more threads, so the work is shared among those it gave.
    }
  }

  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  QUOIN_COLD ~Crew() {
    for (int i = 1; i < size_; ++i) member(i).state = State::dismissed;
    wake_sleepers();
    for (int i = 1; i < size_; ++i) member(i).thread.join();
  }

  /// Each member starts on its own share, so that a repeated call finds its data in the same
  /// core's cache, and then helps with the others'. Nobody waits for a thread that is slow to wake.
  void run(int wanted, Index tasks, TaskRef task, Dealing dealing) {
    const int active = std::min(wanted, size_);
    job_ = {task, active, dealing};
    for (int i = 0; i < active; ++i) {
      member(i).next.store(tasks * i / active, std::memory_order_relaxed);
      member(i).end = tasks * (i + 1) / active;
    }
    for (int i = 1; i < active; ++i)
      member(i).state.store(State::called, std::memory_order_release);
    if (sleepers_.fetch_add(0) > 0) wake_sleepers();  // a write, to order it after the calls
    work(0);
    for (int i = 1; i < active; ++i) dismiss_or_await(member(i));
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  enum class State { idle, called, working, dismissed };

  struct alignas(128) Member {
    std::atomic<State> state{State::idle};
    std::atomic<Index> next{0};
    Index end = 0;
    std::thread thread;
  };

  struct Job {
    TaskRef task;
    int active;
    Dealing dealing;
  };

  Member& member(int number) { return members_[to_size(number)]; }

  void wake_sleepers() {
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }

  void dismiss_or_await(Member& other) const {
    State called = State::called;
    if (job_.dealing == Dealing::to_any && other.state.load() == called &&
        other.state.compare_exchange_strong(called, State::idle)) {
      return;
    }
    for (Index spins = 0; other.state.load() != State::idle; ++spins) {
      spins < 4096 ? pause_briefly() : std::this_thread::yield();
    }
  }

  void work(int self) noexcept {
    try {
      for (int i = 0; i < (job_.dealing == Dealing::to_any ? job_.active : 1); ++i) {
        Member& owner = member((self + i) % job_.active);
        while (owner.next.load(std::memory_order_relaxed) < owner.end) {
          const Index task = owner.next.fetch_add(1, std::memory_order_relaxed);
          if (task < owner.end) job_.task.call(job_.task.body, task);
        }
      }
    } catch (...) {
      const std::lock_guard lock(mutex_);
      failure_ = std::current_exception();
    }
  }

  /// Spins for about as long as a few wake-ups would take, and then sleeps.
  void await_call(const Member& self) {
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
    Member& self = member(number);
    for (;;) {
      await_call(self);
      State seen = State::called;
      if (self.state.compare_exchange_strong(seen, State::working)) {
        work(number);
        self.state.store(State::idle, std::memory_order_release);
      } else if (seen == State::dismissed) {
        return;
      }
    }
  }

  std::unique_ptr<Member[]> members_;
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
  ~ThreadPool() { abandon_crew_after_fork(); }

  int size() const { return size_; }
  bool has_started() const { return crew_ != nullptr; }

  /// The threads worth using where each should get at least `grain` of the work.
  int threads_for(Index work, Index grain) const {
    return static_cast<int>(std::clamp<Index>(work / grain, 1, size_));
  }

  /// Calls `body(task)` for each task in [0, tasks). While the pool serves another caller, this one
  /// does its tasks alone; they are the same tasks, so the result has the same bits.
  template <class Body>
  void run(int threads, Index tasks, const Body& body, Dealing dealing = Dealing::to_any) {
    const auto call = [](const void* erased, Index task) {
      (*static_cast<const Body*>(erased))(task);
    };
    run_erased(static_cast<int>(std::min<Index>(threads, tasks)), tasks, {call, &body}, dealing);
  }

 private:
  QUOIN_NOINLINE void run_erased(int threads, Index tasks, TaskRef task, Dealing dealing) {
    if (threads < 2 || busy_.exchange(true, std::memory_order_acquire)) {
      for (Index i = 0; i < tasks; ++i) task.call(task.body, i);
      return;
    }
    const auto release = [](std::atomic<bool>* flag) {
      flag->store(false, std::memory_order_release);
    };
    const std::unique_ptr<std::atomic<bool>, decltype(release)> turn(&busy_, release);
    abandon_crew_after_fork();
    if (!crew_) crew_ = std::make_unique<Crew>(size_);
    crew_->run(threads, tasks, task, dealing);
  }

  /// A forked child can neither use nor join the parent's threads.
  void abandon_crew_after_fork() {
    if (std::exchange(forks_, fork_count()) != fork_count()) static_cast<void>(crew_.release());
  }

  int size_;
  int forks_ = fork_count();
  std::atomic<bool> busy_{false};
  std::unique_ptr<Crew> crew_;
};

/// The part numbered `part` when `count` things are dealt evenly, in whole multiples of `unit`.
struct Share {
  Index begin;
  Index end;

  Share(Index count, Index parts, Index part, Index unit = 1) {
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
