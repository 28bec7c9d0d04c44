// Copies, casts and fills: their problem, their operations, and moves between devices.
#pragma once

#include <cstring>

#include "quoin/core/loop.hpp"
#include "quoin/core/operation.hpp"
#include "quoin/core/overlap.hpp"
#include "quoin/core/signature.hpp"

namespace quoin::detail {

struct CopyProblem {
  enum : std::size_t { of_to, of_from };

  Origin to;
  Origin from;
  Loop<2> loop;  ///< In the memory order of `to`.
};

/// Copies into disjoint parts of one tensor. Types: <To, From>.
struct Copies : std::span<const CopyProblem> {
  static constexpr NameId id = id_of("copies");
  using std::span<const CopyProblem>::span;
};

template <class... T>
using Moves = Types<Runs<Copies, T, T>...>;

QUOIN_PREBUILT CopyProblem copy_problem(const View& to, const View& from) {
  Loop<2> loop;
  for (int axis = 0; axis < to.layout.rank(); ++axis) {
    loop.add(to.layout.extent(axis), {to.layout.stride(axis), from.layout.stride(axis)});
  }
  return {to.origin(), from.origin(), loop.in_memory_order_of(CopyProblem::of_to)};
}

/// The views have one shape and one device, and do not overlap.
QUOIN_PREBUILT void copy_elements(const char* operation, const Engine& engine, const View& to,
                                  const View& from) {
  if (to.layout.size() == 0) return;
  const CopyProblem problem = copy_problem(to, from);
  const View operands[] = {to, from};
  engine.submit(Copies(&problem, 1), {operation, operands}, to.type, from.type);
}

/// The elements of a view, in row-major order, and copied only if they do not lie so.
class DenseElements {
 public:
  QUOIN_NOINLINE DenseElements(const char* operation, const Engine& engine, const View& given,
                               bool must_copy = false)
      : layout_(must_copy || !given.layout.is_contiguous() ? dense_layout(operation, given.shape())
                                                           : given.layout),
        view_(given.with(layout_)) {
    if (!must_copy && given.layout.is_contiguous()) return;
    storage_ = engine.allocate(layout_.size() * bytes_of(given.type));
    view_.memory = storage_.get();
    copy_elements(operation, engine, view_, given);
  }
  DenseElements(const DenseElements&) = delete;

  const View& view() const { return view_; }

 private:
  Layout layout_;
  View view_;
  std::shared_ptr<void> storage_;
};

inline void check_source(const char* operation, const View& to, const View& from) {
  if (from.shape() != to.shape())
    refuse(operation, "the source is ", from.shape(), ", but the target is ", to.shape());
  check_output(operation, to);
}

/// copy_from on one device, clone, and as.
struct Copy {
  static constexpr NameId id = id_of("copy");
  using Options = NoOptions;
  static constexpr Signature signature{Domain::any, {Gives::any}};
  template <class Out, class In>
  using Needs = Runs<Copies, Out, In>;

  static Layout result(const char* called, const Options& /*options*/, std::span<const View> in) {
    return dense_layout(called, in[0].shape());
  }
  static void run(const Step& step, const Options& options);
};

QUOIN_PREBUILT void Copy::run(const Step& step, const Options& /*options*/) {
  const View &to = step.out(), &from = step.input(0);
  check_source(step.operation, to, from);
  if (step.is_idle() || same_elements(to, from)) return;
  if (!share_elements(to, from)) return copy_elements(step.operation, step.engine, to, from);
  copy_elements(step.operation, step.engine, to,
                DenseElements(step.operation, step.engine, from, true).view());
}

/// An element of any type.
struct ElementBytes {
  template <Element T>
  explicit ElementBytes(const T& value) {
    std::memcpy(bytes, &value, sizeof(T));
  }

  alignas(16) unsigned char bytes[16] = {};

  bool operator==(const ElementBytes&) const = default;
};

/// Of a contiguous result. It has no inputs.
struct Fill {
  static constexpr NameId id = id_of("fill");
  using Options = ElementBytes;

  static void run(const Step& step, const Options& value) {
    if (!step.is_idle()) step.engine.calls->fill(step.engine.backend, step.out(), value.bytes);
  }
};

/// Only contiguous bytes leave a device, so a strided view goes through a dense copy.
QUOIN_PREBUILT void read_elements(const Engine& engine, const View& from, void* host) {
  if (from.device == nullptr) {
    const Layout dense = dense_layout("to_vector", from.shape());
    copy_elements("to_vector", engine, {host, dense, from.type, nullptr}, from);
  } else if (from.layout.size() > 0) {
    from.device->read(DenseElements("clone", engine, from).view(), host);
  }
}

inline void* address_of(const View& on_host) {
  return static_cast<char*>(on_host.memory) + on_host.layout.offset * bytes_of(on_host.type);
}

/// Between views of one shape and type, on two devices. `to` is contiguous.
QUOIN_PREBUILT void transfer_densely(const View& to, const Engine& source, const View& from) {
  if (to.device == nullptr) return read_elements(source, from, address_of(to));
  const DenseElements dense("clone", source, from);
  from.device == nullptr ? to.device->write(to, address_of(dense.view()))
                         : to.device->receive(to, dense.view());
}

/// As that, with checks, and to any view. Nothing may be pending.
QUOIN_PREBUILT void transfer(const char* operation, const Engine& target, const View& to,
                             const Engine& source, const View& from) {
  check_source(operation, to, from);
  if (to.layout.size() == 0) return;
  if (to.layout.is_contiguous()) return transfer_densely(to, source, from);
  const Layout layout = dense_layout(operation, to.shape());
  const std::shared_ptr<void> storage = target.allocate(layout.size() * bytes_of(to.type));
  const View dense{storage.get(), layout, to.type, to.device};
  transfer_densely(dense, source, from);
  copy_elements(operation, target, to, dense);
}

}  // namespace quoin::detail
