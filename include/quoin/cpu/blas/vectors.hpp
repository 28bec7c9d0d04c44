// The problems of the BLAS that have vectors, on the CPU.
#pragma once

#include <cmath>
#include <vector>

#include "quoin/cpu/backend.hpp"
#include "quoin/cpu/blas/elements.hpp"
#include "quoin/cpu/blas/kernels.hpp"
#include "quoin/cpu/runtime/context.hpp"

namespace quoin::detail::cpu {

template <class T>
QUOIN_NOINLINE void copy_wide(Wide<T>* to, const BlasMatrix& vector, bool conjugates) {
  for (Index i = 0; i < vector.rows; ++i) to[i] = conjugate_if(conjugates, stored_at<T>(vector, i));
}

inline int threads_for_stored(const Context& context, const BlasMatrix& a) {
  const Index bytes = a.rows * a.columns * bytes_of(a.origin.type);
  return context.threads_for_bytes(a.region == Region::whole ? bytes : bytes / 2);
}

/// The first row of a part, when the stored elements are shared evenly, in multiples of four rows.
inline Index first_row_of_part(const BlasMatrix& a, Index parts, Index part) {
  if (part == parts) return a.rows;
  const double share = static_cast<double>(part) / static_cast<double>(parts);
  const double depth = a.region == Region::whole   ? share
                       : a.region == Region::lower ? std::sqrt(share)
                                                   : 1 - std::sqrt(1 - share);
  return static_cast<Index>(depth * static_cast<double>(a.rows)) / 4 * 4;
}

/// Rows of `a` times x, with no conjugation and without a triangle's diagonal. `all` starts at the
/// first row and column.
template <class T>
void sum_rows_and_columns(Path path, const BlasMatrix& a, const StripSums<T>& all, Index top,
                          Index bottom) {
  const auto add_strip = [&](Index row, Index rows, Index left, Index right) {
    if (left >= right) return;
    const Index skipped = left * parts_in<T>;
    (rows == 4 ? QUOIN_CPU_KERNEL(path, sum_strip<T, 4>) : QUOIN_CPU_KERNEL(path, sum_strip<T, 1>))(
        {all.a + row * all.pitch + skipped, all.pitch, (right - left) * parts_in<T>,
         all.x_across != nullptr ? all.x_across + skipped : nullptr, all.row_sums + row,
         all.x_down != nullptr ? all.x_down + row : nullptr, all.column_sums + skipped});
  };
  for (Index row = top; row < bottom;) {
    const Index rows = bottom - row >= 4 ? 4 : 1;
    const Index left = StoredSpan(a, row + rows - 1, 1).begin;
    const Index right = StoredSpan(a, row, 1).end;
    add_strip(row, rows, left, right);
    for (const Index end = row + rows; row < end; ++row) {
      add_strip(row, 1, StoredSpan(a, row, 1).begin, left);
      add_strip(row, 1, right, StoredSpan(a, row, 1).end);
    }
  }
}

/// Each thread has sums of its own for the columns. A conjugate of `a` is taken by conjugating x
/// and the sums.
template <class T>
void run(Context& context, const MatrixVectorProblem& p, Types<T> /*types*/) {
  using W = Wide<T>;
  const BlasMatrix a = p.a.by_rows();
  const int threads =
      static_cast<int>(std::min<Index>(threads_for_stored(context, a), ceil_div(a.rows, 16)));
  const Index pitch = round_up(a.columns, cache_line);
  W* const x_across = scratch<W>((1 + threads) * pitch + 2 * a.rows, Scope::call);
  W* const column_sums = x_across + pitch;
  W* const x_down = column_sums + threads * pitch;
  W* const row_sums = x_down + a.rows;
  if (p.sums_rows()) copy_wide<T>(x_across, p.x, p.conjugates_rows());
  if (p.sums_columns()) copy_wide<T>(x_down, p.x, p.conjugates_columns());
  context.pool.run(threads, threads, [&](Index task) {
    const Index top = first_row_of_part(a, threads, task);
    const Index bottom = first_row_of_part(a, threads, task + 1);
    std::fill(row_sums + top, row_sums + bottom, W{});
    if (p.sums_columns()) std::fill_n(column_sums + task * pitch, a.columns, W{});
    sum_rows_and_columns<T>(
        context.path, a,
        {parts_of(a.origin.address<T>()), a.row_stride * parts_in<T>, 0,
         p.sums_rows() ? parts_of(x_across) : nullptr, row_sums,
         p.sums_columns() ? x_down : nullptr, parts_of(column_sums + task * pitch)},
        top, bottom);
  });
  const W alpha = number_as<W>(p.alpha);
  const W beta = number_as<W>(p.beta);
  context.pool.run(threads, threads, [&](Index task) {
    const Share share(p.y.rows, threads, task, cache_line);
    for (Index i = share.begin; i < share.end; ++i) {
      W total{};
      for (Index part = 0; part < (p.sums_columns() ? threads : 0); ++part)
        total += column_sums[part * pitch + i];
      total = conjugate_if(p.conjugates_columns(), total);
      if (p.sums_rows()) total += conjugate_if(p.conjugates_rows(), row_sums[i]);
      if (a.region != Region::whole) total += scaled_by(diagonal_at<T>(a, i), stored_at<T>(p.x, i));
      total = scaled_by(alpha, total);
      if (beta != W{}) total += scaled_by(beta, stored_at<T>(p.y, i));
      element_of<T>(p.y, i) = convert<T>(total);
    }
  });
}

template <class T>
void run(Context& context, const RankUpdateProblem& p, Types<T> /*types*/) {
  using W = Wide<T>;
  const BlasMatrix& a = p.a;
  const Index pitch = round_up(a.columns, cache_line);
  W* const ys = scratch<W>(2 * pitch, Scope::call);
  W* const mirrored_xs = ys + pitch;
  copy_wide<T>(ys, p.y, false);
  if (p.adds_mirror) copy_wide<T>(mirrored_xs, p.x, a.is_hermitian());
  const W alpha = number_as<W>(p.alpha);
  const int threads = threads_for_stored(context, a);
  context.pool.run(threads, threads, [&](Index task) {
    const Index bottom = first_row_of_part(a, threads, task + 1);
    for (Index i = first_row_of_part(a, threads, task); i < bottom; ++i) {
      const StoredSpan span(a, i, 0);
      QUOIN_CPU_KERNEL(context.path, update_row<T>)
      ({parts_of(&element_of<T>(a, i, span.begin)),
        (span.end - span.begin) * parts_in<T>,
        {scaled_by(alpha, stored_at<T>(p.x, i)),
         p.adds_mirror ? conjugate_if(a.is_hermitian(), scaled_by(alpha, ys[i])) : W{}},
        {parts_of(ys + span.begin), p.adds_mirror ? parts_of(mirrored_xs + span.begin) : nullptr}});
      if (a.is_hermitian()) element_of<T>(a, i, i) = fit_for_diagonal(a, element_of<T>(a, i, i));
    }
  });
}

/// Finds the best run on vectors, and then the place in it.
template <class T>
void run(Context& context, const ExtremeProblem& p, Types<T> /*types*/) {
  using R = Wide<RealPart<T>>;
  constexpr Index run_length = 1024;
  const R sign = p.wants_smallest ? -1 : 1;
  const auto key_at = [&](Index i) -> R {
    const Wide<T> x = stored_at<T>(p.x, i);
    return sign *
           (p.takes_magnitude ? std::abs(std::real(x)) + std::abs(std::imag(x)) : std::real(x));
  };
  struct Candidate {
    R key = -infinite<R>();
    Index index = 0;

    void offer(R other, Index at) {
      if (other > key && !is_nan(other)) *this = {other, at};
    }
  };
  const auto best_of_run = [&](Index first) {
    Candidate best;
    for (Index i = first; i < std::min(first + run_length, p.x.rows); ++i) best.offer(key_at(i), i);
    return best;
  };
  const int threads = context.threads_for_bytes(p.x.rows * Index{sizeof(T)});
  std::vector<Candidate> found(to_size(threads));
  context.pool.run(threads, threads, [&](Index task) {
    const Share share(p.x.rows, threads, task, run_length);
    Candidate best;
    for (Index first = share.begin; first < share.end; first += run_length) {
      best.offer(p.x.row_stride == 1 && first + run_length <= share.end
                     ? QUOIN_CPU_KERNEL(context.path, largest_key<T>)(
                           parts_of(&element_of<T>(p.x, first)), run_length * parts_in<T>,
                           p.takes_magnitude ? -1 : 1, sign)
                     : best_of_run(first).key,
                 first);
    }
    found[to_size(task)] = best;
  });
  Candidate best;
  for (const Candidate& each : found) best.offer(each.key, each.index);
  const Index index = p.x.rows == 0 || is_nan(key_at(0)) ? 0 : best_of_run(best.index).index;
  if (p.index.type == ElementType::uint32) {
    *p.index.address<std::uint32_t>() = static_cast<std::uint32_t>(index);
  } else {
    std::memcpy(p.index.address<Index>(), &index, sizeof index);
  }
}

}  // namespace quoin::detail::cpu
