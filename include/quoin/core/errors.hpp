// The exceptions that quoin throws.
#pragma once

#include <initializer_list>
#include <new>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>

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

/// Anything that can be printed. Its type is erased, so that a message costs its caller no code.
class Printable {
 public:
  Printable(const char* text)
      : value_(text), print_([](std::ostream& stream, const void* value) {
          stream << static_cast<const char*>(value);
        }) {}
  template <class T>
  Printable(const T& given)
      : value_(&given), print_([](std::ostream& stream, const void* value) {
          stream << *static_cast<const T*>(value);
        }) {}

  void print(std::ostream& stream) const { print_(stream, value_); }

 private:
  const void* value_;
  void (*print_)(std::ostream&, const void*);
};

QUOIN_PREBUILT std::string printed(std::initializer_list<Printable> parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  for (const Printable& part : parts) part.print(text);
  return text.str();
}

[[noreturn]] QUOIN_COLD inline void throw_invalid(std::initializer_list<Printable> parts) {
  throw InvalidArgument(printed(parts));
}

template <class... Parts>
std::string message(const Parts&... parts) {
  return printed({parts...});
}

template <class... Parts>
[[noreturn]] void refuse(const char* operation, const Parts&... cause) {
  throw_invalid({operation, ": ", cause...});
}

}  // namespace detail
}  // namespace quoin
