// The work on the diagonal that level 3 of the BLAS cannot give to GEMM, on the CPU.
#pragma once

#include "quoin/cpu/backend.hpp"
#include "quoin/cpu/blas/elements.hpp"
#include "quoin/cpu/blas/kernels.hpp"
#include "quoin/cpu/gemm/complex.hpp"

namespace quoin::detail::cpu {

/// Copies to a block whose rows are contiguous.
template <class T>
void copy_block(Path path, T* to, Index pitch, const BlasMatrix& from) {
  const T* const first = from.origin.address<T>();
  if constexpr (Complex<T>) {
    copy_complex_grid<RealPart<T>>(path, parts_of(to), 2 * pitch,
                                   {parts_of(first), 2 * from.row_stride, 2 * from.column_stride},
                                   from.rows, from.columns);
  } else if constexpr (Narrow<T>) {  // which vectors would widen and round again
    for (Index j = 0; j < from.columns; ++j) {
      for (Index i = 0; i < from.rows; ++i) to[i * pitch + j] = element_of<T>(from, i, j);
    }
  } else {
    QUOIN_CPU_KERNEL(path, copy_grid<T, T>)
    (to, pitch, {first, from.row_stride, from.column_stride}, from.rows, from.columns);
  }
}

/// Each strip of rows is three blocks: before the diagonal, on it, and after it.
template <class T>
void run(Context& context, const ExpandProblem& p, Types<T> /*types*/) {
  constexpr Index strip = 16;
  const BlasMatrix& a = p.a;
  const BlasMatrix mirror = a.transposed(a.is_hermitian());
  const auto expand_block = [&](Index top, Index bottom, Index left, Index right) {
    left = std::max(left, p.left);
    right = std::min(right, p.left + p.out.columns);
    if (left >= right) return;
    T* const to = &element_of<T>(p.out, top - p.top, left - p.left);
    const bool is_stored = (left < top) == (a.region == Region::lower);
    const BlasMatrix from = (is_stored ? a : mirror).block(top, bottom - top, left, right - left);
    if (is_stored || a.is_mirrored()) copy_block(context.path, to, p.out.row_stride, from);
    for (Index i = 0; i < from.rows; ++i) {
      T* const row = to + i * p.out.row_stride;
      if (!is_stored && !a.is_mirrored()) std::fill_n(row, from.columns, T{});
      for (Index j = 0; Complex<T> && from.is_conjugated && j < from.columns; ++j)
        row[j] = conjugate_if(true, row[j]);
    }
  };
  const int threads = context.threads_for_bytes(p.out.rows * p.out.columns * Index{sizeof(T)});
  context.pool.run(threads, ceil_div(p.out.rows, strip), [&](Index task) {
    const Index top = p.top + task * strip;
    const Index bottom = std::min(top + strip, p.top + p.out.rows);
    expand_block(top, bottom, 0, top);
    expand_block(top, bottom, bottom, a.columns);
    for (Index i = top; i < bottom; ++i) {
      for (Index j = std::max(top, p.left); j < std::min(bottom, p.left + p.out.columns); ++j) {
        element_of<T>(p.out, i - p.top, j - p.left) =
            convert<T>(i == j                                   ? diagonal_at<T>(a, i)
                       : (j < i) == (a.region == Region::lower) ? stored_at<T>(a, i, j)
                       : a.is_mirrored()                        ? stored_at<T>(mirror, i, j)
                                                                : Wide<T>{});
      }
    }
  });
}

template <class T>
void run(Context& context, const MergeProblem& p, Types<T> /*types*/) {
  using W = Wide<T>;
  constexpr Index strip = 16;
  const Index side = p.sums.columns;
  const W beta = number_as<W>(p.beta);
  const int threads = context.threads_for_bytes(4 * p.c.rows * side * Index{sizeof(T)});
  context.pool.run(threads, ceil_div(p.c.rows, strip), [&](Index task) {
    for (Index row = task * strip; row < std::min((task + 1) * strip, p.c.rows); ++row) {
      const Index first = row / side * side;
      const Index i = row - first;
      const BlasMatrix c = p.c.diagonal_block(first, std::min(side, p.c.rows - first));
      const BlasMatrix sums = p.sums.row_block(first, c.rows);
      const StoredSpan span(c, i, 0);
      for (Index j = span.begin; j < span.end; ++j) {
        W value = element_of<W>(sums, i, j);
        if (p.adds_mirror) value += conjugate_if(c.is_hermitian(), element_of<W>(sums, j, i));
        if (beta != W{}) value += scaled_by(beta, stored_at<T>(c, i, j));
        element_of<T>(c, i, j) = convert<T>(i == j ? fit_for_diagonal(c, value) : value);
      }
    }
  });
}

/// A power of two that takes a divisor to where its reciprocal is a normal number.
template <class T>
RealPart<T> scale_for_divisor(T divisor) {
  using R = RealPart<T>;
  constexpr R room = 0x1p60, low = 4 * std::numeric_limits<R>::min();
  const R size = std::max(std::abs(std::real(divisor)), std::abs(std::imag(divisor)));
  return size < low ? room : size > 1 / low ? R{0.0625} : 1;
}

/// By Smith's way, since under -ffast-math a complex division would square the parts.
template <class T>
T reciprocal_of(T x) {
  if constexpr (Complex<T>) {
    const bool swaps = std::abs(x.real()) < std::abs(x.imag());
    const auto greater = swaps ? x.imag() : x.real(), lesser = swaps ? x.real() : x.imag();
    const auto ratio = pinned_number(lesser == 0 ? 0 : lesser / greater);
    const auto scale = pinned_number(1 / (greater + lesser * ratio));
    const auto minor_part = lesser == 0 ? 0 : ratio * scale;
    return swaps ? T(minor_part, -scale) : T(scale, -minor_part);
  } else {
    return 1 / x;
  }
}

/// Each task solves a copy of a strip of b, whose rows fill whole vectors.
template <class T>
void run(Context& context, const SolveProblem& p, Types<T> /*types*/) {
  using R = RealPart<T>;
  constexpr int vectors = 8;
  const Path path = context.path;
  const Index rows = p.a.rows;
  const BlasMatrix a = p.a.as_lower();
  T* const steps = scratch<T>(rows * (rows + 3) / 2, Scope::call);
  T* next = steps;
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < i; ++j) *next++ = -stored_at<T>(a, i, j);
    const T diagonal = diagonal_at<T>(a, i);
    const R scale = pinned_number(scale_for_divisor(diagonal));
    *next++ = scale;
    *next++ = reciprocal_of(diagonal * scale);
  }
  const T alpha = number_as<T>(p.alpha);
  const Index lanes = *QUOIN_CPU_KERNEL(path, width<R>) / parts_in<T>;
  const bool is_narrow = p.b.columns <= 2 * lanes;
  const Index pitch = is_narrow ? lanes : vectors * lanes;
  const int threads = context.pool.threads_for(rows * rows * p.b.columns, min_work_per_thread);
  context.pool.run(threads, ceil_div(p.b.columns, pitch), [&](Index task) {
    const BlasMatrix b =
        p.b.block(0, rows, task * pitch, std::min(pitch, p.b.columns - task * pitch));
    T* const x = scratch<T>(rows * pitch);
    if (b.columns < pitch) std::fill_n(x, rows * pitch, T{});
    copy_block(path, x, pitch, b);
    for (Index i = 0; alpha != T{1} && i < rows * pitch; ++i) x[i] = scaled_by(alpha, x[i]);
    const Index step = p.a.region == Region::lower ? pitch : -pitch;
    (is_narrow ? QUOIN_CPU_KERNEL(path, substitute<T, 1>)
               : QUOIN_CPU_KERNEL(path, substitute<T, vectors>))(
        parts_of(step > 0 ? x : x + (rows - 1) * pitch), step * parts_in<T>, steps, rows);
    const BlasMatrix solved{{x, 0, b.origin.type}, rows, b.columns, pitch, 1};
    if (b.lies_by_rows() || b.columns == 1) {
      copy_block(path, b.origin.address<T>(), b.row_stride, solved);
    } else {
      copy_block(path, b.origin.address<T>(), b.column_stride, solved.transposed());
    }
  });
}

}  // namespace quoin::detail::cpu
