// Finds the devices, and picks one.
#pragma once

#include <algorithm>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "quoin/core/text.hpp"
#include "quoin/opencl/runtime/api.hpp"
#include "quoin/opencl/runtime/pocl.hpp"

namespace quoin::detail::opencl {

struct Device {
  cl_platform_id platform;
  cl_device_id id;
  DeviceFacts facts;
};

/// Throws for a device that quoin's kernels cannot run on.
QUOIN_COLD inline DeviceFacts read_facts(cl_device_id id) {
  const Activity activity{"OpenCL", "a device being listed"};
  const auto bytes = [&](cl_device_info what) {
    return ask_bytes(activity, "clGetDeviceInfo",
                     [&](auto... rest) { return clGetDeviceInfo(id, what, rest...); });
  };
  const auto text = [&](cl_device_info what) { return trimmed(bytes(what).c_str()); };
  const auto number =
      [&](cl_device_info what) {  // of 32 bits or 64, and only for a little-endian host
        const std::string value = bytes(what);
        Index result = 0;
        value.copy(reinterpret_cast<char*>(&result),
                   what == CL_DEVICE_MAX_WORK_ITEM_SIZES ? sizeof(std::size_t) : sizeof result);
        return result;
      };
  DeviceFacts facts{.name = text(CL_DEVICE_NAME), .extensions = text(CL_DEVICE_EXTENSIONS)};
  const std::string version = text(CL_DEVICE_VERSION);
  const char* const lack =
      number(CL_DEVICE_AVAILABLE) == 0            ? "is not available"
      : version < "OpenCL 1.2"                    ? "is older than OpenCL 1.2"
      : number(CL_DEVICE_COMPILER_AVAILABLE) == 0 ? "has no compiler"
      : text(CL_DEVICE_PROFILE) != "FULL_PROFILE" && !facts.has("cles_khr_int64")
          ? "has no 64-bit integers"
          : nullptr;
  if (lack != nullptr) throw DeviceError(message("OpenCL: ", facts.name, " ", lack));

  const std::string driver = text(CL_DRIVER_VERSION);
  facts.driver = message(version, ", driver ", driver);
  std::from_chars(driver.data(), driver.data() + driver.size(), facts.driver_major);
  facts.vendor = facts.name.starts_with("Mali") ? Vendor::arm
                 : facts.name.find("Adreno") != std::string::npos
                     ? Vendor::qualcomm
                     : static_cast<Vendor>(number(CL_DEVICE_VENDOR_ID));
  facts.is_gpu = (number(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
  facts.shares_host_memory = number(CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
  facts.compute_units = number(CL_DEVICE_MAX_COMPUTE_UNITS);
  facts.local_bytes = number(CL_DEVICE_LOCAL_MEM_SIZE);
  facts.global_bytes = number(CL_DEVICE_GLOBAL_MEM_SIZE);
  facts.max_allocation = number(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  facts.max_group =
      std::min(number(CL_DEVICE_MAX_WORK_GROUP_SIZE), number(CL_DEVICE_MAX_WORK_ITEM_SIZES));

  // The queries of vendors' extensions, by number, since not every header names them.
  const auto read_architecture = [&](cl_device_info major, cl_device_info width) {
    facts.architecture = static_cast<int>(10 * number(major) + number(major + 1));
    facts.sub_group_sizes = {to_size(number(width))};
  };
  if (facts.is_gpu) facts.most_work = work_under_watchdog;
  choose_pocl_method(facts);
  // PoCL answers a vendor's queries too, but takes neither its options nor its instructions.
  if (facts.is_pocl()) return facts;
  if (facts.has("cl_nv_device_attribute_query")) {
    read_architecture(0x4000, 0x4003);
    if (number(0x4005) == 0) facts.most_work = 0;  // no other driver says that it has no watchdog
  }
  try {  // an older driver lists its extension without these, and is no less usable for that
    if (facts.is_gpu && facts.has("cl_amd_device_attribute_query"))
      read_architecture(0x404A, 0x4043);
    if (facts.has("cl_intel_required_subgroup_size")) {
      const std::string sizes = bytes(0x4108);
      facts.sub_group_sizes.resize(sizes.size() / sizeof(std::size_t));
      sizes.copy(reinterpret_cast<char*>(facts.sub_group_sizes.data()), sizes.size());
    }
    if (facts.is_gpu && facts.has("cl_intel_device_attribute_query")) {
      facts.architecture = static_cast<int>(number(0x4250));
      // Intel counts execution units, but a work-group runs on a sub-slice of them.
      facts.compute_units = ceil_div(facts.compute_units, std::max<Index>(number(0x4254), 1));
    }
  } catch (const DeviceError&) {
    facts.architecture = 0;
  }
  return facts;
}

/// The handles that a clGet...IDs call gives; `ask` takes its last three arguments.
template <class Handle>
std::vector<Handle> ask_handles(const char* call, cl_int when_none,
                                FunctionRef<cl_int(cl_uint, Handle*, cl_uint*)> ask) {
  const Activity activity{"OpenCL", "this machine"};
  cl_uint count = 0;
  if (const cl_int code = ask(0U, nullptr, &count); code != when_none) activity.check(call, code);
  std::vector<Handle> handles(count);
  if (count > 0) activity.check(call, ask(count, handles.data(), nullptr));
  return handles;
}

struct DeviceList {
  std::vector<Device> devices;  ///< In the drivers' order.
  std::string failures = {};    ///< Why any were left out. A broken driver must not hide another.
};

QUOIN_COLD inline DeviceList list_devices() {
  static std::mutex first_calls;  // some drivers start up unsafely when two threads ask at once
  const std::lock_guard lock(first_calls);
  DeviceList list;
  const auto noting_failure = [&](FunctionRef<void()> step) {
    try {
      step();
    } catch (const std::exception& error) {  // a DeviceError, or OutOfMemory
      list.failures += message("; ", error.what());
    }
  };
  const auto add_devices_of = [&](cl_platform_id platform) {
    const auto ask = [&](auto... rest) {
      return clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, rest...);
    };
    for (cl_device_id id : ask_handles<cl_device_id>("clGetDeviceIDs", CL_DEVICE_NOT_FOUND, ask))
      noting_failure([&] { list.devices.push_back({platform, id, read_facts(id)}); });
  };
  noting_failure([&] {
    for (cl_platform_id platform :
         ask_handles<cl_platform_id>("clGetPlatformIDs", platform_not_found, &clGetPlatformIDs))
      noting_failure([&] { add_devices_of(platform); });
  });
  return list;
}

/// GPUs come first; then those with memory of their own; then a vendor's own driver, which has the
/// matrix units; and then the larger. The memory's size only breaks ties, since an integrated GPU
/// may count the host's, and ROCm before 6.1 calls that the GPU's own. OpenCLOn12 lists the GPUs of
/// other drivers again, each with one compute unit.
inline auto merit_of(const DeviceFacts& facts) {
  const bool has_own_driver = facts.architecture != 0 || facts.amd_target() != 0;
  return std::tuple(facts.is_gpu, !facts.shares_host_memory, has_own_driver, facts.compute_units,
                    facts.global_bytes);
}

/// The best device that `wanted` allows. That is empty, an index, or part of a name; digits are an
/// index up to two of them.
QUOIN_COLD inline std::size_t pick_device(const DeviceList& list, const std::string& wanted,
                                          bool require_gpu) {
  const std::vector<Device>& devices = list.devices;
  if (devices.empty()) {
    throw DeviceError(
        "OpenCL: no device was found; install your GPU's OpenCL driver, or PoCL to run on the CPU" +
        list.failures);
  }
  const bool is_index = !wanted.empty() && wanted.size() <= 2 &&
                        wanted.find_first_not_of("-0123456789") == std::string::npos;
  const auto merit = [&](std::size_t i) { return merit_of(devices[i].facts); };
  std::size_t best = devices.size();
  std::string listing;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const std::string& name = devices[i].facts.name;
    listing += message(i == 0 ? "" : ", ", i, " (", name, ")");
    const bool matches = is_index ? wanted == message(i)
                                  : lower_case(name).find(lower_case(wanted)) != std::string::npos;
    if (matches && (best == devices.size() || merit(i) > merit(best))) best = i;
  }
  if (best == devices.size())
    refuse("OpenCL", "no device matches \"", wanted, "\"; the devices are ", listing,
           list.failures);
  if (require_gpu && !devices[best].facts.is_gpu) {
    throw DeviceError(message("OpenCL: a GPU is required, but ", devices[best].facts.name,
                              " is not one; the devices are ", listing, list.failures));
  }
  return best;
}

}  // namespace quoin::detail::opencl
