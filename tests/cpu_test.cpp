#include <atomic>
#include <quoin/cpu/runtime/context.hpp>
#include <thread>

#include "support/allocations.hpp"
#include "support/backends.hpp"
#include "support/scratch_folder.hpp"

#if defined(__unix__)
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#endif

using namespace quoin;
using detail::cpu::context_of;

TEST_CASE("the pool runs each task once, and passes on an exception", "[host]") {
  detail::cpu::ThreadPool pool(5);
  std::vector<int> runs(37);
  for (int i = 0; i < 2000; ++i) {
    if (i % 500 == 0)
      std::this_thread::sleep_for(std::chrono::milliseconds(2));  // lets it fall asleep
    pool.run(2 + i % 4, 37, [&](std::int64_t task) { ++runs[detail::to_size(task)]; });
  }
  CHECK(runs == std::vector<int>(37, 2000));
  CHECK_REFUSED(pool.run(5, 37,
                         [](std::int64_t task) {
                           if (task == 30) detail::refuse("task", task);
                         }),
                "task: 30");
}

TEST_CASE("small work never starts the pool", "[host]") {
  const Cpu cpu{{.threads = 4}};
  const auto x = uniform<float>({64, 64}, -1, 1, 1, cpu);
  l2norm(rotary_embedding(concat({gemm(x, x), x}, 0)));
  CHECK_FALSE(context_of(cpu).pool.has_started());
  l2norm(zeros<float>({1 << 20}, cpu));
  CHECK(context_of(cpu).pool.has_started());
}

TEST_CASE("a warm gemm_into allocates nothing", "[host]") {
  const auto allocations_of = []<class T>(T /*type*/, std::int64_t side) {
    const auto x = uniform<T>({3, side, side}, -1, 1, 1, Cpu{{.threads = 1}});
    const auto out = gemm(x, x.transpose(1, 2));
    const std::int64_t before = test::allocations_of_all_threads();
    gemm_into(out, x, x.transpose(1, 2));
    gemm_into(out, x, x);
    return test::allocations_of_all_threads() - before;
  };
  for (const std::int64_t side : {4, 33, 128})
    CHECK(allocations_of(0.0F, side) + allocations_of(half(), side) == 0);
  const std::int64_t before = test::allocations_of_all_threads();
  zeros<float>({1});
  CHECK(test::allocations_of_all_threads() > before);
}

TEST_CASE("a freed tensor's memory serves the next of its size, and no live one's does", "[host]") {
  std::vector<Tensor<float>> live;
  for (std::int64_t i = 0; i < 40; ++i) {
    const Shape shape{i < 30 ? 20000 + i : 8000000};
    const void* const freed = full<float>(shape, -1).data();
    const std::vector<char> rival(detail::to_size(4 * shape[0]));
    live.push_back(full<float>(shape, static_cast<float>(i)));
    CHECK(live.back().data() == freed);
    if (i % 4 != 0) live.pop_back();
  }
  for (std::size_t i = 0; i < live.size(); ++i) CHECK(live[i].to_vector()[7] == float(4 * i));
}

#if defined(_OPENMP)
TEST_CASE("calls from inside OpenMP are right", "[host]") {
  const auto x = full<float>({256, 256}, 1, test::cpu());
  int right = 0;
#pragma omp parallel for num_threads(4) reduction(+ : right)
  for (int i = 0; i < 16; ++i) right += l2norm(gemm(x, x)).item() == 65536 ? 1 : 0;
  CHECK(right == 16);
}
#endif

TEST_CASE("calls at exit are safe", "[.][exit]") {
  static const auto x = full<float>({300, 300}, 1);
  // It runs after this thread's scratch memory is gone, and turns the exit status into a failure.
  REQUIRE(std::atexit([] {
            if (gemm(x, x.transpose(0, 1))(299, 299) != 300 || rotary_embedding(x)(0, 0) != 1)
              std::_Exit(1);
          }) == 0);
  CHECK(rotary_embedding(gemm(x, x))(0, 0) == 300);
}

TEST_CASE("many threads may call at once, and get the same bits", "[host]") {
  const auto x = uniform<float>({300, 300}, -1, 1, 1, test::cpu());
  const float want = l2norm(gemm(x, x)).item();
  std::atomic<int> right = 0;
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 5; ++i) right += l2norm(gemm(x, x)).item() == want ? 1 : 0;
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(right == 40);
}

#if defined(__unix__)
TEST_CASE("a forked child can use and destroy its parent's pool", "[fork]") {
  auto x = full<float>({1 << 20}, 1, Cpu{{.threads = 3}});
  REQUIRE(l2norm(x).item() == 1024);
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    const bool is_right = l2norm(x).item() == 1024;
    x = {};
    _exit(is_right ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}
#endif

#if defined(__linux__)
TEST_CASE("where the kernel refuses AMX, the next path takes over", "[.][no-amx]") {
  // Linux refuses while any thread's signal stack is too small for the tile registers.
  static char small_stack[8192];
  const stack_t stack{small_stack, 0, sizeof small_stack};
  REQUIRE(sigaltstack(&stack, nullptr) == 0);
  const auto x = full<bfloat16>({64, 64}, 1);
  CHECK(gemm(x, x)(63, 63) == 64);
  CHECK(Cpu().name().find("amx") == std::string::npos);
}
#endif

TEST_CASE("the thread count follows the tightest CPU quota", "[host]") {
  const test::ScratchFolder mount;
  const auto quota = [&](const std::string& groups) {
    return detail::cpu::cpu_quota(mount.write("groups", groups).string(), mount.path().string());
  };
  for (const char* folder : {"pod/job", "cpu/old"})
    std::filesystem::create_directories(mount / folder);
  mount.write("pod/cpu.max", "250000 100000\n");
  mount.write("pod/job/cpu.max", "max 100000\n");
  mount.write("cpu/old/cpu.cfs_quota_us", "50000\n");
  mount.write("cpu/old/cpu.cfs_period_us", "100000\n");
  CHECK(quota("0::/pod/job\n") == 3);
  CHECK(quota("5:memory:/pod\n4:cpu,cpuacct:/old\n") == 1);
  CHECK(quota("0::/\n") == detail::max_index);
  CHECK_REFUSED(Cpu({.threads = -1}), "threads is -1");
}
