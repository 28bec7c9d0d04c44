// GEMM on the OpenCL device.
#include <quoin/opencl.hpp>
#include <quoin/opencl/runtime/context.hpp>

#include "gemm_contest.hpp"

namespace bench {
namespace {

template <class T>
void contests_of(const Plan& plan, const std::string& name, const quoin::OpenCL& gpu,
                 quoin::Precision precision = quoin::Precision::full) {
  const auto contest = [&](const char* kind, Product product) {
    for (const bool transposed : {false, true}) {
      product.b_transposed = transposed;
      gemm_contest<T>(plan, "gpu/" + (kind + ("/" + name)), product, gpu,
                      product.packs_b ? std::vector<Peer>() : gpu_peers(), precision);
    }
  };
  constexpr bool is_complex = quoin::detail::Complex<T>;
  for (std::int64_t side = 1024; side <= (is_complex ? 4096 : 8192); side *= 2)
    contest("gemm", {{}, side, side, side});
  contest("gemm", {{}, 512, 512, 128, 64});
  if (is_complex) return contest("gemm", {{}, 1023, 1025, 1021});
  contest("gemm", {{}, 4095, 4097, 4093});
  contest("gemm", {{}, 512, 11008, 4096});
  contest("gemm", {{}, 2048, 4096, 11008});
  if (precision != quoin::Precision::full || sizeof(T) == sizeof(double) || name.ends_with("mma"))
    return;
  if (sizeof(T) == 2) {
    for (const Product& other : std::initializer_list<Product>{{{}, 6000, 5120, 1280},
                                                               {{}, 3000, 14336, 4096},
                                                               {{}, 16384, 3072, 768},
                                                               {{}, 1536, 7168, 2560}})
      contest("other-gemm", other);
  }
  for (const Product& skinny : std::initializer_list<Product>{{{}, 10'000'000, 1, 16},
                                                              {{}, 4'000'000, 1, 64},
                                                              {{}, 1, 4096, 128, 2048},
                                                              {{}, 1, 128, 4096, 2048},
                                                              {{}, 1, 3'000'000, 40},
                                                              {{}, 2'000'000, 3, 100},
                                                              {{}, 4, 1, 4, 1'000'000},
                                                              {{}, 192, 26, 5, 20'000},
                                                              {{}, 4'000'000, 12, 12}})
    contest("skinny", skinny);
  for (const std::int64_t rows : {1, 4, 16, 64})
    contest("thin", {.type = {}, .m = rows, .n = 11008, .k = 4096, .b_copies = 4});
  for (const std::int64_t rows : {1, 16, 64, 512})
    contest("packed",
            {.type = {}, .m = rows, .n = 11008, .k = 4096, .b_copies = 4, .packs_b = true});
}

}  // namespace

void gpu_gemm(const Plan& plan) {
  using namespace quoin::detail::opencl;
  const quoin::OpenCL gpu;
  contests_of<quoin::half>(plan, "half", gpu);
  contests_of<quoin::bfloat16>(plan, "bfloat16", gpu);
  if (context_of(gpu).facts().capability() == 90) {
    Settings settings = Settings::from_environment();
    settings.gemm_path = "mma";
    const quoin::OpenCL forced = backend_on(Context::make(chosen_device(), settings));
    contests_of<quoin::half>(plan, "half-mma", forced);
    contests_of<quoin::bfloat16>(plan, "bfloat16-mma", forced);
  }
  contests_of<float>(plan, "tf32", gpu, quoin::Precision::tf32);
  contests_of<float>(plan, "split", gpu, quoin::Precision::split);
  contests_of<float>(plan, "float", gpu);
  contests_of<std::complex<float>>(plan, "complex<float>", gpu);
  if (!gpu.has_fp64()) return;
  contests_of<double>(plan, "double", gpu);
  contests_of<std::complex<double>>(plan, "complex<double>", gpu);
}

}  // namespace bench
