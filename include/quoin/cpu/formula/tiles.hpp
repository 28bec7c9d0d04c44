// Cuts a formula's visits into tiles, where an input lies down the rows of the result.
#pragma once

#include "quoin/cpu/ops/runs.hpp"

namespace quoin::detail::cpu {

/// A tile is a small problem of its own, whose inputs have been transposed to lie along its rows.
class FormulaTiles {
 public:
  struct Tile {
    Origin operands[Formula::max_operands];
    OperandLoop visits{OperandLoop::Uncleared{}};
    Index run;  ///< Visits that may be made together.
  };

  /// The axis that an input lies along, or -1 if tiles would not pay.
  static int axis_of(const FormulaProblem& p) {
    const OperandLoop::Axis across = p.kept.innermost();
    for (int axis = 0; axis + 1 < p.kept.rank() && across.extent >= 8; ++axis) {
      const Index extent = p.kept[axis].extent;
      for (int i = 0; i < p.formula.inputs && extent >= 8 && extent * across.extent >= 256; ++i) {
        if (lies_down(p.kept[axis], across, i)) return axis;
      }
    }
    return -1;
  }

  FormulaTiles(const FormulaProblem& p, int axis)
      : p_(p),
        outer_(p.kept),
        across_(outer_.take_innermost()),
        down_(outer_.take(axis)),
        columns_(even_part(across_.extent, area / std::min<Index>(down_.extent, 128))),
        rows_(even_part(down_.extent, area / columns_)) {}

  Index count() const {
    return outer_.size() * ceil_div(down_.extent, rows_) * ceil_div(across_.extent, columns_);
  }

  /// Valid until this thread asks for another.
  Tile stage(const Context& context, Index number) const {
    // None is wider, since the parts of a complex tensor are two operands.
    constexpr std::array transposers{transpose_tile<1>, transpose_tile<2>, transpose_tile<4>,
                                     transpose_tile<8>};
    const Index tile_rows = ceil_div(down_.extent, rows_);
    const Index tile_columns = ceil_div(across_.extent, columns_);
    const OperandLoop::Offsets corner = outer_.offsets(number / (tile_rows * tile_columns));
    const Index top = number % tile_rows * rows_;
    const Index left = number / tile_rows % tile_columns * columns_;
    OperandLoop::Axis down{std::min(rows_, down_.extent - top), down_.strides};
    OperandLoop::Axis across{std::min(columns_, across_.extent - left), across_.strides};
    // Whole rows stay dense. Parts of rows are spaced so as to spread over the cache's sets.
    const Index pitch = tile_columns == 1 ? columns_ : columns_ + 32;
    Index bytes = 0;
    for (int i = 0; i < p_.formula.inputs; ++i) bytes += room_for(i, pitch);
    char* next = scratch<char>(bytes, Scope::totals);
    Tile tile;
    for (int i = 0; i < p_.formula.operands(); ++i) {
      Origin& origin = tile.operands[i] = p_.operands[i];
      const std::size_t own = to_size(i);
      origin.offset += corner[own] + top * down.strides[own] + left * across.strides[own];
      if (i >= p_.formula.inputs || !lies_down(down_, across_, i)) continue;
      transposers[to_size(std::countr_zero(to_size(bytes_of(origin.type))))](
          context, {next, pitch, address_of(origin, 0), across.strides[own], across.extent, false},
          down.extent);
      origin = {std::exchange(next, next + room_for(i, pitch)), 0, origin.type};
      down.strides[own] = pitch;
      across.strides[own] = 1;
    }
    tile.visits.add(down.extent, down.strides);
    tile.visits.add(across.extent, across.strides);
    tile.run = tile_columns == 1 ? down.extent * across.extent : across.extent;
    return tile;
  }

 private:
  static constexpr Index area = 32768;

  static bool lies_down(const OperandLoop::Axis& down, const OperandLoop::Axis& across, int input) {
    return down.strides[to_size(input)] == 1 && magnitude(across.strides[to_size(input)]) > 1;
  }

  static Index even_part(Index extent, Index most) {
    return std::min(extent, round_up(ceil_div(extent, ceil_div(extent, most)), 32));
  }

  Index room_for(int input, Index pitch) const {
    const Index bytes = round_up(rows_ * pitch * bytes_of(p_.operands[input].type), cache_line);
    return lies_down(down_, across_, input) ? bytes : 0;
  }

  const FormulaProblem& p_;
  OperandLoop outer_;
  OperandLoop::Axis across_;
  OperandLoop::Axis down_;
  Index columns_;
  Index rows_;
};

}  // namespace quoin::detail::cpu
