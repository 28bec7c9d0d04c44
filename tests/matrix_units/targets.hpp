// GPUs, as their vendors' drivers describe them.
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

/// One of each family, for the kernels that need no matrix units.
inline std::vector<quoin::detail::opencl::DeviceFacts> portable_targets() {
  using enum quoin::detail::opencl::Vendor;
  std::vector<quoin::detail::opencl::DeviceFacts> all{
      {.name = "dg2",
       .vendor = intel,
       .extensions = "cl_intel_subgroups cl_khr_integer_dot_product",
       .compute_units = 32,
       .local_bytes = 64 << 10},
      {.name = "gfx1100", .vendor = amd, .compute_units = 48, .local_bytes = 64 << 10},
      {.name = "gfx90a", .vendor = amd, .compute_units = 60, .local_bytes = 64 << 10},
      {.name = "sm_86",
       .vendor = nvidia,
       .architecture = 86,
       .compute_units = 82,
       .max_group = 1024,
       .local_bytes = 48 << 10},
      {.name = "apple", .compute_units = 8, .max_group = 256, .local_bytes = 32 << 10},
      {.name = "adreno",
       .vendor = qualcomm,
       .compute_units = 2,
       .max_group = 1024,
       .local_bytes = 32 << 10}};
  for (auto& facts : all) facts.most_work = quoin::detail::opencl::work_under_watchdog;
  return all;
}

}  // namespace test
