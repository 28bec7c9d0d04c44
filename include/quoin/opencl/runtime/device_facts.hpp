// What is known of a device, as plain data, so that a call can be planned for one that is not here.
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <map>
#include <string>
#include <vector>

#include "quoin/core/formats.hpp"
#include "quoin/core/shape.hpp"

namespace quoin::detail::opencl {

/// By their numbers on the PCI bus.
enum class Vendor {
  other,
  amd = 0x1002,
  nvidia = 0x10DE,
  arm = 0x13B5,
  qualcomm = 0x5143,
  intel = 0x8086
};

enum class Family { cpu, nvidia, desktop_gpu, mobile_gpu };

/// Whose way a kernel has to ask for an instruction that OpenCL C 1.2 lacks.
enum class Dialect { none, ptx, amd, arm, intel, khronos };

/// A watchdog allows two seconds, and this takes a very slow compute unit half of one.
inline constexpr double work_under_watchdog = 1 << 30;

struct DeviceFacts {
  std::string name = {};
  std::string driver = {};
  int driver_major = 0;
  Vendor vendor = Vendor::other;
  /// As the vendor's own driver gives it, or 0: NVIDIA's compute capability, 90 for 9.0; AMD's
  /// graphics IP, 110 for 11.0; Intel's IP version.
  int architecture = 0;
  std::string extensions = {};                    ///< With spaces between.
  std::vector<std::size_t> sub_group_sizes = {};  ///< Empty if the driver does not say.
  bool is_gpu = true;
  bool shares_host_memory = false;
  Index compute_units = 1;
  Index max_group = 256;
  Index local_bytes = Index{32} << 10;
  Index global_bytes = 0;
  Index max_allocation = 0;
  /// The multiply-adds that a launch may give each compute unit; 0 if there is no watchdog.
  double most_work = 0;
  std::string forced_path = {};  ///< Empty leaves the choice to quoin.
  /// Paths and settings that have failed, and why.
  std::map<std::string, std::string> unusable = {};

  bool has(std::string_view extension) const {
    for (std::size_t at = 0; (at = extensions.find(extension, at)) != std::string::npos;) {
      at += extension.size();
      if (at == extensions.size() || extensions[at] == ' ') return true;
    }
    return false;
  }

  bool has_fp64() const { return has("cl_khr_fp64"); }

  bool is_pocl() const { return driver.find("PoCL") != std::string::npos; }
  /// choose_pocl_method() adds the method to the driver's name.
  bool is_pocl_cbs() const { return is_pocl() && driver.find(", cbs") != std::string::npos; }

  /// 0 unless NVIDIA's own driver runs the device.
  int capability() const { return vendor == Vendor::nvidia ? architecture : 0; }

  /// 0x90A for gfx90a, which is how AMD's own driver names a device; otherwise 0.
  int amd_target() const {
    int target = 0;
    if (name.starts_with("gfx"))
      std::from_chars(name.data() + 3, name.data() + name.size(), target, 16);
    return target;
  }

  /// The generation, from 2 to 4, of a Radeon that AMD's own driver runs; otherwise 0.
  int rdna() const {
    const int target = amd_target();
    return target < 0x1030 || target > 0x120F ? 0 : (target >> 8) - 0x10 + 2;
  }

  /// Whether something beyond the portable kernels is neither ruled out nor given up.
  bool may_use(const char* feature) const {
    return forced_path != "portable" && (unusable.empty() || !unusable.contains(feature));
  }

  bool launches_in_parts() const {
    return most_work > 0 && (unusable.empty() || !unusable.contains("launches in parts"));
  }

  /// Whether kernels/runtime/intrinsics.cl may use PTX.
  bool takes_ptx() const { return capability() > 0 && may_use("intrinsics"); }

  /// For dot products of four bytes.
  Dialect byte_products() const {
    if (capability() > 0) return takes_ptx() && capability() >= 61 ? Dialect::ptx : Dialect::none;
    if (!is_gpu || !may_use("intrinsics")) return Dialect::none;
    const int target = amd_target();
    if (target == 0x906 || target == 0x908 || target == 0x90A || target >> 4 == 0x94 ||
        target >> 4 == 0x95 || target == 0x1011 || target == 0x1012 || rdna() > 0)
      return Dialect::amd;
    return has("cl_arm_integer_dot_product_int8") ? Dialect::arm
           : has("cl_khr_integer_dot_product")    ? Dialect::khronos
                                                  : Dialect::none;
  }

  /// For kernels/runtime/lanes.cl. A CPU only imitates them, and Hopper is tuned without.
  Dialect shuffles() const {
    if (!is_gpu || capability() == 90 || !may_use("sub-groups")) return Dialect::none;
    return takes_ptx()                      ? Dialect::ptx
           : amd_target() >= 0x900          ? Dialect::amd
           : has("cl_intel_subgroups")      ? Dialect::intel
           : has("cl_khr_subgroup_shuffle") ? Dialect::khronos
                                            : Dialect::none;
  }

  Family family() const {
    if (!is_gpu) return Family::cpu;
    if (capability() > 0) return Family::nvidia;
    return vendor == Vendor::arm || vendor == Vendor::qualcomm ? Family::mobile_gpu
                                                               : Family::desktop_gpu;
  }

  /// The work-group size of kernels that can take any power of two.
  int usual_group() const {
    return static_cast<int>(std::bit_floor(to_size(std::min<Index>(max_group, 256))));
  }

  /// Whether arithmetic on the type is in double. Throws if the device then has none.
  bool uses_double(const char* operation, ElementType type) const {
    const bool is_double = type == ElementType::float64 || type == ElementType::complex128;
    if (is_double && !has_fp64())
      throw DeviceError(message(operation, ": on ", name, ", ", name_of(type),
                                " is not supported, since the device has no fp64"));
    return is_double;
  }
};

}  // namespace quoin::detail::opencl
