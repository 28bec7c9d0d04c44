// A backend that only plans, for a device that need not be here.
#pragma once

#include <quoin/cpu/backend.hpp>
#include <quoin/opencl/attention/plan.hpp>
#include <quoin/opencl/linear/plan.hpp>
#include <quoin/opencl/ops/concat.hpp>
#include <quoin/opencl/ops/formula.hpp>
#include <quoin/opencl/ops/norm.hpp>
#include <quoin/opencl/ops/rows.hpp>
#include <quoin/opencl/ops/sort.hpp>
#include <quoin/opencl/ops/window.hpp>

namespace test {

/// Its tensors have no values.
struct OnPaper {
  const quoin::detail::opencl::DeviceFacts* facts = nullptr;
  std::vector<quoin::detail::opencl::Plan>* plans = nullptr;

  std::string name() const { return facts->name; }
  void synchronize() const {}
};

}  // namespace test

namespace quoin::detail {

template <>
struct Memory<test::OnPaper> : Memory<Cpu> {
  static test::OnPaper unopened() { return {}; }
  static DeviceMemory* device(const test::OnPaper& /*backend*/) { return nullptr; }
  static std::shared_ptr<void> allocate(const test::OnPaper& /*backend*/, Index bytes) {
    return Memory<Cpu>::allocate({}, bytes);
  }
  static const void* context(const test::OnPaper& backend) { return backend.plans; }
  static std::shared_ptr<void> borrow(const char* operation, const char* /*name*/,
                                      const test::OnPaper& /*backend*/, const void* /*data*/,
                                      Layout& /*layout*/, ElementType /*type*/, bool /*writes*/) {
    refuse(operation, "there is no memory on paper");
  }
  static void fill(const test::OnPaper& /*backend*/, const View& /*to*/, const void* /*value*/) {}
};

template <class Problem>
void submit(const test::OnPaper& backend, const Problem& problem, AnyTypes /*types*/,
            const Call& /*call*/) {
  opencl::GemmSelector selector;
  if constexpr (requires { opencl::plan_of(problem, *backend.facts, selector); }) {
    backend.plans->push_back(opencl::plan_of(problem, *backend.facts, selector));
  } else {
    backend.plans->push_back(opencl::plan_of(problem, *backend.facts));
  }
}

template <class Problem>
requires requires(const Problem& problem) { opencl::suits_device(problem); }
bool try_submit(const test::OnPaper& backend, const Problem& problem, AnyTypes types,
                const Call& call) {
  if (opencl::suits_device(problem)) submit(backend, problem, types, call);
  return opencl::suits_device(problem);
}

}  // namespace quoin::detail
