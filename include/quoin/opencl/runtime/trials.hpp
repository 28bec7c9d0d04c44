// Runs the self-checks and the races that a kernel must pass before it is believed.
#pragma once

#include "quoin/opencl/runtime/launcher.hpp"
#include "quoin/opencl/runtime/verdicts.hpp"

namespace quoin::detail::opencl {

/// A trial has a queue of its own, so that it neither waits for the caller's work nor shows in a
/// profile.
QUOIN_COLD inline std::shared_ptr<Context> context_apart(Context& context) {
  const auto lock = context.lock();
  Settings settings = context.settings();
  settings.profiles = false;
  return Context::make(context.device(), settings, context.handle());
}

/// What a verdict is kept under, so that it lapses when one of the kernels changes.
QUOIN_COLD inline std::string trial_name(std::string name,
                                         std::initializer_list<const SourceFile*> files) {
  for (const SourceFile* file : files) name += message(" ", file != nullptr ? file->digest : 0);
  return name;
}

/// A pass is remembered.
QUOIN_COLD inline bool passes(Context& context, const std::string& name,
                              FunctionRef<SelfCheck(const DeviceFacts&)> make) {
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  const Verdict verdict(context, "self-check", name);
  if (!verdict.recall().empty()) return true;

  const std::shared_ptr<Context> apart = context_apart(context);
  Launcher launcher(*apart);
  Workspace workspace;
  std::string expected;
  const Plan plan = with_fallback(
      *apart,
      [&](const DeviceFacts& device) {
        SelfCheck check = make(device);
        expected = check.expected;
        return std::move(check.plan);
      },
      [&](const Plan& built) { launcher.allocate(built, workspace); });
  const Layout bytes{{expected.size()}, {1}, 0};
  const View result{workspace[0].first.get(), bytes, ElementType::uint8, apart.get()};
  std::string found(expected.size(), SelfCheck::unwritten);
  apart->write(result, found.data());
  launcher.launch_all(plan, workspace);
  apart->read(result, found.data());
  if (found != expected) return false;
  verdict.record("passed");
  return true;
}

/// The best of four runs counts, in turns. Either verdict is remembered.
QUOIN_COLD inline bool wins(Context& context, const std::string& name,
                            FunctionRef<Race(const DeviceFacts&)> make) {
  const Verdict verdict(context, "race", name);
  if (const std::string known = verdict.recall(); !known.empty()) return known == "won";
  const Race race = make(context.facts());
  if (race.rival.launches.empty()) return true;

  const std::shared_ptr<Context> apart = context_apart(context);
  Launcher launcher(*apart);
  Workspace workspace;
  using Clock = std::chrono::steady_clock;
  const auto time = [&](const Plan& plan) {
    const auto start = Clock::now();
    launcher.launch_all(plan, workspace);
    Activity{"race", context.facts().name}.check("clFinish", clFinish(apart->queue()));
    return Clock::now() - start;
  };
  auto ours = time(race.contender);
  auto theirs = time(race.rival);
  for (int turn = 1; turn < 4; ++turn) {
    ours = std::min(ours, time(race.contender));
    theirs = std::min(theirs, time(race.rival));
  }
  verdict.record(ours < theirs ? "won" : "lost");
  return ours < theirs;
}

QUOIN_COLD inline std::string distrust_of(const DeviceFacts& facts, const std::string& problem) {
  return Activity{"self-check", facts.name}.says(
      problem, " came out wrong, so the driver (", facts.driver,
      ") cannot be trusted; update it, or choose another device");
}

/// A wrong result rules out the variant's whole path, and a lost race only the variant.
QUOIN_COLD inline void try_variant(Context& context, const Launch& launch) {
  const Variant& variant = *launch.variant;
  const DeviceFacts& facts = context.facts();
  const auto named = [&](const std::string& name) {
    return trial_name(name, {launch.program.file, launch.program.first});
  };
  const std::string* blamed = &variant.path_or_name();
  try {
    if (!passes(context, named(variant.self_check_name), variant.self_check)) {
      throw DeviceError(
          launch.has_alternative()
              ? Activity{"self-check", facts.name}.says(variant.name, " gave a wrong result")
              : distrust_of(facts, "a small known problem (" + variant.self_check_name + ")"));
    }
    blamed = &variant.name;
    if (variant.race && !wins(context, named(variant.race_name), variant.race))
      throw DeviceError(Activity{"race", facts.name}.says(
          variant.name, " is no faster than the portable kernel"));
  } catch (const DeviceError& error) {
    if (!launch.has_alternative()) throw;
    throw VariantFailed(error.what(), *blamed, false);
  }
}

/// Has each variant of a built plan prove itself, unless all of its programs have.
inline void prove_variants(Context& context, const Plan& plan) {
  const auto needs_trial = [](const Launch& launch) {
    return launch.variant && launch.variant->self_check;
  };
  const auto is_proved = [&](const Launch& launch) {
    return !needs_trial(launch) || context.programs().get(launch.program).has_passed_self_check;
  };
  if (std::all_of(plan.launches.begin(), plan.launches.end(), is_proved)) return;
  for (const Launch& launch : plan.launches) {
    if (!needs_trial(launch)) continue;
    try_variant(context, launch);
    context.programs().get(launch.program).has_passed_self_check = true;
  }
}

/// For something that every plan can do without. If its check fails, it is given up.
QUOIN_COLD inline void prove_feature(Context& context, const char* feature, const SourceFile& file,
                                     SelfCheck (*check)(const DeviceFacts&)) {
  try {
    if (!passes(context, trial_name(feature, {&file}), check))
      throw DeviceError("its self-check gave a wrong result");
  } catch (const DeviceError& error) {
    context.facts().unusable[feature] = error.what();
  }
}

}  // namespace quoin::detail::opencl
