// What a plan leaves to each use of it: the storages that exist, where in each the calls begin, and
// how many earlier tokens attention reads. The rules see none of these, so a plan suits any.
#pragma once

#include "quoin/graph/graph.hpp"
#include "quoin/ops/cached_attention.hpp"

namespace quoin::detail::graph {

/// The places at the start of an axis that a slot leaves out.
struct Growth {
  int axis;
  Index earlier;

  void add_to(Layout& layout, Index sign) const {
    layout.shape[axis] += sign * earlier;
    layout.offset -= sign * earlier * layout.stride(axis);
  }
};

/// The tokens that an attention's keys, values and mask have besides those of its queries. The
/// later ones, which a `query_offset` hides, are left out for good, and that offset with them.
class OtherTokens {
 public:
  OtherTokens(const Operation& operation, std::span<const View> operands, const void* options)
      : options_(options) {
    const bool is_cached = operation.id == CachedAttention::id;
    if (!is_cached && operation.id != Attention::id) return;
    const std::size_t first = is_cached ? 1 : 2;
    const View &q = operands[is_cached ? 3 : 1], &k = operands[first], &v = operands[first + 1];
    if (q.layout.rank() != 4 || k.layout.rank() != 4 || v.layout.rank() != 4) return;
    const Index queries = q.shape()[2], keys = k.shape()[2];
    // The rules could not tell from the last tokens alone that these overlap.
    if (queries == 0 || queries > keys || v.shape()[2] != keys || repeats_elements(k.layout) ||
        repeats_elements(v.layout) || share_elements(k, v))
      return;
    earlier_ = keys - queries;
    if (!is_cached) leave_out_later(*static_cast<const AttentionOptions*>(options));
    axes_[first] = axes_[first + 1] = 2;
    if (!is_cached && operands.size() > 4 && operands[4].layout.extent_from_end(0) == keys)
      axes_[4] = operands[4].layout.rank() - 1;
  }

  bool exist() const { return earlier_ >= 0; }
  const void* options() const { return without_offset_ ? &*without_offset_ : options_; }

  /// Takes the later tokens from the layout of operand i, and gives the earlier ones.
  std::optional<Growth> trim(Layout& layout, std::size_t i) const {
    if (!exist() || i >= axes_.size() || axes_[i] < 0) return std::nullopt;
    layout.shape[axes_[i]] -= later_;
    return Growth{axes_[i], earlier_};
  }

 private:
  void leave_out_later(const AttentionOptions& given) {
    const Index offset = given.query_offset.value_or(-1);
    if (offset < 0 || offset > earlier_) return;
    later_ = std::exchange(earlier_, offset) - offset;
    without_offset_.emplace(given).query_offset.reset();
  }

  const void* options_;
  std::optional<AttentionOptions> without_offset_;
  Index earlier_ = -1;
  Index later_ = 0;
  std::array<int, 5> axes_{-1, -1, -1, -1, -1};
};

class Arguments {
 public:
  Arguments() { storages_.reserve(32); }

  /// Makes the slot of a tensor that exists. Its offset counts from its storage's first slot.
  void take(Slot& slot, const Holding& holding, const std::optional<Growth>& growth) {
    if (growth) {
      slot.growth = static_cast<std::int16_t>(growths_.size());
      growths_.emplace_back(*growth).add_to(slot.layout, -1);
    }
    const auto known = std::find_if(
        storages_.begin(), storages_.end(),
        [address = holding.address()](const Storage& each) { return each.address == address; });
    slot.storage = -1 - static_cast<int>(known - storages_.begin());
    if (known == storages_.end())
      storages_.push_back(
          {holding.address(), slot.layout.offset * bytes_of(slot.type), holding.owner});
    if (is_moved(slot)) slot.layout.offset -= origin_of(slot);
  }

  void* address_of(const Slot& slot) const { return storage_of(slot).address; }

  /// Whether the slot's layout may not be the tensor's own.
  bool is_moved(const Slot& slot) const {
    return slot.exists() && (slot.growth >= 0 || storage_of(slot).first_byte != 0);
  }

  Layout own_layout(const Slot& slot) const {
    Layout layout = slot.layout;
    layout.offset += origin_of(slot);
    if (slot.growth >= 0) growths_[to_size(slot.growth)].add_to(layout, 1);
    return layout;
  }

  void clear() {
    storages_.clear();
    growths_.clear();
  }

 private:
  struct Storage {
    void* address;
    Index first_byte;
    std::shared_ptr<void> owner;
  };

  const Storage& storage_of(const Slot& slot) const {
    return storages_[to_size(-1 - slot.storage)];
  }
  Index origin_of(const Slot& slot) const {
    return storage_of(slot).first_byte / bytes_of(slot.type);
  }

  std::vector<Storage> storages_;
  std::vector<Growth> growths_;
};

}  // namespace quoin::detail::graph
