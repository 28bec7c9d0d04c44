// Element-wise operations and reductions on the CPU.
#pragma once

#include <numeric>

#include "quoin/cpu/formula/reduce.hpp"
#include "quoin/cpu/formula/scan.hpp"

namespace quoin::detail::cpu {

/// Calls `visit(begin, count)` for each row of one part's tiles.
inline void for_each_in_tiles(Index size, Index columns, Index parts, Index part,
                              FunctionRef<void(Index, Index)> visit) {
  constexpr Index side = 128;
  const Index across = ceil_div(columns, side);
  const Share tiles(ceil_div(size / columns, side) * across, parts, part);
  for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
    const Index left = tile % across * side;
    const Index corner = tile / across * side * columns + left;
    for (Index at = corner; at < std::min(corner + side * columns, size); at += columns)
      visit(at, std::min(columns - left, Index{side}));
  }
}

template <class R>
void run(Context& context, const FormulaProblem& p, Types<R> /*types*/) {
  if (p.fold == Fold::running_sum) return scan<R>(context, p);
  if (p.fold != Fold::none) return Reducer<R>(context, p).run();
  const Formula& formula = p.formula;
  const Origin& out = p.operands[formula.inputs];
  const Index size = p.kept.size();
  const int threads =
      context.threads_for_bytes(size * Index{sizeof(R)} * std::max(formula.step_count, 1));
  bool streams = !p.transposes && context.streams(size * bytes_of(out.type));
  for (int i = 0; i < formula.inputs; ++i) streams = streams && p.operands[i].memory != out.memory;
  const bool ends_in_result =
      formula.outputs == 1 && formula.results[0] + 1 == Formula::first_step + formula.step_count;
  // Blocks of whole short rows, where there is room, let a repeated row be read just once.
  const Index row = p.kept.innermost().extent;
  const Index unit =
      p.kept.rank() > 1 && row < Evaluator<R>::block ? std::lcm(row, Index{32}) : max_index;
  const Index block =
      unit <= Evaluator<R>::block ? Evaluator<R>::block / unit * unit : Evaluator<R>::block;
  context.pool.run(threads, threads, [&](Index task) {
    Evaluator<R> evaluator(context, p, p.kept, size);
    BlockMover<R> outputs[Formula::max_operands];
    for (int i = 0; i < formula.outputs; ++i)
      outputs[i].set(p.operands[formula.inputs + i], p.kept, formula.inputs + i, true);
    const auto evaluate = [&](Index at, Index count) {
      R* const direct =
          ends_in_result && formula.step_count > 0 ? outputs[0].in_place(at, count) : nullptr;
      evaluator.evaluate(at, count, 0, direct, streams && Run<R>{direct, 1}.fills_lines(count));
      for (int i = 0; i < formula.outputs && direct == nullptr; ++i)
        outputs[i].move(context, evaluator.result(i), at, count, streams);
    };
    if (p.transposes)
      return for_each_in_tiles(size, p.kept.innermost().extent, threads, task, evaluate);
    const Share share = threads == 1 ? Share(size) : Share(size, threads, task, block);
    for (Index at = share.begin; at < share.end; at += block)
      evaluate(at, std::min(block, share.end - at));
    if (streams) QUOIN_CPU_KERNEL(context.path, end_streaming)();
  });
}

}  // namespace quoin::detail::cpu
