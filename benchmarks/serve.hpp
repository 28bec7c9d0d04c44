// quoin's side of the benchmarks that Python leads: PROGRAM cpu|opencl THREADS FOLDER.
//
// A line of `OPERATION TYPE NUMBER...` prepares a call, which leaves its result in the folder as
// out.npy. A line with a count then runs it so many times. Each line is answered with the seconds
// that one run took, or with the error that it met.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <iostream>
#include <quoin/io.hpp>
#include <quoin/opencl.hpp>
#include <sstream>

#include "../examples/command.hpp"

namespace bench {

struct Request {
  quoin::AnyBackend backend;
  std::filesystem::path folder;
  std::string name = {};
  std::string type = {};
  std::vector<std::int64_t> numbers = {};
};

using Call = std::function<void()>;

inline double seconds_each(const Call& call, int runs, const quoin::AnyBackend& backend) {
  call();
  backend.synchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < runs; ++i) call();
  backend.synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / runs;
}

inline void answer_lines(Request request, Call (*prepare)(const Request&)) {
  std::cout << request.backend.name() << std::endl;
  Call call;
  for (std::string line; std::getline(std::cin, line);) try {
      std::istringstream words(line);
      const bool is_new = static_cast<bool>(words >> request.name >> request.type);
      if (is_new) {
        request.numbers.clear();
        for (std::int64_t number = 0; words >> number;) request.numbers.push_back(number);
        call = nullptr;
        call = prepare(request);
      }
      std::cout << seconds_each(call, is_new ? 1 : std::stoi(line), request.backend) << std::endl;
    } catch (const std::exception& error) {
      std::string cause = error.what();
      std::replace(cause.begin(), cause.end(), '\n', ' ');
      std::cout << "error: " << cause << std::endl;
    }
}

template <Call (*Prepare)(const Request&)>
int serve(const char* program, int count, char** arguments) {
  return example::Command{program, "usage: see the Python script of this name\n", {}}.run(
      {arguments, arguments + count}, [](const example::Command& command) {
        using quoin::AnyBackend;
        const std::vector<std::string>& words = command.paths;
        answer_lines(
            {words.at(0) == "cpu" ? AnyBackend(quoin::Cpu({.threads = std::stoi(words.at(1))}))
                                  : AnyBackend(words.at(0)),
             words.at(2)},
            Prepare);
      });
}

}  // namespace bench
