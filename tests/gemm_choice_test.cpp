// The choice of an OpenCL GEMM kernel, for devices that need not be here.
#include <quoin/opencl/gemm/choose.hpp>

#include "support/catch.hpp"

using namespace quoin::detail;
using namespace quoin::detail::opencl;
using quoin::Precision;

namespace {

DeviceFacts nvidia(int capability) {
  return {.name = "",
          .driver = "",
          .family = Family::nvidia,
          .capability = capability,
          .compute_units = 132,
          .max_group = 1024,
          .local_bytes = 48 << 10};
}

GemmChoice choice(const DeviceFacts& device, const GemmCase& problem) {
  return rank_candidates(problem, device).at(0).choice;
}

GemmCase cube(Index side, ElementType type, Precision precision = Precision::full) {
  return {side, side, side, 1, type, precision};
}

}  // namespace

TEST_CASE("large products take the fastest units that the chip and the precision allow",
          "[choice]") {
  const GemmCase half = cube(4096, ElementType::float16);
  CHECK(choice(nvidia(90), half).config.kernel == GemmKernel::wgmma);
  for (const int capability : {80, 86, 120})
    CHECK(choice(nvidia(capability), half).config.kernel == GemmKernel::mma);
  CHECK(choice(nvidia(75), half).config.kernel == GemmKernel::tiled);
  CHECK(choice(nvidia(90), cube(4096, ElementType::float64)).config.kernel == GemmKernel::mma);
  CHECK(choice(nvidia(90), cube(4096, ElementType::float32)).config.arithmetic ==
        Arithmetic::floats);
  CHECK(choice(nvidia(90), cube(4096, ElementType::float32, Precision::split)).config.arithmetic ==
        Arithmetic::split);
  CHECK(choice(nvidia(86), cube(4096, ElementType::float32, Precision::split)).config.arithmetic ==
        Arithmetic::floats);
}

TEST_CASE("thin, deep and tiny products get their own treatment", "[choice]") {
  CHECK(choice(nvidia(90), {1, 11008, 4096}).config.kernel == GemmKernel::thin);
  CHECK(choice(nvidia(90), {64, 64, 1 << 20}).splits > 16);
  CHECK(choice(nvidia(90), cube(4096, ElementType::float32)).splits == 1);
  GemmCase tiny = cube(5, ElementType::float16);
  tiny.a_is_aligned = tiny.b_is_aligned = false;
  CHECK(choice(nvidia(90), tiny).config.path() == GemmPath::portable);  // one launch, not three
}

TEST_CASE("every family has a kernel within 10 KB and 64 work-items, or 32 KB and 256",
          "[choice]") {
  for (const Family family :
       {Family::cpu, Family::nvidia, Family::desktop_gpu, Family::mobile_gpu}) {
    for (const Index group : {64, 256}) {
      for (const ElementType type :
           {ElementType::float32, ElementType::float64, ElementType::bfloat16}) {
        const DeviceFacts device{.name = "",
                                 .driver = "",
                                 .family = family,
                                 .compute_units = 8,
                                 .max_group = group,
                                 .local_bytes = group == 64 ? 10 << 10 : 32 << 10};
        const GemmConfig config = choice(device, cube(1000, type)).config;
        CHECK((config.group() <= group && config.local_bytes() <= device.local_bytes &&
               config.path() == GemmPath::portable));
      }
    }
  }
}
