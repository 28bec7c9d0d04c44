// Each OpenCL GEMM kernel that the device has, forced in turn, and what happens when one fails.
#include <cmath>

#include "support/gemm_case.hpp"
#include "support/opencl_variant.hpp"

using namespace quoin;
using namespace test;
namespace cl_detail = quoin::detail::opencl;

namespace {

/// Returns whether the setting can do the case at all.
template <class T>
bool check_setting(const OpenCL& gpu, const std::string& setting, int64_t splits,
                   const test::GemmCase& test) {
  bool ran = false;
  CAPTURE(setting, splits);
  check_gemm<T>(
      gpu, test,
      [&](const auto& out, const auto& a, const auto& b, const auto* c,
          const GemmOptions& options) {
        const detail::View addend = detail::view_of(c == nullptr ? out : *c);
        const auto problem =
            detail::gemm_problem("gemm", detail::view_of(out), detail::view_of(a),
                                 detail::view_of(b), c == nullptr ? nullptr : &addend, options);
        cl_detail::Context& context = cl_detail::context_of(gpu);
        cl_detail::for_each_product(problem, [&](const cl_detail::Product& product) {
          const auto ways = rank_candidates(product.as_case(), context.facts());
          const auto way = std::find_if(ways.begin(), ways.end(), [&](const auto& each) {
            return each.choice.config.name() == setting;
          });
          ran = way != ways.end();
          launch_product(context, product, product.as_case(),
                         ran ? cl_detail::Candidate{{way->choice.config, splits}, way->resident, 0}
                             : ways.front());
        });
      });
  return ran;
}

template <class T>
void check_every_setting(const OpenCL& gpu, Precision precision = Precision::full) {
  const cl_detail::GemmCase any{1,         512,  512, 1, detail::element_type_of<T>(),
                                precision, true, true};
  for (const auto& way : rank_candidates(any, cl_detail::context_of(gpu).facts())) {
    const cl_detail::GemmConfig& config = way.choice.config;
    if (way.choice.splits > 1 ||
        (precision != Precision::full && config.path() == cl_detail::GemmPath::portable))
      continue;
    const int64_t m = config.kernel == cl_detail::GemmKernel::thin ? config.tile_m + 1 : 264;
    test::GemmCase fused{
        {2, 3, m - 1, 333},
        {3, 333, 275},
        {Spacing::odd},
        {Spacing::pitched},
        {Spacing::odd},
        Shape{275},
        {.alpha = -0.75, .beta = 1.5, .activation = Activation::relu, .precision = precision}};
    const bool needs_b_along_k = config.tile_n < 32;
    fused.b_placement.transposed = needs_b_along_k;
    CHECK(check_setting<T>(gpu, config.name(), 1, fused));
    for (const int layout : {1, needs_b_along_k ? 3 : 2}) {
      test::GemmCase plain = sized(m, 536, 712, Spacing::pitched, layout);
      plain.options.precision = precision;
      CHECK(check_setting<T>(gpu, config.name(), 1, plain));
      if (layout == 1) CHECK(check_setting<T>(gpu, config.name(), 3, plain));
    }
  }
}

double relative_error(const Values& got, const Values& want) {
  double wrong = 0;
  double right = 0;
  for (std::size_t i = 0; i < got.at.size(); ++i) {
    wrong += std::pow(got.at[i] - want.at[i], 2);
    right += std::pow(want.at[i], 2);
  }
  return std::sqrt(wrong / right);
}

}  // namespace

TEST_CASE("every float setting is right", "[settings][float]") {
  check_every_setting<float>(OpenCL());
}
TEST_CASE("every double setting is right", "[settings][double]") {
  check_every_setting<double>(OpenCL());
}
TEST_CASE("every half setting is right", "[settings][half]") {
  check_every_setting<half>(OpenCL());
}
TEST_CASE("every bfloat16 setting is right", "[settings][bfloat16]") {
  check_every_setting<bfloat16>(OpenCL());
}

