// gemm on the CPU.
#pragma once

#include "quoin/cpu/backend.hpp"
#include "quoin/cpu/gemm/amx.hpp"
#include "quoin/cpu/gemm/blocks.hpp"
#include "quoin/cpu/gemm/cblas.hpp"

namespace quoin::detail {
namespace cpu {

template <class T>
Grid<T> grid_of(const Matrix& matrix, Index offset) {
  return {matrix.origin.address<T>() + offset, matrix.row_stride, matrix.column_stride};
}

template <class Out, class In>
Product<Out, In> batch_member(const GemmProblem& p, Index member) {
  using R = Wide<In>;
  const Loop<4>::Offsets at = p.batch.offsets(member);
  Epilogue<In> epilogue{static_cast<R>(p.alpha), static_cast<R>(p.beta), p.activation, {}, {}};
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

template <class Out, class In>
void multiply_batch(Context& context, const GemmProblem& problem) {
  const Index batch = problem.batch.size();
  const Path path = context.path;
#if defined(QUOIN_USE_CBLAS)
  if constexpr (!Float16<In>) {
    // The members have the same strides, so BLAS takes all of them or none.
    Index done = 0;
    while (done < batch && multiply_with_blas(path, batch_member<Out, In>(problem, done))) ++done;
    if (done == batch) return;
  }
#endif
  const TileShape tile = tile_shape<Wide<In>>(path);
  const GemmPlan plan =
      plan_gemm(problem, path, tile, sizeof(Wide<In>), context.caches, context.pool.size());
  const Index parts = plan.row_parts * plan.column_parts;
  const Index groups = plan.threads == 1 ? 1 : std::min(batch, Index{8} * plan.threads);
  context.pool.run(plan.threads, groups * parts, [&](Index task) {
    const Share members(batch, groups, task / parts);
    const Share rows(problem.m, plan.row_parts, task % parts / plan.column_parts, 2);
    const Share columns(problem.n, plan.column_parts, task % plan.column_parts, tile.columns);
    if (rows.size() == 0 || columns.size() == 0) return;
    const auto part_of = [&](Index member) {
      return batch_member<Out, In>(problem, member)
          .part(rows.begin, rows.size(), columns.begin, columns.size());
    };
#if defined(QUOIN_AMX)
    if constexpr (std::is_same_v<In, bfloat16>) {
      if (plan.method == GemmMethod::amx) {
        for (Index i = members.begin; i < members.end; ++i) amx::multiply(part_of(i));
        return;
      }
    }
#endif
    if (plan.method != GemmMethod::tiles) {
      for (Index i = members.begin; i < members.end; ++i)
        multiply_thin(path, plan.method, part_of(i));
      return;
    }
    const TiledMultiplier<Out, In> multiplier(path, plan, part_of(members.begin));
    for (Index i = members.begin; i < members.end; ++i) multiplier.multiply(part_of(i));
  });
}

/// Whether the micro-kernel can do each member alone, on this thread, with all operands in place.
/// Planning such a product would take longer than doing it.
template <class T>
bool is_tiny(const GemmProblem& p) {
  constexpr Index most = small_operand_bytes / Index{sizeof(T)};
  return (p.m | p.n | p.k) < 128 &&
         p.batch.size() * (p.m + 4) * (p.n + 4) * (p.k + 4) < 2 * min_work_per_thread &&
         p.out.column_stride == 1 && p.b.column_stride == 1 &&
         p.k * magnitude(p.b.row_stride) <= most && (!p.has_c() || p.c.column_stride == 1) &&
         p.activation == Activation::none;
}

template <class T>
void multiply_tiny(Path path, const GemmProblem& p) {
  const auto multiply = QUOIN_CPU_KERNEL(path, multiply_tiles<T>);
  TileProduct<T> tiles{p.m,
                       p.n,
                       p.k,
                       grid_of<const T>(p.a, 0),
                       p.b.origin.address<T>(),
                       p.b.row_stride,
                       *QUOIN_CPU_KERNEL(path, tile_columns<T>),
                       p.out.origin.address<T>(),
                       p.out.row_stride,
                       p.c.origin.address<T>(),
                       p.c.row_stride,
                       static_cast<T>(p.alpha),
                       static_cast<T>(p.beta),
                       nullptr};
  multiply(tiles);
  for (Index member = 1, count = p.batch.size(); member < count; ++member) {
    const Loop<4>::Offsets at = p.batch.offsets(member);
    tiles.out = p.out.origin.address<T>() + at[GemmProblem::of_out];
    tiles.a.data = p.a.origin.address<T>() + at[GemmProblem::of_a];
    tiles.b = p.b.origin.address<T>() + at[GemmProblem::of_b];
    tiles.addend = p.c.origin.address<T>() + at[GemmProblem::of_c];
    multiply(tiles);
  }
}

template <class Out, class In>
QUOIN_NOINLINE void multiply_planned(Context& context, const GemmProblem& problem) {
  if (prefers_transpose(problem, tile_shape<Wide<In>>(context.path).lanes)) {
    multiply_batch<Out, In>(context, problem.transposed());
  } else {
    multiply_batch<Out, In>(context, problem);
  }
}

}  // namespace cpu

template <class Out, class In>
void run(const Cpu& backend, const GemmProblem& problem, Types<Out, In> /*types*/) {
  cpu::Context& context = cpu::context_of(backend);
  if constexpr (!Float16<In>) {
    if (cpu::is_tiny<In>(problem)) return cpu::multiply_tiny<In>(context.path, problem);
  }
  cpu::multiply_planned<Out, In>(context, problem);
}

}  // namespace quoin::detail
