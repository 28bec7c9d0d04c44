// A model's weights, or one rank's share of them.
#pragma once

#include "share.hpp"

namespace llama {

/// Takes a rank's heads, or hidden units, back to the width of x.
struct Output {
  Array weight;
  int64_t margin = 0;  ///< Its columns before this rank's, where a quantised block is shared.
  int64_t columns = 0;

  /// With zeros for the columns that are other ranks'.
  Array widened(const Array& input) const {
    if (input.shape()[-1] == columns) return input;
    quoin::PadOptions widths;
    while (widths.before.rank() < input.rank()) widths.before.push_back(0);
    widths.after = widths.before;
    widths.before[-1] = margin;
    widths.after[-1] = columns - margin - input.shape()[-1];
    return pad(input, widths);
  }
};

struct Projection {
  Array weight;
  std::optional<Array> bias = {};
};

struct Layer {
  int64_t window = 0;
  Array attention_norm;
  Projection query;
  Projection key;
  Projection value;
  Array query_norm;
  Array key_norm;
  Output from_heads;
  Array feed_forward_norm;
  Array router;
  Array gate;
  Array up;
  Output down;
  Array keys;  ///< The cache: [1, head, token, head size].
  Array values;
};

struct Weights {
  Weights(const Checkpoint& checkpoint, const ModelOptions& options, const Share& share);

  quoin::Tensor<float, AnyBackend>
      turns;  ///< [2, position, pair]: the cosines, and then the sines.
  Array embeddings;
  Array unembeddings;
  Array final_norm;
  std::vector<Layer> layers;
};

}  // namespace llama
