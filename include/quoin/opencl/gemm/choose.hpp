// Ranks the ways to do a product: a pure function of the problem and the device.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "quoin/opencl/gemm/defaults.hpp"

namespace quoin::detail::opencl {

inline bool has_path(const DeviceFacts& device, GemmPath path) {
  if (path == GemmPath::wgmma) return device.capability == 90;
  return path == GemmPath::portable || device.capability >= 80;
}

inline bool does_arithmetic(const GemmConfig& config, const GemmCase& problem,
                            const DeviceFacts& device) {
  if (problem.type == ElementType::float64) return config.arithmetic == Arithmetic::doubles;
  switch (config.arithmetic) {
    case Arithmetic::floats:
      return true;
    case Arithmetic::sixteen_bits:
      return bytes_of(problem.type) == 2;
    case Arithmetic::tf32:
      return problem.precision == Precision::tf32;
    case Arithmetic::split:
      // Six products beat one in float only on the data-centre chips. With a short k, float's own
      // error is too small to match.
      return problem.precision == Precision::split && problem.k >= 128 &&
             (device.capability == 80 || device.capability == 90 || device.capability == 100);
    default:
      return false;
  }
}

inline bool repacks_a(const GemmConfig& config, const GemmCase& problem) {
  return config.path() != GemmPath::portable &&
         (config.arithmetic == Arithmetic::split || !problem.a_is_aligned);
}

inline bool needs_b_along_k(const GemmConfig& config) {
  return config.kernel == GemmKernel::wgmma && config.arithmetic == Arithmetic::tf32;
}

inline bool repacks_b(const GemmConfig& config, const GemmCase& problem) {
  return config.path() != GemmPath::portable &&
         (config.arithmetic == Arithmetic::split || !problem.b_is_aligned ||
          (needs_b_along_k(config) && !problem.b_along_k));
}

inline bool can_run(const GemmConfig& config, const GemmCase& problem, const DeviceFacts& device) {
  if (!has_path(device, config.path()) || !does_arithmetic(config, problem, device) ||
      config.group() > device.max_group || config.local_bytes() > device.local_bytes) {
    return false;
  }
  if (problem.has_blocks) return config.kernel == GemmKernel::tiled;
  // Tensor maps and copies describe a batch only by its strides.
  if (problem.is_listed && (config.kernel == GemmKernel::wgmma || repacks_a(config, problem) ||
                            repacks_b(config, problem)))
    return false;
  if (config.kernel == GemmKernel::thin) {
    // Across k, a narrow tile would read only part of each line of the cache.
    return (problem.m <= 4 * config.tile_m || problem.n <= config.tile_n) &&
           (problem.b_along_k || config.tile_n >= 32);
  }
  if (config.kernel == GemmKernel::tiled) return true;
  // Chips such as 8.6 and 8.9 give a work-group at most 99 KB.
  const Index local_limit = device.capability == 80                                   ? 163
                            : device.capability % 10 == 0 && device.capability <= 100 ? 227
                                                                                      : 99;
  constexpr Index coordinate_limit = Index{1} << 29;
  return problem.k > 0 &&
         std::max({problem.m, problem.n, problem.k, problem.batch}) < coordinate_limit &&
         Index{config.depth} * (config.tile_m + config.tile_n) / 8 <= local_limit;
}

inline Index tile_count(const GemmConfig& config, const GemmCase& problem) {
  return ceil_div(problem.m, config.tile_m) * ceil_div(problem.n, config.tile_n) * problem.batch;
}

struct Candidate {
  GemmChoice choice;
  int resident;
  double estimated_ns;
};

/// The busiest compute unit sets the time. Each of its tasks is bound by arithmetic or by loads,
/// and runs slower where too few are resident to hide each other's waits.
inline double estimate_ns(const GemmTuning& row, Index splits, const GemmCase& problem,
                          const DeviceFacts& device, const FamilyTunings& family) {
  const auto real = [](Index value) { return static_cast<double>(value); };
  const GemmConfig& config = row.config;
  const bool is_portable = config.path() == GemmPath::portable;
  const double size = bytes_of(problem.type);
  const Index tasks = ceil_div(tile_count(config, problem) * splits, device.compute_units);
  // Filling the pipeline and storing the tile cost about as much as this many more steps of k.
  const double depth = real(std::min(problem.k, split_depth({config, splits}, problem.k))) +
                       (!is_portable        ? 512 / size
                        : row.resident == 1 ? 48
                                            : 22);
  const double rate =
      row.rate *
      (is_portable && !(problem.a_is_aligned && problem.b_is_aligned) ? row.unaligned_share : 1);
  const Index loaded_columns =
      is_portable || problem.b_along_k ? config.tile_n : round_up(config.tile_n, 64);
  // A single row stays in the unit's own cache.
  const Index loaded_rows = config.tile_m == 1 ? 0 : std::min<Index>(config.tile_m, problem.m);
  const double lines = real(loaded_rows + std::min(loaded_columns, problem.n));
  const double occupancy = std::pow(std::min(real(tasks) / row.resident, 1.0), 0.2);
  double time =
      real(tasks) * depth *
      std::max(config.tile_m * config.tile_n / rate, lines * size / family.unit_bytes_per_ns) /
      occupancy;
  // No choice reads b faster than memory gives it; among those that reach that, the leanest wins.
  const double memory_bytes_per_ns = 0.33 * family.unit_bytes_per_ns * real(device.compute_units);
  const double floor = real(problem.n) * real(problem.k) * size / memory_bytes_per_ns;
  time = std::max(time, floor + 0.1 * time);

  const auto add_pass = [&](double bytes) {
    time += family.launch_ns + bytes * real(problem.batch) / memory_bytes_per_ns;
  };
  if (splits > 1) add_pass(real(2 * splits * problem.m) * real(problem.n) * std::max(size, 4.0));
  if (repacks_a(config, problem)) add_pass(2.5 * size * real(problem.m) * real(problem.k));
  if (repacks_b(config, problem)) add_pass(2.5 * size * real(problem.n) * real(problem.k));
  return time;
}

/// 1, 2, 3, 4, 6, 8, 12, 16 and so on.
inline Index next_splits(Index splits) {
  return splits + static_cast<Index>((std::bit_floor(to_size(splits)) + 1) / 2);
}

/// Every way that the device can do the product, the likeliest to be fastest first.
inline std::vector<Candidate> rank_candidates(const GemmCase& problem, const DeviceFacts& device) {
  const FamilyTunings family = tunings_of(device.family);
  std::vector<Candidate> candidates;
  const auto consider = [&](const GemmTuning& row) {
    if (!can_run(row.config, problem, device)) return;
    // Splitting only serves to fill the device, which also bounds the partial products' memory.
    const Index most = problem.is_listed ? 1
                                         : 4 * device.compute_units * row.resident /
                                               tile_count(row.config, problem);
    for (Index splits = 1; splits == 1 || (splits <= most && splits * 128 <= problem.k);
         splits = next_splits(splits)) {
      if (splits > 1 && ceil_div(problem.k, split_depth({row.config, splits}, problem.k)) != splits)
        continue;
      candidates.push_back(
          {{row.config, splits}, row.resident, estimate_ns(row, splits, problem, device, family)});
    }
  };
  for (const GemmTuning& row : family.rows) consider(row);
  for (const GemmTuning& row : tunings::modest)
    consider({row.config, row.rate * portable_rate(family), row.resident});
  std::stable_sort(
      candidates.begin(), candidates.end(),
      [](const Candidate& a, const Candidate& b) { return a.estimated_ns < b.estimated_ns; });
  return candidates;
}

}  // namespace quoin::detail::opencl
