// Any file is either refused with a FileError, or gives a tensor that survives saving.
#include <cstring>
#include <quoin/io.hpp>

#include "fuzz.hpp"

using namespace quoin;

namespace {

template <class T>
void try_as(const std::filesystem::path& path) {
  Tensor<T> x;
  try {
    x = load_npy<T>(path);
  } catch (const FileError&) {
    return;
  }
  save_npy(folder / "again.npy", x);
  const Tensor<T> again = load_npy<T>(folder / "again.npy");
  require(again.shape() == x.shape());
  require(std::memcmp(again.data(), x.data(), detail::to_size(x.size()) * sizeof(T)) == 0);
}

}  // namespace

void try_input(const std::string& input) {
  const std::filesystem::path path = folder.write("input.npy", input);
  try_as<bool>(path);
  try_as<half>(path);
  try_as<std::complex<double>>(path);
}
