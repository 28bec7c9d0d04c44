// Takes each tile of rows through an operation's passes, and has the steps that operations share.
#pragma once

#include "quoin/cpu/rows/tile.hpp"

namespace quoin::detail::cpu {

/// An operation is a struct that lists its `passes`, and holds what they find out about one part of
/// a tile. The first part's also holds what is known of the `whole` tile.
template <class R, class Operation>
struct Pass {
  /// Goes over one part's steps.
  void (*run)(RowTile<R>& tile, Share steps, Operation& own, const Operation& whole);
  /// Leaves what all the parts found in the first. May be null.
  void (*conclude)(RowTile<R>& tile, Operation* parts);
};

template <class Operation, class R>
QUOIN_NOINLINE void run_passes(Context& context, const RowProblem& p, int threads,
                               const RowElements<R>& elements) {
  const RowTiling tiling(p, threads);
  const Index tiles = ceil_div(p.rows.size(), tiling.width);
  const Index parts = tiling.parts;
  const auto share_tasks = [&](FunctionRef<void(RowTile<R>&, Share)> work) {
    context.pool.run(threads, threads, [&](Index thread) {
      const Share tasks(tiles * parts, threads, thread);
      if (tasks.size() == 0) return;
      RowTile<R> tile(context, p, tiling, elements);
      work(tile, tasks);
      QUOIN_CPU_KERNEL(context.path, end_streaming)();
    });
  };

  // A whole tile goes through every pass while it is in the cache.
  if (parts == 1) {
    return share_tasks([&](RowTile<R>& tile, Share tasks) {
      auto* const whole = scratch<Operation>(1, Scope::totals);
      const Share steps(p.along.extent);
      for (Index task = tasks.begin; task < tasks.end; ++task) {
        tile.choose(task);
        for (const auto& pass : Operation::passes) {
          pass.run(tile, steps, *whole, *whole);
          if (pass.conclude != nullptr) pass.conclude(tile, whole);
        }
      }
    });
  }

  // Parts must all end a pass before any begins the next.
  auto* const all = scratch<Operation>(tiles * parts, Scope::call);
  for (const auto& pass : Operation::passes) {
    share_tasks([&](RowTile<R>& tile, Share tasks) {
      for (Index task = tasks.begin; task < tasks.end; ++task) {
        const Index part = task % parts;
        tile.choose(task / parts);
        pass.run(tile, Share(p.along.extent, parts, part, 16), all[task], all[task - part]);
      }
    });
    if (pass.conclude == nullptr) continue;
    RowTile<R> tile(context, p, tiling, elements);
    for (Index number = 0; number < tiles; ++number) {
      tile.choose(number);
      pass.conclude(tile, all + number * parts);
    }
  }
}

template <class R>
void clear_sums(const RowTile<R>& tile, ColumnSums& sums) {
  tile.fill(sums.totals, 0.0);
  if constexpr (OneOf<R, double>) tile.fill(sums.errors, 0.0);
}

/// Leaves the total of each row in the first part's `sums`.
template <class R, class Operation>
void join_sums(const RowTile<R>& tile, Operation* parts, ColumnSums Operation::*sums) {
  ColumnSums& whole = parts[0].*sums;
  tile.for_each_other_set([&](Index part, Index column) {
    const ColumnSums& other = parts[part].*sums;
    for (Index j = 0; j < tile.rows(); ++j) {
      if constexpr (OneOf<R, double>) {
        add_compensated(whole.totals[j], whole.errors[j], other.totals[column + j]);
        whole.errors[j] += other.errors[column + j];
      } else {
        whole.totals[j] += other.totals[column + j];
      }
    }
  });
  if constexpr (OneOf<R, double>) {
    for (Index j = 0; j < tile.rows(); ++j)
      whole.totals[j] += is_finite(whole.totals[j]) ? whole.errors[j] : 0;
  }
}

/// The last pass of an operation whose results are x under its `scales`.
template <class R, class Operation>
void write_scaled(RowTile<R>& tile, Share steps, Operation& /*own*/, const Operation& whole) {
  tile.for_each_chunk(steps, [&](const auto& chunk) { tile.write(chunk, whole.scales); });
}

}  // namespace quoin::detail::cpu
