// The product on which a setting of a fast path must beat the portable kernels.
#pragma once

#include "quoin/opencl/gemm/choose.hpp"
#include "quoin/opencl/gemm/launch.hpp"
#include "quoin/opencl/runtime/test_values.hpp"

namespace quoin::detail::opencl {

/// Each compute unit gets four tiles of 128 by 128.
QUOIN_COLD inline Race gemm_race(const GemmCase& like, const GemmChoice& choice,
                                 const DeviceFacts& facts) {
  constexpr Index side = 512;
  constexpr Index k = 1024;
  const Index batch = ceil_div(facts.compute_units, 4);
  const std::string signs = encoded(like.type, side * k, [](Index i) { return scattered_sign(i); });
  const auto plan_on = [&](const GemmChoice& runner) {
    Plan plan{"race"};
    void* const sums = plan.temporary(batch * side * side * bytes_of(like.type));
    void* const values = plan.constant(signs.data(), signs.size());
    const Operand lines{values, like.type, side, k, {0, k, 1, 0, 0, 0}};
    const Operand out{sums, like.type, side, side, {0, side, 1, side * side, 0, 0}};
    Product product{out, lines, lines, {}, batch, 1, 1, 0, Activation::none, like.precision};
    product.flag = plan.temporary(sizeof(Index));
    add_product(plan, product, {runner.kernel, runner.row}, facts);
    return plan;
  };
  for (const GemmChoice& rival :
       rank_choices({side, side, k, batch, like.type, Precision::full, true, true}, facts)) {
    if (rival.kernel->is_portable() && rival.splits == 1) return {plan_on(choice), plan_on(rival)};
  }
  return {plan_on(choice), {"race"}};
}

}  // namespace quoin::detail::opencl
