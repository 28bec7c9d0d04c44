// gemm on OpenCL.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "quoin/opencl/backend.hpp"
#include "quoin/opencl/gemm/complex.hpp"

namespace quoin {
namespace detail {

namespace opencl {

/// As visit_products, for complex problems too.
template <class Visit>
void visit_real_products(Context& context, const GemmProblem& problem, const Visit& visit) {
  if (!is_complex(problem.a.origin.type)) return visit_products(context, problem, visit);
  context.require_support("gemm", problem.a.origin.type);
  const auto lock = context.lock("gemm");
  visit_products(context, RealForm(context, problem).problem(), visit);
}

/// The one strided batch that a list amounts to, if any; the fastest kernels take only those.
inline std::optional<GemmProblem> as_strided_batch(const GemmList& list) {
  const std::span<const GemmMember> members = list.members;
  const auto strides_at = [&](std::size_t i) {
    const Index out = members[i].out.offset - members[i - 1].out.offset;
    return Loop<4>::Offsets{out, members[i].a.offset - members[i - 1].a.offset,
                            members[i].b.offset - members[i - 1].b.offset, out};
  };
  GemmProblem problem = list.problem_of(members[0]);
  for (std::size_t i = 1; i < members.size(); ++i) {
    if (strides_at(i) != strides_at(1) || members[i].alpha != members[0].alpha ||
        members[i].beta != members[0].beta)
      return std::nullopt;
  }
  if (members.size() > 1) problem.batch.add(static_cast<Index>(members.size()), strides_at(1));
  return problem;
}

}  // namespace opencl

inline void run(const OpenCL& backend, const GemmProblem& problem, AnyTypes /*types*/) {
  opencl::visit_real_products(opencl::context_of(backend), problem,
                              [](opencl::GemmSelector& selector, const opencl::Product& product) {
                                selector.multiply(product);
                              });
}

inline void run(const OpenCL& backend, const GemmList& list, AnyTypes types) {
  using namespace opencl;
  const GemmMember& first = list.members.front();
  const auto shares_buffers = [&](const GemmMember& member) {
    return member.out.memory == first.out.memory && member.a.memory == first.a.memory &&
           member.b.memory == first.b.memory;
  };
  if (!std::all_of(list.members.begin(), list.members.end(), shares_buffers)) {
    for (const GemmMember& member : list.members) run(backend, list.problem_of(member), types);
    return;
  }
  if (const std::optional<GemmProblem> batch = as_strided_batch(list))
    return run(backend, *batch, types);

  Context& context = context_of(backend);
  context.require_support("gemm_batched", first.a.type);
  const auto start_of = [](const Origin& origin) { return Origin{origin.memory, 0, origin.type}; };
  const GemmProblem shared =
      list.problem_of({start_of(first.out), start_of(first.a), start_of(first.b), 1, 1});
  const auto lock = context.lock("gemm");
  if (is_complex(first.a.type)) {
    const RealForm real(context, shared, list.members);
    return multiply_list(context, real.problem(), real.members());
  }
  std::vector<Member> members;
  for (const GemmMember& member : list.members) {
    members.push_back({member.out.offset, member.a.offset, member.b.offset,
                       shared.k == 0 ? 0 : member.alpha.real(), member.beta.real()});
  }
  multiply_list(context, shared, std::move(members));
}

/// Plain rows that start on a cache line. The matrix units read best along k, and the portable
/// kernel, which does float, across it.
template <class T>
PackedForm packed_form(const OpenCL& /*backend*/, Side /*side*/, Index lines, Types<T> /*types*/) {
  constexpr Index line = 128 / Index{sizeof(T)};
  if (!std::is_same_v<T, float> || lines < line) return {.steps_unit = line};
  return {.lines = round_up(lines, line), .steps_are_nearer = false};
}

template <>
class PreparedGemm<OpenCL> {
 public:
  PreparedGemm(const OpenCL& backend, const GemmProblem& problem, AnyTypes /*types*/) {
    visit_launches(backend, problem,
                   [&](opencl::GemmSelector& selector, const opencl::Product& product) {
                     ways_.push_back(selector.multiply(product));
                   });
    workspace_.only_rehearses = false;
  }

  std::string kernel() const { return ways_.front().choice.config.name(); }

  void run(const OpenCL& backend, const GemmProblem& problem, AnyTypes /*types*/) const {
    auto way = ways_.begin();
    visit_launches(
        backend, problem, [&](opencl::GemmSelector& /*selector*/, const opencl::Product& product) {
          launch_product(opencl::context_of(backend), product, product.as_case(), *way++);
        });
  }

 private:
  template <class Visit>
  void visit_launches(const OpenCL& backend, const GemmProblem& problem, const Visit& visit) const {
    opencl::Context& context = opencl::context_of(backend);
    const auto lock = context.lock("gemm");
    const opencl::Context::WorkspaceInUse in_use(context, &workspace_);
    visit_real_products(context, problem, visit);
  }

  std::vector<opencl::Candidate> ways_;  ///< One for each product.
  mutable opencl::Workspace workspace_;  ///< The context's lock guards it.
};

}  // namespace detail

/// For people to read: the driver, the kernel that a large product of each type takes, and any fast
/// path that was given up, with the reason. Builds and checks those paths.
inline std::string describe(const OpenCL& backend) {
  using namespace detail;
  opencl::Context& context = opencl::context_of(backend);
  const opencl::DeviceFacts& facts = context.facts();
  const auto lock = context.lock("describe");
  auto& selector = context.state<opencl::GemmSelector>();
  std::string text =
      message(facts.name, "\n  ", facts.is_gpu ? "GPU" : "not a GPU", ", ", facts.compute_units,
              " compute units, ", facts.global_bytes >> 20, " MB; ", facts.driver, "\n");
  const auto add_line = [&](const char* label, ElementType type, Precision precision) {
    constexpr Index side = 4096;
    const opencl::GemmConfig config =
        selector.choose({side, side, side, 1, type, precision}).choice.config;
    text += message("  gemm, ", label, ": ", name_of(config.path()), " (", config.name(), ")\n");
  };
  add_line("float", ElementType::float32, Precision::full);
  add_line("float with Precision::split", ElementType::float32, Precision::split);
  add_line("float with Precision::tf32", ElementType::float32, Precision::tf32);
  add_line("half", ElementType::float16, Precision::full);
  add_line("bfloat16", ElementType::bfloat16, Precision::full);
  if (facts.has_fp64) {
    add_line("double", ElementType::float64, Precision::full);
  } else {
    text += "  double: not supported, since the device has no fp64\n";
  }
  for (const auto& [name, reason] : selector.failures())
    text += message("  gave up ", name, ": ", reason, "\n");
  return text;
}

}  // namespace quoin
