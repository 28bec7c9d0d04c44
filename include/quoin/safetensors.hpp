// Tensors in safetensors files, as Hugging Face models have them. Needs nlohmann/json.
#pragma once

#include "quoin/core/hide_macros.inl"

#include <functional>
#include <set>

#include "quoin/core/files.hpp"
#include "quoin/io/safetensors_header.hpp"
#include "quoin/io/slice.hpp"
#include "quoin/quoin.hpp"

namespace quoin {

class SafeTensors {
 public:
  /// Takes a file, an index of shards, or a folder that has model.safetensors or its index. Reads
  /// every header, so that a missing or cut-off shard is found before any tensor is loaded. The
  /// files stay open, and loads come from them whatever becomes of their paths.
  explicit SafeTensors(const std::filesystem::path& path) : path_(path) {
    std::error_code error;
    if (std::filesystem::is_directory(path, error)) {
      const std::filesystem::path index = path / "model.safetensors.index.json";
      path_ = path / "model.safetensors";
      if (!std::filesystem::exists(path_, error) && std::filesystem::exists(index, error))
        path_ = index;
    }
    path_.extension() == ".json" ? add_shards() : add_file(path_);
  }

  /// In alphabetical order.
  std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const auto& entry : entries_) all.push_back(entry.first);
    return all;
  }

  bool contains(const std::string& name) const { return entries_.contains(name); }
  Shape shape(const std::string& name) const { return entry_of(name).shape; }
  const std::map<std::string, std::string>& metadata() const { return metadata_; }

  /// Converts between the real types. Any other must be the one that is stored.
  template <class T, class Backend = Cpu>
  Tensor<T, Backend> load(const std::string& name, const Backend& backend = Backend()) const {
    return converted<T>(name, detail::FileSlice(shape(name)), backend);
  }

  /// `load(name).slice(axis, begin, end)`, but only that part is read.
  template <class T, class Backend = Cpu>
  Tensor<T, Backend> load_slice(const std::string& name, std::int64_t axis, std::int64_t begin,
                                std::int64_t end, const Backend& backend = Backend()) const {
    return converted<T>(name, {shape(name), axis, begin, end}, backend);
  }

 private:
  template <class T, class Backend>
  Tensor<T, Backend> converted(const std::string& name, const detail::FileSlice& part,
                               const Backend& backend) const {
    using namespace detail;
    const safetensors::Entry& entry = entry_of(name);
#define QUOIN_ROW(id, Block, ...)                                         \
  if constexpr (OneOf<T, Block> || (Real<T> && Real<Block>)) {            \
    if (entry.format == &format_of(ElementType::id))                      \
      return read<Block>(name, part).to(backend).template as<Plain<T>>(); \
  }
    QUOIN_FORMATS(QUOIN_ROW)
#undef QUOIN_ROW
    entry.file->fail(name, " is ", entry.type, ", which cannot be loaded as ",
                     name_of(element_type_of<T>()));
  }

  void add_file(const std::filesystem::path& file) {
    detail::safetensors::Header header(file);
    metadata_.merge(header.metadata);
    entries_.merge(header.entries);
    if (!header.entries.empty())
      detail::safetensors::fail(file, header.entries.begin()->first, " is in another shard too");
  }

  /// A shard is always looked for beside the index.
  void add_shards() {
    using namespace detail::safetensors;
    const detail::InputFile file(reader, path_);
    if (file.size() > longest_header) fail(path_, "it is over the limit of 100 MB");
    std::map<std::string, std::string> shard_of;
    try {
      Json::parse(file.read_text("its shards", 0, file.size())).at("weight_map").get_to(shard_of);
    } catch (const Json::exception& error) {
      fail(path_, "it is damaged or cut off: ", error.what());
    }
    std::set<std::string> shards;
    for (const auto& [name, shard] : shard_of) {
      if (shards.insert(shard).second)
        add_file(path_.parent_path() / std::filesystem::path(shard).filename());
      if (!contains(name)) fail(path_, "it lists ", name, ", which ", shard, " lacks");
    }
  }

  const detail::safetensors::Entry& entry_of(const std::string& name) const {
    if (!contains(name)) detail::safetensors::fail(path_, "it has no tensor ", name);
    return entries_.at(name);
  }

  template <class Stored>
  Tensor<Stored> read(const std::string& name, const detail::FileSlice& part) const {
    const detail::safetensors::Entry& entry = entry_of(name);
    auto host = detail::allocate<Stored>("load", part.shape, Cpu());
    char* const bytes = reinterpret_cast<char*>(host.data());
    part.read(*entry.file, name, entry.begin, sizeof(Stored), 1, bytes);
    if constexpr (std::is_same_v<Stored, bool>)
      std::replace_if(
          bytes, bytes + host.size(), [](char byte) { return byte != 0; }, 1);
    return host;
  }

  std::filesystem::path path_;
  std::map<std::string, detail::safetensors::Entry> entries_;
  std::map<std::string, std::string> metadata_;
};

