// Prints a tensor as nested lists.
#pragma once

#include <ostream>
#include <string>

#include "quoin/core/tensor.hpp"

namespace quoin {
namespace detail {

inline constexpr Index most_printed_whole = 1000;

/// `edge` is how much of each end of a long axis is shown. Only what is shown leaves the device.
template <class T, class Backend>
void print_axis(std::ostream& stream, const Tensor<T, Backend>& x, int axis, Index edge) {
  const bool is_last = axis + 1 == x.rank();
  const std::string separator = message(',', std::string(to_size(x.rank() - 1 - axis), '\n'),
                                        std::string(to_size(is_last ? 1 : axis + 1), ' '));
  const auto print_range = [&](Index begin, Index end) {
    const auto values = is_last ? x.slice(axis, begin, end).to_vector() : std::vector<Plain<T>>();
    for (Index i = begin; i < end; ++i) {
      if (i > 0) stream << separator;
      if (is_last) {
        stream << +values[to_size(i - begin)];  // as a number, even if it is a char
      } else {
        print_axis(stream, x.slice(axis, i, i + 1), axis + 1, edge);
      }
    }
  };
  const Index extent = x.shape()[axis];
  stream << '[';
  print_range(0, extent > 2 * edge ? edge : extent);
  if (extent > 2 * edge) {
    stream << separator << "...";
    print_range(extent - edge, extent);
  }
  stream << ']';
}

}  // namespace detail

/// For people to read. Past 1000 elements, shows three at each end of each axis.
template <class T, class Backend>
std::ostream& operator<<(std::ostream& stream, const Tensor<T, Backend>& x) {
  if (x.rank() == 0) return stream << +x.item();
  if (x.size() == 0) return stream << "[] of shape " << x.shape();
  const bool abridges = x.size() > detail::most_printed_whole;
  detail::print_axis(stream, x, 0, abridges ? 3 : detail::most_printed_whole);
  return abridges ? stream << " of shape " << x.shape() : stream;
}

}  // namespace quoin
