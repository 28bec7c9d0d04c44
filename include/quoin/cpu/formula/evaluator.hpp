// Works out a formula on a block of visits at a time, so that its steps never leave the cache.
#pragma once

#include "quoin/cpu/formula/scalar.hpp"
#include "quoin/cpu/ops/runs.hpp"

namespace quoin::detail::cpu {

/// Moves one operand's elements to or from a block of type R.
template <class R>
class BlockMover {
 public:
  BlockMover() {}  // NOLINT(modernize-use-equals-default): which would clear the loop

  void set(const Origin& origin, const OperandLoop& loop, int operand, bool is_output) {
    origin_ = origin;
    loop_.clear();
    add_operand_axes(loop_, loop, operand);
    is_output_ = is_output;
    held_count_ = held_phase_ = 0;
#define QUOIN_ROW(id, Block, ...) \
  if (origin.type == ElementType::id) cast_ = cast_for<Block>(is_output);
    QUOIN_FORMATS(QUOIN_ROW)
#undef QUOIN_ROW
  }

  /// Where the visits' elements already lie as a block would have them, or null.
  R* in_place(Index begin, Index count) const {
    const auto [extent, strides] = loop_.innermost();
    if (origin_.type != element_type_of<R>() || strides[0] != 1 || count % 16 != 0) return nullptr;
    if (is_one_run()) return origin_.address<R>() + begin;
    return begin % extent + count <= extent ? origin_.address<R>() + loop_.offsets(begin)[0]
                                            : nullptr;
  }

  bool is_one_run() const { return loop_.rank() == 1; }

  /// Returns `block`, which is left as it is if the last call filled it with the same elements. So
  /// it is with a short row that is repeated, when blocks are whole rows.
  R* read(const Context& context, R* block, Index begin, Index count, int turn) {
    const bool repeats =
        turn == 0 && loop_.rank() > 0 && loop_.rank() <= 2 && loop_[0].strides[0] == 0;
    const Index phase = !repeats ? -1 : loop_.rank() == 1 ? 0 : begin % loop_[1].extent;
    if (repeats && phase == held_phase_ && count <= held_count_) return block;
    move(context, block, begin, count);
    if (repeats) {
      held_phase_ = phase;
      held_count_ = count;
    }
    return block;
  }

  QUOIN_NOINLINE void move(const Context& context, R* block, Index begin, Index count,
                           bool streams = false) const {
    const auto move_run = [&](R* values, Index pitch, Index offset, Index stride, Index length) {
      char* const elements = address_of(origin_, offset);
      if (is_output_) return cast_(context, {elements, stride, values, pitch, length, streams});
      const bool repeats = stride == 0 && pitch == 1;
      cast_(context, {values, pitch, elements, stride, repeats ? 1 : length, false});
      if (repeats) fill_block(context, values, *values, length);
    };
    const auto [extent, strides] = loop_.innermost();
    if (loop_.rank() <= 1) return move_run(block, 1, begin * strides[0], strides[0], count);
    const auto [rows_in_all, row_strides] = loop_[loop_.rank() - 2];
    for (Index done = 0; done < count;) {
      const Index offset = loop_.offsets(begin + done)[0];
      const Index column = (begin + done) % extent;
      const Index rows = column > 0 ? 0
                                    : std::min((count - done) / extent,
                                               rows_in_all - (begin + done) / extent % rows_in_all);
      if (rows == 0)
        move_run(block + done, 1, offset, strides[0], std::min(extent - column, count - done));
      // Many short rows move faster by columns.
      for (Index i = 0; i < std::min(rows, extent); ++i) {
        rows > extent
            ? move_run(block + done + i, extent, offset + i * strides[0], row_strides[0], rows)
            : move_run(block + done + i * extent, 1, offset + i * row_strides[0], strides[0],
                       extent);
      }
      done += rows == 0 ? extent - column : rows * extent;
    }
  }

  /// May write up to a vector past the end.
  static void fill_block(const Context& context, R* block, R value, Index count) {
    if constexpr (Real<R>)
      return QUOIN_CPU_KERNEL(context.path, fill_vectors<R>)(block, value, count);
    std::fill_n(block, count, value);
  }

