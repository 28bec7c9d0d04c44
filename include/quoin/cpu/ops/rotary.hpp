// rotary_embedding on the CPU: a small table of angles for a block of tokens serves all heads.
#pragma once

#include <memory>
#include <vector>

#include "quoin/cpu/simd/sets.hpp"

namespace quoin::detail::cpu {

inline Index position_at(const RotaryProblem& problem, Index offset) {
  return problem.has_positions ? load_bits<Index>(problem.positions.address<Index>() + offset)
                               : problem.first_position + offset;
}

inline void check_positions(const RotaryProblem& problem) {
  for (Index token = 0; token < problem.tokens.size(); ++token) {
    const Index position =
        position_at(problem, problem.tokens.offsets(token)[RotaryProblem::of_position]);
    if (position < 0 || position >= problem.table_rows)
      refuse("rotary_embedding", bad_position(position, problem.table_rows));
  }
}

template <class T>
class RotaryWork {
 public:
  RotaryWork(const RotaryProblem& problem, Path path, bool streams)
      : problem_(problem),
        path_(path),
        streams_(streams),
        pairs_(problem.frequencies.pairs),
        row_(round_up(problem.interleaved ? 2 * pairs_ : pairs_, per_line<R>)),
        gain_(rotary_gain(problem.frequencies.scaling)),
        rates_(problem.has_tables ? nullptr : cached_turn_rates(problem.frequencies)) {}

  /// Keeps the table within 64 KB.
  Index tokens_per_block() const { return std::max<Index>(512 * per_line<R> / row_, 1); }

  void turn(Share tokens, Share heads) const {
    R* const table = scratch<R>(2 * row_ * tokens.size());
    problem_.tokens.for_each_run(tokens.begin, tokens.end, [&](Offsets at, Index count) {
      const Offsets steps = problem_.tokens.innermost().strides;
      for (Index token = 0; token < count; ++token) {
        Offsets own = at;
        for (std::size_t i = 0; i < own.size(); ++i) own[i] += token * steps[i];
        fill_row(table + 2 * row_ * token, own);
      }
      turn_run(at, count, heads, table);
    });
    if (streams_) QUOIN_CPU_KERNEL(path_, end_streaming)();
  }

 private:
  using R = Wide<T>;
  using Offsets = Loop<5>::Offsets;

  /// A row of cosines, followed by a row of sines.
  void fill_row(R* cos, const Offsets& at) const {
    R* const sin = cos + row_;
    const Index position = position_at(problem_, at[RotaryProblem::of_position]);
    if (problem_.has_tables) {
      const auto read = [&](R* to, const Matrix& table, Index offset) {
        if (problem_.has_positions) offset = position * table.row_stride;
        if (table.origin.type == problem_.x.type) {
          QUOIN_CPU_KERNEL(path_, copy_grid<R, T>)
          (to, 0, {table.origin.address<T>() + offset, 0, table.column_stride}, 1, pairs_);
        } else {
          QUOIN_CPU_KERNEL(path_, copy_grid<R, R>)
          (to, 0, {table.origin.address<R>() + offset, 0, table.column_stride}, 1, pairs_);
        }
      };
      read(cos, problem_.cos, at[RotaryProblem::of_cos]);
      read(sin, problem_.sin, at[RotaryProblem::of_sin]);
    } else {
      QUOIN_CPU_KERNEL(path_, fill_angles<R>)(cos, sin, rates_->data(), pairs_, position, gain_);
    }
    for (Index i = pairs_ - 1; problem_.interleaved && i >= 0; --i) {
      const R sine = sin[i];
      cos[2 * i] = cos[2 * i + 1] = cos[i];
      sin[2 * i] = -sine;
      sin[2 * i + 1] = sine;
    }
  }

  /// Runs along the tokens or along the heads, whichever lie closer together.
  void turn_run(const Offsets& at, Index tokens, Share heads, const R* table) const {
    const Offsets token_steps = problem_.tokens.innermost().strides;
    const Loop<2>::Offsets head_steps = problem_.heads.innermost().strides;
    const auto turn_heads = [&](Index token, Loop<2>::Offsets head, Loop<2>::Offsets steps,
                                Index table_stride, Index count) {
      T* const out = problem_.out.address<T>() + at[0] + token * token_steps[0] + head[0];
      const T* const x = problem_.x.address<T>() + at[1] + token * token_steps[1] + head[1];
      const R* const cos = table + 2 * row_ * token;
      QUOIN_CPU_KERNEL(path_, turn_heads<T>)
      ({{out, steps[0], problem_.out_stride},
        {x, steps[1], problem_.x_stride},
        cos,
        cos + row_,
        table_stride,
        count,
        pairs_,
        problem_.head_size,
        problem_.interleaved,
        streams_});
    };
    if (problem_.heads.rank() == 0 ||
        (tokens > 1 && magnitude(token_steps[1]) < magnitude(head_steps[1]))) {
      for (Index head = heads.begin; head < heads.end; ++head) {
        turn_heads(0, problem_.heads.offsets(head), {token_steps[0], token_steps[1]}, 2 * row_,
                   tokens);
      }
      return;
    }
    problem_.heads.for_each_run(heads.begin, heads.end, [&](Loop<2>::Offsets head, Index count) {
      for (Index token = 0; token < tokens; ++token) turn_heads(token, head, head_steps, 0, count);
    });
  }

  const RotaryProblem& problem_;
  Path path_;
  bool streams_;
  Index pairs_;
  Index row_;
  double gain_;
  std::shared_ptr<const std::vector<std::uint64_t>> rates_;
};

template <class T>
void run(Context& context, const RotaryProblem& problem, Types<T> /*types*/) {
  if (problem.has_tables && problem.has_positions) check_positions(problem);
  const Index tokens = problem.tokens.size();
  const Index heads = problem.heads.size();
  const Index bytes = tokens * heads * problem.head_size * Index{sizeof(T)};
  const bool in_place = problem.out.address<T>() == problem.x.address<T>();
  const RotaryWork<T> work(problem, context.path, !in_place && context.streams(bytes));
  const int threads = context.threads_for_bytes(bytes);
  const Index wanted = threads == 1 ? 1 : Index{4} * threads;
  const Index blocks =
      std::min(std::max(ceil_div(tokens, work.tokens_per_block()), Index{threads}), tokens);
  const Index head_parts = std::min(ceil_div(wanted, blocks), heads);
  context.pool.run(threads, blocks * head_parts, [&](Index task) {
    work.turn({tokens, blocks, task % blocks}, {heads, head_parts, task / blocks});
  });
}

}  // namespace quoin::detail::cpu
