// Each OpenCL GEMM and attention kernel that the device has, forced in turn, and what happens when
// one fails.
#include <cmath>

#include <quoin/opencl/gemm/selector.hpp>
#include <quoin/opencl/runtime/executor.hpp>

#include "matrix_units/targets.hpp"
#include "support/attention_case.hpp"
#include "support/gemm_case.hpp"
#include "support/linear_case.hpp"
#include "support/opencl_variant.hpp"
#include "support/scratch_folder.hpp"
#include "support/window_case.hpp"
#include "support/workload.hpp"

using namespace quoin;
using namespace test;
namespace cl_detail = quoin::detail::opencl;

namespace {

OpenCL fresh_like(const OpenCL& gpu) {
  const cl_detail::Context& context = cl_detail::context_of(gpu);
  return cl_detail::backend_on(cl_detail::Context::make(context.device(), context.settings()));
}

/// The device, with a software model of the target's matrix instruction.
OpenCL modelled(const Target& target, const std::string& options = "", bool is_forced = true) {
  return opencl_variant([&](DeviceFacts& facts, Settings& settings) {
    target.describe(facts);
    // So that a real GPU is asked for none of the target's options or other instructions.
    facts.is_gpu = false;
    facts.local_bytes = std::max<int64_t>(facts.local_bytes, 48 << 10);
    settings.prelude = contents_of(QUOIN_TESTS "/matrix_units/models.cl");
    settings.build_options = "-DMODELS_" + target.path + " " + options;
    if (is_forced) settings.gemm_path = target.path;
  });
}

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
        auto problem =
            detail::gemm_problem("gemm", detail::view_of(out), detail::view_of(a),
                                 detail::view_of(b), c == nullptr ? nullptr : &addend, options);
        const detail::PreparedGemm prepared =
            detail::prepare(gpu, problem, detail::Types<T>{}, setting, splits);
        problem.prepared = prepared.state.get();
        ran = prepared.kernel == setting;
        detail::submit_call("gemm", gpu, problem, detail::Types<T>{}, detail::view_of(out));
      });
  return ran;
}

template <class T>
void check_unfolding(const OpenCL& gpu, const cl_detail::GemmChoice& choice, Precision precision) {
  cl_detail::Context& context = cl_detail::context_of(gpu);
  const cl_detail::GemmCase as_product{
      3 * 11 * 19, 136,   6 * 40, 1,   detail::element_type_of<T>(), precision, true, true, true,
      true,        false, false,  true};
  if (!choice.kernel->can_run(choice.row, as_product, context.facts())) return;
  CAPTURE(choice.name());
  const auto x = testing::small_integers<T>({3, 40, 21, 19}, 1);
  const auto weight = testing::small_integers<T>({136, 40, 2, 3}, 2);
  const Slide slide{{2, 3}, {2, 1}, {1, 2, 0, 2}, {1, 2}};
  static const Expected want =
      reference_conv(values_of(x), values_of(weight), {}, slide, false, rounding_of<T>());
  auto& selector = context.state<cl_detail::GemmSelector>();
  for (const int64_t splits : {1, 2}) {
    selector = selector.frozen({choice.name(), splits});
    CHECK_MATCH(
        mismatch(values_of(conv(x.to(gpu), weight.to(gpu),
                                {slide.stride, slide.padding, slide.dilation, 1, {}, precision})),
                 want));
    CHECK(selector.choose(as_product, context.facts()).name() == choice.name());
  }
}

template <class T>
void check_quantized(const OpenCL& gpu, Quantization format, int64_t m,
                     const LinearOptions& options = {}) {
  CAPTURE(static_cast<int>(format), m, options.quantize_input);
  const Shape shape{264, m < 9 ? 4352 : block_of(format) == 32 ? 736 : 768};
  const auto weights = quantized_from_bytes(format, shape, random_blocks(format, shape, 1));
  const auto x = uniform<T>({m, shape[1]}, -1, 1, 2);
  const LinearReference reference{values_of(x), values_of(dequantize<float>(weights)), options};
  CHECK_MATCH(mismatch(values_of(linear(x.to(gpu), weights.to(gpu), options)),
                       reference.expected({m, shape[0]}, rounding_of<T>(), rounding_of<T>())));
  CHECK_MATCH(given_up(gpu));
}

