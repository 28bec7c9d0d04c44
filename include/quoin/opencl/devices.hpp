// Finds the devices, and picks one.
#pragma once

#include <algorithm>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "quoin/core/text.hpp"
#include "quoin/opencl/api.hpp"
#include "quoin/opencl/device_facts.hpp"

namespace quoin::detail::opencl {

struct Device {
  cl_platform_id platform;
  cl_device_id id;
  DeviceFacts facts;
};

inline Family family_of(cl_uint vendor, const DeviceFacts& facts) {
  constexpr cl_uint arm = 0x13B5;
  constexpr cl_uint qualcomm = 0x5143;
  if (!facts.is_gpu) return Family::cpu;
  if (facts.capability > 0) return Family::nvidia;
  const bool is_mobile = vendor == arm || vendor == qualcomm || facts.name.starts_with("Mali") ||
                         facts.name.find("Adreno") != std::string::npos;
  return is_mobile ? Family::mobile_gpu : Family::desktop_gpu;
}

inline DeviceFacts read_facts(cl_device_id id) {
  const Activity activity{"OpenCL", "a device being listed"};
  const auto text = [&](cl_device_info what) {
    return ask_text(activity, "clGetDeviceInfo",
                    [&](auto... rest) { return clGetDeviceInfo(id, what, rest...); });
  };
  const auto number = [&](cl_device_info what, auto value) {
    activity.check("clGetDeviceInfo", clGetDeviceInfo(id, what, sizeof value, &value, nullptr));
    return static_cast<Index>(value);
  };
  const std::string extensions = text(CL_DEVICE_EXTENSIONS);
  DeviceFacts facts;
  facts.name = text(CL_DEVICE_NAME);
  facts.name.erase(0, facts.name.find_first_not_of(' '));
  facts.driver = text(CL_DEVICE_VERSION) + ", driver " + text(CL_DRIVER_VERSION);
  facts.is_gpu = (number(CL_DEVICE_TYPE, cl_device_type{}) & CL_DEVICE_TYPE_GPU) != 0;
  facts.shares_host_memory = number(CL_DEVICE_HOST_UNIFIED_MEMORY, cl_bool{}) != 0;
  facts.has_fp64 = extensions.find("cl_khr_fp64") != std::string::npos;
  facts.compute_units = number(CL_DEVICE_MAX_COMPUTE_UNITS, cl_uint{});
  facts.local_bytes = number(CL_DEVICE_LOCAL_MEM_SIZE, cl_ulong{});
  facts.global_bytes = number(CL_DEVICE_GLOBAL_MEM_SIZE, cl_ulong{});
  facts.max_allocation = number(CL_DEVICE_MAX_MEM_ALLOC_SIZE, cl_ulong{});
  std::vector<std::size_t> sides(to_size(number(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, cl_uint{})));
  activity.check("clGetDeviceInfo",
                 clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES,
                                 sides.size() * sizeof(std::size_t), sides.data(), nullptr));
  facts.max_group = std::min(number(CL_DEVICE_MAX_WORK_GROUP_SIZE, std::size_t{}),
                             static_cast<Index>(sides.at(0)));
  if (extensions.find("cl_nv_device_attribute_query") != std::string::npos) {
    constexpr cl_device_info major = 0x4000;
    constexpr cl_device_info minor = 0x4001;
    facts.capability = static_cast<int>(10 * number(major, cl_uint{}) + number(minor, cl_uint{}));
  }
  facts.family = family_of(static_cast<cl_uint>(number(CL_DEVICE_VENDOR_ID, cl_uint{})), facts);
  return facts;
}

/// The handles that a clGet...IDs call gives; `ask` takes its last three arguments.
template <class Handle, class Ask>
std::vector<Handle> ask_handles(const char* call, cl_int when_none, const Ask& ask) {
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

inline DeviceList list_devices() {
  static std::mutex first_calls;  // some drivers start up unsafely when two threads ask at once
  const std::lock_guard lock(first_calls);
  DeviceList list;
  const auto noting_failure = [&](const auto& step) {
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
      list.devices.push_back({platform, id, read_facts(id)});
  };
  noting_failure([&] {
    for (cl_platform_id platform : ask_handles<cl_platform_id>(
             "clGetPlatformIDs", CL_PLATFORM_NOT_FOUND_KHR, clGetPlatformIDs))
      noting_failure([&] { add_devices_of(platform); });
  });
  return list;
}

/// The best device that `wanted` allows: GPUs first, then those with memory of their own, then by
/// size. `wanted` is empty, an index, or part of a name; digits are an index up to two of them.
inline std::size_t pick_device(const DeviceList& list, const std::string& wanted,
                               bool require_gpu) {
  const std::vector<Device>& devices = list.devices;
  if (devices.empty()) {
    throw DeviceError(
        "OpenCL: no device was found; install your GPU's OpenCL driver, or PoCL to run on the CPU" +
        list.failures);
  }
  const bool is_index = !wanted.empty() && wanted.size() <= 2 &&
                        wanted.find_first_not_of("-0123456789") == std::string::npos;
  const auto merit = [&](std::size_t i) {
    const DeviceFacts& facts = devices[i].facts;
    return std::tuple(facts.is_gpu, !facts.shares_host_memory, facts.global_bytes);
  };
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
