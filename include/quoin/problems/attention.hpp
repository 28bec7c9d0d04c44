// The problem of attention.
#pragma once

#include "quoin/core/backend.hpp"
#include "quoin/core/loop.hpp"

namespace quoin::detail {

struct HeadStrides {
  Index offset;
  Index batch;
  Index head;
  Index row;
  Index column;
};

struct HeadOperand {
  void* memory;
  HeadStrides at;
};

enum class MaskKind { none, boolean, additive };

/// Types: <T>.
struct AttentionProblem {
  static constexpr NameId id = id_of("attention");
  ElementType type;
  Index batch;
  Index heads;
  Index group;  ///< The heads that share one of keys and values.
  Index queries;
  Index keys;
  Index depth;
  Index value_depth;
  Index query_offset;  ///< From -queries to `keys`, at which every query sees every key.
  double scale;
  double softcap;
  MaskKind mask_kind;
  HeadOperand out;
  HeadOperand q;
  HeadOperand k;
  HeadOperand v;
  HeadOperand mask;
  /// Query i sees only keys after i + this. It is from -queries, which hides none, to query_offset.
  Index window_offset = -queries;

  bool has_window() const { return window_offset > -queries; }
  Index first_key(Index query) const {
    return std::clamp<Index>(query + window_offset + 1, 0, keys);
  }
  Index visible_keys(Index query) const {
    return std::clamp<Index>(query + query_offset + 1, 0, keys);
  }
};

/// Attention whose last keys and values are first put in their places in k and v. Where there are
/// tables, they turn those keys and the queries.
struct CachedAttentionProblem {
  static constexpr NameId id = id_of("cached_attention");
  AttentionProblem attention;
  HeadOperand new_k;
  HeadOperand new_v;
  Origin cos;  ///< One contiguous row of floats, for the whole head; or unset.
  Origin sin;
  bool interleaved;
};

}  // namespace quoin::detail
