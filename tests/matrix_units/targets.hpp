// Devices with matrix units, as their vendors' drivers describe them.
#pragma once

#include <quoin/opencl/runtime/device_facts.hpp>

namespace test {

struct Target {
  std::string name;  ///< As its compiler has it.
  std::string path;
  quoin::detail::opencl::Vendor vendor;
  int number = 0;  ///< Intel's smallest sub-group, or NVIDIA's compute capability.

  void describe(quoin::detail::opencl::DeviceFacts& facts) const {
    facts.name = name;
    facts.vendor = vendor;
    facts.architecture = path == "turing" ? number : 0;
    if (path != "xmx") return;
    facts.extensions += " cl_intel_subgroup_matrix_multiply_accumulate";
    facts.sub_group_sizes = {32, static_cast<std::size_t>(number)};
  }
};

/// The first six have all the layouts that differ.
inline std::vector<Target> matrix_targets() {
  using enum quoin::detail::opencl::Vendor;
  return {{"dg2", "xmx", intel, 8},         {"bmg", "xmx", intel, 16},
          {"gfx1100", "wmma", amd},         {"gfx1200", "wmma", amd},
          {"gfx90a", "mfma", amd},          {"sm_80", "turing", nvidia, 80},
          {"lnl", "xmx", intel, 16},        {"pvc", "xmx", intel, 16},
          {"gfx942", "mfma", amd},          {"sm_75", "turing", nvidia, 75},
          {"sm_86", "turing", nvidia, 86},  {"sm_89", "turing", nvidia, 89},
          {"sm_120", "turing", nvidia, 120}};
}

}  // namespace test
