// Names what is in a picture.
#include <libexif/exif-data.h>
#include <stb_image.h>

#include <iomanip>

#include "resnet.hpp"

using namespace quoin;
using namespace example;

namespace {

/// As EXIF numbers it. Cameras store a picture as it was taken, and note how to turn it.
int orientation_of(const std::string& path) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(exif_data_new_from_file(path.c_str()),
                                                            exif_data_unref);
  const ExifEntry* const entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  return entry != nullptr && entry->size >= 2
             ? exif_get_short(entry->data, exif_data_get_byte_order(exif.get()))
             : 1;
}

/// [3, height, width], upright, from 0 to 255.
Tensor<float> read_picture(const std::string& path) {
  int width = 0, height = 0, channels = 0;
  if (stbi_info(path.c_str(), &width, &height, &channels) != 0 &&
      std::int64_t{width} * height > 250'000'000)
    throw FileError(path + " has over 250 million pixels");
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load(path.c_str(), &width, &height, &channels, 3), stbi_image_free);
  if (!pixels)
    throw FileError(path + " cannot be read as a JPEG, PNG, BMP or GIF: " + stbi_failure_reason());
  Tensor<std::uint8_t> picture = borrow(pixels.get(), {height, width, 3}).permute({2, 0, 1});
  const int turn = orientation_of(path);
  if (turn >= 5 && turn <= 8) picture = picture.transpose(1, 2);
  if (turn == 3 || turn == 4 || turn == 7 || turn == 8) picture = flip(picture, 1);
  if (turn == 2 || turn == 3 || turn == 6 || turn == 7) picture = flip(picture, 2);
  return picture.as<float>();
}

/// The matrix that takes `from` pixels to the middle 224 of `to`, by Pillow's bicubic filter.
Tensor<float> resampling(std::int64_t from, std::int64_t to) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const std::int64_t first = (to - 224) / 2;
  const auto cubic = [&](auto target, auto source) {
    const auto d = abs((target + 0.5) * step - (source + 0.5)) / std::max(step, 1.0);
    return where(d < 1, (1.5 * d - 2.5) * d * d + 1,
                 where(d < 2, ((2.5 - 0.5 * d) * d - 4) * d + 2, 0));
  };
  const auto weights = fuse(cubic, (arange<double>(0, 224, 1) + first).unsqueeze(1),
                            arange<double>(0, static_cast<double>(from), 1));
  return (weights / sum(weights, {.axes = {1}, .keep_dims = true})).as<float>();
}

/// As the model was evaluated: the middle of the picture once its shorter side is 256,
/// standardised.
Tensor<float> prepare(const Tensor<float>& picture) {
  const std::int64_t height = picture.shape()[1], width = picture.shape()[2],
                     shorter = std::min(height, width);
  const auto resized = linear(gemm(resampling(height, 256 * height / shorter), picture),
                              resampling(width, 256 * width / shorter));
  const auto standard = [](auto x, auto mean, auto deviation) {
    return (round(clip(x, 0, 255)) / 255 - mean) / deviation;
  };
  return fuse(standard, resized.permute({1, 2, 0}), tensor<float>({3}, {0.485F, 0.456F, 0.406F}),
              tensor<float>({3}, {0.229F, 0.224F, 0.225F}));
}

template <class T>
void classify_as(const Command& command) {
  const AnyBackend backend(command.options.at("--backend"));
  const ResNet<T> model(command.paths[0], backend);
  for (auto path = command.paths.begin() + 1; path != command.paths.end(); ++path) {
    const auto image =
        prepare(read_picture(*path)).as<T>().to(backend).unsqueeze(0).permute({0, 3, 1, 2});
    const auto [chances, classes] =
        top_k(softmax(model.logits(image).template as<float>()).select(0, 0).to(Cpu()),
              command.number("--top"));
    if (!std::isfinite(chances(0)))
      throw std::runtime_error(
          "the scores are not finite: a weight is damaged, or --type is too narrow");
    std::cout << *path << '\n' << std::fixed << std::setprecision(4);
    for (std::int64_t i = 0; i < classes.size(); ++i)
      std::cout << '\t' << chances(i) << '\t' << classes(i) << '\t' << model.label(classes(i))
                << '\n';
  }
}

void classify(const Command& command) {
  const std::string& type = command.options.at("--type");
  if (command.paths.size() < 2) throw BadArgument("give the model's folder and a picture");
  if (type != "float" && type != "half") throw BadArgument("there is no type " + type);
  type == "float" ? classify_as<float>(command) : classify_as<half>(command);
}

}  // namespace

int main(int count, char** arguments) {
  return Command{
      "classify",
      "usage: classify FOLDER PICTURE... [--top 5] [--backend auto|cpu|opencl] [--type "
      "float|half]\n"
      "FOLDER has microsoft/resnet-50. Prints each likely class's probability, number and name.\n",
      {{"--top", "5"}, {"--backend", "auto"}, {"--type", "float"}}}
      .run({arguments, arguments + count}, classify);
}
