// sort and top_k on the CPU. Threads share the rows.
#pragma once

#include <numeric>

#include "quoin/cpu/ops/copy.hpp"

namespace quoin::detail::cpu {

/// A Word holds a key or an index.
template <class Word>
class RowSorter {
 public:
  explicit RowSorter(const SortProblem& p)
      : p_(p),
        length_(p.along.extent),
        room_(std::max(2 * p.keep, Index{block})),
        selects_(4 * room_ < length_),
        memory_(allocate_aligned(bytes(), bytes() > huge_page)),
        items_(static_cast<Item*>(memory_.get())) {}

  void sort_row(Index row) {
    const auto [values_at, indices_at, x_at] = p_.rows.offsets(row);
    const auto [values_stride, indices_stride, x_stride] = p_.along.strides;
    const Index count = collect(x_at);
    const Item* const sorted =
        selects_ || count < 128 ? (std::sort(items_, items_ + count), items_) : radix_sorted();
    const int size = bytes_of(p_.x.type);
    char* const values = address_of(p_.values, values_at);
    const char* const x = address_of(p_.x, x_at);
    for (Index i = 0; i < p_.keep; ++i) {
      const auto index = static_cast<Index>(sorted[i].index);
      store_bits(p_.indices.address<Index>() + indices_at + i * indices_stride, index);
      move_element(values + i * values_stride * size, x + index * x_stride * size, size);
    }
  }

 private:
  static constexpr Index block = 256;
  static constexpr Index run = 16;  // a loop of a fixed length, which compilers turn into vectors

  struct Item {
    Word key;
    Word index;

    bool operator<(const Item& other) const {
      return key != other.key ? key < other.key : index < other.index;
    }
  };

  Index bytes() const { return (selects_ ? room_ + block : 2 * length_) * Index{sizeof(Item)}; }

  template <class Bits>
  static void read_bits(Word* to, const char* from, Index stride, Index count) {
    if (stride == 1 && sizeof(Bits) == sizeof(Word))
      return void(std::memcpy(to, from, to_size(count) * sizeof(Word)));
    for (Index i = 0; i < count; ++i)
      to[i] = static_cast<Word>(load_bits<Bits>(from + i * stride * Index{sizeof(Bits)}));
  }

  /// Returns the least of them; or less, if the count is not whole runs.
  Word read_keys(Index x_at, Index count) {
    constexpr void (*readers[])(Word*, const char*, Index, Index) = {
        read_bits<std::uint8_t>, read_bits<std::uint16_t>, read_bits<std::uint32_t>,
        read_bits<std::uint64_t>};
    readers[std::countr_zero(to_size(bytes_of(p_.x.type)))](
        keys_, address_of(p_.x, x_at), p_.along.strides[SortProblem::of_x], count);
    using Signed = std::make_signed_t<Word>;
    const auto sign = static_cast<Word>(p_.sign());
    const auto infinity = static_cast<Signed>(p_.infinity);
    const Word flip = p_.descends ? ~Word{0} : 0;
    Word least = ~Word{0};
    for (Index at = 0; at < count; at += run) {
      Word* const keys = keys_ + at;
      if (infinity == 0) {
        for (Index i = 0; i < run; ++i) keys[i] ^= sign ^ flip;
      } else {
        for (Index i = 0; i < run; ++i) {
          const Word size = keys[i] & (sign - 1);
          const Word is_nan = Word{0} - (static_cast<Signed>(size) > infinity);
          keys[i] = (((keys[i] & sign) != 0 ? sign - size : sign + size) | is_nan) ^ flip;
        }
      }
      for (Index i = 0; i < run; ++i) least = std::min(least, keys[i]);
    }
    return least;
  }

  /// To select a few, it takes only what beats the worst of the best so far.
  Index collect(Index x_at) {
    Index count = 0;
    std::optional<Word> worst;
    for (Index at = 0; at < length_; at += block) {
      const Index length = std::min(length_ - at, Index{block});
      const Word least = read_keys(x_at + at * p_.along.strides[SortProblem::of_x], length);
      if (worst && least >= *worst) continue;
      for (Index i = 0; i < length; ++i) {
        if (!worst || keys_[i] < *worst) items_[count++] = {keys_[i], static_cast<Word>(at + i)};
      }
      if (!selects_ || count < 2 * p_.keep) continue;
      std::nth_element(items_, items_ + p_.keep - 1, items_ + count);
      count = p_.keep;
      worst = items_[count - 1].key;
    }
    return count;
  }

  /// From the lowest digit up. A digit that all the keys share takes no pass.
  const Item* radix_sorted() {
    const int bits = length_ < 8192 ? 8 : 11;
    const Word mask = (Word{1} << bits) - 1;
    Item* from = items_;
    Item* to = items_ + length_;
    for (int shift = 0; shift < 8 * int{sizeof(Word)}; shift += bits) {
      Word starts[2048];
      std::fill_n(starts, mask + 1, 0);
      for (Index i = 0; i < length_; ++i) ++starts[from[i].key >> shift & mask];
      if (starts[from[0].key >> shift & mask] == static_cast<Word>(length_)) continue;
      std::exclusive_scan(starts, starts + mask + 1, starts, Word{0});
      for (Index i = 0; i < length_; ++i) {
        Item* const place = to + starts[from[i].key >> shift & mask]++;
        prefetch<false>(place, per_line<Item>);
        *place = from[i];
      }
      std::swap(from, to);
    }
    return from;
  }

  const SortProblem& p_;
  Index length_;
  Index room_;
  bool selects_;
  AlignedBytes memory_;
  Item* items_;
  Word keys_[block] = {};
};

template <class Word>
void run(Context& context, const SortProblem& p, Types<Word> /*types*/) {
  if (sizeof(Word) == 4 && !p.is_narrow()) return run(context, p, Types<std::uint64_t>{});
  const Index rows = p.rows.size();
  const auto threads = static_cast<int>(
      std::min<Index>(context.threads_for_bytes(rows * p.along.extent * 16), rows));
  context.pool.run(threads, threads, [&](Index task) {
    RowSorter<Word> sorter(p);
    const Share share(rows, threads, task);
    for (Index row = share.begin; row < share.end; ++row) sorter.sort_row(row);
  });
}

}  // namespace quoin::detail::cpu
