// Tensors as NumPy's .npy files.
#pragma once

#include "quoin/core/hide_macros.inl"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>

#include "quoin/core/files.hpp"
#include "quoin/io/npy_header.hpp"
#include "quoin/quoin.hpp"

namespace quoin {
namespace detail::npy {

/// Opens a file and reads its header. No claim in it is believed before the file's size bears it
/// out.
class Reader {
 public:
  explicit Reader(std::filesystem::path path) : path_(std::move(path)) {
    std::error_code error;
    static_cast<void>(
        std::filesystem::file_size(path_, error));  // which refuses a folder or a pipe
    if (error) fail(error.message());
    file_.open(path_, std::ios::binary);
    if (!file_) fail(std::generic_category().message(errno));
    // Of the file that was opened, since a save may have given the path to another.
    left_ = file_.seekg(0, std::ios::end).tellg();
    file_.seekg(0);
    try {
      header_ = HeaderParser(header_text()).parse();
      check_extents("its header", header_.shape);
    } catch (const InvalidArgument& cause) {
      fail(cause.what());
    }
  }

  const Header& header() const { return header_; }

  /// As in NumPy, anything may follow the elements.
  void require_elements(ElementType type) const {
    if (header_.type != format_of(type).numpy_code)
      fail("it holds ", type_name(header_.type), ", not ", name_of(type));
    const Index bytes = dense_layout("load_npy", header_.shape).size() * bytes_of(type);
    if (bytes > left_)
      fail("it is cut off: shape ", header_.shape, " needs ", bytes, " bytes, but only ", left_,
           " follow the header");
  }

  void read(void* to, Index bytes) {
    if (bytes > left_ || !file_.read(static_cast<char*>(to), bytes)) fail("it is cut off");
    left_ -= bytes;
  }

 private:
  template <class... Parts>
  [[noreturn]] void fail(const Parts&... cause) const {
    throw FileError(message("load_npy: cannot load ", path_, ": ", cause...));
  }

  std::string text_of(Index bytes) {
    std::string text(to_size(bytes), '\0');
    read(text.data(), bytes);
    return text;
  }

  std::string header_text() {
    const std::string start = text_of(std::min<Index>(left_, 6));
    if (start.starts_with("PK"))
      fail("it is a zip archive, as .npz files are; extract the .npy file first");
    if (start != magic) fail("it does not start as a .npy file does");
    const int version = static_cast<unsigned char>(text_of(2)[0]);
    if (version < 1 || version > 3)
      fail("its format version is ", version, ", and only 1 to 3 are known");
    Index length = 0;
    const std::string digits = text_of(version == 1 ? 2 : 4);
    for (std::size_t i = 0; i < digits.size(); ++i) {
      length |= Index{static_cast<unsigned char>(digits[i])} << (8 * i);
    }
    if (length > Index{1} << 20)
      fail("its header claims ", length, " bytes, and the limit is 1 MB");
    return text_of(length);
  }

  std::filesystem::path path_;
  std::ifstream file_;
  Index left_ = 0;
  Header header_;
};

}  // namespace detail::npy

/// Replaces the file only once the new one is whole.
template <class T, class Backend>
void save_npy(const std::filesystem::path& path, const Tensor<T, Backend>& x) {
  const Tensor<T> host = x.to(Cpu()).contiguous();
  detail::replace_file("save_npy", path, [&](std::ostream& file) {
    file << detail::npy::preamble(detail::element_type_of<T>(), host.shape());
    file.write(reinterpret_cast<const char*>(host.data()), host.size() * std::int64_t{sizeof(T)});
  });
}

/// The type of a file's elements, as errors name it: "float", "half", "int32", "complex<float>".
inline std::string npy_type(const std::filesystem::path& path) {
  return detail::npy::type_name(detail::npy::Reader(path).header().type);
}

/// The file must hold elements of type T. The result is contiguous, whatever the file's order.
template <class T, class Backend = Cpu>
Tensor<T, Backend> load_npy(const std::filesystem::path& path, const Backend& backend = Backend()) {
  using namespace detail;
  npy::Reader reader(path);
  reader.require_elements(element_type_of<T>());
  const npy::Header& header = reader.header();
  Shape stored;
  Shape axes;
  for (int i = 0; i < header.shape.rank(); ++i) {
    axes.push_back(header.is_fortran ? header.shape.rank() - 1 - i : i);
    stored.push_back(header.shape[axes[i]]);
  }
  const auto host = allocate<Plain<T>>("load_npy", stored, Cpu());
  auto* const begin = reinterpret_cast<unsigned char*>(host.data());
  auto* const end = begin + host.size() * Index{sizeof(T)};
  reader.read(begin, end - begin);
  for (auto* part = begin; header.is_swapped && part != end; part += sizeof(RealPart<T>)) {
    std::reverse(part, part + sizeof(RealPart<T>));
  }
  if constexpr (OneOf<T, bool>)
    std::replace_if(
        begin, end, [](unsigned char byte) { return byte > 1; }, 1);
  return host.permute(axes).contiguous().to(backend);
}

}  // namespace quoin

#include "quoin/core/restore_macros.inl"
