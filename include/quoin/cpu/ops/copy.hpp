// Copies, casts, concat and fills on the CPU.
#pragma once

#include <cstring>

#include "quoin/cpu/ops/runs.hpp"

namespace quoin::detail::cpu {

template <class T>
void to_floats(const Context& context, float* to, const T* from, Index count, bool streams) {
  QUOIN_CPU_KERNEL(context.path, convert_run<float, T>)(to, from, count, streams);
}

template <class T>
void from_floats(const Context& context, T* to, const float* from, Index count, bool streams) {
  QUOIN_CPU_KERNEL(context.path, convert_run<T, float>)(to, from, count, streams);
}

/// The commonest sizes are spelt out, which saves a call.
QUOIN_INLINE void move_element(void* to, const void* from, int size) {
  size == 4   ? std::memcpy(to, from, 4)
  : size == 8 ? std::memcpy(to, from, 8)
              : std::memcpy(to, from, to_size(size));
}

QUOIN_NOINLINE inline void move_run(const Context& context, const CopyRun& run, int size) {
  if (run.to_stride != 1 || run.from_stride != 1) {
    constexpr void (*movers[])(CopyRun) = {move_each<1>, move_each<2>, move_each<4>, move_each<8>,
                                           move_each<16>};
    movers[std::countr_zero(static_cast<unsigned>(size))](run);
  } else if (run.streams && run.count * size >= 4 * cache_line) {
    QUOIN_CPU_KERNEL(context.path, stream_bytes)(run.to, run.from, run.count * size);
  } else {
    std::memcpy(run.to, run.from, to_size(run.count * size));
  }
}

template <int Bytes>
void transpose_tile(const Context& context, const CopyRun& tile, Index rows) {
  if constexpr (Bytes >= 2 && Bytes <= 8) {  // which vectors can carry bit for bit
    using T =
        std::conditional_t<Bytes == 2, UpperHalf, std::conditional_t<Bytes == 4, float, double>>;
    QUOIN_CPU_KERNEL(context.path, copy_grid<T, T>)
    (static_cast<T*>(tile.to), tile.to_stride,
     {static_cast<const T*>(tile.from), 1, tile.from_stride}, rows, tile.count);
  } else {
    for (Index i = 0; i < rows; ++i)
      move_each<Bytes>({static_cast<char*>(tile.to) + i * tile.to_stride * Bytes, 1,
                        static_cast<const char*>(tile.from) + i * Bytes, tile.from_stride,
                        tile.count, false});
  }
}

/// One thread's means of doing a share of a copy.
struct Copier {
  const Context& context;
  CopyKernels kernels;
  bool streams;
  const CopyProblem& copy;

  void copy_run(const CopyRun& run) const {
    kernels.cast != nullptr ? kernels.cast(context, run)
                            : move_run(context, run, bytes_of(copy.to.type));
  }

  /// Tiles pass through a buffer, so that both sides touch memory in long runs whatever their
  /// strides do to the cache's sets.
  void copy_transposed(int axis, Index parts, Index part) const {
    const Index size = bytes_of(copy.from.type);
    const Index side = size <= 4 ? 256 : 128;
    const Index pitch = side + cache_line / size;
    Loop<2> outer = copy.loop;
    const Loop<2>::Axis across = outer.take_innermost();
    const Loop<2>::Axis down = outer.take(axis);
    const Index tile_rows = ceil_div(down.extent, side);
    const Index tile_columns = ceil_div(across.extent, side);
    char* const staged = scratch<char>(side * pitch * size);
    const Share share(outer.size() * tile_rows * tile_columns, parts, part);
    for (Index tile = share.begin; tile < share.end; ++tile) {
      const auto [to_at, from_at] = outer.offsets(tile / (tile_rows * tile_columns));
      const Index i = tile % tile_rows * side;
      const Index j = tile / tile_rows % tile_columns * side;
      const Index rows = std::min(side, down.extent - i);
      const Index columns = std::min(side, across.extent - j);
      kernels.transpose(context,
                        {staged, pitch, address_of(copy.from, from_at + i + j * across.strides[1]),
                         across.strides[1], columns, false},
                        rows);
      for (Index r = 0; r < rows; ++r)
        copy_run({address_of(copy.to, to_at + (i + r) * down.strides[0] + j), 1,
                  staged + r * pitch * size, 1, columns, streams});
    }
  }

  /// By columns, of as many rows at a time as stay in the nearest cache.
  void copy_short_rows(Index parts, Index part) const {
    constexpr Index block = 256;
    Loop<2> rows = copy.loop;
    const Loop<2>::Axis across = rows.take_innermost();
    const Loop<2>::Offsets down = rows.innermost().strides;
    const Share share(rows.size(), parts, part, cache_line);
    rows.for_each_run(share.begin, share.end, [&](Loop<2>::Offsets at, Index count) {
      for (Index i = 0; i < count; i += block) {
        for (Index j = 0; j < across.extent; ++j)
          copy_run({address_of(copy.to, at[0] + i * down[0] + j * across.strides[0]), down[0],
                    address_of(copy.from, at[1] + i * down[1] + j * across.strides[1]), down[1],
                    std::min(block, count - i), false});
      }
    });
  }

  void copy_share(Index parts, Index part) const {
    if (const int axis = transposed_axis(copy.loop); axis >= 0)
      return copy_transposed(axis, parts, part);
    const Loop<2>::Offsets strides = copy.loop.innermost().strides;
    const Share share(copy.loop.size(), parts, part, cache_line);
    if (copy.loop.rank() > 1 && copy.loop.innermost().extent <= 4)
      return copy_short_rows(parts, part);
    copy.loop.for_each_run(share.begin, share.end, [&](Loop<2>::Offsets at, Index count) {
      copy_run({address_of(copy.to, at[0]), strides[0], address_of(copy.from, at[1]), strides[1],
                count, streams});
    });
  }
};

/// A task takes the same share of every copy. Parts joined on an inner axis then fill the same
/// rows of the result together, while those are in cache.
QUOIN_DEFINITION void copy(Context& context, Copies copies, CopyKernels kernels) {
  Index bytes = 0;
  for (const CopyProblem& each : copies) bytes += each.loop.size() * bytes_of(each.to.type);
  const int threads = context.threads_for_bytes(bytes);
  const Index tasks = std::max<Index>(threads, bytes >> 20);
  const bool streams = context.streams(bytes);
  context.pool.run(threads, tasks, [&](Index task) {
    for (const CopyProblem& each : copies)
      Copier{context, kernels, streams, each}.copy_share(tasks, task);
    if (streams) QUOIN_CPU_KERNEL(context.path, end_streaming)();
  });
}

/// Each thread writes one element, and then copies what it has so far, up to a block that stays in
/// cache.
QUOIN_DEFINITION void fill(Context& context, const View& to, const void* value) {
  const Index size = bytes_of(to.type);
  const int threads = context.threads_for_bytes(to.layout.size() * size);
  context.pool.run(threads, threads, [&](Index task) {
    const Share share(to.layout.size(), threads, task);
    char* const first = address_of(to.origin(), share.begin);
    std::memcpy(first, value, to_size(size));
    for (Index done = size, next = 0; done < share.size() * size; done += next) {
      next = std::min({done, Index{16} << 10, share.size() * size - done});
      std::memcpy(first + done, first, to_size(next));
    }
  });
}

}  // namespace quoin::detail::cpu
