// Decides how a product is worked out and shared among threads.
#pragma once

#include "quoin/cpu/runtime/features.hpp"
#include "quoin/cpu/runtime/machine.hpp"
#include "quoin/problems/gemm.hpp"

namespace quoin::detail::cpu {

/// The micro-kernel's tile, in elements.
struct TileShape {
  Index rows;
  Index columns;
  Index lanes;
};

enum class GemmMethod {
  tiles,       ///< The micro-kernel, over blocks of b that fit the second-level cache.
  by_rows,     ///< A few rows of `a`, and a b whose rows are contiguous.
  by_columns,  ///< A few rows of `a`, and a b whose columns are contiguous.
  by_panels,   ///< Some dozens of rows of `a`, and a b that is packed for the micro-kernel.
  amx,         ///< bfloat16 on Intel's tile registers, or by AVX512-BF16.
  amx_packed,  ///< The same, with a b that is packed for them.
};

constexpr const char* name_of(GemmMethod method) {
  constexpr const char* names[] = {"tiles",     "by-rows", "by-columns",
                                   "by-panels", "amx",     "amx-packed"};
  return names[static_cast<int>(method)];
}

constexpr bool is_thin(GemmMethod method) {
  return method > GemmMethod::tiles && method < GemmMethod::amx;
}

struct GemmSchedule {
  GemmMethod method = GemmMethod::tiles;
  Index block_depth = 0;  ///< The most of k, and of n, that a block of b covers.
  Index block_columns = 0;
  int threads = 1;
  Index row_parts = 1;  ///< Each member of the batch is cut into this grid of tasks.
  Index column_parts = 1;
  Index depth_parts = 1;  ///< If several, their sums are added up afterwards.
};

inline constexpr Index max_rows_by_rows = 16;

/// In multiply-adds: a few microseconds, which repays handing it to another thread.
inline constexpr Index min_work_per_thread = Index{1} << 18;

/// A b of this size stays in the nearest cache, where packing it gains nothing.
inline constexpr Index small_operand_bytes = Index{32} << 10;

/// No task needs more: at most a block of b of 2 MB, 768 rows of its sums, and a strip of `a`.
inline constexpr Index max_gemm_scratch_bytes = Index{10} << 20;

/// A long k is summed for this much of the result at a time, which takes three copies of it.
inline constexpr Index max_ranged_rows = 384;
inline constexpr Index max_ranged_results = 384 * 768;

/// Whether the product is better done as its transpose, b' @ a'.
inline bool prefers_transpose(const GemmProblem& p, Index lanes) {
  const bool b_is_large = p.k * p.n * bytes_of(p.b.origin.type) > 8 * small_operand_bytes;
  // A large b with contiguous columns becomes the operand that is read in place, if k is long
  // enough for that to repay storing the result across its rows.
  if (b_is_large && p.b.row_stride == 1 && p.m > lanes && p.m <= 64 && p.n > 4 * p.m &&
      p.k >= 1024) {
    return true;
  }
  if (p.m <= max_rows_by_rows && p.n > 4 * p.m) return false;
  if (p.n <= 4 && p.m > 4 * p.n && p.k >= 32) return true;
  // Dot products fill their vectors, where so few columns would fill under half.
  if (2 * p.n < lanes && p.m > 4 * p.n && p.k >= 128 && p.a.column_stride == 1) return true;
  return p.out.row_stride == 1 && p.out.column_stride != 1;
}

inline GemmMethod choose_method(const GemmProblem& p, Path path, Index lanes) {
  if (p.a.origin.type == ElementType::bfloat16 &&
      p.m > (path == Path::amx ? 4 : max_rows_by_rows) && p.n >= 8 && p.k >= 16 &&
      multiplies_pairs(path)) {
    return GemmMethod::amx;
  }
  const bool b_is_small = p.k * p.n * bytes_of(p.b.origin.type) <= small_operand_bytes;
  if (p.b.column_stride == 1 && p.m <= (b_is_small ? 0 : max_rows_by_rows)) {
    return GemmMethod::by_rows;
  }
  if (p.b.row_stride == 1 && p.k >= 32 && p.m <= (b_is_small ? 4 : lanes)) {
    return GemmMethod::by_columns;
  }
  return GemmMethod::tiles;
}

/// Tries the grids that give each thread one, two or four tasks. Costs are in multiply-adds for one
/// step of k: reading an element of `a`, or packing one of b, costs about as much as a dozen.
inline void choose_grid(GemmSchedule& schedule, const GemmProblem& p, TileShape tile, Index batch) {
  double least = 0;
  for (Index waves = 1; waves <= 4; waves *= 2) {
    const Index tasks = ceil_div(waves * schedule.threads, batch);
    for (Index row_parts = 1; row_parts <= tasks; ++row_parts) {
      if (tasks % row_parts != 0) continue;
      const Index column_parts = tasks / row_parts;
      const Index rows = round_up(ceil_div(p.m, row_parts), 2);
      const Index columns = round_up(ceil_div(p.n, column_parts), tile.columns);
      const Index task =
          rows * columns + 16 * columns + 12 * rows * ceil_div(columns, schedule.block_columns);
      // A thread that is held up delays the end by a share of its task.
      const double rounds = static_cast<double>(ceil_div(tasks * batch, schedule.threads)) + 0.1;
      const double cost = rounds * static_cast<double>(task);
      if (least == 0 || cost < least) {
        least = cost;
        schedule.row_parts = row_parts;
        schedule.column_parts = column_parts;
      }
    }
  }
}

/// In multiply-adds. Thin products are bound by memory, so they count as if they had more rows.
inline double work_of(const GemmProblem& p, Index lanes) {
  return static_cast<double>(p.batch.size() * (p.m + 4) * std::max(p.n, lanes)) *
         static_cast<double>(p.k + 4);
}

QUOIN_NOINLINE inline GemmSchedule schedule_gemm(const GemmProblem& p, GemmMethod method, Path path,
                                                 TileShape tile, Index wide_bytes,
                                                 const Caches& caches, int max_threads) {
  GemmSchedule schedule;
  schedule.method = method;
  // A larger block means fewer passes over `a` and `out`. Zen's third level can feed AVX2 one.
  const bool spills = path == Path::avx2 && caches.has_fast_level3;
  const Index block_bytes = spills ? Index{2} << 20 : caches.level2 / 2;
  schedule.block_depth = spills ? 2048 / wide_bytes : 256;
  schedule.block_columns =
      block_bytes / wide_bytes / schedule.block_depth / tile.columns * tile.columns;

  const Index batch = p.batch.size();
  const double work = work_of(p, tile.lanes);
  schedule.threads =
      static_cast<int>(std::clamp<double>(work / min_work_per_thread, 1, max_threads));
  if (schedule.threads == 1) return schedule;
  // A small result cannot keep the threads busy, or has them all read the same long operands.
  const Index tiles =
      ceil_div(p.n, tile.columns) * (is_thin(method) ? 1 : ceil_div(p.m, tile.rows));
  if (batch == 1 && !p.has_blocks() && tiles <= std::min(p.k / 1024, Index{4} * schedule.threads)) {
    schedule.depth_parts = std::min<Index>(schedule.threads, p.k / 512);
    return schedule;
  }
  if (!is_thin(method)) {
    choose_grid(schedule, p, tile, batch);
    return schedule;
  }
  schedule.column_parts = ceil_div(schedule.threads, batch);
  // Memory gives its full speed only to runs of a few pages, so short rows are not cut so finely.
  const Index row_bytes = p.n * bytes_of(p.b.origin.type);
  while (method == GemmMethod::by_rows && batch == 1 && p.m <= 2 &&
         schedule.column_parts % 2 == 0 && row_bytes < 8192 * schedule.column_parts &&
         p.k >= 512 * schedule.depth_parts) {
    schedule.column_parts /= 2;
    schedule.depth_parts *= 2;
  }
  return schedule;
}

}  // namespace quoin::detail::cpu
