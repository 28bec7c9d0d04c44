// Decides exactly whether two views share an element, or one view repeats one.
#pragma once

#include <cstdint>

#include "quoin/core/view.hpp"

namespace quoin::detail {

constexpr Index gcd(Index a, Index b) { return b == 0 ? a : gcd(b, a % b); }

/// Asks whether a sum of terms `weight * x`, each with 0 <= x <= limit, can hit a target.
class BoundedSum {
 public:
  void add_term(Index weight, Index limit) {
    if (weight == 0 || limit == 0) return;
    int place = 0;
    while (place < count_ && terms_[place].weight > weight) ++place;
    for (int i = count_++; i > place; --i) terms_[i] = terms_[i - 1];
    terms_[place] = {weight, limit};
  }

  /// The problem is NP-hard, though views made by slicing take a few steps. Strides so tangled
  /// that the search runs out of steps count as a hit, which is the safe answer.
  bool can_reach(Index target) {
    steps_left_ = Index{1} << 20;
    return search((1U << count_) - 1, target);
  }

 private:
  struct Term {
    Index weight;
    Index limit;
  };

  /// `open` has a bit for each term whose x is still free.
  QUOIN_COLD bool search(unsigned open, Index target) {
    if (open == 0 || target < 0) return target == 0;
    const int first = std::countr_zero(open);
    const auto [weight, limit] = terms_[first];
    Index divisor = weight;
    Index reach = 0;  // of the lighter terms
    int partner = first;
    Index up = 0;  // so many of the first term weigh as much as `down` of its partner
    Index down = max_elements;
    for (int i = first + 1; i < count_; ++i) {
      if ((open >> i & 1U) == 0) continue;
      const Index common = gcd(weight, terms_[i].weight);
      divisor = gcd(divisor, common);
      reach += terms_[i].weight * terms_[i].limit;
      if (weight / common >= down) continue;
      partner = i;
      up = terms_[i].weight / common;
      down = weight / common;
    }
    if (target % divisor != 0) return false;

    const Index most = std::min(limit, target / weight);
    const Index least = ceil_div(std::max<Index>(target - reach, 0), weight);
    if (most - least < up + down) return tries(open, target, first, least, most);
    // Any solution can trade the partner for the first term, until one of them is near its end.
    return tries(open, target, first, most - up + 1, most) ||
           tries(open, target, partner, 0, std::min(down - 1, terms_[partner].limit));
  }

  bool tries(unsigned open, Index target, int term, Index least, Index most) {
    for (Index x = most; x >= least; --x) {
      if (--steps_left_ < 0 || search(open ^ 1U << term, target - x * terms_[term].weight))
        return true;
    }
    return false;
  }

