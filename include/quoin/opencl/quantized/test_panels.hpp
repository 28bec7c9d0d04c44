// Quantised weights for self-checks.
#pragma once

#include "quoin/core/blocks.hpp"
#include "quoin/opencl/runtime/test_values.hpp"

namespace quoin::detail::opencl {

/// Panels with every code, and scales of 1. `values` is set to their weights, which are whole.
QUOIN_COLD inline void* whole_panels(Plan& plan, const PanelLayout& layout, Index rows, Index depth,
                                     std::int8_t* values) {
  const QuantizedFormat& format = *layout.format;
  std::vector<std::uint8_t> panels(to_size(ceil_div(rows, PanelLayout::rows) * layout.bytes));
  for (Index first = 0; first < rows * depth; first += format.values) {
    Block block{{}, {}, {1.0F, format.has_offsets() ? -1.0F : 0.0F}};
    std::fill_n(block.scales, std::size(block.scales),
                static_cast<std::uint8_t>(format.factors() == 0 ? 128 : 1 + format.scales.zero));
    for (Index i = 0; i < format.values; ++i)
      block.codes[i] =
          static_cast<std::uint8_t>(scattered(first + i) % (1U << format.codes.bits()));
    float decoded[256];
    decode_block(format, block, decoded);
    std::transform(decoded, decoded + format.values, values + first,
                   [](float x) { return static_cast<std::int8_t>(x); });
    map_panel_block(layout, panels.data(), first / depth, first % depth / format.values, block);
  }
  return plan.constant(panels.data(), panels.size());
}

}  // namespace quoin::detail::opencl
