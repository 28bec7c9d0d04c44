// A GGUF file is refused, or each of its tensors loads, and quantised ones keep their bytes.
#include <quoin/gguf.hpp>

#include "fuzz.hpp"

using namespace quoin;

void try_input(const std::string& input) {
  std::optional<GgufFile> file;
  try {
    file.emplace(folder.write("m-00001-of-00002.gguf", input));
  } catch (const FileError&) {
    return;
  }
  for (const std::string& name : file->names()) {
    try {
      require(file->load<float>(name).shape() == file->shape(name));
    } catch (const FileError& error) {
      require(std::string_view(error.what()).find("cannot be loaded as float") !=
              std::string::npos);
    }
    if (!file->format(name)) continue;
    const std::vector<std::uint8_t> bytes = file->load_quantized(name).to_bytes();
    require(input.find(std::string(bytes.begin(), bytes.end())) != std::string::npos);
  }
}
