// Writes the text of kernels, as planned for GPUs that need not be here, into a folder, for
// scripts/compile-kernels. A file's name ends with its target, and its first line has its build
// options.
#include <fstream>
#include <iostream>
#include <quoin/opencl/runtime/instruction_checks.hpp>
#include <quoin/quantized.hpp>

#include "on_paper.hpp"
#include "targets.hpp"

namespace {

using namespace quoin::detail;
using namespace quoin::detail::opencl;

DeviceFacts nvidia(int capability, const char* path = "") {
  return {.name = capability == 90 ? "sm_90a" : "sm_80",
          .vendor = Vendor::nvidia,
          .architecture = capability,
          .extensions = "cl_khr_fp64",
          .max_group = 1024,
          .forced_path = path};
}

GemmProblem sample_product(Arithmetic arithmetic, int variant) {
  constexpr Index side = 1024;
  const ElementType narrow = variant % 2 == 0 ? ElementType::bfloat16 : ElementType::float16;
  const ElementType type = arithmetic == Arithmetic::sixteen_bits ? narrow
                           : arithmetic == Arithmetic::doubles    ? ElementType::float64
                                                                  : ElementType::float32;
  static Index any_buffer = 0;
  const Matrix plain{{&any_buffer, 0, type}, side, 1};
  GemmProblem problem{.m = side,
                      .n = side,
                      .k = side,
                      .out = plain,
                      .a = variant == 0 ? plain : plain.transposed(),
                      .b = variant == 0 ? plain.transposed() : plain,
                      .c = {}};
  problem.precision = arithmetic == Arithmetic::tf32    ? quoin::Precision::tf32
                      : arithmetic == Arithmetic::split ? quoin::Precision::split
                                                        : quoin::Precision::full;
  if (variant == 2) {
    problem.c = plain;
    problem.beta = 1;
    problem.activation = quoin::Activation::relu;
    problem.out.origin.offset = 1;
  }
  return problem;
}

LinearProblem sample_linear(Index m, const QuantizedFormat& format) {
  const GemmProblem plain = sample_product(Arithmetic::sixteen_bits, 1);
  return {m,
          plain.n,
          plain.k,
          plain.out,
          plain.out,
          {plain.b.origin},
          {format, plain.k},
          {},
          {.quantize_input = true}};
}

AttentionProblem sample_attention(Index depth, Index keys, bool is_half_and_masked) {
  const HeadOperand x{nullptr, {0, 0, 0, depth, 1}};
  const ElementType type = is_half_and_masked ? ElementType::float16 : ElementType::bfloat16;
  const MaskKind mask = is_half_and_masked ? MaskKind::additive : MaskKind::none;
  return {type, 1, 1, 1, keys, keys, depth, depth, 0, 1, 0, mask, x, x, x, x, x};
}

/// What takes the most registers or local memory, or else what takes shuffles and dot products too.
std::vector<Plan> portable_plans(const DeviceFacts& facts, bool is_thorough) {
  using namespace quoin;
  std::vector<Plan> plans;
  const test::OnPaper gpu{&facts, &plans};
  const auto x = empty<float>({1024, 1024}, gpu);
  const auto row = x.slice(0, 0, 1);
  const auto heads = x.reshape({1, 8, 1024, 128});
  const std::vector<std::uint8_t> blocks(std::size_t{1024} * 32 * 18);
  gemm(x, x);
  attention(heads, heads, heads);
  softmax(x);
  linear(row, quantized_from_bytes(Quantization::q4_0, x.shape(), blocks, gpu),
         {.quantize_input = true});
  if (!is_thorough) return plans;
  gemm(row, x);
  conv(heads, empty<float>({64, 8, 3, 3}, gpu));
  attention(heads.slice(2, 0, 1), heads, heads);
  max_pool(heads, {.window = {2}});
  concat({x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x}, 1);
  x.transpose(0, 1).contiguous();
  l2_normalize(x);
  sum(x);
  cumsum(x);
  sort(x.reshape({-1}));
  return plans;
}

/// What the executor would find only on the device. The script checks local memory.
bool is_within_limits(const Launch& launch, const DeviceFacts& facts) {
  std::size_t argument_bytes = 0;
  for (int i = 0; i < launch.count(); ++i)
    argument_bytes += std::max<std::size_t>(launch.bytes(i).size(), 8);
  return launch.program.group <= facts.max_group && argument_bytes <= 1024;
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) {
    std::cerr << "usage: write_sources FOLDER\n";
    return 2;
  }
  bool fits = true;
  const auto write_launch = [&](const Launch& launch, const DeviceFacts& facts) {
    std::ofstream(message(arguments[1], "/", launch.program.file->name, "-",
                          launch.program.digest(), ".", facts.name, ".cl"))
        << "//" << launch.program.options(facts) << "\n"
        << launch.program.text(facts);
    if (is_within_limits(launch, facts)) return;
    std::cerr << "too large for " << facts.name << ": " << launch << '\n';
    fits = false;
  };
  const auto write = [&](const Plan& plan, const DeviceFacts& facts) {
    for (const Launch& launch : plan.launches) {
      if (launch.program.file == &kernels::linear_thin ||
          (launch.variant != nullptr && !launch.variant->path.empty()))
        write_launch(launch, facts);
    }
  };
  for (const DeviceFacts& facts : test::portable_targets()) {
    std::vector<Plan> plans =
        portable_plans(facts, facts.name == "apple" || facts.name == "adreno");
    if (facts.byte_products() != Dialect::none) plans.push_back(intrinsics_self_check(facts).plan);
    for (const Plan& plan : plans) {
      for (const Launch& launch : plan.launches) write_launch(launch, facts);
    }
  }
  for (const test::Target& target : test::matrix_targets()) {
    DeviceFacts facts{.max_group = 1024, .local_bytes = 48 << 10, .forced_path = target.path};
    target.describe(facts);
    // The large tile in bfloat16 where there is any, and the small one in half with the other
    // layout.
    const std::vector<GemmTuning> rows = usable_kernels(facts).back()->tunings(facts);
    for (int variant = 0; variant < 2; ++variant) {
      GemmSelector selector = GemmSelector().frozen(
          {GemmChoice{usable_kernels(facts).back(), rows.at(to_size(variant))}.name(), 1});
      write(
          plan_of(sample_product(Arithmetic::sixteen_bits, facts.capability() == 75 ? 1 : variant),
                  facts, selector),
          facts);
    }
    write(plan_of(sample_attention(128, 1000, facts.capability() == 75), facts), facts);
  }
  for (const int capability : {80, 86, 89, 120}) {
    DeviceFacts facts = nvidia(capability);
    facts.name = message("sm_", capability);
    facts.most_work = work_under_watchdog;
    for (const GemmTuning& row : mma::tunings(facts)) {
      if (row.stages != 2 || (capability != 86 && row.rate < 1300)) continue;
      GemmSelector selector = GemmSelector().frozen({GemmChoice{&mma::kernel, row}.name(), 1});
      write(plan_of(sample_product(row.arithmetic, capability % 3), facts, selector), facts);
    }
  }
  for (const GemmKernel* kernel : {&mma::kernel, &wgmma::kernel}) {
    for (const GemmTuning& row : kernel->tunings(nvidia(90))) {
      for (int variant = 0; variant < 3; ++variant) {
        // Outside the driver, ptxas allows other targets only 48 KB of local memory.
        const bool fits_ampere = kernel == &mma::kernel && mma::local_kilobytes_of(row) <= 48;
        const DeviceFacts facts = nvidia(fits_ampere && variant > 0 ? 80 : 90);
        // Hopper's other layouts differ in the same way for each tile.
        if (variant > 0 && !fits_ampere && row.tile.n != 128) continue;
        GemmSelector selector = GemmSelector().frozen({GemmChoice{kernel, row}.name(), 1});
        write(plan_of(sample_product(row.arithmetic, variant), facts, selector), facts);
        if (variant > 0) continue;
        const WindowAxis axis{32, 32, 4, 1, 1, 1, 2};
        ConvProblem conv{sample_product(row.arithmetic, 0), {{WindowAxis{}, axis, axis}, 64, 64}};
        conv.product.a = {conv.product.a.origin};
        write(plan_of(conv, facts, selector), facts);
        if (row.arithmetic == Arithmetic::sixteen_bits)
          write(plan_of(sample_linear(1024, quantized_formats[row.stages + row.tile.n / 64]), facts,
                        selector),
                facts);
      }
    }
  }
  for (const int number : {0, 1, 7, 11}) {
    GemmSelector selector;
    write(plan_of(sample_linear(1, quantized_formats[number]), nvidia(80), selector), nvidia(80));
  }
  for (const Index depth : {64, 128}) {
    for (const Index keys : {1000, 100000}) {
      const AttentionProblem problem = sample_attention(depth, keys, depth == 64);
      for (const DeviceFacts& facts : {nvidia(90), nvidia(depth == 64 ? 80 : 90, "mma")})
        write(plan_of(problem, facts), facts);
      CachedAttentionProblem step{problem, problem.k, problem.v, {&count}, {&count}, keys > 1000};
      step.attention.queries = 1;
      step.attention.window_offset = -1;
      step.attention.mask_kind = MaskKind::none;
      write(plan_of(step, nvidia(80)), nvidia(80));
    }
  }
  return fits ? 0 : 1;
}
