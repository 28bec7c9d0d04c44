// The operations on rows that are short, strided, or too few for the threads.
#pragma once

#include "quoin/cpu/rows/argmax.hpp"
#include "quoin/cpu/rows/layer_norm.hpp"
#include "quoin/cpu/rows/norms.hpp"
#include "quoin/cpu/rows/softmax.hpp"

namespace quoin::detail::cpu {

template <class R>
QUOIN_NOINLINE void run_operation_in_tiles(Context& context, const RowProblem& p, int threads,
                                           const RowElements<R>& elements) {
  switch (p.operation) {
    case RowOperation::rms_norm:
      return run_passes<TiledRmsNorm<R>>(context, p, threads, elements);
    case RowOperation::softmax:
      return run_passes<TiledSoftmax<R>>(context, p, threads, elements);
    case RowOperation::layer_norm:
      return run_passes<TiledLayerNorm<R>>(context, p, threads, elements);
    case RowOperation::log_softmax:
      return run_passes<TiledLogSoftmax<R>>(context, p, threads, elements);
    case RowOperation::argmax:
    case RowOperation::argmin:
      return run_passes<TiledArgmax<R>>(context, p, threads, elements);
    case RowOperation::l2_normalize:
      return run_passes<TiledL2Normalize<R>>(context, p, threads, elements);
    case RowOperation::l2norm:
      return run_passes<TiledL2Norm<R>>(context, p, threads, elements);
    case RowOperation::variance:
      refuse("variance", "the CPU has no kernel for it on rows");
  }
}

template <class T>
void run_in_tiles(Context& context, const RowProblem& p, int threads) {
  using R = Wide<T>;
  const auto add_squares = [](Path path, SquareSum& sum, const void* row, Index stride,
                              Index count) {
    QUOIN_CPU_KERNEL(path, add_squares<T>)(sum, {static_cast<const T*>(row), stride}, count);
  };
  const auto standardizing = [](Path path, const void* row, Index stride, Index count,
                                double epsilon) {
    return QUOIN_CPU_KERNEL(path, standardizing_of<T>)({static_cast<const T*>(row), stride}, count,
                                                       epsilon);
  };
  Mover read = mover_of<R, T>(context);
  if constexpr (Narrow<T>) {
    // Unlike a plain conversion, it fetches nothing past the run, where another tile lies.
    read.convert = [](const Context& own, const CopyRun& run) {
      if (run.count > max_tile_rows) return cast_run<R, T>(own, run);
      QUOIN_CPU_KERNEL(own.path, copy_grid<R, T>)
      (static_cast<R*>(run.to), 0, {static_cast<const T*>(run.from), 0, 1}, 1, run.count);
    };
  }
  run_operation_in_tiles<R>(context, p, threads,
                            {read, mover_of<T, R>(context), add_squares, standardizing});
}

}  // namespace quoin::detail::cpu
