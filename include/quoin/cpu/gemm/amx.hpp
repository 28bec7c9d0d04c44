// bfloat16 products on Intel's AMX tiles, or else by AVX512-BF16. Both take subnormal operands and
// sums as zero.
#pragma once

#include <optional>

#include "quoin/cpu/gemm/blocks.hpp"

#if defined(QUOIN_AMX)
namespace quoin::detail::cpu::amx {

/// Four tile registers hold a square of sums this wide, and a step covers this much of k.
inline constexpr Index side = 32;

/// The sums of a block and its packed b share the second-level cache; a strip of `a` has the first.
inline constexpr Index block_side = 512;

/// While it lives, each of the eight tile registers has 16 rows of 64 bytes.
class TileRegisters {
 public:
  TileRegisters() {
    alignas(64) std::uint8_t config[64] = {1};
    for (int tile = 0; tile < 8; ++tile) {
      config[16 + 2 * tile] = 64;
      config[48 + tile] = 16;
    }
    asm volatile("ldtilecfg %0" ::"m"(config));
  }
  TileRegisters(const TileRegisters&) = delete;
  TileRegisters& operator=(const TileRegisters&) = delete;
  ~TileRegisters() { asm volatile("tilerelease"); }
};

// A tile register is named in the instruction's text, so these cannot be functions.
#define QUOIN_TILE_IN(instruction, tile, from, stride) \
  asm volatile(instruction " (%0,%1,1), %%tmm" #tile::"r"(from), "r"(stride) : "memory")
#define QUOIN_TILE_OUT(tile, to, stride) \
  asm volatile("tilestored %%tmm" #tile ", (%0,%1,1)" ::"r"(to), "r"(stride) : "memory")

/// sums = a @ b, or += if `adds`, for one square. `depth` is a multiple of `side`.
inline void multiply_square(Grid<float> sums, Grid<const bfloat16> a, const bfloat16* panel,
                            Index depth, bool adds, bool panel_is_far) {
  const Index sums_bytes = sums.row_stride * 4;
  const Index a_bytes = a.row_stride * 2;
  const Index panel_bytes = 4 * side;
  if (adds) {
    QUOIN_TILE_IN("tileloadd", 0, sums.data, sums_bytes);
    QUOIN_TILE_IN("tileloadd", 1, sums.from(0, 16).data, sums_bytes);
    QUOIN_TILE_IN("tileloadd", 2, sums.from(16, 0).data, sums_bytes);
    QUOIN_TILE_IN("tileloadd", 3, sums.from(16, 16).data, sums_bytes);
  } else {
    asm volatile("tilezero %tmm0; tilezero %tmm1; tilezero %tmm2; tilezero %tmm3");
  }
  for (Index at = 0; at < depth; at += side) {
    for (Index line = 0; panel_is_far && line < side; ++line)
      prefetch<false>(panel, (at + 2 * side + line) * side);
    // The "t1" load keeps the panel from pushing `a` out of the first-level cache.
    QUOIN_TILE_IN("tileloadd", 4, a.data + at, a_bytes);
    QUOIN_TILE_IN("tileloaddt1", 6, panel + at * side, panel_bytes);
    asm volatile("tdpbf16ps %tmm6, %tmm4, %tmm0");
    QUOIN_TILE_IN("tileloaddt1", 7, panel + at * side + side, panel_bytes);
    asm volatile("tdpbf16ps %tmm7, %tmm4, %tmm1");
    QUOIN_TILE_IN("tileloadd", 5, a.row(16).data + at, a_bytes);
    asm volatile("tdpbf16ps %tmm6, %tmm5, %tmm2; tdpbf16ps %tmm7, %tmm5, %tmm3");
  }
  QUOIN_TILE_OUT(0, sums.data, sums_bytes);
  QUOIN_TILE_OUT(1, sums.from(0, 16).data, sums_bytes);
  QUOIN_TILE_OUT(2, sums.from(16, 0).data, sums_bytes);
  QUOIN_TILE_OUT(3, sums.from(16, 16).data, sums_bytes);
}

#undef QUOIN_TILE_IN
#undef QUOIN_TILE_OUT

/// As multiply_square, on vectors, and for only so many rows, and so many `Vectors` of columns.
template <int Vectors>
__attribute__((target("avx512f"))) void multiply_square_by_dots(Grid<float> sums,
                                                                Grid<const bfloat16> a,
                                                                const bfloat16* panel, Index rows,
                                                                Index depth, bool adds) {
  constexpr int count = 16;
  constexpr int strip = count / Vectors;
  for (Index i = 0; i < rows; i += strip) {
    __m512 tile[count];
    QUOIN_UNROLL
    for (int v = 0; v < count; ++v)
      tile[v] = adds ? _mm512_loadu_ps(sums.from(i + v / Vectors, v % Vectors * 16).data)
                     : _mm512_setzero_ps();
    for (Index at = 0; at < depth; at += 2) {
      __m512i columns[Vectors];
      QUOIN_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        prefetch(panel, (at + 16 + v) * side);
        columns[v] = _mm512_loadu_si512(panel + (at + v) * side);
      }
      QUOIN_UNROLL
      for (int v = 0; v < count; ++v) {
        const __m512i pair = _mm512_set1_epi32(load_bits<int>(a.row(i + v / Vectors).data + at));
        asm("vdpbf16ps %2, %1, %0" : "+v"(tile[v]) : "v"(pair), "v"(columns[v % Vectors]));
      }
    }
    QUOIN_UNROLL
    for (int v = 0; v < count; ++v)
      _mm512_storeu_ps(sums.from(i + v / Vectors, v % Vectors * 16).data, tile[v]);
  }
}

/// Copies to contiguous rows, bit for bit.
template <class T>
void copy_rows(Grid<T> to, Grid<const T> from, Index rows, Index columns) {
  if (from.column_stride == 1) {
    for (Index i = 0; i < rows; ++i)
      std::memcpy(to.row(i).data, from.row(i).data, to_size(columns) * sizeof(T));
  } else {
    avx512::copy_grid(reinterpret_cast<UpperHalf*>(to.data), to.row_stride,
                      Grid<const UpperHalf>{reinterpret_cast<const UpperHalf*>(from.data),
                                            from.row_stride, from.column_stride},
                      rows, columns);
  }
}

/// Cuts contiguous rows into panels, in which each column's values for two steps of k lie together.
/// Pads both directions with zeros, to multiples of `side`.
__attribute__((target("avx512f,avx512bw"))) inline void interleave_rows(bfloat16* panels,
                                                                        Grid<const bfloat16> b,
                                                                        Index k, Index n) {
  constexpr Index strip_rows = 8;
  const Index depth = round_up(k, side);
  // Word 2i takes word i of the first row, and word 2i + 1 takes word i of the second.
  const __m512i counting = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  const __m512i low = _mm512_add_epi32(_mm512_mullo_epi32(counting, _mm512_set1_epi32(0x10001)),
                                       _mm512_set1_epi32(32 << 16));
  const __m512i high = _mm512_add_epi16(low, _mm512_set1_epi16(16));
  for (Index top = 0; top < depth; top += strip_rows) {
    for (Index j = 0; j < n; j += side) {
      const auto columns = static_cast<__mmask32>((Index{1} << std::min(side, n - j)) - 1);
      for (Index at = top; at < top + strip_rows; at += 2) {
        __m512i rows[2];
        for (Index r = 0; r < 2; ++r) {
          prefetch<false>(b.data, (at + r + strip_rows) * b.row_stride + j);
          rows[r] = at + r < k ? _mm512_maskz_loadu_epi16(columns, b.from(at + r, j).data)
                               : _mm512_setzero_si512();
        }
        bfloat16* const to = panels + j * depth + at * side;
        _mm512_storeu_si512(to, _mm512_permutex2var_epi16(rows[0], low, rows[1]));
        _mm512_storeu_si512(to + side, _mm512_permutex2var_epi16(rows[0], high, rows[1]));
      }
    }
  }
}

template <class T>
void pack_pairs(T* panels, T* staging, Grid<const T> b, Index k, Index n) {
  if (b.column_stride == 1) return interleave_rows(panels, b, k, n);
  // Where columns are contiguous, the pairs exist already, and move as 32-bit words.
  const bool has_pairs = b.row_stride == 1 && b.column_stride % 2 == 0 && k % side == 0;
  for (Index j = 0; j < n; j += side) {
    T* const panel = panels + j * round_up(k, side);
    const Index columns = std::min(side, n - j);
    if (has_pairs) {
      avx512::copy_grid(reinterpret_cast<float*>(panel), side,
                        Grid<const float>{reinterpret_cast<const float*>(b.from(0, j).data), 1,
                                          b.column_stride / 2},
                        k / 2, columns);
    } else {
      copy_rows<T>({staging, side, 1}, b.from(0, j), k, columns);
      interleave_rows(panel, {staging, side, 1}, k, columns);
    }
  }
}

/// Stands in for pack_pairs, for so many columns and steps of a b that is no grid.
using PairReader = FunctionRef<void(bfloat16* panels, Index column, Index n, Index at, Index k)>;

/// Rows and columns past the edges are multiplied too, from whatever is there, and never stored.
template <class T>
void multiply_block(bool has_tiles, const Product<T>& p, bool b_is_packed,
                    const Reader<T, T>* reader, const PairReader* of_b) {
  const Index depth = even_block(p.k, block_side, side);
  const Index strip_size = side * padded_row<bfloat16>(depth);
  // Packed panels may all fall in the same cache sets, so they are copied if they are used often.
  const bool reads_b_in_place = b_is_packed && p.m <= 4 * side;
  const Index panels_size = reads_b_in_place ? 0 : round_up(depth, side) * round_up(p.n, side);
  const Index sums_stride = padded_row<float>(round_up(p.n, side));
  const Index sums_rows = depth == p.k ? side : round_up(p.m, side);
  auto* const panels = scratch<bfloat16>(panels_size + strip_size + 2 * sums_rows * sums_stride);
  const Grid<bfloat16> strip{panels + panels_size, padded_row<bfloat16>(depth), 1};
  const Grid<float> all_sums{reinterpret_cast<float*>(strip.data + strip_size), sums_stride, 1};

  for (Index at = 0; at < p.k; at += depth) {
    const Index count = std::min(depth, p.k - at);
    const Index padded = round_up(count, side);
    const Index steps = has_tiles ? padded : round_up(count, 2);
    if (of_b != nullptr) (*of_b)(panels, p.first_column, p.n, at, count);
    if (of_b == nullptr && !b_is_packed)
      pack_pairs<T>(panels, strip.data, p.b.from(at, 0), count, p.n);
    for (Index j = 0; b_is_packed && !reads_b_in_place && j < p.n; j += side)
      std::memcpy(panels + j * padded, p.b.from(at, j).data,
                  to_size(side * padded) * sizeof(bfloat16));
    const Grid<const bfloat16> b =
        reads_b_in_place ? p.b.from(at, 0) : Grid<const bfloat16>{panels, side, padded};
    for (Index i = 0; i < p.m; i += side) {
      const Index rows = std::min(side, p.m - i);
      const Grid<float> sums = all_sums.from(depth == p.k ? 0 : i, 0);
      const Grid<const bfloat16> a = p.a.from(i, at);
      // Whole lines that fall in different cache sets can be loaded from where they lie.
      const bool copies = reader != nullptr || rows < side || a.row_stride % 512 == 0 ||
                          (has_tiles ? !a.row(0).fills_lines(count | a.row_stride)
                                     : a.column_stride != 1 || count < steps);
      if (reader != nullptr)
        reader->read(strip, p.a.data, p.first_row + i, rows, p.first_step + at, count);
      if (reader == nullptr && copies) copy_rows<T>(strip, a, rows, count);
      for (Index r = 0; r < rows && count < steps; ++r) {
        std::fill(&strip.row(r)[count], &strip.row(r)[steps], bfloat16(0));
      }
      Lookahead next_strip;
      if (i + side < p.m && p.k >= block_side) {
        next_strip = Lookahead::over(a.from(side, 0), side, count, ceil_div(p.n, side));
      }
      for (Index j = 0; j < p.n; j += side) {
        next_strip.step();
        const auto by_dots =
            p.n - j <= 16 ? multiply_square_by_dots<1> : multiply_square_by_dots<2>;
        has_tiles
            ? multiply_square(sums.from(0, j), copies ? strip : a, b.from(0, j).data, padded,
                              at > 0, reads_b_in_place && i == 0)
            : by_dots(sums.from(0, j), copies ? strip : a, b.from(0, j).data, rows, steps, at > 0);
      }
      if (at + count == p.k) avx512::finish_rows<T>(sums, rows, p.n, p.epilogue.from(i, 0));
    }
  }
}

template <class T>
void multiply(Path path, const Product<T>& whole, bool b_is_packed, const Reader<T, T>* reader,
              const PairReader* of_b = nullptr) {
  std::optional<TileRegisters> registers;
  if (path == Path::amx) registers.emplace();
  const Index rows = even_block(whole.m, block_side, side);
  const Index columns = even_block(whole.n, block_side, side);
  for (Index i = 0; i < whole.m; i += rows) {
    for (Index j = 0; j < whole.n; j += columns) {
      multiply_block(path == Path::amx,
                     whole.part(i, std::min(rows, whole.m - i), j, std::min(columns, whole.n - j)),
                     b_is_packed, reader, of_b);
    }
  }
}

}  // namespace quoin::detail::cpu::amx
#endif
