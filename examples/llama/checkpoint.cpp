// Tells a folder from a file.
#include "folder.hpp"
#include "gguf.hpp"

namespace llama {

std::unique_ptr<Checkpoint> open_checkpoint(const Path& path) {
  if (!exists(path)) throw ModelError(path, "there is no such file or folder");
  if (is_directory(path)) return std::make_unique<Folder>(path);
  return std::make_unique<Gguf>(path);
}

}  // namespace llama
