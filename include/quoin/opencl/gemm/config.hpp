// The GEMM kernels, their settings, and the part of a problem that the choice among them rests on.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "quoin/core/element.hpp"
#include "quoin/core/options.hpp"
#include "quoin/opencl/device_facts.hpp"

namespace quoin::detail::opencl {

/// From the slowest, which every device has, to the fastest.
enum class GemmPath { portable, mma, wgmma };

constexpr const char* name_of(GemmPath path) {
  constexpr const char* names[] = {"portable", "mma", "wgmma"};
  return names[static_cast<int>(path)];
}

enum class GemmKernel { tiled, thin, mma, wgmma };

/// What a kernel multiplies. The portable kernels do 16-bit types as `floats`.
enum class Arithmetic { floats, doubles, sixteen_bits, tf32, split };

struct GemmConfig {
  GemmKernel kernel = GemmKernel::tiled;
  Arithmetic arithmetic = Arithmetic::floats;
  int tile_m = 0;
  int tile_n = 0;
  /// Steps of k in a slab for `tiled`; the work-group's size for `thin`; else slabs in flight.
  int depth = 0;
  int part_m = 0;  ///< The results of a work-item for `tiled`, and of a warp for `mma`.
  int part_n = 0;
  int registers = 0;

  constexpr GemmPath path() const {
    return kernel == GemmKernel::wgmma ? GemmPath::wgmma
           : kernel == GemmKernel::mma ? GemmPath::mma
                                       : GemmPath::portable;
  }

  /// The pieces that each element of an operand is cut into.
  constexpr int planes() const { return arithmetic == Arithmetic::split ? 3 : 1; }

  constexpr int group() const {
    if (kernel == GemmKernel::thin) return depth;
    if (kernel == GemmKernel::wgmma) return 2 * tile_m + (tile_m * tile_n == 128 * 256 ? 128 : 32);
    return tile_m / part_m * (tile_n / part_n) * (kernel == GemmKernel::mma ? 32 : 1);
  }

  /// Of the portable kernels. The others go past the size that NVIDIA's driver reports.
  constexpr Index local_bytes() const {
    const Index size = arithmetic == Arithmetic::doubles ? 8 : 4;
    if (kernel == GemmKernel::thin) return size * 10 * group();
    return kernel == GemmKernel::tiled ? size * 2 * depth * (tile_m + tile_n + 8) : 0;
  }

  /// Tuning files store this, so the name of a given setting must not change.
  std::string name() const {
    constexpr const char* kernels[] = {"tiled", "thin", "mma", "wgmma"};
    constexpr const char* arithmetics[] = {"f32", "f64", "f16", "tf32", "split"};
    return message(kernels[static_cast<int>(kernel)], "-",
                   arithmetics[static_cast<int>(arithmetic)], "-", tile_m, "x", tile_n, "-", depth,
                   part_m == 0 ? "" : message("-", part_m, "x", part_n),
                   registers == 0 ? "" : message("-r", registers));
  }
};

struct GemmChoice {
  GemmConfig config;
  Index splits = 1;  ///< The count of ranges that k is cut into.
};

struct GemmCase {
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Index batch = 1;
  ElementType type = ElementType::float32;
  Precision precision = Precision::full;  ///< Always `full` but for float.
  bool a_along_k = true;
  bool b_along_k = false;
  /// Whether the matrix units' loaders can read the operand where it lies.
  bool a_is_aligned = true;
  bool b_is_aligned = true;
  bool has_blocks = false;
  bool is_listed = false;

  friend auto operator<=>(const GemmCase&, const GemmCase&) = default;
};

/// Each range of k starts on a whole slab of the matrix units, or a whole vector of the others.
constexpr Index split_depth(const GemmChoice& choice, Index k) {
  const Index unit = choice.config.path() == GemmPath::portable ? 8 : 64;
  return std::max(round_up(ceil_div(k, choice.splits), unit), unit);
}

}  // namespace quoin::detail::opencl