template <class T>
void check_decoding(const OpenCL& gpu, const cl_detail::GemmChoice& choice) {
  if (sizeof(T) == 8 || choice.kernel == &cl_detail::thin::kernel ||
      choice.row.arithmetic > cl_detail::Arithmetic::sixteen_bits)
    return;
  auto& selector = cl_detail::context_of(gpu).state<cl_detail::GemmSelector>();
  CAPTURE(choice.name());
  for (const int64_t splits : {1, 3}) {
    selector = selector.frozen({choice.name(), splits});
    check_quantized<T>(gpu, std::is_same_v<T, half> ? Quantization::q4_0 : Quantization::q5_k, 140);
  }
}

template <class T>
void check_every_setting(const OpenCL& gpu, Precision precision = Precision::full) {
  const cl_detail::GemmCase any{1,         512,  512, 1, detail::element_type_of<T>(),
                                precision, true, true};
  for (const cl_detail::GemmChoice& choice :
       rank_choices(any, cl_detail::context_of(gpu).facts())) {
    if (choice.splits > 1 || (precision != Precision::full && choice.kernel->is_portable()))
      continue;
    const std::string& forced = cl_detail::context_of(gpu).facts().forced_path;
    if (!forced.empty() && choice.kernel->path != forced) continue;
    CAPTURE(choice.name());
    check_unfolding<T>(fresh_like(gpu), choice, precision);
    check_decoding<T>(fresh_like(gpu), choice);
    const bool is_thin = choice.kernel == &cl_detail::thin::kernel;
    const int64_t m = is_thin ? choice.row.tile.m + 1 : 264;
    const int64_t k = is_thin && choice.row.tile.n > 32 ? 504 : 712;  // as thin::can_run allows
    test::GemmCase fused{
        {2, 3, m - 1, 333},
        {3, 333, 275},
        {Spacing::odd},
        {Spacing::pitched},
        {Spacing::odd},
        Shape{275},
        {.alpha = -0.75, .beta = 1.5, .activation = Activation::relu, .precision = precision}};
    const bool needs_b_along_k = choice.row.tile.n < 32;
    fused.b_placement.transposed = needs_b_along_k;
    CHECK(check_setting<T>(gpu, choice.name(), 1, fused));
    for (const int layout : {1, needs_b_along_k ? 3 : 2}) {
      test::GemmCase plain = sized(m, 536, k, Spacing::pitched, layout);
      plain.options.precision = precision;
      CHECK(check_setting<T>(gpu, choice.name(), 1, plain));
      if (layout == 1) CHECK(check_setting<T>(gpu, choice.name(), 3, plain));
    }
  }
}

void check_attention_path(const OpenCL& backend) {
  check_attention<half>(backend, {1, 2, 2, 300, 410, 128, 128, {.causal = true}});
  check_attention<bfloat16>(backend,
                            {2, 1, 1, 130, 200, 56, 64, {.softcap = 3}, detail::MaskKind::boolean});
  for (const int64_t depth : {64, 128}) {
    check_hidden_keys<half>(backend, 150, depth);
    check_hidden_keys<bfloat16>(backend, 150, depth);
    check_window<half>(backend, 300, depth);
    check_many_keys<half>(backend, 5, depth);
  }
  check_padding<half>(backend, 150, 64);
  check_attention<half>(backend,
                        {1, 1, 3, 50, 300, 250, 100, {.causal = true}, {}, {Spacing::odd}});
  CHECK_MATCH(given_up(backend));
}

