// What a GEMM kernel says of itself. Each path has a folder, and a line in paths.hpp.
#pragma once

#include "quoin/opencl/gemm/product.hpp"

namespace quoin::detail::opencl {

/// What a kernel multiplies. The portable kernels do narrow types as `floats`.
enum class Arithmetic { floats, doubles, sixteen_bits, tf32, split };

struct Tile {
  int m = 0;
  int n = 0;
};

/// One setting of a kernel, with the figures that rank it. A kernel has one of the three depths.
struct GemmTuning {
  Arithmetic arithmetic = Arithmetic::floats;
  Tile tile = {};
  int tile_k = 0;     ///< The steps of k that local memory holds at once.
  int stages = 0;     ///< The slabs of k in flight.
  int group = 0;      ///< The work-items that share k.
  Tile part = {};     ///< The results of a work-item, or on matrix units of a warp.
  int registers = 0;  ///< A cap for each work-item.
  double rate = 1;   ///< Multiply-adds a nanosecond on one compute unit that has `resident` groups.
  int resident = 1;  ///< The work-groups that a compute unit runs at once.
  double unaligned_share = 0.82;  ///< Of `rate`, for a portable kernel that cannot load vectors.
  bool is_measured = false;       ///< On such a device, so that `rate` allows for its loads.
  bool needs_tuning = false;      ///< Whether it serves only where the tuner has found it best.

  /// The pieces that each element of an operand is cut into.
  int planes() const { return arithmetic == Arithmetic::split ? 3 : 1; }
  /// Of a work-group, where so many lanes share each part.
  int work_items(int lanes) const { return tile.m / part.m * (tile.n / part.n) * lanes; }
  Index real_bytes() const { return arithmetic == Arithmetic::doubles ? 8 : 4; }
};

/// NVIDIA's figures are fitted to an H100. The other GPUs' are estimates from their register files
/// and local memory, and only their ratios matter; the tuner measures instead.
struct FamilyCosts {
  double portable_rate;      ///< Its best with a portable kernel.
  double unit_bytes_per_ns;  ///< What one compute unit can load from the shared cache.
  double launch_ns;
  double weights_per_ns = portable_rate / 7;  ///< That one compute unit decodes.
};

constexpr FamilyCosts costs_of(Family family) {
  if (family == Family::nvidia)
    return {.portable_rate = 187, .unit_bytes_per_ns = 75, .launch_ns = 3000};
  if (family == Family::desktop_gpu)
    return {.portable_rate = 100, .unit_bytes_per_ns = 30, .launch_ns = 5000};
  if (family == Family::mobile_gpu)
    return {.portable_rate = 25, .unit_bytes_per_ns = 8, .launch_ns = 20000};
  return {.portable_rate = 4, .unit_bytes_per_ns = 10, .launch_ns = 20000};
}

/// That kernels/gemm/gemm_common.cl can number. A kernel whose tile is one column numbers its own.
inline constexpr Index most_tasks = (Index{1} << 31) - 1;

struct GemmChoice;

/// One that fills in kernels/gemm/cooperative/fragments.cl.
struct MatrixInstruction {
  const SourceFile* file;
  int lanes;
  int generation = 0;
};

using InstructionOf = MatrixInstruction (*)(const DeviceFacts& facts);

/// A kernel of any path but the portable one is on matrix units: it is given aligned operands, and
/// each of its settings must pass self_check.hpp.
struct GemmKernel {
  const char* name;
  std::string_view path;
  /// Its settings for the device; none if the device lacks the path.
  std::vector<GemmTuning> (*tunings)(const DeviceFacts& facts);
  bool (*can_run)(const GemmTuning& row, const GemmCase& problem, const DeviceFacts& facts);
  void (*add_launches)(Plan& plan, const Product& p, const GemmChoice& choice,
                       const DeviceFacts& facts);
  bool tf32_needs_b_along_k = false;
  InstructionOf instruction = nullptr;

  bool is_portable() const { return path == "portable"; }

  /// Hopper's paths are measured, and one that is forced is wanted whatever its speed.
  bool needs_race(const DeviceFacts& facts) const {
    return !is_portable() && facts.capability() != 90 && path != facts.forced_path;
  }
};

struct GemmChoice {
  const GemmKernel* kernel;
  GemmTuning row;
  Index splits = 1;  ///< The count of ranges that k is cut into.
  std::shared_ptr<const Variant> variant = {};

  /// Tuning files store this, so the name of a given setting must not change.
  QUOIN_COLD std::string name() const {
    constexpr const char* arithmetics[] = {"f32", "f64", "f16", "tf32", "split"};
    return message(kernel->name, "-", arithmetics[static_cast<int>(row.arithmetic)], "-",
                   row.tile.m, "x", row.tile.n, "-", row.tile_k + row.stages + row.group,
                   row.part.m == 0 ? "" : message("-", row.part.m, "x", row.part.n),
                   row.registers == 0 ? "" : message("-r", row.registers));
  }

