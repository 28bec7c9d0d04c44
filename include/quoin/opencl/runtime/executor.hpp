// Builds, checks, binds, launches and profiles plans, and falls back when one fails.
#pragma once

#include <chrono>
#include <cstdio>

#include "quoin/core/recent.hpp"
#include "quoin/opencl/runtime/context.hpp"
#include "quoin/opencl/runtime/instruction_checks.hpp"

namespace quoin::detail::opencl {

using Planner = FunctionRef<Plan(const DeviceFacts&)>;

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

/// Holds the context's lock while it lives.
class Executor {
 public:
  explicit Executor(Context& context)
      : context_(context), lock_(context.lock()), kept_(context.state<Kept>()) {
    if (!kept_.has_proved_instructions) prove_instructions();
  }

  /// Does all that run() would before its first launch.
  Plan prepare(Planner planner, Workspace* workspace) {
    return with_fallback(planner, [&](const Plan& plan) {
      if (workspace != nullptr) allocate(plan, *workspace);
    });
  }

  QUOIN_NOINLINE void run(const Call& call, Planner planner, Workspace& workspace) {
    const std::span<const View> inputs = call.operands.subspan(call.outputs);
    for (const View& input : inputs) {
      if (context_.write_only_buffers.contains(input.memory))
        refuse(call.operation, "an operand, ", input.shape(),
               ", is read, but is CL_MEM_WRITE_ONLY");
    }
    const Plan done =
        with_fallback(planner, [&](const Plan& plan) { launch_all(plan, workspace); });
    if (done.explain_fault == nullptr && context_.suspects().is_empty()) return;
    Suspects::Causes causes = context_.suspects().causes_of(inputs);
    if (done.explain_fault != nullptr) {
      const auto& log = context_.fault_logs.back();
      causes[log] |= log->add({call.operation, ++kept_.checked_calls[call.operation],
                               call.operands[0].shape(), done.explain_fault});
    }
    for (const View& output : call.operands.first(call.outputs))
      context_.suspects().replace(output, causes);
  }

  /// A pass is remembered. The check has a queue of its own, so that it
  /// neither waits for the caller's work nor shows in a profile.
  QUOIN_COLD bool passes(const std::string& name, FunctionRef<SelfCheck(const DeviceFacts&)> make) {
    static std::mutex one_at_a_time;
    const std::string key = verdict_key("self-check", name);
    const std::lock_guard lock(one_at_a_time);
    if (!remembered(key).empty()) return true;

    const std::shared_ptr<Context> apart = context_apart();
    Executor executor(*apart);
    Workspace workspace;
    std::string expected;
    const Plan plan = executor.prepare(
        [&](const DeviceFacts& device) {
          SelfCheck check = make(device);
          expected = check.expected;
          return std::move(check.plan);
        },
        &workspace);
    const Layout bytes{{expected.size()}, {1}, 0};
    const View result{workspace[0].first.get(), bytes, ElementType::uint8, apart.get()};
    std::string found(expected.size(), '\xFF');
    apart->write(result, found.data());
    executor.launch_all(plan, workspace);
    apart->read(result, found.data());
    if (found != expected) return false;
    remember(key, "passed");
    return true;
  }

  /// The best of four runs counts, in turns. Either verdict is remembered.
  QUOIN_COLD bool wins(const std::string& name, FunctionRef<Race(const DeviceFacts&)> make) {
    const std::string key = verdict_key("race", name);
    if (const std::string verdict = remembered(key); !verdict.empty()) return verdict == "won";
    const Race race = make(facts());
    if (race.rival.launches.empty()) return true;

    const std::shared_ptr<Context> apart = context_apart();
    Executor executor(*apart);
    Workspace workspace;
    using Clock = std::chrono::steady_clock;
    const auto time = [&](const Plan& plan) {
      const auto start = Clock::now();
      executor.launch_all(plan, workspace);
      Activity{"race", facts().name}.check("clFinish", clFinish(apart->queue()));
      return Clock::now() - start;
    };
    auto ours = time(race.contender);
    auto theirs = time(race.rival);
    for (int turn = 1; turn < 4; ++turn) {
      ours = std::min(ours, time(race.contender));
      theirs = std::min(theirs, time(race.rival));
    }
    remember(key, ours < theirs ? "won" : "lost");
    return ours < theirs;
  }

