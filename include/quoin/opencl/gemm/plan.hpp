// Plans a product, or a list of them.
#pragma once

#include <optional>

#include "quoin/opencl/gemm/complex.hpp"
#include "quoin/opencl/gemm/selector.hpp"

namespace quoin::detail::opencl {

/// Floats that cannot be cut into pieces are multiplied whole, by launches that otherwise stand
/// down.
QUOIN_NOINLINE inline void add_chosen(Plan& plan, Product p, const DeviceFacts& facts,
                                      GemmSelector& selector) {
  const std::size_t first_temporary = plan.next_temporary;
  const GemmChoice* choice = &selector.choose(p.as_case(), facts);
  if (choice->row.planes() > 1) {
    p.flag = plan.temporary(sizeof(Index));
    p.guard = 1;
    add_product(plan, p, *choice, facts);
    p.guard = 2;
    p.precision = Precision::full;
    choice = &selector.choose(p.as_case(), facts);
  }
  add_product(plan, p, *choice, facts);
  plan.next_temporary = first_temporary;
}

/// Calls `visit` for each product that the kernels are given for a real problem.
inline void for_each_oriented(const GemmProblem& p, const DeviceFacts& facts,
                              FunctionRef<void(const Product&)> visit) {
  const bool needs_b_along_k = p.precision == Precision::tf32 &&
                               p.a.origin.type == ElementType::float32 &&
                               usable_kernels(facts).back()->tf32_needs_b_along_k;
  prefers_transpose(p, needs_b_along_k) ? for_each_product(p.transposed(), visit)
                                        : for_each_product(p, visit);
}

QUOIN_NOINLINE inline void add_problem(Plan& plan, const GemmProblem& problem,
                                       const DeviceFacts& facts, GemmSelector& selector) {
  facts.uses_double("gemm", problem.a.origin.type);
  if (!is_complex(problem.a.origin.type))
    return for_each_oriented(problem, facts, [&](const Product& product) {
      add_chosen(plan, product, facts, selector);
    });
  const std::size_t first_temporary = plan.next_temporary;
  add_problem(plan, RealForm(plan, facts, problem).problem(), facts, selector);
  plan.next_temporary = first_temporary;
}

inline Plan plan_of(const GemmProblem& problem, const DeviceFacts& facts, GemmSelector& selector) {
  Plan plan{"gemm"};
  add_problem(plan, problem, facts, selector);
  return plan;
}

inline Plan plan_of(const ConvProblem& problem, const DeviceFacts& facts, GemmSelector& selector) {
  Plan plan{"conv"};
  facts.uses_double(plan.operation, problem.product.a.origin.type);
  for_each_product(problem.product, [&](Product product) {
    product.a.unfolding = &problem.unfolding;
    add_chosen(plan, product, facts, selector);
  });
  return plan;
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

/// `shared` is real and has no batch, and the offsets of its origins are 0.
inline void add_list(Plan& plan, const GemmProblem& shared, std::vector<Member> members,
                     const DeviceFacts& facts, GemmSelector& selector) {
  const bool transposes = prefers_transpose(shared, false);
  Member bits{};
  for (Member& member : members) {
    if (transposes) std::swap(member.a, member.b);
    bits = {bits.out | member.out, bits.a | member.a, bits.b | member.b, 0, 0};
  }
  for_each_product(transposes ? shared.transposed() : shared, [&](Product product) {
    product.members = list_constant(plan, members, product.is_double());
    product.inner_batch = std::ssize(members);
    product.c = product.out;
    product.out.listed_offsets = bits.out;
    product.a.listed_offsets = bits.a;
    product.b.listed_offsets = bits.b;
    add_chosen(plan, product, facts, selector);
  });
}

/// One launch, unless the members lie in several buffers, or have a k so long that it must be
/// split.
inline Plan plan_of(const GemmList& list, const DeviceFacts& facts, GemmSelector& selector) {
  const GemmMember& first = list.members.front();
  const bool shares_buffers =
      std::all_of(list.members.begin(), list.members.end(), [&](const GemmMember& member) {
        return member.out.memory == first.out.memory && member.a.memory == first.a.memory &&
               member.b.memory == first.b.memory;
      });
  if (const std::optional<GemmProblem> batch =
          shares_buffers ? as_strided_batch(list) : std::nullopt)
    return plan_of(*batch, facts, selector);
  Plan plan{"gemm"};
  if (!shares_buffers || list.shared.k * (is_complex(first.a.type) ? 2 : 1) > longest_plain_sum) {
    for (const GemmMember& member : list.members)
      add_problem(plan, list.problem_of(member), facts, selector);
    return plan;
  }
  facts.uses_double("gemm_batched", first.a.type);
  const auto start_of = [](const Origin& origin) { return Origin{origin.memory, 0, origin.type}; };
  const GemmProblem shared =
      list.problem_of({start_of(first.out), start_of(first.a), start_of(first.b), 1, 1});
  if (is_complex(first.a.type)) {
    const RealForm real(plan, facts, shared, list.members);
    add_list(plan, real.problem(), real.members(), facts, selector);
    return plan;
  }
  std::vector<Member> members;
  for (const GemmMember& member : list.members)
    members.push_back({member.out.offset, member.a.offset, member.b.offset,
                       shared.k == 0 ? 0 : member.alpha.real(), member.beta.real()});
  add_list(plan, shared, std::move(members), facts, selector);
  return plan;
}

}  // namespace quoin::detail::opencl
