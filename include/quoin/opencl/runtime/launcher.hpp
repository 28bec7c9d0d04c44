// Binds the arguments of a plan's launches, and queues them.
#pragma once

#include <chrono>
#include <cstdio>

#include "quoin/core/recent.hpp"
#include "quoin/opencl/runtime/fallback.hpp"

namespace quoin::detail::opencl {

/// A plan's temporaries, with their sizes. One that is kept lets later runs allocate nothing.
using Workspace = std::vector<std::pair<Buffer, Index>>;

template <class Value>
std::string_view bytes_in(const Value& value) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a cl_mem is passed by its own size
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Leaves `seconds` as it was if it fails.
inline cl_int time_on_device(const cl::Event& event, double& seconds) {
  cl_ulong start = 0;
  cl_ulong end = 0;
  cl_int code =
      clGetEventProfilingInfo(event(), CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr);
  if (code == CL_SUCCESS)
    code = clGetEventProfilingInfo(event(), CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr);
  if (code == CL_SUCCESS) seconds = 1e-9 * static_cast<double>(end - start);
  return code;
}

/// The caller holds the context's lock, and has opened a fault log if the plan needs one.
class Launcher {
 public:
  explicit Launcher(Context& context) : context_(context), kept_(context.state<Kept>()) {}

  void allocate(const Plan& plan, Workspace& workspace) {
    if (workspace.size() < plan.temporaries.size()) workspace.resize(plan.temporaries.size());
    for (std::size_t i = 0; i < plan.temporaries.size(); ++i) {
      if (workspace[i].second < plan.temporaries[i])
        workspace[i] = {context_.allocate(plan.temporaries[i]), plan.temporaries[i]};
    }
  }

  QUOIN_NOINLINE void launch_all(const Plan& plan, Workspace& workspace) {
    allocate(plan, workspace);
    ++kept_.serial;
    std::vector<cl::Buffer> constants;
    for (const std::string& bytes : plan.constants)
      constants.push_back(
          kept_.constants.get(bytes, [&] { return context_.lasting_buffer(bytes); }));
    bool has_written = false;
    for (const Launch& launch : plan.launches) {
      if (launch.groups == 0) continue;
      const Buffers buffers = buffers_of(launch, workspace, constants);
      const bool is_memoised = launch.kind(0) == Argument::memo;
      const Index most = is_memoised ? launch.groups : launch.groups_at_once(context_.facts());
      for (Index first = 0; first < launch.groups; first += most) {
        try {
          is_memoised
              ? launch_once(plan, launch, buffers)
              : enqueue(plan, launch, buffers, first, std::min(most, launch.groups - first));
        } catch (const DeviceError& error) {
          if (!launch.has_alternative() || has_written) throw;
          throw VariantFailed(error.what(), launch.variant->path_or_name(), true);
        }
        has_written = has_written || buffers.first_is_result;
      }
    }
  }

 private:
  struct Kept {
    explicit Kept(const Settings& /*settings*/) {}

    RecentValues<std::string, cl::Buffer, 16> constants;
    // Far from what a buffer may hold.
    std::uint64_t serial = mixed(std::bit_cast<std::uintptr_t>(this), 1);
    cl::Buffer memo;
    std::map<std::string, Index> memo_offsets;  ///< By the program and its arguments.
    std::string memo_key;                       ///< Kept for its capacity.
    Index releases = 0;
  };

  struct Buffers {
    void* handles[max_arguments] = {};  ///< Of each argument that is a buffer.
    bool first_is_result = false;
  };

  static constexpr Index memo_capacity = 4096;

  /// Puts real handles in the place of a plan's stand-ins.
  static Buffers buffers_of(const Launch& launch, const Workspace& workspace,
                            const std::vector<cl::Buffer>& constants) {
    Buffers buffers;
    for (int i = 0; i < launch.count(); ++i) {
      if (launch.kind(i) != Argument::buffer) continue;
      void*& handle = buffers.handles[i];
      launch.bytes(i).copy(reinterpret_cast<char*>(&handle), sizeof(void*));
      const auto number = std::bit_cast<std::uintptr_t>(handle);
      if (number % 4 == 1) handle = workspace[number / 4].first.get();
      if (number % 4 == 3) handle = constants[number / 4]();
      if (i == 0) buffers.first_is_result = number % 2 == 0;
    }
    return buffers;
  }

