// Element-wise operations and reductions on the CPU.
#pragma once

#include "quoin/cpu/formula/reduce.hpp"

namespace quoin::detail::cpu {

template <class R>
void run(Context& context, const FormulaProblem& p, Types<R> /*types*/) {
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
  const auto evaluate = [&](Share share) {
    Evaluator<R> evaluator(context, p, p.kept, size);
    BlockMover<R> outputs[Formula::max_operands];
    for (int i = 0; i < formula.outputs; ++i)
      outputs[i].set(p.operands[formula.inputs + i], p.kept, formula.inputs + i, true);
    for (Index at = share.begin; at < share.end; at += evaluator.block) {
      const Index count = std::min(Index{evaluator.block}, share.end - at);
      R* const direct = ends_in_result && formula.step_count > 0 && !streams
                            ? outputs[0].in_place(at, count)
                            : nullptr;
      evaluator.evaluate(at, count, direct);
      for (int i = 0; i < formula.outputs && direct == nullptr; ++i)
        outputs[i].move(context, evaluator.result(i), at, count, streams);
    }
    if (streams) QUOIN_CPU_KERNEL(context.path, end_streaming)();
  };
  if (threads == 1) return evaluate(Share(size));
  context.pool.run(threads, threads,
                   [&](Index task) { evaluate(Share(size, threads, task, Evaluator<R>::block)); });
}

}  // namespace quoin::detail::cpu
