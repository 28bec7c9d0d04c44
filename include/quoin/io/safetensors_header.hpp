// Reads and checks the header of a safetensors file.
//
// A file is the header's length in 8 little-endian bytes, the header, which is JSON, and then the
// tensors' bytes, with no gap and no overlap.
#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>

#include "quoin/core/formats.hpp"
#include "quoin/core/layout.hpp"
#include "quoin/io/input_file.hpp"

namespace quoin::detail::safetensors {

static_assert(std::endian::native == std::endian::little);

using Json = nlohmann::json;
using Metadata = std::map<std::string, std::string>;

/// The format's own limit.
inline constexpr Index longest_header = 100'000'000;
inline constexpr std::string_view metadata_key = "__metadata__";
inline constexpr const char* reader = "SafeTensors";

template <class... Parts>
[[noreturn]] void fail(const std::filesystem::path& path, const Parts&... cause) {
  throw FileError(message(reader, ": ", path.string(), ": ", cause...));
}

struct Entry {
  std::shared_ptr<const InputFile> file;
  std::string type;
  const Format* format;  ///< Null for a type that quoin lacks.
  Shape shape;
  Index begin;  ///< In the file.
  Index end;
};

class Header {
 public:
  /// No claim in the file is believed before its size bears it out.
  explicit Header(const std::filesystem::path& path)
      : file_(std::make_shared<InputFile>(reader, path)), size_(file_->size()) {
    std::uint64_t length = 0;
    if (to_size(size_) < sizeof length) file_->fail("it is cut off in its header");
    file_->read("its header", 0, sizeof length, &length);
    if (length > longest_header)
      file_->fail(
          "it is not a safetensors file, or its header is over the limit of 100 MB; a Git LFS "
          "pointer needs `git lfs pull`");
    data_ = static_cast<Index>(sizeof length + length);
    if (data_ > size_) file_->fail("it is cut off in its header");
    const std::string text =
        file_->read_text("its header", sizeof length, static_cast<Index>(length));
    if (!text.starts_with('{'))
      file_->fail("it is not a safetensors file: its header is no JSON object");
    try {
      std::ignore = Json::parse(text, [this](int depth, Json::parse_event_t event, Json& value) {
        return take(depth, event, value);
      });
    } catch (const Json::exception& error) {
      file_->fail("its header is damaged: ", error.what());
    }
    check_coverage();
  }

  std::map<std::string, Entry> entries;
  Metadata metadata;

 private:
  /// Each entry is checked and dropped as it is parsed, so a bad header is refused early, and never
  /// becomes a large tree. Returns whether the parser keeps the value.
  bool take(int depth, Json::parse_event_t event, const Json& value) {
    using Event = Json::parse_event_t;
    if (depth == 1 && event == Event::key) {
      name_ = value.get<std::string>();
      events_ = 0;
      return true;
    }
    const bool is_metadata = name_ == metadata_key;
    if (depth > (is_metadata ? 2 : 3) || (!is_metadata && ++events_ > 64))
      file_->fail("its header is damaged at ", name_);
    if (depth != 1 || event == Event::object_start) return true;
    if (is_metadata && value.is_null() && event == Event::value) return false;
    if (event != Event::object_end) file_->fail("its header is damaged at ", name_);
    if (is_metadata) {
      metadata = value.get<Metadata>();
    } else if (!entries.emplace(name_, entry_of(value)).second) {
      file_->fail("it has two tensors named ", name_);
    }
    return false;
  }

  Shape counts_of(const Json& list) const {
    const auto is_count = [](const Json& each) {
      return each.is_number_unsigned() && each.get<std::uint64_t>() <= max_elements;
    };
    if (!list.is_array() || list.size() > max_rank ||
        !std::all_of(list.begin(), list.end(), is_count))
      file_->fail(name_, " has ", list.dump(), ", where up to ", max_rank,
                  " whole numbers from 0 to 2^56 belong");
    return list.get<std::vector<Index>>();
  }

  Entry entry_of(const Json& fields) const {
    const Shape offsets = counts_of(fields.at("data_offsets"));
    if (offsets.rank() != 2 || offsets[0] > offsets[1])
      file_->fail(name_, " has the offsets ", offsets);
    Entry entry{file_,
                fields.at("dtype").get<std::string>(),
                nullptr,
                counts_of(fields.at("shape")),
                data_ + offsets[0],
                data_ + offsets[1]};
    if (entry.end > size_)
      file_->fail("it is cut off: it has ", size_, " bytes, and ", name_, " lies past them");
    for (const Format& format : formats) {
      if (!entry.type.empty() && entry.type == format.safetensors_code) entry.format = &format;
    }
    try {
      const Index count = dense_layout(name_.c_str(), entry.shape).size();
      if (entry.format != nullptr && count * entry.format->bytes != entry.end - entry.begin)
        file_->fail(name_, " is ", entry.type, " of ", entry.shape, ", but has ",
                    entry.end - entry.begin, " bytes");
    } catch (const InvalidArgument& cause) {
      file_->fail(cause.what());
    }
    return entry;
  }

  void check_coverage() const {
    std::multimap<std::pair<Index, Index>, const std::string*> by_place;
    for (const auto& [name, entry] : entries)
      by_place.emplace(std::pair(entry.begin, entry.end), &name);
    Index end = data_;
    for (const auto& [place, name] : by_place) {
      if (place.first != end)
        file_->fail(*name, place.first < end ? " overlaps another tensor" : " has a gap before it");
      end = place.second;
    }
    if (end != size_) file_->fail("it has ", size_ - end, " bytes after its last tensor");
  }

  std::shared_ptr<const InputFile> file_;
  Index size_;
  Index data_ = 0;
  std::string name_;
  int events_ = 0;
};

}  // namespace quoin::detail::safetensors
