// The help, the errors and the exit status that the tools share.
#pragma once

#include <algorithm>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

namespace tools {

using Words = std::vector<std::string>;

/// Returns what `run` does, or else 2 for a wrong argument, and 1 for any other error.
inline int run_tool(const char* name, const char* usage, const Words& words,
                    int (*run)(const Words&)) {
  try {
    if (std::find(words.begin(), words.end(), "--help") == words.end()) return run(words);
    std::cout << usage;
    return 0;
  } catch (const std::invalid_argument& error) {
    std::cerr << name << ": " << error.what() << '\n' << usage;
    return 2;
  } catch (const std::exception& error) {
    std::cerr << name << ": " << error.what() << '\n';
    return 1;
  }
}

}  // namespace tools
