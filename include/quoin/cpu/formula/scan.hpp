// Running sums on the CPU.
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

/// Each thread has whole lines, one after another.
template <class R>
void scan_along(const Context& context, const FormulaProblem& p, Share lines) {
  constexpr Index block = 512;
  const OperandLoop visits = p.all_visits(true);
  const Index terms = p.reduced.size();
  Evaluator<R> evaluator(context, p, block);
  evaluator.aim(p.operands, visits);
  BufferMover output;
  aim_operand<R>(output, context, p.formula, p.operands, visits, p.formula.inputs);
  R sums[block];
  RunningSum<R> running;
  for (Index at = lines.begin * terms, place = 0; at < lines.end * terms; at += block) {
    const Index count = std::min(Index{block}, lines.end * terms - at);
    evaluator.evaluate(at, count);
    for (Index i = 0; i < count;) {
      const Index length = std::min(count - i, terms - place);
      if (place == 0) running = {};
      running.scan(sums + i, evaluator.result(0) + i, length);
      i += length;
      place = place + length == terms ? 0 : place + length;
    }
    output.move(sums, at, count);
  }
}

/// Lines that lie side by side, or are short, are summed a tile at a time. The formula is one
/// input.
template <class R>
void scan_across(const Context& context, const FormulaProblem& p, Share lines) {
  constexpr Index widest = 256, area = 16 * widest;
  const auto [terms, strides] = p.reduced.innermost();
  BufferMover input, output;
  aim_operand<R>(input, context, p.formula, p.operands, p.kept, 0);
  aim_operand<R>(output, context, p.formula, p.operands, p.kept, 1);
  R* const values = scratch<R>(area + widest);
  fill_block(context, values, R{0}, area);  // since spare lanes are summed too
  alignas(cache_line) std::conditional_t<Real<R>, double, std::uint64_t> totals[2][widest];
  for (Index first = lines.begin; first < lines.end; first += widest) {
    const Index width = std::min(Index{widest}, lines.end - first);
    const Index pitch = round_up(width, 16);
    for (auto& each : totals) std::fill_n(each, round_up(width, 16), 0);
    for (Index term = 0; term < terms; term += area / pitch) {
      const Index taken = std::min(area / pitch, terms - term);
      input.move(values, first, width, {term, taken, strides[0], pitch});
      if constexpr (Real<R>) {
        QUOIN_CPU_KERNEL(context.path, scan_columns<R>)
        ({totals[0], totals[1]}, values, taken, pitch);
      } else {
        for (R* row = values; row < values + taken * pitch; row += pitch) {
          for (Index j = 0; j < width; ++j)
            row[j] = static_cast<R>(totals[0][j] += static_cast<std::uint64_t>(row[j]));
        }
      }
      output.move(values, first, width, {term, taken, strides[1], pitch});
    }
  }
}

template <class R>
void scan(Context& context, const FormulaProblem& p) {
  const Index lines = p.kept.size();
  const bool along = lines == 1 || ((p.walks_along() || lines < 4) && p.reduced.size() >= 8);
  const int threads = context.threads_for_bytes(lines * p.reduced.size() * Index{sizeof(R)});
  context.pool.run(threads, threads, [&](Index thread) {
    along ? scan_along<R>(context, p, Share(lines, threads, thread))
          : scan_across<R>(context, p, Share(lines, threads, thread, 16));
  });
}

}  // namespace quoin::detail::cpu
