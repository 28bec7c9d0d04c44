// Turns texts into vectors that `search` can compare.
#include <quoin/io.hpp>

#include "bert.hpp"

using namespace quoin;
using namespace example;

namespace {

void embed(const Command& command) {
  if (command.paths.size() != 3) throw BadArgument("give the model's folder and two files");
  const AnyBackend backend(command.options.at("--backend"));
  const auto ids = load_npy<std::int64_t>(command.paths[1]);
  if (ids.rank() != 2 || ids.size() == 0 || any_of(ids.select(1, 0) < 0).item())
    throw FileError(command.paths[1] + " must have a row for each text, which starts with a token");

  const Bert<float> model(command.paths[0], backend);
  const std::int64_t texts = ids.shape()[0], batch = command.number("--batch");
  std::vector<Tensor<float>> vectors;
  for (std::int64_t first = 0; first < texts; first += batch) {
    const auto some = ids.slice(0, first, std::min(first + batch, texts));
    const std::int64_t longest =
        amax(where(some >= 0, cumsum(full<std::int64_t>(some.shape(), 1)), 0)).item();
    vectors.push_back(model.embed(some.slice(1, 0, longest).to(backend)).to(Cpu()));
  }
  save_npy(command.paths[2], concat(vectors, 0));
}

}  // namespace

int main(int count, char** arguments) {
  return Command{
      "embed",
      "usage: embed FOLDER IDS.npy VECTORS.npy [--backend auto|cpu|opencl] [--batch 64]\n"
      "FOLDER has a model like all-MiniLM-L6-v2. to_ids.py makes IDS.npy from lines of text.\n",
      {{"--backend", "auto"}, {"--batch", "64"}}}
      .run({arguments, arguments + count}, embed);
}
