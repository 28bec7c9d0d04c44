// What the parts of quoin-report share.
#pragma once

#include <algorithm>
#include <chrono>
#include <iostream>
#include <quoin/opencl.hpp>
#include <string>

#include "private_text.hpp"

namespace report {

using quoin::detail::FunctionRef;
using quoin::detail::message;

class Report {
 public:
  /// It is shown as it grows, so that a driver that crashes leaves something to report.
  void add(const std::string& line) {
    std::cout << line << std::endl;
    text_ += line + '\n';
  }

  void add_failure(const std::string& name, const std::string& cause) {
    has_failures_ = true;
    add(message(name, ": FAILED: ", without_paths(cause)));
  }

  /// A step that throws is a failure, and the report goes on.
  void attempt(const std::string& name, FunctionRef<void()> step) {
    try {
      step();
    } catch (const std::exception& error) {
      add_failure(name, error.what());
    }
  }

  const std::string& text() const { return text_; }
  bool has_failures() const { return has_failures_; }

 private:
  std::string text_;
  bool has_failures_ = false;
};

void add_checks(Report& report, const quoin::OpenCL& gpu);

/// Starts no measurement after so many seconds.
void add_speeds(Report& report, const quoin::OpenCL& gpu, int seconds);

}  // namespace report
