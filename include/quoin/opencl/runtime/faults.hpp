// Indices that only a kernel can see to be out of range. Until the host has looked, the result of
// such a call is suspect, and so is all that is made from it.
#pragma once

#include <atomic>
#include <bitset>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "quoin/core/backend.hpp"
#include "quoin/core/overlap.hpp"
#include "quoin/opencl/kernels/runtime/fault.hpp"
#include "quoin/opencl/runtime/api.hpp"

namespace quoin::detail::opencl {

/// A buffer with a record for each of some calls on one queue.
class FaultLog {
 public:
  static constexpr std::size_t capacity = 256;
  using Calls = std::bitset<capacity>;

  struct Entry {
    const char* operation;
    Index number;
    Shape result;
    std::string (*explain)(Index index, Index limit);
  };

  /// The buffer starts as zeros.
  FaultLog(cl::Buffer records, cl::CommandQueue queue, std::string device)
      : records_(std::move(records)), queue_(std::move(queue)), device_(std::move(device)) {}

  cl_mem records() const { return records_(); }
  std::size_t size() const { return entries_.size(); }

  /// For a call that has been queued.
  Calls add(const Entry& entry) {
    const std::lock_guard lock(mutex_);
    entries_.push_back(entry);
    return Calls().set(entries_.size() - 1);
  }

  /// Those of `calls` that had a fault, or with `waits` unset, may have had.
  Calls faulty(const Calls& calls, bool waits) {
    const std::lock_guard lock(mutex_);
    if (waits && (calls >> seen_).any() && seen_ < size()) read_new_records();
    return calls & (faulty_ | ~Calls() << seen_) & ~(~Calls() << size());
  }

  /// Throws for the first of `calls` that had a fault. With `once`, not for any thrown for before.
  QUOIN_COLD void throw_any(Calls calls, bool once) {
    calls = faulty(calls, true);
    const std::lock_guard lock(mutex_);
    if (once) calls &= ~thrown_;
    thrown_ |= calls;
    for (const auto& [slot, error] : errors_) {
      if (calls[slot]) throw InvalidArgument(error);
    }
  }

 private:
  QUOIN_COLD void read_new_records() {
    Fault faults[capacity];
    Activity{"read", device_}.check(
        "clEnqueueReadBuffer",
        clEnqueueReadBuffer(queue_(), records_(), CL_TRUE, seen_ * sizeof(Fault),
                            (size() - seen_) * sizeof(Fault), faults + seen_, 0, nullptr, nullptr));
    for (; seen_ < size(); ++seen_) {
      if (faults[seen_].is_set == 0) continue;
      const auto& [operation, number, result, explain] = entries_[seen_];
      faulty_.set(seen_);
      errors_[seen_] =
          message(operation, ": ", explain(faults[seen_].index, faults[seen_].limit), ", in call ",
                  number, " of ", operation, " on ", device_, ", whose result is ", result);
    }
  }

  cl::Buffer records_;
  cl::CommandQueue queue_;
  std::string device_;
  std::mutex mutex_;
  std::vector<Entry> entries_;
  std::size_t seen_ = 0;
  Calls faulty_;
  Calls thrown_;
  std::map<std::size_t, std::string> errors_;
};

/// The calls that may have spoiled a view.
struct Causes {
  struct Cause {
    std::shared_ptr<FaultLog> log;
    FaultLog::Calls calls;
  };
  std::vector<Cause> by_log;

  void add(const Cause& cause) {
    for (Cause& own : by_log) {
      if (own.log == cause.log) return void(own.calls |= cause.calls);
    }
    by_log.push_back(cause);
  }

  void add(const Causes& others) {
    for (const Cause& cause : others.by_log) add(cause);
  }

  bool includes(const Causes& others) const {
    return std::all_of(others.by_log.begin(), others.by_log.end(), [&](const Cause& cause) {
      return std::any_of(by_log.begin(), by_log.end(), [&](const Cause& own) {
        return own.log == cause.log && (cause.calls & ~own.calls).none();
      });
    });
  }

