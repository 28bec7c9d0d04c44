// The exceptions that quoin throws.
#pragma once

#include <locale>
#include <new>
#include <sstream>
#include <stdexcept>
#include <string>

#include "quoin/core/compiler.hpp"

namespace quoin {

/// A shape, axis, option or device name that the operation cannot take.
class InvalidArgument : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// A device is missing, lacks a feature, or reported a failure.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A file cannot be read or written, or does not hold what its format requires.
class FileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The host or the device has no room for a tensor.
class OutOfMemory : public std::bad_alloc {
 public:
  // NOLINTNEXTLINE(bugprone-throw-keyword-missing): the member only holds the text
  explicit OutOfMemory(const std::string& text) : text_(text) {}
  const char* what() const noexcept override { return text_.what(); }

 private:
  std::runtime_error text_;  // a string whose copy cannot throw
};

namespace detail {

template <class... Parts>
QUOIN_COLD std::string message(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn]] QUOIN_COLD void refuse(const char* operation, const Parts&... cause) {
  throw InvalidArgument(message(operation, ": ", cause...));
}

}  // namespace detail
}  // namespace quoin
