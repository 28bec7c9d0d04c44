// Runs tokenizer.py, which is built into the program, and trades lines of JSON with it.
#include "tokenizer.hpp"

#include <nlohmann/json.hpp>
#include <system_error>

#if __has_include(<spawn.h>)
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
extern char** environ;  // NOLINT(readability-redundant-declaration): not every unistd.h has it
#endif

namespace llama {

using Json = nlohmann::json;

struct Tokenizer::Process {
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

#if __has_include(<spawn.h>)
  /// No shell sees the arguments, and they hold nothing of the user's or the model's.
  Process() {
    std::string words[] = {
        "python3",
        "-c",
#include "tokenizer_py.inl"
    };
    char* const arguments[] = {words[0].data(), words[1].data(), words[2].data(), nullptr};
    int there[2];
    int back[2];
    if (pipe(there) != 0 || pipe(back) != 0)
      throw std::system_error(errno, std::generic_category(), "pipe");
    requests.reset(fdopen(there[1], "w"));
    answers.reset(fdopen(back[0], "r"));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, there[0], 0);
    posix_spawn_file_actions_adddup2(&actions, back[1], 1);
    posix_spawn_file_actions_addclose(&actions, there[1]);
    posix_spawn_file_actions_addclose(&actions, back[0]);
    const int error = posix_spawnp(&id, arguments[0], &actions, nullptr, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(there[0]);
    close(back[1]);
    if (error != 0)
      throw std::system_error(error, std::generic_category(), "text needs python3 on the PATH");
  }

  ~Process() {
    requests.reset();
    answers.reset();
    waitpid(id, nullptr, 0);
  }

  pid_t id = 0;
#else
  Process() { throw std::runtime_error("text needs a system that has posix_spawn"); }
#endif

  void send(const char* function, const std::string& argument) const {
    std::fprintf(requests.get(), "[\"%s\", %s]\n", function, argument.c_str());
    std::fflush(requests.get());
  }

  Json receive() const {
    std::string line;
    for (int letter = 0; (letter = std::fgetc(answers.get())) != '\n';
         line += static_cast<char>(letter)) {
      if (letter == EOF) throw std::runtime_error("the tokenizer's process has ended");
    }
    const Json answer = Json::parse(line);
    if (answer.contains("error")) throw std::runtime_error(answer["error"].get<std::string>());
    return answer["result"];
  }

  Json call(const char* function, const Json& argument) const {
    try {
      send(function, argument.dump());
    } catch (const Json::type_error&) {
      throw std::invalid_argument("the text is not UTF-8");
    }
    return receive();
  }

  File requests{nullptr, std::fclose};
  File answers{nullptr, std::fclose};
};

Tokenizer::Tokenizer(const std::string& source) : process_(std::make_unique<Process>()) {
  process_->send("open", source);
  process_->receive().get_to(endings);
}

Tokenizer::~Tokenizer() = default;

std::vector<std::int64_t> Tokenizer::encode(const std::string& text) {
  return process_->call("encode", text);
}

std::vector<std::int64_t> Tokenizer::encode(const std::vector<Message>& conversation) {
  Json messages = Json::array();
  for (const Message& message : conversation)
    messages.push_back({{"role", message.role}, {"content", message.content}});
  return process_->call("encode_chat", messages);
}

void Tokenizer::start(const std::vector<std::int64_t>& before) { process_->call("start", before); }
void Tokenizer::add(std::int64_t id) { process_->send("add", std::to_string(id)); }
std::string Tokenizer::take() { return process_->receive(); }
std::string Tokenizer::finish() { return process_->call("add", nullptr); }

}  // namespace llama
