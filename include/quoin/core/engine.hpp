// Engine: a backend without its C++ type, and with just the kernels that an operation needs.
//
// An operation is compiled once for all types and backends, and finds each kernel by a key. Its
// typed wrapper lists the kernels of its own types, so a header-only build compiles only those.
#pragma once

#include <memory>

#include "quoin/core/backend.hpp"

namespace quoin::detail {

/// Stands for one of a problem's Types. A tag, such as Packed, has a code past every element's.
struct TypeCode {
  constexpr TypeCode() = default;
  constexpr TypeCode(ElementType type) : value(static_cast<std::uint8_t>(type)) {}
  template <class Tag>
  requires requires { Tag::code; }
  constexpr TypeCode(Tag /*tag*/) : value(Tag::code) {}

  template <class T>
  static constexpr TypeCode of() {
    if constexpr (Element<T>) {
      return element_type_of<T>();
    } else {
      return T{};
    }
  }

  std::uint8_t value = 255;
};

/// A kernel is either sure to run its problem, or is offered it and may decline.
enum class Duty : std::uint8_t { runs, may_decline };

using KernelKey = std::uint64_t;

template <class Problem>
constexpr KernelKey key_of(Duty duty, TypeCode first = {}, TypeCode second = {}) {
  return KernelKey{Problem::id} << 24 | KernelKey{static_cast<std::uint8_t>(duty)} << 16 |
         KernelKey{first.value} << 8 | second.value;
}

using RunKernel = bool (*)(const void* backend, const void* problem, const Call& call);
using FindKernel = RunKernel (*)(KernelKey key);

/// In a list of needs: a problem with these Types. Lists are Types<...>, and may nest.
template <class Problem, class... T>
struct Runs {
  static constexpr KernelKey key = key_of<Problem>(Duty::runs, TypeCode::of<T>()...);

  template <class Backend>
  static bool run(const void* backend, const void* problem, const Call& call) {
    submit(*static_cast<const Backend*>(backend), *static_cast<const Problem*>(problem),
           Types<T...>{}, call);
    return true;
  }
};

/// Likewise, for a backend that has a `try_submit` for the problem.
template <class Problem, class... T>
struct Offers {
  static constexpr KernelKey key = key_of<Problem>(Duty::may_decline, TypeCode::of<T>()...);

  template <class Backend>
  requires requires(const Backend& backend, const Problem& problem, const Call& call) {
    try_submit(backend, problem, Types<T...>{}, call);
  }
  static bool run(const void* backend, const void* problem, const Call& call) {
    return try_submit(*static_cast<const Backend*>(backend), *static_cast<const Problem*>(problem),
                      Types<T...>{}, call);
  }
};

template <bool Holds, class... Needs>
using NeedsIf = std::conditional_t<Holds, Types<Needs...>, Types<>>;

template <class Backend, class Need>
QUOIN_INLINE RunKernel kernel_among(Need /*need*/, KernelKey key) {
  if constexpr (requires { Need::template run<Backend>(nullptr, nullptr, std::declval<Call>()); }) {
    if (key == Need::key) return &Need::template run<Backend>;
  }
  return nullptr;
}

template <class Backend, class... Needs>
QUOIN_INLINE RunKernel kernel_among(Types<Needs...> /*list*/, [[maybe_unused]] KernelKey key) {
  RunKernel found = nullptr;
  static_cast<void>((((found = kernel_among<Backend>(Needs{}, key)) != nullptr) || ...));
  return found;
}

template <class Backend, class Needs>
RunKernel find_kernel(KernelKey key) {
  return kernel_among<Backend>(Needs{}, key);
}

/// Memory<Backend>, for a backend that is known only by its address.
struct BackendCalls {
  std::shared_ptr<void> (*allocate)(const void* backend, Index bytes);
  std::shared_ptr<void> (*borrow)(const char* operation, const char* name, const void* backend,
                                  const void* memory, Layout& layout, ElementType type,
                                  bool writes);
  void (*fill)(const void* backend, const View& to, const void* value);
  Index (*channel_unit)(ElementType type);
  std::shared_ptr<const void> (*keep)(const void* backend);  ///< Copies the handle.
  const void* (*context)(const void* backend);               ///< The same for each copy.
  const FindKernel* all_kernels;  ///< What it points to is null unless lazy.hpp is included.
};

template <class Backend>
struct QUOIN_PER_LIBRARY CallsOf {
  static const Backend& typed(const void* backend) { return *static_cast<const Backend*>(backend); }

  static inline FindKernel all_kernels = nullptr;
  static constexpr BackendCalls calls{
      [](const void* backend, Index bytes) {
        return Memory<Backend>::allocate(typed(backend), bytes);
      },
      [](const char* operation, const char* name, const void* backend, const void* memory,
         Layout& layout, ElementType type, bool writes) {
        return Memory<Backend>::borrow(operation, name, typed(backend), memory, layout, type,
                                       writes);
      },
      [](const void* backend, const View& to, const void* value) {
        Memory<Backend>::fill(typed(backend), to, value);
      },
      &Memory<Backend>::channel_unit,
      [](const void* backend) { return std::shared_ptr<const void>(new Backend(typed(backend))); },
      [](const void* backend) { return Memory<Backend>::context(typed(backend)); },
      &all_kernels};
};

struct Engine {
  const void* backend;
  const BackendCalls* calls;
  FindKernel find;
  DeviceMemory* device;  ///< Null for the host.

  std::shared_ptr<void> allocate(Index bytes) const { return calls->allocate(backend, bytes); }

  template <class Problem>
  void submit(const Problem& problem, const Call& call, TypeCode first = {},
              TypeCode second = {}) const {
    const RunKernel kernel = find(key_of<Problem>(Duty::runs, first, second));
    if (kernel == nullptr) refuse(call.operation, "there is no kernel for these element types");
    kernel(backend, &problem, call);
  }

  /// Whether the backend ever takes such a problem.
  template <class Problem>
  bool is_offered(TypeCode type) const {
    return find(key_of<Problem>(Duty::may_decline, type)) != nullptr;
  }

  template <class Problem>
  bool try_submit(const Problem& problem, const Call& call, TypeCode type) const {
    const RunKernel kernel = find(key_of<Problem>(Duty::may_decline, type));
    return kernel != nullptr && kernel(backend, &problem, call);
  }
};

/// It lasts as long as `backend` does. A backend that holds another gives that one's engine.
template <class Backend, class Needs>
QUOIN_INLINE Engine engine_of(const Backend& backend, Needs /*needs*/) {
  return {&backend, &CallsOf<Backend>::calls, &find_kernel<Backend, Needs>,
          Memory<Backend>::device(backend)};
}

}  // namespace quoin::detail
