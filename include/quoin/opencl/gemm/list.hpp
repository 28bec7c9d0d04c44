// A list of products whose operands share one buffer each, as one launch.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "quoin/opencl/gemm/selector.hpp"

namespace quoin::detail::opencl {

/// A real product's offsets and scalars.
struct Member {
  Index out;
  Index a;
  Index b;
  double alpha;
  double beta;
};

/// As kernels/gemm_member.cl has them; null for none.
inline Buffer upload(Context& context, std::vector<Member> members, bool is_double) {
  if (members.empty()) return {};
  const auto narrowed = [](double value) {
    return std::bit_cast<double>(std::array{static_cast<float>(value), 0.0F});
  };
  for (Member& member : members) {
    if (!is_double)
      member = {member.out, member.a, member.b, narrowed(member.alpha), narrowed(member.beta)};
  }
  const auto bytes = static_cast<Index>(members.size() * sizeof(Member));
  Buffer buffer = context.allocate(bytes);
  context.write(handle_of(buffer.get()), 0, members.data(), bytes);
  return buffer;
}

/// `shared` has no batch, and the offsets of its origins are 0.
inline void multiply_list(Context& context, const GemmProblem& shared,
                          std::vector<Member> members) {
  const bool transposes = prefers_transpose(shared, false);
  Member bits{};
  for (Member& member : members) {
    if (transposes) std::swap(member.a, member.b);
    bits = {bits.out | member.out, bits.a | member.a, bits.b | member.b, 0, 0};
  }
  const auto count = static_cast<Index>(members.size());
  const Buffer list =
      upload(context, std::move(members), shared.a.origin.type == ElementType::float64);
  for_each_product(transposes ? shared.transposed() : shared, [&](Product product) {
    product.members = list.get();
    product.inner_batch = count;
    product.c = product.out;
    product.out.listed_offsets = bits.out;
    product.a.listed_offsets = bits.a;
    product.b.listed_offsets = bits.b;
    context.state<GemmSelector>().multiply(product);
  });
}

}  // namespace quoin::detail::opencl
