// Writes a file whole or not at all.
#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <system_error>

#include "quoin/core/errors.hpp"

namespace quoin::detail {

/// `write(stream)` fills a draft beside the file, which then takes its place in one step. A link is
/// followed, and an old file's permissions are kept.
template <class Write>
void replace_file(const char* operation, const std::filesystem::path& path, const Write& write) {
  namespace fs = std::filesystem;
  const auto fail = [&](const std::string& cause) {
    throw FileError(message(operation, ": cannot write ", path, ": ", cause));
  };
  std::error_code error;
  const fs::path target = fs::weakly_canonical(path, error);
  if (error) fail(error.message());
  const fs::file_status old = fs::status(target, error);
  if (fs::exists(old) && !fs::is_regular_file(old)) fail("it is not a regular file");

  struct Draft {
    fs::path path;
    ~Draft() {
      std::error_code ignored;
      fs::remove(path, ignored);
    }
  };
  std::random_device random;
  const Draft draft{target.parent_path() / message("quoin-", random(), "-", random(), ".part")};
  std::ofstream stream(draft.path, std::ios::binary);
  if (stream) write(stream);
  if (stream) stream.close();
  if (!stream) fail(std::generic_category().message(errno));
  if (fs::exists(old)) fs::permissions(draft.path, old.permissions(), error);
  fs::rename(draft.path, target, error);
  if (error) fail(error.message());
}

}  // namespace quoin::detail
