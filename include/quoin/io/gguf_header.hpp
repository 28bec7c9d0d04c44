// Reads and checks the header of a GGUF file.
//
// A file is "GGUF", its version, the counts of its tensors and of its metadata, those metadata,
// each tensor's name, extents, type and offset, and after padding the tensors' bytes.
#pragma once

#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "quoin/core/formats.hpp"
#include "quoin/core/layout.hpp"
#include "quoin/core/quantization.hpp"
#include "quoin/io/mapped_file.hpp"

namespace quoin {

/// Every integer is widened, as is a float. An unsigned one past 63 bits wraps.
using GgufValue = std::variant<std::int64_t, double, bool, std::string, std::vector<std::int64_t>,
                               std::vector<double>, std::vector<bool>, std::vector<std::string>>;

namespace detail::gguf {

static_assert(std::endian::native == std::endian::little);

/// Far above any vocabulary's, and they bound the memory that a header takes.
inline constexpr Index most_values = Index{1} << 24;
inline constexpr Index most_names = Index{1} << 20;
inline constexpr Index longest_header = Index{1} << 30;

inline constexpr const char* reader = "GgufFile";

template <class... Parts>
[[noreturn]] void fail(const std::filesystem::path& path, const Parts&... cause) {
  throw FileError(message(reader, ": ", path.string(), ": ", cause...));
}

struct Entry {
  std::shared_ptr<const InputFile> file;
  Shape shape = {};
  std::optional<Quantization> format = {};
  ElementType type = ElementType::float32;  ///< Unless it is quantised.
  Index begin = 0;
  Index bytes = 0;
};

class Header {
 public:
  explicit Header(const std::filesystem::path& path)
      : file_(std::make_shared<InputFile>(reader, path)), mapped_(*file_), rest_(mapped_.bytes()) {
    if (rest_.size() < 4 || take<std::uint32_t>() != 0x46554747)
      file_->fail("it is not a GGUF file");
    const auto version = take<std::uint32_t>();
    if (version != 0 && version % 0x10000 == 0)
      file_->fail("it is big-endian, which is not supported");
    if (version != 2 && version != 3)
      file_->fail("its version is ", version, ", but only 2 and 3 are supported");
    const Index tensors = take_count(24, most_names);
    for (Index left = take_count(13, most_names); left > 0; --left) take_metadatum();
    for (Index left = tensors; left > 0; --left) take_entry();

    const Index alignment = whole_number("general.alignment", 32);
    if (alignment < 1 || alignment > longest_header)
      file_->fail("general.alignment is ", alignment);
    const Index size = file_->size();
    const Index start = round_up(size - std::ssize(rest_), alignment);
    for (auto& [name, entry] : entries) {
      entry.begin += start;
      if (entry.begin + entry.bytes > size)
        file_->fail("it is cut off: ", name, " ends at byte ", entry.begin + entry.bytes,
                    ", but the file has ", size);
    }
  }

  Index whole_number(const std::string& key, Index otherwise) const {
    const auto found = metadata.find(key);
    if (found == metadata.end()) return otherwise;
    if (!std::holds_alternative<Index>(found->second)) file_->fail(key, " is not a whole number");
    return std::get<Index>(found->second);
  }

  std::map<std::string, GgufValue> metadata;
  std::map<std::string, Entry> entries;

