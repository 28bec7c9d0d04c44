// Indices that only a kernel can see to be out of range. Until the host has looked, the result of
// such a call is suspect, and so is all that is made from it.
#pragma once

#include <atomic>
#include <bitset>
#include <map>
#include <memory>
#include <mutex>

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

/// The views of one context that are suspect. Any thread may call.
class Suspects {
 public:
  using Causes = std::map<std::shared_ptr<FaultLog>, FaultLog::Calls>;

  QUOIN_NOINLINE Causes causes_of(std::span<const View> views) {
    const std::lock_guard lock(mutex_);
    Causes causes;
    for (const View& view : views) {
      for (auto [at, end] = suspects_.equal_range(view.memory); at != end; ++at) {
        if (!share_elements(view, at->second.in(view))) continue;
        for (const auto& [log, calls] : at->second.causes) {
          if (const FaultLog::Calls open = log->faulty(calls, false); open.any())
            causes[log] |= open;
        }
      }
    }
    return causes;
  }

  /// The view has been written, from operands with these causes.
  QUOIN_NOINLINE void replace(const View& view, Causes causes) {
    const std::lock_guard lock(mutex_);
    ByteSpan span = byte_span(view);
    const bool is_crowded = suspects_.count(view.memory) > max_per_buffer;
    for (auto [at, end] = suspects_.equal_range(view.memory); at != end;) {
      const View old = at->second.in(view);
      const ByteSpan old_span = byte_span(old);
      const bool is_covered =
          view.layout.is_contiguous()
              ? byte_span(view).begin <= old_span.begin && old_span.end <= byte_span(view).end
              : old.shape() == view.shape() && same_elements(view, old);
      if (!is_covered && is_crowded) {
        span = {std::min(span.begin, old_span.begin), std::max(span.end, old_span.end)};
        for (const auto& [log, calls] : at->second.causes) causes[log] |= calls;
      }
      at = is_covered || is_crowded ? suspects_.erase(at) : std::next(at);
    }
    if (causes.empty()) return;
    is_empty_ = false;
    suspects_.emplace(view.memory, is_crowded ? Suspect{{{span.end - span.begin}, {1}, span.begin},
                                                        ElementType::uint8,
                                                        std::move(causes)}
                                              : Suspect{view.layout, view.type, std::move(causes)});
  }

  /// Drops those that the logs have cleared.
  QUOIN_NOINLINE void prune() {
    const std::lock_guard lock(mutex_);
    std::erase_if(suspects_, [](const auto& entry) {
      return std::none_of(
          entry.second.causes.begin(), entry.second.causes.end(),
          [](const auto& cause) { return cause.first->faulty(cause.second, false).any(); });
    });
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
  static constexpr std::size_t max_per_buffer = 16;

  struct Suspect {
    Layout layout;
    ElementType type;
    Causes causes;

    View in(const View& other) const { return {other.memory, layout, type, other.device}; }
  };

  std::mutex mutex_;
  std::multimap<void*, Suspect> suspects_;
  std::atomic<bool> is_empty_ = true;
};

}  // namespace quoin::detail::opencl
