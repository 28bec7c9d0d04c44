// Reduces a formula's values on the CPU.
#pragma once

#include <atomic>

#include "quoin/cpu/formula/evaluator.hpp"

namespace quoin::detail::cpu {

inline constexpr Index max_totals = 2048;

/// Running totals, side by side.
template <class R>
class Totals {
 public:
  using Total = std::conditional_t<Real<R>, double, Index>;

  Totals(const Context& context, const FormulaProblem& p) : context_(context), p_(p) {
    if constexpr (Real<R>) {
      kernels_ = has_exponents() ? QUOIN_CPU_KERNEL(context.path, product_kernels<R>)()
                                 : QUOIN_CPU_KERNEL(context.path, fold_kernels<R>)(p.fold);
      lanes_ = *QUOIN_CPU_KERNEL(context.path, width<double>);
      identity_ = identity_of<double>(p.fold);
    } else {
      const Index least = format_of(p.formula.type).kind == Kind::integer ? -max_index - 1 : 0;
      identity_ = p.fold == Fold::largest    ? least
                  : p.fold == Fold::smallest ? ~least
                                             : p.fold == Fold::product;
    }
  }

  void start(Index count) {
    fill_block(context_, totals_, identity_, count + 16);
    if (compensates() || has_exponents()) fill_block(context_, errors_, 0.0, count + 16);
  }

  /// Each row has a value for each of `count` totals, from `first` on.
  template <class Value>
  void add_rows(const Value* const* rows, Index row_count, Index first, Index count,
                Index ahead = 0) {
    if constexpr (!Real<R>) {
      for (Index r = 0; r < row_count; ++r) {
        for (Index i = 0; i < count; ++i) add_integer(totals_[first + i], rows[r][i]);
      }
    } else if constexpr (OneOf<Value, R>) {
      kernels_.down(from(first), rows, row_count, count, ahead);
    } else {
      kernels_.down_totals(from(first), rows, row_count, count, ahead);
    }
  }

  /// The value at i joins the total at i % period.
  template <class Value>
  void add(const Value* values, Index count, Index period, Index ahead = 0) {
    const Value* rows[8];
    Index at = 0;
    while (at + period <= count) {
      Index taken = 0;
      for (; taken < 8 && at + period <= count; at += period) rows[taken++] = values + at;
      add_rows(rows, taken, 0, period, ahead);
    }
    rows[0] = values + at;
    if (at < count) add_rows(rows, 1, 0, count - at);
  }

  /// Folds the totals before `count`, which is `width` times a power of two, into the first
  /// `width`.
  void collapse(Index count, Index width) {
    for (count /= 2; count >= width; count /= 2) {
      for (Index i = count; compensates() && i < 2 * count; ++i) totals_[i] = at(i);
      add_totals(totals_ + count, errors_ + count, count);
    }
  }

  /// Each of the first `count` totals takes in another. Only a real product reads `exponents`.
  void add_totals(const Total* totals, const double* exponents, Index count) {
    for (Index i = 0; has_exponents() && i < count; ++i) errors_[i] += exponents[i];
    add(totals, count, count);
  }

  /// Writes what add_totals takes.
  void leave(Total* totals, double* exponents, Index count) const {
    for (Index i = 0; i < count; ++i) totals[i] = at(i);
    if (has_exponents()) std::copy_n(errors_, count, exponents);
  }

  // A result whose terms follow one another has a total for each lane, until those are joined.

  void start_lanes(Index results) { start(round_up(results, 8) * lanes_); }

  void add_to_lanes(Index first, const R* values, Index results, Index terms, Index ahead) {
    if constexpr (Real<R>) {
      kernels_.along(from(first * lanes_), values, results, terms, ahead);
    } else {
      for (Index r = 0; r < results; ++r) {
        Index total = totals_[first + r];
        for (Index i = 0; i < terms; ++i) add_integer(total, values[r * terms + i]);
        totals_[first + r] = total;
      }
    }
  }

  void join_lanes(Index results) {
    if constexpr (Real<R>) kernels_.join_lanes(from(0), results);
  }

