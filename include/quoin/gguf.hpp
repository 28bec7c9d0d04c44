// Tensors and metadata in GGUF files, as llama.cpp's models have them.
#pragma once

#include "quoin/core/hide_macros.inl"

#include <iomanip>

#include "quoin/io/gguf_header.hpp"
#include "quoin/io/slice.hpp"
#include "quoin/quantized.hpp"

namespace quoin {

class GgufFile {
 public:
  /// Takes a file, or the first part of a split model. Reads every header, so that a missing or
  /// cut-off part is found before any tensor is loaded. The files stay open, and loads come from
  /// them whatever becomes of their paths.
  explicit GgufFile(const std::filesystem::path& path) : path_(path) {
    using namespace detail::gguf;
    Header first(path);
    entries_ = std::move(first.entries);
    const std::int64_t parts = first.whole_number("split.count", 1);
    if (parts > 1) {
      const auto ending = [&](std::int64_t part) {
        return detail::message("-", std::setfill('0'), std::setw(5), part + 1, "-of-", std::setw(5),
                               parts, ".gguf");
      };
      if (first.whole_number("split.no", 0) != 0)
        fail(path, "it is a later part of a split model; open the one that ends in ", ending(0));
      const std::string name = path.filename().string();
      if (!name.ends_with(ending(0)))
        fail(path, "it has ", parts, " parts, so its name must end in ", ending(0));
      for (std::int64_t part = 1; part < parts; ++part)
        add_part(
            path.parent_path() / (name.substr(0, name.size() - ending(0).size()) + ending(part)),
            part);
      if (const auto count = first.whole_number("split.tensors.count", std::ssize(entries_));
          count != std::ssize(entries_))
        fail(path, "its parts have ", entries_.size(), " tensors, and not ", count);
    }
    metadata_ = std::move(first.metadata);
  }

  /// In alphabetical order.
  std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const auto& entry : entries_) all.push_back(entry.first);
    return all;
  }

  bool contains(const std::string& name) const { return entries_.contains(name); }
  /// In row-major order, which is the reverse of the file's.
  Shape shape(const std::string& name) const { return entry_of(name).shape; }
  /// Nothing for a tensor that is not quantised.
  std::optional<Quantization> format(const std::string& name) const {
    return entry_of(name).format;
  }
  const std::map<std::string, GgufValue>& metadata() const { return metadata_; }

  /// Decodes what is quantised, and converts between the real types. An integer type must be the
  /// one that is stored.
  template <class T, class Backend = Cpu>
  Tensor<T, Backend> load(const std::string& name, const Backend& backend = Backend()) const {
    return converted<T>(name, detail::FileSlice(shape(name)), backend);
  }

  /// `load(name).slice(axis, begin, end)`, but only that part is read. A quantised row is cut
  /// only between blocks.
  template <class T, class Backend = Cpu>
  Tensor<T, Backend> load_slice(const std::string& name, std::int64_t axis, std::int64_t begin,
                                std::int64_t end, const Backend& backend = Backend()) const {
    return converted<T>(name, {shape(name), axis, begin, end}, backend);
  }

  /// A vector comes as one row.
  template <class Backend = Cpu>
  QuantizedMatrix<Backend> load_quantized(const std::string& name,
                                          const Backend& backend = Backend()) const {
    return as_matrices(name, detail::FileSlice(shape(name)), backend);
  }

  template <class Backend = Cpu>
  QuantizedMatrix<Backend> load_quantized_slice(const std::string& name, std::int64_t axis,
                                                std::int64_t begin, std::int64_t end,
                                                const Backend& backend = Backend()) const {
    return as_matrices(name, {shape(name), axis, begin, end}, backend);
  }

 private:
  template <class T, class Backend>
  Tensor<T, Backend> converted(const std::string& name, const detail::FileSlice& part,
                               const Backend& backend) const {
    using namespace detail;
    const gguf::Entry& entry = entry_of(name);
    if constexpr (Real<T>) {
      if (entry.format)
        return dequantize<Plain<T>>(as_matrices(name, part, backend)).reshape(part.shape);
    }
#define QUOIN_ROW(id, Block, ...)                                         \
  if constexpr (OneOf<T, Block> || (Real<T> && Real<Block>)) {            \
    if (!entry.format && entry.type == ElementType::id)                   \
      return read<Block>(name, part).to(backend).template as<Plain<T>>(); \
  }
    QUOIN_FORMATS(QUOIN_ROW)
#undef QUOIN_ROW
    entry.file->fail(name, " is ", entry.format ? "quantised" : name_of(entry.type),
                     ", which cannot be loaded as ", name_of(element_type_of<T>()));
  }

  void add_part(const std::filesystem::path& file, std::int64_t number) {
    detail::gguf::Header header(file);
    if (header.whole_number("split.no", 0) != number)
      detail::gguf::fail(file, "it is not part ", number + 1);
    entries_.merge(header.entries);
    if (!header.entries.empty())
      detail::gguf::fail(file, header.entries.begin()->first, " is in another part too");
  }

  const detail::gguf::Entry& entry_of(const std::string& name) const {
    if (!contains(name)) detail::gguf::fail(path_, "it has no tensor ", name);
    return entries_.at(name);
  }

  /// The file is mapped for just this long, so that a model is never in memory twice.
  template <class Use>
  auto with_bytes(const std::string& name, const Use& use) const {
    const detail::gguf::Entry& entry = entry_of(name);
    entry.file->check_unchanged(name);  // since to read past a mapped file's end is a crash
    const detail::MappedFile mapped(*entry.file);
    auto result =
        use(mapped.bytes().subspan(detail::to_size(entry.begin), detail::to_size(entry.bytes)));
    entry.file->check_unchanged(name);
    return result;
  }

  void read_into(void* to, const std::string& name, const detail::FileSlice& part,
                 std::int64_t block_bytes, std::int64_t values) const {
    const detail::gguf::Entry& entry = entry_of(name);
    part.read(*entry.file, name, entry.begin, block_bytes, values, to);
  }

  template <class Stored>
  Tensor<Stored> read(const std::string& name, const detail::FileSlice& part) const {
    auto host = detail::allocate<Stored>("load", part.shape, Cpu());
    read_into(host.data(), name, part, sizeof(Stored), 1);
    return host;
  }

  template <class Backend>
  QuantizedMatrix<Backend> as_matrices(const std::string& name, const detail::FileSlice& part,
                                       const Backend& backend) const {
    const detail::gguf::Entry& entry = entry_of(name);
    if (!entry.format)
      entry.file->fail(name, " is ", name_of(entry.type), ", and not quantised; use load");
    const auto from = [&](std::span<const std::uint8_t> bytes) {
      return quantized_from_bytes(*entry.format,
                                  part.shape.rank() == 1 ? Shape{1, part.shape[0]} : part.shape,
                                  bytes, backend);
    };
    if (part.shape == entry.shape) return with_bytes(name, from);
    const detail::QuantizedFormat& format = detail::format_of("slice", *entry.format);
    if (part.first % format.values != 0 || part.shape[-1] % format.values != 0)
      detail::refuse("slice", name, " is ", format.name,
                     ", whose rows can be cut only at multiples of ", format.values);
    std::vector<std::uint8_t> bytes(
        detail::to_size(part.runs * part.length / format.values * format.bytes));
    read_into(bytes.data(), name, part, format.bytes, format.values);
    return from(bytes);
  }

  std::filesystem::path path_;
  std::map<std::string, detail::gguf::Entry> entries_;
  std::map<std::string, GgufValue> metadata_;
};

}  // namespace quoin

#include "quoin/core/restore_macros.inl"
