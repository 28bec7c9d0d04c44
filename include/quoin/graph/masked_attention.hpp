// Attention with an added mask, and with the NaNs of the simple operations that spell it out.
#pragma once

#include "quoin/ops/attention.hpp"
#include "quoin/ops/reduce.hpp"

namespace quoin::detail::graph {

/// `attention` ignores a key that minus infinity hides, whatever it holds, and gives zeros to a
/// query that sees none. Spelled out, both give NaN. Inputs: q, k, v and a mask of rank 4.
struct MaskedAttention {
  static constexpr NameId id = id_of("masked_attention");
  using Options = AttentionOptions;

  static void run(const Step& step, const Options& options) {
    const View &out = step.out(), &mask = step.input(3);
    const Operand largest = statistic(step, Reduction::max, mask, {3});
    // Far enough down to weigh nothing, and yet finite; but not in a row that has nothing higher.
    const double low = mask.type == ElementType::float16 ? -65504 : -0x1p120;
    const Operand finite(step, mask.type, mask.shape());
    evaluate(step, mask.type, {finite}, {mask, largest}, [&](const Quantities& in) -> Quantities {
      const Quantity floor = where(low / 2 < in[1], low, -infinite<double>());
      return {where(in[0].then(Op::isinf), maximum(in[0], floor), in[0])};
    });
    step.run<Attention>(options, out, step.input(0), step.input(1), step.input(2), finite);
    evaluate(step, out.type, {out}, {out, largest}, [](const Quantities& in) -> Quantities {
      return {where(in[1].then(Op::isinf), not_a_number, in[0])};
    });
  }
};

}  // namespace quoin::detail::graph
