// gemm on OpenCL.
#pragma once

#include <string>

#include "quoin/opencl/backend.hpp"
#include "quoin/opencl/gemm/selector.hpp"

namespace quoin {
namespace detail {

inline void run(const OpenCL& backend, const GemmProblem& problem, AnyTypes /*types*/) {
  opencl::visit_products(opencl::context_of(backend), problem,
                         [](opencl::GemmSelector& selector, const opencl::Product& product) {
                           selector.multiply(product);
                         });
}

}  // namespace detail

/// For people to read: the driver, the kernel that a large product of each type takes, and any fast
/// path that was given up, with the reason. Builds and checks those paths.
inline std::string describe(const OpenCL& backend) {
  using namespace detail;
  opencl::Context& context = opencl::context_of(backend);
  const opencl::DeviceFacts& facts = context.facts();
  const auto lock = context.lock();
  auto& selector = context.state<opencl::GemmSelector>();
  std::string text =
      message(facts.name, "\n  ", facts.is_gpu ? "GPU" : "not a GPU", ", ", facts.compute_units,
              " compute units, ", facts.global_bytes >> 20, " MB; ", facts.driver, "\n");
  const auto add_line = [&](const char* label, ElementType type, Precision precision) {
    constexpr Index side = 4096;
    const opencl::GemmConfig config =
        selector.choose({side, side, side, 1, type, precision}).choice.config;
    text += message("  gemm, ", label, ": ", name_of(config.path()), " (", config.name(), ")\n");
  };
  add_line("float", ElementType::float32, Precision::full);
  add_line("float with Precision::split", ElementType::float32, Precision::split);
  add_line("float with Precision::tf32", ElementType::float32, Precision::tf32);
  add_line("half", ElementType::float16, Precision::full);
  add_line("bfloat16", ElementType::bfloat16, Precision::full);
  if (facts.has_fp64) {
    add_line("double", ElementType::float64, Precision::full);
  } else {
    text += "  double: not supported, since the device has no fp64\n";
  }
  for (const auto& [name, reason] : selector.failures())
    text += message("  gave up ", name, ": ", reason, "\n");
  return text;
}

}  // namespace quoin