 private:
  std::span<const std::uint8_t> take_bytes(std::size_t count) {
    if (count > rest_.size()) file_->fail("it is cut off or damaged, in ", place_);
    if (file_->size() - std::ssize(rest_.subspan(count)) > longest_header)
      file_->fail("its header is over the limit of 1 GB");
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  template <class Stored>
  Stored take() {
    if constexpr (std::is_same_v<Stored, std::string>) {
      const auto text = take_bytes(to_size(take_count(1, longest_header)));
      return {text.begin(), text.end()};
    } else {
      Stored value;
      std::memcpy(&value, take_bytes(sizeof value).data(), sizeof value);
      return value;
    }
  }

  /// Of things that follow, and each take at least so many bytes.
  Index take_count(std::size_t least_bytes, Index limit) {
    const auto count = take<std::uint64_t>();
    if (count > rest_.size() / least_bytes)
      file_->fail("it is cut off or damaged, in ", place_, ": a count of ", count,
                  " is more than the file holds");
    if (count > to_size(limit))
      file_->fail("in ", place_, ", a count of ", count, " is over the limit of ", limit);
    return static_cast<Index>(count);
  }

  template <class Stored, class Kept>
  GgufValue take_value(bool is_list) {
    if (!is_list) return static_cast<Kept>(take<Stored>());
    std::vector<Kept> list;
    const Index count = take_count(std::min<std::size_t>(sizeof(Stored), 8), most_values - values_);
    values_ += count;
    for (Index i = 0; i < count; ++i) list.push_back(static_cast<Kept>(take<Stored>()));
    return list;
  }

  void take_metadatum() {
    constexpr std::uint32_t list = 9;
    constexpr GgufValue (Header::*readers[])(bool) = {&Header::take_value<std::uint8_t, Index>,
                                                      &Header::take_value<std::int8_t, Index>,
                                                      &Header::take_value<std::uint16_t, Index>,
                                                      &Header::take_value<std::int16_t, Index>,
                                                      &Header::take_value<std::uint32_t, Index>,
                                                      &Header::take_value<std::int32_t, Index>,
                                                      &Header::take_value<float, double>,
                                                      &Header::take_value<std::uint8_t, bool>,
                                                      &Header::take_value<std::string, std::string>,
                                                      nullptr,
                                                      &Header::take_value<std::uint64_t, Index>,
                                                      &Header::take_value<Index, Index>,
                                                      &Header::take_value<double, double>};
    place_ = "its metadata";
    place_ = take<std::string>();
    auto type = take<std::uint32_t>();
    const bool is_list = type == list;
    if (is_list) type = take<std::uint32_t>();
    if (type == list) file_->fail(place_, " is a list of lists, which is not supported");
    if (type >= std::size(readers)) file_->fail(place_, " has the unknown type ", type);
    if (!metadata.emplace(place_, (this->*readers[type])(is_list)).second)
      file_->fail("it has ", place_, " twice");
  }

  void take_entry() {
    place_ = "its list of tensors";
    const auto name = take<std::string>();
    place_ = "the entry of " + name;
    Entry entry{file_};
    const auto rank = take<std::uint32_t>();
    if (rank > max_rank) file_->fail(name, " has rank ", rank, ", which is over ", max_rank);
    Index extents[max_rank];
    for (std::uint32_t axis = rank; axis-- > 0;) extents[axis] = take<Index>();
    entry.shape = std::span(extents, rank);
    try {
      check_extents(name.c_str(), entry.shape);
    } catch (const InvalidArgument& error) {
      file_->fail(error.what());
    }
    set_type(entry, name, take<std::int32_t>());
    entry.begin = take<Index>();
    if (entry.begin < 0 || entry.begin > max_elements)
      file_->fail("the offset of ", name, " is damaged");
    if (!entries.emplace(name, entry).second) file_->fail("it has ", name, " twice");
  }

  void set_type(Entry& entry, const std::string& name, int type) const {
    using enum ElementType;
    const Index size = Layout{entry.shape, {}}.size();
    constexpr std::pair<int, ElementType> plain[] = {{0, float32},  {1, float16},  {24, int8},
                                                     {25, int16},   {26, int32},   {27, int64},
                                                     {28, float64}, {30, bfloat16}};
    for (const auto& [number, element] : plain) {
      entry.type = element;
      entry.bytes = size * bytes_of(element);
      if (number == type) return;
    }
    for (const QuantizedFormat& format : quantized_formats) {
      if (format.gguf_type != type) continue;
      if (entry.shape.empty() || entry.shape[-1] % format.values != 0)
        file_->fail(name, " is ", entry.shape, ", whose rows are not whole blocks of ",
                    format.name);
      entry.format = static_cast<Quantization>(&format - quantized_formats);
      entry.bytes = size / format.values * format.bytes;
      return;
    }
    const std::map<int, std::string> others{{9, "q8_1"},    {15, "q8_k"},    {16, "iq2_xxs"},
                                            {17, "iq2_xs"}, {18, "iq3_xxs"}, {19, "iq1_s"},
                                            {21, "iq3_s"},  {22, "iq2_s"},   {29, "iq1_m"},
                                            {34, "tq1_0"},  {35, "tq2_0"},   {40, "nvfp4"}};
    file_->fail(name, " has the format ",
                others.contains(type) ? others.at(type) : message("numbered ", type),
                ", which is not supported");
  }

  std::shared_ptr<const InputFile> file_;
  MappedFile mapped_;
  std::span<const std::uint8_t> rest_;
  std::string place_ = "its header";  ///< What is being read.
  Index values_ = 0;
};

}  // namespace detail::gguf
}  // namespace quoin
