// The speeds that owners of GPUs have measured, which replace the estimates in each path's table.
#pragma once

#include "quoin/opencl/gemm/kernel.hpp"

namespace quoin::detail::opencl {

struct MeasuredRate {
  std::string_view device;
  std::string_view setting;
  double rate;  ///< As GemmTuning has it, on a large square product.
};

inline constexpr MeasuredRate measured_rates[] = {
    {"", "", 1},  // since no array may be empty
#include "quoin/opencl/gemm/measured.inl"
};

/// A setting that has run on such a device no longer waits for the tuner.
inline GemmChoice as_measured(GemmChoice choice, const DeviceFacts& facts,
                              std::span<const MeasuredRate> rates) {
  for (const MeasuredRate& measured : rates) {
    if (measured.device != facts.name || measured.setting != choice.name()) continue;
    choice.row.rate = measured.rate;
    choice.row.is_measured = true;
    choice.row.needs_tuning = false;
  }
  return choice;
}

}  // namespace quoin::detail::opencl
