// l2norm and l2_normalize on the CPU.
#pragma once

#include <vector>

#include "quoin/cpu/rows/tiled.hpp"

namespace quoin::detail::cpu {

/// Cuts a problem into units: one norm each where the reduced elements lie nearest each other,
/// else a tile of neighbouring norms that are summed together.
template <class T>
class NormWork {
 public:
  NormWork(const NormProblem& problem, const Context& context)
      : problem_(problem), path_(context.path), outer_(problem.kept) {
    const Loop<2>::Axis inner = problem.kept.innermost();
    const Loop<2>::Axis reduced = problem.reduced.innermost();
    if (inner.strides[of_x] == 1 && inner.extent >= 4 && reduced.strides[of_x] != 1) {
      tile_ = outer_.take_innermost();
    }
    tiles_ = ceil_div(tile_.extent, max_norm_columns);
    streams_ = problem.normalizes && context.streams(bytes()) &&
               problem.out.address<T>() != problem.x.address<T>();
  }

  Index bytes() const { return problem_.kept.size() * length() * Index{sizeof(T)}; }
  Index units() const { return outer_.size() * tiles_; }
  Index length() const { return problem_.reduced.size(); }
  Index unit_width() const { return std::min(tile_.extent, max_norm_columns); }

  struct Unit {
    Index out;
    const T* x;
    Index width;
  };

  Unit unit(Index number) const {
    const Loop<2>::Offsets at = outer_.offsets(tiles_ == 1 ? number : number / tiles_);
    const Index first = tiles_ == 1 ? 0 : number % tiles_ * max_norm_columns;
    return {at[of_out] + first * tile_.strides[of_out], problem_.x.address<T>() + at[of_x] + first,
            std::min(max_norm_columns, tile_.extent - first)};
  }

  QUOIN_NOINLINE void sum(const Unit& unit, Index begin, Index end, SquareSum* sums) const {
    std::fill_n(sums, unit.width, SquareSum{});
    if (begin == end) return;
    const Index stride = problem_.reduced.innermost().strides[of_x];
    problem_.reduced.for_each_run(begin, end, [&](Loop<2>::Offsets at, Index count) {
      if (tile_.extent == 1) {
        QUOIN_CPU_KERNEL(path_, add_squares<T>)(*sums, {unit.x + at[of_x], stride}, count);
      } else {
        QUOIN_CPU_KERNEL(path_, add_column_squares<T>)
        (sums, {unit.x + at[of_x], stride, 1}, count, unit.width);
      }
    });
  }

  /// Writes the unit's norms, or divides the reduced range [begin, end) by them.
  QUOIN_NOINLINE void finish(const Unit& unit, Index begin, Index end,
                             const SquareSum* sums) const {
    if (problem_.normalizes)
      return tile_.extent == 1 ? divide_one(unit, begin, end, *sums)
                               : divide_tile(unit, begin, end, sums);
    for (Index j = 0; j < unit.width; ++j)
      store_norm<T>(problem_.out, unit.out + j * tile_.strides[of_out], sums[j].root());
  }

  void do_unit(Index number, SquareSum* sums) const {
    const Unit own = unit(number);
    sum(own, 0, length(), sums);
    finish(own, 0, length(), sums);
  }

  void end_task() const {
    if (streams_) QUOIN_CPU_KERNEL(path_, end_streaming)();
  }

 private:
  using R = Wide<T>;
  static constexpr std::size_t of_out = NormProblem::of_out;
  static constexpr std::size_t of_x = NormProblem::of_x;

  void divide_one(const Unit& unit, Index begin, Index end, const SquareSum& sum) const {
    const Loop<2>::Offsets strides = problem_.reduced.innermost().strides;
    const Divisor<R> divisor = sum.divisor<R>(problem_.epsilon);
    problem_.reduced.for_each_run(begin, end, [&](Loop<2>::Offsets at, Index count) {
      QUOIN_CPU_KERNEL(path_, divide_run<T>)
      ({problem_.out.address<T>() + unit.out + at[of_out], strides[of_out]},
       {unit.x + at[of_x], strides[of_x]}, count, divisor, streams_);
    });
  }

  void divide_tile(const Unit& unit, Index begin, Index end, const SquareSum* sums) const {
    const Loop<2>::Offsets strides = problem_.reduced.innermost().strides;
    R prescales[max_norm_columns];
    R divisors[max_norm_columns];
    for (Index j = 0; j < round_up(unit.width, per_line<R>); ++j) {
      const SquareSum& sum = sums[std::min(j, unit.width - 1)];
      const Divisor<R> divisor = sum.divisor<R>(problem_.epsilon);
      prescales[j] = divisor.prescale;
      divisors[j] = divisor.value;
    }
    problem_.reduced.for_each_run(begin, end, [&](Loop<2>::Offsets at, Index count) {
      QUOIN_CPU_KERNEL(path_, divide_columns<T>)
      ({problem_.out.address<T>() + unit.out + at[of_out], strides[of_out], tile_.strides[of_out]},
       {unit.x + at[of_x], strides[of_x], 1}, count, unit.width, prescales, divisors, streams_);
    });
  }

