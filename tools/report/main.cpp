// quoin-report: checks and times a device, and writes one file to attach to a bug report.
#include <charconv>
#include <map>
#include <quoin/core/files.hpp>
#include <quoin/opencl/runtime/context.hpp>

#include "../run_tool.hpp"
#include "report.hpp"

namespace {

using namespace report;
using namespace quoin::detail::opencl;

constexpr const char* usage =
    "usage: quoin-report [OPTION]...\n"
    "  --device INDEX|NAME   default QUOIN_DEVICE, or the best\n"
    "  --seconds COUNT       for the timings, after the checks; default 120\n"
    "  --output FILE         default quoin-report.txt\n"
    "The exit status is 1 if a check fails, and the file is written all the same.\n";

struct Request {
  std::string device;
  int seconds = 0;
  std::string output;
};

Request parse(const std::vector<std::string>& words) {
  std::map<std::string, std::string> options{
      {"--device", ""}, {"--seconds", "120"}, {"--output", "quoin-report.txt"}};
  for (std::size_t i = 0; i < words.size(); i += 2) {
    if (!options.contains(words[i]) || i + 1 == words.size())
      throw std::invalid_argument(words[i] + " is not an option, or lacks its value");
    options[words[i]] = words[i + 1];
  }
  Request request{options["--device"], -1, options["--output"]};
  const std::string& seconds = options["--seconds"];
  const char* const end = seconds.data() + seconds.size();
  if (std::from_chars(seconds.data(), end, request.seconds).ptr != end || request.seconds < 0)
    throw std::invalid_argument("--seconds cannot be \"" + seconds + "\"");
  // Found out now, and not after minutes of work.
  const std::filesystem::path file =
      std::filesystem::absolute(request.output.empty() ? "." : request.output);
  if (std::filesystem::is_directory(file) || !std::filesystem::is_directory(file.parent_path()))
    throw std::invalid_argument("--output \"" + request.output +
                                "\" is not a file in a folder that exists");
  return request;
}

void add_device(Report& report, const DeviceFacts& facts) {
  constexpr const char* dialects[] = {"none", "PTX", "AMD's", "Arm's", "Intel's", "Khronos's"};
  report.add(message("vendor ", static_cast<int>(facts.vendor), ", architecture ",
                     facts.architecture, ", work-groups of ", facts.max_group, ", ",
                     facts.local_bytes, " bytes of local memory, buffers of ",
                     facts.max_allocation >> 20, " MB"));
  report.add(message("shuffles: ", dialects[static_cast<int>(facts.shuffles())],
                     "; dot products: ", dialects[static_cast<int>(facts.byte_products())],
                     "; watchdog: ", facts.most_work > 0 ? "possible" : "none",
                     "; forced path: ", facts.forced_path.empty() ? "none" : facts.forced_path));
  report.add("extensions: " + facts.extensions);
}

int run(const tools::Words& words) {
  const Request request = parse(words);
  // The report is of quoin as it comes, so the user's tuning is neither read nor changed.
  Settings settings = Settings::from_environment();
  settings.tuning_file.clear();
  const quoin::OpenCL gpu = backend_on(Context::make(chosen_device(request.device), settings));
  Report report;
  report.add("quoin-report 1, quoin " QUOIN_REPORT_BUILD);
  report.add(message("\nChecks on ", gpu.name()));
  add_checks(report, gpu);
  report.add("\nSpeeds");
  add_speeds(report, gpu, request.seconds);
  report.add("\nDevice");  // last, to tell of all that was given up on the way
  report.attempt(context_of(gpu).facts().driver,
                 [&] { report.add(quoin::detail::trimmed(without_paths(describe(gpu)))); });
  add_device(report, context_of(gpu).facts());
  quoin::detail::replace_file("output", request.output,
                              [&](std::ostream& file) { file << report.text(); });
  std::cout << "\nWrote " << request.output
            << (report.has_failures() ? ", with failures.\n" : ".\n");
  return report.has_failures() ? 1 : 0;
}

}  // namespace

int main(int count, char** arguments) {
  return tools::run_tool("quoin-report", usage, {arguments + 1, arguments + count}, &run);
}
