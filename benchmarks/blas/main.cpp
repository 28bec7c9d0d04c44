// blas_benchmark [PATTERN [ROUNDS]]: holds the contests whose names match a regular expression.
#include <cmath>
#include <cstring>
#include <quoin/blas.hpp>
#include <quoin/opencl.hpp>
#include <random>

#include "../plain_passes.hpp"
#include "library.hpp"

namespace bench {
namespace {

using namespace quoin;

struct Entry {
  Routine routine;
  const char* name;
  double work;  ///< Elements moved for each of n, or of n^2; or operations for each of n^3.
  bool has_transpose = false;
};

// clang-format off
constexpr Entry entries[] = {
    {Routine::copy, "copy", 2}, {Routine::scal, "scal", 2}, {Routine::axpy, "axpy", 3}, {Routine::swap, "swap", 4},
    {Routine::dot, "dot", 2}, {Routine::nrm2, "nrm2", 1}, {Routine::asum, "asum", 1}, {Routine::iamax, "iamax", 1},
    {Routine::gemv, "gemv", 1, true}, {Routine::symv, "symv", 0.5}, {Routine::trmv, "trmv", 0.5}, {Routine::trsv, "trsv", 0.5},
    {Routine::ger, "ger", 2}, {Routine::syr, "syr", 1}, {Routine::syr2, "syr2", 1},
    {Routine::gemm, "gemm", 2}, {Routine::symm, "symm", 2}, {Routine::syrk, "syrk", 1}, {Routine::syr2k, "syr2k", 2},
    {Routine::trmm, "trmm", 1}, {Routine::trsm, "trsm", 1},
};
// clang-format on

int level_of(Routine routine) {
  return routine >= Routine::gemm ? 3 : routine >= Routine::gemv ? 2 : 1;
}

template <class Backend>
class TensorBuffers final : public Buffers {
 public:
  explicit TensorBuffers(std::size_t bytes)
      : all_{empty<char>({bytes}, Backend()), empty<char>({bytes}, Backend()),
             empty<char>({bytes}, Backend())} {}

  void* handle(Which which) const override { return detail::view_of(all_[which]).memory; }
  void write(Which which, std::size_t offset, const void* host, std::size_t bytes) override {
    part(which, offset, bytes).copy_from(borrow(static_cast<const char*>(host), {bytes}));
  }
  void read_result(void* host, std::size_t bytes) override {
    borrow(static_cast<char*>(host), {bytes}).copy_from(part(c, 0, bytes));
  }
  void wait() override { Backend().synchronize(); }

 private:
  Tensor<char, Backend> part(Which which, std::size_t offset, std::size_t bytes) const {
    return all_[which].slice(0, static_cast<int64_t>(offset), static_cast<int64_t>(offset + bytes));
  }

