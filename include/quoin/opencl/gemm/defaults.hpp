// The settings worth using on each family of devices, with the figures that rank them.
//
// NVIDIA's figures are fitted to measurements of an H100. The other GPUs' are estimates from their
// register files and local memory, and only their ratios matter; the tuner measures instead.
#pragma once

#include <span>

#include "quoin/opencl/gemm/config.hpp"

namespace quoin::detail::opencl {

struct GemmTuning {
  GemmConfig config;
  double rate;   ///< Multiply-adds a nanosecond on one compute unit that has `resident` groups.
  int resident;  ///< The work-groups that a compute unit runs at once.
  double unaligned_share = 0.82;  ///< Of `rate`, for a portable kernel that cannot load vectors.
};

struct FamilyTunings {
  std::span<const GemmTuning> rows;
  double unit_bytes_per_ns;  ///< What one compute unit can load from the shared cache.
  double launch_ns;
};

namespace tunings {

using enum GemmKernel;
using enum Arithmetic;

// clang-format off
inline constexpr GemmTuning nvidia[] = {
    {{wgmma, sixteen_bits, 128, 256, 4}, 3100, 1},
    {{wgmma, sixteen_bits, 128, 192, 5}, 2950, 1},
    {{wgmma, sixteen_bits, 128, 176, 5}, 2900, 1},
    {{wgmma, sixteen_bits, 128, 128, 6}, 2850, 1},
    {{wgmma, sixteen_bits, 64, 256, 5}, 2800, 1},
    {{wgmma, sixteen_bits, 64, 128, 8}, 2300, 1},
    {{wgmma, sixteen_bits, 64, 96, 8}, 1900, 1},
    {{wgmma, sixteen_bits, 64, 64, 6}, 2400, 2},
    {{wgmma, tf32, 128, 256, 4}, 1550, 1},
    {{wgmma, tf32, 128, 176, 5}, 1480, 1},
    {{wgmma, tf32, 128, 128, 6}, 1400, 1},
    {{wgmma, tf32, 128, 64, 8}, 900, 1},
    {{wgmma, split, 128, 128, 7}, 530, 1},
    {{wgmma, split, 128, 64, 9}, 480, 1},
    {{mma, sixteen_bits, 128, 256, 4, 64, 64}, 1500, 1},
    {{mma, sixteen_bits, 128, 128, 3, 64, 64}, 1490, 2},
    {{mma, sixteen_bits, 64, 64, 3, 32, 32}, 1250, 4},
    {{mma, tf32, 128, 128, 3, 64, 64}, 650, 2},
    {{mma, tf32, 64, 64, 3, 32, 32}, 500, 4},
    {{mma, split, 128, 128, 3, 64, 32}, 230, 1},
    {{mma, split, 64, 64, 3, 32, 32}, 190, 3},
    {{mma, doubles, 128, 128, 4, 64, 32}, 218, 1},
    {{mma, doubles, 64, 128, 3, 32, 64}, 216, 2},
    {{mma, doubles, 64, 64, 3, 32, 32}, 203, 3},
    {{tiled, floats, 256, 128, 8, 16, 8}, 187, 1, 0.72},
    {{tiled, floats, 128, 64, 8, 8, 8, 128}, 182, 4},
    {{tiled, floats, 64, 128, 8, 8, 8, 128}, 180, 4},
    {{tiled, floats, 128, 64, 16, 8, 8}, 163, 3, 1},
    {{tiled, floats, 64, 128, 16, 4, 8}, 162, 2},
    {{tiled, floats, 32, 128, 16, 4, 8}, 145, 4},
    {{tiled, floats, 16, 128, 32, 4, 4}, 110, 4},
    {{tiled, doubles, 128, 64, 8, 8, 4}, 80, 2},
    {{thin, floats, 1, 4, 128}, 40, 4},
    {{thin, floats, 1, 32, 256}, 20, 3},
    {{thin, floats, 4, 32, 256}, 60, 3},
    {{thin, floats, 4, 32, 128}, 50, 3},
};

inline constexpr GemmTuning desktop_gpu[] = {
    {{tiled, floats, 128, 128, 8, 8, 8}, 100, 2},
    {{tiled, floats, 64, 64, 16, 4, 4}, 70, 4},
    {{tiled, floats, 16, 128, 16, 4, 4}, 55, 4},
    {{tiled, doubles, 64, 64, 8, 4, 4}, 20, 4},
};

// Few registers for each work-item, and local memory that is no faster than the cache.
inline constexpr GemmTuning mobile_gpu[] = {
    {{tiled, floats, 32, 64, 8, 4, 8}, 25, 4},
};

inline constexpr GemmTuning cpu[] = {
    {{tiled, floats, 64, 64, 16, 8, 8}, 4, 1},
};

// Every family may also use these, which ask little: 64 work-items, and for each type some under
// 10 KB of local memory.
inline constexpr GemmTuning modest[] = {
    {{tiled, floats, 32, 32, 16, 4, 4}, 0.6, 8},
    {{tiled, doubles, 32, 32, 16, 4, 4}, 0.3, 8},
    {{tiled, doubles, 32, 32, 8, 4, 4}, 0.2, 8},
    {{thin, floats, 4, 32, 64}, 0.35, 8},
    {{thin, doubles, 4, 32, 64}, 0.18, 8},
};
// clang-format on

}  // namespace tunings

constexpr FamilyTunings tunings_of(Family family) {
  if (family == Family::nvidia) return {tunings::nvidia, 75, 3000};
  if (family == Family::desktop_gpu) return {tunings::desktop_gpu, 30, 5000};
  if (family == Family::mobile_gpu) return {tunings::mobile_gpu, 8, 20000};
  return {tunings::cpu, 10, 20000};
}

/// The modest rows' rates are shares of this: the family's best with the portable kernel.
constexpr double portable_rate(const FamilyTunings& family) {
  double best = 0;
  for (const GemmTuning& row : family.rows) {
    if (row.config.path() == GemmPath::portable) best = std::max(best, row.rate);
  }
  return best;
}

}  // namespace quoin::detail::opencl
