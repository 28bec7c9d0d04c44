// Writes a file whole or not at all.
#pragma once

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <optional>
#include <random>
#include <string>
#include <system_error>
#include <utility>

#include "quoin/core/errors.hpp"
#include "quoin/core/file_rights.hpp"
#include "quoin/core/function_ref.hpp"

namespace quoin::detail {

/// Throws std::system_error with the cause that errno has.
inline void check_file_call(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

/// A new file beside a target, which is removed unless it takes the target's place. It is its own
/// stream's buffer, since std::ofstream cannot make a file private.
class Draft final : public std::streambuf {
 public:
  Draft(const std::filesystem::path& target, bool is_private)
      : target_(target), path_(name_beside(target)), file_(create_file(path_, is_private)) {
    check_file_call(file_ != nullptr);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  ~Draft() override {
    if (file_ != nullptr) std::fclose(file_);
    std::error_code ignored;
    if (!is_kept_) std::filesystem::remove(path_, ignored);
  }

  bool take_targets_rights() { return copy_rights(target_, path_, file_); }

  void move_to_target() {
    namespace fs = std::filesystem;
    check_file_call(std::fclose(std::exchange(file_, nullptr)) == 0);
    std::error_code error;
    fs::rename(path_, target_, error);
#if defined(_WIN32)
    // A file that is being read cannot be replaced there, but can be moved aside and removed.
    if (error) {
      const fs::path aside = name_beside(target_);
      fs::rename(target_, aside);
      fs::rename(path_, target_, error);
      std::error_code ignored;
      error ? fs::rename(aside, target_) : static_cast<void>(fs::remove(aside, ignored));
    }
#endif
    if (error) throw std::system_error(error);
  }

  /// If this fails half way, the draft stays, and the error names it.
  void copy_into_target() {
    std::string part(std::size_t{1} << 20, '\0');
    std::rewind(file_);
    std::ofstream target(target_, std::ios::binary);
    check_file_call(target.is_open());
    while (target && std::feof(file_) == 0 && std::ferror(file_) == 0) {
      const std::size_t bytes = std::fread(part.data(), 1, part.size(), file_);
      target.write(part.data(), static_cast<std::streamsize>(bytes));
    }
    target.close();
    is_kept_ = !target || std::ferror(file_) != 0;
    check_file_call(!is_kept_);
  }

  bool is_kept() const { return is_kept_; }
  const std::filesystem::path& path() const { return path_; }

 private:
  static std::filesystem::path name_beside(const std::filesystem::path& target) {
    std::random_device random;
    return target.parent_path() / message("quoin-", random(), "-", random(), ".part");
  }

  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    if (count == 0) return 0;  // an empty tensor has no address
    return static_cast<std::streamsize>(
        std::fwrite(bytes, 1, static_cast<std::size_t>(count), file_));
  }
  int overflow(int byte) override { return byte == EOF ? 0 : std::fputc(byte, file_); }
  int sync() override { return std::fflush(file_); }

  std::filesystem::path target_;
  std::filesystem::path path_;
  std::FILE* file_;
  bool is_kept_ = false;
};

/// `write(stream)` fills a draft beside the file, which then takes its place in one step. Links are
/// followed, even to a file that is yet to be made. An old file keeps its owner, group and mode,
/// and its draft is private until it is whole. Where the caller may not give a draft those, it is
/// copied into the old file instead. A device or a pipe has nothing to lose, and is written
/// directly.
QUOIN_COLD inline void replace_file(const char* operation, const std::filesystem::path& path,
                                    FunctionRef<void(std::ostream&)> write) {
  namespace fs = std::filesystem;
  const auto fail = [&](const auto&... cause) {
    throw FileError(message(operation, ": cannot write ", path, ": ", cause...));
  };
  const auto fill = [&](std::ostream& stream) {
    if (stream) write(stream);
    check_file_call(stream.flush().good());
  };

  std::error_code error;
  const fs::file_status old = fs::status(path, error);
  if (!fs::status_known(old)) fail(error.message());  // as for links that go round in a circle
  std::optional<Draft> draft;
  try {
    if (fs::is_character_file(old) || fs::is_fifo(old)) {
      std::ofstream stream(path, std::ios::binary);
      return fill(stream);
    }
    const bool is_new = !fs::exists(old);
    if (!is_new && !fs::is_regular_file(old)) fail("it is not a regular file");
    // A rename asks only for the folder's leave, and root has leave to write anything.
    constexpr auto writing =
        fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
    if (!is_new && ((old.permissions() & writing) == fs::perms::none || denies_writing(path)))
      fail("it is read-only");
    fs::path target = path;
    while (fs::is_symlink(target, error)) target = target.parent_path() / fs::read_symlink(target);

    std::ostream stream(&draft.emplace(target, /*is_private=*/!is_new));
    fill(stream);
    is_new || draft->take_targets_rights() ? draft->move_to_target() : draft->copy_into_target();
  } catch (const std::system_error& cause) {
    if (draft && draft->is_kept())
      fail(cause.code().message(), "; it is damaged, but ", draft->path(), " has the new contents");
    fail(cause.code().message());
  }
}

}  // namespace quoin::detail
