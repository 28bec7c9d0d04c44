// Generates text with a Llama-family model, from its Hugging Face folder or its GGUF file.
#include <charconv>
#include <cmath>
#include <iostream>
#include <map>
#include <quoin/io.hpp>
#include <set>
#include <sstream>

#include "ranks.hpp"
#include "tokenizer.hpp"

namespace {

using namespace llama;

constexpr const char* usage =
    "usage: llama MODEL (--ids 1,2,3 | --prompt TEXT) [--tokens N] [--backend cpu|opencl|auto] "
    "[--type float|half|bfloat16] [--logits FILE.npy]\n";

constexpr const char* help =
    "MODEL is a Hugging Face folder or a GGUF file.\n"
    "With --ids, prints the N likeliest ids that follow, one after another; `--ids -` reads them\n"
    "from the standard input. With --prompt, prints text until the model ends it; that needs\n"
    "Python with `pip install transformers`. --logits saves the scores of the first new token.\n"
    "The defaults are 64 tokens, cpu and float.\n";

struct BadArgument : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using Options = std::map<std::string, std::string>;

Options parse(const std::vector<std::string>& arguments) {
  const std::set<std::string> known{"--ids",     "--prompt", "--tokens",
                                    "--backend", "--type",   "--logits"};
  Options options{{"--tokens", "64"}, {"--backend", "cpu"}, {"--type", "float"}};
  for (auto at = arguments.begin(); at != arguments.end(); ++at) {
    if (!at->starts_with("--")) {
      if (!options.emplace("folder", *at).second)
        throw BadArgument("there are two folders, " + options["folder"] + " and " + *at);
      continue;
    }
    if (!known.contains(*at)) throw BadArgument("there is no option " + *at);
    if (at + 1 == arguments.end()) throw BadArgument(*at + " needs a value");
    options[*at] = at[1];
    ++at;
  }
  if (!options.contains("folder")) throw BadArgument("give the model's folder");
  const std::string& backend = options.at("--backend");
  if (backend != "cpu" && backend != "opencl" && backend != "auto")
    throw BadArgument("there is no backend " + backend);
  if (options.contains("--ids") == options.contains("--prompt"))
    throw BadArgument("give either --ids or --prompt");
  return options;
}

int64_t parse_number(const std::string& text, const std::string& name, int64_t most) {
  int64_t value = 0;
  const char* const end = text.data() + text.size();
  const std::from_chars_result result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end || value < 0 || value > most) {
    throw BadArgument(name + " is \"" + text + "\", but must be a whole number from 0 to " +
                      std::to_string(most));
  }
  return value;
}

std::vector<int64_t> parse_ids(std::istream& list, int64_t vocabulary) {
  std::vector<int64_t> ids;
  for (std::string id; std::getline(list >> std::ws, id, ',');)
    ids.push_back(
        parse_number(id.substr(0, id.find_last_not_of("\r\n") + 1), "an id", vocabulary - 1));
  if (ids.empty()) throw BadArgument("--ids is empty");
  return ids;
}

void generate(Ranks& ranks, const Options& options, Type type) {
  const std::string& path = options.at("folder");
  const int64_t count = parse_number(options.at("--tokens"), "--tokens", 1 << 20);
  const std::unique_ptr<Checkpoint> checkpoint = open_checkpoint(path);
  std::optional<Tokenizer> text;
  std::vector<int64_t> ids;
  if (options.contains("--prompt")) {
    ids = text.emplace(checkpoint->tokenizer()).encode(options.at("--prompt"));
    if (ids.empty()) throw std::runtime_error("the prompt is empty");
    text->start(ids);
  } else {
    std::istringstream list(options.at("--ids"));
    ids = parse_ids(list.str() == "-" ? std::cin : list, checkpoint->config.vocabulary);
  }
  const auto model =
      ranks.load(path, *checkpoint,
                 {type, std::ssize(ids) + count, ranks.open_backend(options.at("--backend"))});
  const auto print = [](const std::string& piece) {
    if (!(std::cout << piece << std::flush))
      throw std::runtime_error("the output cannot be written");
  };
  for (int64_t i = 0; i < count; ++i) {
    const auto logits = model->read(ids, 1).squeeze(0);
    if (i == 0 && options.contains("--logits")) save_npy(options.at("--logits"), logits);
    ids = {argmax(logits).item()};
    if (!std::isfinite(logits.select(0, ids[0]).item()))  // a NaN counts as the largest
      throw std::runtime_error(path + ": " + not_finite);
    if (text && text->endings.contains(ids[0])) break;
    if (text) text->add(ids[0]);
    print(text ? text->take() : std::to_string(ids[0]) + (i + 1 < count ? "," : "\n"));
  }
  if (text) print(text->finish() + "\n");
}

int run(Ranks& ranks, const std::vector<std::string>& arguments) {
  if (!arguments.empty() && arguments.back() == "--help") {
    std::cout << usage << help;
    return 0;
  }
  try {
    const Options options = parse(arguments);
    const std::string& type = options.at("--type");
    if (type != "float" && type != "half" && type != "bfloat16")
      throw BadArgument("there is no type " + type);
    generate(ranks, options,
             type == "float"  ? Type::float32
             : type == "half" ? Type::half
                              : Type::bfloat16);
    return 0;
  } catch (const BadArgument& error) {
    std::cerr << "llama: " << error.what() << '\n' << usage;
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "llama: " << error.what() << '\n';
    return 1;
  }
}

}  // namespace

int main(int count, char** values) {
  return run_on_ranks("llama", [&](Ranks& ranks) {
    return run(ranks, {values + 1, values + count});
  });
}