 private:
  template <class To, class From>
  static void cast_truths(const Context& context, const CopyRun& run) {
    if (run.to_stride != 1 || run.from_stride != 1) return cast_run<To, From>(context, run);
    QUOIN_CPU_KERNEL(context.path, convert_truths<To, From>)
    (static_cast<To*>(run.to), static_cast<const From*>(run.from), run.count);
  }

  template <class Stored>
  static Convert cast_for(bool is_output) {
    if constexpr (OneOf<Stored, bool>) {
      return is_output ? cast_truths<std::uint8_t, R> : cast_truths<R, std::uint8_t>;
    } else if constexpr (OneOf<Wide<Stored>, R>) {
      return is_output ? convert_spaced<Stored, R> : convert_spaced<R, Stored>;
    }
    return nullptr;
  }

  Origin origin_;
  Loop<1> loop_{Loop<1>::Uncleared{}};
  bool is_output_;
  Convert cast_;
  Index held_phase_;
  Index held_count_;
};

template <class R>
class Evaluator {
 public:
  static constexpr Index block = 512;
  /// How far on a contiguous input is fetched, in elements.
  static constexpr Index lookahead = 4096 / sizeof(R);

  /// No block will have more than `longest` visits. The results of so many `turns` can be held at
  /// once.
  Evaluator(const Context& context, const FormulaProblem& p, const OperandLoop& visits,
            Index longest, int turns = 1)
      : context_(context),
        formula_(p.formula),
        turn_size_((formula_.inputs + formula_.step_count) * pitch) {
    R* next = scratch<R>(formula_.number_count * pitch + turns * turn_size_);
    aim(p.operands, visits);
    for (int i = 0; i < formula_.number_count; ++i, next += pitch) {
      const R number = Real<R> ? static_cast<R>(std::bit_cast<double>(formula_.numbers[i]))
                               : static_cast<R>(formula_.numbers[i]);
      BlockMover<R>::fill_block(context, values_[Formula::first_number + i] = next, number,
                                std::min(longest, Index{block}));
    }
    // A step loads the operands that it does not use from the first value.
    values_[0] = blocks_ = next;
  }

  void aim(const Origin* inputs, const OperandLoop& visits) {
    for (int i = 0; i < formula_.inputs; ++i) inputs_[i].set(inputs[i], visits, i, false);
  }

  /// The last step's values go to `last`, if that is not null.
  QUOIN_NOINLINE void evaluate(Index begin, Index count, int turn = 0, R* last = nullptr,
                               bool streams = false) {
    R* next = blocks_ + turn * turn_size_;
    // Each step fetches the next block of one input, since all at once would stall the processor.
    const R* ahead[Formula::max_operands];
    int waiting = 0;
    for (int i = 0; i < formula_.inputs; ++i, next += pitch) {
      values_[i] = inputs_[i].in_place(begin, count);
      if (values_[i] == nullptr) {
        values_[i] = inputs_[i].read(context_, next, begin, count, turn);
      } else if (inputs_[i].is_one_run()) {
        ahead[waiting++] = values_[i];
      }
    }
    for (int i = 0; i < formula_.step_count; ++i, next += pitch) {
      const auto [op, a, b, c] = formula_.steps[i];
      const bool is_last = last != nullptr && i + 1 == formula_.step_count;
      const BlockStep<R> step{values_[Formula::first_step + i] = is_last ? last : next,
                              values_[a],
                              values_[b],
                              values_[c],
                              waiting > 0 ? beyond(ahead[--waiting], lookahead) : values_[a],
                              is_last && streams};
      if constexpr (Real<R>) {
        if (QUOIN_CPU_KERNEL(context_.path, step_on_vectors<R>)(op, step, count)) continue;
      }
      step_on_scalars(op, step, count, formula_.type);
    }
  }

  R* result(int output) const { return values_[formula_.results[output]]; }

 private:
  static constexpr Index pitch = block + 16;  // a vector's room lies after each block

  const Context& context_;
  const Formula& formula_;
  Index turn_size_;
  BlockMover<R> inputs_[Formula::max_operands];
  R* values_[Formula::first_step + Formula::max_steps];
  R* blocks_;
};

}  // namespace quoin::detail::cpu