  bool needs_b_along_k() const {
    return kernel->tf32_needs_b_along_k && row.arithmetic == Arithmetic::tf32;
  }
  bool repacks_a(const GemmCase& p) const {
    return !kernel->is_portable() && (row.planes() > 1 || !p.a_is_aligned);
  }
  bool repacks_b(const GemmCase& p) const {
    return !kernel->is_portable() &&
           (row.planes() > 1 || !p.b_is_aligned || (needs_b_along_k() && !p.b_along_k));
  }

  Index tiles(Index m, Index n, Index batch) const {
    return ceil_div(m, row.tile.m) * ceil_div(n, row.tile.n) * batch;
  }
  Index tasks(const Product& p) const {
    return tiles(p.m(), p.n(), p.inner_batch * p.outer_batch) * splits;
  }

  /// Each range of k starts on a whole slab of the matrix units, or a whole vector of the others.
  Index split_depth(Index k) const {
    const Index unit = kernel->is_portable() ? 8 : 64;
    return std::max(round_up(ceil_div(k, splits), unit), unit);
  }
};

inline Index out_vector(const Product& p, Index wanted) {
  if (!p.out.along_rows()) return 1;
  // NVIDIA's fragments, which want 8, hold results in pairs.
  return p.out.is_whole_vectors(wanted) ? wanted : wanted == 8 && p.out.is_whole_vectors(2) ? 2 : 1;
}

/// With the macros of kernels/gemm/gemm_common.cl.
QUOIN_NOINLINE inline KernelSpec gemm_spec(const SourceFile& file, int group, const GemmTuning& row,
                                           const Product& p, Index stored_at_once) {
  KernelSpec spec(file, group,
                  {{"USES_DOUBLE", p.is_double()},
                   {"IN", p.a.type},
                   {"OUT", p.out.type},
                   {"ADDEND", p.c.memory == nullptr ? -1 : static_cast<int>(p.c.type)},
                   {"ACTIVATION", p.activation},
                   {"LISTED", p.members == nullptr ? 0
                              : p.lists_only_b     ? 2
                                                   : 1},
                   {"GUARD", p.guard},
                   {"UNFOLDS", p.image_axes()},
                   {"TILE_M", row.tile.m},
                   {"TILE_N", row.tile.n},
                   {"OUT_VECTOR", out_vector(p, stored_at_once)}});
  spec.registers = row.registers;
  add_format(spec, p.b.panels.format);
  return spec;
}

inline TaskOrder task_order(const Product& p, const GemmChoice& choice) {
  constexpr Index strip_rows = 2048;
  const auto divider = [](Index count) {
    return divider_of(std::clamp<Index>(count, 1, most_tasks));
  };
  const Index down = ceil_div(p.m(), choice.row.tile.m);
  const Index across = ceil_div(p.n(), choice.row.tile.n);
  const Index height = std::clamp<Index>(down, 1, ceil_div(strip_rows, choice.row.tile.m));
  return {.whole_strips = down / height,
          .tiles = divider(down * across),
          .tiles_of_strip = divider(height * across),
          .height = divider(height),
          .last_height = divider(down % height),
          .splits = divider(choice.splits),
          .inner_batch = divider(p.inner_batch)};
}

/// With its GEMM_PARAMETERS. The sums of each split go to a result of their own, after the last
/// one's.
QUOIN_NOINLINE inline Launch& add_gemm_launch(Plan& plan, const KernelSpec& spec, Index groups,
                                              const Product& p, const GemmChoice& choice) {
  const auto strides = [](const Blocking& b) {
    return BlockStrides{.lines = b.lines,
                        .depth = b.depth,
                        .group = b.group,
                        .line_stride = b.line_stride,
                        .step_stride = b.step_stride,
                        .block_stride = b.block_stride,
                        .depth_stride = b.depth_stride,
                        .group_stride = b.group_stride};
  };
  ProductArguments arguments{p.m(),
                             p.n(),
                             p.k(),
                             p.inner_batch,
                             choice.tasks(p),
                             choice.splits,
                             choice.split_depth(p.k()),
                             p.results(),
                             p.out.at,
                             p.a.at,
                             p.b.at,
                             p.c.at,
                             strides(p.a.blocks),
                             strides(p.b.blocks),
                             {},
                             arguments_of(p.b.panels, p.b.first_step),
                             task_order(p, choice)};
  if (const Unfolding* const u = p.a.unfolding)
    arguments.unfolding = {arguments_of(u->window[0]),
                           arguments_of(u->window[1]),
                           arguments_of(u->window[2]),
                           u->channels,
                           u->pixel_stride,
                           p.a.first_step};
  Launch& launch = plan.launch(spec, groups);
  launch.variant = choice.variant;
  // Matrix units are at least eight times as fast.
  launch.work = static_cast<double>(choice.tasks(p) * choice.row.tile.m * choice.row.tile.n) *
                static_cast<double>(choice.split_depth(p.k())) /
                (choice.kernel->is_portable() || p.is_double() ? 1 : 8);
  launch.with(p.out.memory, p.a.memory, p.b.memory, p.c.memory, p.members, arguments,
              RealArgument{p.alpha, p.is_double()}, RealArgument{p.beta, p.is_double()}, p.flag);
  // An argument that does not change is not set again.
  return p.guard == 0 ? launch.with(Index{0}) : launch.with(Argument::serial);
}

}  // namespace quoin::detail::opencl
