// What a device reports, as plain data, so that choices can be tested for devices we do not have.
#pragma once

#include <algorithm>
#include <bit>
#include <string>

#include "quoin/core/shape.hpp"

namespace quoin::detail::opencl {

enum class Family { cpu, nvidia, desktop_gpu, mobile_gpu };

struct DeviceFacts {
  std::string name;
  std::string driver;
  Family family = Family::desktop_gpu;
  bool is_gpu = true;
  bool shares_host_memory = false;
  bool has_fp64 = false;
  /// NVIDIA's compute capability, 90 for 9.0, where its own driver runs the device; else 0.
  int capability = 0;
  Index compute_units = 1;
  Index max_group = 256;
  Index local_bytes = Index{32} << 10;
  Index global_bytes = 0;
  Index max_allocation = 0;

  /// The work-group size of kernels that can take any power of two.
  int usual_group() const {
    return static_cast<int>(std::bit_floor(to_size(std::min<Index>(max_group, 256))));
  }
};

}  // namespace quoin::detail::opencl
