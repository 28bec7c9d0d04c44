// Copies the inputs of attention that matrix units cannot load in 16 bytes at a time.
#pragma once

#include "quoin/opencl/attention/launch.hpp"
#include "quoin/opencl/ops/copy.hpp"

namespace quoin::detail::opencl {

/// Rows then go forward, and start on multiples of 16 bytes. What follows a row is not set.
QUOIN_NOINLINE inline AttentionProblem with_aligned_inputs(Plan& plan, AttentionProblem p,
                                                           const DeviceFacts& facts) {
  const auto align = [&](HeadOperand& x, Index heads, Index rows, Index columns) {
    const HeadStrides at = x.at;
    const Alignment alignment = Alignment().with(at.offset, at.batch, at.head, at.row);
    if (at.column == 1 && alignment.allows(8) && std::min(at.batch, at.head) >= 0 &&
        (at.row > 0 || rows == 1))
      return;
    const Index batch = at.batch == 0 ? 1 : p.batch;
    if (at.head == 0) heads = 1;
    const Index pitch = round_up(columns, 8);
    const HeadOperand to{
        plan.temporary(batch * heads * rows * pitch * 2),
        {0, batch == 1 ? 0 : heads * rows * pitch, heads == 1 ? 0 : rows * pitch, pitch, 1}};
    // Moved as the widest elements that they can be.
    Index run = at.column == 1 ? 4 : 1;
    while (!Alignment(alignment).with(columns).allows(run)) run /= 2;
    const ElementType type = run == 4 ? ElementType::int64 : run == 2 ? ElementType::int32 : p.type;
    CopyProblem copy{{to.memory, 0, type}, {x.memory, at.offset / run, type}, {}};
    copy.loop.add(batch, {to.at.batch / run, at.batch / run});
    copy.loop.add(heads, {to.at.head / run, at.head / run});
    copy.loop.add(rows, {pitch / run, at.row / run});
    copy.loop.add(columns / run, {1, at.column});
    add_copy(plan, copy, facts);
    x = to;
  };
  align(p.q, p.heads, p.queries, p.depth);
  align(p.k, p.heads / p.group, p.keys, p.depth);
  align(p.v, p.heads / p.group, p.keys, p.value_depth);
  return p;
}

}  // namespace quoin::detail::opencl
