// Keeps a user's name out of text that a driver wrote.
#pragma once

#include <algorithm>
#include <quoin/opencl/runtime/settings.hpp>
#include <string>

namespace report {

/// Build logs name files in the user's folders. A word with two separators is taken for a path.
inline std::string without_paths(std::string text) {
  for (const char* variable : {"HOME", "USERPROFILE"}) {  // which may hold spaces
    const std::string home = quoin::detail::opencl::environment(variable);
    for (std::size_t at = 0; home.size() > 2 && (at = text.find(home)) != std::string::npos;)
      text.replace(at, home.size(), "//");
  }
  std::string clean;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = std::min(text.find_first_of(" \t\n", at), text.size());
    const std::string word = text.substr(at, end - at);
    clean += word.find_first_of("/\\") != word.find_last_of("/\\") ? "<path>" : word;
    clean += text.substr(end, 1);
    at = end + 1;
  }
  return clean;
}

}  // namespace report
