// The memory-bound operations on the CPU, against memcpy on the same threads.
#include <cstring>

#include "memory_contests.hpp"

namespace bench {

void cpu_memory(const Plan& plan) {
  using namespace quoin::detail;
  constexpr std::int64_t bytes = std::int64_t{512} << 20;
  const int all = cpu::usable_processors();
  for (int threads = 1; threads <= all; threads += std::max(all - 1, 1)) {
    const quoin::Cpu backend{{.threads = threads}};
    const auto make_copy = [&](std::int64_t count) {
      const auto from = quoin::full<char>({count}, 1, backend);
      const auto to = quoin::full<char>({count}, 2, backend);
      return Contestant{"copy", [=] {
                          cpu::context_of(backend).pool.run(threads, threads, [&](Index task) {
                            const cpu::Share share(count, threads, task, 4096);
                            std::memcpy(to.data() + share.begin, from.data() + share.begin,
                                        to_size(share.size()));
                          });
                        }};
    };
    const std::string group = message("cpu/", threads, "/memory");
    MemoryContests<float, quoin::Cpu>(plan, group, bytes, backend, make_copy).hold_all();
    MemoryContests<quoin::bfloat16, quoin::Cpu>(plan, group, bytes, backend, make_copy).hold_all();
  }
}

}  // namespace bench
