// Times the main operations, beside CLBlast if it was found, and each setting of GEMM.
#include <cmath>
#include <quoin/tuning.hpp>
#if defined(QUOIN_REPORT_CLBLAST)
#include <clblast_c.h>  // after quoin, which chooses the version of the OpenCL headers
#endif

#include "report.hpp"

namespace report {
namespace {

using namespace quoin;
using detail::Index;
using Clock = std::chrono::steady_clock;

/// Ends the measurements. It is no failure, and so no std::exception.
struct TimeIsUp {};

class Speeds {
 public:
  Speeds(Report& report, const OpenCL& gpu, int seconds)
      : report_(report), gpu_(gpu), deadline_(Clock::now() + std::chrono::seconds(seconds)) {}

  void add_all() {
    report_.attempt("sizing", [&] { find_side(); });
    add_products<float>("float");
    add_products<half>("half");
    add_products<bfloat16>("bfloat16");
    if (gpu_.has_fp64()) add_products<double>("double");
    report_.attempt("other operations", [&] { add_others(); });
    report_.add("\nTuning rows: multiply-adds a nanosecond on each compute unit");
    add_rates<float>("-f32-");
    if (!usable_kernels(facts()).back()->is_portable()) add_rates<half>("-f16-");
    if (gpu_.has_fp64()) add_rates<double>("-f64-");
  }

 private:
  const detail::opencl::DeviceFacts& facts() const {
    return detail::opencl::context_of(gpu_).facts();
  }

  void check_time() const {
    if (Clock::now() >= deadline_) throw TimeIsUp();  // NOLINT(hicpp-exception-baseclass)
  }

  double seconds_of(FunctionRef<void()> call) const {
    check_time();
    call();  // which builds its kernels
    return detail::opencl::seconds_per_launch(gpu_, call);
  }

  /// Units a second, in thousands of millions.
  std::string speed_of(Index units, FunctionRef<void()> call) const {
    return message(std::round(static_cast<double>(units) / seconds_of(call) / 1e7) / 100);
  }

  /// The same sizes would take a phone minutes, and not fill a large card.
  void find_side() {
    for (; side_ < 4096; side_ *= 2) {
      const auto a = zeros<float>({side_, side_}, gpu_);
      if (seconds_of([&] { gemm(a, a); }) > 0.01) break;
    }
  }

  template <class T>
  std::string beside_clblast([[maybe_unused]] const Tensor<T, OpenCL>& a,
                             [[maybe_unused]] const Tensor<T, OpenCL>& b,
                             [[maybe_unused]] const Tensor<T, OpenCL>& out) const {
#if defined(QUOIN_REPORT_CLBLAST)
    if constexpr (!std::is_same_v<T, bfloat16>) {
      const auto [multiply, one] = std::get<sizeof(T) / 4>(
          std::tuple(std::pair(&CLBlastHgemm, std::bit_cast<cl_half>(half(1))),
                     std::pair(&CLBlastSgemm, 1.0F), std::pair(&CLBlastDgemm, 1.0)));
      const auto m = static_cast<std::size_t>(a.shape()[0]);
      const auto side = static_cast<std::size_t>(side_);
      cl_command_queue queue = gpu_.queue();
      const auto call = [&, multiply = multiply, one = one] {
        return multiply(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeYes, m, side,
                        side, one, buffer_of(a), 0, side, buffer_of(b), 0, side, 0, buffer_of(out),
                        0, side, &queue, nullptr);
      };
      if (const CLBlastStatusCode status = call(); status != CLBlastSuccess)
        return message("; CLBlast refuses, with status ", static_cast<int>(status));
      return "; CLBlast " + speed_of(2 * a.size() * side_, [&] { call(); });
    }
#endif
    return "";
  }

  template <class T>
  void add_products(const char* type) {
    for (const Index rows : {side_, Index{1}}) {
      const std::string name = message("gemm, ", type, ", ", rows, "x", side_, "x", side_);
      report_.attempt(name, [&] {
        const auto a = uniform<T>({rows, side_}, -1, 1, 1, gpu_);
        const auto b = uniform<T>({side_, side_}, -1, 1, 2, gpu_);
        const auto out = zeros<T>({rows, side_}, gpu_);
        const std::string own =
            speed_of(2 * a.size() * side_, [&] { gemm_into(out, a, b.transpose(0, 1)); });
        report_.add(message(name, ": ", own, " GFLOP/s", beside_clblast(a, b, out)));
      });
    }
  }

  void add_others() {
    const auto x = uniform<float>({4 * side_, side_}, -1, 1, 1, gpu_);
    const auto add_pass = [&](const char* name, Index bytes, FunctionRef<void()> call) {
      report_.add(
          message(name, ", float, ", x.shape(), ": ", speed_of(bytes * x.size(), call), " GB/s"));
    };
    add_pass("copy", 8, [&] { static_cast<void>(x.clone()); });
    add_pass("softmax", 8, [&] { softmax(x); });
    add_pass("sum", 4, [&] { sum(x, {.axes = {1}}); });
    const auto heads = uniform<half>({1, side_ / 128, side_, 128}, -1, 1, 1, gpu_);
    report_.add(message("attention, half, ", heads.shape(), ": ",
                        speed_of(4 * heads.size() * side_,
                                 [&] { attention(heads, heads, heads, {.causal = false}); }),
                        " GFLOP/s"));
  }

  /// Each is a row of opencl/gemm/measured.inl. A setting that gives a wrong product has none.
  template <class T>
  void add_rates(const char* arithmetic) {
    const auto add_rate = [&](const TuningTrial& trial) {
      const std::string setting = trial.kernel.substr(0, trial.kernel.find(' '));
      const double each =
          std::pow(static_cast<double>(side_), 3) / static_cast<double>(facts().compute_units);
      if (!std::isfinite(trial.seconds) && !facts().unusable.contains(setting)) {
        report_.add_failure(trial.kernel, "it did not give the right product");
      } else if (std::isfinite(trial.seconds) && trial.kernel.ends_with(" 1") &&
                 setting.find(arithmetic) != std::string::npos) {
        report_.add(message("{", std::quoted(facts().name), ", ", std::quoted(setting), ", ",
                            each / trial.seconds / 1e9, "},"));
      }
      if (trial.number < trial.count) check_time();
    };
    check_time();
    report_.attempt("tuning", [&] {
      const auto a = empty<T>({side_, side_}, gpu_);
      detail::opencl::find_fastest(a, a, {.max_trials = 40, .on_trial = add_rate});
    });
  }

  Report& report_;
  OpenCL gpu_;
  Clock::time_point deadline_;
  Index side_ = 256;
};

}  // namespace

void add_speeds(Report& report, const OpenCL& gpu, int seconds) {
#if !defined(QUOIN_REPORT_CLBLAST)
  report.add("CLBlast was not found when this was built.");
#endif
  try {
    Speeds(report, gpu, seconds).add_all();
  } catch (const TimeIsUp&) {
    report.add(message("The ", seconds, " seconds ran out here."));
  }
}

}  // namespace report
