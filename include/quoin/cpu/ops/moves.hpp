// Moves and converts elements, however they are laid out. Each box here has the strides of a target
// and of a source.
#pragma once

#include "quoin/cpu/ops/boxes.hpp"
#include "quoin/cpu/simd/sets.hpp"

namespace quoin::detail::cpu {

inline char* address_of(const Origin& origin, Index offset) {
  return static_cast<char*>(origin.memory) + (origin.offset + offset) * bytes_of(origin.type);
}

template <int Bytes>
using Word = std::conditional_t<
    Bytes == 1, std::uint8_t,
    std::conditional_t<Bytes == 2, std::uint16_t,
                       std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>>;

/// Chooses by the size of an element, from a list of one for each power of two.
template <class T, std::size_t Count>
T for_size(const T (&choices)[Count], Index bytes) {
  return choices[std::countr_zero(to_size(bytes))];
}

/// Two axes of a box.
struct GridMove {
  char* to;
  const char* from;
  Loop<2>::Axis down;
  Loop<2>::Axis across;
};

/// Rows of `Bytes` to twice as many go in two moves, which may overlap. Strides count bytes.
template <int Bytes>
void move_short_rows(const GridMove& grid) {
  auto [to, from, down, across] = grid;
  const Index last = across.extent - Bytes;
  for (Index i = 0; i < down.extent; ++i) {
    std::memcpy(to + i * down.strides[0], from + i * down.strides[1], Bytes);
    std::memcpy(to + i * down.strides[0] + last, from + i * down.strides[1] + last, Bytes);
  }
}

/// A loop of a fixed length, which compilers turn into vectors. Returns how many it moved. It may
/// read between the source's elements, but never past them.
template <int Bytes, int Step>
QUOIN_INLINE Index move_in_vectors(char* to, const char* from, Index count, Index ahead) {
  constexpr Index lanes = 16 / Bytes;
  Word<Bytes> read[Step == 2 ? 2 * lanes : lanes], words[lanes];
  if (Step == 0) std::fill_n(words, lanes, load_bits<Word<Bytes>>(from));
  Index at = 0;
  for (; at + lanes + (Step == 2) <= count; at += lanes) {
    if constexpr (Step != 0) {
      if (Step == -1) prefetch<false>(from, ahead - at * Bytes);
      std::memcpy(read, from + (Step == 2 ? 2 * at : 1 - at - lanes) * Bytes, sizeof read);
      for (Index i = 0; i < lanes; ++i) words[i] = read[Step == 2 ? 2 * i : lanes - 1 - i];
    }
    std::memcpy(to + at * Bytes, words, sizeof words);
  }
  return at;
}

inline bool goes_in_vectors(const Loop<2>::Axis& axis, Index bytes) {
  const Index step = axis.strides[1];
  return axis.strides[0] == 1 && (step == 0 || step == -1 || step == 2) && bytes <= 4 &&
         axis.extent * bytes >= 16;
}

template <int Bytes>
void move_elements(const GridMove& grid) {
  const auto [target, source, down, across] = grid;
  const bool in_vectors = goes_in_vectors(across, Bytes);
  // The processor does not foresee rows that go one way, whose elements go the other.
  [[maybe_unused]] const Index ahead = down.strides[1] * Bytes * (across.extent < 128 ? 16 : 4);
  for (Index i = 0; i < down.extent; ++i) {
    char* const to = target + i * down.strides[0] * Bytes;
    const char* const from = source + i * down.strides[1] * Bytes;
    Index j = 0;
    if constexpr (Bytes <= 4) {
      if (in_vectors)
        j = across.strides[1] == 0   ? move_in_vectors<Bytes, 0>(to, from, across.extent, ahead)
            : across.strides[1] == 2 ? move_in_vectors<Bytes, 2>(to, from, across.extent, ahead)
                                     : move_in_vectors<Bytes, -1>(to, from, across.extent, ahead);
    }
    QUOIN_UNROLL_BY_4
    for (; j < across.extent; ++j)
      std::memcpy(to + j * across.strides[0] * Bytes, from + j * across.strides[1] * Bytes, Bytes);
  }
}

/// Gives one side the strides of dense elements.
inline void make_dense(Loop<2>& box, std::size_t side) {
  Index stride = 1;
  for (int axis = box.rank() - 1; axis >= 0; stride *= box[axis--].extent)
    box[axis].strides[side] = stride;
}

/// One side of a move.
struct Elements {
  Index bytes;
  Transpose transpose;  ///< May be null.
};

template <class T>
QUOIN_PER_LIBRARY inline constexpr Elements elements_of{sizeof(T), transpose_tile<sizeof(T)>};

struct Mover {
  const Context* context;
  Elements target;
  Elements source;
  Convert convert;  ///< Null where the types are the same.

