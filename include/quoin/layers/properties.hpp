// The "key=value" properties of a layer.
#pragma once

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "quoin/core/floats.hpp"
#include "quoin/core/layout.hpp"
#include "quoin/core/text.hpp"

namespace quoin {
namespace detail {

struct LayerAccess;

}  // namespace detail

namespace layers {

/// A layer's factory asks for each key that it knows; any that is left over is then refused. Keys
/// ignore case, and keys and values the spaces around them. Each getter gives nothing for a key
/// that is absent, and throws InvalidArgument for a malformed value.
class Properties {
 public:
  Properties(std::string type, const std::vector<std::string>& properties)
      : type_(std::move(type)) {
    for (const std::string& property : properties) {
      const std::size_t sign = property.find('=');
      const std::string key = detail::lower_case(detail::trimmed(property.substr(0, sign)));
      const std::string value =
          sign == std::string::npos ? "" : detail::trimmed(property.substr(sign + 1));
      if (key.empty() || value.empty())
        detail::refuse(type_.c_str(), "the property \"", property, "\" is not key=value");
      if (!values_.emplace(key, value).second)
        detail::refuse(type_.c_str(), "the property ", key, " is given twice");
    }
  }

  std::optional<std::string> text(const std::string& key) {
    const auto found = values_.find(*known_.insert(detail::lower_case(key)).first);
    return found == values_.end() ? std::nullopt : std::optional(found->second);
  }

  /// The parts between commas.
  std::vector<std::string> list(const std::string& key) {
    const std::optional<std::string> value = text(key);
    std::vector<std::string> parts =
        value ? detail::split(*value, ',') : std::vector<std::string>();
    if (std::find(parts.begin(), parts.end(), "") != parts.end())
      refuse(key, "a list with no empty part");
    return parts;
  }

  std::optional<std::int64_t> integer(const std::string& key, std::int64_t least,
                                      std::int64_t most = detail::max_elements) {
    const std::optional<std::string> value = text(key);
    if (!value) return std::nullopt;
    const std::optional<std::int64_t> number = detail::parse_integer(*value);
    if (!number || *number < least || *number > most) {
      refuse(key, detail::message(
                      "a whole number from ", least,
                      most < detail::max_elements ? detail::message(" to ", most) : " to 2^56"));
    }
    return number;
  }

  /// A finite number that is not negative.
  std::optional<double> number(const std::string& key) {
    const std::optional<std::string> value = text(key);
    if (!value) return std::nullopt;
    std::istringstream stream(*value);
    stream.imbue(std::locale::classic());
    double result = 0;
    if (!(stream >> result) || !stream.eof() || !(result >= 0) || !detail::is_finite(result))
      refuse(key, "a finite number that is not negative");
    return result;
  }

  /// The meaning of one of the named values, in either case.
  template <class Meaning>
  std::optional<Meaning> choice(
      const std::string& key, std::initializer_list<std::pair<std::string_view, Meaning>> choices) {
    const std::optional<std::string> value = text(key);
    if (!value) return std::nullopt;
    std::string names;
    for (const auto& [name, meaning] : choices) {
      if (detail::lower_case(*value) == name) return meaning;
      names.append(" ").append(name);
    }
    refuse(key, "one of:" + names);
  }

  std::optional<bool> flag(const std::string& key) {
    return choice<bool>(key, {{"true", true}, {"false", false}});
  }

  /// A list of channel:height:width, in which missing leading extents are 1. An extent may be -1.
  std::vector<Shape> shapes(const std::string& key) {
    std::vector<Shape> result;
    for (const std::string& part : list(key)) {
      const std::vector<std::string> extents = detail::split(part, ':');
      Shape& shape = result.emplace_back(1, 1, 1);
      for (std::size_t i = 0; i < extents.size(); ++i) {
        const std::int64_t extent = detail::parse_integer(extents[i]).value_or(0);
        if (extents.size() > 3 || extent == 0 || extent < -1)
          refuse(key, "channel:height:width, in positive whole numbers");
        shape[3 - extents.size() + i] = extent;
      }
    }
    return result;
  }

  /// Throws for a key that was given: its value "must be" something else.
  [[noreturn]] void refuse(const std::string& key, const std::string& what_it_must_be) const {
    detail::refuse(type_.c_str(), key, " is \"", values_.at(detail::lower_case(key)),
                   "\", but must be ", what_it_must_be);
  }

 private:
  friend struct detail::LayerAccess;

  void refuse_unknown() const {
    std::string names;
    for (const std::string& key : known_) names += " " + key;
    for (const auto& [key, value] : values_) {
      if (!known_.contains(key))
        detail::refuse(type_.c_str(), "there is no property ", key, "; there are:", names);
    }
  }

  std::string type_;
  std::map<std::string, std::string> values_;
  std::set<std::string> known_;
};

}  // namespace layers
}  // namespace quoin
