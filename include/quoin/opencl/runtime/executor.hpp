// Runs one call: its plan, with all that may stand in for it, and the record of what it may spoil.
#pragma once

#include "quoin/opencl/runtime/instruction_checks.hpp"

namespace quoin::detail::opencl {

/// Holds the context's lock while it lives.
class Executor {
 public:
  explicit Executor(Context& context)
      : context_(context), lock_(context.lock()), launcher_(context) {
    if (!context.has_proved_instructions) prove_instructions(context);
  }

  /// Does all that run() would before its first launch.
  Plan prepare(Planner planner, Workspace* workspace) {
    return with_fallback(context_, planner, [&](const Plan& plan) {
      prove_variants(context_, plan);
      if (workspace != nullptr) launcher_.allocate(plan, *workspace);
    });
  }

  QUOIN_NOINLINE void run(const Call& call, Planner planner, Workspace& workspace) {
    for (const View& input : call.operands.subspan(call.outputs)) {
      if (context_.write_only_buffers.contains(input.memory))
        refuse(call.operation, "an operand, ", input.shape(),
               ", is read, but is CL_MEM_WRITE_ONLY");
    }
    const Plan done = with_fallback(context_, planner, [&](const Plan& plan) {
      prove_variants(context_, plan);
      if (plan.explain_fault != nullptr) open_fault_log();
      launcher_.launch_all(plan, workspace);
    });
    if (done.explain_fault != nullptr || !context_.suspects().is_empty()) suspect(call, done);
  }

 private:
  /// Waits only if the log is full, which bounds the suspects too.
  void open_fault_log() {
    auto& logs = context_.fault_logs;
    if (!logs.empty() && logs.back()->size() < FaultLog::capacity) return;
    if (!logs.empty() && logs.back()->faulty(~FaultLog::Calls(), true).none()) logs.pop_back();
    context_.suspects().prune();
    logs.push_back(std::make_shared<FaultLog>(
        context_.lasting_buffer(std::string(FaultLog::capacity * sizeof(Fault), '\0')),
        cl::CommandQueue(context_.queue(), true), context_.facts().name));
  }

  /// The results are spoiled if an input is, or if this call finds a fault.
  void suspect(const Call& call, const Plan& plan) {
    Causes causes = context_.suspects().causes_of(call.operands.subspan(call.outputs));
    if (plan.explain_fault != nullptr) {
      const auto& log = context_.fault_logs.back();
      causes.add({log, log->add({call.operation, ++context_.checked_calls[call.operation],
                                 call.operands[0].shape(), plan.explain_fault})});
    }
    for (std::size_t i = 1; i < call.outputs; ++i)
      context_.suspects().replace(call.operands[i], causes);
    if (call.outputs > 0) context_.suspects().replace(call.operands[0], std::move(causes));
  }

  Context& context_;
  std::unique_lock<std::recursive_mutex> lock_;
  Launcher launcher_;
};

}  // namespace quoin::detail::opencl
