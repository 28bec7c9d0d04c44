// Writes a file whole or not at all.
#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <system_error>

#include "quoin/core/errors.hpp"
#include "quoin/core/function_ref.hpp"

namespace quoin::detail {

/// `write(stream)` fills a draft beside the file, which then takes its place in one step. Links are
/// followed, even to a file that is yet to be made, and an old file's permissions are kept. A
/// device or a pipe has nothing to lose, and is written directly.
QUOIN_COLD inline void replace_file(const char* operation, const std::filesystem::path& path,
                                    FunctionRef<void(std::ostream&)> write) {
  namespace fs = std::filesystem;
  const auto fail = [&](const std::string& cause) {
    throw FileError(message(operation, ": cannot write ", path, ": ", cause));
  };
  const auto write_to = [&](const fs::path& file) {
    std::ofstream stream(file, std::ios::binary);
    if (stream) write(stream);
    if (stream) stream.close();
    if (!stream) fail(std::generic_category().message(errno));
  };

  std::error_code error;
  const fs::file_status old = fs::status(path, error);
  if (!fs::status_known(old)) fail(error.message());  // as for links that go round in a circle
  if (fs::is_character_file(old) || fs::is_fifo(old)) return write_to(path);
  if (fs::exists(old) && !fs::is_regular_file(old)) fail("it is not a regular file");
  fs::path target = path;
  while (fs::is_symlink(target, error))
    target = target.parent_path() / fs::read_symlink(target, error);

  struct Draft {
    fs::path path;
    ~Draft() {
      std::error_code ignored;
      fs::remove(path, ignored);
    }
  };
  std::random_device random;
  const Draft draft{target.parent_path() / message("quoin-", random(), "-", random(), ".part")};
  write_to(draft.path);
  if (fs::exists(old)) fs::permissions(draft.path, old.permissions(), error);
  fs::rename(draft.path, target, error);
  if (error) fail(error.message());
}

}  // namespace quoin::detail
