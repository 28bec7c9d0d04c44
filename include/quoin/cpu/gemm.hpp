// gemm on the CPU.
#pragma once

#include "quoin/cpu/gemm/cblas.hpp"
#include "quoin/cpu/gemm/complex.hpp"
#include "quoin/cpu/gemm/packed.hpp"

namespace quoin::detail {
namespace cpu {

/// Whether the micro-kernel can do each member alone, on this thread, with all operands in place.
/// Scheduling such a product would take longer than doing it.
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
                       static_cast<T>(p.alpha.real()),
                       static_cast<T>(p.beta.real()),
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

template <class In>
GemmProblem best_orientation(Path path, const GemmProblem& problem) {
  return prefers_transpose(problem, tile_shape<Wide<In>>(path).lanes) ? problem.transposed()
                                                                      : problem;
}

template <class Out, class In>
QUOIN_NOINLINE void multiply_real(Context& context, const GemmProblem& given) {
  const Path path = context.path;
  const GemmProblem p = best_orientation<In>(path, given);
#if defined(QUOIN_USE_CBLAS)
  if constexpr (!Float16<In>) {
    // The members have the same strides, so BLAS takes all of them or none.
    Index done = 0;
    while (done < p.batch.size() && multiply_with_blas(path, batch_member<Out, In>(p, done)))
      ++done;
    if (done > 0) return;
  }
#endif
  multiply_batch<Out, In>(context, p, choose_method(p, path, tile_shape<Wide<In>>(path).lanes));
}

inline bool has_blocks(const GemmProblem& p) {
  return p.a.blocking != nullptr || p.b.blocking != nullptr;
}

}  // namespace cpu

template <class Out, class In>
void run(const Cpu& backend, const GemmProblem& problem, Types<Out, In> /*types*/) {
  cpu::Context& context = cpu::context_of(backend);
  if constexpr (Complex<In>) {
    cpu::multiply_complex<In>(context, problem);
  } else {
    if constexpr (!Float16<In>) {
      if (cpu::is_tiny<In>(problem)) return cpu::multiply_tiny<In>(context.path, problem);
    }
    cpu::multiply_real<Out, In>(context, problem);
  }
}

template <class Out, class In>
void run(const Cpu& backend, const GemmProblem& problem, Types<Out, In, Packed> /*types*/) {
  if constexpr (!Complex<In>) {
    if (cpu::has_blocks(problem))
      return cpu::multiply_packed<Out, In>(cpu::context_of(backend), problem);
  }
  run(backend, problem, Types<Out, In>{});
}

/// Members that would not each keep every thread busy are dealt among the threads.
template <class T>
void run(const Cpu& backend, const GemmList& list, Types<T, T> types) {
  cpu::ThreadPool& pool = cpu::context_of(backend).pool;
  const auto count = static_cast<Index>(list.members.size());
  const double each = cpu::work_of(list.shared, 1) / cpu::min_work_per_thread;
  const double threads = each >= 4.0 * pool.size() || each > static_cast<double>(count)
                             ? 1
                             : each * static_cast<double>(count);
  pool.run(static_cast<int>(std::clamp<double>(threads, 1, pool.size())), count, [&](Index member) {
    run(backend, list.problem_of(list.members[to_size(member)]), types);
  });
}

template <class T>
PackedForm packed_form(const Cpu& backend, Side side, Index /*lines*/, Types<T> /*types*/) {
  return cpu::fastest_form<T>(cpu::context_of(backend).path, side);
}

template <>
class PreparedGemm<Cpu> {
 public:
  /// Starts the threads that the product will use, and gives each its working memory.
  template <class Out, class In, class... Tags>
  PreparedGemm(const Cpu& backend, const GemmProblem& problem, Types<Out, In, Tags...> /*types*/) {
    using namespace cpu;
    using R = RealPart<In>;
    Context& context = context_of(backend);
    GemmMethod method = GemmMethod::tiles;
    GemmProblem p = problem;
    if (Complex<In>) {
      p = as_real_product(with_contiguous_rows(problem));
    } else if (has_blocks(problem)) {
      method = packed_method<R>(context.path, problem);
    } else {
      p = best_orientation<R>(context.path, problem);
      method = choose_method(p, context.path, tile_shape<Wide<R>>(context.path).lanes);
    }
    const GemmSchedule schedule = schedule_of<R>(context, p, method);
    if (schedule.depth_parts > 1)
      scratch<R>(2 * schedule.depth_parts * p.m * padded_row<R>(p.n), Scope::call);
    context.pool.run(
        schedule.threads, schedule.threads,
        [](Index /*task*/) { scratch<char>(max_gemm_scratch_bytes); }, Dealing::one_each);
    kernel_ = message(name_of(std::min(context.path, Path::avx512)), "-", name_of(method));
  }

  const std::string& kernel() const { return kernel_; }

  template <class TypeList>
  void run(const Cpu& backend, const GemmProblem& problem, TypeList types) const {
    detail::run(backend, problem, types);
  }

 private:
  std::string kernel_;
};

}  // namespace quoin::detail
