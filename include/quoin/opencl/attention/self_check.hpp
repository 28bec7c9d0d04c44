// Proves attention on the matrix units on a small problem, as gemm/self_check.hpp does for GEMM.
#pragma once

#include <vector>

#include "quoin/opencl/attention/launch.hpp"

namespace quoin::detail::opencl {

/// Each key is a pattern of signs that spells its number, and each query a multiple of one key.
/// That key then takes all the weight, and the result must be its value.
template <class T>
bool attends_exactly(Context& context, GemmPath path, Index depth) {
  constexpr Index length = 300;
  const auto key_for = [](Index query) { return query * 7 % length; };
  const auto sign_at = [](Index key, Index at) { return (key >> at % 9 & 1) != 0 ? 1 : -1; };
  const auto value_at = [](Index key, Index at) { return 1 + (key * 5 + at * 3) % 127; };
  std::vector<Buffer> buffers;
  std::vector<T> host(to_size(length * depth));
  const auto bytes = static_cast<Index>(host.size() * sizeof(T));
  const auto operand = [&](const auto& element_at) {
    for (Index i = 0; i < length * depth; ++i)
      host[to_size(i)] = static_cast<T>(element_at(i / depth, i % depth));
    buffers.push_back(context.allocate(bytes));
    context.write(handle_of(buffers.back().get()), 0, host.data(), bytes);
    return HeadOperand{buffers.back().get(), {0, 0, 0, depth, 1}};
  };
  const AttentionProblem problem{
      element_type_of<T>(),
      1,
      1,
      1,
      length,
      length,
      depth,
      depth,
      length,
      4,
      0,
      MaskKind::none,
      operand([](Index /*query*/, Index /*at*/) { return 0; }),
      operand([&](Index query, Index at) { return sign_at(key_for(query), at); }),
      operand(sign_at),
      operand(value_at),
      {}};
  attend_on_matrix_units(context, problem, path);
  context.read(handle_of(problem.out.memory), 0, host.data(), bytes);
  for (Index i = 0; i < length * depth; ++i) {
    if (host[to_size(i)].bits != T(value_at(key_for(i / depth), i % depth)).bits) return false;
  }
  return true;
}

}  // namespace quoin::detail::opencl