/// A Tensor or an Array, and the name to save it under. It makes no Array of a Tensor, which would
/// bring every kernel into a header-only build.
class NamedTensor {
 public:
  template <detail::Strided X>
  NamedTensor(std::string name, const X& x)
      : name_(std::move(name)),
        shape_(x.shape()),
        format_(&detail::format_of(stored_type(x))),
        bytes_(x.size() * format_->bytes),
        write_([x, bytes = bytes_](std::ostream& file) {
          using namespace detail;
          const auto host = x.to(Cpu()).contiguous();
          run_pending();
          if (bytes > 0)
            file.write(static_cast<const char*>(address_of(Access::view(host, stored_type(x), {}))),
                       bytes);
        }) {
    if (*format_->safetensors_code == '\0')
      detail::refuse("save_safetensors", name_, " is ", format_->id, ", which safetensors lacks");
  }

 private:
  friend void save_safetensors(const std::filesystem::path&, std::vector<NamedTensor>,
                               const std::map<std::string, std::string>&);

  template <class X>
  static detail::ElementType stored_type(const X& x) {
    if constexpr (detail::IsArray<X>) {
      return x.dtype();
    } else {
      constexpr detail::ElementType type = detail::element_type_of<detail::ValueOf<X>>();
      static_assert(*detail::format_of(type).safetensors_code != '\0',
                    "quoin: safetensors has no such element type");
      return type;
    }
  }

  std::string name_;
  Shape shape_;
  const detail::Format* format_;
  std::int64_t bytes_;
  std::function<void(std::ostream&)> write_;
};

/// Replaces the file only once the new one is whole. Tensors come to the host one at a time.
inline void save_safetensors(const std::filesystem::path& path, std::vector<NamedTensor> tensors,
                             const std::map<std::string, std::string>& metadata = {}) {
  using namespace detail;
  using namespace safetensors;
  constexpr const char* operation = "save_safetensors";
  // The widest first, so that each is aligned.
  std::stable_sort(tensors.begin(), tensors.end(), [](const NamedTensor& a, const NamedTensor& b) {
    return a.format_->bytes > b.format_->bytes;
  });
  Json header = Json::object();
  Index end = 0;
  for (const NamedTensor& each : tensors) {
    if (each.name_ == metadata_key || header.contains(each.name_))
      refuse(operation, "the name ", each.name_, " is taken");
    header[each.name_] = {{"dtype", each.format_->safetensors_code},
                          {"shape", std::vector(each.shape_.begin(), each.shape_.end())},
                          {"data_offsets", {end, end + each.bytes_}}};
    end += each.bytes_;
  }
  if (!metadata.empty()) header[std::string(metadata_key)] = metadata;
  std::string text;
  try {
    text = header.dump();
  } catch (const Json::type_error& error) {
    refuse(operation, "names and metadata must be UTF-8: ", error.what());
  }
  const Index length = round_up(std::ssize(text), 8);
  if (length > longest_header)
    refuse(operation, "the names and metadata are over the limit of 100 MB");
  text.resize(to_size(length), ' ');
  replace_file(operation, path, [&](std::ostream& file) {
    file.write(reinterpret_cast<const char*>(&length), sizeof length) << text;
    for (const NamedTensor& each : tensors) each.write_(file);
  });
}

}  // namespace quoin

#include "quoin/core/restore_macros.inl"
