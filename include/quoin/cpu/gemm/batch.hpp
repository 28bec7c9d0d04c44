// Shares a real product among threads.
#pragma once

#include "quoin/cpu/backend.hpp"
#include "quoin/cpu/gemm/amx.hpp"
#include "quoin/cpu/gemm/thin.hpp"

namespace quoin::detail::cpu {

template <class T>
Grid<T> grid_of(const Matrix& matrix, Index offset) {
  return {matrix.origin.address<T>() + offset, matrix.row_stride, matrix.column_stride};
}

template <class Out, class In>
QUOIN_NOINLINE Product<Out, In> batch_member(const GemmProblem& p, Index member) {
  using R = Wide<In>;
  const Loop<4>::Offsets at = p.batch.offsets(member);
  Epilogue<In> epilogue{
      static_cast<R>(p.alpha.real()), static_cast<R>(p.beta.real()), p.activation, {}, {}};
  if (p.has_c() && p.c.origin.type == element_type_of<R>()) {
    epilogue.wide_c = grid_of<const R>(p.c, at[GemmProblem::of_c]);
  } else if (p.has_c()) {
    epilogue.c = grid_of<const In>(p.c, at[GemmProblem::of_c]);
  }
  return {p.m,
          p.n,
          p.k,
          grid_of<Out>(p.out, at[GemmProblem::of_out]),
          grid_of<const In>(p.a, at[GemmProblem::of_a]),
          grid_of<const In>(p.b, at[GemmProblem::of_b]),
          epilogue};
}

/// The ranges of k are summed apart, and then added in order.
template <class Out, class In>
void multiply_in_depth_parts(Context& context, const GemmSchedule& schedule,
                             const Product<Out, In>& whole) {
  using R = Wide<In>;
  const Index pitch = padded_row<R>(whole.n);
  const Index area = whole.m * pitch;
  const Grid<R> partials{scratch<R>(schedule.depth_parts * area, Scope::call), pitch, 1};
  context.pool.run(schedule.threads, schedule.depth_parts * schedule.column_parts, [&](Index task) {
    const Index part = task / schedule.column_parts;
    const Share steps(whole.k, schedule.depth_parts, part, 8);
    const Share columns(whole.n, schedule.column_parts, task % schedule.column_parts, cache_line);
    Product<Out, In> p = whole.part(0, whole.m, columns.begin, columns.size());
    p.k = steps.size();
    p.a = p.a.from(0, steps.begin);
    p.b = p.b.from(steps.begin, 0);
    ThinMultiplier<In>{context.path, schedule.method, nullptr}.multiply(
        p, partials.from(part * whole.m, columns.begin));
  });
  for (Index i = 0; i < whole.m; ++i) {
    QUOIN_CPU_KERNEL(context.path, add_rows_to_first<R>)
    ({partials.row(i).data, area, 1}, schedule.depth_parts, whole.n);
  }
  QUOIN_CPU_KERNEL(context.path, finish_rows<Out, In>)
  (whole.out, partials, whole.m, whole.n, whole.epilogue);
}

template <class In>
GemmSchedule schedule_of(const Context& context, const GemmProblem& problem, GemmMethod method) {
  return schedule_gemm(problem, method, context.path, tile_shape<Wide<In>>(context.path),
                       sizeof(Wide<In>), context.caches, context.pool.size());
}

template <class Out, class In>
QUOIN_NOINLINE void multiply_batch(Context& context, const GemmProblem& problem, GemmMethod method,
                                   const Extensions<In>& extensions = {}) {
  const Index batch = problem.batch.size();
  const Path path = context.path;
  const GemmSchedule schedule = schedule_of<In>(context, problem, method);
  if (schedule.depth_parts > 1)
    return multiply_in_depth_parts(context, schedule, batch_member<Out, In>(problem, 0));
  const Index parts = schedule.row_parts * schedule.column_parts;
  const Index groups = schedule.threads == 1 ? 1 : std::min(batch, Index{8} * schedule.threads);
  const Index column_unit = tile_shape<Wide<In>>(path).columns;
  context.pool.run(schedule.threads, groups * parts, [&](Index task) {
    const Share members(batch, groups, task / parts);
    const Share rows(problem.m, schedule.row_parts, task % parts / schedule.column_parts, 2);
    const Share columns(problem.n, schedule.column_parts, task % schedule.column_parts,
                        column_unit);
    if (rows.size() == 0 || columns.size() == 0) return;
    const auto part_of = [&](Index member) {
      return batch_member<Out, In>(problem, member)
          .part(rows.begin, rows.size(), columns.begin, columns.size());
    };
    if (method == GemmMethod::tiles) {
      const TiledMultiplier<Out, In> multiplier(path, schedule, extensions, part_of(members.begin));
      for (Index i = members.begin; i < members.end; ++i) multiplier.multiply(part_of(i));
    } else if (is_thin(method)) {
      const ThinMultiplier<In> multiplier{path, method, extensions.add_by_panels};
      for (Index i = members.begin; i < members.end; ++i) multiplier.multiply(part_of(i), {});
    } else if constexpr (std::is_same_v<In, bfloat16>) {
#if defined(QUOIN_AMX)
      for (Index i = members.begin; i < members.end; ++i)
        amx::multiply(part_of(i), method == GemmMethod::amx_packed);
#endif
    }
  });
}

}  // namespace quoin::detail::cpu
