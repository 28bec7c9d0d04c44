// A file, mapped for reading.
#pragma once

#include <span>

#include "quoin/io/input_file.hpp"

namespace quoin::detail {

/// Its pages count as the process's only while it lives.
class MappedFile {
 public:
  explicit MappedFile(const InputFile& file) : size_(to_size(file.size())) {
    if (size_ == 0) return;
#if defined(_WIN32)
    HANDLE const mapping = CreateFileMappingW(file.handle_, nullptr, PAGE_READONLY, 0, 0, nullptr);
    start_ = mapping == nullptr ? nullptr : MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, size_);
    const std::string cause = start_ == nullptr ? InputFile::last_error() : "";
    if (mapping != nullptr) CloseHandle(mapping);
    if (start_ == nullptr) file.fail(cause);
#else
    start_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.handle_, 0);
    if (start_ == MAP_FAILED) file.fail(InputFile::last_error());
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