  void move_run(void* to, const void* from, Index count, bool streams) const {
    if (convert != nullptr) return convert(*context, {to, from, count, streams});
    if (streams && count * target.bytes >= 4 * cache_line)
      return QUOIN_CPU_KERNEL(context->path, copy_bytes)(to, from, count * target.bytes, true);
    std::memcpy(to, from, to_size(count * target.bytes));
  }

  /// Leaves the box as it was.
  QUOIN_NOINLINE void move(char* to, const char* from, Loop<2>& box, bool streams = false) const {
    if (box.rank() == 0) return move_run(to, from, 1, false);
    const int last = box.rank() - 1;
    const bool has_runs = box[last].strides[0] == 1 && box[last].strides[1] == 1;
    const Index wider = std::max(target.bytes, source.bytes);
    if (has_runs && (last == 0 || box[last].extent * wider >= 256))
      return move_grids(to, from, box, last - 1, last,
                        [&](const GridMove& grid) { move_long_rows(grid, streams); });
    if (convert == nullptr && !has_runs && transposes(to, from, box)) return;
    if (box.size() * wider > small_bytes) return move_halves(to, from, box, streams);
    convert != nullptr ? convert_dense(to, from, box, streams)
                       : move_small(to, from, box, has_runs);
  }

 private:
  /// So much stays in the nearest cache, in whatever order it is read.
  static constexpr Index small_bytes = 8192;

  void move_grids(char* to, const char* from, const Loop<2>& box, int down, int across,
                  FunctionRef<void(const GridMove&)> work) const {
    for_each_grid(box, down, across, [&](Loop<2>::Offsets at, const Loop<2>::Axis& rows) {
      work({to + at[0] * target.bytes, from + at[1] * source.bytes, rows, box[across]});
    });
  }

  void move_long_rows(const GridMove& grid, bool streams) const {
    const Index rows = grid.down.extent, count = grid.across.extent;
    const Index to_step = grid.down.strides[0] * target.bytes;
    const Index from_step = grid.down.strides[1] * source.bytes;
    streams = streams && (count * target.bytes >= 2048 ||
                          Run<char>{grid.to, 1}.fills_lines(count * target.bytes | to_step));
    // The processor does not foresee a jump from one row to the next.
    const auto unforeseen = [](Index step, Index bytes) {
      return magnitude(step) >= 2 * bytes ? std::min<Index>(bytes, 2048) : 0;
    };
    const Index fetched = unforeseen(from_step, count * source.bytes);
    const Index claimed = streams ? 0 : unforeseen(to_step, count * target.bytes);
    const Index ahead = count < 128 ? 8 : 2;
    for (Index i = 0; i < rows; ++i) {
      for (Index at = 0; i + ahead < rows && at < fetched; at += cache_line)
        prefetch<false>(grid.from, (i + ahead) * from_step + at);
      for (Index at = 0; i + ahead < rows && at < claimed; at += cache_line)
        prefetch<false>(grid.to, (i + ahead) * to_step + at);
      move_run(grid.to + i * to_step, grid.from + i * from_step, count, streams);
    }
  }

  /// Takes the axes along which one side is contiguous, until they fill a vector. `spared` is left.
  static Loop<2> take_line(Loop<2>& box, std::size_t side, std::size_t spared) {
    Loop<2>::Axis taken[4];
    int count = 0;
    for (Index length = 1; length < 16; length *= taken[count++].extent) {
      int axis = box.rank() - 1;
      while (axis >= 0 && (box[axis].strides[side] != length || box[axis].extent == 1 ||
                           box[axis].strides[spared] == 1))
        --axis;
      if (axis < 0) break;
      taken[count] = box.take(axis);
    }
    Loop<2> line;
    while (count-- > 0) line.add(taken[count].extent, taken[count].strides);
    return line;
  }

