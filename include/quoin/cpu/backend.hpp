// Cpu: the backend that runs on the host's processors.
#pragma once

#include <algorithm>
#include <memory>
#include <string>

#include "quoin/core/problems.hpp"
#include "quoin/cpu/allocation.hpp"
#include "quoin/cpu/machine.hpp"
#include "quoin/cpu/thread_pool.hpp"

namespace quoin {

struct CpuOptions {
  int threads = 0;  ///< 0 means as many as the process's affinity and CPU quota allow.
};

class Cpu;

namespace detail::cpu {

struct Context {
  explicit Context(int threads) : pool(threads == 0 ? usable_processors() : threads) {}

  /// Whether an output is so large that writing it around the caches is faster.
  bool streams(Index bytes) const { return bytes > std::min(caches.level3 / 2, Index{32} << 20); }

  /// The threads worth using for a pass over so many bytes.
  int threads_for_bytes(Index bytes) const { return pool.threads_for(bytes, Index{128} << 10); }

  Path path = chosen_path();
  Caches caches = cache_sizes();
  ThreadPool pool;
};

Context& context_of(const Cpu& backend);

}  // namespace detail::cpu

/// A cheap handle. Default-constructed ones share a context; options make a new one.
class Cpu {
 public:
  Cpu() : context_(std::shared_ptr<void>(), &shared_context()) {}

  explicit Cpu(const CpuOptions& options) {
    constexpr int max_threads = 4096;
    if (options.threads < 0 || options.threads > max_threads) {
      detail::refuse("Cpu", "threads is ", options.threads, ", but must be 0 to ", max_threads);
    }
    context_ = std::make_shared<detail::cpu::Context>(options.threads);
  }

  // Declared so that a move copies, and no handle is ever empty.
  Cpu(const Cpu&) = default;
  Cpu& operator=(const Cpu&) = default;
  ~Cpu() = default;

  /// For example "CPU (avx2, 8 threads)".
  std::string name() const {
    const int threads = context_->pool.size();
    using detail::cpu::Path;
    const Path path =
        may_use_amx(context_->path) ? Path::amx : std::min(context_->path, Path::avx512);
    return detail::message("CPU (", name_of(path), ", ", threads,
                           threads == 1 ? " thread)" : " threads)");
  }

  /// Every call on the CPU is finished when it returns.
  void synchronize() const {}

 private:
  friend detail::cpu::Context& detail::cpu::context_of(const Cpu& backend);

  /// Never destroyed, so that static tensors and calls at exit stay safe.
  static detail::cpu::Context& shared_context() {
    static auto* const context = new detail::cpu::Context(0);
    return *context;
  }

  std::shared_ptr<detail::cpu::Context> context_;
};

namespace detail {

inline cpu::Context& cpu::context_of(const Cpu& backend) { return *backend.context_; }

template <>
struct Memory<Cpu> {
  static constexpr bool is_host = true;

  static const void* device(const Cpu& /*backend*/) { return nullptr; }

  static std::shared_ptr<void> allocate(const Cpu& /*backend*/, Index bytes) {
    return cpu::allocate_aligned(bytes, bytes >= 2 * cpu::huge_page);
  }

  static void drain(const Cpu& /*backend*/) noexcept {}

  /// Returns storage that is the caller's memory.
  static std::shared_ptr<void> borrow(const char* operation, const char* name,
                                      const Cpu& /*backend*/, const void* data,
                                      const Layout& layout, ElementType /*type*/, bool /*writes*/) {
    if (data == nullptr && layout.size() > 0)
      refuse(operation, name, " is null, but has shape ", layout.shape);
    return {std::shared_ptr<void>(), const_cast<void*>(data)};
  }

  template <class T>
  static void fill(const Cpu& backend, const Origin& to, T value, Index count) {
    cpu::Context& context = cpu::context_of(backend);
    const int threads = context.threads_for_bytes(count * Index{sizeof(T)});
    context.pool.run(threads, threads, [&](Index task) {
      const cpu::Share share(count, threads, task);
      std::fill_n(to.address<T>() + share.begin, share.size(), value);
    });
  }
};

}  // namespace detail
}  // namespace quoin
