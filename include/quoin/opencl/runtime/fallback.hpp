// Builds a plan's programs, and plans again without whatever fails.
#pragma once

#include "quoin/opencl/kernels/runtime/intrinsics_check.hpp"
#include "quoin/opencl/kernels/runtime/lanes_check.hpp"
#include "quoin/opencl/runtime/context.hpp"
#include "quoin/opencl/runtime/plan.hpp"

namespace quoin::detail::opencl {

using Planner = FunctionRef<Plan(const DeviceFacts&)>;

/// Something that a plan can do without has failed, and nothing has been written to the result.
struct VariantFailed : DeviceError {
  VariantFailed(const std::string& cause, const std::string& what_failed, bool was_launch)
      : DeviceError(cause), name(what_failed), is_launch(was_launch) {}

  std::runtime_error name;  // a string whose copy cannot throw
  bool is_launch;
};

QUOIN_COLD inline std::string does_not_fit(const Launch& launch, const DeviceFacts& facts) {
  return Activity{launch.program.file->name, facts.name}.says(
      "the kernel cannot run ", launch.program.group, " work-items together");
}

/// What to give up when a launch's program does not build; null if nothing would help.
QUOIN_COLD inline const char* blame_for_build(const Launch& launch, const DeviceFacts& facts) {
  if (launch.has_alternative()) return launch.variant->name.c_str();
  const KernelSpec& spec = launch.program;
  // A self-check must not pass by going without what it checks.
  if (spec.file == &kernels::lanes_check || spec.file == &kernels::intrinsics_check) return nullptr;
  if (spec.shuffles(facts) != Dialect::none) return "sub-groups";
  return spec.byte_products(facts) > Dialect::ptx ? "intrinsics" : nullptr;
}

/// Builds every program. Returns a launch whose work-group must be made smaller, if there is one.
inline const Launch* first_misfit(Context& context, const Plan& plan) {
  for (const Launch& launch : plan.launches) {
    try {
      if (context.programs().get(launch.program).fits) continue;
      if (!launch.has_alternative()) return &launch;
      throw DeviceError(does_not_fit(launch, context.facts()));
    } catch (const DeviceError& error) {
      const char* const blamed = blame_for_build(launch, context.facts());
      if (blamed == nullptr) throw;
      throw VariantFailed(error.what(), blamed, false);
    }
  }
  return nullptr;
}

/// Plans until the programs build and `use` throws no VariantFailed. If all fails, the cause may
/// pass, so what was given up on the way is tried again by the next call.
QUOIN_NOINLINE inline Plan with_fallback(Context& context, Planner planner,
                                         FunctionRef<void(const Plan&)> use) {
  DeviceFacts& facts = context.facts();
  std::unique_ptr<DeviceFacts> narrowed;
  std::vector<std::string> given_up;
  try {
    for (int failed_launches = 0;;) {
      Plan plan = planner(narrowed ? *narrowed : facts);
      try {
        const Launch* const misfit = first_misfit(context, plan);
        if (misfit == nullptr) {
          use(plan);
          return plan;
        }
        if (!narrowed) narrowed = std::make_unique<DeviceFacts>(facts);
        if (misfit->program.group > narrowed->max_group || misfit->program.group == 1)
          throw DeviceError(does_not_fit(*misfit, facts));
        narrowed->max_group = misfit->program.group / 2;
      } catch (const VariantFailed& failure) {
        if (failure.is_launch && ++failed_launches > 2) throw;  // the device is likelier to be lost
        facts.unusable[given_up.emplace_back(failure.name.what())] = failure.what();
        narrowed.reset();
      }
    }
  } catch (...) {
    for (const std::string& name : given_up) facts.unusable.erase(name);
    throw;
  }
}

}  // namespace quoin::detail::opencl