  Tensor<char, Backend> all_[3];
};

template <class T>
T* typed(const Cpu& /*backend*/, void* memory) {
  return static_cast<T*>(memory);
}

template <class T>
blas::Buffer<T> typed(const OpenCL& /*backend*/, void* memory) {
  return {static_cast<cl_mem>(memory)};
}

template <class T, class Backend>
void run_as(const Job& job, void* of_a, void* of_b, void* of_c) {
  using namespace blas;
  const Backend on;
  const auto a = typed<T>(on, of_a), b = typed<T>(on, of_b), c = typed<T>(on, of_c);
  const int n = job.n;
  const Op op = job.transposes ? Op::transpose : Op::none;
  constexpr Order order = Order::column_major;
  constexpr Uplo lower = Uplo::lower;
  // clang-format off
  switch (job.routine) {
    case Routine::copy: return copy(on, n, b, 1, c, 1);
    case Routine::scal: return scal(on, n, -1, c, 1);
    case Routine::axpy: return axpy(on, n, update_alpha, b, 1, c, 1);
    case Routine::swap: return swap(on, n, a, 1, c, 1);
    case Routine::dot: return dot(on, n, a, 1, b, 1, c);
    case Routine::nrm2: return nrm2(on, n, b, 1, c);
    case Routine::asum: return asum(on, n, b, 1, c);
    case Routine::iamax: return iamax(on, n, b, 1, typed<std::uint32_t>(on, of_c));
    case Routine::gemv: return gemv(on, order, op, n, n, 1, a, n, b, 1, 0, c, 1);
    case Routine::symv: return symv(on, order, lower, n, 1, a, n, b, 1, 0, c, 1);
    case Routine::trmv: return trmv(on, order, lower, op, Diag::non_unit, n, a, n, c, 1);
    case Routine::trsv: return trsv(on, order, lower, op, Diag::non_unit, n, a, n, c, 1);
    case Routine::ger: return ger(on, order, n, n, update_alpha, b, 1, b, 1, c, n);
    case Routine::syr: return syr(on, order, lower, n, update_alpha, b, 1, c, n);
    case Routine::syr2: return syr2(on, order, lower, n, update_alpha, b, 1, b, 1, c, n);
    case Routine::gemm: return gemm(on, order, op, Op::none, n, n, n, 1, a, n, b, n, 0, c, n);
    case Routine::symm: return symm(on, order, Side::left, lower, n, n, 1, a, n, b, n, 0, c, n);
    case Routine::syrk: return syrk(on, order, lower, op, n, n, 1, b, n, 0, c, n);
    case Routine::syr2k: return syr2k(on, order, lower, op, n, n, 1, a, n, b, n, 0, c, n);
    case Routine::trmm: return trmm(on, order, Side::left, lower, op, Diag::non_unit, n, n, 1, a, n, c, n);
    case Routine::trsm: return trsm(on, order, Side::left, lower, op, Diag::non_unit, n, n, 1, a, n, c, n);
  }
  // clang-format on
}

template <class Backend>
Library quoin_on() {
  return {"quoin",
          [](std::size_t bytes) -> std::unique_ptr<Buffers> {
            return std::make_unique<TensorBuffers<Backend>>(bytes);
          },
          [](const Job& job, void* a, void* b, void* c) {
            (job.is_double ? run_as<double, Backend> : run_as<float, Backend>)(job, a, b, c);
          }};
}

/// The operands of one type and size, in the memory of each library. Each is one pattern, repeated.
template <class T>
class Arena {
 public:
  Arena(bool on_gpu, int side, bool is_level_1)
      : on_gpu_(on_gpu),
        count_(detail::to_size(side) * detail::to_size(side)),
        libraries_(blas_peers(on_gpu)) {
    libraries_.insert(libraries_.begin(), on_gpu ? quoin_on<OpenCL>() : quoin_on<Cpu>());
    std::mt19937 random(1);
    const auto period = detail::to_size(side + 1);
    for (std::vector<T>& pattern : patterns_) {
      pattern.resize(std::min(count_, 256 * period));
      for (T& value : pattern)
        value = std::uniform_real_distribution<T>(is_level_1 ? 0 : -1, 1)(random);
    }
    // Near the identity, so that a triangle can be applied again and again.
    for (std::size_t i = 0; !is_level_1 && i < patterns_[0].size(); ++i)
      patterns_[0][i] = i % period == 0 ? 1 : patterns_[0][i] / 4096;
    patterns_[1][patterns_[1].size() / 3] = 2;  // for iamax
    for (const Library& library : libraries_) {
      buffers_.push_back(library.make_buffers != nullptr ? library.make_buffers(count_ * sizeof(T))
                                                         : buffers_[0]);
      for (const auto which : {Buffers::a, Buffers::b, Buffers::c}) {
        if (library.make_buffers != nullptr) fill(*buffers_.back(), which, count_);
      }
    }
  }

  /// A contestant's error is how far the start of its first result is from quoin's. One that is too
  /// far is left out, and then this returns false.
  bool hold_contest(const Plan& plan, Contest contest, const Job& job) {
    // A peer may add up a long vector in one running sum.
    contest.max_error = job.is_double ? 1e-10 : gives_number(job.routine) ? 0.1 : 1e-5;
    contest.rest = std::chrono::milliseconds(on_gpu_ ? 0 : 15);
    std::vector<T> ours;
    std::vector<Contestant> contestants;
    for (std::size_t i = 0; i < libraries_.size(); ++i) {
      const std::vector<T> result = first_result(i, job);
      if (i == 0) ours = result;
      const double error = distance(result, ours);
      if (!(error <= contest.max_error)) {
        std::cout << "# WRONG: in " << contest.name << ", " << libraries_[i].name
                  << " and quoin differ by " << error << '\n';
        continue;
      }
      contestants.push_back({libraries_[i].name, [=, this] { run(i, job); },
                             [=, this] { buffers_[i]->wait(); }, [=] { return error; }});
    }
    const bool all_agree = contestants.size() == libraries_.size();
    if (level_of(job.routine) < 3)
      contestants.push_back(copy_of(static_cast<int64_t>(contest.work * 1e9 / 2)));
    hold(plan, contest, contestants);
    return all_agree;
  }

 private:
  void run(std::size_t library, const Job& job) const {
    const Buffers& own = *buffers_[library];
    libraries_[library].run(job, own.handle(Buffers::a), own.handle(Buffers::b),
                            own.handle(Buffers::c));
  }

  std::vector<T> first_result(std::size_t library, const Job& job) const {
    const bool is_vector = job.routine >= Routine::gemv && job.routine <= Routine::trsv;
    std::vector<T> result(gives_number(job.routine)    ? 1
                          : is_vector                  ? detail::to_size(job.n)
                          : level_of(job.routine) == 3 ? count_
                                                       : patterns_[0].size());
    Buffers& own = *buffers_[library];
    fill(own, Buffers::c, result.size());
    if (job.routine == Routine::swap || job.routine == Routine::dot) fill(own, Buffers::a, count_);
    run(library, job);
    own.read_result(result.data(), result.size() * sizeof(T));
    if (job.routine == Routine::iamax) {
      std::uint32_t index = 0;
      std::memcpy(&index, result.data(), sizeof index);
      result[0] = patterns_[1][(index - libraries_[library].first_index) % patterns_[1].size()];
    }
    return result;
  }

