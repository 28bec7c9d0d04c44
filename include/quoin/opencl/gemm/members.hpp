// A list of products whose operands share one buffer each, as the kernels take it.
#pragma once

#include "quoin/opencl/kernels/gemm/gemm_member.hpp"
#include "quoin/opencl/runtime/plan.hpp"

namespace quoin::detail::opencl {

/// A real product's offsets and scalars.
struct Member {
  Index out;
  Index a;
  Index b;
  double alpha;
  double beta;
};

/// Null for none.
inline void* list_constant(Plan& plan, const std::vector<Member>& members, bool is_double) {
  const auto bits = [&](double value) {
    return is_double ? std::bit_cast<Index>(value)
                     : std::bit_cast<std::uint32_t>(static_cast<float>(value));
  };
  std::vector<MemberArguments> list;
  for (const Member& member : members)
    list.push_back({member.out, member.a, member.b, bits(member.alpha), bits(member.beta)});
  return list.empty() ? nullptr : plan.constant(list.data(), list.size() * sizeof(MemberArguments));
}

}  // namespace quoin::detail::opencl