  /// Writes whole vectors. Returns false if a sum may have overflowed.
  bool finish(R* results, Index count, double divisor) {
    if constexpr (Real<R>) {
      if (has_exponents()) QUOIN_CPU_KERNEL(context_.path, apply_exponents)(from(0), count);
      const FoldTotals own{totals_, compensates() ? errors_ : nullptr};
      return QUOIN_CPU_KERNEL(context_.path, round_totals<R>)(results, own, count, divisor) ||
             p_.fold != Fold::sum;
    } else {
      std::copy_n(totals_, count, results);
      return true;
    }
  }

 private:
  bool compensates() const { return OneOf<R, double> && p_.fold == Fold::sum; }
  bool has_exponents() const { return Real<R> && p_.fold == Fold::product; }

  Total at(Index i) const {
    if constexpr (OneOf<R, double>)
      return compensates() && is_finite(totals_[i]) ? totals_[i] + errors_[i] : totals_[i];
    return totals_[i];
  }

  FoldTotals from(Index first) requires Real<R> {
    return {totals_ + first, compensates() || has_exponents() ? errors_ + first : nullptr};
  }

  void add_integer(Index& total, Index term) const {
    constexpr auto bits = IntegerType::bits;
    if (p_.fold == Fold::sum) return void(total = static_cast<Index>(bits(total) + bits(term)));
    if (p_.fold == Fold::product) return void(total = static_cast<Index>(bits(total) * bits(term)));
    if (IntegerType(p_.formula.type).less(total, term) == (p_.fold == Fold::largest)) total = term;
  }

  const Context& context_;
  const FormulaProblem& p_;
  FoldKernels<R> kernels_ = {};
  Index lanes_ = 1;
  Total identity_;
  alignas(cache_line) Total totals_[max_totals + 32];
  alignas(cache_line) double errors_[max_totals + 32];  ///< Or exponents.
};

/// The order of a reduction's iterations: groups of results, then terms, and then the `width`
/// results of a group, which lie nearer each other in memory than their terms do.
struct ReductionOrder {
  Index width = 1;
  OperandLoop nest;

  QUOIN_NOINLINE explicit ReductionOrder(const FormulaProblem& p) {
    OperandLoop::Axis along = p.reduced.innermost();
    for (int axis = p.reduced.rank() - 2; axis >= 0 && along.extent < 16; --axis) {
      if (p.reduced[axis].extent > along.extent) along = p.reduced[axis];
    }
    const Index terms = p.reduced.size();
    int outer = p.kept.rank();
    while (outer > 0 && magnitude(p.kept[outer - 1].strides[0]) < magnitude(along.strides[0]))
      width *= p.kept[--outer].extent;
    // A small group would cost more to start than to do.
    if (width == 1 ? terms < 12 : width * terms < 256) {
      outer = 0;
      width = p.kept.size();
    }
    const auto add = [&](const OperandLoop& loop, int begin, int end) {
      for (int axis = begin; axis < end; ++axis) nest.add(loop[axis].extent, loop[axis].strides);
    };
    add(p.kept, 0, outer);
    add(p.reduced, 0, p.reduced.rank());
    add(p.kept, outer, p.kept.rank());
  }
};

/// A unit of work is a tile of results: some of a group, or several groups of one. With few units,
/// the terms are split too. One that `rescues` sums shrunk values, and replaces only those results
/// that are not finite.
template <class R>
class Reducer {
 public:
  Reducer(Context& context, const FormulaProblem& p, bool rescues)
      : context_(context),
        p_(p),
        rescues_(rescues),
        results_(p.kept.size()),
        terms_(p.reduced.size()),
        order_(p),
        block_(p.formula.step_count == 0   ? 2048
               : p.formula.step_count <= 4 ? 1024
                                           : 512),
        tile_(along() ? std::clamp<Index>(8192 / terms_, 1, max_totals / 8)
                      : std::min(order_.width, max_totals)),
        tiles_(ceil_div(along() ? results_ : order_.width, tile_)) {
    for (int i = 0; i < p.formula.outputs; ++i)
      aim_operand<R>(outputs_[i], context, p.formula, p.operands, p.kept, p.formula.inputs + i);
  }