  Term terms_[2 * max_rank + 2] = {};
  int count_ = 0;
  Index steps_left_ = 0;
};

/// The bytes [begin, end) between a view's lowest element and its highest.
struct ByteSpan {
  Index begin;
  Index end;
};

/// Of the element at index (0, ..., 0): an address on the host, and an offset on a device.
QUOIN_INLINE Index first_byte(const View& view) {
  const Index base = view.device != nullptr ? 0 : reinterpret_cast<std::intptr_t>(view.memory);
  return base + view.layout.offset * bytes_of(view.type);
}

inline ByteSpan byte_span(const View& view) {
  Index low = 0;
  Index high = 1;
  for (int axis = 0; axis < view.layout.rank(); ++axis) {
    if (view.layout.extent(axis) == 0) return {0, 0};
    const Index reach = (view.layout.extent(axis) - 1) * view.layout.stride(axis);
    (reach < 0 ? low : high) += reach;
  }
  return {first_byte(view) + low * bytes_of(view.type),
          first_byte(view) + high * bytes_of(view.type)};
}

/// For views whose spans cross. Counting up from a's lowest byte and down from b's highest, they
/// meet if the steps can add up to the distance between those two.
QUOIN_PREBUILT bool interleaved_views_meet(const View& a, const View& b) {
  const Index distance = byte_span(b).end - byte_span(a).begin;
  const Index unit = gcd(gcd(bytes_of(a.type), bytes_of(b.type)), distance);
  BoundedSum sum;
  for (const View* view : {&a, &b}) {
    const Index width = bytes_of(view->type) / unit;
    sum.add_term(1, width - 1);
    for (int axis = 0; axis < view->layout.rank(); ++axis) {
      sum.add_term(magnitude(view->layout.stride(axis)) * width, view->layout.extent(axis) - 1);
    }
  }
  return sum.can_reach(distance / unit - 1);
}

/// Whether their storages tell that two views share no element.
QUOIN_INLINE bool lie_apart(const View& a, const View& b) {
  const bool go_by_address = a.device == nullptr && (a.may_be_borrowed || b.may_be_borrowed);
  return a.device != b.device || (a.memory != b.memory && !go_by_address);
}

QUOIN_PREBUILT bool share_elements(const View& a, const View& b) {
  if (lie_apart(a, b)) return false;
  const ByteSpan first = byte_span(a);
  const ByteSpan second = byte_span(b);
  return first.begin < second.end && second.begin < first.end &&
         (first.begin == second.begin || interleaved_views_meet(a, b));
}

/// Whether each index of `b`, broadcast to a's shape, names the very element it names in `a`.
QUOIN_PREBUILT bool same_elements(const View& a, const View& b) {
  if (a.type != b.type || lie_apart(a, b)) return false;
  for (int back = 0; back < a.layout.rank(); ++back) {
    if (a.layout.stride_from_end(back) != b.layout.stride_from_end(back)) return false;
  }
  return byte_span(a).begin == byte_span(b).begin;
}

/// Whether each axis steps past all that the axes with shorter steps reach, as in any slice or
/// transpose of a dense tensor.
inline bool has_nested_strides(const Layout& layout) {
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.extent(axis) == 1) continue;
    const Index step = magnitude(layout.stride(axis));
    Index reach = 0;
    for (int other = 0; other < layout.rank(); ++other) {
      if (other != axis && magnitude(layout.stride(other)) <= step)
        reach += magnitude(layout.stride(other)) * (layout.extent(other) - 1);
    }
    if (step <= reach) return false;
  }
  return true;
}

/// Two indices that name one element first differ on some axis: by at least 1 there, and by any
/// amount, up or down, on each later axis.
QUOIN_PREBUILT bool repeats_elements(const Layout& layout) {
  if (layout.size() == 0 || has_nested_strides(layout)) return false;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.extent(axis) == 1) continue;
    BoundedSum sum;
    sum.add_term(magnitude(layout.stride(axis)), layout.extent(axis) - 2);
    Index target = -magnitude(layout.stride(axis));
    for (int later = axis + 1; later < layout.rank(); ++later) {
      sum.add_term(magnitude(layout.stride(later)), 2 * (layout.extent(later) - 1));
      target += magnitude(layout.stride(later)) * (layout.extent(later) - 1);
    }
    if (sum.can_reach(target)) return true;
  }
  return false;
}

QUOIN_PREBUILT void check_output(const char* operation, const View& out) {
  if (!out.layout.is_contiguous() && repeats_elements(out.layout)) {
    refuse(operation, "out, ", out.shape(), " with strides ", out.layout.strides,
           ", repeats elements");
  }
  out.announce_write();
}

enum class InPlace : bool { refused, allowed };

QUOIN_PREBUILT void check_input(const char* operation, const View& out, const char* name,
                                const View& input, InPlace in_place = InPlace::refused) {
  if (input.device != out.device) {
    refuse(operation, name,
           " and the result belong to different device contexts; move one with to()");
  }
  if (lie_apart(out, input) || (in_place == InPlace::allowed && same_elements(out, input))) return;
  if (share_elements(out, input)) {
    refuse(operation, "out, ", out.shape(), ", overlaps ", name, ", ", input.shape());
  }
}

}  // namespace quoin::detail
