#include <atomic>
#include <quoin/cpu/runtime/context.hpp>
#include <random>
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

namespace {

/// A view of `table`, whose axes lie in any order, and may skip, repeat, go backwards or have gaps.
template <class T>
Tensor<T> any_view(const Tensor<T>& table, const Shape& shape, std::mt19937& random,
                   bool may_repeat) {
  detail::Layout layout{shape, shape, 0};
  std::vector<int> order;
  for (int axis = 0; axis < shape.rank(); ++axis) order.insert(order.begin(), axis);
  for (std::size_t i = order.size(); i > 1 && random() % 2 == 0; --i)
    std::swap(order[random() % i], order[order.size() - i]);
  std::int64_t span = random() % 6 == 0 ? 2 : 1;
  for (const int axis : order) {
    const auto kind = random() % 10;
    layout.strides[axis] = kind == 0 && may_repeat ? 0 : kind == 1 ? -span : span;
    if (kind == 1) layout.offset += (shape[axis] - 1) * span;
    span = span * shape[axis] + (kind == 2);
  }
  return detail::Access::with_layout(table, layout);
}

/// In the order of the indices, without the library's own loops.
template <class T>
std::vector<double> elements_of(const Tensor<T>& x) {
  std::vector<std::int64_t> offsets{0};
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t extent = x.shape()[axis], stride = x.strides()[axis];
    std::vector<std::int64_t> longer(offsets.size() * detail::to_size(extent));
    std::int64_t* next = longer.data();
    for (const std::int64_t offset : offsets) {
      for (std::int64_t i = 0; i < extent; ++i) *next++ = offset + i * stride;
    }
    offsets.swap(longer);
  }
  std::vector<double> elements(offsets.size());
  double* next = elements.data();
  const T* const data = x.data();
  for (const std::int64_t offset : offsets) *next++ = static_cast<double>(data[offset]);
  return elements;
}

template <class T>
void check_any_layouts(unsigned seed) {
  const Cpu& cpu = test::cpu();
  const auto table = testing::small_integers<T>({160'000}, 1, cpu);
  const auto truths = uniform<float>({160'000}, 0, 1, 2, cpu) < 0.5;
  const auto room = zeros<T>({160'000}, cpu);
  const auto wide_room = zeros<double>({160'000}, cpu);
  std::mt19937 random(seed);
  for (const Shape& shape :
       {Shape{261, 270}, Shape{3001, 2, 3}, Shape{2, 5, 1200}, Shape{33, 9, 41},
        Shape{3, 130, 2, 12}, Shape{5, 1100}, Shape{700, 11}, Shape{6, 40, 17}}) {
    const auto x = any_view(table, shape, random, true), y = any_view(table, shape, random, true);
    const auto mask = any_view(truths, shape, random, true);
    const auto out = any_view(room, shape, random, false);
    const auto wide_out = any_view(wide_room, shape, random, false);
    const auto axis = static_cast<std::int64_t>(random() % detail::to_size(shape.rank()));
    CAPTURE(seed, shape, x.strides(), y.strides(), mask.strides(), out.strides(), axis);
    const std::vector<double> a = elements_of(x), b = elements_of(y), chosen = elements_of(mask);
    const auto mismatches = [](const auto& got, const auto& wanted) {
      std::size_t i = 0, count = 0;
      for (const double value : elements_of(got)) count += value != wanted(i++);
      return count;
    };
    out.copy_from(x);
    CHECK(mismatches(out, [&](std::size_t i) { return a[i]; }) == 0);
    wide_out.copy_from(y.template as<double>());
    CHECK(mismatches(wide_out, [&](std::size_t i) { return b[i]; }) == 0);
    subtract_into(out, x, y);
    CHECK(mismatches(out, [&](std::size_t i) { return a[i] - b[i]; }) == 0);
    where_into(out, mask, x, y);
    CHECK(mismatches(out, [&](std::size_t i) { return chosen[i] != 0 ? a[i] : b[i]; }) == 0);
    const auto rows = detail::to_size(shape[-2]), columns = detail::to_size(shape[-1]);
    triu_into(out, x, 2);
    CHECK(mismatches(out, [&](std::size_t i) {
            return i % columns >= i / columns % rows + 2 ? a[i] : 0;
          }) == 0);

    const auto length = detail::to_size(shape[axis]);
    std::size_t step = 1;
    for (std::int64_t later = axis + 1; later < shape.rank(); ++later)
      step *= detail::to_size(shape[later]);
    std::vector<double> sums = a, least = a;
    for (std::size_t i = 0; i < a.size(); ++i) {
      if (i / step % length == 0) continue;
      sums[i] += sums[i - step];
      least[i] = std::min(least[i], least[i - step]);
    }
    const auto last = [&](std::size_t i) {
      return (i / step * length + length - 1) * step + i % step;
    };
    const auto rounded = [](double value) { return static_cast<double>(static_cast<T>(value)); };
    cumsum_into(out, x, {.axis = axis});
    CHECK(mismatches(out, [&](std::size_t i) { return rounded(sums[i]); }) == 0);
    CHECK(mismatches(sum(x, {.axes = {axis}}),
                     [&](std::size_t i) { return rounded(sums[last(i)]); }) == 0);
    CHECK(mismatches(amin(x, {.axes = {axis}}), [&](std::size_t i) { return least[last(i)]; }) ==
          0);
    const auto backwards = arange<std::int64_t>(-1, static_cast<double>(-1 - shape[axis]), -1, cpu);
    gather_into(out, x, backwards, {.axis = axis});
    CHECK(mismatches(out, [&](std::size_t i) {
            return a[i + (length - 1 - 2 * (i / step % length)) * step];
          }) == 0);
  }
}

}  // namespace

TEST_CASE("elements may lie in any way", "[cpu][array]") {
  check_any_layouts<float>(1);
  check_any_layouts<half>(2);
  check_any_layouts<double>(3);
}

TEST_CASE("a bad index is found among many", "[host]") {
  for (const std::int64_t bad :
       {std::int64_t{5}, std::int64_t{-6}, detail::max_index, -detail::max_index - 1}) {
    const auto indices = full<std::int64_t>({200}, -5);
    indices.data()[77] = bad;
    CHECK_REFUSED(gather(zeros<float>({5}), indices), "index " + std::to_string(bad));
  }
}

TEST_CASE("scattered doubles are summed with compensation", "[cpu][sort]") {
  const auto out = full<double>({2}, 0x1p53, test::cpu());
  scatter_into(out, zeros<std::int64_t>({5000}, test::cpu()), full<double>({}, 1, test::cpu()),
               {.add = true});
  CHECK(out.to_vector() == std::vector<double>{0x1p53 + 5000, 0x1p53});
}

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
