// Remembers how each product is done, and obeys the tuning file.
#pragma once

#include "quoin/opencl/gemm/race.hpp"
#include "quoin/opencl/gemm/self_check.hpp"
#include "quoin/opencl/gemm/tuning_file.hpp"
#include "quoin/opencl/runtime/settings.hpp"

namespace quoin::detail::opencl {

class GemmSelector {
 public:
  /// By default it has no tuning file.
  explicit GemmSelector(const Settings& settings = {})
      : tuned_(std::make_shared<TuningEntries>(read_tuning(settings.tuning_file))) {}

  /// One that chooses as this does now, whatever is tuned later; or that takes `pinned` wherever it
  /// can.
  GemmSelector frozen(const TunedChoice& pinned) const {
    GemmSelector copy;
    copy.tuned_ = tuned_;
    copy.pinned_ = pinned;
    return copy;
  }

  /// The one to use comes first, and then the rest in the order in which to tune them.
  QUOIN_COLD std::vector<GemmChoice> choices(const GemmCase& problem,
                                             const DeviceFacts& facts) const {
    const auto tuned = tuned_->empty() || problem.format != nullptr
                           ? tuned_->end()
                           : tuned_->find(tuning_key(facts.name, problem));
    std::vector<GemmChoice> by_favour[8];
    for (GemmChoice& choice : rank_choices(problem, facts)) {
      const bool is_pinned = !pinned_.config.empty() && choice.name() == pinned_.config;
      const bool is_tuned = tuned != tuned_->end() && choice.splits == tuned->second.splits &&
                            choice.name() == tuned->second.config;
      if (is_pinned) choice.splits = pinned_.splits;
      if (is_pinned || is_tuned) choice.row.needs_tuning = false;
      by_favour[(is_pinned ? 0 : 4) + (choice.kernel->path == facts.forced_path ? 0 : 2) +
                (is_tuned ? 0 : 1)]
          .push_back(choice);
    }
    std::vector<GemmChoice> all;
    for (const std::vector<GemmChoice>& some : by_favour) {
      for (const GemmChoice& choice : some) all.push_back(choice);
    }
    const auto best = std::find_if(
        all.begin(), all.end(), [](const GemmChoice& choice) { return !choice.row.needs_tuning; });
    if (best != all.end()) std::rotate(all.begin(), best, best + 1);
    return all;
  }

  /// The best way that has not failed.
  const GemmChoice& choose(const GemmCase& problem, const DeviceFacts& facts) {
    const auto found = chosen_.find(problem);
    const bool is_usable = found != chosen_.end() &&
                           !facts.unusable.contains(found->second.variant->name) &&
                           !facts.unusable.contains(found->second.variant->path);
    return is_usable ? found->second : choose_anew(problem, facts);
  }

  void adopt(const std::string& key, const TunedChoice& choice) {
    tuned_ = std::make_shared<TuningEntries>(*tuned_);
    (*tuned_)[key] = choice;
    chosen_.clear();
  }

 private:
  static constexpr std::size_t max_remembered = 4096;

  QUOIN_COLD const GemmChoice& choose_anew(const GemmCase& problem, const DeviceFacts& facts) {
    const std::vector<GemmChoice> ranked = choices(problem, facts);
    if (ranked.empty()) {
      throw DeviceError(message("gemm: on ", facts.name, ", no kernel can run: ",
                                facts.unusable.empty()
                                    ? "its work-groups or its local memory are too small"
                                    : facts.unusable.rbegin()->second));
    }
    GemmChoice best = ranked.front();
    Variant variant{best.name(), std::string(best.kernel->is_portable() ? "" : best.kernel->path),
                    message(best.name(), " ", name_of(problem.type), problem.a_along_k,
                            problem.b_along_k, problem.unfolds ? " unfolded" : "",
                            problem.format != nullptr ? problem.format->name : "")};
    if (!best.kernel->is_portable() || problem.format != nullptr) {
      variant.self_check = [problem, best](const DeviceFacts& device) {
        return gemm_self_check(problem, best, device);
      };
    }
    if (best.kernel->needs_race(facts)) {
      variant.race_name = message(best.name(), " ", name_of(problem.type));
      variant.race = [problem, best](const DeviceFacts& device) {
        return gemm_race(problem, best, device);
      };
    }
    best.variant = std::make_shared<Variant>(std::move(variant));
    if (chosen_.size() == max_remembered) chosen_.clear();
    return chosen_.insert_or_assign(problem, best).first->second;
  }

  std::shared_ptr<TuningEntries> tuned_;
  TunedChoice pinned_;
  std::map<GemmCase, GemmChoice> chosen_;
};

}  // namespace quoin::detail::opencl
