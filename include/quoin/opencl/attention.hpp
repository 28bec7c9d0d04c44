// attention on OpenCL.
#pragma once

#include <set>
#include <tuple>

#include "quoin/opencl/attention/self_check.hpp"
#include "quoin/opencl/backend.hpp"
#include "quoin/opencl/gemm/selector.hpp"

namespace quoin::detail {
namespace opencl {

/// Takes the fastest path that GEMM may take too, and that has not failed at attention.
class AttentionSelector {
 public:
  explicit AttentionSelector(Context& context) : context_(context) {}

  void attend(const AttentionProblem& p) {
    if (p.queries <= 4) return attend_thin(context_, p);
    auto& gemm = context_.state<GemmSelector>();
    for (const GemmPath path : {GemmPath::wgmma, GemmPath::mma}) {
      if (!gemm.may_use(path) || !suits_matrix_units(p)) continue;
      const std::string name = std::string("attention on ") + name_of(path);
      if (gemm.failures().contains(name)) continue;
      try {
        prove(path, p);
        return attend_on_matrix_units(context_, p, path);
      } catch (const UnusableKernel& error) {
        gemm.give_up(name, error.what());
      }
    }
    attend_tiled(context_, p);
  }

 private:
  void prove(GemmPath path, const AttentionProblem& p) {
    const std::tuple proof(path, p.type, matrix_unit_width(p));
    if (proved_.contains(proof)) return;
    const auto check =
        p.type == ElementType::float16 ? attends_exactly<half> : attends_exactly<bfloat16>;
    if (!check(context_, path, matrix_unit_width(p)))
      throw UnusableKernel(
          Activity{"attention", context_.facts().name}.says("it failed its self-check"));
    proved_.insert(proof);
  }

  Context& context_;
  std::set<std::tuple<GemmPath, ElementType, int>> proved_;
};

}  // namespace opencl

inline void run(const OpenCL& backend, const AttentionProblem& problem, AnyTypes /*types*/) {
  opencl::Context& context = opencl::context_of(backend);
  context.require_support("attention", problem.type);
  const auto lock = context.lock("attention");
  context.state<opencl::AttentionSelector>().attend(problem);
}

}  // namespace quoin::detail
