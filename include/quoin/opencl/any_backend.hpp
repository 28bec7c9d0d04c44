// AnyBackend: Cpu or OpenCL, chosen when the program runs.
#pragma once

#include <optional>
#include <tuple>

#include "quoin/core/text.hpp"
#include "quoin/opencl/backend.hpp"

namespace quoin {

/// A cheap handle, on the same context as the backend that it holds.
class AnyBackend {
 public:
  /// The best GPU, or the device that QUOIN_DEVICE names; else Cpu.
  AnyBackend() : AnyBackend("auto") {}
  AnyBackend(const Cpu& backend) : cpu_(backend), kind_(Kind::cpu) {}
  AnyBackend(const OpenCL& backend) : opencl_(backend), kind_(Kind::opencl) {}

  /// "cpu", "opencl" or "auto", in either case.
  QUOIN_NOINLINE explicit AnyBackend(std::string_view choice) {
    const std::string wanted = detail::lower_case(detail::trimmed(std::string(choice)));
    if (wanted != "cpu" && wanted != "opencl" && wanted != "auto")
      detail::refuse("AnyBackend", "there is no backend \"", choice,
                     "\"; there are: cpu opencl auto");
    kind_ = wanted == "opencl" || (wanted == "auto" && detail::prefers_opencl()) ? Kind::opencl
                                                                                 : Kind::cpu;
    if (kind_ == Kind::opencl) opencl_ = OpenCL();
  }

  /// The OpenCL backend that it holds, if it holds one.
  std::optional<OpenCL> opencl() const { return on_cpu() ? std::nullopt : std::optional(opencl_); }

  bool is_gpu() const { return !on_cpu() && opencl_.is_gpu(); }
  std::string name() const { return on_cpu() ? cpu_.name() : opencl_.name(); }
  void synchronize() const { on_cpu() ? cpu_.synchronize() : opencl_.synchronize(); }

 private:
  friend struct detail::Memory<AnyBackend>;
  enum class Kind { cpu, opencl, undecided };

  explicit AnyBackend(Kind kind) : kind_(kind) {}

  bool on_cpu() const {
    return kind_ == Kind::undecided ? !detail::prefers_opencl() : kind_ == Kind::cpu;
  }

  Cpu cpu_;
  OpenCL opencl_ = detail::Memory<OpenCL>::unopened();
  Kind kind_;
};

namespace detail {

template <>
struct Memory<AnyBackend> {
  static constexpr bool is_host = false;

  template <class Visit>
  static auto visit(const AnyBackend& any, const Visit& with) {
    return any.on_cpu() ? with(any.cpu_) : with(any.opencl_);
  }

  template <class Backend>
  static const Backend& held(const AnyBackend& any) {
    return std::get<const Backend&>(std::tie(any, any.cpu_, any.opencl_));
  }

  static AnyBackend unopened() { return AnyBackend(AnyBackend::Kind::undecided); }

  QUOIN_NOINLINE static DeviceMemory* device(const AnyBackend& any) {
    return any.on_cpu() ? nullptr : Memory<OpenCL>::device(any.opencl_);
  }

  static std::shared_ptr<void> allocate(const AnyBackend& any, Index bytes) {
    return visit(any,
                 [&]<class Held>(const Held& held) { return Memory<Held>::allocate(held, bytes); });
  }

  static std::shared_ptr<void> borrow(const char* operation, const char* name,
                                      const AnyBackend& any, const void* memory, Layout& layout,
                                      ElementType type, bool writes) {
    return visit(any, [&]<class Held>(const Held& held) {
      return Memory<Held>::borrow(operation, name, held, memory, layout, type, writes);
    });
  }
};

template <class Problem, class... T>
void submit(const AnyBackend& any, const Problem& problem, Types<T...> types, const Call& call) {
  Memory<AnyBackend>::visit(any, [&](const auto& held) { submit(held, problem, types, call); });
}

template <class Needs>
QUOIN_INLINE Engine engine_of(const AnyBackend& any, Needs needs) {
  return Memory<AnyBackend>::visit(any, [&](const auto& held) { return engine_of(held, needs); });
}

template <OneOf<AnyBackend> Any, class T>
PreparedGemm prepare(const Any& any, const GemmProblem& problem, Types<T> types) {
  return Memory<AnyBackend>::visit(any,
                                   [&](const auto& held) { return prepare(held, problem, types); });
}

}  // namespace detail
}  // namespace quoin
