// Cuts a formula's iterations into tiles, where an input lies across the rows of the result.
#pragma once

#include "quoin/cpu/ops/moves.hpp"

namespace quoin::detail::cpu {

/// No element of a formula is wider, since the parts of a complex tensor are two operands.
inline Elements transposable(Index bytes) {
  constexpr Transpose transposers[] = {transpose_tile<1>, transpose_tile<2>, transpose_tile<4>,
                                       transpose_tile<8>};
  return {bytes, for_size(transposers, bytes)};
}

/// A tile is a small problem of its own, whose inputs have been copied to lie along its rows.
class FormulaTiles {
 public:
  struct Tile {
    Origin operands[Formula::max_operands];
    OperandLoop nest{OperandLoop::Uncleared{}};
  };

  /// An input that lies along another axis than the result, or -1 if tiles would not pay.
  static int crossed_input(const FormulaProblem& p) {
    for (int i = 0; p.kept.rank() > 1 && i < p.formula.inputs; ++i) {
      if (is_crossed(p, i) && p.kept.size() >= 1024) return i;
    }
    return -1;
  }

  FormulaTiles(const FormulaProblem& p, int input)
      : p_(p), tiles_(p.kept, to_size(p.formula.inputs), to_size(input), 32768) {}

  Index count() const { return tiles_.count(); }

  /// Valid until this thread asks for another.
  Tile stage(const Context& context, Index number) const {
    OperandLoop nest;
    const OperandLoop::Offsets corner = tiles_.tile(number, nest);
    const auto [staged, size] = tiles_.buffer_for(nest);
    const Index room = round_up(size, cache_line);
    Index bytes = 0;
    for (int i = 0; i < p_.formula.inputs; ++i)
      bytes += is_crossed(p_, i) ? room * bytes_of(p_.operands[i].type) : 0;
    char* next = scratch<char>(bytes, Scope::totals);
    Tile tile;
    for (int i = 0; i < p_.formula.operands(); ++i) {
      Origin& origin = tile.operands[i] = p_.operands[i];
      origin.offset += corner[to_size(i)];
      if (i >= p_.formula.inputs || !is_crossed(p_, i)) continue;
      Loop<2> box;
      for (int axis = 0; axis < nest.rank(); ++axis) {
        const Index stride = staged[to_size(axis)];
        box.add(nest[axis].extent, {stride, std::exchange(nest[axis].strides[to_size(i)], stride)});
      }
      const Elements elements = transposable(bytes_of(origin.type));
      Mover{&context, elements, elements, nullptr}.move(next, address_of(origin, 0), box);
      origin = {std::exchange(next, next + room * elements.bytes), 0, origin.type};
    }
    for (int axis = 0; axis < nest.rank(); ++axis)
      tile.nest.add(nest[axis].extent, nest[axis].strides);
    return tile;
  }

  /// The processor does not foresee a jump from one row to the next. Out of line, GCC would drop
  /// the call as having no effect.
  QUOIN_INLINE void fetch_row(const Tile& tile, Index iteration, bool streams) const {
    const OperandLoop::Offsets at = tile.nest.offsets(iteration);
    const OperandLoop::Axis& row = tile.nest[tile.nest.rank() - 1];
    for (int i = 0; i < (streams ? p_.formula.inputs : p_.formula.operands()); ++i) {
      const Origin& origin = tile.operands[i];
      if (origin.memory != p_.operands[i].memory || row.strides[to_size(i)] != 1) continue;
      for (Index byte = 0; byte < row.extent * bytes_of(origin.type); byte += cache_line)
        prefetch<false>(address_of(origin, at[to_size(i)]), byte);
    }
  }

 private:
  static bool is_crossed(const FormulaProblem& p, int input) {
    return nearest_axis(p.kept, to_size(input)) + 1 < p.kept.rank();
  }

  const FormulaProblem& p_;
  Tiles<Formula::max_operands> tiles_;
};

}  // namespace quoin::detail::cpu
