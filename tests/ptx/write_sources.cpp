// Writes the text of each kernel that needs an NVIDIA GPU into a folder, for assemble.sh.
// A file's name ends with the target to assemble it for.
#include <fstream>
#include <iostream>
#include <quoin/opencl.hpp>
#include <string>

namespace {

using namespace quoin::detail;
using namespace quoin::detail::opencl;

Product sample_product(Arithmetic arithmetic, int variant) {
  constexpr Index side = 1024;
  const ElementType narrow = variant % 2 == 0 ? ElementType::bfloat16 : ElementType::float16;
  const ElementType wide =
      arithmetic == Arithmetic::doubles ? ElementType::float64 : ElementType::float32;
  const ElementType out = arithmetic == Arithmetic::sixteen_bits ? narrow : wide;
  const ElementType in = arithmetic == Arithmetic::split ? ElementType::bfloat16 : out;
  const auto square = [&](ElementType type, bool along_rows) {
    return Operand{
        nullptr, type, side, side, {0, along_rows ? side : 1, along_rows ? 1 : side, 0, 0, 0}};
  };
  Product product{square(out, true),
                  square(in, variant == 0),
                  square(in, variant == 0 || arithmetic == Arithmetic::tf32),
                  square(out, true),
                  1,
                  1,
                  1,
                  0,
                  quoin::Activation::none,
                  quoin::Precision::full};
  if (variant == 2) {
    product.c.memory = &product;  // any address says that there is a c
    product.activation = quoin::Activation::relu;
    product.out.at.offset = 1;
  }
  return product;
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) {
    std::cerr << "usage: write_sources FOLDER\n";
    return 2;
  }
  const auto write = [&](const std::string& name, const char* target, const KernelSpec& spec) {
    std::ofstream(message(arguments[1], "/", name, ".", target, ".cl")) << spec.text();
  };
  for (const GemmTuning& row : tunings::nvidia) {
    const GemmConfig& config = row.config;
    for (int variant = 0; variant < 3 && config.path() != GemmPath::portable; ++variant) {
      // Outside the driver, ptxas allows other targets only 48 KB of local memory.
      const bool fits_ampere = config.path() == GemmPath::mma &&
                               config.depth * (config.tile_m + config.tile_n) <= 48 * 8;
      const int capability = fits_ampere && variant > 0 ? 80 : 90;
      write(message(config.name(), "-", variant), capability == 80 ? "sm_80" : "sm_90a",
            gemm_spec(config, sample_product(config.arithmetic, variant), capability));
    }
  }
  for (const Index depth : {64, 128}) {
    AttentionProblem problem{};
    problem.type = depth == 64 ? ElementType::float16 : ElementType::bfloat16;
    problem.depth = depth;
    problem.scale = 1;
    problem.mask_kind = depth == 64 ? MaskKind::additive : MaskKind::none;
    write(message("attention-wgmma-", depth), "sm_90a", matrix_unit_spec(problem, GemmPath::wgmma));
    write(message("attention-mma-", depth), depth == 64 ? "sm_80" : "sm_90a",
          matrix_unit_spec(problem, GemmPath::mma));
  }
  write("maps-f16", "sm_90a", tensor_maps_spec(ElementType::float16));
  write("maps-tf32", "sm_90a", tensor_maps_spec(ElementType::float32));
}