TEST_CASE("every setting of a looser precision is right", "[settings][float]") {
  check_gemm<float>(OpenCL(),
                    {.a = {300, 500}, .b = {500, 400}, .options = {.precision = Precision::tf32}});
  check_every_setting<float>(OpenCL(), Precision::tf32);
  check_every_setting<float>(OpenCL(), Precision::split);
}

TEST_CASE("split is no less accurate than full", "[settings][float]") {
  for (const double low : {-1.0, 0.0}) {
    for (const int64_t k : {128, 1024}) {
      const auto a = uniform<float>({1536, k}, low, 1, 1, OpenCL());
      const auto b = uniform<float>({k, 1536}, low, 1, 2, OpenCL());
      const Values want = values_of(gemm(a.as<double>(), b.as<double>()));
      CAPTURE(low, k);
      CHECK(relative_error(values_of(gemm(a, b, {.precision = Precision::split})), want) <=
            relative_error(values_of(gemm(a, b)), want));
    }
  }
}

TEST_CASE("the settings of other families of device are right", "[families]") {
  for (const cl_detail::Family family :
       {cl_detail::Family::desktop_gpu, cl_detail::Family::mobile_gpu}) {
    const OpenCL gpu = opencl_variant([&](DeviceFacts& facts, Settings&) {
      facts.family = family;
      facts.capability = 0;
    });
    check_every_setting<float>(gpu);
  }
}

TEST_CASE("each path that the device has can be forced", "[fallback]") {
  for (const auto path :
       {cl_detail::GemmPath::portable, cl_detail::GemmPath::mma, cl_detail::GemmPath::wgmma}) {
    const OpenCL gpu = opencl_variant(
        [&](DeviceFacts&, Settings& settings) { settings.gemm_path = name_of(path); });
    if (has_path(cl_detail::context_of(gpu).facts(), path)) {
      check_gemm<half>(gpu, sized(67, 131, 33, Spacing::odd));
      CHECK(describe(gpu).find(std::string("half: ") + name_of(path)) != std::string::npos);
      CHECK(describe(gpu).find("gave up") == std::string::npos);
    } else {
      CHECK_REFUSED(describe(gpu), "QUOIN_GEMM_PATH", name_of(path), "portable");
    }
  }
}

TEST_CASE("a fast path that fails to build gives way, and says so", "[fallback]") {
  const OpenCL gpu = opencl_variant([](DeviceFacts& facts, Settings& settings) {
    facts.family = cl_detail::Family::nvidia;
    facts.capability = 90;
    settings.gemm_path = "wgmma";
    settings.build_options = "-Dstore_fragments=+";  // which both fast paths call
  });
  check_gemm<half>(gpu, sized(8, 8, 8));
  const auto& failures = cl_detail::context_of(gpu).state<cl_detail::GemmSelector>().failures();
  const auto widest = failures.find("wgmma-f16-128x256-4");
  const bool was_tried = cl_detail::context_of(gpu).facts().max_group >= 384;
  REQUIRE((widest != failures.end()) == was_tried);
  if (was_tried) CHECK(widest->second.find("CL_BUILD_PROGRAM_FAILURE") != std::string::npos);
}

TEST_CASE("the self-check passes a right kernel and fails a wrong one", "[fallback]") {
  cl_detail::Context& context = cl_detail::context_of(OpenCL());
  cl_detail::Candidate way{
      {{cl_detail::GemmKernel::tiled, cl_detail::Arithmetic::floats, 32, 32, 4, 4, 4}}, 1, 0};
  const cl_detail::GemmCase across_k{.a_along_k = false};
  CHECK_NOTHROW(self_check(context, across_k, way));
  way.choice.config.depth = 3;  // the kernel takes steps of k in pairs, so this repeats one
  CHECK_FAILS(DeviceError, self_check(context, across_k, way), "failed its self-check");
}
