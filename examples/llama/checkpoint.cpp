// Tells a folder from a file, and cuts a piece out of a weight.
#include "folder.hpp"
#include "gguf.hpp"

namespace llama {

namespace {

/// Blocks are cut out of the bytes, so that no weight is rounded again.
Piece cut(const Quantized& whole, int axis, Range range, const AnyBackend& backend) {
  using Format = quoin::Quantization;
  const Format format = whole.format();
  const bool has_long_blocks =
      (format >= Format::q2_k && format <= Format::q6_k) || format == Format::iq4_xs;
  const int64_t unit = axis == -2 ? 1 : has_long_blocks ? 256 : 32;
  const Range units{range.begin / unit, (range.end + unit - 1) / unit};
  const std::vector<std::uint8_t> bytes = whole.to_bytes();
  Shape shape = whole.shape();
  shape[-1] = axis == -2 ? 1 : shape[-1] / unit;
  shape.push_back(-1);
  const auto own =
      quoin::borrow(std::span(bytes)).reshape(shape).slice(axis - 1, units.begin, units.end);
  shape = whole.shape();
  shape[axis] = units.size() * unit;
  return {quantized_from_bytes(format, shape, own.to_vector(), backend), units.times(unit)};
}

template <class T>
Piece cut(const TensorOf<T>& whole, int axis, Range range, const AnyBackend& backend) {
  return {whole.slice(axis, range.begin, range.end).clone().to(backend), range};
}

}  // namespace

Piece Checkpoint::load_piece(const std::string& name, const Shape& shape, int axis, Range range,
                             Type type, const AnyBackend& backend) const {
  return std::visit([&](const auto& whole) { return cut(whole, axis, range, backend); },
                    load(name, shape, type, quoin::Cpu()));
}

std::unique_ptr<Checkpoint> open_checkpoint(const Path& path) {
  if (!exists(path)) throw ModelError(path, "there is no such file or folder");
  if (is_directory(path)) return std::make_unique<Folder>(path);
  return std::make_unique<Gguf>(path);
}

}  // namespace llama
