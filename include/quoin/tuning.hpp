// tune_gemm: measures the ways to do a product on an OpenCL device, and stores the fastest.
#pragma once

#include "quoin/core/hide_macros.inl"

#include <algorithm>
#include <chrono>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "quoin/opencl.hpp"
#include "quoin/opencl/gemm/plan.hpp"
#include "quoin/opencl/runtime/context.hpp"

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
inline double seconds_per_launch(const OpenCL& backend, FunctionRef<void()> launch) {
  const auto time = [&](int repeats) {
    backend.synchronize();
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < repeats; ++i) launch();
    backend.synchronize();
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
  const auto least =
      static_cast<std::int8_t>(least_exact_operand(context_of(like.backend()).facts()));
  const auto values =
      uniform<std::int8_t>({length}, least, 2, seed).template as<Plain<T>>().to(like.backend());
  return Access::with_layout(values.broadcast_to({ceil_div(count, length), length}).contiguous(),
                             layout);
}

struct Fastest {
  TuningTrial trial;
  std::string key;
  TunedChoice choice;
};

/// Takes operands as whole_numbers_like() gives them.
template <class T>
Fastest run_trials(const Tensor<T, OpenCL>& a, const Tensor<T, OpenCL>& b,
                   const TuningOptions& options) {
  constexpr const char* operation = "tune_gemm";
  const OpenCL& backend = a.backend();
  Context& context = context_of(backend);
  const DeviceFacts& facts = context.facts();
  const auto out = allocate<T>(
      operation, product_shape(operation, view_of(a).layout, view_of(b).layout), backend);
  GemmProblem problem = gemm_problem(operation, view_of(out), view_of(a), view_of(b), nullptr,
                                     {.precision = options.precision});
  const auto lock = context.lock();
  auto& selector = context.state<GemmSelector>();
  facts.uses_double(operation, element_type_of<T>());
  GemmCase each;  // its products are all alike
  for_each_oriented(problem, facts, [&](const Product& product) { each = product.as_case(); });
  std::vector<GemmChoice> choices = selector.choices(each, facts);

  PreparedGemm prepared;
  const auto multiply = [&] { submit_call(operation, backend, problem, Types<T>{}, view_of(out)); };
  const auto runs = [&](const GemmChoice& choice) {
    const T never_right(0.5);
    Memory<OpenCL>::fill(backend, view_of(out), &never_right);
    prepared = prepare(backend, problem, Types<T>{}, choice.name(), choice.splits);
    problem.prepared = prepared.state.get();
    multiply();
    return prepared.kernel == choice.name();
  };
  // Results are compared with the plainest kernel's, on the device: as [1, -1] times the two of
  // them.
  const auto plainest =
      std::find_if(choices.rbegin(), choices.rend(), [](const GemmChoice& choice) {
        return choice.kernel == &tiled::kernel && choice.splits == 1;
      });
  if (plainest == choices.rend() || !runs(*plainest))
    throw DeviceError(Activity{operation, facts.name}.says("no kernel can run"));
  const auto expected = out.clone().reshape({1, -1});
  const auto is_right = [&] {
    return static_cast<double>(l2norm(gemm(tensor<T>({2}, {1, -1}, backend),
                                           concat({out.reshape({1, -1}), expected}, 0)))
                                   .item()) == 0;
  };

  const int count = static_cast<int>(std::min<Index>(std::ssize(choices), options.max_trials));
  TuningTrial best{"", infinite<double>()};
  TunedChoice winner;
  for (int i = 0; i < count; ++i) {
    const GemmChoice& choice = choices[to_size(i)];
    const TuningTrial trial{
        message(choice.name(), " ", choice.splits),
        runs(choice) && is_right() ? seconds_per_launch(backend, multiply) : infinite<double>(),
        i + 1, count};
    if (options.on_trial) options.on_trial(trial);
    if (trial.seconds < 0.99 * best.seconds) {  // a smaller gain is noise
      best = trial;
      winner = {choice.name(), choice.splits};
    }
  }
  if (best.count == 0)
    throw DeviceError(Activity{operation, facts.name}.says("no kernel gave the right result"));
  return {best, tuning_key(facts.name, each), winner};
}

template <class A, class B>
Fastest find_fastest(const Tensor<A, OpenCL>& a, const Tensor<B, OpenCL>& b,
                     const TuningOptions& options) {
  return run_trials(whole_numbers_like(a, 1), whole_numbers_like(b, 2), options);
}

inline TuningTrial adopt(Context& context, const Fastest& fastest) {
  const auto lock = context.lock();
  store_tuning(context.settings().tuning_file, fastest.key, fastest.choice);
  context.state<GemmSelector>().adopt(fastest.key, fastest.choice);
  return fastest.trial;
}

}  // namespace detail::opencl

/// Tunes products whose operands have the type, shapes and strides of `a` and `b`, and returns the
/// winning trial. This context uses the winner at once, and later ones read it from the tuning
/// file.
template <class A, class B>
TuningTrial tune_gemm(const Tensor<A, OpenCL>& a, const Tensor<B, OpenCL>& b,
                      const TuningOptions& options = {}) {
  const detail::Eagerly eagerly;
  using namespace detail;
  if constexpr (real_elements<A>() && one_element_type<A, B>()) {
    if (a.size() == 0 || b.size() == 0)
      refuse("tune_gemm", a.shape(), " times ", b.shape(), " has no work to tune");
    if (options.max_trials < 1)
      refuse("tune_gemm", "max_trials is ", options.max_trials, ", but must be positive");
    return opencl::adopt(opencl::context_of(a.backend()), opencl::find_fastest(a, b, options));
  } else {
    return {};
  }
}

}  // namespace quoin

#include "quoin/core/restore_macros.inl"
