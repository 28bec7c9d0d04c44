// Which heads, hidden units and tokens each rank has.
#pragma once

#include "model.hpp"

namespace llama {

struct Share {
  Range heads;
  Range shared_heads;
  Range hidden;
  Range vocabulary;

  Share(const Config& config, int64_t rank, int64_t ranks) {
    const int64_t most = std::min({config.heads, config.hidden_width, config.vocabulary});
    if (ranks > 1 && ranks > most)
      throw std::runtime_error("this model can be split over at most " + std::to_string(most) +
                               " ranks, not " + std::to_string(ranks));
    const int64_t groups = config.shared_heads;
    const int64_t members = config.heads / groups;
    if (ranks <= groups) {
      shared_heads = part_of(groups, ranks, rank);
      heads = shared_heads.times(members);
    } else {  // several ranks keep the same keys, and each has some of their queries
      int64_t group = 0;
      while (part_of(ranks, groups, group).end <= rank) ++group;
      const Range team = part_of(ranks, groups, group);
      const Range own = part_of(members, team.size(), rank - team.begin);
      shared_heads = {group, group + 1};
      heads = {group * members + own.begin, group * members + own.end};
    }
    // Whole blocks of quantised weights, where that leaves the work nearly even.
    const auto suits = [&](int64_t unit) {
      const int64_t units = config.hidden_width / unit;
      return config.hidden_width % unit == 0 && (units % ranks == 0 || units >= 8 * ranks);
    };
    const int64_t unit = suits(256) ? 256 : suits(32) ? 32 : 1;
    hidden = part_of(config.hidden_width / unit, ranks, rank).times(unit);
    vocabulary = part_of(config.vocabulary, ranks, rank);
  }

 private:
  static Range part_of(int64_t count, int64_t parts, int64_t part) {
    return {count * part / parts, count * (part + 1) / parts};
  }
};

}  // namespace llama
