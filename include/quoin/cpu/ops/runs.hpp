// Converts runs and grids of elements, however they are spaced, to or from the type they work in.
#pragma once

#include "quoin/cpu/simd/sets.hpp"

namespace quoin::detail::cpu {

inline char* address_of(const Origin& origin, Index offset) {
  return static_cast<char*>(origin.memory) + (origin.offset + offset) * bytes_of(origin.type);
}

template <int Bytes>
void move_each(CopyRun run) {
  for (Index i = 0; i < run.count; ++i)
    std::memcpy(static_cast<char*>(run.to) + i * run.to_stride * Bytes,
                static_cast<const char*>(run.from) + i * run.from_stride * Bytes, Bytes);
}

/// Elements that lie apart convert slowly one by one, so 16-bit ones pass through a buffer.
template <class To, class From>
void convert_spaced(const Context& context, const CopyRun& run) {
  if constexpr (Narrow<To> || Narrow<From>) {
    constexpr Index block = 256;
    const bool is_spaced = run.to_stride != 1 || run.from_stride != 1;
    for (Index at = 0; is_spaced && at < run.count; at += block) {
      alignas(cache_line) char gathered[block * sizeof(From)];
      alignas(cache_line) char converted[block * sizeof(To)];
      const Index count = std::min(run.count - at, Index{block});
      void* const to = static_cast<To*>(run.to) + at * run.to_stride;
      const void* const from = static_cast<const From*>(run.from) + at * run.from_stride;
      if (run.from_stride != 1)
        move_each<sizeof(From)>({gathered, 1, from, run.from_stride, count, false});
      cast_run<To, From>(context, {run.to_stride != 1 ? converted : to, 1,
                                   run.from_stride != 1 ? gathered : from, 1, count, false});
      if (run.to_stride != 1)
        move_each<sizeof(To)>({to, run.to_stride, converted, 1, count, false});
    }
    if (is_spaced) return;
  } else if constexpr (OneOf<To, double> && OneOf<From, double>) {
    if (run.to_stride == 1 && run.from_stride == 1)
      return QUOIN_CPU_KERNEL(context.path, convert_run<double, double>)(
          static_cast<To*>(run.to), static_cast<const From*>(run.from), run.count, run.streams);
  }
  cast_run<To, From>(context, run);
}

using Convert = void (*)(const Context&, const CopyRun&);

/// A grid of elements of any type.
struct Cells {
  Cells(const void* first, Index bytes, Index down, Index across)
      : data(static_cast<char*>(const_cast<void*>(first))),
        size(bytes),
        row_stride(down),
        column_stride(across) {}
  Cells(const Origin& origin, Index offset, Index down, Index across)
      : Cells(address_of(origin, offset), bytes_of(origin.type), down, across) {}

  char* row(Index i) const { return data + i * row_stride * size; }
  Cells transposed() const { return {data, size, column_stride, row_stride}; }

  char* data;
  Index size;
  Index row_stride;
  Index column_stride;
};

/// Goes along the grid's rows, unless they are so short that its columns are faster.
QUOIN_NOINLINE inline void convert_grid(const Context& context, Convert convert, Cells to,
                                        Cells from, Index rows, Index columns,
                                        bool streams = false) {
  if (to.row_stride == columns * to.column_stride &&
      from.row_stride == columns * from.column_stride)
    columns *= std::exchange(rows, 1);
  if (columns < std::min<Index>(rows, 8)) {
    to = to.transposed();
    from = from.transposed();
    std::swap(rows, columns);
  }
  // The processor does not foresee the jump from one row to the next.
  const Index ahead = columns < 128 ? 8 : 2;
  const Index fetched = from.column_stride == 1 ? std::min<Index>(columns * from.size, 2048) : 0;
  streams = streams && Run<char>{to.data, to.column_stride}.fills_lines(
                           (columns | (rows > 1 ? to.row_stride : 0)) * to.size);
  const Index claimed =
      to.column_stride == 1 && !streams ? std::min<Index>(columns * to.size, 2048) : 0;
  for (Index i = 0; i < rows; ++i) {
    for (Index at = 0; i + ahead < rows && at < fetched; at += cache_line)
      prefetch<false>(from.row(i + ahead), at);
    for (Index at = 0; i + ahead < rows && at < claimed; at += cache_line)
      prefetch<false>(to.row(i + ahead), at);
    convert(context,
            {to.row(i), to.column_stride, from.row(i), from.column_stride, columns, streams});
  }
}

}  // namespace quoin::detail::cpu
