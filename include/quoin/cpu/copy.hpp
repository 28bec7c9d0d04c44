// Copies, casts and concat on the CPU.
#pragma once

#include <cstring>
#include <type_traits>

#include "quoin/core/copy.hpp"
#include "quoin/cpu/backend.hpp"
#include "quoin/cpu/simd/sets.hpp"

namespace quoin::detail {
namespace cpu {

template <class To, class From>
concept VectorCast = Real<To> && Real<From> && !std::is_same_v<To, From> &&
                     sizeof(To) + sizeof(From) != sizeof(double) + sizeof(half);

template <class To, class From>
concept VectorTranspose = (std::is_same_v<To, From> && sizeof(To) >= 2 && sizeof(To) <= 8) ||
                          (VectorCast<To, From> && sizeof(To) <= 4 && sizeof(From) <= 4);

/// A type of T's size that vectors can carry bit for bit.
template <class T>
using Carrier = std::conditional_t<sizeof(T) == 2, UpperHalf,
                                   std::conditional_t<sizeof(T) == 4, float, double>>;

/// One thread's means of doing a share of a copy.
template <class To, class From>
struct Copier {
  Path path;
  bool streams;

  void copy_run(Run<To> to, Run<const From> from, Index count) const {
    if (to.stride == 1 && from.stride == 1) {
      if constexpr (std::is_same_v<To, From>) {
        const Index bytes = count * Index{sizeof(To)};
        if (streams && bytes >= 4 * cache_line) {
          QUOIN_CPU_KERNEL(path, stream_bytes)(to.data, from.data, bytes);
        } else {
          std::memcpy(to.data, from.data, to_size(bytes));
        }
        return;
      } else if constexpr (VectorCast<To, From>) {
        return QUOIN_CPU_KERNEL(path, cast_run<To, From>)(to.data, from.data, count, streams);
      }
    }
    for (Index i = 0; i < count; ++i) to[i] = convert<To>(from[i]);
  }

  void copy_tile(To* to, Index to_stride, Grid<const From> from, Index rows, Index columns) const {
    if constexpr (VectorTranspose<To, From>) {
      using Source = std::conditional_t<std::is_same_v<To, From>, Carrier<From>, From>;
      using Target = std::conditional_t<std::is_same_v<To, From>, Carrier<To>, To>;
      QUOIN_CPU_KERNEL(path, copy_grid<Target, Source>)
      (reinterpret_cast<Target*>(to), to_stride,
       {reinterpret_cast<const Source*>(from.data), from.row_stride, from.column_stride}, rows,
       columns);
    } else {
      for (Index i = 0; i < rows; ++i) copy_run({to + i * to_stride, 1}, from.row(i), columns);
    }
  }

  /// Tiles pass through a buffer, so that both sides touch memory in long runs whatever their
  /// strides do to the cache's sets.
  void copy_transposed(const CopyProblem& copy, int axis, Index parts, Index part) const {
    constexpr Index side = sizeof(To) <= 4 ? 256 : 128;
    constexpr Index staged_stride = side + per_line<To>;
    Loop<2> outer = copy.loop;
    const Loop<2>::Axis across = outer.take_innermost();
    const Loop<2>::Axis down = outer.take(axis);
    const Index tile_rows = ceil_div(down.extent, side);
    const Index tile_columns = ceil_div(across.extent, side);
    To* const staged = scratch<To>(side * staged_stride);
    const Share share(outer.size() * tile_rows * tile_columns, parts, part);
    for (Index tile = share.begin; tile < share.end; ++tile) {
      const auto [to_at, from_at] = outer.offsets(tile / (tile_rows * tile_columns));
      const Index i = tile % tile_rows * side;
      const Index j = tile / tile_rows % tile_columns * side;
      const Index rows = std::min(side, down.extent - i);
      const Index columns = std::min(side, across.extent - j);
      const Grid<const From> from{copy.from.address<From>() + from_at, 1, across.strides[1]};
      const Grid<To> to{copy.to.address<To>() + to_at, down.strides[0], 1};
      copy_tile(staged, staged_stride, from.from(i, j), rows, columns);
      for (Index r = 0; r < rows; ++r) {
        Copier<To, To>{path, streams}.copy_run(to.from(i, j).row(r),
                                               {staged + r * staged_stride, 1}, columns);
      }
    }
  }

  void copy_share(const CopyProblem& copy, Index parts, Index part) const {
    if (const int axis = transposed_axis(copy.loop); axis >= 0) {
      return copy_transposed(copy, axis, parts, part);
    }
    const Loop<2>::Offsets strides = copy.loop.innermost().strides;
    const Share share(copy.loop.size(), parts, part, cache_line);
    copy.loop.for_each_run(share.begin, share.end, [&](Loop<2>::Offsets at, Index count) {
      copy_run({copy.to.address<To>() + at[0], strides[0]},
               {copy.from.address<From>() + at[1], strides[1]}, count);
    });
  }
};

}  // namespace cpu

/// A task takes the same share of every copy. Parts joined on an inner axis then fill the same
/// rows of the result together, while those are in cache.
template <class To, class From>
void run(const Cpu& backend, Copies copies, Types<To, From> /*types*/) {
  cpu::Context& context = cpu::context_of(backend);
  Index bytes = 0;
  for (const CopyProblem& copy : copies) bytes += copy.loop.size() * Index{sizeof(To)};
  const int threads = context.threads_for_bytes(bytes);
  const Index tasks = std::max<Index>(threads, bytes >> 20);
  const cpu::Copier<To, From> copier{context.path, context.streams(bytes)};
  context.pool.run(threads, tasks, [&](Index task) {
    for (const CopyProblem& copy : copies) copier.copy_share(copy, tasks, task);
    if (copier.streams) QUOIN_CPU_KERNEL(context.path, end_streaming)();
  });
}

}  // namespace quoin::detail
