// Remembers, for one context, how each product is done and which kernels have proved unusable.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "quoin/opencl/gemm/self_check.hpp"
#include "quoin/opencl/gemm/tuning_file.hpp"

namespace quoin::detail::opencl {

inline std::optional<GemmPath> forced_path(const Context& context) {
  const std::string& wanted = context.settings().gemm_path;
  if (wanted.empty()) return std::nullopt;
  std::string names;
  for (const GemmPath path : {GemmPath::portable, GemmPath::mma, GemmPath::wgmma}) {
    if (!has_path(context.facts(), path)) continue;
    if (wanted == name_of(path)) return path;
    names.append(" ").append(name_of(path));
  }
  refuse("gemm", "QUOIN_GEMM_PATH is \"", wanted, "\", but ", context.facts().name,
         " has only:", names);
}

class GemmSelector {
 public:
  explicit GemmSelector(Context& context)
      : context_(context),
        forced_(forced_path(context)),
        tuned_(read_tuning(context.settings().tuning_file)) {}

  bool may_use(GemmPath path) const {
    return has_path(context_.facts(), path) && path <= forced_.value_or(path) &&
           !failures_.contains(name_of(path));
  }

  /// What has been given up, by the name of the path or the setting, and why.
  const std::map<std::string, std::string>& failures() const { return failures_; }

  /// In the order in which they would be tried.
  std::vector<Candidate> candidates(const GemmCase& problem) const {
    std::vector<Candidate> ranked = rank_candidates(problem, context_.facts());
    std::erase_if(ranked, [&](const Candidate& way) {
      return !may_use(way.choice.config.path()) ||
             (!failures_.empty() && failures_.contains(way.choice.config.name()));
    });
    const auto favour = [&](const auto& is_wanted) {
      std::stable_partition(ranked.begin(), ranked.end(), is_wanted);
    };
    if (const auto found =
            tuned_.empty() ? tuned_.end() : tuned_.find(tuning_key(context_.facts().name, problem));
        found != tuned_.end()) {
      favour([&](const Candidate& way) {
        return way.choice.splits == found->second.splits &&
               way.choice.config.name() == found->second.config;
      });
    }
    if (forced_) favour([&](const Candidate& way) { return way.choice.config.path() == *forced_; });
    return ranked;
  }

  /// The best way that has not failed. A fast path proves itself before it is first chosen.
  const Candidate& choose(const GemmCase& problem) {
    const auto found = chosen_.find(problem);
    return found != chosen_.end() ? found->second : choose_anew(problem);
  }

  /// Returns the way that it took.
  const Candidate& multiply(const Product& product) {
    const GemmCase problem = product.as_case();
    for (;;) {
      const Candidate& way = choose(problem);
      try {
        launch_product(context_, product, problem, way);
        return way;
      } catch (const UnusableKernel& error) {
        give_up(way.choice.config.name(), error.what());
      }
    }
  }

  void adopt(const GemmCase& problem, const TunedChoice& choice) {
    tuned_[tuning_key(context_.facts().name, problem)] = choice;
    chosen_.clear();
  }

  void give_up(const std::string& name, const std::string& reason) {
    failures_[name] = reason;
    chosen_.clear();
  }

 private:
  static constexpr std::size_t max_remembered = 4096;

  QUOIN_COLD const Candidate& choose_anew(const GemmCase& problem) {
    const Context::WorkspaceInUse none(context_, nullptr);  // a self-check must really run
    for (;;) {
      const std::vector<Candidate> ranked = candidates(problem);
      if (ranked.empty()) fail_for_lack_of_kernels();
      const Candidate& way = ranked.front();
      const GemmConfig& config = way.choice.config;
      const Proof proof{config.path(), config.arithmetic, problem.type, problem.a_along_k,
                        problem.b_along_k};
      try {
        if (config.path() != GemmPath::portable && !proved_.contains(proof))
          self_check(context_, problem, way);
      } catch (const UnusableKernel& error) {
        give_up(config.name(), error.what());  // a smaller setting may still build
        continue;
      } catch (const DeviceError& error) {
        give_up(name_of(config.path()), error.what());
        continue;
      }
      proved_.insert(proof);
      if (chosen_.size() == max_remembered) chosen_.clear();
      return chosen_.emplace(problem, way).first->second;
    }
  }

  /// The cause may pass, so the next call tries everything again.
  [[noreturn]] void fail_for_lack_of_kernels() {
    const std::string reason = failures_.empty()
                                   ? "its work-groups or its local memory are too small"
                                   : failures_.rbegin()->second;
    failures_.clear();
    throw DeviceError(Activity{"gemm", context_.facts().name}.says("no kernel can run: ", reason));
  }

  using Proof = std::tuple<GemmPath, Arithmetic, ElementType, bool, bool>;

  Context& context_;
  std::optional<GemmPath> forced_;
  TuningEntries tuned_;
  std::map<GemmCase, Candidate> chosen_;
  std::set<Proof> proved_;
  std::map<std::string, std::string> failures_;
};

/// Calls `visit(selector, product)` for each launch that the problem needs, under the lock.
template <class Visit>
void visit_products(Context& context, const GemmProblem& problem, const Visit& visit) {
  context.require_support("gemm", problem.a.origin.type);
  const auto lock = context.lock("gemm");
  auto& selector = context.state<GemmSelector>();
  const auto each = [&](const Product& product) { visit(selector, product); };
  if (prefers_transpose(
          problem, problem.precision == Precision::tf32 && selector.may_use(GemmPath::wgmma))) {
    for_each_product(problem.transposed(), each);
  } else {
    for_each_product(problem, each);
  }
}

}  // namespace quoin::detail::opencl
