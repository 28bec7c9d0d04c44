// OpenCL: the backend that runs on any device with an OpenCL 1.2 driver.
#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "quoin/core/problems.hpp"
#include "quoin/opencl/foreign.hpp"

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
  bool require_gpu = false;
  bool profile = false;  ///< Whether to keep a record of each launch, for take_profile().
};

struct ProfileEntry {
  std::string operation;
  std::string kernel;
  double seconds = 0;  ///< On the device's clock.
};

/// The names of the devices, by index. Empty where there is no driver.
inline std::vector<std::string> opencl_devices() {
  std::vector<std::string> names;
  for (const auto& device : detail::opencl::list_devices().devices)
    names.push_back(device.facts.name);
  return names;
}

class OpenCL;

namespace detail::opencl {

Context& context_of(const OpenCL& backend);
OpenCL backend_on(std::shared_ptr<Context> context);

inline Device chosen_device(const OpenCLOptions& options) {
  const DeviceList list = list_devices();
  const std::string& wanted = options.device.text();
  return list.devices[pick_device(list, wanted.empty() ? environment("QUOIN_DEVICE") : wanted,
                                  options.require_gpu)];
}

}  // namespace detail::opencl

/// A cheap handle. Default-constructed ones share a context; options make a new one.
class OpenCL {
 public:
  OpenCL() : context_(std::shared_ptr<void>(), &shared_context()) {}
  explicit OpenCL(const OpenCLOptions& options) : context_(make_context(options)) {}

  /// Works on the caller's queue, which must be in order, and retains it. Buffers of its context
  /// can then be borrowed.
  explicit OpenCL(cl_command_queue callers_queue)
      : context_(detail::opencl::context_on(callers_queue)) {}

  // Declared so that a move copies, and no handle is ever empty.
  OpenCL(const OpenCL&) = default;
  OpenCL& operator=(const OpenCL&) = default;
  ~OpenCL() = default;

  std::string name() const { return context_->facts().name; }
  bool is_gpu() const { return context_->facts().is_gpu; }
  bool has_fp64() const { return context_->facts().has_fp64; }

  /// These stay quoin's; retain one to keep it longer than the backend.
  cl_command_queue queue() const { return context_->queue(); }
  cl_context context() const { return context_->handle(); }
  cl_device_id device() const { return context_->device(); }

  /// An event that completes when all the work queued so far has. Release it when you are done.
  [[nodiscard]] cl_event mark() const {
    cl::Event event;
    check("mark", "clEnqueueMarkerWithWaitList",
          clEnqueueMarkerWithWaitList(queue(), 0, nullptr, &event()));
    // Another queue may wait only for what has been flushed.
    check("mark", "clFlush", clFlush(queue()));
    return std::exchange(event(), nullptr);
  }

  /// Later work starts only when this event, of the same context, is complete.
  void wait_for(cl_event event) const {
    check("wait_for", "clEnqueueBarrierWithWaitList",
          clEnqueueBarrierWithWaitList(queue(), 1, &event, nullptr));
  }

  /// Waits, and gives the launches since the last call, in order.
  std::vector<ProfileEntry> take_profile() const {
    if (!context_->settings().profiles)
      detail::refuse("take_profile", "the backend was made without {.profile = true}");
    const std::vector<Context::Launched> launches = context_->take_launches();
    synchronize();
    std::vector<ProfileEntry> entries;
    for (const Context::Launched& launch : launches) {
      const auto time_of = [&](cl_profiling_info moment) {
        return detail::opencl::ask_value<cl_ulong>({"take_profile", context_->facts().name},
                                                   "clGetEventProfilingInfo",
                                                   clGetEventProfilingInfo, launch.event(), moment);
      };
      entries.push_back({launch.operation, launch.kernel,
                         1e-9 * static_cast<double>(time_of(CL_PROFILING_COMMAND_END) -
                                                    time_of(CL_PROFILING_COMMAND_START))});
    }
    return entries;
  }

  /// Waits for all queued work, and throws if any of it failed.
  void synchronize() const {
    context_->finish();
    context_->run_pending_check();
  }

 private:
  using Context = detail::opencl::Context;
  friend Context& detail::opencl::context_of(const OpenCL& backend);
  friend OpenCL detail::opencl::backend_on(std::shared_ptr<Context> context);

  OpenCL(std::in_place_t /*tag*/, std::shared_ptr<Context> context)
      : context_(std::move(context)) {}

  void check(const char* what, const char* call, cl_int code) const {
    detail::opencl::Activity{what, context_->facts().name}.check(call, code);
  }

  static std::shared_ptr<Context> make_context(const OpenCLOptions& options) {
    auto settings = detail::opencl::Settings::from_environment();
    settings.profiles = options.profile;
    return Context::make(detail::opencl::chosen_device(options), settings);
  }

  /// Never destroyed, so that static tensors and calls at exit stay safe.
  static Context& shared_context() {
    static const auto* const context = new std::shared_ptr<Context>(make_context({}));
    return **context;
  }

  std::shared_ptr<Context> context_;
};

namespace detail {

inline opencl::Context& opencl::context_of(const OpenCL& backend) { return *backend.context_; }

inline OpenCL opencl::backend_on(std::shared_ptr<Context> context) {
  return {std::in_place, std::move(context)};
}

template <>
struct Memory<OpenCL> {
  static constexpr bool is_host = false;

  static const void* device(const OpenCL& backend) { return &opencl::context_of(backend); }

  static std::shared_ptr<void> allocate(const OpenCL& backend, Index bytes) {
    return opencl::context_of(backend).allocate(bytes);
  }

  static void drain(const OpenCL& backend) noexcept { opencl::context_of(backend).drain(); }

  /// Points the layout into the caller's buffer, and returns the storage that it is then a view of.
  static std::shared_ptr<void> borrow(const char* operation, const char* name,
                                      const OpenCL& backend, cl_mem buffer, Layout& layout,
                                      ElementType type, bool writes) {
    return opencl::borrow_buffer({operation, name}, opencl::context_of(backend), buffer, layout,
                                 type, writes);
  }

  template <class T>
  static void fill(const OpenCL& backend, const Origin& to, T value, Index count);  // in fill.hpp

  static void write(const OpenCL& backend, const Origin& to, const void* host, Index bytes) {
    opencl::context_of(backend).write(opencl::handle_of(to.memory), to.offset * bytes_of(to.type),
                                      host, bytes);
  }

  static void read(const OpenCL& backend, const Origin& from, void* host, Index bytes) {
    opencl::Context& context = opencl::context_of(backend);
    context.read(opencl::handle_of(from.memory), from.offset * bytes_of(from.type), host, bytes);
    context.run_pending_check();
  }
};

}  // namespace detail
}  // namespace quoin
