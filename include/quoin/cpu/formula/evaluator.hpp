// Works out a formula on a block of iterations at a time, so that its steps never leave the cache.
#pragma once

#include "quoin/cpu/formula/scalar.hpp"
#include "quoin/cpu/formula/tiles.hpp"
#include "quoin/cpu/ops/buffer_mover.hpp"

namespace quoin::detail::cpu {

template <class To, class From>
void cast_truths(const Context& context, const CopyRun& run) {
  QUOIN_CPU_KERNEL(context.path, convert_truths<To, From>)
  (static_cast<To*>(run.to), static_cast<const From*>(run.from), run.count);
}

template <class R, class Stored>
constexpr Convert cast_for(bool is_output) {
  if constexpr (OneOf<Stored, bool>) {
    return is_output ? cast_truths<std::uint8_t, R> : cast_truths<R, std::uint8_t>;
  } else if constexpr (OneOf<Wide<Stored>, R> && !OneOf<Stored, R>) {
    return is_output ? cast_run<Stored, R> : cast_run<R, Stored>;
  }
  return nullptr;
}

/// Between an operand's elements and values of type R.
template <class R>
QUOIN_NOINLINE Mover mover_for(const Context& context, ElementType type, bool is_output) {
  Convert cast = nullptr;
#define QUOIN_ROW(id, Block, ...) \
  if (type == ElementType::id) cast = cast_for<R, Block>(is_output);
  QUOIN_FORMATS(QUOIN_ROW)
#undef QUOIN_ROW
  const Elements stored = transposable(bytes_of(type)), values = transposable(sizeof(R));
  return {&context, is_output ? stored : values, is_output ? values : stored, cast};
}

template <class R>
void aim_operand(BufferMover& mover, const Context& context, const Formula& formula,
                 const Origin* operands, const OperandLoop& nest, int operand) {
  const bool is_output = operand >= formula.inputs;
  mover.set(mover_for<R>(context, operands[operand].type, is_output), operands[operand], nest,
            to_size(operand), is_output);
}

/// May write up to a vector past the end.
template <class R>
void fill_block(const Context& context, R* block, R value, Index count) {
  if constexpr (Real<R>)
    return QUOIN_CPU_KERNEL(context.path, fill_vectors<R>)(block, value, count);
  std::fill_n(block, count, value);
}

template <class R>
R number_of(const Formula& formula, int which) {
  const std::int64_t bits = formula.numbers[which];
  return Real<R> ? static_cast<R>(std::bit_cast<double>(bits)) : static_cast<R>(bits);
}

template <class R>
class Evaluator {
 public:
  /// How far on a contiguous input is fetched, in elements.
  static constexpr Index lookahead = 4096 / sizeof(R);

  /// No block will have more than `longest` iterations. Each of the `slots` holds the results of
  /// one block. If it `shrinks`, they are those for a sum that has overflowed.
  Evaluator(const Context& context, const FormulaProblem& p, Index longest, int slots = 1,
            bool shrinks = false)
      : context_(context),
        formula_(p.formula),
        shrunk_results_(shrinks && !p.sums_squares ? formula_.outputs : 0),
        skips_unit_(p.sums_squares && !shrinks),
        pitch_(round_up(longest, 16) + 16),  // a vector's room lies after each block
        slot_size_((formula_.inputs + formula_.step_count + shrunk_results_) * pitch_) {
    R* next = scratch<R>(formula_.number_count * pitch_ + slots * slot_size_);
    for (int i = 0; i < formula_.number_count; ++i, next += pitch_) {
      const bool is_shrunk = i == 0 && shrinks && p.sums_squares;
      fill_block(context, values_[Formula::first_number + i] = next,
                 is_shrunk ? shrink<R>() : number_of<R>(formula_, i), longest);
    }
    // A step loads the operands that it does not use from the first value.
    values_[0] = blocks_ = next;
  }

  void aim(const Origin* inputs, const OperandLoop& nest) {
    for (int i = 0; i < formula_.inputs; ++i)
      aim_operand<R>(inputs_[i], context_, formula_, inputs, nest, i);
  }

  /// The last step's values go to `last`, if that is not null.
  QUOIN_NOINLINE void evaluate(Index begin, Index count, int slot = 0, R* last = nullptr,
                               bool streams = false) {
    R* next = blocks_ + slot * slot_size_;
    // Each step fetches the next block of one input, since all at once would stall the processor.
    const R* ahead[Formula::max_operands];
    int waiting = 0;
    const bool stays_inside = count % 16 == 0 || formula_.step_count == 0;
    for (int i = 0; i < formula_.inputs; ++i, next += pitch_) {
      values_[i] = stays_inside ? static_cast<R*>(inputs_[i].in_place(begin, count)) : nullptr;
      if (values_[i] == nullptr) {
        slot == 0 ? inputs_[i].read(next, begin, count, spread)
                  : inputs_[i].move(next, begin, count);
        values_[i] = next;
      } else if (inputs_[i].is_one_run()) {
        ahead[waiting++] = beyond(values_[i], lookahead);
      }
    }
    for (int i = 0; i < formula_.step_count; ++i, next += pitch_) {
      const auto [op, a, b, c, d] = formula_.steps[i];
      if (skips_unit_ && op == Op::multiply && b == Formula::first_number) {
        values_[Formula::first_step + i] = values_[a];
        continue;
      }
      const bool is_last = last != nullptr && i + 1 == formula_.step_count;
      const BlockStep<R> step{values_[Formula::first_step + i] = is_last ? last : next,
                              values_[a],
                              values_[b],
                              values_[c],
                              values_[d],
                              waiting > 0 ? ahead[--waiting] : values_[a],
                              is_last && streams};
      if constexpr (Real<R>) {
        if (QUOIN_CPU_KERNEL(context_.path, step_on_vectors<R>)(op, step, count)) continue;
      }
      step_on_scalars(op, step, count, formula_.type);
    }
    shrunk_ = next;
    for (int i = 0; i < shrunk_results_; ++i, next += pitch_) {
      const R* const plain = values_[formula_.results[i]];
      for (Index j = 0; j < count; ++j) next[j] = plain[j] * shrink<R>();
    }
  }

  R* result(int output) const {
    return output < shrunk_results_ ? shrunk_ + output * pitch_ : values_[formula_.results[output]];
  }

 private:
  static void spread(const Context& context, void* block, Index count) {
    fill_block(context, static_cast<R*>(block), *static_cast<R*>(block), count);
  }

  const Context& context_;
  const Formula& formula_;
  int shrunk_results_;
  bool skips_unit_;
  Index pitch_;
  Index slot_size_;
  BufferMover inputs_[Formula::max_operands];
  R* values_[Formula::first_step + Formula::max_steps];
  R* blocks_;
  R* shrunk_ = nullptr;
};

}  // namespace quoin::detail::cpu
