// An operation as a value, and the one place where each is run or recorded.
//
// An operation is a struct with:
//   id          what a rule knows it by
//   Options     all its arguments but the tensors, which can be copied as bytes; equal ones give
//   equal bits signature   the element types that it takes and gives Needs<Out, In...>   the
//   kernels that it may ask for, with those types result(called, options, inputs)   the layout of a
//   new result run(step, options)   its checks, and then its problem or the operations that it
//   stands for
#pragma once

#include "quoin/core/engine.hpp"

namespace quoin::detail {

/// One call of an operation.
struct Step : Call {
  const Engine& engine;
  bool is_dry = false;  ///< If set, the arguments are only checked.

  const View& out() const { return operands[0]; }
  std::span<const View> inputs() const { return operands.subspan(outputs); }
  const View& input(std::size_t i) const { return operands[outputs + i]; }
  const View* optional_input(std::size_t i) const {
    return outputs + i < operands.size() ? &input(i) : nullptr;
  }

  /// Whether the checks are all that there is to do.
  bool is_idle() const { return is_dry || out().layout.size() == 0; }

  /// Runs another operation, as a part of this one.
  template <class Op, class... Inputs>
  QUOIN_NOINLINE void run(const typename Op::Options& options, const View& result,
                          const Inputs&... given) const {
    const View views[] = {result, given...};
    Op::run({{operation, views}, engine, is_dry}, options);
  }
};

struct Operation {
  NameId id;
  std::uint32_t options_bytes;
  void (*run)(const Step& step, const void* options);
  bool (*same_options)(const void* first, const void* second);
};

template <class Options>
bool same_options(const void* first, const void* second) {
  return *static_cast<const Options*>(first) == *static_cast<const Options*>(second);
}

template <class Op>
constexpr Operation operation_of() {
  using Options = typename Op::Options;
  static_assert(std::is_trivially_copyable_v<Options>);
  return {Op::id, sizeof(Options),
          [](const Step& step, const void* options) {
            Op::run(step, *static_cast<const Options*>(options));
          },
          same_options<Options>};
}

struct NoOptions {
  bool operator==(const NoOptions&) const = default;
};

/// Takes a thread's operations in the place of their backends.
class Recorder {
 public:
  /// Storage for a result, to be made only if it proves to be needed.
  virtual Holding defer(const Engine& engine, Index bytes) = 0;
  virtual void record(const Operation& operation, const Step& step, const void* options) = 0;
  virtual void run_pending() = 0;

 protected:
  ~Recorder() = default;
};

// NOLINTNEXTLINE(misc-definitions-in-headers): it is weak
QUOIN_SHARED_VARIABLE constinit thread_local Recorder* current_recorder = nullptr;

/// Called before a value, memory or a queue is handed out.
inline void run_pending() {
  if (current_recorder != nullptr) current_recorder->run_pending();
}

/// While it lasts, nothing is pending and nothing is recorded.
class Eagerly {
 public:
  Eagerly() : suspended_((run_pending(), std::exchange(current_recorder, nullptr))) {}
  Eagerly(const Eagerly&) = delete;
  Eagerly& operator=(const Eagerly&) = delete;
  ~Eagerly() { current_recorder = suspended_; }

 private:
  Recorder* suspended_;
};

/// A result that this thread's recorder does not owe, and that has no storage, cannot be used.
QUOIN_INLINE void check_usable(const Holding& holding) {
  const Deferred* const deferred = holding.deferred;
  if (deferred != nullptr && deferred->maker != nullptr && deferred->maker != current_recorder)
    refuse("lazily",
           "a tensor has no elements: it is still pending on another thread, or an "
           "operation before it failed");
}

QUOIN_PREBUILT Holding new_storage(const Engine& engine, Index bytes) {
  if (current_recorder != nullptr) return current_recorder->defer(engine, bytes);
  return {engine.allocate(bytes)};
}

inline void perform(const Operation& operation, const Step& step, const void* options) {
  if (current_recorder == nullptr) return operation.run(step, options);
  current_recorder->record(operation, step, options);
}

/// The same, without the call through a pointer.
template <class Op>
QUOIN_INLINE void perform(const Step& step, const typename Op::Options& options) {
  if (current_recorder == nullptr) return Op::run(step, options);
  current_recorder->record(operation_of<Op>(), step, &options);
}

}  // namespace quoin::detail
