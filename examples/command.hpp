// The command line and the errors of chat, embed, classify and train.
#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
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

  template <class Number>
  Number in_range(const std::string& option, Number least, Number most) const {
    const std::string& text = options.at(option);
    std::istringstream stream(text);
    Number value = 0;
    if (text.starts_with('-') || !(stream >> value) || !stream.eof() || value < least ||
        value > most) {
      std::ostringstream cause;
      cause << option << " is " << text << ", but must be a "
            << (std::is_integral_v<Number> ? "whole " : "") << "number from " << least << " to "
            << most;
      throw BadArgument(cause.str());
    }
    return value;
  }

  std::int64_t number(const std::string& option) const {
    return in_range<std::int64_t>(option, 1, 1 << 20);
  }

  /// Reads the arguments, calls `body`, and gives the program's status.
  int run(const std::vector<std::string>& words, const std::function<void(const Command&)>& body) {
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
