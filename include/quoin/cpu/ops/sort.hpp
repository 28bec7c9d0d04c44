// sort and top_k on the CPU. Threads share the rows.
#pragma once

#include <numeric>

#include "quoin/cpu/ops/buffer_mover.hpp"

namespace quoin::detail::cpu {

/// The commonest sizes are spelt out, which saves a call.
QUOIN_INLINE void move_element(void* to, const void* from, int size) {
  size == 4   ? std::memcpy(to, from, 4)
  : size == 2 ? std::memcpy(to, from, 2)
  : size == 8 ? std::memcpy(to, from, 8)
              : std::memcpy(to, from, to_size(size));
}

/// A Key holds an index too.
template <class Key>
class RowSorter {
 public:
  RowSorter(const Context& context, const SortProblem& p)
      : context_(context),
        p_(p),
        length_(p.along.extent),
        room_(2 * p.keep + 16),
        selects_(std::max(4 * room_, Index{block}) < length_),
        memory_(allocate_storage(bytes())),
        items_(static_cast<Item*>(memory_.get())) {}

  void sort_rows(Share rows) {
    if (length_ <= block) return sort_short_rows(rows);
    for (Index row = rows.begin; row < rows.end; ++row) {
      const auto [values_at, indices_at, x_at] = p_.rows.offsets(row);
      const Index count = collect(x_at);
      write(address_of(p_.values, values_at), p_.indices.address<Index>() + indices_at,
            address_of(p_.x, x_at), p_.along.strides, sorted(count));
    }
  }

 private:
  static constexpr Index block = 256;
  static constexpr Index batch = 16 * block;
  static constexpr Index run = 16;  // a loop of a fixed length, which compilers turn into vectors

  struct Item {
    Key key;
    Key index;

    bool operator<(const Item& other) const {
      return key != other.key ? key < other.key : index < other.index;
    }
  };

  Index bytes() const { return (selects_ ? room_ : 2 * length_) * Index{sizeof(Item)}; }

  /// Many at a time pass through buffers, since one alone would cost more to start than to do.
  void sort_short_rows(Share rows) {
    const Index size = bytes_of(p_.x.type), keep = p_.keep;
    Index* const indices = scratch<Index>(3 * batch);
    auto* const values = reinterpret_cast<char*>(indices + batch);
    auto* const x = reinterpret_cast<char*>(indices + 2 * batch);
    const auto mover_for = [&](const Origin& origin, std::size_t operand) {
      const Elements elements{bytes_of(origin.type), nullptr};
      BufferMover mover;
      mover.set({&context_, elements, elements, nullptr}, origin, p_.rows, operand,
                operand != SortProblem::of_x);
      return mover;
    };
    const BufferMover movers[] = {mover_for(p_.values, 0), mover_for(p_.indices, 1),
                                  mover_for(p_.x, SortProblem::of_x)};
    const Loop<3>::Offsets strides = p_.along.strides;
    for (Index first = rows.begin; first < rows.end; first += batch / length_) {
      const Index count = std::min(batch / length_, rows.end - first);
      movers[2].move(x, first, count, {0, length_, strides[2], 1, length_});
      read_keys(x, 1, count * length_);
      for (Index row = 0; row < count; ++row) {
        for (Index i = 0; i < length_; ++i)
          items_[i] = {keys_[row * length_ + i], static_cast<Key>(i)};
        write(values + row * keep * size, indices + row * keep, x + row * length_ * size, {1, 1, 1},
              sorted(length_));
      }
      movers[0].move(values, first, count, {0, keep, strides[0], 1, keep});
      movers[1].move(indices, first, count, {0, keep, strides[1], 1, keep});
    }
  }

  void write(char* values, Index* indices, const char* x, const Loop<3>::Offsets& strides,
             const Item* best) const {
    const int size = bytes_of(p_.x.type);
    for (Index i = 0; i < p_.keep; ++i) {
      const auto index = static_cast<Index>(best[i].index);
      store_bits(indices + i * strides[1], index);
      move_element(values + i * strides[0] * size, x + index * strides[2] * size, size);
    }
  }

