// Defines what opencl/backend.hpp declares.
#pragma once

#include "quoin/opencl/attention/plan.hpp"
#include "quoin/opencl/backend.hpp"
#include "quoin/opencl/blas/plan.hpp"
#include "quoin/opencl/linear/plan.hpp"
#include "quoin/opencl/ops/formula.hpp"
#include "quoin/opencl/ops/gather.hpp"
#include "quoin/opencl/ops/norm.hpp"
#include "quoin/opencl/ops/rotary.hpp"
#include "quoin/opencl/ops/scatter.hpp"
#include "quoin/opencl/ops/sort.hpp"
#include "quoin/opencl/ops/window.hpp"
#include "quoin/opencl/runtime/executor.hpp"
#include "quoin/opencl/runtime/foreign.hpp"
#include "quoin/opencl/self_check.hpp"

namespace quoin {
namespace detail {
namespace opencl {

QUOIN_DEFINITION Context& context_of(const OpenCL& backend) {
  return backend.context_ ? *backend.context_ : default_context();
}

/// No operation runs on a device that gets the portable kernels wrong.
QUOIN_NOINLINE inline Executor checked_executor(Context& context) {
  Executor executor(context);
  if (!context.has_passed_self_check) prove_device(context);
  return executor;
}

/// The context's lock guards it.
struct PreparedState {
  GemmSelector selector;
  Workspace workspace = {};
};

inline std::string first_variant(const Plan& plan) {
  return std::find_if(plan.launches.begin(), plan.launches.end(),
                      [](const Launch& launch) { return launch.variant != nullptr; })
      ->variant->name;
}

}  // namespace opencl

template <class Problem>
QUOIN_NOINLINE void plan_and_run(const OpenCL& backend, const Problem& problem, const Call& call) {
  using namespace opencl;
  Context& context = context_of(backend);
  Executor executor = checked_executor(context);
  Workspace workspace;
  if constexpr (OneOf<Problem, GemmProblem, GemmList, ConvProblem, LinearProblem>) {
    PreparedState* prepared = nullptr;
    if constexpr (OneOf<Problem, GemmProblem>)
      prepared = static_cast<PreparedState*>(problem.prepared);
    GemmSelector& selector =
        prepared != nullptr ? prepared->selector : context.state<GemmSelector>();
    executor.run(
        call, [&](const DeviceFacts& facts) { return plan_of(problem, facts, selector); },
        prepared != nullptr ? prepared->workspace : workspace);
  } else {
    executor.run(
        call, [&](const DeviceFacts& facts) { return plan_of(problem, facts); }, workspace);
  }
}

QUOIN_DEFINITION PreparedGemm prepare(const OpenCL& backend, const GemmProblem& problem,
                                      AnyTypes /*types*/, const std::string& kernel, Index splits) {
  using namespace opencl;
  Context& context = context_of(backend);
  Executor executor = checked_executor(context);
  const auto state = std::make_shared<PreparedState>(
      PreparedState{context.state<GemmSelector>().frozen({kernel, splits})});
  return {first_variant(executor.prepare(
              [&](const DeviceFacts& facts) { return plan_of(problem, facts, state->selector); },
              &state->workspace)),
          state};
}

QUOIN_DEFINITION DeviceMemory* Memory<OpenCL>::device(const OpenCL& backend) {
  return &opencl::context_of(backend);
}

QUOIN_DEFINITION std::shared_ptr<void> Memory<OpenCL>::allocate(const OpenCL& backend,
                                                                Index bytes) {
  return opencl::context_of(backend).allocate(bytes);
}

QUOIN_DEFINITION std::shared_ptr<void> Memory<OpenCL>::borrow(const char* operation,
                                                              const char* name,
                                                              const OpenCL& backend,
                                                              const void* buffer, Layout& layout,
                                                              ElementType type, bool writes) {
  return opencl::borrow_buffer(operation, name, opencl::context_of(backend),
                               opencl::handle_of(const_cast<void*>(buffer)), layout, type, writes);
}

QUOIN_DEFINITION void Memory<OpenCL>::fill(const OpenCL& backend, const View& to,
                                           const void* value) {
  using namespace opencl;
  Workspace none;
  checked_executor(context_of(backend))
      .run(
          {"full", {&to, 1}}, [&](const DeviceFacts& facts) { return plan_fill(to, value, facts); },
          none);
}

}  // namespace detail

QUOIN_DEFINITION std::vector<std::string> opencl_devices() {
  std::vector<std::string> names;
  for (const auto& device : detail::opencl::list_devices().devices)
    names.push_back(device.facts.name);
  return names;
}

QUOIN_DEFINITION OpenCL::OpenCL()
    : context_(std::shared_ptr<void>(), &detail::opencl::default_context()) {}

QUOIN_DEFINITION OpenCL::OpenCL(const OpenCLOptions& options) {
  using namespace detail::opencl;
  Settings settings = Settings::from_environment();
  settings.profiles = options.profile;
  context_ = Context::make(chosen_device(options.device.text(), options.require_gpu), settings);
}

QUOIN_DEFINITION OpenCL::OpenCL(cl_command_queue callers_queue)
    : context_(detail::opencl::context_on(callers_queue)) {}

QUOIN_DEFINITION std::string OpenCL::name() const {
  return detail::opencl::context_of(*this).facts().name;
}
QUOIN_DEFINITION bool OpenCL::is_gpu() const {
  return detail::opencl::context_of(*this).facts().is_gpu;
}
QUOIN_DEFINITION bool OpenCL::has_fp64() const {
  return detail::opencl::context_of(*this).facts().has_fp64();
}
QUOIN_DEFINITION cl_command_queue OpenCL::queue() const {
  detail::run_pending();
  return detail::opencl::context_of(*this).queue();
}
QUOIN_DEFINITION cl_context OpenCL::context() const {
  return detail::opencl::context_of(*this).handle();
}
QUOIN_DEFINITION cl_device_id OpenCL::device() const {
  return detail::opencl::context_of(*this).device().id;
}
QUOIN_DEFINITION void OpenCL::synchronize() const {
  detail::run_pending();
  detail::opencl::context_of(*this).synchronize();
}

QUOIN_DEFINITION cl_event OpenCL::mark() const {
  const detail::opencl::Activity activity{"mark", detail::opencl::context_of(*this).facts().name};
  cl::Event event;
  activity.check("clEnqueueMarkerWithWaitList",
                 clEnqueueMarkerWithWaitList(queue(), 0, nullptr, &event()));
  // Another queue may wait only for what has been flushed.
  activity.check("clFlush", clFlush(queue()));
  return std::exchange(event(), nullptr);
}

QUOIN_DEFINITION void OpenCL::wait_for(cl_event event) const {
  detail::opencl::Activity{"wait_for", name()}.check(
      "clEnqueueBarrierWithWaitList", clEnqueueBarrierWithWaitList(queue(), 1, &event, nullptr));
}

QUOIN_DEFINITION std::vector<ProfileEntry> OpenCL::take_profile() const {
  using namespace detail::opencl;
  Context& own = context_of(*this);
  if (!own.settings().profiles)
    detail::refuse("take_profile", "the backend was made without {.profile = true}");
  detail::run_pending();
  const auto lock = own.lock();
  const std::vector<Context::Launched> launches = std::exchange(own.profile, {});
  own.synchronize();
  std::vector<ProfileEntry> entries;
  for (const Context::Launched& launch : launches) {
    entries.push_back({launch.operation, launch.kernel});
    Activity{"take_profile", own.facts().name}.check(
        "clGetEventProfilingInfo", time_on_device(launch.event, entries.back().seconds));
  }
  return entries;
}

QUOIN_DEFINITION std::string describe(const OpenCL& backend) {
  using namespace detail;
  using namespace opencl;
  Context& context = context_of(backend);
  Executor executor = checked_executor(context);
  const DeviceFacts& facts = context.facts();
  std::string text =
      message(facts.name, "\n  ", facts.is_gpu ? "GPU" : "not a GPU", ", ", facts.compute_units,
              " compute units, ", facts.global_bytes >> 20, " MB; ", facts.driver, "\n");
  const auto add_line = [&](const char* label, ElementType type, Precision precision) {
    constexpr Index side = 4096;
    const Matrix square{{nullptr, 0, type}, side, 1};
    const GemmProblem problem{.m = side,
                              .n = side,
                              .k = side,
                              .out = square,
                              .a = square,
                              .b = square,
                              .c = {},
                              .precision = precision};
    GemmSelector& selector = context.state<GemmSelector>();
    executor.prepare([&](const DeviceFacts& device) { return plan_of(problem, device, selector); },
                     nullptr);
    const GemmChoice& choice = selector.choose({side, side, side, 1, type, precision}, facts);
    text += message("  gemm, ", label, ": ", choice.kernel->path, " (", choice.name(), ")\n");
  };
  add_line("float", ElementType::float32, Precision::full);
  add_line("float with Precision::split", ElementType::float32, Precision::split);
  add_line("float with Precision::tf32", ElementType::float32, Precision::tf32);
  add_line("half", ElementType::float16, Precision::full);
  add_line("bfloat16", ElementType::bfloat16, Precision::full);
  if (facts.has_fp64()) {
    add_line("double", ElementType::float64, Precision::full);
  } else {
    text += "  double: not supported, since the device has no fp64\n";
  }
  for (const auto& [name, reason] : facts.unusable)
    text += message("  gave up ", name, ": ", reason, "\n");
  return text;
}

QUOIN_DEFINITION bool detail::prefers_opencl() {
  static const bool answer = [] {
    const std::vector<opencl::Device> devices = opencl::list_devices().devices;
    return !opencl::environment("QUOIN_DEVICE").empty() ||
           std::any_of(devices.begin(), devices.end(),
                       [](const opencl::Device& device) { return device.facts.is_gpu; });
  }();
  return answer;
}

}  // namespace quoin
