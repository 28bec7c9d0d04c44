// What the environment says about the OpenCL backend, read once for each context.
#pragma once

#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "quoin/core/shape.hpp"

namespace quoin::detail::opencl {

inline std::string environment(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// quoin's folder among the user's own; empty if the user has no home.
inline std::filesystem::path user_folder(const char* xdg_variable, const char* under_home) {
  const std::filesystem::path xdg = environment(xdg_variable);
  if (xdg.is_absolute()) return xdg / "quoin";
  if (const std::filesystem::path data = environment("LOCALAPPDATA"); !data.empty())
    return data / "quoin";
  const std::filesystem::path home = environment("HOME");
  return home.empty() ? home : home / under_home / "quoin";
}

struct Settings {
  std::filesystem::path cache_folder;  ///< Empty turns the disk cache off.
  Index cache_bytes = 0;
  std::filesystem::path tuning_file;
  std::string gemm_path;  ///< Empty leaves the choice to quoin.
  bool profiles = false;
  bool traces = false;
  std::string build_options;  ///< Lets tests stand in for other devices; no variable sets it.
  std::string prelude = {};   ///< Likewise: text for each program, after its macros.

  QUOIN_COLD static Settings from_environment() {
    Settings settings;
    Index megabytes = 256;
    if (const std::string limit = environment("QUOIN_CACHE_MB"); !limit.empty()) {
      const auto [end, error] =
          std::from_chars(limit.data(), limit.data() + limit.size(), megabytes);
      if (error != std::errc() || *end != '\0' || megabytes < 0 || megabytes > (max_index >> 20)) {
        refuse("OpenCL", "QUOIN_CACHE_MB is \"", limit,
               "\", but must be a whole number of megabytes");
      }
    }
    settings.cache_bytes = megabytes << 20;
    settings.cache_folder = environment("QUOIN_CACHE_DIR");
    if (settings.cache_folder.empty())
      settings.cache_folder = user_folder("XDG_CACHE_HOME", ".cache");
    if (megabytes == 0) settings.cache_folder.clear();
    settings.tuning_file = environment("QUOIN_TUNING_FILE");
    if (const auto folder = user_folder("XDG_CONFIG_HOME", ".config");
        settings.tuning_file.empty() && !folder.empty()) {
      settings.tuning_file = folder / "tuning.txt";
    }
    settings.gemm_path = environment("QUOIN_GEMM_PATH");
    settings.traces = environment("QUOIN_TRACE") == "1";
    return settings;
  }
};

}  // namespace quoin::detail::opencl
