// Lets an operation work on dense buffers, however its operands lie.
#pragma once

#include "quoin/cpu/ops/moves.hpp"

namespace quoin::detail::cpu {

/// Moves an operand's elements to or from a buffer that has them in the order of their iterations.
class BufferMover {
 public:
  BufferMover() {}  // NOLINT(modernize-use-equals-default): which would clear the loop

  template <std::size_t Operands>
  void set(const Mover& mover, const Origin& origin, const Loop<Operands>& loop,
           std::size_t operand, bool is_output) {
    mover_ = mover;
    first_ = address_of(origin, 0);
    bytes_ = bytes_of(origin.type);
    is_output_ = is_output;
    held_count_ = held_offset_ = held_row_ = 0;
    loop_.clear();
    for (int axis = 0; axis < loop.rank(); ++axis)
      loop_.add(loop[axis].extent, {loop[axis].strides[operand]});
  }

  bool is_one_run() const { return loop_.rank() == 1; }

  /// Where the iterations' elements already lie as a buffer would have them, or null.
  void* in_place(Index begin, Index count) const {
    const auto [extent, strides] = loop_.innermost();
    if (mover_.convert != nullptr || strides[0] != 1 || count > extent) return nullptr;
    if (is_one_run()) return first_ + begin * bytes_;
    return begin % extent + count <= extent ? first_ + loop_.offsets(begin)[0] * bytes_ : nullptr;
  }

  /// Fills a buffer with its first value.
  using Spread = void (*)(const Context&, void* buffer, Index count);

  /// Leaves the buffer as it is if the last call filled it with the same elements, as happens with
  /// a repeated element, or with a repeated row when blocks are whole rows.
  void read(void* buffer, Index begin, Index count, Spread spread = nullptr) {
    const int last = loop_.rank() - 1;
    const int axis = last > 0 && loop_[last].strides[0] != 0 ? last - 1 : last;
    if (axis < 0 || loop_[axis].strides[0] != 0) return move(buffer, begin, count);
    const Index span = loop_[axis].extent * (axis < last ? loop_[last].extent : 1);
    const Index offset = loop_.offsets(begin)[0];
    const Index row = axis < last ? begin % loop_[last].extent : 0;
    const bool stays = begin % span + count <= span;
    if (stays && offset == held_offset_ && row == held_row_ && count <= held_count_) return;
    const bool is_one_value = stays && axis == last && spread != nullptr;
    move(buffer, begin, is_one_value ? 1 : count);
    if (is_one_value) spread(*mover_.context, buffer, count);
    held_offset_ = offset;
    held_row_ = row;
    held_count_ = stays ? count : 0;
  }

  QUOIN_NOINLINE void move(void* buffer, Index begin, Index count, bool streams = false) const {
    const Index extent = loop_.innermost().extent;
    if (loop_.innermost().strides[0] != 1 || (!is_one_run() && extent < 128))
      return move(buffer, begin, count, {.count = 1}, streams);
    char* values = static_cast<char*>(buffer);
    for (Index column = is_one_run() ? 0 : begin % extent; count > 0; column = 0) {
      const Index length = std::min(count, extent - column);
      char* const elements = first_ + (is_one_run() ? begin : loop_.offsets(begin)[0]) * bytes_;
      if (is_output_) {
        mover_.move_run(elements, values, length, streams);
      } else if (mover_.convert != nullptr) {
        mover_.move_run(values, elements, length, false);
      } else {
        QUOIN_CPU_KERNEL(mover_.context->path, copy_bytes)
        (values, elements, length * bytes_, false);
      }
      values += length * buffered_bytes();
      begin += length;
      count -= length;
    }
  }

  /// The memory from the first of the iterations' elements to the last, or more.
  std::span<const char> memory_of(Index begin, Index count) const {
    Index low = max_index, high = -max_index;
    for_each_box(
        loop_, begin, begin + count, [&](Loop<1>::Offsets at, Loop<1>& box, Index /*done*/) {
          Index ends[2] = {at[0], at[0]};
          for (int axis = 0; axis < box.rank(); ++axis)
            ends[box[axis].strides[0] > 0] += (box[axis].extent - 1) * box[axis].strides[0];
          low = std::min(low, ends[0]);
          high = std::max(high, ends[1]);
        });
    return {first_ + low * bytes_, to_size((high - low + 1) * bytes_)};
  }

  /// Steps along an axis that the loop lacks, to be taken at each iteration.
  struct Steps {
    Index first = 0;
    Index count = 0;
    Index stride = 0;
    Index buffer_stride = 0;
    Index iteration_stride = 1;  ///< In the buffer.
  };

  QUOIN_NOINLINE void move(void* buffer, Index begin, Index count, const Steps& steps,
                           bool streams = false) const {
    const auto paired = [&](Index own, Index buffered) {
      return is_output_ ? Loop<2>::Offsets{own, buffered} : Loop<2>::Offsets{buffered, own};
    };
    const bool steps_are_inner = steps.buffer_stride < steps.iteration_stride;
    for_each_box(loop_, begin, begin + count, [&](Loop<1>::Offsets at, Loop<1>& own, Index done) {
      Loop<2> box{Loop<2>::Uncleared{}};
      if (!steps_are_inner) box.add(steps.count, paired(steps.stride, steps.buffer_stride));
      for (int axis = 0; axis < own.rank(); ++axis) {
        Index spacing = steps.iteration_stride;
        for (int inner = axis + 1; inner < own.rank(); ++inner) spacing *= own[inner].extent;
        box.add(own[axis].extent, paired(own[axis].strides[0], spacing));
      }
      if (steps_are_inner) box.add(steps.count, paired(steps.stride, steps.buffer_stride));
      char* const elements = first_ + (at[0] + steps.first * steps.stride) * bytes_;
      char* const values =
          static_cast<char*>(buffer) + done * steps.iteration_stride * buffered_bytes();
      is_output_ ? mover_.move(elements, values, box, streams) : mover_.move(values, elements, box);
    });
  }

 private:
  Index buffered_bytes() const { return is_output_ ? mover_.source.bytes : mover_.target.bytes; }

  Mover mover_;
  char* first_;
  Index bytes_;
  bool is_output_;
  Loop<1> loop_{Loop<1>::Uncleared{}};
  Index held_offset_;
  Index held_row_;
  Index held_count_;
};

}  // namespace quoin::detail::cpu
