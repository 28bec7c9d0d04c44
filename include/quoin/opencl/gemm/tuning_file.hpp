// The file in which the tuner stores its winners. docs/tuning.md describes the format.
#pragma once

#include <filesystem>
#include <fstream>
#include <iomanip>
#include <map>
#include <sstream>
#include <string>

#include "quoin/core/files.hpp"
#include "quoin/opencl/gemm/product.hpp"

namespace quoin::detail::opencl {

inline constexpr int tuning_version = 1;

struct TunedChoice {
  std::string config;
  Index splits = 1;
};

/// Keyed by the start of a line, as tuning_key() gives it.
using TuningEntries = std::map<std::string, TunedChoice>;

QUOIN_COLD inline std::string tuning_key(const std::string& device, const std::string& type,
                                         const std::string& precision, const std::string& layout,
                                         const Shape& sizes) {
  return message(std::quoted(device), " ", type, " ", precision, " ", layout, " ", sizes[0], " ",
                 sizes[1], " ", sizes[2], " ", sizes[3]);
}

QUOIN_COLD inline std::string tuning_key(const std::string& device, const GemmCase& problem) {
  constexpr const char* precisions[] = {"full", "split", "tf32"};
  const std::string layout =
      message(problem.a_along_k ? "n" : "t", problem.b_along_k ? "t" : "n",
              problem.a_is_aligned && problem.b_is_aligned ? "" : "-unaligned");
  return tuning_key(device, detail::name_of(problem.type),
                    precisions[static_cast<int>(problem.precision)], layout,
                    {problem.m, problem.n, problem.k, problem.batch});
}

QUOIN_COLD inline TuningEntries parse_tuning(std::istream& file,
                                             const std::filesystem::path& path) {
  TuningEntries entries;
  bool has_version = false;
  Index number = 0;
  const auto fail = [&](const auto&... cause) {
    throw FileError(message("the tuning file ", path, ", line ", number, ": ", cause...));
  };
  for (std::string line; std::getline(file, line);) {
    if (++number == 1 && line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    std::istringstream fields(line);
    fields.imbue(std::locale::classic());
    if ((fields >> std::ws).eof() || fields.peek() == '#') continue;
    std::string device;
    std::string type;
    std::string precision;
    std::string layout;
    Shape sizes{0, 0, 0, 0};
    TunedChoice choice;
    if (!has_version) {
      int version = 0;
      if (!(fields >> type >> version) || type != "quoin-tuning")
        fail("expected \"quoin-tuning 1\", in UTF-8");
      if (version != tuning_version) fail("version ", version, " needs a newer quoin");
      has_version = true;
    } else if (fields >> std::quoted(device) >> type >> precision >> layout >> sizes[0] >>
                   sizes[1] >> sizes[2] >> sizes[3] >> choice.config >> choice.splits &&
               (fields >> std::ws).eof()) {
      entries[tuning_key(device, type, precision, layout, sizes)] = choice;
    } else {
      fail(
          "expected \"device\" type precision layout m n k batch kernel splits; mend the line or "
          "delete it");
    }
  }
  return entries;
}

/// A file that does not exist has no entries, nor has a device such as /dev/null.
QUOIN_COLD inline TuningEntries read_tuning(const std::filesystem::path& path) {
  constexpr std::uintmax_t max_bytes = std::uintmax_t{16} << 20;
  std::error_code error;
  if (!std::filesystem::exists(path, error) || std::filesystem::is_character_file(path, error))
    return {};
  const std::uintmax_t bytes = std::filesystem::file_size(path, error);
  std::ifstream file;
  if (!error) file.open(path, std::ios::binary);
  if (!file.is_open()) throw FileError(message("the tuning file ", path, " cannot be read"));
  if (bytes > max_bytes)
    throw FileError(message("the tuning file ", path, " is over the limit of 16 MB"));
  return parse_tuning(file, path);
}

/// Keeps every other entry, including those of other devices.
QUOIN_COLD inline void store_tuning(const std::filesystem::path& path, const std::string& key,
                                    const TunedChoice& choice) {
  if (path.empty()) throw FileError("tune_gemm: there is no home folder; set QUOIN_TUNING_FILE");
  TuningEntries entries = read_tuning(path);
  entries[key] = choice;
  std::error_code reported_by_the_write;
  std::filesystem::create_directories(path.parent_path(), reported_by_the_write);
  replace_file("tune_gemm", path, [&](std::ostream& file) {
    file << message("quoin-tuning ", tuning_version,
                    "\n# device type precision layout m n k batch kernel splits\n");
    for (const auto& [start, tuned] : entries)
      file << message(start, " ", tuned.config, " ", tuned.splits, "\n");
  });
}

}  // namespace quoin::detail::opencl
