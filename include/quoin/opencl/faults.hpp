// Indices that only a kernel can see to be out of range. kernels/fault.cl is the other side.
#pragma once

#include "quoin/core/network_problems.hpp"
#include "quoin/core/rotary_rates.hpp"
#include "quoin/opencl/context.hpp"

namespace quoin::detail::opencl {

class Faults {
 public:
  explicit Faults(Context& context) : context_(context) {}

  /// Where a kernel may report one; the next wait looks there, and throws.
  cl_mem watched() {
    const Fault none{};
    if (buffer_() == nullptr) buffer_ = context_.lasting_buffer(&none, sizeof none);
    context_.check_at_next_wait([](Context& context) { context.state<Faults>().throw_any(); });
    return buffer_();
  }

 private:
  struct Fault {
    enum : std::int32_t { nobody, rotary_embedding, gather } reporter;
    alignas(8) Index index;
    Index limit;
  };

  void throw_any() {
    Fault fault{};
    context_.read(buffer_(), 0, &fault, sizeof fault);
    context_.check_at_next_wait(nullptr);
    if (fault.reporter == Fault::nobody) return;
    buffer_ = cl::Buffer();
    if (fault.reporter == Fault::gather) refuse_index(fault.index, fault.limit);
    refuse_position(fault.index, fault.limit);
  }

  Context& context_;
  cl::Buffer buffer_;
};

}  // namespace quoin::detail::opencl
