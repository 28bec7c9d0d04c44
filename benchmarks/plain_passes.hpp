// The C library's own copy and read, on a backend's threads: the speed of memory.
#pragma once

#include <cstring>
#include <quoin/cpu/runtime/context.hpp>
#include <quoin/quoin.hpp>

#include "harness.hpp"

namespace bench {

/// One thread, and all.
inline std::vector<int> thread_counts() {
  const int all = quoin::detail::cpu::usable_processors();
  return all == 1 ? std::vector{1} : std::vector{1, all};
}

/// `pass(first byte, count)` runs on each thread's share. Small work stays on one, as quoin's does.
template <class Pass>
Contestant plain_pass(const char* name, const quoin::Cpu& backend, std::int64_t bytes, Pass pass) {
  using namespace quoin::detail;
  return {name, [=] {
            cpu::Context& context = cpu::context_of(backend);
            const int threads = context.threads_for_bytes(bytes);
            context.pool.run(threads, threads, [&](Index task) {
              const cpu::Share share(bytes, threads, task, 4096);
              pass(share.begin, to_size(share.size()));
            });
          }};
}

inline Contestant plain_copy(const quoin::Cpu& backend, std::int64_t bytes) {
  const auto from = quoin::full<char>({bytes}, 1, backend);
  const auto to = quoin::full<char>({bytes}, 2, backend);
  return plain_pass("copy", backend, bytes, [=](std::int64_t first, std::size_t count) {
    std::memcpy(to.data() + first, from.data() + first, count);
  });
}

inline Contestant plain_read(const quoin::Cpu& backend, std::int64_t bytes) {
  const auto ones = quoin::full<char>({bytes}, 1, backend);
  return plain_pass("read", backend, bytes, [=](std::int64_t first, std::size_t count) {
    if (std::memchr(ones.data() + first, 0, count) != nullptr)
      throw std::runtime_error("the read found a zero among ones");
  });
}

}  // namespace bench