  /// A result may hold an address, and a handle that was released may now stand for another.
  void launch_once(const Plan& plan, const Launch& launch, const Buffers& buffers) {
    if (kept_.memo() == nullptr)
      kept_.memo = context_.lasting_buffer(std::string(memo_capacity * Launch::memo_bytes, '\0'));
    auto& offsets = kept_.memo_offsets;
    const Index releases = context_.pool().releases();
    if (std::exchange(kept_.releases, releases) != releases || offsets.size() == memo_capacity)
      offsets.clear();
    std::string& key = kept_.memo_key;
    key = bytes_in(launch.program.digest());
    for (int i = 0; i < launch.count(); ++i)
      key += launch.kind(i) == Argument::buffer ? bytes_in(buffers.handles[i]) : launch.bytes(i);
    const auto found = offsets.find(key);
    memo_offset_ =
        found != offsets.end() ? found->second : std::ssize(offsets) * Launch::memo_bytes;
    if (found != offsets.end()) return;
    enqueue(plan, launch, buffers, 0, launch.groups);
    offsets.emplace(key, memo_offset_);
  }

  void bind(Kernel& kernel, const Launch& launch, const Buffers& buffers) {
    const Activity activity{launch.program.file->name, context_.facts().name};
    for (int i = 0; i < launch.count(); ++i) {
      // A kernel keeps its arguments, but an equal handle may be that of a new buffer.
      const auto set = [&](std::string_view bytes, const void* buffer = nullptr) {
        std::string& before = kernel.arguments[to_size(i)];
        if (before == bytes && buffer == nullptr) return;
        before.clear();
        activity.check("clSetKernelArg", clSetKernelArg(kernel.handle(), static_cast<cl_uint>(i),
                                                        bytes.size(), bytes.data()));
        before = bytes;
      };
      const auto set_buffer = [&](const void* buffer) { set(bytes_in(buffer), buffer); };
      const auto set_number = [&](std::uint64_t number) { set(bytes_in(number)); };
      // clang-format off
      switch (launch.kind(i)) {
        case Argument::value:       set(launch.bytes(i)); break;
        case Argument::buffer:      set_buffer(buffers.handles[i]); break;
        case Argument::serial:      set_number(kept_.serial); break;
        case Argument::fault_log:   set_buffer(context_.fault_logs.back()->records()); break;
        case Argument::fault_slot:  set_number(context_.fault_logs.back()->size()); break;
        case Argument::memo:        set_buffer(kept_.memo()); break;
        case Argument::memo_offset: set_number(to_size(memo_offset_)); break;
      }
      // clang-format on
    }
  }

  QUOIN_NOINLINE void enqueue(const Plan& plan, const Launch& launch, const Buffers& buffers,
                              Index first_group, Index groups) {
    const char* const name = launch.program.file->name;
    Kernel& kernel = context_.programs().get(launch.program);
    bind(kernel, launch, buffers);
    const Settings& settings = context_.settings();
    const std::size_t group = to_size(launch.program.group);
    const std::size_t offset = to_size(first_group) * group;
    const std::size_t items = to_size(groups) * group;
    cl::Event event;
    context_.enqueue(name, "clEnqueueNDRangeKernel", [&] {
      return clEnqueueNDRangeKernel(context_.queue(), kernel.handle(), 1,
                                    offset == 0 ? nullptr : &offset, &items, &group, 0, nullptr,
                                    settings.profiles || settings.traces ? &event() : nullptr);
    });
    // Windows times all that a driver hands over together.
    if (groups < launch.groups)
      Activity{name, context_.facts().name}.check("clFlush", clFlush(context_.queue()));
    if (settings.traces) trace(plan, launch, event);
    if (settings.profiles) context_.profile.push_back({plan.operation, name, std::move(event)});
  }

  /// A caller's queue may keep no times, and then the host's clock gives the wait.
  QUOIN_COLD static void trace(const Plan& plan, const Launch& launch, const cl::Event& event) {
    const auto start = std::chrono::steady_clock::now();
    clWaitForEvents(1, &event());
    double seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    time_on_device(event, seconds);
    std::fputs(
        message("quoin: ", plan.operation, ": ", 1e6 * seconds, " us: ", launch, "\n").c_str(),
        stderr);
  }

  Context& context_;
  Kept& kept_;
  Index memo_offset_ = 0;
};

}  // namespace quoin::detail::opencl
