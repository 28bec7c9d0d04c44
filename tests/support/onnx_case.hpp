// One of ONNX's node tests. docs/development.md has the layout of its folder.
#pragma once

#include <fstream>
#include <map>
#include <quoin/io.hpp>
#include <sstream>

#include "catch.hpp"
#include "padded.hpp"

namespace test {

template <class Backend>
class OnnxFolder {
 public:
  OnnxFolder(std::filesystem::path folder, const Backend& backend)
      : folder_(std::move(folder)), backend_(backend) {
    std::ifstream file(folder_ / "case.txt");
    for (std::string key, value; std::getline(file, key, '=') && std::getline(file, value);)
      attributes_[key] = value;
  }

  /// Those of the folder that QUOIN_ONNX_CASES names.
  static std::vector<std::filesystem::path> all() {
    const char* const root = std::getenv("QUOIN_ONNX_CASES");
    REQUIRE(root != nullptr);
    std::vector<std::filesystem::path> folders;
    for (const auto& entry : std::filesystem::directory_iterator(root)) {
      if (entry.is_directory()) folders.push_back(entry.path());
    }
    return folders;
  }

  const std::string& operation() const { return attributes_.at("op"); }
  bool has(const char* key) const { return attributes_.contains(key); }
  std::string text(const char* key, const char* otherwise) const {
    return has(key) ? attributes_.at(key) : otherwise;
  }
  double number(const char* key, double otherwise) const {
    return has(key) ? std::stod(attributes_.at(key)) : otherwise;
  }
  int64_t integer(const char* key, int otherwise) const {
    return static_cast<int64_t>(number(key, otherwise));
  }

  Shape list(const char* key, int otherwise) const {
    if (!has(key)) return {otherwise};
    Shape values;
    std::istringstream parts(attributes_.at(key));
    for (std::string part; std::getline(parts, part, ',');) values.push_back(std::stoi(part));
    return values;
  }

  bool has_input(int slot) const { return std::filesystem::exists(path_of(slot)); }
  std::string type_of(int slot) const { return quoin::npy_type(path_of(slot)); }

  template <class T = float>
  quoin::Tensor<T, Backend> input(int slot) const {
    return quoin::load_npy<T>(path_of(slot), backend_);
  }

  /// With ONNX's own tolerance.
  Expected expected(int slot = 0) const {
    const auto path = folder_ / ("output_" + std::to_string(slot) + ".npy");
    const std::string type = quoin::npy_type(path);
    const auto read = [&]<class T>(T /*any*/) {
      return values_of(quoin::load_npy<T>(path).template as<double>());
    };
    Expected want{type == "half"     ? read(quoin::half())
                  : type == "double" ? read(0.0)
                  : type == "bool"   ? read(false)
                  : type == "int32"  ? read(0)
                  : type == "int64"  ? read(int64_t{0})
                                     : read(0.0F),
                  {}};
    for (const double value : want.values.at) want.bounds.push_back(1e-7 + 1e-3 * std::abs(value));
    return want;
  }

 private:
  std::filesystem::path path_of(int slot) const {
    return folder_ / ("input_" + std::to_string(slot) + ".npy");
  }

  std::filesystem::path folder_;
  Backend backend_;
  std::map<std::string, std::string> attributes_;
};

}  // namespace test
