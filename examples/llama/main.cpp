// Generates text with a Llama-family model, from its Hugging Face folder.
#include <charconv>
#include <cmath>
#include <iostream>
#include <quoin/io.hpp>
#include <quoin/opencl.hpp>
#include <quoin/safetensors.hpp>
#include <set>
#include <sstream>

#include "config.hpp"

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

namespace {

using namespace llama;

constexpr const char* usage =
    "usage: llama FOLDER (--ids 1,2,3 | --prompt TEXT) [--tokens N] [--backend cpu|opencl|auto] "
    "[--type float|half|bfloat16] [--logits FILE.npy]\n";

constexpr const char* help =
    "With --ids, prints the N likeliest ids that follow, one after another; `--ids -` reads them\n"
    "from the standard input. With --prompt, prints text until the model ends it; that needs\n"
    "Python with `pip install tokenizers`. --logits saves the scores of the first new token.\n"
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

template <class T>
void generate(const Options& options) {
  const Path folder = options.at("folder");
  const int64_t count = parse_number(options.at("--tokens"), "--tokens", 1 << 20);
  Config config = read_config(folder);
  std::istringstream list(options.at("--ids"));
  std::vector<int64_t> ids = parse_ids(list.str() == "-" ? std::cin : list, config.vocabulary);

  const quoin::AnyBackend backend(options.at("--backend"));
  const quoin::SafeTensors checkpoint(folder);
  // As in transformers: tied weights may be stored under either name, and two that are stored are
  // both used.
  const std::string embeddings = "model.embed_tokens.weight";
  const bool head_stands_in = config.ties_embeddings && !checkpoint.contains(embeddings) &&
                              checkpoint.contains("lm_head.weight");
  if (checkpoint.contains(embeddings) && checkpoint.contains("lm_head.weight"))
    config.ties_embeddings = false;
  const auto load = [&](const std::string& name, const Shape& shape) {
    const std::string stored = head_stands_in && name == embeddings ? "lm_head.weight" : name;
    if (checkpoint.shape(stored) != shape) {
      std::ostringstream cause;
      cause << stored << " is " << checkpoint.shape(stored) << ", but config.json makes it "
            << shape;
      throw ModelError(folder, cause.str());
    }
    return checkpoint.load<T>(stored, backend);
  };
  Model<T> model(config, load, std::ssize(ids) + count, backend);
  for (int64_t i = 0; i < count; ++i) {
    const auto logits = model.read(ids);
    if (i == 0 && options.contains("--logits")) save_npy(options.at("--logits"), logits);
    ids = {argmax(logits).item()};
    if (!std::isfinite(logits.slice(0, ids[0], ids[0] + 1).item()))  // a NaN counts as the largest
      throw ModelError(
          folder, "its logits are not finite: a weight is damaged, or --type is too narrow for it");
    std::cout << ids[0] << (i + 1 < count ? ',' : '\n') << std::flush;
    if (!std::cout) throw std::runtime_error("the output cannot be written");
  }
}

/// Becomes prompt.py, which tokenises the text and runs this program again with --ids. No shell
/// sees the arguments.
void hand_to_front_end([[maybe_unused]] std::vector<std::string> words) {
#if __has_include(<unistd.h>)
  words.insert(words.begin(), {"python3", QUOIN_LLAMA_FRONT_END});
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  execvp(pointers[0], pointers.data());
#endif
  throw std::runtime_error("--prompt needs python3, to run " QUOIN_LLAMA_FRONT_END);
}

}  // namespace

int main(int count, char** values) {
  const std::vector<std::string> arguments(values + 1, values + count);
  if (!arguments.empty() && arguments.back() == "--help") {
    std::cout << usage << help;
    return 0;
  }
  try {
    const Options options = parse(arguments);
    if (options.contains("--prompt")) hand_to_front_end({values, values + count});
    const std::string& type = options.at("--type");
    if (type != "float" && type != "half" && type != "bfloat16")
      throw BadArgument("there is no type " + type);
    (type == "float"  ? generate<float>
     : type == "half" ? generate<quoin::half>
                      : generate<quoin::bfloat16>)(options);
    return 0;
  } catch (const BadArgument& error) {
    std::cerr << "llama: " << error.what() << '\n' << usage;
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "llama: " << error.what() << '\n';
    return 1;
  }
}
