// A small cache of the values most recently asked for.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "quoin/core/compiler.hpp"

namespace quoin::detail {

/// Not thread-safe. Searches in a line, so it suits a handful of entries.
template <class Key, class Value, std::size_t Capacity>
class RecentValues {
 public:
  template <class Make>
  QUOIN_NOINLINE Value get(const Key& key, const Make& make) {
    auto found = std::find_if(entries_.begin(), entries_.end(),
                              [&](const auto& entry) { return entry.first == key; });
    if (found == entries_.end()) {
      Value value = make();
      if (entries_.size() == Capacity) entries_.pop_back();
      found = entries_.emplace(entries_.end(), key, std::move(value));
    }
    std::rotate(entries_.begin(), found, found + 1);
    return entries_.front().second;
  }

 private:
  std::vector<std::pair<Key, Value>> entries_;
};

}  // namespace quoin::detail
