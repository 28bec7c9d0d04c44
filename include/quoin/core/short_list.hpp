// ShortList: a list whose most is known as it is made, and which allocates only if that is large.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "quoin/core/errors.hpp"

namespace quoin::detail {

template <class T, std::size_t Usual>
class ShortList {
  static_assert(std::is_trivially_destructible_v<T>);
  static constexpr std::size_t item_bytes = sizeof(std::array<T, 1>);

 public:
  explicit ShortList(std::size_t most = Usual)
      : most_(most), spilled_(most > Usual ? new std::byte[most * item_bytes] : nullptr) {}
  explicit ShortList(std::span<const T> items) : ShortList(std::max(items.size(), Usual)) {
    for (const T& item : items) push_back(item);
  }
  ShortList(std::initializer_list<T> items) : ShortList(std::span(items)) {}

  T* begin() { return reinterpret_cast<T*>(spilled_ ? spilled_.get() : bytes_); }
  const T* begin() const { return reinterpret_cast<const T*>(spilled_ ? spilled_.get() : bytes_); }
  T* end() { return begin() + size_; }
  const T* end() const { return begin() + size_; }
  std::size_t size() const { return size_; }
  T& operator[](std::size_t i) { return begin()[i]; }

  void push_back(const T& item) {
    if (size_ == most_) refuse("ShortList", "it holds only ", most_);
    std::construct_at(begin() + size_++, item);
  }

 private:
  std::size_t most_;
  std::size_t size_ = 0;
  std::unique_ptr<std::byte[]> spilled_;
  alignas(T) std::byte bytes_[Usual * item_bytes];
};

}  // namespace quoin::detail
