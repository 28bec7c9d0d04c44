// A layer's type and its properties, one to a line, are refused, or give a layer that runs.
#include <quoin/layers.hpp>

#include "fuzz.hpp"

using namespace quoin;

// A layer that asks for large tensors meets a full memory, and so takes no time.
void* operator new(std::size_t bytes, std::align_val_t alignment,
                   const std::nothrow_t& /*tag*/) noexcept {
  return bytes > 1 << 16 ? nullptr : operator new(bytes, alignment);
}

void try_input(const std::string& input) try {
  const std::vector<std::string> lines = detail::split(input, '\n');
  const auto layer = layers::registry<Cpu>().create(lines[0], {lines.begin() + 1, lines.end()});
  const layers::Specs specs = layer->finalize();

  layers::AnyTensors inputs;
  for (const Shape& sample :
       layers::Properties(lines[0], {lines.begin() + 1, lines.end()}).shapes("input_shape")) {
    inputs.emplace_back(zeros<float>({1, sample[0], sample[1], sample[2]}));
  }
  require(layer->forward(inputs).at(0).shape() == specs.outputs.at(0).shape);
} catch (const InvalidArgument&) {
} catch (const OutOfMemory&) {
}
