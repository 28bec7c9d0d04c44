// Reads part of a dense tensor from a file, and nothing else of it.
#pragma once

#include <filesystem>
#include <fstream>

#include "quoin/core/layout.hpp"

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

  /// The tensor starts at the byte `start`, in blocks of `values`. False if the file does not give
  /// it.
  bool read(const std::filesystem::path& path, Index start, Index block_bytes, Index values,
            void* to) const {
    std::ifstream file;
    file.rdbuf()->pubsetbuf(nullptr, 0);  // a buffer would read on past each short run
    file.open(path, std::ios::binary);
    const auto bytes = [&](Index count) { return count / values * block_bytes; };
    for (Index i = 0; i < runs; ++i)
      file.seekg(start + bytes(first + i * pitch))
          .read(static_cast<char*>(to) + i * bytes(length), bytes(length));
    return !file.fail();
  }
};

}  // namespace quoin::detail
