// Copies, casts, concat and fills on the CPU.
#pragma once

#include <cstring>

#include "quoin/cpu/ops/moves.hpp"

namespace quoin::detail::cpu {

template <class T>
void to_floats(const Context& context, float* to, const T* from, Index count, bool streams) {
  QUOIN_CPU_KERNEL(context.path, convert_run<float, T>)(to, from, count, streams);
}

template <class T>
void from_floats(const Context& context, T* to, const float* from, Index count, bool streams) {
  QUOIN_CPU_KERNEL(context.path, convert_run<T, float>)(to, from, count, streams);
}

template <int Bytes>
void transpose_tile(const Context& context, const Transposition& tile) {
  if constexpr (Bytes >= 2 && Bytes <= 8) {  // which vectors can carry bit for bit
    using T =
        std::conditional_t<Bytes == 2, UpperHalf, std::conditional_t<Bytes == 4, float, double>>;
    const bool is_narrow =
        std::min(tile.rows, tile.columns) < *QUOIN_CPU_KERNEL(context.path, width<T>);
    const Path path = is_narrow ? std::min(context.path, Path::avx2) : context.path;
    QUOIN_CPU_KERNEL(path, transpose_lines<T>)(tile);
  } else {
    for (Index i = 0; i < tile.rows; ++i) {
      char* const row = static_cast<char*>(tile.to) + tile.row_offsets[i] * Bytes;
      const char* const from = static_cast<const char*>(tile.from) + i * Bytes;
      for (Index j = 0, columns = tile.columns; j < columns; ++j)
        std::memcpy(row + j * Bytes, from + tile.column_offsets[j] * Bytes, Bytes);
    }
  }
}

/// A tile of many rows passes through a buffer, so that both sides touch memory in long runs
/// whatever their strides do to the cache's sets.
inline void copy_tiles(const Mover& mover, const CopyProblem& copy, bool streams, Index parts,
                       Index part) {
  const Index area = std::clamp<Index>(copy.loop.size() / parts, 1024, 65536);
  const Tiles<2> tiles(copy.loop, CopyProblem::of_to, CopyProblem::of_from,
                       mover.source.bytes <= 4 ? area : area / 4);
  const Share share(tiles.count(), parts, part);
  Loop<2> tile;
  for (Index number = share.begin; number < share.end; ++number) {
    const Loop<2>::Offsets at = tiles.tile(number, tile);
    char* const to = address_of(copy.to, at[0]);
    const char* const from = address_of(copy.from, at[1]);
    const auto [staged, size] = tiles.buffer_for(tile);
    Loop<2> direct, first, second;
    for (int axis = 0; axis < tile.rank(); ++axis) {
      const auto [extent, strides] = tile[axis];
      direct.add(extent, strides);
      first.add(extent, {staged[to_size(axis)], strides[1]});
      second.add(extent, {strides[0], staged[to_size(axis)]});
    }
    if (mover.convert == nullptr && !streams &&
        (!tiles.cuts_rows() || tile.size() < 16 * tile.innermost().extent)) {
      mover.move(to, from, direct);
      continue;
    }
    char* const buffer = scratch<char>(size * mover.source.bytes);
    Mover{mover.context, mover.source, mover.source, nullptr}.move(buffer, from, first);
    mover.move(to, buffer, second, streams);
  }
}

inline void copy_share(const Mover& mover, const CopyProblem& copy, bool streams, Index parts,
                       Index part) {
  const Index size = copy.loop.size();
  if (size > 1024 && nearest_axis(copy.loop, CopyProblem::of_from) + 1 < copy.loop.rank())
    return copy_tiles(mover, copy, streams, parts, part);
  const Share share = parts == 1 ? Share(size) : Share(size, parts, part, cache_line);
  for_each_box(copy.loop, share.begin, share.end,
               [&](Loop<2>::Offsets at, Loop<2>& box, Index /*done*/) {
                 mover.move(address_of(copy.to, at[0]), address_of(copy.from, at[1]), box, streams);
               });
}

/// A task takes the same share of every copy. Parts joined on an inner axis then fill the same
/// rows of the result together, while those are in cache.
QUOIN_DEFINITION void copy(Context& context, Copies copies, CopyKernels kernels) {
  Index bytes = 0;
  for (const CopyProblem& each : copies) bytes += each.loop.size() * bytes_of(each.to.type);
  const int threads = context.threads_for_bytes(bytes);
  const Index tasks = std::max<Index>(threads, bytes >> 20);
  const bool streams = context.streams(bytes);
  context.pool.run(threads, tasks, [&](Index task) {
    for (const CopyProblem& each : copies) {
      const Mover mover{&context,
                        {bytes_of(each.to.type), nullptr},
                        {bytes_of(each.from.type), kernels.transpose},
                        kernels.cast};
      copy_share(mover, each, streams, tasks, task);
    }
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