  /// Drops the calls that their logs have shown to be sound.
  void drop_cleared() {
    for (Cause& cause : by_log) cause.calls = cause.log->faulty(cause.calls, false);
    std::erase_if(by_log, [](const Cause& cause) { return cause.calls.none(); });
  }
};

/// The views of one context that are suspect. Any thread may call.
class Suspects {
 public:
  QUOIN_NOINLINE Causes causes_of(std::span<const View> views) {
    const std::lock_guard lock(mutex_);
    Causes causes;
    for (const View& view : views) {
      for (auto [at, end] = suspects_.equal_range(view.memory); at != end; ++at) {
        // The operands of a call mostly have the same causes, and that test is the quicker.
        if (!causes.includes(at->second.causes) && share_elements(view, at->second.in(view)))
          causes.add(at->second.causes);
      }
    }
    causes.drop_cleared();
    return causes;
  }

  /// The view has been written, from operands with these causes.
  QUOIN_NOINLINE void replace(const View& view, Causes causes) {
    const std::lock_guard lock(mutex_);
    ByteSpan span = byte_span(view);
    auto [at, end] = suspects_.equal_range(view.memory);
    const bool is_crowded = std::distance(at, end) > max_per_buffer;
    while (at != end) {
      const View old = at->second.in(view);
      const ByteSpan old_span = byte_span(old);
      const bool is_covered =
          view.layout.is_contiguous()
              ? byte_span(view).begin <= old_span.begin && old_span.end <= byte_span(view).end
              : old.shape() == view.shape() && same_elements(view, old);
      if (!is_covered && is_crowded) {
        span = {std::min(span.begin, old_span.begin), std::max(span.end, old_span.end)};
        causes.add(at->second.causes);
      }
      at = is_covered || is_crowded ? suspects_.erase(at) : std::next(at);
    }
    if (causes.by_log.empty()) return;
    is_empty_ = false;
    suspects_.emplace(view.memory, is_crowded ? Suspect{{{span.end - span.begin}, {1}, span.begin},
                                                        ElementType::uint8,
                                                        std::move(causes)}
                                              : Suspect{view.layout, view.type, std::move(causes)});
  }

  /// Drops those that the logs have cleared.
  QUOIN_NOINLINE void prune() {
    const std::lock_guard lock(mutex_);
    for (auto& [memory, suspect] : suspects_) suspect.causes.drop_cleared();
    std::erase_if(suspects_, [](const auto& entry) { return entry.second.causes.by_log.empty(); });
    is_empty_ = suspects_.empty();
  }

  /// Needs no lock, which would cost every call.
  bool is_empty() const { return is_empty_.load(std::memory_order_relaxed); }

  bool has(void* memory) {
    const std::lock_guard lock(mutex_);
    return suspects_.contains(memory);
  }

  void forget(void* memory) {
    if (is_empty()) return;
    const std::lock_guard lock(mutex_);
    suspects_.erase(memory);
  }

 private:
  /// Past this, a buffer's suspects are joined into one that spans them all, so that none is slow.
  static constexpr std::ptrdiff_t max_per_buffer = 16;

  struct Suspect {
    Layout layout;
    ElementType type;
    Causes causes;

    View in(const View& other) const { return {other.memory, layout, type, other.device}; }
  };

  /// Debian 12 pairs libc++ 22's headers with an older library, where std::hash of a pointer does
  /// not link.
  struct AddressHash {
    std::size_t operator()(void* memory) const noexcept {
      return reinterpret_cast<std::uintptr_t>(memory);
    }
  };

  std::mutex mutex_;
  std::unordered_multimap<void*, Suspect, AddressHash> suspects_;
  std::atomic<bool> is_empty_ = true;
};

}  // namespace quoin::detail::opencl