  /// Returns false if a sum may have overflowed.
  bool run() {
    const int threads = context_.threads_for_bytes(results_ * terms_ * Index{sizeof(R)});
    const Index units = along() ? tiles_ : results_ / order_.width * tiles_;
    splits_ = threads == 1 || units >= 4 * threads || (along() && tile_ > 1)
                  ? 1
                  : std::min(ceil_div(4 * threads, units), ceil_div(terms_, 16));
    if (splits_ > 1) {
      const Index count = p_.formula.outputs * splits_ * results_;
      partials_ = scratch<Total>(2 * count, Scope::call);
      exponents_ = reinterpret_cast<double*>(partials_ + count);
    }
    context_.pool.run(threads, threads, [&](Index thread) {
      Evaluator<R> evaluator(context_, p_, std::min(block_, results_ * terms_),
                             is_one_run() ? 1 : slots, rescues_);
      evaluator.aim(p_.operands, order_.nest);
      Totals<R> totals[max_outputs] = {{context_, p_}, {context_, p_}};
      const Share share(units * splits_, threads, thread);
      for (Index task = share.begin; task < share.end; ++task)
        reduce(evaluator, totals, task / splits_, task % splits_);
    });
    for (Index first = 0; splits_ > 1 && first < results_; first += max_totals) join(first);
    return is_finite_;
  }

 private:
  using Total = typename Totals<R>::Total;
  static constexpr int max_outputs = 2;
  static constexpr int slots = 4;

  bool along() const { return order_.width == 1; }

  /// Whether the terms of a unit of work are neighbouring iterations.
  bool is_one_run() const { return order_.width <= block_ / 4; }

  /// How far on to fetch. A formula's steps do so themselves.
  Index ahead(Index distance) const { return p_.formula.step_count == 0 ? distance : 0; }

  void reduce(Evaluator<R>& evaluator, Totals<R>* totals, Index unit, Index split) const {
    const Index group = unit / tiles_, left = unit % tiles_ * tile_;
    const Index first = group * order_.width + left;
    const Index count = std::min(tile_, (along() ? results_ : order_.width) - left);
    const Share terms = splits_ == 1 ? Share(terms_) : Share(terms_, splits_, split, 16);
    const Index begin = along() ? first * terms_ + terms.begin
                                : (group * terms_ + terms.begin) * order_.width + left;
    along()        ? fold_rows(evaluator, totals, begin, count, terms.size())
    : is_one_run() ? fold_run(evaluator, totals, begin, terms.size())
                   : fold_tile(evaluator, totals, begin, count, terms.size());
    for (int i = 0; i < p_.formula.outputs; ++i) {
      const Index at = (i * splits_ + split) * results_ + first;
      splits_ == 1 ? store(totals[i], i, first, count)
                   : totals[i].leave(partials_ + at, exponents_ + at, count);
    }
  }

  void store(Totals<R>& totals, int output, Index first, Index count) const {
    alignas(cache_line) R values[max_totals];
    if (rescues_) {
      rescue(values, totals, output, first, count);
    } else if (!totals.finish(values, count, p_.divisor)) {
      is_finite_.store(false, std::memory_order_relaxed);
    }
    outputs_[output].move(values, first, count);
  }

  QUOIN_NOINLINE void rescue(R* values, Totals<R>& totals, int output, Index first,
                             Index count) const {
    if constexpr (Real<R>) {
      const int last = p_.formula.outputs - 1;
      const double scale = !p_.sums_squares ? double{shrink<R>()} : output == last ? -1 : 1;
      R rescued[max_totals], judged[max_totals];
      totals.finish(rescued, count, p_.divisor * scale);
      read_back(values, output, first, count);
      read_back(judged, p_.sums_squares ? last : output, first, count);
      for (Index i = 0; i < count; ++i) values[i] = is_finite(judged[i]) ? values[i] : rescued[i];
    }
  }

  void read_back(R* values, int output, Index first, Index count) const {
    const auto operand = to_size(p_.formula.inputs + output);
    BufferMover mover;
    mover.set(mover_for<R>(context_, p_.operands[operand].type, false), p_.operands[operand],
              p_.kept, operand, false);
    mover.move(values, first, count);
  }

