// Shares a real product among threads.
#pragma once

#include <optional>

#include "quoin/cpu/gemm/amx.hpp"
#include "quoin/cpu/gemm/thin.hpp"

namespace quoin::detail::cpu {

template <class T>
Grid<T> grid_of(const Matrix& matrix, Index offset) {
  return {matrix.origin.address<T>() + offset, matrix.row_stride, matrix.column_stride};
}

template <class In>
QUOIN_NOINLINE Product<In> batch_member(const GemmProblem& p, Index member) {
  using R = Wide<In>;
  const Loop<4>::Offsets at = p.batch.offsets(member);
  Epilogue<In> epilogue{.alpha = static_cast<R>(p.alpha.real()),
                        .beta = static_cast<R>(p.beta.real()),
                        .activation = p.activation};
  if (!Narrow<In> || p.out.origin.type == element_type_of<R>()) {
    epilogue.wide_out = grid_of<R>(p.out, at[GemmProblem::of_out]);
  } else {
    epilogue.out = grid_of<In>(p.out, at[GemmProblem::of_out]);
  }
  if (p.has_c() && p.c.origin.type == element_type_of<R>()) {
    epilogue.wide_c = grid_of<const R>(p.c, at[GemmProblem::of_c]);
  } else if (Narrow<In> && p.has_c()) {
    epilogue.c = grid_of<const In>(p.c, at[GemmProblem::of_c]);
  }
  return {p.m,
          p.n,
          p.k,
          grid_of<const In>(p.a, at[GemmProblem::of_a]),
          grid_of<const In>(p.b, at[GemmProblem::of_b]),
          epilogue};
}

/// One thread's means of doing its parts of a product, by the schedule's method.
template <class In>
struct Multiplier {
  using R = Wide<In>;

  Path path;
  const GemmSchedule& schedule;
  const Extensions<In>& extensions;

  /// The products all have one size and layout.
  QUOIN_NOINLINE void multiply(Index begin, Index end,
                               FunctionRef<Product<In>(Index)> product_of) const {
    Product<In> p = product_of(begin);
    std::optional<TiledMultiplier<In>> tiled;
    for (;; p = product_of(begin)) {
      if (p.k > longest_plain_sum) {
        multiply_in_ranges(p);
      } else if (schedule.method == GemmMethod::tiles) {
        (tiled ? *tiled : tiled.emplace(path, schedule, extensions, p)).multiply(p);
      } else if (is_thin(schedule.method)) {
        ThinMultiplier<In>{path, schedule.method, extensions.add_by_panels}.multiply(p);
      } else if constexpr (std::is_same_v<In, bfloat16>) {
#if defined(QUOIN_AMX)
        amx::multiply(path, p, schedule.method == GemmMethod::amx_packed, extensions.narrow_a);
#endif
      }
      if (++begin == end) return;
    }
  }

  /// Going by rows adds each product to the sum singly, and so gets shorter ranges.
  QUOIN_NOINLINE void multiply_in_ranges(const Product<In>& whole) const {
    const Index range = schedule.method == GemmMethod::by_rows ? 512 : 4096;
    const Index rows = std::min(whole.m, max_ranged_rows);
    const Index columns = std::min(whole.n, round_up(max_ranged_results / std::max<Index>(rows, 32),
                                                     tile_shape<R>(path).columns));
    R* const terms = scratch<R>(3 * rows * columns, Scope::totals);
    for (Index i = 0; i < whole.m; i += rows) {
      for (Index j = 0; j < whole.n; j += columns) {
        const Product<In> p =
            whole.part(i, std::min(rows, whole.m - i), j, std::min(columns, whole.n - j));
        const Index size = p.m * p.n;
        R* const sums = terms + size;
        R* const errors = sums + size;
        std::fill_n(sums, 2 * size, R{0});
        for (Index at = 0; at < p.k; at += range) {
          multiply(0, 1, [&](Index /*only*/) {
            return p.range(at, std::min(range, p.k - at), {terms, p.n, 1});
          });
          for (Index e = 0; e < size; ++e) add_compensated(sums[e], errors[e], terms[e]);
        }
        for (Index e = 0; e < size; ++e) sums[e] += is_finite(sums[e]) ? errors[e] : 0;
        QUOIN_CPU_KERNEL(path, finish_rows<In>)({sums, p.n, 1}, p.m, p.n, p.epilogue);
      }
    }
  }
};

/// The ranges of k are summed on different threads, and then added in order.
template <class In>
void multiply_in_depth_parts(ThreadPool& pool, const Multiplier<In>& multiplier,
                             const Product<In>& whole) {
  using R = Wide<In>;
  const GemmSchedule& schedule = multiplier.schedule;
  const Index pitch = padded_row<R>(whole.n);
  const Index area = whole.m * pitch;
  const Grid<R> partials{scratch<R>(schedule.depth_parts * area, Scope::call), pitch, 1};
  pool.run(schedule.threads, schedule.depth_parts * schedule.column_parts, [&](Index task) {
    const Index part = task / schedule.column_parts;
    const Share steps(whole.k, schedule.depth_parts, part, 256);  // whole quantised blocks
    const Share columns(whole.n, schedule.column_parts, task % schedule.column_parts, cache_line);
    if (columns.size() == 0) return;
    multiplier.multiply(0, 1, [&](Index /*only*/) {
      return whole.range(steps.begin, steps.size(), partials.from(part * whole.m, 0))
          .part(0, whole.m, columns.begin, columns.size());
    });
  });
  for (Index i = 0; i < whole.m; ++i) {
    QUOIN_CPU_KERNEL(multiplier.path, add_rows_to_first<R>)
    ({partials.row(i).data, area, 1}, schedule.depth_parts, whole.n);
  }
  QUOIN_CPU_KERNEL(multiplier.path, finish_rows<In>)(partials, whole.m, whole.n, whole.epilogue);
}

template <class In>
GemmSchedule schedule_of(const Context& context, const GemmProblem& problem, GemmMethod method) {
  return schedule_gemm(problem, method, context.path, tile_shape<Wide<In>>(context.path),
                       sizeof(Wide<In>), context.caches, context.pool.size());
}

template <class In>
QUOIN_NOINLINE void multiply_batch(Context& context, const GemmProblem& problem, GemmMethod method,
                                   const Extensions<In>& extensions = {}) {
  const Index batch = problem.batch.size();
  const Path path = context.path;
  const GemmSchedule schedule = schedule_of<In>(context, problem, method);
  const Multiplier<In> multiplier{path, schedule, extensions};
  if (schedule.depth_parts > 1)
    return multiply_in_depth_parts(context.pool, multiplier, batch_member<In>(problem, 0));
  const Index parts = schedule.row_parts * schedule.column_parts;
  const Index groups = schedule.threads == 1 ? 1 : std::min(batch, Index{8} * schedule.threads);
  const Index column_unit = tile_shape<Wide<In>>(path).columns;
  context.pool.run(schedule.threads, groups * parts, [&](Index task) {
    const Share members(batch, groups, task / parts);
    const Share rows(problem.m, schedule.row_parts, task % parts / schedule.column_parts, 2);
    const Share columns(problem.n, schedule.column_parts, task % schedule.column_parts,
                        column_unit);
    if (rows.size() == 0 || columns.size() == 0) return;
    multiplier.multiply(members.begin, members.end, [&](Index member) {
      return batch_member<In>(problem, member)
          .part(rows.begin, rows.size(), columns.begin, columns.size());
    });
  });
}

}  // namespace quoin::detail::cpu
