// GEMM on the CPU, on one thread and on all.
#include "gemm_contest.hpp"

namespace bench {
namespace {

template <class T>
void contests_of(const Plan& plan, int threads) {
  const quoin::Cpu cpu{{.threads = threads}};
  const auto contest = [&](const char* kind, Product product) {
    product.threads = threads;
    gemm_contest<T>(plan, quoin::detail::message("cpu/", threads, "/", kind, "/", name_of<T>()),
                    product, cpu, cpu_peers());
  };
  for (const std::int64_t side : {256, 512, 1024, 2048, 4096})
    contest("gemm", {{}, side, side, side});
  for (const int layout : {0, 1, 2, 3}) {
    contest("gemm", {{}, 1023, 1025, 1021, 1, layout / 2 == 1, layout % 2 == 1});
    if (layout > 0) contest("gemm", {{}, 256, 256, 256, 1, layout / 2 == 1, layout % 2 == 1});
  }
  for (const std::int64_t side : {4, 8, 16, 32, 64, 128}) {
    contest("small", {{}, side, side, side});
    contest("small", {{}, side, side, side, 64});
  }
  for (const std::int64_t rows : {1, 4, 16}) {
    contest("thin", {{}, rows, 4096, 4096});
    contest("thin", {{}, rows, 4096, 4096, 1, false, true});
  }
}

}  // namespace

void cpu_gemm(const Plan& plan) {
  const int all = quoin::detail::cpu::usable_processors();
  for (int threads = 1; threads <= all; threads += std::max(all - 1, 1)) {
    contests_of<float>(plan, threads);
    contests_of<double>(plan, threads);
    contests_of<quoin::half>(plan, threads);
    contests_of<quoin::bfloat16>(plan, threads);
  }
}

}  // namespace bench
