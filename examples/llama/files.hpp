// Opens the files of a model's folder, and names the file in every complaint.
#pragma once

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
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

}  // namespace llama
