// Works out a formula on a block of visits at a time, so that its steps never leave the cache.
#pragma once

#include "quoin/cpu/formula/scalar.hpp"
#include "quoin/cpu/simd/sets.hpp"

namespace quoin::detail::cpu {

/// Moves one operand's elements to or from a block of type R.
template <class R>
class BlockMover {
 public:
  BlockMover() {}  // NOLINT(modernize-use-equals-default): which would clear the loop

  void set(const Origin& origin, const OperandLoop& loop, int operand, bool is_output) {
    origin_ = origin;
    loop_ = loop_of(loop, operand);
    is_output_ = is_output;
#define QUOIN_ROW(id, Block, ...) \
  if (origin.type == ElementType::id) cast_ = cast_for<Block>(is_output);
    QUOIN_FORMATS(QUOIN_ROW)
#undef QUOIN_ROW
  }

  /// Where the visits' elements already lie as a block would have them, or null.
  R* in_place(Index begin, Index count) const {
    const auto [extent, strides] = loop_.innermost();
    const bool is_block = origin_.type == element_type_of<R>() && strides[0] == 1 &&
                          count % 16 == 0 &&
                          (loop_.rank() == 1 || begin % extent + count <= extent);
    return is_block ? origin_.address<R>() + loop_.offsets(begin)[0] : nullptr;
  }

  /// Asks for the elements that lie a little after these.
  void prefetch_after(Index begin, Index count) const {
    if (loop_.rank() != 1 || loop_[0].strides[0] != 1) return;
    const char* const first = address(begin);
    for (Index at = 0; at < count * bytes_of(origin_.type); at += cache_line)
      prefetch<false>(first, 4096 + at);
  }

  QUOIN_NOINLINE void move(const Context& context, R* block, Index begin, Index count,
                           bool streams = false) const {
    const auto move_run = [&](R* values, Index pitch, Index offset, Index stride, Index length) {
      char* const elements = address(offset);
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
  using Cast = void (*)(const Context&, const CopyRun&);

  char* address(Index offset) const {
    return static_cast<char*>(origin_.memory) + (origin_.offset + offset) * bytes_of(origin_.type);
  }

  template <class To, class From>
  static void cast_truths(const Context& context, const CopyRun& run) {
    if (run.to_stride != 1 || run.from_stride != 1) return cast_run<To, From>(context, run);
    QUOIN_CPU_KERNEL(context.path, convert_truths<To, From>)
    (static_cast<To*>(run.to), static_cast<const From*>(run.from), run.count);
  }

  template <class Stored>
  static Cast cast_for(bool is_output) {
    if constexpr (OneOf<Stored, bool>) {
      return is_output ? cast_truths<std::uint8_t, R> : cast_truths<R, std::uint8_t>;
    } else if constexpr (OneOf<Wide<Stored>, R>) {
      return is_output ? cast_run<Stored, R> : cast_run<R, Stored>;
    }
    return nullptr;
  }

  Origin origin_;
  Loop<1> loop_{Loop<1>::Uncleared{}};
  bool is_output_;
  Cast cast_;
};

template <class R>
class Evaluator {
 public:
  static constexpr Index block = 256;

  /// No block will have more than `longest` visits.
  Evaluator(const Context& context, const FormulaProblem& p, const OperandLoop& visits,
            Index longest)
      : context_(context), formula_(p.formula) {
    // A vector's room lies after each block.
    R* next = scratch<R>((formula_.inputs + formula_.number_count + formula_.step_count) * pitch);
    inputs_start_ = next;
    for (int i = 0; i < formula_.inputs; ++i, next += pitch) {
      inputs_[i].set(p.operands[i], visits, i, false);
      values_[i] = next;
    }
    for (int i = 0; i < formula_.number_count; ++i, next += pitch) {
      const R number = Real<R> ? static_cast<R>(std::bit_cast<double>(formula_.numbers[i]))
                               : static_cast<R>(formula_.numbers[i]);
      BlockMover<R>::fill_block(context, values_[Formula::first_number + i] = next, number,
                                std::min(longest, Index{block}));
    }
    steps_start_ = next;
  }

  /// The last step's values go to `last`, if that is not null.
  QUOIN_NOINLINE void evaluate(Index begin, Index count, R* last = nullptr) {
    for (int i = 0; i < formula_.inputs; ++i) {
      inputs_[i].prefetch_after(begin, count);
      values_[i] = inputs_[i].in_place(begin, count);
      if (values_[i] == nullptr)
        inputs_[i].move(context_, values_[i] = inputs_start_ + i * pitch, begin, count);
    }
    for (int i = 0; i < formula_.step_count; ++i) {
      const auto [op, a, b, c] = formula_.steps[i];
      R* const to =
          last != nullptr && i + 1 == formula_.step_count ? last : steps_start_ + i * pitch;
      const BlockStep<R> step{values_[Formula::first_step + i] = to, values_[a], values_[b],
                              values_[c]};
      if constexpr (Real<R>) {
        if (QUOIN_CPU_KERNEL(context_.path, step_on_vectors<R>)(op, step, count)) continue;
      }
      step_on_scalars(op, step, count, formula_.type);
    }
  }

  R* result(int output) const { return values_[formula_.results[output]]; }

 private:
  static constexpr Index pitch = block + 16;

  const Context& context_;
  const Formula& formula_;
  BlockMover<R> inputs_[Formula::max_operands];
  R* values_[Formula::first_step + Formula::max_steps];
  R* inputs_start_;
  R* steps_start_;
};

}  // namespace quoin::detail::cpu
