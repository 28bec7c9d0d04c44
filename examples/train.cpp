// Trains a small convolutional network on Fashion-MNIST, saves it, and loads it again.
#include <zlib.h>

#include <iomanip>
#include <quoin/layers.hpp>
#include <quoin/safetensors.hpp>

#include "command.hpp"

using namespace quoin;
using namespace quoin::layers;
using namespace example;
using Floats = Tensor<float, AnyBackend>;

namespace {

constexpr std::int64_t batch = 100;

/// An IDX file of bytes is a mark, its extents in big-endian words, and then the elements.
Floats read_idx(const std::filesystem::path& folder, const std::string& name, const Shape& shape,
                const AnyBackend& backend) {
  const std::string path = (folder / (exists(folder / name) ? name : name + ".gz")).string();
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw FileError(path + " cannot be read; Debian's dataset-fashion-mnist has it");
  const auto next_word = [&] {
    std::int64_t word = 0;
    for (int i = 0; i < 4; ++i) word = 256 * word + gzgetc(file.get());
    return word;
  };
  bool is_right = next_word() == 0x800 + shape.rank();
  for (const std::int64_t extent : shape) is_right = is_right && next_word() == extent;
  const auto bytes = empty<std::uint8_t>(shape);
  if (!is_right ||
      gzread(file.get(), bytes.data(), static_cast<unsigned>(bytes.size())) != bytes.size())
    throw FileError(path + " is damaged, cut off, or not Fashion-MNIST's");
  return bytes.to(backend).as<float>();
}

struct Data {
  Floats images;
  Floats labels;

  Data(const std::filesystem::path& folder, const std::string& part, std::int64_t count,
       const AnyBackend& backend)
      : images(
            read_idx(folder, part + "-images-idx3-ubyte", {count, 28, 28}, backend).unsqueeze(1) /
            255),
        labels(read_idx(folder, part + "-labels-idx1-ubyte", {count}, backend)
                   .reshape({count, 1, 1, 1})) {}
};

struct Network {
  std::vector<std::unique_ptr<Layer>> layers;
  AnyTensors weights;

  explicit Network(const AnyBackend& backend) {
    Shape shape{batch, 1, 28, 28};
    const auto add = [&](const char* type, std::vector<std::string> properties) {
      properties.push_back("name=layer" + std::to_string(layers.size()));
      layers.push_back(create_layer(type, properties, backend));
      shape = layers.back()->finalize({shape}).outputs[0].shape;
      for (const AnyTensor& weight : layers.back()->weights()) weights.push_back(weight);
    };
    add("conv2d", {"filters=16", "kernel_size=3", "padding=1", "activation=relu"});
    add("pooling2d", {"pool_size=2"});
    add("reshape", {"target_shape=1:1:-1"});
    add("layer_normalization", {});
    add("fully_connected", {"unit=128", "activation=gelu"});
    add("fully_connected", {"unit=10"});
  }

  /// The input of each layer, and then the logits.
  AnyTensors forward(const Floats& images) const {
    AnyTensors values{images};
    for (const auto& layer : layers) values.push_back(layer->forward({values.back()})[0]);
    return values;
  }

  /// The gradients of `weights`, from that of the logits.
  AnyTensors backward(const AnyTensors& values, AnyTensor gradient) const {
    AnyTensors all;
    for (std::size_t i = layers.size(); i-- > 0;) {
      const Gradients own = layers[i]->backward({values[i]}, {gradient});
      all.insert(all.begin(), own.weights.begin(), own.weights.end());
      gradient = own.inputs[0];
    }
    return all;
  }

  double accuracy(const Data& data) const {
    std::vector<Floats> logits;
    for (std::int64_t first = 0; first < data.labels.size(); first += batch)
      logits.push_back(
          forward(data.images.slice(0, first, first + batch)).back().to(data.images.backend()));
    return mean((argmax(concat(logits, 0), {.keep_dims = true}).as<float>() == data.labels)
                    .as<float>())
        .item();
  }
};

void fit(const Network& network, const Data& data, std::int64_t steps) {
  const AnyBackend& backend = data.images.backend();
  const auto loss = create_layer("cross_entropy", {}, backend);
  loss->finalize({{batch, 1, 1, 10}, {batch, 1, 1, 1}});
  const Floats share = full<float>({batch, 1, 1, 1}, 1.0F / batch, backend);
  AdamW optimizer;
  Tensor<std::int64_t, AnyBackend> order;
  for (std::int64_t step = 0; step < steps; ++step) {
    const std::int64_t first = step * batch % data.labels.size();
    if (first == 0)
      order = sort(uniform<float>({data.labels.size()}, 0, 1, static_cast<std::uint64_t>(step),
                                  backend))
                  .indices;
    const auto picks = order.slice(0, first, first + batch);
    const AnyTensors values = network.forward(gather(data.images, picks));
    const AnyTensors judged{values.back(), gather(data.labels, picks)};
    optimizer.options.learning_rate =
        0.002 * static_cast<double>(steps - step) / static_cast<double>(steps);
    optimizer.step(network.weights,
                   network.backward(values, loss->backward(judged, {share}).inputs[0]));
    if (step % 20 == 19 || step + 1 == steps)
      std::cerr << "\rstep " << step + 1 << " of " << steps << ", loss " << std::fixed
                << std::setprecision(3) << mean(loss->forward(judged)[0].to(backend)).item();
  }
  std::cerr << '\n';
}

void train(const Command& command) {
  if (command.paths.size() != 1) throw BadArgument("give one file to save the weights in");
  const std::int64_t steps = command.number("--steps");
  const AnyBackend backend(command.options.at("--backend"));
  const Data test(command.options.at("--data"), "t10k", 10000, backend);
  const std::filesystem::path path = std::filesystem::absolute(command.paths[0]);
  if (!is_directory(path.parent_path()))
    throw FileError(path.parent_path().string() + " is no folder");
  std::cerr << "training on " << backend.name() << '\n';
  const Network network(backend);
  fit(network, Data(command.options.at("--data"), "train", 60000, backend), steps);

  std::vector<NamedTensor> named;
  for (const AnyTensor& weight : network.weights)
    named.emplace_back(std::to_string(named.size()), weight.to(backend));
  save_safetensors(path, named);

  const Network loaded(backend);
  const SafeTensors file(path);
  for (std::size_t i = 0; i < loaded.weights.size(); ++i)
    loaded.weights[i].copy_from(file.load<float>(std::to_string(i)));
  std::cout << "saved and loaded again, it gets " << 100 * loaded.accuracy(test)
            << "% of the test pictures right\n";
}

}  // namespace

int main(int count, char** arguments) {
  return Command{
      "train",
      "usage: train WEIGHTS.safetensors [--steps 900] [--backend auto|cpu|opencl] [--data FOLDER]\n"
      "A step is 100 pictures. FOLDER has Fashion-MNIST's four files; by default, it is "
      "Debian's.\n",
      {{"--steps", "900"}, {"--backend", "auto"}, {"--data", "/usr/share/datasets/fashion-mnist"}}}
      .run({arguments, arguments + count}, train);
}
