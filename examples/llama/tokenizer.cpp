// Runs tokenizer.py, which is built into the program, and trades lines of JSON with it.
#include "tokenizer.hpp"

#include <nlohmann/json.hpp>
#include <sstream>
#include <system_error>
#include <utility>

#if __has_include(<spawn.h>)
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
extern char** environ;  // NOLINT(readability-redundant-declaration): not every unistd.h has it
#endif

namespace llama {

using Json = nlohmann::json;

#if __has_include(<spawn.h>)

/// The working folder may be a model's, and nothing in that may run. Python imports before the
/// script starts, so its path must lose that folder here.
static std::vector<std::string> python_environment() {
  const std::string search = "PYTHONPATH=";
  std::vector<std::string> settings;
  for (char** at = environ; *at != nullptr; ++at) {
    const std::string setting = *at;
    if (setting.starts_with(search)) {
      std::istringstream folders(setting.substr(search.size()));
      std::string kept;
      for (std::string folder; std::getline(folders, folder, ':');) {
        if (folder.starts_with('/')) kept += (kept.empty() ? "" : ":") + folder;
      }
      settings.push_back(search + kept);
    } else if (!setting.starts_with("PYTHONSAFEPATH=")) {
      settings.push_back(setting);
    }
  }
  settings.emplace_back("PYTHONSAFEPATH=1");
  return settings;
}

static std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// Its input and output are a socket, since writing to a pipe whose reader has died would end this
/// process without a word.
class Python {
 public:
  /// No shell sees the arguments, and they hold nothing of the user's or the model's.
  Python() {
    std::vector<std::string> words{
        "python3",
        "-c",
#include "tokenizer_py.inl"
    };
    std::vector<std::string> settings = python_environment();
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
      throw std::system_error(errno, std::generic_category(), "socketpair");
    socket_ = ends[1];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addclose(&actions, socket_);
    posix_spawn_file_actions_adddup2(&actions, ends[0], 0);
    posix_spawn_file_actions_adddup2(&actions, ends[0], 1);
    const int error = posix_spawnp(&id_, "python3", &actions, nullptr, pointers_to(words).data(),
                                   pointers_to(settings).data());
    posix_spawn_file_actions_destroy(&actions);
    close(ends[0]);
    if (error == 0) return;
    close(socket_);
    throw std::system_error(error, std::generic_category(), "text needs python3 on the PATH");
  }
  Python(const Python&) = delete;
  Python& operator=(const Python&) = delete;

  ~Python() {
    if (socket_ >= 0) end();
  }

  void write(std::string_view text) {
    while (!text.empty())
      text.remove_prefix(bytes_moved(::send(socket_, text.data(), text.size(), MSG_NOSIGNAL)));
  }

  /// Only one is ever on its way.
  std::string read_line() {
    std::string line;
    char piece[4096];
    while (!line.ends_with('\n'))
      line.append(piece, bytes_moved(recv(socket_, piece, sizeof piece, 0)));
    return line;
  }

 private:
  std::size_t bytes_moved(ssize_t result) {
    if (result > 0) return static_cast<std::size_t>(result);
    if (result < 0 && errno == EINTR) return 0;
    const int status = end();
    throw std::runtime_error("the tokenizer's python3 has ended, " +
                             (WIFSIGNALED(status)
                                  ? "by signal " + std::to_string(WTERMSIG(status))
                                  : "with status " + std::to_string(WEXITSTATUS(status))));
  }

  int end() {
    close(std::exchange(socket_, -1));
    int status = 0;
    waitpid(id_, &status, 0);
    return status;
  }

  pid_t id_ = 0;
  int socket_ = -1;
};

#else

struct Python {
  Python() { throw std::runtime_error("text needs a system that has posix_spawn"); }
  void write(std::string_view /*text*/) {}
  std::string read_line() { return {}; }
};

#endif

struct Tokenizer::Process {
  void send(const std::string& function, const std::string& argument) {
    python.write("[\"" + function + "\", " + argument + "]\n");
  }

  Json receive() {
    const Json answer = Json::parse(python.read_line());
    if (answer.contains("error")) throw std::runtime_error(answer["error"].get<std::string>());
    return answer["result"];
  }

  Json call(const char* function, const Json& argument) {
    try {
      send(function, argument.dump());
    } catch (const Json::type_error&) {
      throw std::invalid_argument("the text is not UTF-8");
    }
    return receive();
  }

  Python python;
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
