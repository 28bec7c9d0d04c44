// Ends the process with work in flight, in the way that its argument picks.
#include <sys/wait.h>
#include <unistd.h>

#include <optional>
#include <quoin/opencl.hpp>
#include <thread>

using namespace quoin;

namespace {

void queue_work(const Tensor<float, OpenCL>& x) {
  for (int i = 0; i < 20; ++i) l2_normalize_into(x, x);
}

Tensor<float, OpenCL> ones(const OpenCL& backend) { return full<float>({256, 1024}, 1, backend); }

// Made before the driver is loaded, and so destroyed after all that the driver destroys at exit.
std::optional<Tensor<float, OpenCL>> outlives_the_driver;

int return_from_main() {
  queue_work(ones(OpenCL()));
  return 0;
}

int exit_with_a_live_context() {
  const auto x = ones(OpenCL(OpenCLOptions{}));
  queue_work(x);
  std::exit(0);
}

int keep_a_static_tensor() {
  static const auto x = ones(OpenCL());
  queue_work(x);
  return 0;
}

int keep_a_static_context() {
  queue_work(outlives_the_driver.emplace(ones(OpenCL(OpenCLOptions{}))));
  return 0;
}

int exit_from_another_thread() {
  const auto x = ones(OpenCL());
  queue_work(x);
  x.backend().synchronize();  // see docs/integration.md for PoCL's limit here
  queue_work(x);
  std::thread([] { std::exit(0); }).join();
  return 1;
}

int exit_while_the_cpu_works() {
  static const auto* const x = new Tensor<float>(full<float>({1 << 22}, 1));
  std::thread([] {
    for (;;) l2norm(*x);
  }).detach();
  return l2norm(*x).item() == 2048 ? 0 : 1;
}

int exit_from_a_forked_child() {
  queue_work(outlives_the_driver.emplace(ones(OpenCL(OpenCLOptions{}))));
  queue_work(ones(OpenCL()));
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    std::exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0 ? 0 : 1;
}

}  // namespace

int main(int count, char** arguments) {
  constexpr std::array ways{return_from_main,         exit_with_a_live_context,
                            keep_a_static_tensor,     keep_a_static_context,
                            exit_from_another_thread, exit_while_the_cpu_works,
                            exit_from_a_forked_child};
  return count == 2 ? ways[std::stoul(arguments[1]) % ways.size()]() : 2;
}
