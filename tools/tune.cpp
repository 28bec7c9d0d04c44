// quoin-tune: finds the fastest GEMM kernel for some sizes, and stores it for later runs.
#include <charconv>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <map>
#include <quoin/tuning.hpp>
#include <string>
#include <vector>

#include "run_tool.hpp"

namespace {

constexpr const char* usage =
    "usage: quoin-tune [OPTION]... MxNxK[xBATCH]...\n"
    "  --type float|double|half|bfloat16   default float\n"
    "  --precision full|split|tf32         default full\n"
    "  --layout nn|nt|tn|tt                t: a, or b, is a transposed view; default nn\n"
    "  --device INDEX|NAME                 default QUOIN_DEVICE, or the best\n"
    "  --trials COUNT                      kernels to try for each size; default 24\n"
    "  --show best|all                     default best\n";

struct Request {
  std::map<std::string, std::string> options{{"--type", "float"}, {"--precision", "full"},
                                             {"--layout", "nn"},  {"--device", ""},
                                             {"--trials", "24"},  {"--show", "best"}};
  std::vector<quoin::Shape> sizes;

  /// The place of the option's value among `allowed`.
  int choice(const std::string& option, const std::vector<std::string>& allowed) const {
    const auto found = std::find(allowed.begin(), allowed.end(), options.at(option));
    if (found == allowed.end())
      throw std::invalid_argument(option + " cannot be \"" + options.at(option) + "\"");
    return static_cast<int>(found - allowed.begin());
  }
};

quoin::Shape positive_numbers(const std::string& text, int least, int most) {
  quoin::Shape numbers;
  for (const char* at = text.c_str(); numbers.rank() < most; ++at) {
    int number = 0;
    at = std::from_chars(at, text.c_str() + text.size(), number).ptr;
    numbers.push_back(number);
    if (number > 0 && *at == '\0' && numbers.rank() >= least) return numbers;
    if (number <= 0 || *at != 'x') break;
  }
  throw std::invalid_argument(
      text + (most == 1 ? " is not a positive number" : " is not a size such as 512x1024x768"));
}

Request parse(const std::vector<std::string>& words) {
  Request request;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (!words[i].starts_with("--")) {
      request.sizes.push_back(positive_numbers(words[i], 3, 4));
    } else if (request.options.contains(words[i]) && i + 1 < words.size()) {
      request.options[words[i]] = words[i + 1];
      ++i;
    } else {
      throw std::invalid_argument(words[i] + " is not an option, or lacks its value");
    }
  }
  if (request.sizes.empty()) throw std::invalid_argument("no size was given");
  return request;
}

template <class T>
void tune(const Request& request) {
  const int layout = request.choice("--layout", {"nn", "nt", "tn", "tt"});
  const bool shows_all = request.choice("--show", {"best", "all"}) == 1;
  quoin::TuningOptions options{
      static_cast<quoin::Precision>(request.choice("--precision", {"full", "split", "tf32"})),
      static_cast<int>(positive_numbers(request.options.at("--trials"), 1, 1)[0])};
  const quoin::OpenCL device{{.device = request.options.at("--device")}};
  std::cout << "Tuning on " << device.name() << '\n' << std::fixed << std::setprecision(1);
  for (const quoin::Shape& size : request.sizes) {
    const auto operand = [&](std::int64_t rows, std::int64_t columns, bool transposed) {
      const std::int64_t batch = size.rank() == 4 ? size[3] : 1;
      return transposed ? quoin::empty<T>({batch, columns, rows}, device).transpose(1, 2)
                        : quoin::empty<T>({batch, rows, columns}, device);
    };
    double before = 0;
    options.on_trial = [&](const quoin::TuningTrial& trial) {
      if (trial.number == 1) before = trial.seconds;
      if (shows_all) {
        std::cout << "  " << size << ' ' << trial.kernel << ": " << trial.seconds * 1e6 << " us"
                  << std::endl;
      } else {
        std::cerr << '\r' << size << ": trial " << trial.number << " of " << trial.count
                  << (trial.number == trial.count ? "\n" : "");
      }
    };
    const quoin::TuningTrial best = tune_gemm(operand(size[0], size[2], layout / 2 == 1),
                                              operand(size[2], size[1], layout % 2 == 1), options);
    std::cout << size << ": stored " << best.kernel << ", " << best.seconds * 1e6 << " us; it was "
              << before * 1e6 << " us" << std::endl;
  }
}

int run(const tools::Words& words) {
  const Request request = parse(words);
  constexpr void (*tuners[])(const Request&) = {tune<float>, tune<double>, tune<quoin::half>,
                                                tune<quoin::bfloat16>};
  tuners[request.choice("--type", {"float", "double", "half", "bfloat16"})](request);
  return 0;
}

}  // namespace

int main(int count, char** arguments) {
  return tools::run_tool("quoin-tune", usage, {arguments + 1, arguments + count}, &run);
}