/// Slots within a sub-group, slots of several, and slots whose lanes are not neighbours.
void check_joins(const OpenCL& gpu) {
  for (const Shape& shape : {Shape{71, 43}, Shape{17, 4101}}) {
    const auto x = uniform<float>(shape, -9, 9, 1);
    const auto whole = testing::small_integers<float>(shape, 2);
    for (const int axis : {0, 1}) {
      CAPTURE(shape, axis);
      CHECK_PASSES(
          testing::compare(sum(whole.to(gpu), {.axes = {axis}}), sum(whole, {.axes = {axis}})));
      CHECK(argmax(whole.to(gpu), {.axis = axis}).to_vector() ==
            argmax(whole, {.axis = axis}).to_vector());
      CHECK_PASSES(testing::compare(softmax(x.to(gpu), {.axis = axis}), softmax(x, {.axis = axis}),
                                    {.ulps = 32}));
    }
  }
}

OpenCL with_modelled_lanes(const std::string& options) {
  return opencl_variant([&](DeviceFacts& facts, Settings& settings) {
    facts = {.name = "modelled lanes",
             .driver = facts.driver,
             .extensions = "cl_intel_subgroups cl_arm_integer_dot_product_int8",
             .max_group = 64,
             .global_bytes = facts.global_bytes,
             .max_allocation = facts.max_allocation};
    settings.prelude = "#undef IS_CPU\n#define IS_CPU 1\n" +
                       contents_of(QUOIN_TESTS "/matrix_units/lane_models.cl");
    settings.build_options = options;
  });
}