  /// Returns false, having done nothing, unless the sides lie along different axes, for long
  /// enough.
  QUOIN_NOINLINE bool transposes(char* to, const char* from, const Loop<2>& box) const {
    const int nearest = nearest_axis(box, 1);
    if (source.transpose == nullptr || nearest == nearest_axis(box, 0) ||
        magnitude(box[nearest].strides[1]) != 1)
      return false;
    Loop<2> rest = box;
    if (auto& [extent, strides] = rest[nearest]; strides[1] < 0) {
      to += (extent - 1) * strides[0] * target.bytes;
      from -= (extent - 1) * source.bytes;
      strides = {-strides[0], 1};
    }
    const Loop<2> across = take_line(rest, 0, 1), down = take_line(rest, 1, 0);
    if (std::min(across.size(), down.size()) < 8) return false;
    constexpr Index most = 256;
    Index row_offsets[most + 8], column_offsets[most + 8];
    const auto list = [](Index* offsets, const Loop<2>& line, std::size_t side, Index first) {
      const Index left = line.size() - first, count = left < most + 8 ? left : most;
      const Index stride = line.innermost().strides[side];
      line.for_each_run(first, first + count, [&](Loop<2>::Offsets at, Index length) {
        for (Index i = 0; i < length; ++i) *offsets++ = at[side] + i * stride;
      });
      return count;
    };
    for (Index j = 0, columns = 0; j < across.size(); j += columns) {
      columns = list(column_offsets, across, 1, j);
      for (Index i = 0, rows = 0; i < down.size(); i += rows) {
        rows = list(row_offsets, down, 0, i);
        for (Index iteration = 0; iteration < rest.size(); ++iteration) {
          const Loop<2>::Offsets at = rest.offsets(iteration);
          source.transpose(*context,
                           {to + (at[0] + j) * target.bytes, row_offsets,
                            from + (at[1] + i) * source.bytes, column_offsets, rows, columns});
        }
      }
    }
    return true;
  }

  void move_halves(char* to, const char* from, Loop<2>& box, bool streams) const {
    Loop<2>::Axis& axis = box[widest_axis(box, 0, 1)];
    const Index whole = axis.extent;
    const Index half = axis.extent = first_half(whole);
    move(to, from, box, streams);
    axis.extent = whole - half;
    move(to + half * axis.strides[0] * target.bytes, from + half * axis.strides[1] * source.bytes,
         box, streams);
    axis.extent = whole;
  }

  /// Only dense elements convert on vectors, so any others pass through a buffer.
  QUOIN_NOINLINE void convert_dense(char* to, const char* from, const Loop<2>& box,
                                    bool streams) const {
    alignas(cache_line) char gathered[small_bytes];
    alignas(cache_line) char converted[small_bytes];
    Loop<2> dense = box;
    const auto is_dense = [&](std::size_t side) {
      bool result = true;
      for (int axis = 0; axis < box.rank(); ++axis)
        result &= box[axis].extent == 1 || box[axis].strides[side] == dense[axis].strides[0];
      return result;
    };
    make_dense(dense, 0);
    const bool gathers = !is_dense(1), scatters = !is_dense(0);
    if (gathers) Mover{context, source, source, nullptr}.move(gathered, from, dense);
    move_run(scatters ? converted : to, gathers ? gathered : from, box.size(),
             streams && !scatters);
    if (!scatters) return;
    make_dense(dense = box, 1);
    Mover{context, target, target, nullptr}.move(to, converted, dense);
  }

  /// The inner loops take the handiest axes, unless the innermost goes in wider pieces.
  void move_small(char* to, const char* from, const Loop<2>& box, bool has_runs) const {
    const Index bytes = target.bytes;
    const int last = box.rank() - 1;
    const int across = has_runs || goes_in_vectors(box[last], bytes) ? last : handiest_axis(box);
    move_grids(to, from, box, handiest_axis(box, across), across, [&](const GridMove& grid) {
      using Move = void (*)(const GridMove&);
      constexpr Move by_elements[] = {move_elements<1>, move_elements<2>, move_elements<4>,
                                      move_elements<8>, move_elements<16>};
      constexpr Move by_rows[] = {move_short_rows<1>,  move_short_rows<2>,  move_short_rows<4>,
                                  move_short_rows<8>,  move_short_rows<16>, move_short_rows<32>,
                                  move_short_rows<64>, move_short_rows<128>};
      if (!has_runs) return for_size(by_elements, bytes)(grid);
      const auto [rows, steps] = grid.down;
      const Index length = grid.across.extent * bytes;
      by_rows[std::bit_width(to_size(length - 1) / 2)](
          {grid.to, grid.from, {rows, {steps[0] * bytes, steps[1] * bytes}}, {length, {1, 1}}});
    });
  }
};

template <class To, class From>
Mover mover_of(const Context& context) {
  if constexpr (std::is_same_v<To, From>)
    return {&context, elements_of<To>, elements_of<To>, nullptr};
  else
    return {&context, elements_of<To>, elements_of<From>, cast_run<To, From>};
}

}  // namespace quoin::detail::cpu
