// What calls launch, on devices that need not be here.
#include <quoin/opencl/attention/plan.hpp>
#include <quoin/opencl/gemm/plan.hpp>
#include <quoin/opencl/ops/rows.hpp>

#include "matrix_units/targets.hpp"
#include "support/catch.hpp"

namespace planning {

using namespace quoin::detail;
using namespace quoin::detail::opencl;
using quoin::Precision;
using quoin::detail::opencl::GemmCase;

DeviceFacts nvidia(int capability) {
  return {.driver_major = 580,
          .vendor = Vendor::nvidia,
          .architecture = capability,
          .extensions = "cl_khr_fp64",
          .compute_units = 132,
          .max_group = 1024,
          .local_bytes = 48 << 10,
          .max_allocation = Index{16} << 30};
}

Plan plan_for(const DeviceFacts& facts, const GemmCase& size) {
  GemmSelector selector;
  const auto matrix = [&](Index columns) { return Matrix{{nullptr, 0, size.type}, columns, 1}; };
  return plan_of({.m = size.m,
                  .n = size.n,
                  .k = size.k,
                  .out = matrix(size.n),
                  .a = matrix(size.k),
                  .b = matrix(size.n),
                  .c = {},
                  .precision = size.precision},
                 facts, selector);
}

std::string kernels_of(const Plan& plan) {
  std::string names;
  for (const Launch& launch : plan.launches)
    names += message(names.empty() ? "" : " ", launch.program.file->name);
  return names;
}

std::string kernels_for(const DeviceFacts& facts, const GemmCase& size) {
  return kernels_of(plan_for(facts, size));
}

GemmCase cube(Index side, ElementType type, Precision precision = Precision::full) {
  return {side, side, side, 1, type, precision};
}

TEST_CASE("large products take the fastest units that the chip and the precision allow",
          "[launches]") {
  const GemmCase narrow = cube(4096, ElementType::float16);
  CHECK(kernels_for(nvidia(90), narrow) == "tensor_maps gemm_wgmma");
  for (const int capability : {80, 86, 120})
    CHECK(kernels_for(nvidia(capability), narrow) == "gemm_mma");
  CHECK(kernels_for(nvidia(75), narrow) == "gemm_cooperative");
  CHECK(kernels_for(nvidia(75), cube(4096, ElementType::bfloat16)) == "gemm_tiled");
  CHECK(kernels_for(nvidia(70), narrow) == "gemm_tiled");
  CHECK(kernels_for(nvidia(90), cube(4096, ElementType::float64)) == "gemm_mma");
  CHECK(kernels_for(nvidia(90), cube(4096, ElementType::float32)) == "gemm_tiled");
  const GemmCase pieces = cube(4096, ElementType::float32, Precision::split);
  CHECK(kernels_for(nvidia(90), pieces) ==
        "gemm_repack gemm_repack tensor_maps gemm_wgmma gemm_tiled");
  CHECK(kernels_for(nvidia(86), pieces) == "gemm_tiled");
  DeviceFacts failed = nvidia(90);
  failed.unusable["wgmma"] = "it gave a wrong result";
  CHECK(kernels_for(failed, narrow) == "gemm_mma");
}

TEST_CASE("only Hopper goes past 48 KB of local memory, unless it is tuned", "[launches]") {
  for (const int capability : {80, 86, 89, 100, 120}) {
    for (const Index side : {256, 1024, 8192}) {
      for (const GemmCase& product :
           {cube(side, ElementType::bfloat16), cube(side, ElementType::float64),
            cube(side, ElementType::float32, Precision::tf32),
            cube(side, ElementType::float32, Precision::split)}) {
        CAPTURE(capability, side);
        CHECK(mma::local_kilobytes_of(GemmSelector().choose(product, nvidia(capability)).row) <=
              48);
      }
    }
  }
  const GemmCase large = cube(8192, ElementType::float16);
  GemmSelector selector;
  CHECK(selector.choose(large, nvidia(86)).name() == "mma-f16-128x64-2-64x32");
  const GemmChoice candidate = selector.choices(large, nvidia(86)).at(1);
  CHECK(mma::local_kilobytes_of(candidate.row) == 96);
  selector.adopt(tuning_key("", large), {candidate.name(), 1});
  CHECK(selector.choose(large, nvidia(86)).name() == candidate.name());
}

TEST_CASE("a measured rate replaces the estimate, on its own device", "[launches]") {
  const MeasuredRate rates[] = {{"Card", "mma-f16-128x64-2-64x32", 900},
                                {"Card", "mma-f16-128x128-3-64x64", 100},
                                {"Card", "mma-f16-128x128-3-64x64", 4000}};
  DeviceFacts facts = nvidia(86);
  facts.name = "Card";
  const GemmChoice best = rank_choices(cube(8192, ElementType::float16), facts, rates).at(0);
  CHECK((best.row.rate == 4000 && !best.row.needs_tuning));
  facts.name = "Another card";
  CHECK(rank_choices(cube(8192, ElementType::float16), facts, rates).at(0).row.needs_tuning);
  for (const MeasuredRate& row : measured_rates) CHECK(row.rate > 0);
}

TEST_CASE("under a watchdog, only a long launch goes in parts", "[launches]") {
  DeviceFacts small{.vendor = Vendor::intel, .compute_units = 3, .most_work = work_under_watchdog};
  const auto launch_of = [&](Index side) {
    return plan_for(small, cube(side, ElementType::float32)).launches.at(0);
  };
  CHECK(launch_of(1024).groups_at_once(small) == launch_of(1024).groups);
  const Launch large = launch_of(16384);
  CHECK(large.groups_at_once(small) == 3 * 8);  // of 128 by 64 by 16384 each
  small.most_work = 0;
  CHECK(large.groups_at_once(small) == large.groups);

  DeviceFacts hopper = nvidia(90);
  hopper.most_work = 1;
  Launch resident = plan_for(hopper, cube(8192, ElementType::float16)).launches.back();
  resident.groups *= 2;
  CHECK(resident.groups_at_once(hopper) == resident.groups);
}

TEST_CASE("each family's matrix units serve it, after a race", "[launches]") {
  const auto variant_on = [](const DeviceFacts& facts, ElementType type = ElementType::float16) {
    return *plan_for(facts, cube(4096, type)).launches.at(0).variant;
  };
  for (const test::Target& target : test::matrix_targets()) {
    CAPTURE(target.name);
    DeviceFacts facts;
    target.describe(facts);
    const Variant variant = variant_on(facts);
    CHECK(variant.path == (facts.capability() >= 80 ? "mma" : target.path));
    CHECK(variant.race != nullptr);
  }
  CHECK(kernels_for({.vendor = Vendor::arm}, cube(1024, ElementType::float32)) == "gemm_direct");
  CHECK(variant_on({.name = "gfx942:sramecc+:xnack-"}).path == "mfma");
  for (const char* name : {"gfx908", "gfx90c", "gfx1030", "gfx1250", "gfx"})
    CHECK(variant_on({.name = name}).path.empty());
  CHECK(variant_on({.vendor = Vendor::intel}, ElementType::float32).name ==
        "tiled-f32-128x64-8-8x4");
}

TEST_CASE("thin, deep and tiny products get their own treatment", "[launches]") {
  CHECK(kernels_for(nvidia(90), {1, 11008, 4096}).starts_with("gemm_thin"));
  CHECK(rank_choices({64, 64, 1 << 20}, nvidia(90)).at(0).splits > 16);
  CHECK(kernels_for(nvidia(90), cube(5, ElementType::float16)).find(' ') == std::string::npos);
  const Plan passes = plan_for(nvidia(90), {8192, 8192, 40000});
  CHECK(kernels_of(passes) == "gemm_tiled gemm_join gemm_tiled gemm_join gemm_tiled gemm_join");
  CHECK(passes.temporaries == std::vector<Index>{Index{2} * 8192 * 8192 * 4});
}

TEST_CASE("every family has a kernel within 64 work-items, or 256", "[launches]") {
  for (DeviceFacts facts :
       {DeviceFacts{.is_gpu = false}, nvidia(75), DeviceFacts{.vendor = Vendor::amd},
        DeviceFacts{.vendor = Vendor::arm}}) {
    facts.extensions = "cl_khr_fp64";
    for (const Index group : {64, 256}) {
      facts.max_group = group;
      facts.local_bytes = group == 64 ? 10 << 10 : 32 << 10;
      for (const ElementType type :
           {ElementType::float32, ElementType::float64, ElementType::bfloat16}) {
        const GemmChoice choice = rank_choices(cube(1000, type), facts).at(0);
        const GemmTuning& row = choice.row;
        CHECK(2 * row.tile_k * (row.tile.m + row.tile.n + 8) * row.real_bytes() <=
              facts.local_bytes);
        CHECK(plan_for(facts, cube(1000, type)).launches.at(0).program.group <= group);
      }
    }
  }
}

TEST_CASE("a tensor map's strides are in the driver's unit", "[launches]") {
  for (const auto& [driver, stride] : {std::pair(550, 512), std::pair(555, 8192)}) {
    DeviceFacts facts = nvidia(90);
    facts.driver_major = driver;
    TensorMap map{};
    plan_for(facts, cube(4096, ElementType::float16))
        .launches.at(0)
        .bytes(4)
        .copy(reinterpret_cast<char*>(&map), sizeof map);
    CHECK(map.strides[0] == stride);
  }
}

TEST_CASE("a launch can be printed, and its program is named by its content", "[launches]") {
  RowProblem problem{RowOperation::softmax, {}, {}, {}, {}, {}, {4096, {1, 1, 0}}};
  problem.rows.add(7, {4096, 4096});
  const auto launch_on = [&](Index group) {
    return plan_of(problem, {.max_group = group}).launches.at(0);
  };
  CHECK(message(launch_on(128)) ==
        "rows, 7 groups of 128, USES_DOUBLE=0 TYPE=0 OPERATION=1 HAS_WEIGHT=0 HAS_BIAS=0 "
        "VECTOR=4 ROWS=1 LOADS=4 DEPTH=1");
  CHECK(launch_on(256).program.digest() == launch_on(1024).program.digest());
  CHECK(launch_on(256).program.digest() != launch_on(128).program.digest());
  CHECK(KernelSpec(kernels::rows, 1, {{"A", 1}}).digest() !=
        KernelSpec(kernels::rows, 1, {{"B", 1}}).digest());
}

TEST_CASE("every kernel that the first release could name in a tuning file is still obeyed",
          "[launches]") {
  Settings settings;
  settings.tuning_file = QUOIN_TESTS "/released/tuning-1.txt";
  const TuningEntries entries = read_tuning(settings.tuning_file);
  CHECK(entries.size() == 47);
  for (const auto& [key, tuned] : entries) {
    CAPTURE(key);
    std::string device;
    std::string type;
    std::string precision;
    std::string layout;
    GemmCase problem{.b_along_k = true};
    std::istringstream(key) >> std::quoted(device) >> type >> precision >> layout >> problem.m >>
        problem.n >> problem.k;
    problem.type = type == "half"     ? ElementType::float16
                   : type == "double" ? ElementType::float64
                                      : ElementType::float32;
    problem.precision = precision == "tf32"    ? Precision::tf32
                        : precision == "split" ? Precision::split
                                               : Precision::full;
    DeviceFacts facts = nvidia(90);
    facts.name = device;
    facts.vendor = device == "nvidia"   ? Vendor::nvidia
                   : device == "mobile" ? Vendor::arm
                                        : Vendor::amd;
    facts.is_gpu = device != "cpu";
    CHECK(GemmSelector(settings).choose(problem, facts).name() == tuned.config);
  }
}

}  // namespace planning
