// Element-wise operations and reductions on the CPU.
#pragma once

#include <numeric>

#include "quoin/cpu/formula/reduce.hpp"
#include "quoin/cpu/formula/scan.hpp"

namespace quoin::detail::cpu {

/// One thread's means of writing an element-wise formula's results, a block at a time.
class BlockWriter {
 public:
  virtual void aim(const Origin* operands, const OperandLoop& nest) = 0;
  virtual void write(Index begin, Index count, bool streams) = 0;

 protected:
  ~BlockWriter() = default;
};

template <class R>
class Mapping final : public BlockWriter {
 public:
  /// All of a block's values stay in the nearest cache.
  static Index block_for(const Formula& formula) {
    return formula.inputs + formula.step_count <= 4 && sizeof(R) == 4 ? 1024 : 512;
  }

  Mapping(const Context& context, const FormulaProblem& p)
      : context_(context),
        formula_(p.formula),
        evaluator_(context, p, std::min(p.kept.size(), block_for(p.formula))) {}

  void aim(const Origin* operands, const OperandLoop& nest) override {
    evaluator_.aim(operands, nest);
    for (int i = 0; i < formula_.outputs; ++i)
      aim_operand<R>(outputs_[i], context_, formula_, operands, nest, formula_.inputs + i);
  }

  void write(Index begin, Index count, bool streams) override {
    const bool ends_in_result =
        formula_.outputs == 1 && formula_.step_count > 0 &&
        formula_.results[0] + 1 == Formula::first_step + formula_.step_count;
    R* const direct = ends_in_result && count % 16 == 0
                          ? static_cast<R*>(outputs_[0].in_place(begin, count))
                          : nullptr;
    evaluator_.evaluate(begin, count, 0, direct, streams && Run<R>{direct, 1}.fills_lines(count));
    for (int i = 0; i < formula_.outputs && direct == nullptr; ++i)
      outputs_[i].move(evaluator_.result(i), begin, count, streams);
  }

 private:
  const Context& context_;
  const Formula& formula_;
  Evaluator<R> evaluator_;
  BufferMover outputs_[Formula::max_operands];
};

/// A formula that only chooses between elements needs no conversions, and often reads only one.
class Selection final : public BlockWriter {
 public:
  static constexpr Index block = 4096;

  static bool suits(const FormulaProblem& p) {
    const Formula& formula = p.formula;
    if (formula.step_count != 1 || formula.outputs != 1 ||
        formula.results[0] != Formula::first_step)
      return false;
    const auto [op, a, b, c, d] = formula.steps[0];
    const auto is_like_result = [&](int value) {
      return value >= Formula::first_number ||
             p.operands[value].type == p.operands[formula.inputs].type;
    };
    return op == Op::where && a < formula.inputs && p.operands[a].type == ElementType::boolean &&
           is_like_result(b) && is_like_result(c) && p.kept.size() >= 256;
  }

  template <class R>
  Selection(const Context& context, const FormulaProblem& p, Types<R> /*types*/)
      : context_(context),
        formula_(p.formula),
        bytes_(bytes_of(p.operands[formula_.inputs].type)),
        values_{formula_.steps[0].a, formula_.steps[0].b, formula_.steps[0].c, formula_.inputs},
        blocks_(scratch<char>(4 * block * bytes_)) {
    for (int i = of_then; i <= of_otherwise; ++i) {
      if (!is_number(i)) continue;
      const R number = number_of<R>(formula_, values_[i] - Formula::first_number);
      Loop<2> repeats;
      repeats.add(block, {1, 0});
      mover_for<R>(context, p.operands[formula_.inputs].type, true)
          .move(block_of(i), reinterpret_cast<const char*>(&number), repeats);
    }
  }

  void aim(const Origin* operands, const OperandLoop& nest) override {
    for (int i = of_truths; i <= of_result; ++i) {
      if (is_number(i)) continue;
      const Elements elements = transposable(i == of_truths ? 1 : bytes_);
      movers_[i].set({&context_, elements, elements, nullptr}, operands[values_[i]], nest,
                     to_size(values_[i]), i == of_result);
    }
  }

