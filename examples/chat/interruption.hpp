// Lets Ctrl-C end a piece of work, and not the program.
#pragma once

#include <atomic>
#include <csignal>

namespace llama {

/// While it lives, one Ctrl-C is noted. A second ends the program, in case the work is stuck.
class Interruption {
 public:
  Interruption() {
    has_come_ = false;
    previous_ = std::signal(SIGINT, [](int /*signal*/) {
      has_come_ = true;
      std::signal(SIGINT, SIG_DFL);
    });
  }
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() { std::signal(SIGINT, previous_); }

  bool has_come() const { return has_come_; }

 private:
  inline static std::atomic<bool> has_come_;  // any thread may get the signal
  void (*previous_)(int);
};

}  // namespace llama
