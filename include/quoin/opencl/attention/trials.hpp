// The self-check and the race that attention must pass on matrix units.
#pragma once

#include "quoin/opencl/attention/portable/portable.hpp"
#include "quoin/opencl/runtime/test_values.hpp"

namespace quoin::detail::opencl {

using AddAttention = FunctionRef<void(Plan&, const AttentionProblem&)>;

/// Each key is a pattern of signs that spells its number, and each query is one of the keys. That
/// key then takes all the weight, and the result must be its value.
QUOIN_COLD inline SelfCheck attention_self_check(ElementType type, Index depth, bool has_one_query,
                                                 AddAttention add) {
  constexpr Index length = 300;
  const Index heads = has_one_query ? length : 1;
  const auto chosen = [&](Index i) { return i / depth * 7 % length * depth + i % depth; };
  const auto key_at = [&](Index i) {
    return Index{(i / depth >> i % depth % 9 & 1) != 0 ? 1 : -1};
  };
  const auto value_at = [&](Index i) { return 1 + (i / depth * 5 + i % depth * 3) % 127; };
  SelfCheck check;
  const HeadStrides at{0, 0, depth, depth, 1};
  const auto operand = [&](FunctionRef<Index(Index)> element_at) {
    return HeadOperand{encoded_constant(check.plan, type, length * depth, element_at), at};
  };
  add(check.plan, {type,
                   1,
                   heads,
                   heads,
                   length / heads,
                   length,
                   depth,
                   depth,
                   length,
                   4,
                   0,
                   MaskKind::none,
                   {check.plan.temporary(length * depth * bytes_of(type)), at},
                   operand([&](Index i) { return key_at(chosen(i)); }),
                   operand(key_at),
                   operand(value_at),
                   {}});
  check.expected = encoded(type, length * depth, [&](Index i) { return value_at(chosen(i)); });
  return check;
}

/// Each compute unit gets a head.
QUOIN_COLD inline Race attention_race(ElementType type, Index depth, AddAttention add,
                                      const DeviceFacts& facts) {
  constexpr Index length = 512;
  const Index heads = facts.compute_units;
  const auto problem_in = [&](Plan& plan) {
    const HeadOperand out{plan.temporary(heads * length * depth * bytes_of(type)),
                          {0, 0, length * depth, depth, 1}};
    const HeadOperand x{
        encoded_constant(plan, type, length * depth, [](Index i) { return scattered_sign(i); }),
        {0, 0, 0, depth, 1}};
    return AttentionProblem{type,  1, heads,          1,   length, length, depth, depth, length,
                            0.125, 0, MaskKind::none, out, x,      x,      x,     {}};
  };
  Race race{{"race"}, {"race"}};
  add(race.contender, problem_in(race.contender));
  add_portable_attention(race.rival, problem_in(race.rival), facts);
  return race;
}

}  // namespace quoin::detail::opencl
