// Running sums on the CPU.
#pragma once

#include <vector>

#include "quoin/cpu/formula/evaluator.hpp"

namespace quoin::detail::cpu {

/// Floats are summed in double, doubles with compensation, and integers wrap.
template <class R>
class RunningSum {
 public:
  using Total = std::conditional_t<Real<R>, double, std::uint64_t>;

  RunningSum() = default;
  RunningSum(Total sum, Total error) : sum_(sum), error_(error) {}

  void scan(R* sums, const R* terms, Index count) {
    const RunningSum before = *this;
    scan_quickly(sums, terms, count);
    if constexpr (OneOf<R, double>) {
      if (!is_shrunk_ && is_finite(error_)) return;
      *this = before;
      for (Index i = 0; i < count; ++i) sums[i] = next_with_care(terms[i]);
    }
  }

  /// From where the sum would overflow, it is kept shrunk, so that it may come back into range.
  double next_with_care(double term) requires OneOf<R, double> {
    if (!is_shrunk_ && !is_finite(std::fabs(sum_) + std::fabs(term))) {
      is_shrunk_ = true;
      sum_ *= shrink<R>();
      error_ *= shrink<R>();
    }
    add(is_shrunk_ ? pinned_number(term * shrink<R>()) : term);
    if (!is_finite(sum_)) error_ = 0;
    return is_shrunk_ ? pinned_number(plus(0)) / shrink<R>() : plus(0);
  }

 private:
  /// Four terms at a time, so that the wait for each addition to the total is shared. Any infinity
  /// on the way leaves the error of doubles a NaN.
  void scan_quickly(R* sums, const R* terms, Index count) {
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

  R plus(Total part) const {
    return static_cast<R>(sum_ + (OneOf<R, double> ? error_ + part : part));
  }

  void add(Total part) {
    if constexpr (OneOf<R, double>) {
      add_compensated(sum_, error_, part);
    } else {
      sum_ += part;
    }
  }

  Total sum_ = 0;
  Total error_ = 0;
  bool is_shrunk_ = false;
};

/// Each thread has whole lines, one after another.
template <class R>
void scan_along(const Context& context, const FormulaProblem& p, Share lines) {
  constexpr Index block = 512;
  const OperandLoop nest = p.whole_nest(true);
  const Index terms = p.reduced.size();
  Evaluator<R> evaluator(context, p, block);
  evaluator.aim(p.operands, nest);
  BufferMover output;
  aim_operand<R>(output, context, p.formula, p.operands, nest, p.formula.inputs);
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
  // Two sets of sums and errors take turns, so that a tile can be done again.
  alignas(cache_line) typename RunningSum<R>::Total totals[2][2][widest];
  std::vector<RunningSum<R>> careful;
  for (Index first = lines.begin; first < lines.end; first += widest) {
    const Index width = std::min(Index{widest}, lines.end - first);
    const Index pitch = round_up(width, 16);
    auto *before = totals[0], *after = totals[1];
    std::fill_n(before[0], pitch, 0);
    std::fill_n(before[1], pitch, 0);
    careful.clear();
    for (Index term = 0; term < terms; term += area / pitch) {
      const Index taken = std::min(area / pitch, terms - term);
      input.move(values, first, width, {term, taken, strides[0], pitch});
      if constexpr (Real<R>) {
        if (careful.empty() &&
            !QUOIN_CPU_KERNEL(context.path, scan_columns<R>)(
                {after[0], after[1]}, {before[0], before[1]}, values, taken, pitch)) {
          for (Index j = 0; j < width; ++j) careful.emplace_back(before[0][j], before[1][j]);
          fill_block(context, values, R{0}, area);
          input.move(values, first, width, {term, taken, strides[0], pitch});
        }
        std::swap(before, after);
      } else {
        for (R* row = values; row < values + taken * pitch; row += pitch) {
          for (Index j = 0; j < width; ++j)
            row[j] = static_cast<R>(before[0][j] += static_cast<std::uint64_t>(row[j]));
        }
      }
      if constexpr (OneOf<R, double>) {
        for (R* row = values; !careful.empty() && row < values + taken * pitch; row += pitch) {
          for (Index j = 0; j < width; ++j) row[j] = careful[to_size(j)].next_with_care(row[j]);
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
