// Reads weights from safetensors, in one file or in shards.
#pragma once

#include <map>
#include <set>
#include <sstream>

#include "files.hpp"
#include "model.hpp"

namespace llama {

class Checkpoint {
 public:
  /// Reads every header, so that a missing or cut-off shard is found before any weight is loaded.
  explicit Checkpoint(const Path& folder) : listing_(folder / "model.safetensors") {
    const Path index = folder / "model.safetensors.index.json";
    if (std::filesystem::exists(listing_) || !std::filesystem::exists(index)) {
      naming(listing_, [&] { read_header(listing_); });
      return;
    }
    listing_ = index;
    const auto shard_of = naming(index, [&] {
      return Json::parse(open(index)).at("weight_map").get<std::map<std::string, std::string>>();
    });
    std::set<Path> shards;
    for (const auto& entry : shard_of) shards.insert(folder / Path(entry.second).filename());
    for (const Path& shard : shards) naming(shard, [&] { read_header(shard); });
  }

  bool has(const std::string& name) const { return entries_.contains(name); }

  template <class T>
  quoin::Tensor<T, quoin::AnyBackend> load(const std::string& name, const Shape& shape,
                                           const quoin::AnyBackend& backend) const {
    if (!entries_.contains(name)) throw ModelError(listing_, "it has no weight " + name);
    const Entry& entry = entries_.at(name);
    if (!std::equal(shape.begin(), shape.end(), entry.shape.begin(), entry.shape.end())) {
      std::ostringstream cause;
      cause << name << " is " << Json(entry.shape) << ", but config.json makes it " << shape;
      throw ModelError(entry.file, cause.str());
    }
    if (entry.type == "F32") return read<float>(name, shape).to(backend).template as<T>();
    if (entry.type == "F16") return read<quoin::half>(name, shape).to(backend).template as<T>();
    if (entry.type == "BF16")
      return read<quoin::bfloat16>(name, shape).to(backend).template as<T>();
    throw ModelError(entry.file,
                     name + " is " + entry.type + ", but only F32, F16 and BF16 are supported");
  }

 private:
  struct Entry {
    Path file;
    std::string type;
    std::vector<int64_t> shape;
    std::uint64_t start;
    std::uint64_t bytes;
  };

  /// A file is the header's length in 8 little-endian bytes, the header, and then the data.
  void read_header(const Path& path) {
    constexpr std::uint64_t longest_header = 100'000'000;
    std::ifstream file = open(path);
    const std::uint64_t size = std::filesystem::file_size(path);
    std::uint64_t length = 0;
    file.read(reinterpret_cast<char*>(&length), sizeof length);
    if (file && length > longest_header)
      throw ModelError(path,
                       "it is not a safetensors file; a Git LFS pointer needs `git lfs pull`");
    if (!file || length > size - sizeof length)
      throw ModelError(path, "it is cut off in its header");
    std::string text(length, ' ');
    file.read(text.data(), static_cast<std::streamsize>(length));
    const std::uint64_t data = sizeof length + length;
    const Json header = Json::parse(text);
    for (const auto& [name, entry] : header.items()) {
      if (name == "__metadata__") continue;
      const auto [begin, end] = entry.at("data_offsets").get<std::array<std::uint64_t, 2>>();
      if (end > size - data)
        throw ModelError(path, "it is cut off: it has " + std::to_string(size) + " bytes, and " +
                                   name + " lies past them");
      if (begin > end) throw ModelError(path, name + " ends before it starts");
      entries_[name] = {path, entry.at("dtype").get<std::string>(),
                        entry.at("shape").get<std::vector<int64_t>>(), data + begin, end - begin};
    }
  }

  template <class Stored>
  quoin::Tensor<Stored> read(const std::string& name, const Shape& shape) const {
    const Entry& entry = entries_.at(name);
    std::uint64_t bytes = sizeof(Stored);
    for (const int64_t extent : shape) bytes *= static_cast<std::uint64_t>(extent);
    if (bytes != entry.bytes)
      throw ModelError(entry.file, name + " has a count of bytes that does not suit its shape");
    auto result = quoin::empty<Stored>(shape);
    std::ifstream file = open(entry.file);
    file.seekg(static_cast<std::streamoff>(entry.start));
    if (!file.read(reinterpret_cast<char*>(result.data()), static_cast<std::streamsize>(bytes)))
      throw ModelError(entry.file, name + " cannot be read");
    return result;
  }

  Path listing_;
  std::map<std::string, Entry> entries_;
};

}  // namespace llama
