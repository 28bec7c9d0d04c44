// Reads a model's settings, and names the file in every complaint.
#pragma once

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <quoin/quoin.hpp>
#include <stdexcept>
#include <string>

namespace llama {

using Json = nlohmann::json;
using Path = std::filesystem::path;

class ModelError : public std::runtime_error {
 public:
  ModelError(const Path& file, const std::string& cause)
      : std::runtime_error(file.string() + ": " + cause) {}
};

inline std::ifstream open(const Path& path) {
  if (!std::filesystem::is_regular_file(path)) throw ModelError(path, "there is no such file");
  std::ifstream file(path, std::ios::binary);
  if (!file) throw ModelError(path, "it cannot be read");
  return file;
}

/// Returns `read()`, with the file's name added to what the JSON library throws.
template <class Read>
auto naming(const Path& path, const Read& read) {
  try {
    return read();
  } catch (const Json::exception& error) {
    throw ModelError(path, std::string("it is damaged or cut off: ") + error.what());
  }
}

/// The settings in one object of a file. A null counts as absent.
class Fields {
 public:
  Fields(Path path, Json object) : path_(std::move(path)), object_(std::move(object)) {}

  bool is_null(const std::string& key) const {
    return object_.contains(key) && object_.at(key).is_null();
  }
  bool has(const std::string& key) const { return object_.contains(key) && !is_null(key); }

  template <class Value>
  Value get(const std::string& key, Value otherwise) const {
    try {
      return has(key) ? object_.at(key).get<Value>() : otherwise;
    } catch (const Json::type_error&) {
      refuse(key, "of another type");
    }
  }

  std::int64_t size(const std::string& key, std::int64_t otherwise = 0) const {
    const double value = get(key, static_cast<double>(otherwise));
    if (value < 1 || value > 1 << 24 || value != std::floor(value))
      refuse(key, "a whole number from 1 to 2^24");
    return static_cast<std::int64_t>(value);
  }

  template <class Value>
  void require(const std::string& key, const Value& only) const {
    if (get(key, only) != only) refuse(key, Json(only).dump() + ", since no other is supported");
  }

  [[noreturn]] void refuse(const std::string& key, const std::string& what_it_must_be) const {
    throw ModelError(path_, key + " is " + (has(key) ? object_.at(key).dump() : "missing") +
                                ", but must be " + what_it_must_be);
  }

 private:
  Path path_;
  Json object_;
};

inline void check_shape(const Path& path, const std::string& name, const quoin::Shape& stored,
                        const char* source, const quoin::Shape& wanted) {
  if (stored == wanted) return;
  std::ostringstream cause;
  cause << name << " is " << stored << ", but " << source << " makes it " << wanted;
  throw ModelError(path, cause.str());
}

}  // namespace llama
