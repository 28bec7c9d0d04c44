// Reads part of a dense tensor from a file, and nothing else of it.
#pragma once

#include "quoin/core/layout.hpp"
#include "quoin/io/input_file.hpp"

namespace quoin::detail {

struct FileSlice {
  Shape shape;
  Index first = 0;  ///< In elements, as are the rest.
  Index runs = 1;
  Index length = 0;
  Index pitch = 0;

  explicit FileSlice(const Shape& whole) : shape(whole), length(Layout{whole, {}}.size()) {}

  FileSlice(const Shape& whole, Index axis, Index begin, Index end) {
    const Layout part = sliced(dense_layout("slice", whole), axis, begin, end, 1);
    shape = part.shape;
    if (part.size() == 0) return;
    first = part.offset;
    const Index step = dense_layout("slice", whole).strides[axis];
    length = shape[axis] * step;
    pitch = whole[axis] * step;
    runs = part.size() / length;
  }

  /// The tensor `name` starts at the byte `start`, in blocks of `values`.
  void read(const InputFile& file, const std::string& name, Index start, Index block_bytes,
            Index values, void* to) const {
    const auto bytes = [&](Index count) { return count / values * block_bytes; };
    for (Index i = 0; i < runs; ++i)
      file.read(name, start + bytes(first + i * pitch), bytes(length),
                static_cast<char*>(to) + i * bytes(length));
    file.check_unchanged(name);
  }
};

}  // namespace quoin::detail