 private:
  struct Kept {
    explicit Kept(const Settings& /*settings*/) {}

    RecentValues<std::string, cl::Buffer, 16> constants;
    std::map<std::string, Index> checked_calls;
    bool has_proved_instructions = false;
    // Far from what a buffer may hold.
    std::uint64_t serial = mixed(std::bit_cast<std::uintptr_t>(this), 1);
    cl::Buffer memo;
    std::map<std::string, Index> memo_offsets;  ///< By the program and its arguments.
    std::string memo_key;                       ///< Kept for its capacity.
    Index releases = 0;
  };

  /// Nothing has been written to the result.
  struct VariantFailed : DeviceError {
    VariantFailed(const std::string& cause, const std::string& what_failed, bool was_launch)
        : DeviceError(cause), name(what_failed), is_launch(was_launch) {}

    std::runtime_error name;  // a string whose copy cannot throw
    bool is_launch;
  };

  static constexpr Index memo_capacity = 4096;

  DeviceFacts& facts() { return context_.facts(); }

  QUOIN_COLD std::string verdict_key(const char* trial, const std::string& name) {
    const Settings& settings = context_.settings();
    return message("quoin ", trial, " ", std::uint64_t{revision}, "\n", facts().name, "\n",
                   facts().driver, "\n", settings.build_options, settings.prelude, "\n", name,
                   "\n");
  }

  /// The process's own copy of the verdicts in each cache folder, which also serves for none.
  struct Verdicts {
    std::mutex mutex;
    std::map<std::pair<std::filesystem::path, std::string>, std::string> by_key;
  };

  static Verdicts& verdicts() {
    static Verdicts& all = *new Verdicts();
    return all;
  }

  /// Empty if there is no verdict.
  QUOIN_COLD std::string remembered(const std::string& key) {
    const std::lock_guard lock(verdicts().mutex);
    std::string& verdict = verdicts().by_key[{context_.settings().cache_folder, key}];
    if (verdict.empty()) verdict = context_.programs().disk().load(key);
    return verdict;
  }

  QUOIN_COLD void remember(const std::string& key, const char* verdict) {
    const std::lock_guard lock(verdicts().mutex);
    verdicts().by_key[{context_.settings().cache_folder, key}] = verdict;
    if (context_.programs().disk().is_on()) context_.programs().disk().store(key, verdict);
  }

  QUOIN_COLD std::shared_ptr<Context> context_apart() {
    Settings settings = context_.settings();
    settings.profiles = false;
    std::shared_ptr<Context> apart = Context::make(context_.device(), settings, context_.handle());
    apart->state<Kept>().has_proved_instructions = true;
    return apart;
  }

  /// Comes before the context's first build, since a program that is built stays as it is.
  QUOIN_COLD void prove_instructions() {
    const auto prove = [&](const char* feature, SelfCheck (*check)(const DeviceFacts&)) {
      try {
        if (!passes(feature, check)) throw DeviceError("its self-check gave a wrong result");
      } catch (const DeviceError& error) {
        facts().unusable[feature] = error.what();
      }
    };
    if (facts().takes_ptx() || facts().byte_products() != Dialect::none)
      prove("intrinsics", &intrinsics_self_check);
    if (facts().shuffles() != Dialect::none) prove("sub-groups", &lanes_self_check);
    kept_.has_proved_instructions = true;
  }

  /// If all fails, the cause may pass, so what was given up on the way is tried again by the next
  /// call.
  QUOIN_NOINLINE Plan with_fallback(Planner planner, FunctionRef<void(const Plan&)> use) {
    std::unique_ptr<DeviceFacts> narrowed;
    std::vector<std::string> given_up;
    try {
      for (int failed_launches = 0;;) {
        Plan plan = planner(narrowed ? *narrowed : facts());
        try {
          const Launch* const misfit = first_misfit(plan);
          if (misfit == nullptr) {
            use(plan);
            return plan;
          }
          if (!narrowed) narrowed = std::make_unique<DeviceFacts>(facts());
          if (misfit->program.group > narrowed->max_group || misfit->program.group == 1)
            throw DeviceError(does_not_fit(*misfit));
          narrowed->max_group = misfit->program.group / 2;
        } catch (const VariantFailed& failure) {
          if (failure.is_launch && ++failed_launches > 2)
            throw;  // the device is likelier to be lost
          facts().unusable[given_up.emplace_back(failure.name.what())] = failure.what();
          narrowed.reset();
        }
      }
    } catch (...) {
      for (const std::string& name : given_up) facts().unusable.erase(name);
      throw;
    }
  }