  /// As far as they are kept.
  const Item* sorted(Index count) {
    if (selects_ || (p_.keep > 12 && count < 128)) return std::sort(items_, items_ + count), items_;
    if (p_.keep > 12) return radix_sorted();
    // A few are each found by a search that has no branches to mispredict.
    for (Index done = 0; done < p_.keep; ++done) {
      Index best = done;
      Key least = items_[done].key;
      for (Index i = done + 1; i < count; ++i) {
        best = items_[i].key < least ? i : best;
        least = std::min(least, items_[i].key);
      }
      const Item found = items_[best];
      if (done + 1 < p_.keep) std::copy_backward(items_ + done, items_ + best, items_ + best + 1);
      items_[done] = found;
    }
    return items_;
  }

  template <class Bits>
  static void read_bits(Key* to, const char* from, Index stride, Index count) {
    if (stride == 1 && sizeof(Bits) == sizeof(Key))
      return void(std::memcpy(to, from, to_size(count) * sizeof(Key)));
    for (Index i = 0; i < count; ++i)
      to[i] = static_cast<Key>(load_bits<Bits>(from + i * stride * Index{sizeof(Bits)}));
  }

  /// Returns the least of them; or less, if the count is not whole runs.
  Key read_keys(const char* x, Index stride, Index count) {
    constexpr void (*readers[])(Key*, const char*, Index, Index) = {
        read_bits<std::uint8_t>, read_bits<std::uint16_t>, read_bits<std::uint32_t>,
        read_bits<std::uint64_t>};
    for_size(readers, bytes_of(p_.x.type))(keys_, x, stride, count);
    using Signed = std::make_signed_t<Key>;
    const auto sign = static_cast<Key>(p_.sign());
    const auto infinity = static_cast<Signed>(p_.infinity);
    const Key flip = p_.descends ? ~Key{0} : 0;
    Key least = ~Key{0};
    for (Index at = 0; at < count; at += run) {
      Key* const keys = keys_ + at;
      if (infinity == 0) {
        for (Index i = 0; i < run; ++i) keys[i] ^= sign ^ flip;
      } else {
        for (Index i = 0; i < run; ++i) {
          const Key size = keys[i] & (sign - 1);
          const Key is_nan = Key{0} - (static_cast<Signed>(size) > infinity);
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
    std::optional<Key> worst;
    const Index stride = p_.along.strides[SortProblem::of_x];
    for (Index at = 0; at < length_; at += block) {
      const Index length = std::min(length_ - at, Index{block});
      const Key least = read_keys(address_of(p_.x, x_at + at * stride), stride, length);
      if (worst && least >= *worst) continue;
      for (Index i = 0; i < length; ++i) {
        if (worst && keys_[i] >= *worst) continue;
        items_[count++] = {keys_[i], static_cast<Key>(at + i)};
        if (!selects_ || count < room_) continue;
        std::nth_element(items_, items_ + p_.keep - 1, items_ + count);
        count = p_.keep;
        worst = items_[count - 1].key;
      }
    }
    return count;
  }

  /// From the lowest digit up. A digit that all the keys share takes no pass.
  const Item* radix_sorted() {
    const int bits = length_ < 8192 ? 8 : 11;
    const Key mask = (Key{1} << bits) - 1;
    Item* from = items_;
    Item* to = items_ + length_;
    for (int shift = 0; shift < 8 * int{sizeof(Key)}; shift += bits) {
      Key starts[2048];
      std::fill_n(starts, mask + 1, 0);
      for (Index i = 0; i < length_; ++i) ++starts[from[i].key >> shift & mask];
      if (starts[from[0].key >> shift & mask] == static_cast<Key>(length_)) continue;
      std::exclusive_scan(starts, starts + mask + 1, starts, Key{0});
      for (Index i = 0; i < length_; ++i) {
        Item* const place = to + starts[from[i].key >> shift & mask]++;
        prefetch<false>(place, per_line<Item>);
        *place = from[i];
      }
      std::swap(from, to);
    }
    return from;
  }

  const Context& context_;
  const SortProblem& p_;
  Index length_;
  Index room_;
  bool selects_;
  std::shared_ptr<void> memory_;
  Item* items_;
  Key keys_[batch] = {};
};

template <class Key>
void run(Context& context, const SortProblem& p, Types<Key> /*types*/) {
  if (sizeof(Key) == 4 && !p.is_narrow()) return run(context, p, Types<std::uint64_t>{});
  const Index rows = p.rows.size();
  const auto threads = static_cast<int>(
      std::min<Index>(context.threads_for_bytes(rows * p.along.extent * 16), rows));
  context.pool.run(threads, threads, [&](Index task) {
    RowSorter<Key>(context, p).sort_rows(Share(rows, threads, task));
  });
}

}  // namespace quoin::detail::cpu
