// The OpenCL device in the guises that large cases take it in.
#pragma once

#include <quoin/opencl/gemm/paths.hpp>
#include <set>

#include "../support/opencl_variant.hpp"

namespace test {

/// Each path that the device has, forced. It is planned for one compute unit, so that a work-group
/// has many tasks whatever the size; and a GPU for all of its own too.
inline std::vector<quoin::OpenCL> on_every_path() {
  using namespace quoin::detail::opencl;
  DeviceFacts real = chosen_device().facts;
  std::set<std::string> paths;
  for (const GemmKernel* kernel : gemm_kernels) {
    real.forced_path = kernel->path;
    if (!kernel->tunings(real).empty()) paths.emplace(kernel->path);
  }
  std::vector<quoin::OpenCL> devices;
  for (const std::string& path : paths) {
    for (const auto units : std::set{real.is_gpu ? real.compute_units : 1, std::int64_t{1}}) {
      devices.push_back(opencl_variant([&](DeviceFacts& facts, Settings& settings) {
        facts.compute_units = units;
        settings = Settings::from_environment();
        settings.gemm_path = path;
      }));
    }
  }
  return devices;
}

inline std::string guise_of(const quoin::OpenCL& gpu) {
  const DeviceFacts& facts = quoin::detail::opencl::context_of(gpu).facts();
  return quoin::detail::message("path ", facts.forced_path, ", ", facts.compute_units, " units");
}

}  // namespace test