/// Starts one work-group at a time.
OpenCL under_strict_watchdog() {
  return opencl_variant([](DeviceFacts& facts, Settings& settings) {
    facts.most_work = 1;
    facts.compute_units = 1;
    settings.profiles = true;
  });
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

TEST_CASE("split is no less accurate than full", "[fallback]") {
  // Where both are the same kernel, a small product does.
  const int64_t side = OpenCL().is_gpu() ? 1536 : 64;
  for (const double low : {-1.0, 0.0}) {
    for (const int64_t k : {128, 1024}) {
      const auto a = uniform<float>({side, k}, low, 1, 1, OpenCL());
      const auto b = uniform<float>({k, side}, low, 1, 2, OpenCL());
      const Values want = values_of(gemm(a.as<double>(), b.as<double>()));
      CAPTURE(low, k);
      CHECK(relative_error(values_of(gemm(a, b, {.precision = Precision::split})), want) <=
            relative_error(values_of(gemm(a, b)), want));
    }
  }
}

TEST_CASE("the settings of other families of device are right", "[families]") {
  for (const cl_detail::Vendor vendor :
       {cl_detail::Vendor::amd, cl_detail::Vendor::arm, cl_detail::Vendor::intel}) {
    check_every_setting<float>(opencl_variant([&](DeviceFacts& facts, Settings&) {
      facts.vendor = vendor;
      facts.is_gpu = true;
    }));
  }
}

TEST_CASE("each matrix instruction's model gives right products", "[models]") {
  for (std::size_t number = 0; number < 6; ++number) {
    const Target target = matrix_targets().at(number);
    CAPTURE(target.name);
    const OpenCL gpu = modelled(target);
    const auto check = number % 2 == 0 ? check_setting<half> : check_setting<bfloat16>;
    const cl_detail::GemmCase any{1, 512, 512, 1, detail::ElementType::float16};
    const cl_detail::GemmChoice choice =
        cl_detail::GemmSelector().choices(any, cl_detail::context_of(gpu).facts()).at(0);
    CHECK(choice.kernel->path == target.path);
    CHECK(check(gpu, choice.name(), 1,
                sized(72, 136, 104, Spacing::pitched, static_cast<int>(number % 4))));
    CHECK_MATCH(given_up(gpu));
  }
}

TEST_CASE("every setting is right on its instruction's model", "[models-settings]") {
  for (std::size_t number = 0; number < 6; ++number) {
    const Target target = matrix_targets().at(number);
    CAPTURE(target.name);
    check_every_setting<half>(modelled(target));
    check_every_setting<bfloat16>(modelled(target));
  }
}

TEST_CASE("attention is right on each instruction's model", "[models-attention]") {
  for (std::size_t number = 0; number < 6; ++number) {
    const Target target = matrix_targets().at(number);
    CAPTURE(target.name);
    check_attention_path(modelled(target));
  }
}

TEST_CASE("a swapped lane fails attention's self-check, and only then", "[models]") {
  for (const std::string options : {"", "-DSWAPS_LANES"}) {
    const OpenCL gpu = modelled(matrix_targets().at(4), options);
    check_attention<half>(gpu, {1, 2, 2, 70, 90, 64, 64, {.causal = true}});
    CHECK(cl_detail::context_of(gpu).facts().unusable.contains("attention on mfma") ==
          !options.empty());
  }
}

TEST_CASE("a swapped lane fails the self-check, and the portable kernel takes over", "[models]") {
  const OpenCL gpu = modelled(matrix_targets().at(1), "-DSWAPS_LANES");
  check_gemm<bfloat16>(gpu, sized(72, 136, 104, Spacing::pitched, 1));
  CHECK(given_up(gpu).find("gave a wrong result") != std::string::npos);
}

TEST_CASE("a path that is right but slow loses its race", "[models-settings]") {
  const OpenCL gpu = modelled(matrix_targets().at(1), "", false);
  check_gemm<bfloat16>(gpu, sized(256, 256, 256));
  CHECK(given_up(gpu).find("no faster than the portable kernel") != std::string::npos);
  check_attention<half>(gpu, {1, 2, 2, 70, 90, 64, 64});
  CHECK(given_up(gpu).find("attention on xmx is no faster") != std::string::npos);
}

TEST_CASE("a race's verdict is remembered, on disk or without", "[models]") {
  const ScratchFolder folder;
  std::filesystem::path cache;
  const auto wins = [&](const char* name, int contender_runs, int rival_runs) {
    const OpenCL gpu = opencl_variant([&](DeviceFacts&, Settings& settings) {
      settings.cache_folder = cache;
      settings.cache_bytes = 1 << 26;
    });
    return cl_detail::wins(cl_detail::context_of(gpu), name, [&](const DeviceFacts& facts) {
      const auto repeated = [&](int runs) {
        const cl_detail::GemmCase any{512, 512, 512};
        cl_detail::Plan plan = gemm_self_check(any, rank_choices(any, facts).at(0), facts).plan;
        const cl_detail::Launch launch = plan.launches.back();
        plan.launches.assign(static_cast<std::size_t>(runs), launch);
        return plan;
      };
      return cl_detail::Race{repeated(contender_runs), repeated(rival_runs)};
    });
  };
  CHECK_FALSE(wins("slow", 20, 1));
  CHECK_FALSE(wins("slow", 0, 4));
  cache = folder / "cache";
  CHECK(wins("quick", 0, 4));
  CHECK_FALSE(wins("slow", 20, 1));
  cache = folder / "moved";  // of which this process remembers nothing
  std::filesystem::rename(folder / "cache", cache);
  CHECK_FALSE(wins("slow", 0, 4));
  CHECK(wins("quick", 20, 1));
}

TEST_CASE("rows and sums are right on a model of sub-groups", "[models]") {
  const OpenCL gpu = with_modelled_lanes("");
  check_joins(gpu);
  CHECK_MATCH(given_up(gpu));
}

TEST_CASE("sub-groups and dot products that are wrong, or do not build, are given up", "[models]") {
  const auto given_up_with = [](const char* options) {
    const OpenCL gpu = with_modelled_lanes(options);
    CHECK(sum(full<float>({999}, 2, gpu)).item() == 1998);
    std::string names;
    for (const auto& entry : cl_detail::context_of(gpu).facts().unusable)
      names += entry.first + ";";
    return names;
  };
  CHECK(given_up_with("-DSWAPS_LANES") == "intrinsics;sub-groups;");
  CHECK(given_up_with("-DBUILDS_ONLY_THE_CHECK") == "sub-groups;");
}

TEST_CASE("each dialect of sub-groups and dot products that the driver lists is right",
          "[context]") {
  for (const std::string extensions :
       {"cl_intel_subgroups", "cl_khr_subgroup_shuffle", "cl_khr_integer_dot_product", ""}) {
    CAPTURE(extensions);
    const DeviceFacts real = cl_detail::context_of(OpenCL()).facts();
    // PoCL only imitates sub-groups, and is never asked for them.
    if (!extensions.empty() && (!real.has(extensions) || real.is_pocl())) continue;
    const OpenCL gpu = opencl_variant([&](DeviceFacts& facts, Settings& settings) {
      facts.is_gpu = facts.is_gpu || !extensions.empty();
      facts.extensions = extensions;
      if (facts.capability() == 90) facts.architecture = 89;
      settings.prelude = "// " + extensions + "\n";  // so that each has its own self-checks
    });
    const DeviceFacts& posed = cl_detail::context_of(gpu).facts();
    if (posed.shuffles() != cl_detail::Dialect::none) check_joins(gpu);
    if (posed.byte_products() != cl_detail::Dialect::none)
      check_quantized<half>(gpu, Quantization::q4_0, 1, {.quantize_input = true});
    CHECK_MATCH(given_up(gpu));
  }
}

TEST_CASE("a product that is launched in parts is right", "[fallback]") {
  const OpenCL gpu = under_strict_watchdog();
  check_gemm<float>(gpu, {.a = {300, 50}, .b = {50, 400}, .c = Shape{400}, .options = {.beta = 2}});
  const std::vector<ProfileEntry> launches = gpu.take_profile();
  CHECK(std::count_if(launches.begin(), launches.end(), [](const ProfileEntry& launch) {
          return launch.kernel == "gemm_tiled";
        }) > 3);
}

TEST_CASE("every operation gives the same bits in parts", "[families]") {
  const OpenCL whole =
      opencl_variant([](DeviceFacts& facts, Settings& /*settings*/) { facts.compute_units = 1; });
  const OpenCL in_parts = under_strict_watchdog();
  CHECK(run_workload(in_parts) == run_workload(whole));
  check_joins(in_parts);
  check_attention_path(in_parts);
}

TEST_CASE("Hopper runs the settings that only its neighbours take", "[families]") {
  const bool is_hopper = cl_detail::context_of(OpenCL()).facts().capability() == 90;
  if (!is_hopper) {
    SUCCEED("this is another device");
    return;
  }
  const OpenCL ada = opencl_variant([](DeviceFacts& facts, Settings& settings) {
    facts.architecture = 89;
    facts.most_work = 1 << 20;
    settings.gemm_path = "mma";
  });
  check_every_setting<half>(ada);
  check_every_setting<float>(ada, Precision::tf32);
}

TEST_CASE("each path that the device has can be forced", "[fallback]") {
  for (const std::string path : {"portable", "xmx", "wmma", "mfma", "turing", "mma", "wgmma"}) {
    const OpenCL gpu =
        opencl_variant([&](DeviceFacts&, Settings& settings) { settings.gemm_path = path; });
    if (std::ranges::none_of(cl_detail::gemm_kernels, [&](const auto* kernel) {
          return kernel->path == path &&
                 !kernel->tunings(cl_detail::context_of(gpu).facts()).empty();
        })) {
      CHECK_REFUSED(describe(gpu), "QUOIN_GEMM_PATH", path, "portable");
      continue;
    }
    check_gemm<half>(gpu, sized(67, 131, 33, Spacing::odd));
    CHECK(describe(gpu).find("half: " + path) != std::string::npos);
    CHECK(describe(gpu).find("gave up") == std::string::npos);

    // Each of these spoils the pieces that Precision::split cuts a float into.
    for (const float odd_one : {INFINITY, NAN, 1.2345678e-37F, 3.4028e38F}) {
      CAPTURE(path, odd_one);
      const auto a = zeros<float>({130, 256});
      const auto b = full<float>({256, 140}, 0.75F);
      const auto out = zeros<float>({130, 140}, gpu);
      a(0, 0) = odd_one;
      a(1, 9) = 3;
      b(0, 1) = 0;
      gemm_into(out, a.to(gpu), b.to(gpu), out, {.precision = Precision::split});
      CHECK_PASSES(testing::compare(out, testing::reference_gemm(a, b).values, {.ulps = 1}));
    }
  }
}

TEST_CASE("a fast path that fails to build gives way, and says so", "[fallback]") {
  const OpenCL gpu = opencl_variant([](DeviceFacts& facts, Settings& settings) {
    pose_as_hopper(facts);
    settings.gemm_path = "wgmma";
    settings.build_options = "-Dstore_fragments=+";  // which both fast paths call
  });
  check_gemm<half>(gpu, sized(8, 8, 8));
  const auto x = uniform<half>({1, 1, 2, 8}, -1, 1, 1, gpu);
  CHECK_PASSES(testing::compare(attention(x, x, x), testing::reference_attention(x, x, x)));
  const auto& unusable = cl_detail::context_of(gpu).facts().unusable;
  CHECK(unusable.at("wgmma-f16-64x64-6").find("clBuildProgram") != std::string::npos);
  CHECK(unusable.contains("attention on wgmma"));
}

TEST_CASE("the self-check passes a right setting and fails a wrong one", "[fallback]") {
  const auto passes = [](int tile_k) {
    const cl_detail::GemmChoice choice{&cl_detail::tiled::kernel,
                                       {.tile = {32, 32}, .tile_k = tile_k, .part = {4, 4}}};
    return cl_detail::passes(cl_detail::context_of(OpenCL()), choice.name(),
                             [&](const DeviceFacts& facts) {
                               return gemm_self_check({.a_along_k = false}, choice, facts);
                             });
  };
  CHECK(passes(4));
  CHECK_FALSE(passes(3));  // the kernel takes steps of k in pairs, so this repeats one
}

TEST_CASE("attention is right on each path that the device has", "[attention-paths]") {
  for (const cl_detail::GemmKernel* kernel :
       usable_kernels(cl_detail::context_of(OpenCL()).facts())) {
    if (kernel->is_portable() && kernel != &cl_detail::tiled::kernel &&
        kernel != &cl_detail::direct::kernel)
      continue;
    const OpenCL backend = opencl_variant(
        [&](DeviceFacts& /*facts*/, Settings& settings) { settings.gemm_path = kernel->path; });
    CAPTURE(backend.name(), kernel->name);
    check_attention_path(backend);
  }
}

TEST_CASE("every quantised format is right on each path that the device has", "[quantized-paths]") {
  for (const cl_detail::GemmKernel* kernel :
       usable_kernels(cl_detail::context_of(OpenCL()).facts())) {
    if (kernel->is_portable() && kernel != &cl_detail::tiled::kernel &&
        kernel != &cl_detail::direct::kernel)
      continue;
    const OpenCL gpu = opencl_variant(
        [&](DeviceFacts& /*facts*/, Settings& settings) { settings.gemm_path = kernel->path; });
    CAPTURE(kernel->name);
    for (int64_t number = 0; number < format_count; ++number) {
      const auto format = static_cast<Quantization>(number);
      check_quantized<half>(gpu, format, 140);
      number % 2 == 0 ? check_quantized<half>(gpu, format, 7)
                      : check_quantized<bfloat16>(gpu, format, 3);
      check_quantized<half>(gpu, format, 1, {.quantize_input = kernel->path != "mma"});
    }
  }
}

TEST_CASE("many tiny products share work-groups", "[opencl][gemm]") {
  const OpenCL gpu =
      opencl_variant([](DeviceFacts&, Settings& settings) { settings.profiles = true; });
  check_gemm<float>(gpu, {.a = {3, 900, 7, 5}, .b = {900, 5, 2}, .options = {.alpha = 2}});
  CHECK(cl_detail::context_of(gpu).profile.back().kernel == std::string("gemm_each"));
}

TEST_CASE("work-groups that take many windows of narrow heads all finish",
          "[opencl][attention][large]") {
  const auto check = [&]<class T>(Shape shape, int64_t window, T epsilon) {
    CAPTURE(shape, window);
    if (!OpenCL().is_gpu()) shape = {1, 1, 384, shape[3]};
    const AttentionOptions options{.causal = true, .window = window};
    const auto q = uniform<T>(shape, -1, 1, 1, OpenCL());
    const auto v = uniform<T>(shape, -1, 1, 2, OpenCL());
    const auto wide = [](const auto& x) { return x.template as<float>(); };
    const auto want = attention(wide(q), wide(q), wide(v), options);
    // The weights and the result are each rounded once, and no value is over 1.
    CHECK(amax(abs(wide(attention(q, q, v, options)) - want)).item() <= float{epsilon});
  };
  check({59, 24, 384, 64}, 224, bfloat16(0x1p-7F));
  check({16, 1, 6144, 64}, 128, half(0x1p-10F));
  check({16, 1, 6144, 32}, 128, half(0x1p-10F));
}

TEST_CASE("a device that cannot launch in parts launches whole", "[fallback]") {
  const OpenCL gpu = opencl_variant([](DeviceFacts& facts, Settings& settings) {
    facts.most_work = 1;
    facts.compute_units = 1;
    settings.prelude = "#undef get_global_offset\n#define get_global_offset(axis) 0\n";
  });
  check_gemm<float>(gpu, {.a = {300, 50}, .b = {50, 400}});
  CHECK(cl_detail::context_of(gpu).facts().unusable.contains("launches in parts"));
}

TEST_CASE("a driver that decodes quantised weights wrongly is refused", "[fallback]") {
  const OpenCL gpu = opencl_variant([](DeviceFacts&, Settings& settings) {
    settings.gemm_path = "portable";
    settings.prelude = "#ifdef CODE_ZERO\n#undef CODE_ZERO\n#define CODE_ZERO 7\n#endif\n";
  });
  const Shape shape{32, 64};
  const auto weights =
      quantized_from_bytes(Quantization::q4_0, shape, random_blocks(Quantization::q4_0, shape, 1))
          .to(gpu);
  const auto x = zeros<half>({40, 64}, gpu);
  CHECK_FAILS(DeviceError, linear(x.slice(0, 0, 1), weights), "q4_0", "cannot be trusted");
  CHECK_FAILS(DeviceError, dequantize<half>(weights), "q4_0", "cannot be trusted");
  CHECK_FAILS(DeviceError, linear(x, weights), "gave a wrong result");
  CHECK_MATCH(given_up(gpu));
}

TEST_CASE("results that wait for the next tile are all stored", "[opencl][gemm][large]") {
  // Whole numbers are exact, so the matrix units must agree with float.
  const int64_t m = OpenCL().is_gpu() ? 3001 : 9;
  for (const int64_t k : {64, 512, 1100}) {
    const auto a = uniform<std::int8_t>({m, k}, -1, 2, 1, OpenCL());
    const auto b = uniform<std::int8_t>({k, 4104}, -1, 2, 2, OpenCL());
    const auto out = full<half>({m, 4104}, NAN, OpenCL());
    gemm_into(out, a.as<half>(), b.as<half>());
    CHECK(all_of(out.as<float>() == gemm(a.as<float>(), b.as<float>())).item());
  }
}
