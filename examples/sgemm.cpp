// Plans a product, runs it, times it, and checks it against the reference.
#include <charconv>
#include <chrono>
#include <iostream>
#include <quoin/testing.hpp>
#include <quoin/tuning.hpp>
#include <string>
#include <vector>

using namespace quoin;

namespace {

constexpr const char* usage =
    "usage: sgemm [M N K [alpha [beta]]] [--backend opencl|cpu|auto] [--device INDEX|NAME] "
    "[--type float|double|half|bfloat16] [--tune]\n";

constexpr const char* help =
    "Works out alpha * A @ B + beta * C for an M by K matrix A and a K by N matrix B, all uniform\n"
    "in [-1, 1). The defaults are 7 3 5 1 0, in float, on the best OpenCL device. --tune first\n"
    "measures the device's kernels and stores the fastest. The exit status is 1 on a mismatch.\n";

struct BadArgument : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Request {
  std::int64_t m = 7;
  std::int64_t n = 3;
  std::int64_t k = 5;
  double alpha = 1;
  double beta = 0;
  std::string backend = "opencl";
  std::string device;
  std::string type = "float";
  bool tunes = false;
};

template <class Number>
Number parse_number(const std::string& text, const char* name) {
  Number value = 0;
  const char* const end = text.data() + text.size();
  const std::from_chars_result result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end || !std::isfinite(static_cast<double>(value)) ||
      (std::is_integral_v<Number> && value < 1)) {
    throw BadArgument(name + (" is \"" + text + "\", but must be a ") +
                      (std::is_integral_v<Number> ? "positive whole number" : "finite number"));
  }
  return value;
}

Request parse(const std::vector<std::string>& arguments) {
  Request request;
  std::vector<std::string> numbers;
  for (auto at = arguments.begin(); at != arguments.end(); ++at) {
    std::string* const value = *at == "--backend"  ? &request.backend
                               : *at == "--device" ? &request.device
                               : *at == "--type"   ? &request.type
                                                   : nullptr;
    if (value != nullptr) {
      if (at + 1 == arguments.end()) throw BadArgument(*at + " needs a value");
      *value = *++at;
    } else if (*at == "--tune") {
      request.tunes = true;
    } else if (at->starts_with("--")) {
      throw BadArgument("there is no option " + *at);
    } else {
      numbers.push_back(*at);
    }
  }
  if (request.backend != "opencl" && request.backend != "cpu" && request.backend != "auto")
    throw BadArgument("there is no backend " + request.backend);
  if (request.backend != "opencl" && (request.tunes || !request.device.empty()))
    throw BadArgument("--tune and --device are for the opencl backend");
  if (numbers.empty()) return request;
  if (numbers.size() < 3 || numbers.size() > 5) throw BadArgument("give 3 to 5 numbers, or none");
  request.m = parse_number<std::int64_t>(numbers[0], "M");
  request.n = parse_number<std::int64_t>(numbers[1], "N");
  request.k = parse_number<std::int64_t>(numbers[2], "K");
  if (numbers.size() > 3) request.alpha = parse_number<double>(numbers[3], "alpha");
  if (numbers.size() > 4) request.beta = parse_number<double>(numbers[4], "beta");
  return request;
}

template <class T>
bool multiply(const Request& request) {
  const AnyBackend backend =
      request.device.empty() ? AnyBackend(request.backend) : OpenCL({.device = request.device});
  const auto a = uniform<T>({request.m, request.k}, -1, 1, /*seed=*/1, backend);
  const auto b = uniform<T>({request.k, request.n}, -1, 1, /*seed=*/2, backend);
  const auto c = uniform<T>({request.m, request.n}, -1, 1, /*seed=*/3, backend);
  const GemmOptions options{.alpha = request.alpha, .beta = request.beta};
  if (request.tunes) tune_gemm(a.to(*backend.opencl()), b.to(*backend.opencl()));
  const auto plan = plan_gemm(a, b, c, options);
  const auto out = empty<T>(plan.shape(), backend);
  plan.run(out, a, b, c);  // a driver may put off some work until a kernel's first launch
  backend.synchronize();
  const auto start = std::chrono::steady_clock::now();
  plan.run(out, a, b, c);
  backend.synchronize();
  const double seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  // Where terms cancel, the error of summing them in float outweighs a thousandth of the result.
  // A bfloat16 is too short to hold a thousandth, and is allowed its rounding too.
  const auto k = static_cast<double>(request.k);
  const testing::Tolerance tolerance{
      .absolute = 0x1p-23 * (std::abs(request.alpha) * k + std::abs(request.beta)) +
                  (std::is_same_v<T, half> ? 0x1p-25 : 0),
      .relative = 0.001,
      .ulps = std::is_same_v<T, bfloat16> ? 0.5 : 0};
  const testing::Comparison result =
      testing::compare(out, testing::reference_gemm(a, b, c, options).values, tolerance);
  std::cout << "device: " << backend.name() << "\nkernel: " << plan.kernel()
            << "\ntime: " << seconds * 1e3
            << " ms\nGFLOP/s: " << 2e-9 * k * static_cast<double>(out.size()) / seconds
            << "\nworst error: " << result.worst_error << " at " << result.worst_index << '\n'
            << (result ? "PASSED" : "FAILED: " + result.report) << '\n';
  return result.passed;
}

bool run(const Request& request) {
  if (request.type == "float") return multiply<float>(request);
  if (request.type == "double") return multiply<double>(request);
  if (request.type == "half") return multiply<half>(request);
  if (request.type == "bfloat16") return multiply<bfloat16>(request);
  throw BadArgument("there is no type " + request.type);
}

}  // namespace

int main(int count, char** values) {
  const std::vector<std::string> arguments(values + 1, values + count);
  if (std::find(arguments.begin(), arguments.end(), "--help") != arguments.end()) {
    std::cout << usage << help;
    return 0;
  }
  try {
    return run(parse(arguments)) ? 0 : 1;
  } catch (const BadArgument& error) {
    std::cerr << "sgemm: " << error.what() << '\n' << usage;
  } catch (const std::exception& error) {
    std::cerr << "sgemm: " << error.what() << '\n';
  }
  return 2;
}
