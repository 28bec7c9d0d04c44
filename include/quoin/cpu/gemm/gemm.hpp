// gemm on the CPU.
#pragma once

#include "quoin/cpu/gemm/cblas.hpp"
#include "quoin/cpu/gemm/complex.hpp"
#include "quoin/cpu/gemm/packed.hpp"

namespace quoin::detail {
namespace cpu {

/// Whether the micro-kernel can do each member alone, with all operands in place. Scheduling such a
/// product would take longer than doing it.
template <class T>
bool is_tiny(const GemmProblem& p) {
  constexpr Index most = small_operand_bytes / Index{sizeof(T)};
  return (p.m | p.n | p.k) < 128 &&
         ((p.m | p.n | p.k) < 32 ||
          p.batch.size() * (p.m + 4) * (p.n + 4) * (p.k + 4) < 2 * min_work_per_thread) &&
         p.out.column_stride == 1 && p.b.column_stride == 1 &&
         p.k * magnitude(p.b.row_stride) <= most && (!p.has_c() || p.c.column_stride == 1) &&
         p.activation == Activation::none;
}

template <class T>
QUOIN_INLINE TileProduct<T> tiny_member(Path path, const GemmProblem& p,
                                        const Loop<4>::Offsets& at) {
  return {p.m,
          p.n,
          p.k,
          grid_of<const T>(p.a, at[GemmProblem::of_a]),
          p.b.origin.address<T>() + at[GemmProblem::of_b],
          p.b.row_stride,
          *QUOIN_CPU_KERNEL(path, tile_columns<T>),
          p.out.origin.address<T>() + at[GemmProblem::of_out],
          p.out.row_stride,
          p.c.origin.address<T>() + at[GemmProblem::of_c],
          p.c.row_stride,
          static_cast<T>(p.alpha.real()),
          static_cast<T>(p.beta.real()),
          nullptr};
}

inline int threads_for_work(const Context& context, const GemmProblem& p) {
  return static_cast<int>(
      std::clamp<double>(work_of(p, 8) / min_work_per_thread, 1, context.pool.size()));
}

template <class T>
QUOIN_NOINLINE void multiply_tiny_batch(Context& context, const GemmProblem& p) {
  const int threads = threads_for_work(context, p);
  const auto multiply = QUOIN_CPU_KERNEL(context.path, multiply_tiles<T>);
  const Loop<4>::Offsets steps = p.batch.innermost().strides;
  context.pool.run(threads, threads, [&](Index task) {
    const Share share(p.batch.size(), threads, task);
    p.batch.for_each_run(share.begin, share.end, [&](Loop<4>::Offsets at, Index count) {
      TileProduct<T> tiles = tiny_member<T>(context.path, p, at);
      for (multiply(tiles); --count > 0; multiply(tiles)) {
        tiles.out += steps[GemmProblem::of_out];
        tiles.a.data += steps[GemmProblem::of_a];
        tiles.b += steps[GemmProblem::of_b];
        tiles.addend += steps[GemmProblem::of_c];
      }
    });
  });
}

/// Whether it is many short dot products, whose results are evenly spaced.
inline bool is_of_short_vectors(const GemmProblem& p) {
  return p.n == 1 && p.k > 0 && p.k <= 128 && p.a.column_stride == 1 && p.b.row_stride == 1 &&
         !p.has_c() && p.activation == Activation::none && p.batch.size() * p.m >= 16 &&
         (p.batch.rank() == 0 ||
          (p.batch.rank() == 1 &&
           (p.m == 1 || p.batch[0].strides[GemmProblem::of_out] == p.m * p.out.row_stride)));
}

template <class T>
QUOIN_NOINLINE void multiply_short_vectors(Context& context, const GemmProblem& p) {
  const int threads = threads_for_work(context, p);
  const Loop<4>::Offsets steps = p.batch.innermost().strides;
  const Path path = context.path;
  const auto multiply = p.k <= *QUOIN_CPU_KERNEL(path, width<T>)
                            ? QUOIN_CPU_KERNEL(path, multiply_vectors<true, T>)
                            : QUOIN_CPU_KERNEL(path, multiply_vectors<false, T>);
  // With several tasks each, a thread that is held up delays the end by little.
  const Index tasks = threads == 1 ? 1 : Index{8} * threads;
  context.pool.run(threads, tasks, [&](Index task) {
    const Share rows(p.batch.size() * p.m, tasks, task, 16);
    multiply({{p.out.origin.address<T>(), p.m == 1 ? steps[GemmProblem::of_out] : p.out.row_stride},
              rows.end,
              p.m,
              p.k,
              p.a.origin.address<T>(),
              p.a.row_stride,
              steps[GemmProblem::of_a],
              p.b.origin.address<T>(),
              steps[GemmProblem::of_b],
              static_cast<T>(p.alpha.real())},
             rows.begin);
  });
}

template <class In>
GemmProblem best_orientation(Path path, const GemmProblem& problem) {
  return prefers_transpose(problem, tile_shape<Wide<In>>(path).lanes) ? problem.transposed()
                                                                      : problem;
}

template <class In>
QUOIN_NOINLINE void multiply_real(Context& context, const GemmProblem& given) {
  const Path path = context.path;
  const GemmProblem p = best_orientation<In>(path, given);
#if defined(QUOIN_USE_CBLAS)
  if constexpr (!Narrow<In>) {
    // The members have the same strides, so BLAS takes all of them or none.
    Index done = 0;
    while (done < p.batch.size() && multiply_with_blas(path, batch_member<In>(p, done))) ++done;
    if (done > 0) return;
  }
#endif
  multiply_batch<In>(context, p, choose_method(p, path, tile_shape<Wide<In>>(path).lanes));
}

template <class T>
void run(Context& context, const GemmProblem& problem, Types<T> /*types*/) {
  if constexpr (Complex<T>) {
    multiply_complex<T>(context, problem);
  } else {
    if constexpr (!Narrow<T>) {
      if (is_of_short_vectors(problem)) return multiply_short_vectors<T>(context, problem);
      if (problem.m == 1 && is_of_short_vectors(problem.transposed()))
        return multiply_short_vectors<T>(context, problem.transposed());
      if (is_tiny<T>(problem))
        return problem.batch.rank() > 0 ? multiply_tiny_batch<T>(context, problem)
                                        : QUOIN_CPU_KERNEL(context.path, multiply_tiles<T>)(
                                              tiny_member<T>(context.path, problem, {}));
    }
    multiply_real<T>(context, problem);
  }
}

template <class T>
void run(Context& context, const GemmProblem& problem, Types<T, Packed> /*types*/) {
  if constexpr (!Complex<T>) {
    if (problem.has_blocks()) return multiply_packed<T>(context, problem);
  }
  run(context, problem, Types<T>{});
}

/// Members that would not each keep every thread busy are divided among the threads.
template <class T>
void run(Context& context, const GemmList& list, Types<T> types) {
  ThreadPool& pool = context.pool;
  const auto count = static_cast<Index>(list.members.size());
  const double each = work_of(list.shared, 1) / min_work_per_thread;
  const double threads = each >= 4.0 * pool.size() || each > static_cast<double>(count)
                             ? 1
                             : each * static_cast<double>(count);
  pool.run(static_cast<int>(std::clamp<double>(threads, 1, pool.size())), count, [&](Index member) {
    run(context, list.problem_of(list.members[to_size(member)]), types);
  });
}

}  // namespace cpu

template <class T>
PackedForm packed_form(const Cpu& backend, Side side, Index /*lines*/, Types<T> /*types*/) {
  return cpu::fastest_form<T>(cpu::context_of(backend).path, side);
}

/// Starts the threads that the product will use, and gives each its working memory.
template <class T>
PreparedGemm prepare(const Cpu& backend, const GemmProblem& problem, Types<T> /*types*/) {
  using namespace cpu;
  using R = RealPart<T>;
  Context& context = context_of(backend);
  GemmMethod method = GemmMethod::tiles;
  GemmProblem p = problem;
  if (Complex<T>) {
    p = as_real_product(with_contiguous_rows(problem));
  } else if (problem.has_blocks()) {
    method = packed_method<R>(context.path, problem);
  } else {
    p = best_orientation<R>(context.path, problem);
    method = choose_method(p, context.path, tile_shape<Wide<R>>(context.path).lanes);
  }
  const GemmSchedule schedule = schedule_of<R>(context, p, method);
  if (schedule.depth_parts > 1)
    scratch<R>(2 * schedule.depth_parts * p.m * padded_row<R>(p.n), Scope::call);
  const auto reserve = [&](Index /*task*/) {
    scratch<char>(max_gemm_scratch_bytes);
    if (p.k > longest_plain_sum) scratch<Wide<R>>(4 * max_ranged_results, Scope::totals);
  };
  context.pool.run(schedule.threads, schedule.threads, reserve, WorkSplit::fixed);
  if (context.path == Path::avx512_bf16 && method >= GemmMethod::amx)
    return {method == GemmMethod::amx ? "avx512-bf16" : "avx512-bf16-packed"};
  return {message(name_of(std::min(context.path, Path::avx512)), "-", name_of(method))};
}

}  // namespace quoin::detail
