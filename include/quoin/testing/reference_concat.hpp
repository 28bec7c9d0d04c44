// concat, written for plainness and apart from the kernels.
#pragma once

#include "quoin/testing/values.hpp"

namespace quoin::detail::reference {

template <class W = double>
ValuesOf<W> reference_concat(const std::vector<ValuesOf<W>>& parts, int axis) {
  ValuesOf<W> result{parts.front().shape, {}};
  const Index rows = count_of(std::span(result.shape.begin(), result.shape.begin() + axis));
  result.shape[axis] = 0;
  for (const ValuesOf<W>& part : parts) result.shape[axis] += part.shape[axis];
  for (Index row = 0; row < rows; ++row) {
    for (const ValuesOf<W>& part : parts) {
      const Index length = count_of(part.shape) / rows;
      result.at.insert(result.at.end(), part.at.begin() + row * length,
                       part.at.begin() + (row + 1) * length);
    }
  }
  return result;
}

}  // namespace quoin::detail::reference