  QUOIN_COLD std::string does_not_fit(const Launch& launch) {
    return Activity{launch.program.file->name, facts().name}.says(
        "the kernel cannot run ", launch.program.group, " work-items together");
  }

  /// Builds every program, and then has each fast path prove itself. Returns a launch that has no
  /// variant and whose work-group is too large, if there is one.
  const Launch* first_misfit(const Plan& plan) {
    // A smaller setting may still build, but a wrong result rules out its path.
    const std::string* blamed = nullptr;
    const KernelSpec* building = nullptr;
    try {
      bool is_proved = true;
      for (const Launch& launch : plan.launches) {
        blamed = launch.variant ? &launch.variant->name : nullptr;
        building = &launch.program;
        const Kernel& kernel = context_.programs().get(launch.program);
        if (!kernel.fits && launch.variant) throw DeviceError(does_not_fit(launch));
        if (!kernel.fits) return &launch;
        is_proved = is_proved && (kernel.has_passed_self_check || !launch.variant ||
                                  launch.variant->path.empty());
      }
      for (std::size_t i = 0; !is_proved && i < plan.launches.size(); ++i) {
        const Variant* const variant = plan.launches[i].variant.get();
        if (variant == nullptr || variant->path.empty()) continue;
        blamed = &variant->path;
        if (!passes(variant->self_check_name, variant->self_check))
          throw DeviceError(
              Activity{"self-check", facts().name}.says(variant->name, " gave a wrong result"));
        blamed = &variant->name;
        if (variant->race && !wins(variant->race_name, variant->race))
          throw DeviceError(Activity{"race", facts().name}.says(
              variant->name, " is no faster than the portable kernel"));
        context_.programs().get(plan.launches[i].program).has_passed_self_check = true;
      }
      return nullptr;
    } catch (const DeviceError& error) {
      if (blamed != nullptr) throw VariantFailed(error.what(), *blamed, false);
      // A self-check must not pass by going without what it checks.
      if (building == nullptr || building->file == &kernels::lanes_check ||
          building->file == &kernels::intrinsics_check)
        throw;
      if (building->shuffles(facts()) != Dialect::none)
        throw VariantFailed(error.what(), "sub-groups", false);
      if (building->byte_products(facts()) > Dialect::ptx)
        throw VariantFailed(error.what(), "intrinsics", false);
      throw;
    }
  }

  void allocate(const Plan& plan, Workspace& workspace) {
    if (workspace.size() < plan.temporaries.size()) workspace.resize(plan.temporaries.size());
    for (std::size_t i = 0; i < plan.temporaries.size(); ++i) {
      if (workspace[i].second < plan.temporaries[i])
        workspace[i] = {context_.allocate(plan.temporaries[i]), plan.temporaries[i]};
    }
  }

  /// Waits only if the log is full, which bounds the suspects too.
  void open_fault_log() {
    auto& logs = context_.fault_logs;
    if (!logs.empty() && logs.back()->size() < FaultLog::capacity) return;
    if (!logs.empty() && logs.back()->faulty(~FaultLog::Calls(), true).none()) logs.pop_back();
    context_.suspects().prune();
    logs.push_back(std::make_shared<FaultLog>(
        context_.lasting_buffer(std::string(FaultLog::capacity * sizeof(Fault), '\0')),
        cl::CommandQueue(context_.queue(), true), facts().name));
  }

