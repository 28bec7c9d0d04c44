// softmax, rms_norm and attention in fp64, written for plainness and apart from the kernels.
#pragma once

#include <algorithm>

#include "quoin/testing/reference_norm.hpp"

namespace quoin::detail::reference {

/// Scores that are all minus infinity give zeros.
inline void to_weights(std::vector<double>& scores) {
  double largest = -std::numeric_limits<double>::max();
  for (const double score : scores) largest = std::max(largest, score);
  double total = 0;
  for (double& score : scores) total += score = std::exp(score - largest);
  for (double& score : scores) score = total == 0 ? 0 : score / total;
}

QUOIN_PREBUILT Expected reference_softmax(const Values& x, const SoftmaxOptions& options,
                                          Rounding rounding) {
  const int axis = resolve_axis("reference_softmax", options.axis, x.shape.rank());
  const std::size_t length = to_size(x.shape[axis]);
  const std::size_t step = to_size(count_of(std::span(x.shape.begin() + axis + 1, x.shape.end())));
  std::vector<double> weights(x.at.size());
  for (std::size_t first = 0; first < x.at.size(); ++first) {
    if (first / step % length != 0) continue;
    std::vector<double> row;
    for (std::size_t i = 0; i < length; ++i) row.push_back(x.at[first + i * step]);
    const bool is_hidden = *std::max_element(row.begin(), row.end()) == -infinite<double>();
    to_weights(row);
    for (std::size_t i = 0; i < length; ++i)
      weights[first + i * step] = is_hidden ? std::nan("") : row[i];
  }
  Expected result{{x.shape, {}}, {}};
  for (const double weight : weights) {
    // Rounding a difference from the largest score moves its exponential by that many roundings.
    // Results under the smallest normal float may become 0.
    const double roundings = 16 + (weight > 0 ? -std::log(weight) : 0);
    append(result, weight, weight * roundings * rounding.work_epsilon + 0x1p-125, rounding);
  }
  return result;
}

/// `weight` broadcasts to x.
QUOIN_PREBUILT Expected reference_rms_norm(const Values& x, const Values& weight,
                                           const RmsNormOptions& options, Rounding rounding) {
  Shape kept = x.shape;
  long double length = 1;
  for (int axis = resolve_axis("reference_rms_norm", options.axis, kept.rank()); axis < kept.rank();
       ++axis)
    length *= std::exchange(kept[axis], 1);
  const std::vector<long double> norms = norms_of(x, kept);
  Expected result{{x.shape, {}}, {}};
  for (Index i = 0; i < count_of(x.shape); ++i) {
    const long double root =
        std::hypot(norms[to_size(broadcast_place(i, x.shape, kept))] / std::sqrt(length),
                   std::sqrt(static_cast<long double>(options.epsilon)));
    const auto value = static_cast<double>(
        x.at[to_size(i)] / root * weight.at[to_size(broadcast_place(i, x.shape, weight.shape))]);
    // The norm's 4, and four steps.
    append(result, value, 8 * rounding.work_epsilon * std::abs(value), rounding);
  }
  return result;
}

/// `mask` is added to the scores, and broadcasts to them.
QUOIN_PREBUILT Expected reference_attention(const Values& q, const Values& k, const Values& v,
                                            const Values& mask, const AttentionOptions& options,
                                            Rounding rounding) {
  Expected result{{attention_shape("reference_attention", q.shape, k.shape, v.shape), {}}, {}};
  const Index queries = q.shape[2];
  const Index keys = k.shape[2];
  const Index depth = q.shape[3];
  const Index value_depth = v.shape[3];
  const Shape scores_shape{q.shape[0], q.shape[1], queries, keys};
  const double scale =
      options.scale.value_or(1 / std::sqrt(static_cast<double>(std::max<Index>(depth, 1))));
  for (Index row = 0; row < q.shape[0] * q.shape[1] * queries; ++row) {
    const Index first_key = row / queries / (q.shape[1] / k.shape[1]) * keys;
    std::vector<double> scores;
    double score_error = 0;
    for (Index key = 0; key < keys; ++key) {
      const Index offset = options.query_offset.value_or(keys - queries);
      if (options.causal && key - row % queries > offset) break;
      if (options.window > 0 && key - row % queries <= offset - options.window) {
        scores.push_back(-infinite<double>());
        continue;
      }
      double product = 0;
      double size = 0;
      for (Index at = 0; at < depth; ++at) {
        const double term =
            scale * q.at[to_size(row * depth + at)] * k.at[to_size((first_key + key) * depth + at)];
        product += term;
        size += std::abs(term);
      }
      if (options.softcap != 0) product = options.softcap * std::tanh(product / options.softcap);
      const double added =
          mask.at[to_size(broadcast_place(row * keys + key, scores_shape, mask.shape))];
      scores.push_back(added == -infinite<double>() ? added : product + added);
      if (is_finite(scores.back()))
        score_error = std::max(score_error, static_cast<double>(depth + 4) * size +
                                                8 * options.softcap + 2 * std::abs(scores.back()));
    }
    const std::vector<double> before = scores;
    to_weights(scores);
    // Matrix units take the weights rounded to the element type.
    const double relative =
        (2 * score_error + static_cast<double>(keys + 16)) * rounding.work_epsilon +
        rounding.epsilon / 2;
    for (Index at = 0; at < value_depth; ++at) {
      double sum = 0;
      double error = 0;
      for (std::size_t key = 0; key < scores.size(); ++key) {
        const double value =
            v.at[to_size(first_key * value_depth + at) + key * to_size(value_depth)];
        if (before[key] != -infinite<double>()) sum += scores[key] * value;
        if (scores[key] != 0)
          error += (scores[key] * relative + rounding.smallest) * std::abs(value);
      }
      append(result, sum, error, rounding);
    }
  }
  return result;
}

}  // namespace quoin::detail::reference
