// What a backend must provide.
//
// A backend B specialises Memory<B>, and has `submit(const B&, problem, Types<...>, const Call&)`
// in this namespace for each problem. A problem that reaches it has at least one output element.
// It may have a `try_submit`, with the same arguments, for a problem that others can stand in for.
// That returns false, having done nothing, where they would do better.
#pragma once

#include <span>

#include "quoin/core/view.hpp"

namespace quoin::detail {

template <class Backend>
concept IsBackend = requires(const Backend& backend) {
  backend.synchronize();
};

/// Provides `is_host`, `unopened`, `device`, `context`, `allocate`, `borrow`, `fill` and
/// `channel_unit`, as cpu/backend.hpp does.
template <class Backend>
struct Memory;

/// Moves the elements of contiguous views to and from a device.
class DeviceMemory {
 public:
  virtual void write(const View& to, const void* host) = 0;
  virtual void read(const View& from, void* host) = 0;
  /// From another device, without blocking the host.
  virtual void receive(const View& to, const View& from) = 0;
  /// Throws if a kernel that the view's elements follow from has met a bad index.
  virtual void check(const View& view) = 0;
  /// Waits for queued work, whatever becomes of it.
  virtual void drain() const noexcept = 0;

 protected:
  ~DeviceMemory() = default;
};

/// Tells problems, or operations, apart by their names, alike in every library of a program.
using NameId = std::uint32_t;

constexpr NameId id_of(const char* name) {
  NameId hash = 2166136261U;  // FNV-1a
  for (; *name != '\0'; ++name) hash = (hash ^ static_cast<unsigned char>(*name)) * 16777619U;
  return hash;
}

/// The C++ element types of a problem, for a backend that compiles its kernels with the program.
template <class... T>
struct Types {};

/// Ends the Types of a problem whose weights are quantised, and stands for their element type.
struct Quantized {
  static constexpr std::uint8_t code = 254;
};

/// Ends the Types of a product that may have a packed operand.
struct Packed {
  static constexpr std::uint8_t code = 253;
};

/// Takes the place of Types<...> in a backend that reads the types from the problem.
struct AnyTypes {
  template <class... T>
  AnyTypes(Types<T...> /*types*/) {}
};

/// What the user called, and the tensors that it writes and reads.
struct Call {
  const char* operation;
  std::span<const View> operands;  ///< Those that are written come first.
  std::size_t outputs = 1;
};

template <class Backend, class Problem, class... T, class... Views>
QUOIN_INLINE void submit_call(const char* operation, const Backend& backend, const Problem& problem,
                              Types<T...> types, const View& out, const Views&... inputs) {
  const View operands[] = {out, inputs...};
  if (out.layout.size() > 0) submit(backend, problem, types, Call{operation, operands});
}

}  // namespace quoin::detail