  /// A block has several whole rows, or else a part of one.
  void fold_rows(Evaluator<R>& evaluator, Totals<R>* totals, Index begin, Index count,
                 Index terms) const {
    for (int i = 0; i < p_.formula.outputs; ++i) totals[i].start_lanes(count);
    const Index most = std::max<Index>(block_ / terms_, 1);
    for (Index row = 0; row < count; row += most) {
      const Index rows = std::min(most, count - row);
      for (Index at = 0; at < terms; at += block_) {
        const Index length = std::min(block_, terms - at);
        evaluator.evaluate(begin + row * terms + at, rows * length);
        for (int i = 0; i < p_.formula.outputs; ++i)
          totals[i].add_to_lanes(row, evaluator.result(i), rows, length,
                                 ahead(evaluator.lookahead));
      }
    }
    for (int i = 0; i < p_.formula.outputs; ++i) totals[i].join_lanes(count);
  }

  /// A narrow group's totals stand several times over, so that one vector serves many terms.
  void fold_run(Evaluator<R>& evaluator, Totals<R>* totals, Index begin, Index terms) const {
    const Index count = terms * order_.width;
    Index period = order_.width;
    while (2 * period <= std::min(block_ / 4, count / (period < 32 ? 4 : 32))) period *= 2;
    for (int i = 0; i < p_.formula.outputs; ++i) totals[i].start(period);
    const Index step = block_ / (4 * period) * 4 * period;
    for (Index at = 0; at < count; at += step) {
      const Index length = std::min(step, count - at);
      evaluator.evaluate(begin + at, length);
      for (int i = 0; i < p_.formula.outputs; ++i)
        totals[i].add(evaluator.result(i), length, period, ahead(step));
    }
    for (int i = 0; i < p_.formula.outputs; ++i) totals[i].collapse(period, order_.width);
  }

  /// Several terms at a time, so that the totals are read and written less often.
  void fold_tile(Evaluator<R>& evaluator, Totals<R>* totals, Index begin, Index count,
                 Index terms) const {
    for (int i = 0; i < p_.formula.outputs; ++i) totals[i].start(count);
    for (Index term = 0; term < terms; term += slots) {
      const Index taken = std::min(terms - term, Index{slots});
      for (Index at = 0; at < count; at += block_) {
        const Index length = std::min(count - at, block_);
        const R* rows[max_outputs][slots];
        for (int slot = 0; slot < taken; ++slot) {
          evaluator.evaluate(begin + (term + slot) * order_.width + at, length, slot);
          for (int i = 0; i < p_.formula.outputs; ++i) rows[i][slot] = evaluator.result(i);
        }
        for (int i = 0; i < p_.formula.outputs; ++i)
          totals[i].add_rows(rows[i], taken, at, length,
                             ahead(term + slots < terms ? slots * order_.width : tile_));
      }
    }
  }

  void join(Index first) const {
    const Index count = std::min(max_totals, results_ - first);
    Totals<R> totals(context_, p_);
    for (int i = 0; i < p_.formula.outputs; ++i) {
      totals.start(count);
      for (Index split = 0; split < splits_; ++split) {
        const Index at = (i * splits_ + split) * results_ + first;
        totals.add_totals(partials_ + at, exponents_ + at, count);
      }
      store(totals, i, first, count);
    }
  }

  Context& context_;
  const FormulaProblem& p_;
  bool rescues_;
  mutable std::atomic<bool> is_finite_ = true;
  Index results_;
  Index terms_;
  ReductionOrder order_;
  Index block_;
  Index tile_;
  Index tiles_;  ///< Of a group, or else of all the results.
  Index splits_ = 1;
  Total* partials_ = nullptr;
  double* exponents_ = nullptr;  ///< Of a product's partial results.
  BufferMover outputs_[max_outputs];
};

template <class R>
void reduce(Context& context, const FormulaProblem& p) {
  if (!Reducer<R>(context, p, false).run()) Reducer<R>(context, p, true).run();
}

}  // namespace quoin::detail::cpu
