#include "support/allocations.hpp"
#include "support/backends.hpp"
#include "support/reference.hpp"

#if defined(QUOIN_TEST_OPENCL)
#include "support/opencl_variant.hpp"
#endif

using namespace quoin;
using namespace test;
using testing::compare;

namespace {

/// A backend that has built nothing and has no memory to spare.
Cpu fresh(const Cpu& /*like*/) { return Cpu{{.threads = 3}}; }

/// A count that rises with each build or allocation.
int64_t outlay_of(const Cpu& /*backend*/) { return allocations_of_all_threads(); }

#if defined(QUOIN_TEST_OPENCL)
OpenCL fresh(const OpenCL& /*like*/) { return OpenCL{OpenCLOptions{}}; }

int64_t outlay_of(const OpenCL& backend) {
  detail::opencl::Context& context = detail::opencl::context_of(backend);
  return context.programs().builds() + context.pool().allocations();
}
#endif

template <class T, class Backend>
void check_plan(const Backend& like, int64_t m, int64_t n, int64_t k, bool packs) {
  const Backend backend = fresh(like);
  const auto a = uniform<T>({m, k}, -1, 1, 1, backend);
  const auto b = uniform<T>({k, n}, -1, 1, 2, backend);
  const auto check = [&](const auto& right) {
    const auto plan = plan_gemm(empty<T>(a.shape(), backend), right, {.alpha = 2});
    INFO(plan.kernel());
    REQUIRE(plan.shape() == Shape{m, n});
    const auto out = empty<T>(plan.shape(), backend);
    const int64_t before = outlay_of(backend);
    plan.run(out, a, right);
    plan.run(out, a, right);
    const int64_t after = outlay_of(backend);
    CHECK(after == before);
    CHECK_PASSES(compare(out, testing::reference_gemm(a, b, {.alpha = 2})));
  };
  packs ? check(pack_rhs(b)) : check(b);
}

}  // namespace

TEST_ON_BACKENDS(a_plan_builds_and_allocates_nothing_when_it_runs, "[plan]") {
  check_plan<float>(backend, 1, 33, 9001, false);
  check_plan<float>(backend, 3, 5, 17001, false);
  check_plan<half>(backend, 201, 303, 405, false);
  check_plan<float>(backend, 21, 303, 405, true);
  check_plan<std::complex<float>>(backend, 67, 69, 71, false);
}

TEST_ON_BACKENDS(a_plan_touches_no_data_until_it_runs, "[plan]") {
  const auto ones = full<float>({3, 3}, 1, backend);
  const auto out = full<float>({3, 3}, 5, backend).transpose(0, 1);
  const auto plan = plan_gemm_into(out, ones, ones, out, {.beta = 2});
  CHECK(out.to_vector() == std::vector<float>(9, 5));
  plan.run(out, ones, ones, out);
  CHECK(out.to_vector() == std::vector<float>(9, 13));
  const auto nothing = plan_gemm(empty<float>({0, 3}, backend), ones);
  CHECK(nothing.kernel() == "none");
  CHECK_NOTHROW(nothing.run(empty<float>({0, 3}, backend), empty<float>({0, 3}, backend), ones));
}

TEST_ON_BACKENDS(a_plan_refuses_other_operands, "[plan]") {
  const auto of = [&](const Shape& shape) { return zeros<float>(shape, backend); };
  const auto x = of({4, 4});
  CHECK_REFUSED(plan_gemm(x, of({3, 4})), "plan_gemm", "4 and 3");
  CHECK_REFUSED(plan_gemm(x, x, of({3})), "does not broadcast");
  const auto plan = plan_gemm(x, x);
  CHECK_REFUSED(plan.run(of({4, 4}), of({4, 5}), x), "a is [4, 5]", "[4, 4]");
  CHECK_REFUSED(plan.run(of({4, 4}), x, x.transpose(0, 1)), "strides [1, 4]");
  CHECK_REFUSED(plan.run(of({4, 4}), x, pack_rhs(x, {})), "not packed as");
  CHECK_REFUSED(plan.run(of({4, 4}), x, x, x), "without a c");
  CHECK_REFUSED(plan.run(x, of({4, 4}), x), "overlaps b");
  if constexpr (!std::is_same_v<Backend, Cpu>) {
    CHECK_REFUSED(plan.run(of({17}).slice(0, 1, 17).reshape({4, 4}), x, x), "offset 1");
    CHECK_REFUSED(plan.run(zeros<float>({4, 4}, fresh(backend)), x, x),
                  "different device contexts");
  }
}
