// Reduces a formula's values on the CPU.
#pragma once

#include "quoin/cpu/formula/evaluator.hpp"

namespace quoin::detail::cpu {

/// Running totals, side by side.
template <class R>
class Totals {
 public:
  using Total = std::conditional_t<Real<R>, double, Index>;
  static constexpr Index capacity = 2048;

  void start(const FormulaProblem& p, Index count) {
    fold_ = p.fold;
    type_ = p.formula.type;
    const Total lowest = Real<R> ? static_cast<Total>(-infinite<float>()) : 0;
    const bool is_extreme = fold_ == Fold::largest || fold_ == Fold::smallest;
    Total identity = !is_extreme              ? fold_ == Fold::product
                     : fold_ == Fold::largest ? lowest
                                              : -lowest;
    if constexpr (!Real<R>) {
      const Index least = format_of(type_).kind == Kind::integer ? -max_index - 1 : 0;
      if (is_extreme) identity = fold_ == Fold::largest ? least : ~least;
    }
    std::fill_n(totals_, count, identity);
    if constexpr (Real<R>) std::fill_n(errors_, count, 0);
  }

  /// Each row has a value for each of `count` totals, from `first` on.
  template <class Value>
  QUOIN_NOINLINE void add_rows(const Context& context, const Value* const* rows, Index row_count,
                               Index first, Index count, Index ahead = 0) {
    Index done = 0;
    if constexpr (Real<R>)
      done = QUOIN_CPU_KERNEL(context.path, fold_vectors<Value>)(
          fold_, totals_ + first, errors_ + first, rows, row_count, count, ahead);
    for (Index r = 0; r < row_count && done < count; ++r) {
      for (Index i = done; i < count; ++i) add_one(first + i, rows[r][i]);
    }
  }

  /// The value at i joins the total at i % period.
  template <class Value>
  void add(const Context& context, const Value* values, Index count, Index period,
           Index ahead = 0) {
    const Value* rows[8];
    Index at = 0;
    while (at + period <= count) {
      Index taken = 0;
      for (; taken < 8 && at + period <= count; at += period) rows[taken++] = values + at;
      add_rows(context, rows, taken, 0, period, ahead);
    }
    rows[0] = values + at;
    if (at < count) add_rows(context, rows, 1, 0, count - at);
  }

  /// Folds the totals before `count`, which is `width` times a power of two, into the first
  /// `width`.
  void collapse(const Context& context, Index count, Index width) {
    for (count /= 2; count >= width; count /= 2) {
      for (Index i = count; OneOf<R, double> && i < 2 * count; ++i) totals_[i] = at(i);
      add(context, totals_ + count, count, count);
    }
  }

  Total at(Index i) const {
    if constexpr (OneOf<R, double>)
      return is_finite(totals_[i]) ? totals_[i] + errors_[i] : totals_[i];
    return totals_[i];
  }

 private:
  void add_one(Index i, Total term) {
    Total& total = totals_[i];
    if constexpr (Real<R>) {
      if (fold_ == Fold::sum)
        return OneOf<R, double> ? add_compensated(total, errors_[i], term) : void(total += term);
      if (fold_ == Fold::product) return void(total *= term);
      if (is_nan(term) || (fold_ == Fold::largest ? total < term : term < total)) total = term;
    } else {
      constexpr auto bits = IntegerType::bits;
      if (fold_ == Fold::sum) return void(total = static_cast<Index>(bits(total) + bits(term)));
      if (fold_ == Fold::product) return void(total = static_cast<Index>(bits(total) * bits(term)));
      if (IntegerType(type_).less(total, term) == (fold_ == Fold::largest)) total = term;
    }
  }

  Fold fold_;
  ElementType type_;
  alignas(cache_line) Total totals_[capacity];
  alignas(cache_line) double errors_[capacity];
};

/// A unit of work is one result if its terms are walked along, or else a tile of results. With few
/// units, the terms are split too.
template <class R>
class Reducer {
 public:
  Reducer(Context& context, const FormulaProblem& p)
      : context_(context),
        p_(p),
        results_(p.kept.size()),
        terms_(p.reduced.size()),
        along_(p.walks_along() && (terms_ > 64 || results_ == 1)),
        visits_(p.all_visits(along_)),
        tile_(along_ ? 1 : std::min(results_, Index{Totals<R>::capacity})) {
    for (int i = 0; i < p.formula.outputs; ++i)
      outputs_[i].set(p.operands[p.formula.inputs + i], p.kept, p.formula.inputs + i, true);
  }

