// Makes panels, and reads rows or blocks back from them.
#pragma once

#include "quoin/cpu/quantized/fit.hpp"
#include "quoin/cpu/simd/sets.hpp"

namespace quoin::detail::cpu {

QUOIN_DEFINITION void run(Context& context, const RepackProblem& p) {
  using Step = RepackProblem::Step;
  const QuantizedFormat& format = *p.panels.format;
  const Index panels = ceil_div(p.rows, PanelLayout::rows);
  const Index blocks = p.depth / format.values;
  auto* const to = static_cast<std::uint8_t*>(p.to);
  const auto* const from = static_cast<const std::uint8_t*>(p.from);
  const int threads = context.threads_for_bytes(p.matrices * p.rows * p.depth * 4);
  context.pool.run(threads, p.matrices * panels, [&](Index panel) {
    const Index top = panel % panels * PanelLayout::rows;
    const Index start = panel * p.panels.bytes;
    if (p.step != Step::to_blocks) std::fill_n(to + start, p.panels.bytes, std::uint8_t{0});
    for (Index row = 0; row < std::min(p.rows - top, Index{PanelLayout::rows}); ++row) {
      for (Index number = 0; number < blocks; ++number) {
        const Index place = (panel / panels * p.rows + top + row) * blocks + number;
        Block block{};
        if (p.step == Step::to_blocks) {
          map_panel_block(p.panels, from + start, row, number, block);
          map_file_block(format, to + place * format.bytes, block);
          continue;
        }
        p.step == Step::from_blocks
            ? map_file_block(format, from + place * format.bytes, block)
            : fit_block(format, static_cast<const float*>(p.from) + place * format.values, block);
        map_panel_block(p.panels, to + start, row, number, block);
      }
    }
  });
}

template <class T>
void run(Context& context, const DecodeProblem& p, Types<T> /*types*/) {
  const QuantizedFormat& format = *p.panels.format;
  const auto row_of = [&](Index i) {
    if (p.indices.memory == nullptr) return p.padded(i);
    const auto index = load_bits<Index>(p.indices.address<Index>() + i);
    if (index < -p.rows || index >= p.rows) refuse("gather", bad_index(index, p.rows));
    return index < 0 ? index + p.rows : index;
  };
  for (Index i = 0; i < p.count; ++i) row_of(i);  // so that a bad index leaves `out` as it was
  context.pool.run(context.threads_for_bytes(p.count * p.depth * 8), p.count, [&](Index i) {
    for (Index at = 0, row = row_of(i); at < p.depth; at += format.values) {
      Block block{};
      float values[256];
      map_panel_block(p.panels, p.matrices.address<const std::uint8_t>(), row, at / format.values,
                      block);
      decode_block(format, block, values);
      from_floats(context, p.out.address<T>() + i * p.depth + at, values, format.values, false);
    }
  });
}

}  // namespace quoin::detail::cpu
