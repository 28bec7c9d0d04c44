// Products with a packed operand.
#pragma once

#include "quoin/cpu/gemm/batch.hpp"

namespace quoin::detail::cpu {

/// `a` is read in place, so it stays in rows. b is cut into the panels of the kernel that will run.
template <class T>
PackedForm fastest_form(Path path, Side side) {
  constexpr Index line = per_line<T>;
  if (side == Side::left || Complex<T>) return {.steps_unit = line, .odd_units = true};
  if (std::is_same_v<T, bfloat16> && multiplies_pairs(path))
    return {.lines = 32, .depth = 2, .steps_unit = 32};
  return {.lines = tile_shape<Wide<RealPart<T>>>(path).columns,
          .steps_are_nearer = false,
          .steps_unit = line,
          .odd_units = true};
}

template <class In>
class BlockReader final : public Reader<In> {
 public:
  BlockReader(Path path, const Blocking* blocking) : path_(path), blocking_(blocking) {}

  void read(Grid<Wide<In>> to, const In* operand, Index line, Index lines, Index at,
            Index depth) const override {
    const Blocking blocks = *blocking_;
    if (blocks.depth == 1 && to.row_stride == 1 &&
        to.column_stride == blocks.lines) {  // a whole panel
      return QUOIN_CPU_KERNEL(path_, convert_run<Wide<In>, In>)(
          to.data, operand + blocks.line_offset(line) + blocks.step_offset(at),
          depth * blocks.lines, false);
    }
    constexpr Index batch = 64;
    Index step_offsets[batch];
    for (Index first = 0; first < depth; first += batch) {
      const Index count = std::min(batch, depth - first);
      for (Index s = 0; s < count; ++s) step_offsets[s] = blocks.step_offset(at + first + s);
      for (Index i = 0; i < lines; ++i) {
        const In* const from = operand + blocks.line_offset(line + i);
        const Run<Wide<In>> run = to.row(i).from(first);
        for (Index s = 0; s < count; ++s) run[s] = from[step_offsets[s]];
      }
    }
  }

 private:
  Path path_;
  const Blocking* blocking_;
};

/// Past some count of rows, blocks that are copied to fit the cache repay the copying.
template <class In>
GemmMethod packed_method(Path path, const GemmProblem& p) {
  const PackedForm own = fastest_form<In>(path, Side::right);
  const Blocking* const b = p.b.blocking;
  if (p.k == 0 || p.a.blocking != nullptr || b->lines != own.lines || b->depth != own.depth)
    return GemmMethod::tiles;
  if (own.depth == 2) return GemmMethod::amx_packed;
  return p.m <= (Narrow<In> ? 48 : 128) ? GemmMethod::by_panels : GemmMethod::tiles;
}

template <class In>
void multiply_packed(Context& context, GemmProblem p) {
  const GemmMethod method = packed_method<In>(context.path, p);
  if (method != GemmMethod::tiles) {
    // As a grid, panels give the right place at any column that starts one.
    p.b.row_stride = p.b.blocking->lines;
    p.b.column_stride = p.b.blocking->group_stride / p.b.blocking->lines;
    return multiply_batch<In>(
        context, p, method,
        {.add_by_panels = QUOIN_CPU_KERNEL(context.path, add_product_by_panels<In>)});
  }
  const BlockReader<In> a(context.path, p.a.blocking);
  const BlockReader<In> b(context.path, p.b.blocking);
  multiply_batch<In>(
      context, p, method,
      {p.a.blocking != nullptr ? &a : nullptr, p.b.blocking != nullptr ? &b : nullptr});
}

}  // namespace quoin::detail::cpu
