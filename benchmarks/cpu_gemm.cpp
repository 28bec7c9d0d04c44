// GEMM on the CPU, on one thread and on all.
#include "gemm_contest.hpp"
#include "plain_passes.hpp"

namespace bench {
namespace {

/// A 16-bit product also meets quoin's own float one, and a single row a plain read of b's bytes.
std::vector<Peer> peers_and_yardsticks(const quoin::Cpu& cpu) {
  const auto in_float = [cpu](const Product& p) -> std::optional<Contestant> {
    if (bytes_of(p.type) != 2 || p.packs_b) return std::nullopt;
    const auto a = stored_as<float>({p.batch, p.m, p.k}, p.a_transposed).to(cpu);
    const auto b = stored_as<float>({p.batch, p.k, p.n}, p.b_transposed, a.size()).to(cpu);
    return Contestant{"quoin float", [a, b, out = gemm(a, b)] { gemm_into(out, a, b); }};
  };
  const auto reading = [cpu](const Product& p) {
    return p.m == 1 || p.packs_b
               ? std::optional(plain_read(cpu, static_cast<std::int64_t>(p.b_bytes())))
               : std::nullopt;
  };
  std::vector<Peer> peers = cpu_peers();
  peers.insert(peers.end(), {{{}, in_float}, {{}, reading}});
  return peers;
}

template <class T>
void contests_of(const Plan& plan, int threads) {
  const quoin::Cpu cpu{{.threads = threads}};
  const std::vector<Peer> peers = peers_and_yardsticks(cpu);
  const auto contest = [&](const char* kind, Product product) {
    product.threads = threads;
    gemm_contest<T>(plan, quoin::detail::message("cpu/", threads, "/", kind, "/", name_of<T>()),
                    product, cpu, peers);
  };
  constexpr bool is_complex = quoin::detail::Complex<T>;
  for (std::int64_t side = 256; side <= (is_complex ? 2048 : 4096); side *= 2)
    contest("gemm", {{}, side, side, side});
  for (const int layout : {0, 1, 2, 3}) {
    contest("gemm", {{}, 1023, 1025, 1021, 1, layout / 2 == 1, layout % 2 == 1});
    if (layout > 0) contest("gemm", {{}, 256, 256, 256, 1, layout / 2 == 1, layout % 2 == 1});
  }
  if (is_complex) return;
  for (const std::int64_t side : {4, 8, 16, 32, 64, 128}) {
    contest("small", {{}, side, side, side});
    contest("small", {{}, side, side, side, 64});
  }
  for (const std::int64_t rows : {1, 4, 16}) {
    contest("thin", {{}, rows, 4096, 4096});
    contest("thin", {{}, rows, 4096, 4096, 1, false, true});
  }
  for (const std::int64_t rows : {1, 8, 16, 32, 64, 512}) {
    for (const bool transposed : {false, true})
      contest("packed", {.type = {},
                         .m = rows,
                         .n = 4096,
                         .k = 4096,
                         .b_transposed = transposed,
                         .packs_b = true});
  }
}

}  // namespace

void cpu_gemm(const Plan& plan) {
  for (const int threads : thread_counts()) {
    contests_of<float>(plan, threads);
    contests_of<double>(plan, threads);
    contests_of<quoin::half>(plan, threads);
    contests_of<quoin::bfloat16>(plan, threads);
    contests_of<std::complex<float>>(plan, threads);
    contests_of<std::complex<double>>(plan, threads);
  }
}

}  // namespace bench
