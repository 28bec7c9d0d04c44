// Running sums of a formula's values on the CPU.
#pragma once

#include "quoin/cpu/formula/evaluator.hpp"

namespace quoin::detail::cpu {

/// Floats are summed in double, doubles with compensation, and integers wrap.
template <class R>
class RunningSum {
 public:
  /// Four terms at a time, so that the wait for each addition to the total is shared.
  void scan(R* sums, const R* terms, Index count) {
    Index i = 0;
    for (; i + 4 <= count; i += 4) {
      Total part = 0;
      QUOIN_UNROLL
      for (int j = 0; j < 4; ++j) sums[i + j] = plus(part += static_cast<Total>(terms[i + j]));
      add(part);
    }
    for (; i < count; ++i) sums[i] = next(terms[i]);
  }

  R next(R term) {
    add(static_cast<Total>(term));
    return plus(0);
  }

 private:
  using Total = std::conditional_t<Real<R>, double, std::uint64_t>;

  R plus(Total part) const {
    return static_cast<R>(sum_ + (OneOf<R, double> ? error_ + part : part));
  }

  void add(Total part) {
    if constexpr (OneOf<R, double>) {
      add_compensated(sum_, error_, part);
      if (!is_finite(sum_)) error_ = 0;
    } else {
      sum_ += part;
    }
  }

  Total sum_ = 0;
  Total error_ = 0;
};

/// Each thread has whole lines. Those that lie side by side are summed a tile at a time.
template <class R>
void scan(Context& context, const FormulaProblem& p) {
  constexpr Index block = Evaluator<R>::block;
  const bool along = p.walks_along();
  const OperandLoop visits = p.all_visits(along);
  const Index lines = p.kept.size();
  const Index terms = p.reduced.size();
  const int threads = context.threads_for_bytes(lines * terms * Index{sizeof(R)});
  context.pool.run(threads, threads, [&](Index thread) {
    const Share share(lines, threads, thread, along ? 1 : 16);
    Evaluator<R> evaluator(context, p, visits, lines * terms);
    BlockMover<R> output;
    output.set(p.operands[p.formula.inputs], visits, p.formula.inputs, true);
    R sums[block];
    RunningSum<R> running[block];
    Index place = 0;  // along the line, or across the tile
    const auto scan_run = [&](Index begin, Index end, Index period) {
      for (Index at = begin; at < end; at += block) {
        const Index count = std::min(Index{block}, end - at);
        evaluator.evaluate(at, count);
        const R* const values = evaluator.result(0);
        for (Index i = 0; i < count;) {
          const Index length = std::min(count - i, period - place);
          if (along && place == 0) running[0] = {};
          if (along) running[0].scan(sums + i, values + i, length);
          for (Index j = 0; !along && j < length; ++j)
            sums[i + j] = running[place + j].next(values[i + j]);
          i += length;
          place = place + length == period ? 0 : place + length;
        }
        output.move(context, sums, at, count);
      }
    };
    if (along) return scan_run(share.begin * terms, share.end * terms, terms);
    for (Index first = share.begin; first < share.end; first += block) {
      const Index width = std::min(Index{block}, share.end - first);
      std::fill_n(running, width, RunningSum<R>{});
      if (width == lines) return scan_run(0, terms * lines, width);
      for (Index at = first; at < terms * lines; at += lines) scan_run(at, at + width, width);
    }
  });
}

}  // namespace quoin::detail::cpu
