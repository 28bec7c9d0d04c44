// Text to ids and back, by Python's transformers, in a process of its own.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace llama {

struct Message {
  std::string role;
  std::string content;
};

class Tokenizer {
 public:
  /// Takes what Checkpoint::tokenizer() gives, and needs `python3` on the PATH.
  explicit Tokenizer(const std::string& source);
  Tokenizer(const Tokenizer&) = delete;
  Tokenizer& operator=(const Tokenizer&) = delete;
  ~Tokenizer();

  /// With any token that the model has before every text. Here and in a message, what spells a
  /// control token stays text.
  std::vector<std::int64_t> encode(const std::string& text);
  /// Through the model's chat template, up to where the assistant speaks.
  std::vector<std::int64_t> encode(const std::vector<Message>& conversation);

  /// Starts a text, which goes on from these ids.
  void start(const std::vector<std::int64_t>& before);
  /// Hands over the next id, to be decoded while the caller works.
  void add(std::int64_t id);
  /// The whole characters that the last id completed.
  std::string take();
  /// Whatever is left.
  std::string finish();

  std::set<std::int64_t> endings;  ///< The ids that end a text or a turn.

 private:
  struct Process;
  std::unique_ptr<Process> process_;
};

}  // namespace llama
