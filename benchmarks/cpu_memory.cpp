// The memory-bound operations on the CPU, against a plain copy or read on the same threads.
#include <quoin/lazy.hpp>

#include "memory_contests.hpp"
#include "plain_passes.hpp"
#include "quantized_contests.hpp"

namespace bench {
namespace {

void whole_norm(const Plan& plan, const quoin::Cpu& backend, int threads, std::int64_t count) {
  const std::string name = quoin::detail::message("cpu/", threads, "/norm/float/", count);
  if (!plan.includes(name)) return;
  const auto x = random_values<float>({count}).to(backend);
  const auto out = quoin::empty<float>({}, backend);
  double squares = 0;
  for (const double value : x.to_vector()) squares += value * value;
  const auto error = [&] { return std::abs(out.item() / std::sqrt(squares) - 1); };
  std::vector<Contestant> contestants{{"quoin", [&] { l2norm_into(out, x); }, [] {}, error},
                                      plain_read(backend, 4 * count)};
  for (const Peer& peer : cpu_peers()) {
    if (peer.norm)
      contestants.push_back(
          {"snrm2", [&] { *out.data() = peer.norm(x.data(), count); }, [] {}, error});
  }
  hold(plan, {name, "GB/s", 4e-9 * static_cast<double>(count), 0x1p-21}, contestants);
}

void tiny_calls(const Plan& plan) {
  const auto x = quoin::full<float>({4, 4}, 1);
  auto out = x.clone();
  const auto contest = [&](const std::string& name, const std::function<void()>& run) {
    if (plan.includes(name))
      hold(plan, {name, "calls/us", 1e-6, 0},
           {{"quoin", run, [] {}, [&] { return std::abs(out(3, 3) - 2); }}});
  };
  contest("cpu/1/tiny/add", [&] { add_into(out, x, x); });
  contest("cpu/1/tiny/operator", [&] { out = x + 1; });
  contest("cpu/1/tiny/lazily-16", [&] {
    out = quoin::lazily([&] {
      auto y = x;
      for (int i = 0; i < 16; ++i) y = y + 0.0625;
      return y;
    });
  });
}

}  // namespace

void cpu_memory(const Plan& plan) {
  tiny_calls(plan);
  constexpr std::int64_t bytes = std::int64_t{512} << 20;
  for (const int threads : thread_counts()) {
    const quoin::Cpu backend{{.threads = threads}};
    const auto make_copy = [&](std::int64_t count) { return plain_copy(backend, count); };
    const std::string group = quoin::detail::message("cpu/", threads, "/memory");
    MemoryContests<float, quoin::Cpu>(plan, group, bytes, backend, make_copy).hold_all();
    MemoryContests<quoin::bfloat16, quoin::Cpu>(plan, group, bytes, backend, make_copy).hold_all();
    quantized_contests(plan, quoin::detail::message("cpu/", threads), 2048, backend,
                       [&](std::int64_t all) { return plain_read(backend, all); });
    for (const std::int64_t count : {1 << 12, 1 << 16, 1 << 27})
      whole_norm(plan, backend, threads, count);
  }
}

}  // namespace bench
