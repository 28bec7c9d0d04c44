// A file that is held open for reading, so that it stays the same file whatever becomes of its
// path.
#pragma once

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "quoin/core/errors.hpp"
#include "quoin/core/shape.hpp"

#if defined(_WIN32)
#if defined(_MSC_VER)
#include <windows.h>  // whose parts do not stand alone there
#endif
#include <windef.h>
// These need the one above.
#include <errhandlingapi.h>
#include <fileapi.h>
#include <handleapi.h>
#include <memoryapi.h>
#undef min
#undef max
#else
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

namespace quoin::detail {

/// Any thread may read. Its errors are FileErrors that name the `reader` and the path.
class InputFile {
 public:
  InputFile(const char* reader, std::filesystem::path path)
      : reader_(reader), path_(std::move(path)) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path_, ignored)) fail("there is no such file");
#if defined(_WIN32)
    handle_ = CreateFileW(path_.c_str(), GENERIC_READ,
                          FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                          OPEN_EXISTING, 0, nullptr);
    if (handle_ == INVALID_HANDLE_VALUE) fail(last_error());
#else
    handle_ = ::open(path_.c_str(), O_RDONLY | O_CLOEXEC);
    if (handle_ < 0) fail(last_error());
#endif
    opened_ = state();
    if (opened_.size < 0) {
      const std::string cause = last_error();
      close();
      fail(cause);
    }
  }

  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() { close(); }

  /// When it was opened.
  Index size() const { return opened_.size; }

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... cause) const {
    throw FileError(message(reader_, ": ", path_.string(), ": ", cause...));
  }

  /// Throws if a program has written into the file, and not replaced it, since it was opened.
  /// `place` names what is being read.
  void check_unchanged(const std::string& place) const {
    const State now = state();
    if (now.size < 0) fail(last_error());
    if (now.size != opened_.size || now.written != opened_.written) fail_as_changed(place);
  }

  /// The bytes must lie within size().
  void read(const std::string& place, Index start, Index bytes, void* to) const {
    for (Index done = 0; done < bytes;) {
      const Index count = read_some(start + done, std::min(bytes - done, Index{1} << 30),
                                    static_cast<char*>(to) + done);
      if (count < 0) fail(last_error());
      if (count == 0) fail_as_changed(place);
      done += count;
    }
  }

  std::string read_text(const std::string& place, Index start, Index bytes) const {
    std::string text(to_size(bytes), '\0');
    read(place, start, bytes, text.data());
    return text;
  }

 private:
  friend class MappedFile;

  struct State {
    Index size = -1;  ///< Negative if the system would not say.
    std::pair<Index, Index> written = {};
  };

  [[noreturn]] void fail_as_changed(const std::string& place) const {
    fail("it was overwritten or cut off after it was opened; open it again to read ", place);
  }

#if defined(_WIN32)
  static std::string last_error() {
    return std::system_category().message(static_cast<int>(GetLastError()));
  }

  State state() const {
    BY_HANDLE_FILE_INFORMATION facts{};
    if (!GetFileInformationByHandle(handle_, &facts)) return {};
    return {Index{facts.nFileSizeHigh} << 32 | facts.nFileSizeLow,
            {facts.ftLastWriteTime.dwHighDateTime, facts.ftLastWriteTime.dwLowDateTime}};
  }

  Index read_some(Index start, Index bytes, char* to) const {
    OVERLAPPED at{};
    at.Offset = static_cast<DWORD>(start);
    at.OffsetHigh = static_cast<DWORD>(start >> 32);
    DWORD count = 0;
    if (ReadFile(handle_, to, static_cast<DWORD>(bytes), &count, &at)) return count;
    return start >= state().size ? 0 : -1;
  }

  void close() const { CloseHandle(handle_); }

  HANDLE handle_;
#else
  static std::string last_error() { return std::generic_category().message(errno); }

  State state() const {
    struct stat facts {};
    if (fstat(handle_, &facts) != 0) return {};
#if defined(__APPLE__)
    return {facts.st_size, {facts.st_mtimespec.tv_sec, facts.st_mtimespec.tv_nsec}};
#else
    return {facts.st_size, {facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec}};
#endif
  }

  Index read_some(Index start, Index bytes, char* to) const {
    for (;;) {
      const Index count = pread(handle_, to, to_size(bytes), start);
      if (count >= 0 || errno != EINTR) return count;
    }
  }

  void close() const { ::close(handle_); }

  int handle_;
#endif

  const char* reader_;
  std::filesystem::path path_;
  State opened_;
};

}  // namespace quoin::detail
