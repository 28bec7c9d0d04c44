// Holds a conversation with a language model, from its GGUF file or its Hugging Face folder.
#include <chrono>
#include <iomanip>

#include "../command.hpp"
#include "../llama/ranks.hpp"
#include "../llama/tokenizer.hpp"
#include "interruption.hpp"
#include "sampler.hpp"

using namespace llama;
using example::BadArgument;
using example::Command;

namespace {

constexpr const char* usage =
    "usage: chat MODEL [OPTION VALUE]...\n"
    "MODEL is a GGUF file or a Hugging Face folder. Each line of the input is one turn.\n"
    "Ctrl-C ends a reply; between replies, it ends the chat.\n"
    "  --system TEXT      what the model is told first\n"
    "  --temperature 0.7  0 takes the likeliest token\n"
    "  --top-k 40         0 keeps every token\n"
    "  --top-p 0.95\n"
    "  --seed N           by default, a new one each time\n"
    "  --tokens N         the most in one reply\n"
    "  --context N        the most in the conversation: the model's, up to 4096\n"
    "  --backend auto     or cpu, opencl\n"
    "  --type auto        or float, half, bfloat16\n"
    "  --perplexity FILE  scores that text, in pieces of --context or 512 tokens, and does not "
    "chat\n";

using Clock = std::chrono::steady_clock;

struct Pace {
  int64_t tokens = 0;
  double seconds = 0;

  /// Counts the time from `since`, which it moves on to now.
  void add(int64_t more, Clock::time_point& since) {
    const auto now = Clock::now();
    seconds += std::chrono::duration<double>(now - std::exchange(since, now)).count();
    tokens += more;
  }

  friend std::ostream& operator<<(std::ostream& stream, const Pace& pace) {
    return stream << pace.tokens << " tokens, " << std::fixed << std::setprecision(1)
                  << (pace.tokens == 0 ? 0 : static_cast<double>(pace.tokens) / pace.seconds)
                  << " a second";
  }
};

struct Chat {
  WideningModel& model;
  Tokenizer& tokenizer;
  Sampler sampler;
  int64_t context;
  int64_t longest_reply;
  Pace read = {};
  Pace written = {};

  int64_t draw(const TensorOf<float>& logits) {
    return model.use_logits(logits, [&](const auto& scores) { return sampler.next(scores); });
  }

  /// Only what differs from the cached tokens is read.
  std::string reply_to(std::span<const int64_t> ids) {
    const Interruption interruption;
    const auto fresh =
        std::mismatch(ids.begin(), ids.end() - 1, model->known.begin(), model->known.end()).first;
    model->known.resize(static_cast<std::size_t>(fresh - ids.begin()));
    auto since = Clock::now();
    int64_t id = draw(model->read({fresh, ids.end()}, 1));
    read.add(ids.end() - fresh, since);

    std::string reply;
    const auto show = [&](const std::string& piece) {
      reply += piece;
      if (!(std::cout << piece << std::flush))
        throw std::runtime_error("the output cannot be written");
    };
    tokenizer.start({});
    for (int64_t count = 1; !tokenizer.endings.contains(id); ++count) {
      tokenizer.add(id);
      const bool goes_on =
          count < longest_reply && std::ssize(model->known) < context && !interruption.has_come();
      const TensorOf<float> logits = goes_on ? model->read({&id, 1}, 1) : TensorOf<float>();
      show(tokenizer.take());
      if (!goes_on) break;
      id = draw(logits);
      written.add(1, since);
    }
    show(tokenizer.finish());
    std::cout << std::endl;
    return reply;
  }

