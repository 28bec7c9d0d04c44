// Any file is either refused with a FileError, or gives tensors that survive saving.
#include <cstring>
#include <quoin/safetensors.hpp>

#include "fuzz.hpp"

using namespace quoin;

namespace {

template <class T>
void try_as(const SafeTensors& file, const std::string& name) {
  Tensor<T> x;
  try {
    x = file.load<T>(name);
  } catch (const FileError&) {
    return;
  }
  save_safetensors(folder / "again", {{name, x}}, file.metadata());
  const Tensor<T> again = SafeTensors(folder / "again").load<T>(name);
  require(again.shape() == file.shape(name));
  require(std::memcmp(again.data(), x.data(), detail::to_size(x.size()) * sizeof(T)) == 0);
}

}  // namespace

void try_input(const std::string& input) {
  std::optional<SafeTensors> file;
  try {
    file.emplace(folder.write(input.starts_with("{\"w") ? "index.json" : "input", input));
  } catch (const FileError&) {
    return;
  }
  for (const std::string& name : file->names()) {
    try_as<bool>(*file, name);
    try_as<float>(*file, name);
  }
}
