// The problem of rotary_embedding, and its angles in a form that loses nothing at large positions.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "quoin/core/per_thread.hpp"
#include "quoin/core/recent.hpp"
#include "quoin/problems/gemm.hpp"

namespace quoin::detail {

/// What fixes the angle by which each pair turns from one position to the next.
struct RotaryFrequencies {
  Index pairs = 0;
  double base = 0;
  RopeScaling scaling;

  friend bool operator==(const RotaryFrequencies&, const RotaryFrequencies&) = default;
};

/// Turns the pairs of each head. `out` may be `x`. Types: <T>.
struct RotaryProblem {
  static constexpr NameId id = id_of("rotary");
  enum : std::size_t { of_out, of_x, of_position, of_cos, of_sin };
  Origin out;
  Origin x;
  /// Iterations that differ in their angles. Without `positions`, the offset `of_position` is the
  /// position itself, less `first_position`.
  Loop<5> tokens;
  Loop<2> heads;  ///< Iterations that share a token's angles.
  Index head_size = 0;
  Index out_stride = 0;  ///< Within a head.
  Index x_stride = 0;
  bool interleaved = false;
  RotaryFrequencies frequencies;
  Index first_position = 0;
  bool has_positions = false;
  Origin positions;
  bool has_tables = false;
  Matrix cos;  ///< Rows are looked up by position if there are `positions`, else by `tokens`.
  Matrix sin;
  Index table_rows = 0;
};

inline constexpr long double full_turn = 6.283185307179586476925286766559L;

/// The share, from 0 to 1, by which a pair's frequency moves toward `frequency / factor`.
inline long double slowed_share(const RotaryFrequencies& spec, Index pair, long double frequency) {
  const RopeScaling& scaling = spec.scaling;
  const auto context = static_cast<long double>(scaling.original_max_position_embeddings);
  const auto ramp = [](long double value, long double from, long double to) {
    return std::clamp((value - from) / (to - from), 0.0L, 1.0L);
  };
  if (scaling.type == RopeType::llama3) {
    const long double turns = context * frequency / full_turn;
    if (scaling.high_freq_factor == scaling.low_freq_factor)
      return turns < scaling.low_freq_factor ? 1 : 0;
    return ramp(turns, scaling.high_freq_factor, scaling.low_freq_factor);
  }
  if (scaling.type == RopeType::yarn) {
    const auto pairs = static_cast<long double>(spec.pairs);
    const auto pair_that_turns = [&](long double times) {
      return pairs * std::log(context / (times * full_turn)) /
             std::log(static_cast<long double>(spec.base));
    };
    long double first = pair_that_turns(scaling.beta_fast);
    long double last = pair_that_turns(scaling.beta_slow);
    first = std::max(scaling.truncate ? std::floor(first) : first, 0.0L);
    last = std::min(scaling.truncate ? std::ceil(last) : last, 2 * pairs - 1);
    return ramp(static_cast<long double>(pair), first, last == first ? last + 0.001L : last);
  }
  return scaling.type == RopeType::linear ? 1 : 0;
}

/// Each pair's turn for one position, in units of 2^-64 of a full turn. Multiplying by a position
/// in wrapping 64-bit arithmetic drops whole turns exactly, and needs no fp64 on the device.
QUOIN_COLD inline std::vector<std::uint64_t> turn_rates(const RotaryFrequencies& spec) {
  std::vector<std::uint64_t> rates;
  for (Index pair = 0; pair < spec.pairs; ++pair) {
    long double frequency =
        std::pow(static_cast<long double>(spec.base),
                 -static_cast<long double>(pair) / static_cast<long double>(spec.pairs));
    const long double slowed = slowed_share(spec, pair, frequency);
    frequency *= 1 - slowed + slowed / spec.scaling.factor;
    rates.push_back(static_cast<std::uint64_t>(std::fmod(frequency / full_turn, 1.0L) * 0x1p64L));
  }
  return rates;
}

/// Working them out takes longer than turning one token's heads.
template <class Rates = std::shared_ptr<const std::vector<std::uint64_t>>>
Rates cached_turn_rates(const RotaryFrequencies& spec) {
  return of_this_thread<RecentValues<RotaryFrequencies, Rates, 8>>().get(
      spec, [&] { return Rates(new auto(turn_rates(spec))); });
}

/// The factor on cosines and sines, which is 1 but for YaRN.
inline double rotary_gain(const RopeScaling& scaling) {
  if (scaling.type != RopeType::yarn) return 1;
  if (scaling.attention_factor != 0) return scaling.attention_factor;
  const auto gain = [&](double weight) {
    return 1 + 0.1 * weight * std::log(std::max(scaling.factor, 1.0));
  };
  const bool weighted = scaling.mscale != 0 && scaling.mscale_all_dim != 0;
  return weighted ? gain(scaling.mscale) / gain(scaling.mscale_all_dim) : gain(1);
}

inline std::string bad_position(Index position, Index table_rows) {
  return message("position ", position, " is outside the tables' ", table_rows, " rows");
}

}  // namespace quoin::detail