  const NormProblem& problem_;
  Path path_;
  Loop<2> outer_;
  Loop<2>::Axis tile_{1, {}};
  Index tiles_ = 1;
  bool streams_ = false;
};

/// For too few units to occupy the threads: each is summed in parts, which are added in order.
template <class Work>
void run_norms_in_parts(const Work& work, ThreadPool& pool, int threads, bool normalizes) {
  const Index parts = ceil_div(Index{4} * threads, work.units());
  const Index width = work.unit_width();
  std::vector<SquareSum> partial(to_size(work.units() * parts * width));
  const auto sums = [&](Index unit, Index part) {
    return partial.data() + (unit * parts + part) * width;
  };
  const auto for_each_part = [&](const auto& step) {
    pool.run(threads, work.units() * parts, [&](Index task) {
      step(task % work.units(), task / work.units(),
           Share(work.length(), parts, task / work.units(), cache_line));
      work.end_task();
    });
  };
  for_each_part([&](Index unit, Index part, Share share) {
    SquareSum* const own = scratch<SquareSum>(width);  // neighbours in `partial` share a line
    work.sum(work.unit(unit), share.begin, share.end, own);
    std::copy_n(own, work.unit(unit).width, sums(unit, part));
  });
  for (Index unit = 0; unit < work.units(); ++unit) {
    for (Index part = 1; part < parts; ++part) {
      for (Index j = 0; j < width; ++j) sums(unit, 0)[j].add(sums(unit, part)[j]);
    }
    if (!normalizes) work.finish(work.unit(unit), 0, 0, sums(unit, 0));
  }
  if (!normalizes) return;
  for_each_part([&](Index unit, Index /*part*/, Share share) {
    work.finish(work.unit(unit), share.begin, share.end, sums(unit, 0));
  });
}

inline bool is_contiguous(const NormProblem& p, const Loop<2>::Offsets& strides) {
  return strides[NormProblem::of_x] == 1 && (!p.normalizes || strides[NormProblem::of_out] == 1);
}

/// Whether there are many rows that fill a vector or so, but would cost more to start than to do.
inline bool has_short_rows(const NormProblem& p) {
  const auto [length, along] = p.reduced.innermost();
  return p.is_of_rows() && is_contiguous(p, along) && length >= 12 && length <= 512 &&
         p.kept.innermost().extent >= 8 && p.epsilon < 1;
}

template <class T>
void run_short_rows(const Context& context, const NormProblem& p, const NormWork<T>& work,
                    Share rows) {
  constexpr Index most = 256;
  const Loop<2>::Offsets steps = p.kept.innermost().strides;
  BufferMover results;
  results.set(
      p.out.type == p.x.type ? mover_of<T, Wide<T>>(context) : mover_of<Wide<T>, Wide<T>>(context),
      p.out, p.kept, NormProblem::of_out, true);
  for (Index row = rows.begin; row < rows.end;) {
    const Loop<2>::Offsets at = p.kept.offsets(row);
    const Index extent = p.kept.innermost().extent;
    const Index count = std::min({most, rows.end - row, extent - row % extent});
    Wide<T> norms[most];
    Index left[most];
    const Index left_count = QUOIN_CPU_KERNEL(context.path, norm_short_rows<T>)(
        norms, left, {p.normalizes ? p.out.address<T>() + at[0] : nullptr, steps[0], 1},
        {p.x.address<T>() + at[1], steps[1], 1}, count, work.length(), p.epsilon);
    if (!p.normalizes) results.move(norms, row, count);
    SquareSum sum;
    for (Index i = 0; i < left_count; ++i) work.do_unit(row + left[i], &sum);
    row += count;
  }
}

/// Whether the rows are too short, or too scattered, to be worked on where they lie.
inline bool suits_tiles(const NormProblem& p) {
  const auto [length, along] = p.reduced.innermost();
  const auto [rows, across] = p.kept.innermost();
  return p.is_of_rows() && p.kept.size() * length >= 256 &&
         (length < 128 ? p.kept.size() >= 16
                       : !is_contiguous(p, along) && !(is_contiguous(p, across) && rows >= 32));
}

template <class T>
void run(Context& context, const NormProblem& problem, Types<T> /*types*/) {
  const NormWork<T> work(problem, context);
  const int threads = context.threads_for_bytes(work.bytes());
  if (has_short_rows(problem))
    return context.pool.run(threads, threads, [&](Index task) {
      run_short_rows(context, problem, work, Share(work.units(), threads, task, 8));
      work.end_task();
    });
  if (suits_tiles(problem)) return run_in_tiles<T>(context, problem.as_rows(), threads);
  if (threads > 1 && work.units() < Index{4} * threads) {
    return run_norms_in_parts(work, context.pool, threads, problem.normalizes);
  }
  const Index tasks = threads == 1 ? 1 : Index{4} * threads;
  context.pool.run(threads, tasks, [&](Index task) {
    auto* const sums = scratch<SquareSum>(work.unit_width());
    const Share share(work.units(), tasks, task);
    for (Index number = share.begin; number < share.end; ++number) work.do_unit(number, sums);
    work.end_task();
  });
}

}  // namespace quoin::detail::cpu
