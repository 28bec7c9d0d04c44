// Proves the portable kernels on a device, before any result of theirs is believed.
#pragma once

#include "quoin/opencl/gemm/launch.hpp"
#include "quoin/opencl/gemm/portable/tiled.hpp"
#include "quoin/opencl/ops/concat.hpp"
#include "quoin/opencl/ops/fill.hpp"
#include "quoin/opencl/ops/rows.hpp"
#include "quoin/opencl/runtime/test_values.hpp"
#include "quoin/opencl/runtime/trials.hpp"

namespace quoin::detail::opencl {

/// In half, with edges: a concat of two parts, its rms_norm, and the product of that with a matrix.
/// Each row is one size with changing signs, so its norm is those signs, and all is exact.
QUOIN_COLD inline SelfCheck portable_self_check(const DeviceFacts& facts) {
  constexpr ElementType type = ElementType::float16;
  constexpr Index m = 36;
  constexpr Index k = 40;
  const auto sign_at = [](Index i) { return Index{scattered_sign(i) < 0 ? -1 : 1}; };
  SelfCheck check;
  Plan& plan = check.plan;
  // The norm, and then the product.
  void* const results = plan.temporary((m * k + m * m) * bytes_of(type));
  const Origin x{plan.temporary(m * k * bytes_of(type)), 0, type};
  void* const source =
      encoded_constant(plan, type, m * k, [&](Index i) { return sign_at(i) * (1 + i / k); });
  Loop<2> half_rows;
  half_rows.add(m, {k, k});
  half_rows.add(k / 2, {1, 1});
  const CopyProblem parts[] = {{x, {source, 0, type}, half_rows},
                               {{x.memory, k / 2, type}, {source, k / 2, type}, half_rows}};
  plan.launches = plan_of(Copies(parts), facts).launches;
  RowProblem norm{RowOperation::rms_norm, {results, 0, type}, x, {}, {}, {}, {k, {1, 1, 0}}};
  norm.rows.add(m, {k, k});
  plan.launches.push_back(plan_of(norm, facts).launches.front());

  const GemmChoice smallest{&tiled::kernel, {.tile = {32, 32}, .tile_k = 16, .part = {4, 4}}};
  const bool multiplies = tiled::can_run(smallest.row, {}, facts);
  const Operand b{
      encoded_constant(plan, type, k * m, &scattered_sign), type, m, k, {0, 1, m, 0, 0, 0}};
  if (multiplies)
    add_product(plan,
                {{results, type, m, m, {m * k, m, 1, 0, 0, 0}},
                 {results, type, m, k, {0, k, 1, 0, 0, 0}},
                 b,
                 {},
                 1,
                 1,
                 1,
                 0,
                 Activation::none,
                 Precision::full},
                smallest, facts);
  check.expected =
      encoded(type, m * k, sign_at) + encoded(type, multiplies ? m * m : 0, [&](Index i) {
        Index sum = 0;
        for (Index step = 0; step < k; ++step)
          sum += sign_at(i / m * k + step) * scattered_sign(step * m + i % m);
        return sum;
      });
  return check;
}

/// Neither end is on a vector, and the bytes beyond must stay as they were.
QUOIN_COLD inline SelfCheck fill_self_check(Index groups, const DeviceFacts& facts) {
  const std::string value = "8 bytes.";
  const Index end = groups * facts.usual_group() * fill_iterations * 16 - 24;
  SelfCheck check{.expected = std::string(to_size(end + 24), SelfCheck::unwritten)};
  for (Index at = 8; at < end; at += 8) check.expected.replace(to_size(at), 8, value);
  add_fill(check.plan, check.plan.temporary(end + 24), 8, end, value, facts);
  return check;
}

/// A fill that passes for so much work that it goes in three parts.
QUOIN_COLD inline SelfCheck parts_self_check(const DeviceFacts& facts) {
  SelfCheck check = fill_self_check(2 * facts.compute_units + 1, facts);
  Launch& launch = check.plan.launches.back();
  launch.work = facts.most_work * static_cast<double>(launch.groups);
  return check;
}

/// Throws unless the device gets the portable kernels right. Launches stay whole if it cannot do
/// them in parts.
QUOIN_COLD inline void prove_device(Context& context) {
  const DeviceFacts& facts = context.facts();
  if (facts.launches_in_parts())
    prove_feature(context, "launches in parts", kernels::fill, &parts_self_check);
  if (!passes(context,
              trial_name("portable", {&kernels::concat, &kernels::rows, &kernels::gemm_tiled}),
              &portable_self_check))
    throw DeviceError(distrust_of(facts, "a small known problem"));
  if (!passes(context, trial_name("fill", {&kernels::fill}),
              [](const DeviceFacts& device) { return fill_self_check(2, device); }))
    throw DeviceError(distrust_of(facts, "a fill"));
  context.has_passed_self_check = true;
}

}  // namespace quoin::detail::opencl
