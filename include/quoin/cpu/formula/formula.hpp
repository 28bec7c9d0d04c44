// Element-wise operations and reductions on the CPU.
#pragma once

#include <numeric>

#include "quoin/cpu/formula/reduce.hpp"
#include "quoin/cpu/formula/scan.hpp"
#include "quoin/cpu/formula/tiles.hpp"

namespace quoin::detail::cpu {

template <class R>
void run(Context& context, const FormulaProblem& p, Types<R> /*types*/) {
  if (p.fold == Fold::running_sum) return scan<R>(context, p);
  if (p.fold != Fold::none) return Reducer<R>(context, p).run();
  const Formula& formula = p.formula;
  const Origin& out = p.operands[formula.inputs];
  const Index size = p.kept.size();
  const int threads =
      context.threads_for_bytes(size * Index{sizeof(R)} * std::max(formula.step_count, 1));
  bool streams = context.streams(size * bytes_of(out.type));
  for (int i = 0; i < formula.inputs; ++i) streams = streams && p.operands[i].memory != out.memory;
  const bool ends_in_result =
      formula.outputs == 1 && formula.results[0] + 1 == Formula::first_step + formula.step_count;
  // Blocks of whole short rows, where there is room, let a repeated row be read just once.
  const Index row = p.kept.innermost().extent;
  const Index unit =
      p.kept.rank() > 1 && row < Evaluator<R>::block ? std::lcm(row, Index{32}) : max_index;
  const Index block =
      unit <= Evaluator<R>::block ? Evaluator<R>::block / unit * unit : Evaluator<R>::block;
  const int tiled_axis = FormulaTiles::axis_of(p);
  context.pool.run(threads, threads, [&](Index task) {
    Evaluator<R> evaluator(context, p, p.kept, size);
    BlockMover<R> outputs[Formula::max_operands];
    const auto aim_outputs = [&](const Origin* operands, const OperandLoop& visits) {
      for (int i = 0; i < formula.outputs; ++i)
        outputs[i].set(operands[formula.inputs + i], visits, formula.inputs + i, true);
    };
    const auto evaluate = [&](Index begin, Index end) {
      for (Index at = begin; at < end; at += block) {
        const Index count = std::min(block, end - at);
        R* const direct =
            ends_in_result && formula.step_count > 0 ? outputs[0].in_place(at, count) : nullptr;
        evaluator.evaluate(at, count, 0, direct, streams && Run<R>{direct, 1}.fills_lines(count));
        for (int i = 0; i < formula.outputs && direct == nullptr; ++i)
          outputs[i].move(context, evaluator.result(i), at, count, streams);
      }
    };
    if (tiled_axis < 0) {
      const Share share = threads == 1 ? Share(size) : Share(size, threads, task, block);
      aim_outputs(p.operands, p.kept);
      evaluate(share.begin, share.end);
    } else {
      const FormulaTiles tiles(p, tiled_axis);
      const Share share(tiles.count(), threads, task);
      for (Index number = share.begin; number < share.end; ++number) {
        const FormulaTiles::Tile tile = tiles.stage(context, number);
        evaluator.aim(tile.operands, tile.visits);
        aim_outputs(tile.operands, tile.visits);
        for (Index at = 0; at < tile.visits.size(); at += tile.run) evaluate(at, at + tile.run);
      }
    }
    if (streams) QUOIN_CPU_KERNEL(context.path, end_streaming)();
  });
}

}  // namespace quoin::detail::cpu