  void write(Index begin, Index count, bool streams) override {
    const auto read = [&](int i) -> void* {
      if (is_number(i)) return block_of(i);
      if (void* const elements = movers_[i].in_place(begin, count)) return elements;
      movers_[i].read(block_of(i), begin, count);
      return block_of(i);
    };
    // A mask's rows may overlap, as a triangle's do, and are then quicker to survey than to read.
    std::span<const char> surveyed = movers_[of_truths].memory_of(begin, count);
    if (std::ssize(surveyed) > count)
      surveyed = {static_cast<char*>(read(of_truths)), to_size(count)};
    void* const direct = movers_[of_result].in_place(begin, count);
    void* chosen = direct != nullptr && !streams ? direct : block_of(of_result);
    if (surveyed.size() == 1 || std::memcmp(&surveyed[0], &surveyed[1], surveyed.size() - 1) == 0) {
      chosen = read(surveyed[0] != 0 ? of_then : of_otherwise);
    } else {
      const Path path = context_.path;
      const decltype(&portable::select_words<Word<1>>) selectors[] = {
          QUOIN_CPU_KERNEL(path, select_words<Word<1>>),
          QUOIN_CPU_KERNEL(path, select_words<Word<2>>),
          QUOIN_CPU_KERNEL(path, select_words<Word<4>>),
          QUOIN_CPU_KERNEL(path, select_words<Word<8>>)};
      const void* const truths =
          surveyed.data() == block_of(of_truths) ? surveyed.data() : read(of_truths);
      for_size(selectors, bytes_)(chosen, static_cast<const std::uint8_t*>(truths), read(of_then),
                                  read(of_otherwise), count);
    }
    if (chosen != direct) movers_[of_result].move(chosen, begin, count, streams);
  }

 private:
  enum : int { of_truths, of_then, of_otherwise, of_result };

  bool is_number(int i) const { return values_[i] >= Formula::first_number; }
  char* block_of(int i) const { return blocks_ + i * block * bytes_; }

  const Context& context_;
  const Formula& formula_;
  Index bytes_;
  int values_[4];
  char* blocks_;
  BufferMover movers_[4];
};

/// Blocks of whole rows move in one box, and let a repeated row be read just once. Whole vectors
/// let operands be used where they lie.
inline Index fitted_block(const OperandLoop& nest, Index most) {
  Index rows = 1;
  for (int axis = nest.rank() - 1; axis > 0 && rows * nest[axis].extent <= most; --axis)
    rows *= nest[axis].extent;
  if (rows == 1) return most;
  for (const Index unit : {std::lcm(rows, Index{32}), std::lcm(rows, Index{16})}) {
    if (unit <= most) return most / unit * unit;
  }
  return most;
}

QUOIN_NOINLINE inline void write_share(const Context& context, const FormulaProblem& p,
                                       BlockWriter& writer, Index most, Index parts, Index part) {
  const Origin& out = p.operands[p.formula.inputs];
  const Index size = p.kept.size();
  bool streams = context.streams(size * bytes_of(out.type));
  for (int i = 0; i < p.formula.inputs; ++i)
    streams = streams && p.operands[i].memory != out.memory;
  const bool is_wide = bytes_of(out.type) >= 4;
  // Long rows are taken one at a time, and in whole vectors, so as to be used where they lie.
  const auto write_row = [&](Index at, Index end) {
    for (Index count = 0; at < end; at += count) {
      count = std::min(most, end - at);
      if (is_wide && count >= 128) count -= count % 16;
      writer.write(at, count, streams);
    }
  };
  const auto write_blocks = [&](Index at, Index end, Index block) {
    for (; at < end; at += block) writer.write(at, std::min(block, end - at), streams);
  };
  if (const int crossed = FormulaTiles::crossed_input(p); crossed < 0) {
    const Index row = p.kept.innermost().extent;
    const Index block = fitted_block(p.kept, most);
    const Share share = parts == 1 ? Share(size) : Share(size, parts, part, block);
    writer.aim(p.operands, p.kept);
    if (p.kept.rank() > 1 && row >= most && (!streams || row % 32 == 0)) {
      for (Index at = share.begin / row * row; at < share.end; at += row)
        write_row(std::max(at, share.begin), std::min(at + row, share.end));
    } else {
      write_blocks(share.begin, share.end, block);
    }
  } else {
    const FormulaTiles tiles(p, crossed);
    const Share share(tiles.count(), parts, part);
    for (Index number = share.begin; number < share.end; ++number) {
      const FormulaTiles::Tile tile = tiles.stage(context, number);
      const Index row = tile.nest.innermost().extent, end = tile.nest.size();
      writer.aim(tile.operands, tile.nest);
      if (row < 128) write_blocks(0, end, fitted_block(tile.nest, most));
      for (Index at = 0; row >= 128 && at < end; at += row) {
        if (at + 2 * row < end && row <= most) tiles.fetch_row(tile, at + 2 * row, streams);
        write_row(at, at + row);
      }
    }
  }
  if (streams) QUOIN_CPU_KERNEL(context.path, end_streaming)();
}

template <class R>
void run(Context& context, const FormulaProblem& p, Types<R> types) {
  if (p.fold == Fold::running_sum) return scan<R>(context, p);
  if (p.fold != Fold::none) return reduce<R>(context, p);
  const int threads = context.threads_for_bytes(p.kept.size() * Index{sizeof(R)} *
                                                std::max(p.formula.step_count, 1));
  context.pool.run(threads, threads, [&](Index task) {
    if (Selection::suits(p)) {
      Selection selection(context, p, types);
      return write_share(context, p, selection, Selection::block, threads, task);
    }
    Mapping<R> mapping(context, p);
    write_share(context, p, mapping, mapping.block_for(p.formula), threads, task);
  });
}

}  // namespace quoin::detail::cpu
