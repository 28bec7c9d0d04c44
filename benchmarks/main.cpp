// benchmark [PATTERN [ROUNDS]]: holds the contests whose names match a regular expression.
#include <fstream>
#include <quoin/opencl.hpp>

#include "product.hpp"

namespace {

std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return "unknown processor";
}

void run(const bench::Plan& plan) {
  std::cout << "# cpu: " << processor_name() << ", " << quoin::Cpu().name() << '\n';
  for (const bench::Peer& peer : bench::cpu_peers())
    std::cout << "# peer: " << peer.description() << '\n';
  const bool has_device = !quoin::opencl_devices().empty();
  if (has_device) {
    std::cout << "# gpu: " << quoin::OpenCL().name()
              << (quoin::OpenCL().is_gpu() ? "" : ", which is NOT a GPU") << '\n';
    for (const bench::Peer& peer : bench::gpu_peers())
      std::cout << "# peer: " << peer.description() << '\n';
  }
  std::cout << "contest\tcontestant\tspeed\tunit\tquoin's ratio\terror\n";
  bench::compile_time(plan);
  bench::cpu_gemm(plan);
  bench::cpu_memory(plan);
  if (!has_device) return;
  bench::gpu_gemm(plan);
  bench::gpu_memory(plan);
}

}  // namespace

int main(int count, char** arguments) {
  try {
    bench::Plan plan;
    if (count > 2) plan.rounds = std::atoi(arguments[2]);
    if (count > 3 || plan.rounds < 1 || (count > 1 && arguments[1][0] == '-')) {
      std::cerr << "usage: benchmark [PATTERN [ROUNDS]], for example: benchmark gpu/gemm/half\n";
      return 2;
    }
    if (count > 1) plan.wanted = arguments[1];
    run(plan);
  } catch (const std::exception& error) {
    std::cerr << "benchmark: " << error.what() << '\n';
    return 1;
  }
}
