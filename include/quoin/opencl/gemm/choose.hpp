// Ranks the ways to do a product: a pure function of the problem and the device.
#pragma once

#include <cmath>

#include "quoin/opencl/gemm/measured.hpp"
#include "quoin/opencl/gemm/paths.hpp"

namespace quoin::detail::opencl {

inline bool does_arithmetic(Arithmetic arithmetic, const GemmCase& problem) {
  if (problem.type == ElementType::float64) return arithmetic == Arithmetic::doubles;
  if (arithmetic == Arithmetic::sixteen_bits)
    return problem.type == ElementType::float16 || problem.type == ElementType::bfloat16;
  return arithmetic == Arithmetic::floats ||
         (arithmetic == Arithmetic::tf32 && problem.precision == Precision::tf32) ||
         (arithmetic == Arithmetic::split && problem.precision == Precision::split);
}

/// The busiest compute unit sets the time. Each of its tasks is bound by arithmetic or by loads,
/// and runs slower where too few are resident to hide each other's waits.
inline double estimate_ns(const GemmChoice& choice, const GemmCase& problem,
                          const DeviceFacts& device) {
  const FamilyCosts family = costs_of(device.family());
  const auto real = [](Index value) { return static_cast<double>(value); };
  const GemmTuning& row = choice.row;
  const Index splits = choice.splits;
  const bool is_portable = choice.kernel->is_portable();
  const double size = bytes_of(problem.type);
  const Index tasks =
      ceil_div(choice.tiles(problem.m, problem.n, problem.batch) * splits, device.compute_units);
  // Filling the pipeline and storing the tile cost about as much as this many more steps of k.
  const double depth =
      real(round_up(std::min(problem.k, choice.split_depth(problem.k)), std::max(row.tile_k, 1))) +
      (!is_portable        ? 512 / size
       : row.resident == 1 ? 48
                           : 22);
  const double rate =
      row.rate *
      (is_portable && !(problem.a_is_aligned && problem.b_is_aligned) ? row.unaligned_share : 1);
  const Index loaded_columns =
      is_portable || problem.b_along_k ? row.tile.n : round_up(row.tile.n, 64);
  // A single row stays in the unit's own cache, as does all that a tile of one column reads.
  const Index loaded_rows = row.tile.m == 1 ? 0 : std::min<Index>(row.tile.m, problem.m);
  const double b_share =
      problem.format != nullptr ? problem.format->bytes / size / problem.format->values : 1;
  const double lines = real(loaded_rows) + b_share * real(std::min(loaded_columns, problem.n));
  const double decoding = problem.format != nullptr ? row.tile.n / family.weights_per_ns : 0;
  const double occupancy = std::pow(std::min(real(tasks) / row.resident, 1.0), 0.2);
  double time =
      real(tasks) * depth *
      std::max({row.tile.m * row.tile.n / rate,
                row.is_measured || row.tile.n == 1 ? 0 : lines * size / family.unit_bytes_per_ns,
                decoding}) /
      occupancy;
  // Work-items that share k cost as much to start and to join, however short it is.
  time += real(tasks * row.group) * 200 / family.portable_rate;
  // No choice reads b faster than memory gives it; among those that reach that, the leanest wins.
  const double memory_bytes_per_ns = 0.33 * family.unit_bytes_per_ns * real(device.compute_units);
  const double floor = real(problem.n) * real(problem.k) * size * b_share / memory_bytes_per_ns;
  time = std::max(time, floor + 0.1 * time);

  const auto add_pass = [&](double bytes) {
    time += family.launch_ns + bytes * real(problem.batch) / memory_bytes_per_ns;
  };
  if (splits > 1) add_pass(real(2 * splits * problem.m) * real(problem.n) * std::max(size, 4.0));
  if (choice.repacks_a(problem)) add_pass(2.5 * size * real(problem.m) * real(problem.k));
  if (choice.repacks_b(problem)) add_pass(2.5 * size * real(problem.n) * real(problem.k));
  return time;
}

/// 1, 2, 3, 4, 6, 8, 12, 16 and so on.
inline Index next_splits(Index splits) {
  return splits + static_cast<Index>((std::bit_floor(to_size(splits)) + 1) / 2);
}

/// Every way that the device can do the product, the likeliest to be fastest first.
QUOIN_COLD inline std::vector<GemmChoice> rank_choices(
    const GemmCase& problem, const DeviceFacts& facts,
    std::span<const MeasuredRate> rates = measured_rates) {
  std::multimap<double, GemmChoice> by_time;
  for (const GemmKernel* kernel : usable_kernels(facts)) {
    for (const GemmTuning& row : kernel->tunings(facts)) {
      GemmChoice choice = as_measured({kernel, row}, facts, rates);
      // A copy of an operand describes a batch only by its strides.
      if (!does_arithmetic(row.arithmetic, problem) || !kernel->can_run(row, problem, facts) ||
          (problem.is_listed && (choice.repacks_a(problem) || choice.repacks_b(problem))) ||
          (row.tile.n > 1 && choice.tiles(problem.m, problem.n, problem.batch) > most_tasks) ||
          (!facts.unusable.empty() && facts.unusable.contains(choice.name())))
        continue;
      // Splitting only serves to fill the device, which also bounds the partial products' memory.
      const Index most = problem.is_listed ? 1
                                           : 4 * facts.compute_units * row.resident /
                                                 choice.tiles(problem.m, problem.n, problem.batch);
      for (Index& splits = choice.splits;
           splits == 1 || (splits <= most && splits * 128 <= problem.k);
           splits = next_splits(splits)) {
        if (splits == 1 || ceil_div(problem.k, choice.split_depth(problem.k)) == splits)
          by_time.emplace(estimate_ns(choice, problem, facts), choice);
      }
    }
  }
  std::vector<GemmChoice> ranked;
  for (const auto& timed : by_time) ranked.push_back(timed.second);
  return ranked;
}

}  // namespace quoin::detail::opencl
