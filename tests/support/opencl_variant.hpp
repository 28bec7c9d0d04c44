// The real device, made to look like another.
#pragma once

#include <quoin/opencl.hpp>
#include <quoin/opencl/runtime/context.hpp>

namespace test {

using quoin::detail::opencl::DeviceFacts;
using quoin::detail::opencl::Settings;

/// A new context, after `change(facts, settings)`. By default it has no disk cache and no tuning.
template <class Change>
quoin::OpenCL opencl_variant(const Change& change) {
  using namespace quoin::detail::opencl;
  Device device = chosen_device();
  // A CPU that passes for a GPU would be asked for shuffles, which this method cannot link.
  for (const std::string name : {"cl_intel_subgroups", "cl_khr_subgroup_shuffle"}) {
    std::string& all = device.facts.extensions;
    while (device.facts.is_pocl_cbs() && all.find(name) != std::string::npos)
      all.erase(all.find(name), name.size());
  }
  Settings settings;
  change(device.facts, settings);
  return backend_on(Context::make(device, settings));
}

inline quoin::OpenCL fresh_opencl() {
  return opencl_variant([](DeviceFacts&, Settings&) {});
}

/// Has the device pass for an H100, whose fast paths it cannot build unless it is one.
inline void pose_as_hopper(DeviceFacts& facts) {
  facts.vendor = quoin::detail::opencl::Vendor::nvidia;
  facts.architecture = 90;
  facts.is_gpu = true;
}

inline std::string given_up(const quoin::OpenCL& gpu) {
  std::string reasons;
  for (const auto& entry : quoin::detail::opencl::context_of(gpu).facts().unusable)
    reasons += entry.second;
  return reasons;
}

inline std::int64_t builds_of(const quoin::OpenCL& backend) {
  return quoin::detail::opencl::context_of(backend).programs().builds();
}

}  // namespace test
