// Defines what cpu/backend.hpp declares.
#pragma once

#include "quoin/cpu/attention/attention.hpp"
#include "quoin/cpu/formula/formula.hpp"
#include "quoin/cpu/gemm/conv.hpp"
#include "quoin/cpu/gemm/gemm.hpp"
#include "quoin/cpu/ops/copy.hpp"
#include "quoin/cpu/ops/gather.hpp"
#include "quoin/cpu/ops/norm.hpp"
#include "quoin/cpu/ops/rotary.hpp"
#include "quoin/cpu/ops/rows.hpp"
#include "quoin/cpu/ops/scatter.hpp"
#include "quoin/cpu/ops/sort.hpp"
#include "quoin/cpu/ops/window.hpp"

namespace quoin {

QUOIN_DEFINITION Cpu::Cpu() : context_(std::shared_ptr<void>(), &detail::cpu::default_context()) {}

QUOIN_DEFINITION Cpu::Cpu(const CpuOptions& options) {
  constexpr int max_threads = 4096;
  if (options.threads < 0 || options.threads > max_threads) {
    detail::refuse("Cpu", "threads is ", options.threads, ", but must be 0 to ", max_threads);
  }
  context_.reset(new detail::cpu::Context(options.threads));
}

QUOIN_DEFINITION std::string Cpu::name() const {
  using detail::cpu::Path;
  const int threads = context_->pool.size();
  const Path path = may_use_amx(context_->path) || context_->path == Path::avx512_bf16
                        ? context_->path
                        : std::min(context_->path, Path::avx512);
  return detail::message("CPU (", name_of(path), ", ", threads,
                         threads == 1 ? " thread)" : " threads)");
}

QUOIN_DEFINITION std::shared_ptr<void> detail::Memory<Cpu>::allocate(const Cpu& /*backend*/,
                                                                     Index bytes) {
  return cpu::allocate_storage(bytes);
}

}  // namespace quoin