  QUOIN_NOINLINE void launch_all(const Plan& plan, Workspace& workspace) {
    allocate(plan, workspace);
    if (plan.explain_fault != nullptr) open_fault_log();
    ++kept_.serial;
    std::vector<cl::Buffer> constants;
    for (const std::string& bytes : plan.constants)
      constants.push_back(
          kept_.constants.get(bytes, [&] { return context_.lasting_buffer(bytes); }));
    bool has_written = false;
    for (const Launch& launch : plan.launches) {
      if (launch.groups == 0) continue;
      void* handles[16] = {};
      bool writes_result = false;
      for (int i = 0; i < launch.count(); ++i) {
        if (launch.kind(i) != Argument::buffer) continue;
        launch.bytes(i).copy(reinterpret_cast<char*>(&handles[i]), sizeof(void*));
        const auto number = std::bit_cast<std::uintptr_t>(handles[i]);
        if (number % 2 == 1)
          handles[i] =
              number % 4 == 1 ? workspace[number / 4].first.get() : constants[number / 4]();
        if (i == 0) writes_result = number % 2 == 0;
      }
      const Index most =
          launch.kind(0) == Argument::memo ? launch.groups : launch.groups_at_once(facts());
      for (Index first = 0; first < launch.groups; first += most) {
        try {
          launch.kind(0) == Argument::memo
              ? launch_once(plan, launch, handles)
              : enqueue(plan, launch, handles, first, std::min(most, launch.groups - first));
        } catch (const DeviceError& error) {
          if (!launch.variant || has_written) throw;
          throw VariantFailed(
              error.what(),
              launch.variant->path.empty() ? launch.variant->name : launch.variant->path, true);
        }
        has_written = has_written || writes_result;
      }
    }
  }

  /// A result may hold an address, and a handle that was released may now stand for another.
  void launch_once(const Plan& plan, const Launch& launch, void* const* handles) {
    if (kept_.memo() == nullptr)
      kept_.memo = context_.lasting_buffer(std::string(memo_capacity * Launch::memo_bytes, '\0'));
    auto& offsets = kept_.memo_offsets;
    const Index releases = context_.pool().releases();
    if (std::exchange(kept_.releases, releases) != releases || offsets.size() == memo_capacity)
      offsets.clear();
    std::string& key = kept_.memo_key;
    key = bytes_in(launch.program.digest());
    for (int i = 0; i < launch.count(); ++i)
      key += launch.kind(i) == Argument::buffer ? bytes_in(handles[i]) : launch.bytes(i);
    const auto found = offsets.find(key);
    memo_offset_ =
        found != offsets.end() ? found->second : std::ssize(offsets) * Launch::memo_bytes;
    if (found != offsets.end()) return;
    enqueue(plan, launch, handles, 0, launch.groups);
    offsets.emplace(key, memo_offset_);
  }

  QUOIN_NOINLINE void enqueue(const Plan& plan, const Launch& launch, void* const* handles,
                              Index first_group, Index groups) {
    const char* const name = launch.program.file->name;
    const Activity activity{name, facts().name};
    Kernel& built = context_.programs().get(launch.program);
    cl_kernel kernel = built.handle();
    for (int i = 0; i < launch.count(); ++i) {
      const Argument kind = launch.kind(i);
      const bool is_buffer =
          kind == Argument::buffer || kind == Argument::fault_log || kind == Argument::memo;
      const void* const buffer = kind == Argument::fault_log ? context_.fault_logs.back()->records()
                                 : kind == Argument::memo    ? kept_.memo()
                                                             : handles[i];
      const std::uint64_t number = kind == Argument::serial ? kept_.serial
                                   : kind == Argument::fault_slot
                                       ? context_.fault_logs.back()->size()
                                       : to_size(memo_offset_);
      const std::string_view bytes = kind == Argument::value ? launch.bytes(i)
                                     : is_buffer             ? bytes_in(buffer)
                                                             : bytes_in(number);
      // A kernel keeps its arguments, but an equal handle may be that of a new buffer.
      std::string& before = built.arguments[to_size(i)];
      if (before == bytes && buffer == nullptr) continue;
      before.clear();
      activity.check("clSetKernelArg",
                     clSetKernelArg(kernel, static_cast<cl_uint>(i), bytes.size(), bytes.data()));
      before = bytes;
    }
    const Settings& settings = context_.settings();
    const std::size_t group = to_size(launch.program.group);
    const std::size_t offset = to_size(first_group) * group;
    const std::size_t items = to_size(groups) * group;
    cl::Event event;
    context_.enqueue(name, "clEnqueueNDRangeKernel", [&] {
      return clEnqueueNDRangeKernel(context_.queue(), kernel, 1, offset == 0 ? nullptr : &offset,
                                    &items, &group, 0, nullptr,
                                    settings.profiles || settings.traces ? &event() : nullptr);
    });
    // Windows times all that a driver hands over together.
    if (groups < launch.groups) activity.check("clFlush", clFlush(context_.queue()));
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
  std::unique_lock<std::recursive_mutex> lock_;
  Kept& kept_;
  Index memo_offset_ = 0;
};

}  // namespace quoin::detail::opencl