  void hold(const std::string& system) {
    std::vector<Message> conversation;
    if (!system.empty()) conversation.push_back({"system", system});
    std::vector<int64_t> ids;
    for (std::string line;
         std::ssize(model->known) < context && std::cerr << "> " && std::getline(std::cin, line);) {
      if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
      if (line.ends_with('\r')) line.pop_back();
      if (line.empty()) continue;
      conversation.push_back({"user", line});
      try {
        ids = tokenizer.encode(conversation);
      } catch (const std::invalid_argument& error) {
        std::cerr << "chat: " << error.what() << ", so that line is left out\n";
        conversation.pop_back();
        continue;
      }
      if (ids.empty()) throw std::runtime_error("the model's chat template gives no text");
      if (std::ssize(ids) > context) break;
      conversation.push_back({"assistant", reply_to(ids)});
    }
    std::cerr << "\nread " << read << "; wrote " << written << '\n';
    if (std::ssize(model->known) == context || std::ssize(ids) > context)
      throw std::runtime_error("the context of " + std::to_string(context) +
                               " tokens is full; start again, or give a larger --context");
  }
};

/// As llama.cpp measures it: the second half of each piece is scored.
void print_perplexity(WideningModel& model, Tokenizer& tokenizer, const std::string& path,
                      int64_t context) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path))
    throw std::runtime_error(path + " cannot be read");
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::erase(text, '\r');
  if (text.ends_with('\n')) text.pop_back();
  const std::vector<int64_t> ids = tokenizer.encode(text),
                             opening = tokenizer.encode(std::string());
  const int64_t pieces = std::ssize(ids) / context, scored = (context - 1) / 2;
  if (pieces == 0 || scored == 0)
    throw std::runtime_error(path + " has " + std::to_string(ids.size()) +
                             " tokens, which make no piece of " + std::to_string(context));
  double total = 0;
  for (int64_t i = 0; i < pieces; ++i) {
    std::vector<int64_t> piece(ids.begin() + i * context, ids.begin() + (i + 1) * context);
    std::copy(opening.begin(), opening.end(), piece.begin());
    model->known.clear();
    const auto logits = model->read({piece.begin(), piece.end() - 1}, scored);
    const auto following = quoin::tensor<int64_t>(
        {scored, 1}, std::span(piece.end() - scored, piece.end()), logits.backend());
    total -= model.use_logits(logits, [&](const TensorOf<float>& scores) {
      const float score = mean(take_along_axis(log_softmax(scores), following)).item();
      if (!std::isfinite(score)) throw NotFinite();
      return score;
    });
    std::cerr << "\rpiece " << i + 1 << " of " << pieces;
  }
  std::cerr << '\n';
  std::cout << "perplexity " << std::exp(total / static_cast<double>(pieces)) << '\n';
}

void chat(Ranks& ranks, const Command& command) {
  if (command.paths.size() != 1) throw BadArgument("give one model");
  const auto& options = command.options;
  const std::map<std::string, Type> types{
      {"float", Type::float32}, {"half", Type::half}, {"bfloat16", Type::bfloat16}};
  const std::string &type = options.at("--type"), &scored_text = options.at("--perplexity");
  if (type != "auto" && !types.contains(type)) throw BadArgument("there is no type " + type);
  const Sampler sampler(
      {command.in_range("--temperature", 0.0, 100.0),
       command.in_range<int64_t>("--top-k", 0, 1 << 24), command.in_range("--top-p", 0.0, 1.0),
       options.at("--seed").empty() ? std::random_device()()
                                    : command.in_range<std::uint64_t>("--seed", 0, UINT64_MAX)});
  const int64_t longest_reply = command.number("--tokens");
  const AnyBackend backend = ranks.open_backend(options.at("--backend"));

  const auto checkpoint = open_checkpoint(command.paths[0]);
  const int64_t context =
      !options.at("--context").empty()
          ? command.number("--context")
          : std::min<int64_t>(checkpoint->config.context, scored_text.empty() ? 4096 : 512);
  Tokenizer tokenizer(checkpoint->tokenizer());
  if (scored_text.empty())
    tokenizer.encode(std::vector<Message>{
        {"user", "Hello"}});  // so that a bad template is found before the wait
  const auto show_progress = [&](int64_t layers) {
    std::cerr << "\rloading on " << backend.name() << ": layer " << layers << " of "
              << checkpoint->config.layers << (layers == checkpoint->config.layers ? "\n" : "");
  };
  const auto load = [&](Type chosen) {
    return ranks.load(command.paths[0], *checkpoint, {chosen, context, backend, show_progress});
  };
  const bool is_auto = type == "auto";
  WideningModel model(load, is_auto ? checkpoint->natural_type : types.at(type), is_auto);
  if (!scored_text.empty()) return print_perplexity(model, tokenizer, scored_text, context);
  Chat{model, tokenizer, sampler, context, longest_reply}.hold(options.at("--system"));
}

}  // namespace

int main(int count, char** arguments) {
  Command command{"chat",
                  usage,
                  {{"--system", ""},
                   {"--temperature", "0.7"},
                   {"--top-k", "40"},
                   {"--top-p", "0.95"},
                   {"--seed", ""},
                   {"--tokens", "1048576"},
                   {"--context", ""},
                   {"--backend", "auto"},
                   {"--type", "auto"},
                   {"--perplexity", ""}}};
  return run_on_ranks("chat", [&](Ranks& ranks) {
    return command.run({arguments, arguments + count},
                       [&](const Command& given) { chat(ranks, given); });
  });
}
