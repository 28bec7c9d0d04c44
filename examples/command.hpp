// The command line and the errors of embed, classify and train.
#pragma once

#include <charconv>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace example {

struct BadArgument : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Command {
  std::string name;
  std::string usage;
  std::map<std::string, std::string> options;  ///< With their defaults.
  std::vector<std::string> paths = {};

  std::int64_t number(const std::string& option) const {
    const std::string& text = options.at(option);
    std::int64_t value = 0;
    if (*std::from_chars(text.data(), text.data() + text.size(), value).ptr != '\0' || value < 1 ||
        value > 1 << 20)
      throw BadArgument(option + " is " + text + ", but must be a whole number from 1 to 2^20");
    return value;
  }

  /// Reads the arguments, calls `body`, and gives the program's status.
  int run(const std::vector<std::string>& words, void (*body)(const Command&)) {
    try {
      for (std::size_t i = 1; i < words.size(); ++i) {
        if (words[i] == "--help") return std::cout << usage ? 0 : 1;
        if (!words[i].starts_with("--")) {
          paths.push_back(words[i]);
        } else if (options.contains(words[i]) && i + 1 < words.size()) {
          options[words[i]] = words[i + 1];
          ++i;
        } else {
          throw BadArgument(words[i] + " is not an option, or lacks its value");
        }
      }
      body(*this);
      if (!std::cout.flush()) throw std::runtime_error("the output cannot be written");
      return 0;
    } catch (const BadArgument& error) {
      std::cerr << name << ": " << error.what() << '\n' << usage;
      return 2;
    } catch (const std::exception& error) {
      std::cerr << name << ": " << error.what() << '\n';
      return 1;
    }
  }
};

/// A model's config.json. Where it has a field of `required`, that must have the same value.
inline nlohmann::json read_config(const std::filesystem::path& folder,
                                  const nlohmann::json& required) {
  const std::string path = (folder / "config.json").string();
  std::ifstream file(path);
  if (!file) throw std::runtime_error(path + " cannot be read");
  nlohmann::json config = nlohmann::json::parse(file, nullptr, false);
  if (!config.is_object()) throw std::runtime_error(path + " is damaged or cut off");
  for (const auto& field : required.items()) {
    if (config.value(field.key(), field.value()) != field.value())
      throw std::runtime_error(path + ": " + field.key() + " is " + config[field.key()].dump() +
                               ", but only " + field.value().dump() + " is supported");
  }
  return config;
}

}  // namespace example
