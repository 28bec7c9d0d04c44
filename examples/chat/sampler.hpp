// Draws the next token from a model's logits.
#pragma once

#include <random>

#include "widening.hpp"

namespace llama {

class Sampler {
 public:
  struct Options {
    double temperature;  ///< 0 takes the likeliest.
    int64_t top_k;       ///< 0 keeps every token.
    double top_p;
    std::uint64_t seed;
  };

  explicit Sampler(const Options& options) : options_(options), random_(options.seed) {}

  /// Only the likeliest leave the device.
  int64_t next(const TensorOf<float>& logits) {
    const int64_t wanted = options_.temperature == 0 ? 1 : options_.top_k;
    const auto best = top_k(logits, wanted == 0 ? logits.size() : std::min(wanted, logits.size()));
    const std::vector<float> scores = best.values.to_vector();
    if (!std::isfinite(scores[0])) throw NotFinite();  // a NaN is the largest
    std::vector<double> totals{1};
    for (std::size_t i = 1; i < scores.size(); ++i)
      totals.push_back(totals.back() + std::exp((scores[i] - scores[0]) / options_.temperature));
    const auto first_reaching = [&](double total) {
      return std::lower_bound(totals.begin(), totals.end(), total);
    };
    // Unlike the standard distributions, this is the same with every library.
    const double chance = std::ldexp(static_cast<double>(random_() >> 11), -53);
    const auto place =
        first_reaching(chance * *first_reaching(options_.top_p * totals.back())) - totals.begin();
    return best.indices.select(-1, place).item();
  }

 private:
  Options options_;
  std::mt19937_64 random_;
};

}  // namespace llama
