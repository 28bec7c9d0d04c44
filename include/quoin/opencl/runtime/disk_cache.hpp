// Built programs, and the self-checks that have passed, on disk. Nothing that goes wrong here is an
// error: the program is just built again.
//
// An entry is the key, the binary, and a checksum of both. It is renamed into place whole, so other
// processes never see half of one; the checksum catches what a crash or a disk does later.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <map>
#include <string>
#include <string_view>

#include "quoin/core/files.hpp"
#include "quoin/core/shape.hpp"

namespace quoin::detail::opencl {

class DiskCache {
 public:
  DiskCache(std::filesystem::path folder, Index limit)
      : folder_(std::move(folder)), limit_(limit) {}

  bool is_on() const { return !folder_.empty(); }

  /// Empty if there is no sound entry for the key.
  QUOIN_COLD std::string load(const std::string& key) const {
    if (!is_on()) return {};
    const std::filesystem::path path = path_of(key);
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(path, error);
    if (error || size <= key.size() + digest_size || size > to_size(limit_)) return {};
    std::string entry(size, '\0');
    std::ifstream(path, std::ios::binary).read(entry.data(), static_cast<std::streamsize>(size));
    const std::string_view body = std::string_view(entry).substr(0, size - digest_size);
    if (!body.starts_with(key) || !entry.ends_with(digest(body))) return {};
    std::filesystem::last_write_time(path, std::filesystem::file_time_type::clock::now(), error);
    return std::string(body.substr(key.size()));
  }

  QUOIN_COLD void store(const std::string& key, const std::string& binary) const {
    try {
      std::filesystem::create_directories(folder_);
      const std::string body = key + binary;
      replace_file("cache", path_of(key),
                   [&](std::ostream& file) { file << body << digest(body); });
      evict();
    } catch (const std::runtime_error&) {
      // The folder is read-only or full.
    }
  }

 private:
  static constexpr std::size_t digest_size = 16;

  /// 64-bit FNV-1a, in hexadecimal.
  static std::string digest(std::string_view bytes) {
    std::uint64_t hash = 0xCBF29CE484222325U;
    for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3U;
    return message(&std::hex, std::setw(digest_size), std::setfill('0'), hash);
  }

  std::filesystem::path path_of(const std::string& key) const {
    return folder_ / ("quoin-" + digest(key) + ".program");
  }

  /// Removes the entries longest unused, and drafts that a killed process left an hour ago. The
  /// folder may be the user's choice, so no other file is touched.
  QUOIN_COLD void evict() const {
    namespace fs = std::filesystem;
    std::multimap<fs::file_time_type, std::pair<std::uintmax_t, fs::path>, std::greater<>> entries;
    for (const fs::directory_entry& file : fs::directory_iterator(folder_)) {
      std::error_code gone;  // another process may be evicting too
      const std::string name = file.path().filename().string();
      const fs::file_time_type time = file.last_write_time(gone);
      const std::uintmax_t size = gone ? 0 : file.file_size(gone);
      if (gone || !name.starts_with("quoin-")) continue;
      if (name.ends_with(".program")) entries.insert({time, {size, file.path()}});
      if (name.ends_with(".part") &&
          time < fs::file_time_type::clock::now() - std::chrono::hours(1)) {
        fs::remove(file.path(), gone);
      }
    }

    std::uintmax_t total = 0;
    for (const auto& entry : entries) {
      const auto& [size, path] = entry.second;
      std::error_code gone;
      total += size;
      if (total > to_size(limit_)) fs::remove(path, gone);
    }
  }

  std::filesystem::path folder_;
  Index limit_;
};

}  // namespace quoin::detail::opencl