  void run() {
    const int threads = context_.threads_for_bytes(results_ * terms_ * Index{sizeof(R)});
    const Index units = ceil_div(results_, tile_);
    splits_ = threads == 1 || units >= 4 * threads
                  ? 1
                  : std::min(ceil_div(4 * threads, units), ceil_div(terms_, 16));
    if (splits_ > 1)
      partials_ = scratch<Total>(p_.formula.outputs * splits_ * results_, Scope::call);
    context_.pool.run(threads, threads, [&](Index thread) {
      Evaluator<R> evaluator(context_, p_, visits_, results_ * terms_, is_one_run() ? 1 : turns);
      Totals<R> totals[max_outputs];
      const Share share(units * splits_, threads, thread);
      for (Index task = share.begin; task < share.end; ++task)
        splits_ == 1 ? reduce(evaluator, totals, task * tile_, 0)
                     : reduce(evaluator, totals, task / splits_ * tile_, task % splits_);
    });
    for (Index first = 0; splits_ > 1 && first < results_; first += tile_) join(first);
  }

 private:
  using Total = typename Totals<R>::Total;
  static constexpr Index block = Evaluator<R>::block;
  static constexpr int max_outputs = 2;
  static constexpr int turns = 4;

  /// Whether the terms of a unit of work are neighbouring visits.
  bool is_one_run() const { return along_ || results_ <= block / 2; }

  void reduce(Evaluator<R>& evaluator, Totals<R>* totals, Index first, Index split) const {
    const Index width = std::min(tile_, results_ - first);
    const Share terms = splits_ == 1 ? Share(terms_) : Share(terms_, splits_, split, 16);
    // A narrow tile's totals stand several times over, so that one block serves many terms.
    Index period = width;
    while (is_one_run() && (period < 64 || period % 16 != 0) &&
           2 * period <= std::min(Index{block}, terms.size() * width / 2))
      period *= 2;
    for (int i = 0; i < p_.formula.outputs; ++i) totals[i].start(p_, period);
    if (is_one_run()) {
      const Index begin = along_ ? first * terms_ + terms.begin : terms.begin * width;
      fold_run(evaluator, totals, begin, terms.size() * width, period);
    } else {
      fold_tile(evaluator, totals, first, width, terms);
    }
    for (int i = 0; i < p_.formula.outputs; ++i) {
      totals[i].collapse(context_, period, width);
      if (splits_ == 1) store(i, totals[i], first, width);
      for (Index j = 0; splits_ > 1 && j < width; ++j)
        partials_[(i * splits_ + split) * results_ + first + j] = totals[i].at(j);
    }
  }

  void fold_run(Evaluator<R>& evaluator, Totals<R>* totals, Index begin, Index count,
                Index period) const {
    const Index step = block / period * period;
    for (Index at = 0; at < count; at += step) {
      const Index length = std::min(step, count - at);
      evaluator.evaluate(begin + at, length);
      for (int i = 0; i < p_.formula.outputs; ++i)
        totals[i].add(context_, evaluator.result(i), length, period,
                      p_.formula.step_count == 0 ? evaluator.lookahead : 0);
    }
  }

  /// Several terms at a time, so that the totals are read and written less often.
  void fold_tile(Evaluator<R>& evaluator, Totals<R>* totals, Index first, Index width,
                 Share terms) const {
    for (Index term = terms.begin; term < terms.end; term += turns) {
      const Index taken = std::min(terms.end - term, Index{turns});
      for (Index at = 0; at < width; at += block) {
        const Index length = std::min(width - at, Index{block});
        const R* rows[max_outputs][turns];
        for (int turn = 0; turn < taken; ++turn) {
          evaluator.evaluate((term + turn) * results_ + first + at, length, turn);
          for (int i = 0; i < p_.formula.outputs; ++i) rows[i][turn] = evaluator.result(i);
        }
        for (int i = 0; i < p_.formula.outputs; ++i)
          totals[i].add_rows(context_, rows[i], taken, at, length,
                             p_.formula.step_count == 0 ? turns * results_ : 0);
      }
    }
  }

  void join(Index first) const {
    const Index width = std::min(tile_, results_ - first);
    Totals<R> totals;
    for (int i = 0; i < p_.formula.outputs; ++i) {
      totals.start(p_, width);
      for (Index split = 0; split < splits_; ++split)
        totals.add(context_, partials_ + (i * splits_ + split) * results_ + first, width, width);
      store(i, totals, first, width);
    }
  }

  void store(int output, const Totals<R>& totals, Index first, Index width) const {
    R values[Totals<R>::capacity];
    for (Index i = 0; i < width; ++i)
      values[i] = static_cast<R>(p_.divisor == 1 ? totals.at(i)
                                                 : totals.at(i) / static_cast<Total>(p_.divisor));
    outputs_[output].move(context_, values, first, width);
  }

  Context& context_;
  const FormulaProblem& p_;
  Index results_;
  Index terms_;
  bool along_;
  OperandLoop visits_;
  Index tile_;
  Index splits_ = 1;
  Total* partials_ = nullptr;
  BlockMover<R> outputs_[max_outputs];
};

}  // namespace quoin::detail::cpu
