// A file, mapped for reading.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <system_error>

#include "quoin/core/shape.hpp"

#if defined(_WIN32)
#include <windef.h>
// These need the one above.
#include <errhandlingapi.h>
#include <fileapi.h>
#include <handleapi.h>
#include <memoryapi.h>
#else
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace quoin::detail {

/// Its pages count as the process's only while it lives. Throws std::system_error.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path) : size_(std::filesystem::file_size(path)) {
    if (size_ == 0) return;
#if defined(_WIN32)
    HANDLE const file = CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ, nullptr,
                                    OPEN_EXISTING, 0, nullptr);
    HANDLE const mapping = file == INVALID_HANDLE_VALUE
                               ? nullptr
                               : CreateFileMappingW(file, nullptr, PAGE_READONLY, 0, 0, nullptr);
    start_ = mapping == nullptr ? nullptr : MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0);
    const auto error = static_cast<int>(GetLastError());
    if (mapping != nullptr) CloseHandle(mapping);
    if (file != INVALID_HANDLE_VALUE) CloseHandle(file);
    if (start_ == nullptr) throw std::system_error(error, std::system_category());
#else
    const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (file >= 0) start_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file, 0);
    const int error = errno;
    if (file >= 0) ::close(file);
    if (file < 0 || start_ == MAP_FAILED) throw std::system_error(error, std::system_category());
#endif
  }

  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  ~MappedFile() {
#if defined(_WIN32)
    if (start_ != nullptr) UnmapViewOfFile(start_);
#else
    if (start_ != nullptr) munmap(start_, size_);
#endif
  }

  std::span<const std::uint8_t> bytes() const {
    return {static_cast<const std::uint8_t*>(start_), size_};
  }

 private:
  std::size_t size_;
  void* start_ = nullptr;
};

}  // namespace quoin::detail