  void fill(Buffers& buffers, Buffers::Which which, std::size_t count) const {
    const std::vector<T>& pattern = patterns_[which];
    for (std::size_t at = 0; at < count; at += pattern.size())
      buffers.write(which, at * sizeof(T), pattern.data(),
                    std::min(pattern.size(), count - at) * sizeof(T));
  }

  static double distance(const std::vector<T>& one, const std::vector<T>& other) {
    double apart = 0, size = 0;
    for (std::size_t i = 0; i < one.size(); ++i) {
      const double gap = one[i] - other[i], value = other[i];
      apart += gap * gap;
      size += value * value;
    }
    return std::sqrt(apart / size);
  }

  /// The memory's speed: the platform's own copy from b to c, of so many bytes in all.
  Contestant copy_of(int64_t bytes) const {
    const auto most = static_cast<int64_t>(count_ * sizeof(T));
    const int64_t turns = detail::ceil_div(bytes, most), each = bytes / turns;
    void *const from = buffers_[0]->handle(Buffers::b), *const to = buffers_[0]->handle(Buffers::c);
    if (!on_gpu_) {
      return plain_pass("copy", Cpu(), each, [=](int64_t first, std::size_t count) {
        for (int64_t turn = 0; turn < turns; ++turn)
          std::memcpy(static_cast<char*>(to) + first, static_cast<char*>(from) + first, count);
      });
    }
    return {"copy",
            [=] {
              for (int64_t turn = 0; turn < turns; ++turn) {
                detail::opencl::Activity{"copy", "the device"}.check(
                    "clEnqueueCopyBuffer",
                    clEnqueueCopyBuffer(OpenCL().queue(), static_cast<cl_mem>(from),
                                        static_cast<cl_mem>(to), 0, 0, detail::to_size(each), 0,
                                        nullptr, nullptr));
              }
            },
            [] { OpenCL().synchronize(); }};
  }

  bool on_gpu_;
  std::size_t count_;
  std::vector<Library> libraries_;
  std::vector<std::shared_ptr<Buffers>> buffers_;
  std::vector<T> patterns_[3];
};

template <class T>
bool hold_level(const Plan& plan, bool on_gpu, int level, int side) {
  bool all_agree = true;
  std::optional<Arena<T>> arena;
  const int n = level == 1 ? side * side : side;
  for (const Entry& entry : entries) {
    for (const bool transposes : {false, true}) {
      const std::string name = detail::message(
          on_gpu ? "gpu" : "cpu", "/blas", level, "/", entry.name, transposes ? "-t/" : "/",
          detail::name_of(detail::element_type_of<T>()), "/", n);
      if (level_of(entry.routine) != level || (transposes && !entry.has_transpose) ||
          !plan.includes(name))
        continue;
      if (!arena) arena.emplace(on_gpu, side, level == 1);
      const double work = entry.work * std::pow(n, level) * (level == 3 ? 1 : sizeof(T)) / 1e9;
      all_agree &= arena->hold_contest(plan, {name, level == 3 ? "GFLOP/s" : "GB/s", work, 0},
                                       {entry.routine, sizeof(T) == 8, n, transposes});
    }
  }
  return all_agree;
}

bool run(const Plan& plan) {
  bool all_agree = true;
  std::cout << "# cpu: " << Cpu().name() << '\n';
  const bool has_device = !opencl_devices().empty();
  if (has_device)
    std::cout << "# gpu: " << OpenCL().name()
              << (OpenCL().is_gpu() ? "\n" : ", which is NOT a GPU\n");
  std::cout << "contest\tcontestant\tspeed\tunit\tquoin's ratio\terror\n";
  for (const bool on_gpu : {true, false}) {
    if (on_gpu && !has_device) continue;
    const int large = on_gpu && OpenCL().is_gpu() ? 16384 : 8192;
    for (const auto& [level, side] : {std::pair{3, 1024}, {3, 4096}, {2, large}, {1, 8192}}) {
      all_agree &= hold_level<float>(plan, on_gpu, level, side);
      all_agree &= hold_level<double>(plan, on_gpu, level, side);
    }
  }
  return all_agree;
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) try {
  bench::Plan plan;
  if (count > 2) plan.rounds = std::atoi(arguments[2]);
  if (count > 3 || plan.rounds < 1 || (count > 1 && arguments[1][0] == '-')) {
    std::cerr
        << "usage: blas_benchmark [PATTERN [ROUNDS]], for example: blas_benchmark gpu/blas3\n";
    return 2;
  }
  if (count > 1) plan.wanted = arguments[1];
  return bench::run(plan) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "blas_benchmark: " << error.what() << '\n';
  return 1;
}
