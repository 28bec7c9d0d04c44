// OpenCL: the backend that runs on any device with an OpenCL 1.2 driver. definitions.hpp has what
// is only declared here.
#pragma once

#include <vector>

#include "quoin/cpu/backend.hpp"
#include "quoin/opencl/offers.hpp"
#include "quoin/opencl/runtime/api.hpp"

namespace quoin {

/// An index into opencl_devices(), or part of a device's name in either case.
class DeviceChoice {
 public:
  DeviceChoice() = default;

  template <class Value>
  requires(std::is_integral_v<Value> || std::is_convertible_v<Value, std::string_view>)
      DeviceChoice(const Value& index_or_name)
      : text_(detail::message(index_or_name)) {}

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

struct OpenCLOptions {
  DeviceChoice device = {};  ///< Empty means QUOIN_DEVICE, or else the best device.
  detail::Flag require_gpu = false;
  detail::Flag profile = false;  ///< Whether to keep a record of each launch, for take_profile().
};

struct ProfileEntry {
  std::string operation;
  std::string kernel;
  double seconds = 0;  ///< On the device's clock.
};

/// The names of the devices that quoin can use, by index. Empty where there is no driver.
std::vector<std::string> opencl_devices();

class OpenCL;

namespace detail::opencl {
class Context;
Context& context_of(const OpenCL& backend);
OpenCL backend_on(std::shared_ptr<Context> context);
}  // namespace detail::opencl

/// A cheap handle. Default-constructed ones share a context; options make a new one.
class OpenCL {
 public:
  OpenCL();
  explicit OpenCL(const OpenCLOptions& options);

  /// Works on the caller's queue, which must be in order, and retains it. Buffers of its context
  /// can then be borrowed.
  explicit OpenCL(cl_command_queue callers_queue);

  // Declared so that a move copies, and no handle is ever empty.
  OpenCL(const OpenCL&) = default;
  OpenCL& operator=(const OpenCL&) = default;
  ~OpenCL() = default;

  std::string name() const;
  bool is_gpu() const;
  bool has_fp64() const;

  /// These stay quoin's; retain one to keep it longer than the backend.
  cl_command_queue queue() const;
  cl_context context() const;
  cl_device_id device() const;

  /// An event that completes when all the work queued so far has. Release it when you are done.
  [[nodiscard]] cl_event mark() const;

  /// Later work starts only when this event, of the same context, is complete.
  void wait_for(cl_event event) const;

  /// Waits, and gives the launches since the last call, in order.
  std::vector<ProfileEntry> take_profile() const;

  /// Waits for all queued work, and throws if any of it failed.
  void synchronize() const;

 private:
  friend detail::opencl::Context& detail::opencl::context_of(const OpenCL& backend);
  friend OpenCL detail::opencl::backend_on(std::shared_ptr<detail::opencl::Context> context);

  OpenCL(std::in_place_t /*tag*/, std::shared_ptr<detail::opencl::Context> context)
      : context_(std::move(context)) {}

  std::shared_ptr<detail::opencl::Context> context_;  ///< Null for the default, until that is used.
};

/// For people to read: the driver, the kernel that a large product of each type takes, and any fast
/// path that was given up, with the reason. Builds and checks those paths.
std::string describe(const OpenCL& backend);

namespace detail {

inline OpenCL opencl::backend_on(std::shared_ptr<Context> context) {
  return {std::in_place, std::move(context)};
}

template <>
struct Memory<OpenCL> {
  static constexpr bool is_host = false;

  static OpenCL unopened() { return opencl::backend_on(nullptr); }
  static DeviceMemory* device(const OpenCL& backend);
  static const void* context(const OpenCL& backend) { return device(backend); }
  /// A device loads whole vectors of an image's channels.
  static Index channel_unit(ElementType type) { return std::max(16 / bytes_of(type), 4); }
  static std::shared_ptr<void> allocate(const OpenCL& backend, Index bytes);
  /// Points the layout into the caller's buffer, and returns the storage that it is then a view of.
  static std::shared_ptr<void> borrow(const char* operation, const char* name,
                                      const OpenCL& backend, const void* buffer, Layout& layout,
                                      ElementType type, bool writes);
  static void fill(const OpenCL& backend, const View& to, const void* value);
};

/// Defined for each problem, by the `plan_of` that takes it.
template <class Problem>
void plan_and_run(const OpenCL& backend, const Problem& problem, const Call& call);

template <class Problem, class... T>
void submit(const OpenCL& backend, const Problem& problem, Types<T...> /*types*/,
            const Call& call) {
  plan_and_run(backend, problem, call);
}

template <class Problem>
requires requires(const Problem& problem) { opencl::suits_device(problem); }
bool try_submit(const OpenCL& backend, const Problem& problem, AnyTypes /*types*/,
                const Call& call) {
  if (!opencl::suits_device(problem)) return false;
  plan_and_run(backend, problem, call);
  return true;
}

/// Whether there is a GPU, or QUOIN_DEVICE names a device.
bool prefers_opencl();

/// The tuner names a kernel and its splits.
PreparedGemm prepare(const OpenCL& backend, const GemmProblem& problem, AnyTypes types,
                     const std::string& kernel = {}, Index splits = 1);

/// Plain rows that start on a cache line. The matrix units read best along k, and the portable
/// kernel, which does float, across it.
template <class T>
PackedForm packed_form(const OpenCL& /*backend*/, Side /*side*/, Index lines, Types<T> /*types*/) {
  constexpr Index line = 128 / Index{sizeof(T)};
  if (!std::is_same_v<T, float> || lines < line) return {.steps_unit = line};
  return {.lines = round_up(lines, line), .steps_are_nearer = false};
}

}  // namespace detail
}  // namespace quoin
