// tune_gemm: measures the ways to do a product on an OpenCL device, and stores the fastest.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "quoin/opencl.hpp"

namespace quoin {

struct TuningTrial {
  std::string kernel;
  double seconds = 0;  ///< For one product; infinite if the kernel failed to run or to be right.
  int number = 0;      ///< From 1 to `count`. The first is the kernel in use before tuning.
  int count = 0;
};

struct TuningOptions {
  Precision precision = Precision::full;
  int max_trials = 24;
  std::function<void(const TuningTrial&)> on_trial = {};
};

namespace detail::opencl {

/// The least of a few rounds, each long enough to dwarf the wait at its end.
template <class Launch>
double seconds_per_launch(Context& context, const Launch& launch) {
  const auto time = [&](int repeats) {
    context.finish();
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < repeats; ++i) launch();
    context.finish();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() /
           repeats;
  };
  const int repeats = static_cast<int>(std::clamp(2e-3 / time(1), 1.0, 200.0));
  return std::min({time(repeats), time(repeats), time(repeats)});
}

/// Values of -1, 0 and 1 in a tensor laid out as `like` is, whose own values stay untouched. Every
/// kernel multiplies them exactly, so a right result has one set of bits.
template <class T>
Tensor<Plain<T>, OpenCL> whole_numbers_like(const Tensor<T, OpenCL>& like, std::uint64_t seed) {
  constexpr Index period = 1048573;  // a prime, so that no two rows are alike
  Layout layout = view_of(like).layout;
  layout.offset %= 256;
  const View view = view_of(like).with(layout);
  const Index count = byte_span(view).end / Index{sizeof(T)};
  const Index length = std::min(count, period);
  const auto values =
      uniform<std::int8_t>({length}, -1, 2, seed).template as<Plain<T>>().to(like.backend());
  return Access::with_layout(values.broadcast_to({ceil_div(count, length), length}).contiguous(),
                             layout);
}

template <class T>
class Tuner {
 public:
  Tuner(const Tensor<T, OpenCL>& a, const Tensor<T, OpenCL>& b, const TuningOptions& options)
      : options_(options),
        context_(context_of(a.backend())),
        a_(a),
        b_(b),
        out_(allocate<T>("tune_gemm",
                         product_shape("tune_gemm", view_of(a).layout, view_of(b).layout),
                         a.backend())),
        expected_(empty<T>(out_.shape(), a.backend())) {}

  TuningTrial run() {
    const GemmProblem problem = gemm_problem("tune_gemm", view_of(out_), view_of(a_), view_of(b_),
                                             nullptr, {.precision = options_.precision});
    TuningTrial best;
    visit_products(context_, problem, [&](GemmSelector& selector, const Product& product) {
      if (best.count == 0) best = tune(selector, product);  // the other launches are alike
    });
    return best;
  }

 private:
  TuningTrial tune(GemmSelector& selector, const Product& product) {
    const GemmCase problem = product.as_case();
    std::vector<Candidate> ways = selector.candidates(problem);
    // Results are compared with the plainest kernel's.
    const auto plainest = std::find_if(ways.rbegin(), ways.rend(), [](const Candidate& way) {
      return way.choice.config.kernel == GemmKernel::tiled && way.choice.splits == 1;
    });
    if (plainest == ways.rend())
      throw DeviceError(Activity{"tune_gemm", context_.facts().name}.says("no kernel can run"));
    run_afresh(product, *plainest);
    expected_.copy_from(out_);
    ways.resize(std::min(ways.size(), to_size(options_.max_trials)));

    TuningTrial best{"", infinite<double>()};
    TunedChoice winner;
    for (std::size_t i = 0; i < ways.size(); ++i) {
      const GemmChoice& choice = ways[i].choice;
      const TuningTrial trial{message(choice.config.name(), " ", choice.splits),
                              measure(product, ways[i]), static_cast<int>(i + 1),
                              static_cast<int>(ways.size())};
      if (options_.on_trial) options_.on_trial(trial);
      if (trial.seconds < 0.99 * best.seconds) {  // a smaller gain is noise
        best = trial;
        winner = {choice.config.name(), choice.splits};
      }
    }
    if (best.count == 0)
      throw DeviceError(
          Activity{"tune_gemm", context_.facts().name}.says("no kernel gave the right result"));
    store_tuning(context_.settings().tuning_file, tuning_key(context_.facts().name, problem),
                 winner);
    selector.adopt(problem, winner);
    return best;
  }

  void run_afresh(const Product& product, const Candidate& way) {
    Memory<OpenCL>::fill(out_.backend(), view_of(out_).origin(), T(0.5),
                         out_.size());  // never a right result
    launch_product(context_, product, product.as_case(), way);
  }

  /// Compares on the device: [1, -1] times the two results, one above the other.
  bool is_as_expected() const {
    const auto both = concat({out_.reshape({1, -1}), expected_.reshape({1, -1})}, 0);
    return static_cast<double>(
               l2norm(gemm(tensor<T>({2}, {1, -1}, out_.backend()), both)).item()) == 0;
  }

  double measure(const Product& product, const Candidate& way) {
    try {
      run_afresh(product, way);
    } catch (const UnusableKernel&) {
      return infinite<double>();
    }
    if (!is_as_expected()) return infinite<double>();
    const GemmCase problem = product.as_case();
    return seconds_per_launch(context_, [&] { launch_product(context_, product, problem, way); });
  }

  const TuningOptions& options_;
  Context& context_;
  Tensor<T, OpenCL> a_;
  Tensor<T, OpenCL> b_;
  Tensor<T, OpenCL> out_;
  Tensor<T, OpenCL> expected_;
};

}  // namespace detail::opencl

/// Tunes products whose operands have the type, shapes and strides of `a` and `b`, and returns the
/// winning trial. This context uses the winner at once, and later ones read it from the tuning
/// file.
template <class A, class B>
TuningTrial tune_gemm(const Tensor<A, OpenCL>& a, const Tensor<B, OpenCL>& b,
                      const TuningOptions& options = {}) {
  using namespace detail;
  if constexpr (real_elements<A>() && one_element_type<A, B>()) {
    if (a.size() == 0 || b.size() == 0)
      refuse("tune_gemm", a.shape(), " times ", b.shape(), " has no work to tune");
    if (options.max_trials < 1)
      refuse("tune_gemm", "max_trials is ", options.max_trials, ", but must be positive");
    return opencl::Tuner<Plain<A>>(opencl::whole_numbers_like(a, 1),
                                   opencl::whole_numbers_like(b, 2), options)
        .run();
  } else {
    return {};
  }
}

}  // namespace quoin
