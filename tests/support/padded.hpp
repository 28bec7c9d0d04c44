// Views set into storage that is otherwise NaN. A stray read or a missed write leaves a NaN in the
// result. Each storage's NaNs have their own payload, so a stray write shows even if it writes NaN.
#pragma once

#include <array>
#include <bit>
#include <quoin/quoin.hpp>

#include "reference.hpp"

namespace test {

enum class Spacing {
  dense,    ///< Contiguous and aligned.
  pitched,  ///< Rows are padded, and aligned.
  odd,      ///< An odd offset and odd strides, with contiguous rows.
  stepped,  ///< No axis is contiguous.
};

struct Placement {
  Spacing spacing = Spacing::dense;
  bool transposed = false;  ///< Whether the last two axes are stored the other way round.
  unsigned reversed = 0;    ///< A bit for each axis, from the last, whose stride is negative.
};

struct PaddedLayout {
  PaddedLayout(const Shape& shape, Placement placement);

  quoin::detail::Layout layout;
  int64_t storage_size = 0;
  std::vector<int64_t> places;  ///< Of the view's elements, in row-major order.
};

unsigned next_payload();

template <class T>
T nan_with_payload(unsigned payload) {
  if constexpr (quoin::detail::Complex<T>) {
    const auto part = nan_with_payload<typename T::value_type>(payload);
    return {part, part};
  } else if constexpr (sizeof(T) == 2) {
    return std::bit_cast<T>(static_cast<std::uint16_t>(0x7FC0U | payload % 64));
  } else if constexpr (sizeof(T) == 4) {
    return std::bit_cast<T>(0x7FC00000U | payload % 0x10000);
  } else {
    return std::bit_cast<T>(0x7FF8000000000000U | payload);
  }
}

/// Values in [-1, 1) that T holds exactly.
template <class T>
ValuesOf<Exact<T>> random_values(const Shape& shape, std::uint64_t seed) {
  return values_of(quoin::uniform<T>(shape, -1, 1, seed));
}

template <class T>
ValuesOf<Exact<T>> small_integers(const Shape& shape, std::uint64_t seed) {
  return values_of(quoin::testing::small_integers<T>(shape, seed));
}

/// Rounds each value to T.
template <class T>
Values rounded(Values values) {
  for (double& value : values.at) value = quoin::detail::convert<double>(static_cast<T>(value));
  return values;
}

template <class T, class Backend>
class Padded {
 public:
  /// With no values, the view too starts as NaN.
  Padded(const ValuesOf<Exact<T>>& values, Placement placement, const Backend& backend)
      : padded_(values.shape, placement), nan_(nan_with_payload<T>(next_payload())) {
    const auto host = quoin::full<T>({padded_.storage_size}, nan_);
    for (std::size_t i = 0; i < values.at.size(); ++i)
      host.data()[padded_.places[i]] = static_cast<T>(values.at[i]);
    storage_ = host.to(backend);
  }

  quoin::Tensor<T, Backend> view() const {
    return quoin::detail::Access::with_layout(storage_, padded_.layout);
  }

  /// Empty if the view holds what is expected and the padding is as it was.
  std::string mismatch(const ExpectedOf<Exact<T>>& want) const {
    std::vector<T> host = storage_.to_vector();
    ValuesOf<Exact<T>> got{padded_.layout.shape, {}};
    for (const int64_t place : padded_.places)
      got.at.push_back(std::exchange(host.data()[place], nan_));
    for (std::size_t i = 0; i < host.size(); ++i) {
      using Bytes = std::array<char, sizeof(T)>;
      if (std::bit_cast<Bytes>(host[i]) != std::bit_cast<Bytes>(nan_))
        return "padding was written at " + std::to_string(i);
    }
    return test::mismatch(got, want);
  }

 private:
  PaddedLayout padded_;
  T nan_;
  quoin::Tensor<T, Backend> storage_;
};

}  // namespace test
